"""A pair of records as a list of words, and the records that a mask over those words leaves."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher
from functools import cached_property
from itertools import compress, pairwise, product
from typing import Any, Literal

import numpy as np
import pandas as pd
import regex

from crew_widgets._utils.arrays import Masks
from crew_widgets.core.words import (
    UNSPACED,
    aligned,
    check_word_count,
    is_missing,
    text_of,
    word_spans,
)

Side = Literal["left", "right"]
Record = dict[Any, Any] | str
RecordPair = tuple[Record, Record]

SIDES: tuple[Side, Side] = ("left", "right")
TEXT_ATTRIBUTE = "text"  # the one attribute of a record given as a plain string


def as_record(record: object, side: str) -> Record:
    """A private copy of a user's record."""
    if isinstance(record, str):
        return record
    if not isinstance(record, Mapping | pd.Series):
        raise TypeError(
            f"The {side} record must be a mapping, a pandas Series or a string, "
            f"not {type(record).__name__}."
        )
    if len({str(key) for key in record.keys()}) < len(record):  # noqa: SIM118 (a Series iterates values)
        raise ValueError(f"The {side} record repeats an attribute name. Make the names distinct.")
    return dict(record.items())


@dataclass(frozen=True)
class Field:
    """One value of one record. `first` is the index of its first word in the pair."""

    side: Side
    key: Any
    value: Any
    text: str
    spans: tuple[tuple[int, int], ...]
    first: int
    column: str  # shared by the two attributes that are compared with each other

    @property
    def attribute(self) -> str:
        return str(self.key)

    @property
    def indices(self) -> range:
        return range(self.first, self.first + len(self.spans))

    @cached_property
    def words(self) -> list[str]:
        return [self.text[start:end] for start, end in self.spans]

    @cached_property
    def gaps(self) -> list[str]:
        return [self.text[end:start] for (_, end), (start, _) in pairwise(self.spans)]

    @cached_property
    def _evenly_spaced(self) -> bool:
        return all(gap == " " for gap in self.gaps)

    def join(self, keep: Sequence[bool]) -> str:
        """The kept words, with the whitespace that was written between them."""
        if self._evenly_spaced:
            return " ".join(compress(self.words, keep))
        kept = list(compress(range(len(keep)), keep))
        parts = [self.words[index] for index in kept[:1]]
        for before, index in pairwise(kept):
            parts += [next(filter(None, self.gaps[before:index]), ""), self.words[index]]
        return "".join(parts)


