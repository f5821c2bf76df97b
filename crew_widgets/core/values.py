"""Records and their words, as a result holds them."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from crew_widgets.core.containers import is_container, private
from crew_widgets.core.pair import SIDES, TEXT_ATTRIBUTE, Pair, Record, Side
from crew_widgets.core.splitting import Span


@dataclass(frozen=True, slots=True)
class Value:
    """One attribute of one record. `key` is None where the record is a plain string."""

    side: Side
    key: Any
    column: str  # shared by the two attributes that are compared with each other
    text: str
    raw: Any = field(compare=False, repr=False)

    @property
    def attribute(self) -> str:
        return TEXT_ATTRIBUTE if self.key is None else str(self.key)


def values_of(pair: Pair) -> tuple[Value, ...]:
    is_plain = {side: isinstance(getattr(pair, side), str) for side in SIDES}
    return tuple(
        Value(f.side, None if is_plain[f.side] else f.key, f.column, f.text, private(f.value))
        for f in pair.fields
    )


@dataclass(frozen=True)
class Records:
    values: tuple[Value, ...]

    @property
    def left(self) -> Record:
        return self._record("left")

    @property
    def right(self) -> Record:
        return self._record("right")

    def _record(self, side: Side) -> Record:
        record = {value.key: private(value.raw) for value in self.values if value.side == side}
        return record.get(None, record)


@dataclass(frozen=True, slots=True)
class Word:
    """One occurrence of a word. It starts at `start` in the text of `values[value]`."""

    text: str
    side: Side
    attribute: str
    impact: float
    seen: bool  # False where it lies past the model's window
    value: int
    start: int

    def __str__(self) -> str:
        return self.text


def word_places(values: Sequence[Value], words: Sequence[Word]) -> dict[str, list[Span]]:
    """Where each text's words stand, as `Pair` takes it to cut them the same way again."""
    spans: list[list[Span]] = [[] for _ in values]
    for word in words:
        spans[word.value].append((word.start, word.start + len(word.text)))
    texts = zip(values, spans, strict=True)
    return {v.text: found for v, found in texts if isinstance(v.raw, str) or is_container(v.raw)}
