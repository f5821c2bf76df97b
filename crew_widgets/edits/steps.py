"""The smallest edits, and the value that some of them leave."""

import dataclasses
from collections.abc import Iterable, Sequence
from typing import Any

import regex

from crew_widgets.core.merging import Merge
from crew_widgets.core.pair import Field, Pair
from crew_widgets.core.words import UNSPACED

WHOLE = -1


@dataclasses.dataclass(frozen=True, order=True)
class Step:
    """One word removed, put in or replaced; or, at `WHOLE`, a new value.

    `removed` and `copied` index the pair's words. `new` text that is not copied is made up.
    """

    field: int  # a position in `Pair.fields`
    at: int  # the position in that value of the word, or of the word that the new one precedes
    removed: tuple[int, ...] = ()
    copied: tuple[int, ...] = ()
    new: str = ""
    value: Any = dataclasses.field(default=None, compare=False)

    @property
    def is_made_up(self) -> bool:
        return bool(self.new) and not self.copied

    @property
    def size(self) -> int:
        return max(len(self.removed), len(self.copied) or len(self.new.split()), 1)


Change = frozenset[Step]
NO_CHANGE: Change = frozenset()


def union(changes: Iterable[Change]) -> Change:
    return NO_CHANGE.union(*changes)


def size_of(change: Change) -> int:
    return sum(step.size for step in change)


def words_of(change: Iterable[Step]) -> list[int]:
    return sorted({index for step in change for index in (*step.removed, *step.copied)})


def value_after(pair: Pair, field: Field, steps: Sequence[Step]) -> Any:
    """A field's value after its steps, which are in order."""
    if steps[0].at == WHOLE:
        return steps[0].value
    gone = {index for step in steps for index in step.removed}
    kept = [index not in gone for index in field.indices]
    if not any(step.new for step in steps):
        return field.part.without(kept, pair.missing)
    if isinstance(field.value, str) and field.spans:
        return _spliced(pair, field, steps)
    if any(step.is_made_up for step in steps) or all(step.removed and step.new for step in steps):
        return pair.replaced(field, {i: step.new for step in steps for i in step.removed})
    copied = {index for step in steps for index in step.copied}
    source = pair.field_of[min(copied)]
    taken = [index in copied for index in source.indices]
    return Merge(kept, taken, field.side == "left", pair.missing).value(field.part, source.part)


def _spliced(pair: Pair, field: Field, steps: Sequence[Step]) -> str:
    """Each piece of the new text keeps the gap that stood before the word that it comes from."""
    new = {step.at: step.new for step in steps if step.removed}
    pieces = [
        ((at, 1), index, new.get(at, pair.words[index])) for at, index in enumerate(field.indices)
    ]
    pieces += [((step.at, 0), step.copied[0], step.new) for step in steps if not step.removed]
    text, last = field.text[: field.spans[0][0]], None
    for _, index, word in sorted(piece for piece in pieces if piece[2]):
        origin = pair.field_of[index]
        if last is not None:
            gap = origin.part.gaps[index - origin.first - 1] if index > origin.first else None
            if not gap and (gap is None or index != last + 1):
                gap = "" if all(regex.match(UNSPACED, end) for end in (text[-1], word)) else " "
            text += gap
        text, last = text + word, index
    return text + field.text[field.spans[-1][1] :]