class Pair:
    """Two records, cut into words.

    A mask has one entry per word: False removes it. A mask of twice that width also says, in its
    second half, which words are copied into the other record's matching attribute.
    """

    def __init__(
        self,
        left: object,
        right: object,
        *,
        missing: Any = "",
        attribute_map: Mapping[str, str] | None = None,
    ) -> None:
        self.left, self.right = as_record(left, "left"), as_record(right, "right")
        self.missing = missing
        self.attribute_map = dict(attribute_map or {})
        self.fields = list(self._cut())
        self.words = [word for field in self.fields for word in field.words]
        self.field_of = [field for field in self.fields for _ in field.spans]

    def __len__(self) -> int:
        return len(self.words)

    def _cut(self) -> Iterator[Field]:
        left_name = {right: left for left, right in self.attribute_map.items()}
        count = 0
        for side, record in zip(SIDES, (self.left, self.right), strict=True):
            items = [(TEXT_ATTRIBUTE, record)] if isinstance(record, str) else record.items()
            for key, value in items:
                text = text_of(value)
                whole = [(0, len(text))] if text else []
                spans = word_spans(text) if isinstance(value, str) else whole
                column = left_name.get(str(key), str(key)) if side == "right" else str(key)
                yield Field(side, key, value, text, tuple(spans), count, column)
                count += len(spans)
                check_word_count(count)

    @cached_property
    def counterpart(self) -> list[int | None]:
        """For each field, the position of the other record's field that its words are copied to.

        Attributes that only one side has are paired by likeness. A poor guess costs little, since
        an edit counts only once the model has confirmed it.
        """
        at = {(field.side, field.column): index for index, field in enumerate(self.fields)}
        other = dict(zip(SIDES, reversed(SIDES), strict=True))
        partners = [at.get((other[field.side], field.column)) for field in self.fields]
        lone = [
            [
                index
                for index, f in enumerate(self.fields)
                if f.side == side and partners[index] is None
            ]
            for side in SIDES
        ]

        def likeness(both: tuple[int, ...]) -> float:
            a, b = (f"{self.fields[at].attribute} {self.fields[at].text[:60]}" for at in both)
            return SequenceMatcher(None, a.casefold(), b.casefold()).ratio()

        for a, b in sorted(product(*lone), key=likeness, reverse=True):
            if partners[a] is None and partners[b] is None:
                partners[a], partners[b] = b, a
        return partners

    def records(self, mask: Masks) -> RecordPair:
        """The two records that a mask leaves, each of the kind that the user gave."""
        keep = mask.tolist()
        copied = keep[len(self) :]
        sides: dict[Side, dict[Any, Any]] = {"left": {}, "right": {}}
        for at, field in enumerate(self.fields):
            partner = self.counterpart[at] if copied else None
            kept = keep[field.first : field.first + len(field.spans)]
            source = None if partner is None else self.fields[partner]
            if source and any(taken := copied[source.first : source.indices.stop]):
                value = self._merged(field, kept, source, taken)
            elif all(kept):
                value = field.value
            else:
                value = field.join(kept) if any(kept) else self._emptied(field)
            sides[field.side][field.key] = value
        return self._like(self.left, sides["left"]), self._like(self.right, sides["right"])

    @staticmethod
    def _like(original: Record, values: dict[Any, Any]) -> Record:
        return text_of(values[TEXT_ATTRIBUTE]) if isinstance(original, str) else values

    def _emptied(self, field: Field) -> Any:
        if isinstance(field.value, str) or not isinstance(self.missing, str) or self.missing:
            return self.missing
        return math.nan if isinstance(field.value, float | np.floating) else None

    @staticmethod
    def _merged(field: Field, kept: list[bool], source: Field, taken: list[bool]) -> Any:
        """A value with words of the other record put in, each where the two values align."""
        if not any(kept):
            return source.value if all(taken) else source.join(taken)
        if field.spans and not isinstance(field.value, str):
            return field.value  # a number or date holds one word: it must go before another comes
        pieces = []
        for own, other in align(field, source):
            pieces += [(field, index) for index in own if kept[index]]
            pieces += [(source, index) for index in other if taken[index]]
        parts = [pieces[0][0].words[pieces[0][1]]]
        for (before, at), (origin, index) in pairwise(pieces):
            if before is origin and index == at + 1:
                gap = origin.gaps[at]
            else:
                unspaced = all(regex.match(UNSPACED, w) for w in (parts[-1], origin.words[index]))
                gap = "" if unspaced else " "
            parts += [gap, origin.words[index]]
        return "".join(parts)

    def edited(self, texts: Mapping[int, str]) -> Pair:
        """This pair with new text in the fields at the given positions."""
        sides: dict[Side, dict[Any, Any]] = {"left": {}, "right": {}}
        for index, field in enumerate(self.fields):
            value = self._typed(field, texts[index]) if index in texts else field.value
            sides[field.side][field.key] = value
        left, right = self._like(self.left, sides["left"]), self._like(self.right, sides["right"])
        return Pair(left, right, missing=self.missing, attribute_map=self.attribute_map)

    def _typed(self, field: Field, text: str) -> Any:
        """Typed-in text as the kind of value that the field held."""
        if text == field.text:
            return field.value
        if not text.strip():
            return self._emptied(field)
        partner = self.counterpart[self.fields.index(field)]
        like = self.fields[partner].value if not field.text and partner is not None else field.value
        return parse_like(like, text, f"{field.side}.{field.attribute}")


def parse_like(example: Any, text: str, name: str) -> Any:
    """Text as a value of the example's type."""
    if isinstance(example, str) or is_missing(example):
        return text
    try:
        if isinstance(example, bool | np.bool_):
            return {"true": True, "false": False}[text.strip().lower()]
        if hasattr(example, "fromisoformat"):
            return type(example).fromisoformat(text.strip())
        if pd.api.types.is_scalar(example):
            return type(example)(text.strip())
    except (ArithmeticError, KeyError, TypeError, ValueError):
        pass
    raise ValueError(
        f"{name} holds a {type(example).__name__}, and {text!r} cannot be read as one."
    )


def align(field: Field, other: Field) -> list[tuple[range, range]]:
    """Runs of words that stand in the same place in two values, as positions within each."""
    if field.side == "right":  # one alignment, whichever side asks
        return [(own, theirs) for theirs, own in align(other, field)]
    return [(run.first, run.second) for run in aligned(field.words, other.words)]
