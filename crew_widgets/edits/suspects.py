"""What might have caused a decision, attribute by attribute, and the edits that would show it."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations

from crew_widgets._utils.arrays import Floats
from crew_widgets.core.likeness import form_likeness
from crew_widgets.core.pair import SIDES, Field
from crew_widgets.core.words import bare
from crew_widgets.edits.counterparts import RELATED, has_digit, is_code, likeness
from crew_widgets.edits.moves import Moves
from crew_widgets.edits.steps import NO_CHANGE, Change, union, words_of

_SHORT = 3  # words: a value that could be looked for in a text
_MOST_CODES, _MOST_PAIRINGS = 2, 3
_TITLES = ("title", "name", "text")


@dataclass(eq=False)
class Suspect:
    """Edits that undo one possible cause. Where they move the score alike, the first is shown."""

    first: list[Change]  # always tried
    second: list[Change]  # tried if it is a leader, or if nothing else explains the decision
    last: list[Change]  # tried only if nothing else does
    blanked: Change = NO_CHANGE  # the attribute emptied on both sides, which is often known

    def __post_init__(self) -> None:
        self.first, self.second, self.last = (
            [change for change in changes if change]
            for changes in (self.first, self.second, self.last)
        )

    @property
    def edits(self) -> list[Change]:
        return [*self.first, *self.second, *self.last, *filter(None, [self.blanked])]


def suspects(moves: Moves, is_match: bool, support: Floats) -> list[Suspect]:
    """`support` is how much each word seems to speak for the verdict. The likeliest come first."""
    found = [] if is_match else list(_swaps(moves))
    swapped = {step.field for suspect in found for step in union(suspect.edits)}
    for column in moves.columns:
        if swapped.isdisjoint(column):
            ordered = sorted(column, key=lambda at: (-support[moves.fields[at].indices].sum(), at))
            found.append(_of_column(moves, ordered, is_match))
    if not is_match:
        found += [*_across_attributes(moves), *_other_pairings(moves)]

    def promise(suspect: Suspect) -> float:
        return float(support[words_of(union(suspect.edits))].clip(0).sum())

    return sorted((suspect for suspect in found if suspect.edits), key=promise, reverse=True)


def _of_column(moves: Moves, column: Sequence[int], is_match: bool) -> Suspect:
    filled = [at for at in column if moves.fields[at].spans]
    if not filled:
        both = [moves.fill_both(tuple(sorted(column)), alike=a) for a in (not is_match, is_match)]
        return Suspect(both[:1], [], both[1:])
    agreements, differences, removals = (
        [change for at in fields if (change := move(at))]
        for move, fields in ((moves.agree, column), (moves.differ, filled), (moves.remove, filled))
    )
    blanked = union(removals)
    if len(filled) < len(column):
        blank = next(at for at in column if at not in filled)
        filling = [moves.differ(blank)] if is_match else agreements
        # Its words may count for themselves, or be looked for in another attribute.
        return Suspect([*filling, blanked], [], differences, blanked)
    if len(column) == 1:
        return Suspect(removals, differences if is_match else [], [], blanked)
    if not is_match:
        fallback = [] if agreements else removals
        return Suspect(agreements[:1], agreements[1:], [*fallback[:1], *differences[:1]], blanked)
    if not any(map(moves.is_shared, moves.fields[column[0]].indices)):
        # With no word in common, either side alone may be what the matcher goes by.
        return Suspect(differences or removals, removals[:1], agreements[:1], blanked)
    first = differences[:1] or removals[:1]
    return Suspect(first, removals[:1], [*differences[1:], *agreements[:1]], blanked)


def is_swap(moves: Moves, first: Sequence[int], second: Sequence[int]) -> bool:
    """Whether two attributes hold each other's values."""
    texts = [moves.fields[at].text.casefold() for at in (*first, *second)]
    return len(texts) == 4 and all(texts) and texts[0] == texts[3] != texts[1] == texts[2]


def _swaps(moves: Moves) -> Iterator[Suspect]:
    for first, second in combinations(moves.columns, 2):
        if is_swap(moves, first, second):
            ways = [moves.agree(a) | moves.agree(b) for a, b in zip(first, second, strict=True)]
            ways = [change for change in reversed(ways) if change]
            yield Suspect(ways[:1], ways[1:], [])


def _other_pairings(moves: Moves) -> Iterator[Suspect]:
    """Where attributes have other names, the matcher may pair them otherwise than was guessed."""
    texts = Counter(moves.fields[at].text for at in moves.unmapped)
    lone = [
        at
        for at in moves.unmapped
        if texts[moves.fields[at].text] == 1 or not moves.fields[at].spans
    ]
    for at in lone:
        field = moves.fields[at]
        if field.spans and field.side == (moves.held or "left"):
            continue
        others = (moves.fields[other] for other in lone if other != moves.pair.counterpart[at])
        sources = [source for source in others if source.side != field.side and source.spans]
        sources.sort(key=lambda source: -form_likeness(source.text, field.text))
        changes = [
            moves.put(at, source.value, source.indices) for source in sources[:_MOST_PAIRINGS]
        ]
        yield Suspect([], [], changes)


def _across_attributes(moves: Moves) -> Iterator[Suspect]:
    """A short value that the other record's text lacks. A matcher may look for it there."""
    words, codes = moves.pair.words, 0
    for side in SIDES:
        own = [field for field in moves.fields if field.side == side]
        texts = [
            (len(field.spans), at)
            for at, field in enumerate(moves.fields)
            if field.side != side and _is_prose(field)
        ]
        if not texts or not own:
            continue
        named = [at for _, at in texts if moves.fields[at].attribute.casefold() in _TITLES]
        at = named[0] if named else max(texts)[1]
        text, partner = moves.fields[at], moves.partner(at)
        present = {bare(word) for word in (*text.words, *(partner.words if partner else ()))}
        unshared = [index for index in text.indices if not moves.is_shared(index)]
        rest = []
        for field in own:
            lacking = [i for i in field.indices if bare(words[i]) not in present and moves.seen[i]]
            if field is partner or not lacking or len(field.spans) > _SHORT:
                continue
            changes = [_into(moves, at, lacking, unshared)]
            if partner and moves.pair.partner(field) is None and text.column != partner.column:
                # Two attributes may make up one of the other record, as with first and last name.
                swapped = map(moves.replace, reversed(unshared), reversed(lacking), strict=False)
                yield Suspect([union(swapped), *changes], [], [])
            elif codes < _MOST_CODES and any(is_code(words[index]) for index in lacking):
                codes += 1
                yield Suspect(changes, [], [])
            else:
                rest.append(moves.give(at, lacking))
        yield Suspect([], [], [union(rest)])


def _is_prose(field: Field) -> bool:
    """Whether more words can go into a value. They would spoil a date, a code or a category."""
    is_text = isinstance(field.value, str) and sum(not has_digit(word) for word in field.words) > 1
    return is_text or (
        isinstance(field.value, str) and field.attribute.casefold() in _TITLES and bool(field.spans)
    )


def _into(moves: Moves, at: int, indices: Iterable[int], rivals: list[int]) -> Change:
    """Words put into a text, each in place of the word there that is most like it."""
    words, change = moves.pair.words, NO_CHANGE
    rivals = [index for index in rivals if has_digit(words[index])]
    for index in indices:
        scores = likeness([words[index]], [words[rival] for rival in rivals])[0] if rivals else None
        if scores is not None and scores.max() >= RELATED:
            change |= moves.replace(rivals.pop(int(scores.argmax())), index)
        else:
            change |= moves.give(at, [index])
    return change
