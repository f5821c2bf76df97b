"""Where the words of two values line up, and one value with words of the other put in."""

from collections import defaultdict, deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import pairwise
from typing import Any

import regex

from crew_widgets.core.containers import has_keys, rebuilt
from crew_widgets.core.parsing import converted
from crew_widgets.core.parts import Branch, Leaf, Part, marks
from crew_widgets.core.words import UNSPACED, aligned

Runs = list[tuple[range, range]]
_NONE = range(0)


def runs(own: Part, other: Part, own_is_left: bool) -> Runs:
    """Runs of words that stand in the same place, as positions within each value."""
    if not own_is_left:  # one alignment, whichever side asks
        return [(mine, theirs) for theirs, mine in runs(other, own, True)]
    if not (isinstance(own, Branch) and isinstance(other, Branch)):
        found = aligned(own.words, other.words)
        return [(_moved(run.first, own), _moved(run.second, other)) for run in found]
    partners, found_runs = _partners(own, other, True), []
    for key, part in own.parts.items():
        facing = other.parts[partners[key]] if key in partners else None
        found_runs += runs(part, facing, True) if facing else [(part.indices, _NONE)]
    faced = set(partners.values())
    found_runs += [(_NONE, part.indices) for key, part in other.parts.items() if key not in faced]
    return [run for run in found_runs if run[0] or run[1]]


def _moved(run: range, part: Part) -> range:
    return range(part.first + run.start, part.first + run.stop)


def _partners(own: Branch, other: Branch, own_is_left: bool) -> dict[Any, Any]:
    """For the items that face one in the other container, that one's key."""
    if not own_is_left:
        return {mine: theirs for theirs, mine in _partners(other, own, True).items()}
    if own.has_places or other.has_places:
        return {key: key for key in own.parts if key in other.parts}
    partners: dict[Any, Any] = {}
    # Equal items first, then those that share a word, then the rest in order.
    tests: list[Callable[[Part], Iterable[str]]] = [
        lambda part: [part.text],
        lambda part: part.words,
        lambda part: [""],
    ]
    free = dict(other.parts)
    for signs in tests:
        waiting: dict[str, deque[Any]] = defaultdict(deque)
        for key, part in free.items():
            for sign in signs(part):
                waiting[sign.casefold()].append(key)
        for key, part in own.parts.items():
            for sign in signs(part):
                queue = waiting[sign.casefold()]
                while queue and key not in partners:
                    if free.pop(found := queue.popleft(), None):
                        partners[key] = found
    return partners


class Merge:
    """Builds a value from its `kept` words and the `taken` words of the other record's value."""

    def __init__(
        self, kept: Sequence[bool], taken: Sequence[bool], own_is_left: bool, missing: Any
    ) -> None:
        self.kept, self.taken, self.own_is_left, self.missing = kept, taken, own_is_left, missing

    def value(self, own: Part, source: Part) -> Any:
        """Words that do not fit the value's type, such as text for a number, are not copied."""
        if any(marks(source, self.taken)):
            try:
                return self._merged(own, source)
            except ValueError:
                pass
        return own.without(self.kept, self.missing)

    def _merged(self, own: Part, source: Part) -> Any:
        kept, taken = marks(own, self.kept), marks(source, self.taken)
        both_hold_items = isinstance(own, Branch) and isinstance(source, Branch)
        if not any(kept) and (all(taken) or not both_hold_items):
            return self._copy(source, own)
        if isinstance(own, Branch):
            return rebuilt(own.value, list(self._items(own, source)))
        if not isinstance(own.value, str):
            return own.value  # a number or date holds one word: it must go before another comes
        return self._text(own, source)

    def _copy(self, source: Part, like: Part | None) -> Any:
        value = source.without(self.taken, self.missing)
        return converted(value, like.value, "", missing=self.missing) if like else value

    def _items(self, own: Branch, source: Part) -> Iterator[tuple[Any, Any]]:
        if isinstance(source, Leaf):
            source = Branch([source.value], source.text, source.spans, source.first, {0: source})
        if has_keys(own.value) != has_keys(source.value):
            raise ValueError("Items without keys have no place among items with keys.")
        partners = _partners(own, source, self.own_is_left)
        new = {key: part for key, part in source.parts.items() if any(marks(part, self.taken))}
        for key, part in own.parts.items():
            facing, kept = new.get(partners.get(key)), marks(part, self.kept)
            is_beside = facing and all(kept) and all(marks(facing, self.taken))
            if facing and (own.has_places or not is_beside):
                yield key, self.value(part, new.pop(partners[key]))
            elif own.has_places or not kept or any(kept):
                yield key, part.without(self.kept, self.missing)
        if isinstance(own.value, dict) or not own.has_places:
            typical = None if own.has_places else next(iter(own.parts.values()), None)
            yield from ((key, self._copy(part, typical)) for key, part in new.items())

    def _text(self, own: Leaf, source: Part) -> str:
        theirs = {i: (leaf, i - leaf.first) for leaf in source.leaves() for i in leaf.indices}
        pieces = []
        for mine, facing in runs(own, source, self.own_is_left):
            pieces += [(own, index - own.first) for index in mine if self.kept[index]]
            pieces += [theirs[index] for index in facing if self.taken[index]]
        (first, start), (last, end) = pieces[0], pieces[-1]
        parts = [first.margins[0] * (start == 0), first.words[start]]
        for before, (leaf, index) in pairwise(pieces):
            parts += [_gap(*before, leaf, index), leaf.words[index]]
        return "".join([*parts, last.margins[1] * (end == len(last.gaps))])


def _gap(first: Leaf, at: int, second: Leaf, index: int) -> str:
    """What to write between two words, from what stood after the one and before the other."""
    around = first.gaps[at : at + 1] + second.gaps[max(index - 1, 0) : index]
    if len(around) == 2 and around[0] == around[1]:
        return around[0]
    if marked := [gap for gap in around or first.gaps[-1:] if gap.strip()]:
        return marked[0]
    words = first.words[at], second.words[index]
    return "" if all(regex.match(UNSPACED, word) for word in words) else " "
