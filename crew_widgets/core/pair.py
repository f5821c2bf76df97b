"""A pair of records as a list of words, and the records that a mask over those words leaves."""

from bisect import bisect_left
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, Literal

import pandas as pd

from crew_widgets._utils.arrays import Masks
from crew_widgets.core.containers import is_container, private
from crew_widgets.core.likeness import Traits, paired
from crew_widgets.core.merging import Merge, Runs, runs
from crew_widgets.core.parsing import converted, parse_like, replaced
from crew_widgets.core.parts import Part, emptied, part_of, shown
from crew_widgets.core.splitting import Span, Split, spans_of
from crew_widgets.core.words import check_word_count, text_of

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
    return {key: private(value) for key, value in record.items()}


def private_pairs(pairs: Sequence[RecordPair]) -> list[RecordPair]:
    """Copies for a matcher, which may change what it is given."""
    return [(_private(left), _private(right)) for left, right in pairs]


def _private(record: Record) -> Record:
    return record if isinstance(record, str) else {k: private(v) for k, v in record.items()}


@dataclass(frozen=True)
class Field:
    """One value of one record. `first` is the index of its first word in the pair."""

    side: Side
    key: Any
    part: Part
    first: int
    column: str  # shared by the two attributes that are compared with each other

    @property
    def attribute(self) -> str:
        return str(self.key)

    @property
    def value(self) -> Any:
        return self.part.value

    @property
    def text(self) -> str:
        return self.part.text

    @property
    def spans(self) -> tuple[Span, ...]:
        return self.part.spans

    @property
    def words(self) -> list[str]:
        return self.part.words

    @property
    def indices(self) -> range:
        return range(self.first, self.first + len(self.spans))

    def join(self, keep: Sequence[bool]) -> str:
        """The kept words as text, with what was written between them."""
        return self.part.join(keep)


class Pair:
    """Two records, cut into words.

    A mask has one entry per word: False removes it. A mask of twice that width also says, in its
    second half, which words are copied into the other record's matching attribute.

    `known` has the words' places in texts that were cut before, by a `split` that may be gone.
    """

    def __init__(
        self,
        left: object,
        right: object,
        *,
        missing: Any = "",
        attribute_map: Mapping[str, str] | None = None,
        split: Split = None,
        known: Mapping[str, Sequence[Span]] | None = None,
    ) -> None:
        self.left, self.right = as_record(left, "left"), as_record(right, "right")
        self.missing, self.split, self.known = missing, split, known or {}
        self.attribute_map = {str(a): str(b) for a, b in (attribute_map or {}).items()}
        self.fields = list(self._cut())
        self.words = [word for field in self.fields for word in field.words]
        self.field_of = [field for field in self.fields for _ in field.spans]

    def __len__(self) -> int:
        return len(self.words)

    def _cut(self) -> Iterator[Field]:
        # A right attribute whose name is mapped to another one must not share that one's column.
        column = {left: f"{left} (right)" for left in self.attribute_map}
        column |= {right: left for left, right in self.attribute_map.items()}
        count = 0
        for side, record in zip(SIDES, (self.left, self.right), strict=True):
            items = [(TEXT_ATTRIBUTE, record)] if isinstance(record, str) else record.items()
            for key, value in items:
                known = self.known.get(shown(value)) if self.known else None
                part = part_of(value, partial(self._spans, known))
                name = column.get(str(key), str(key)) if side == "right" else str(key)
                yield Field(side, key, part, count, name)
                count += len(part.spans)
                check_word_count(count)

    def _spans(self, known: Sequence[Span] | None, text: str, start: int) -> list[Span]:
        if known is None:
            return spans_of(text, self.split)
        first, stop = (bisect_left(known, (at,)) for at in (start, start + len(text)))
        return [(a - start, b - start) for a, b in known[first:stop]]

    def check_attribute_map(self) -> None:
        """Refuse a misspelt name. A record may lack an attribute, if it has none to spare."""
        columns = {side: {f.column for f in self.fields if f.side == side} for side in SIDES}
        shared = columns["left"] & columns["right"]
        for names in self.attribute_map.items():
            for side, other, name in zip(SIDES, SIDES[::-1], names, strict=True):
                own = [field.attribute for field in self.fields if field.side == side]
                if name not in own and (columns[side] - shared or names[0] not in columns[other]):
                    raise ValueError(
                        f"attribute_map names {name!r}, and the {side} record has no such "
                        f"attribute: it has {', '.join(own):.200}. Map left names to right ones, "
                        "and give None for an attribute that a record lacks."
                    )

    @cached_property
    def counterpart(self) -> list[int | None]:
        """For each field, the position of the other record's field that its words are copied to.

        Attributes that only one side has are paired by likeness. A poor guess costs little, since
        an edit counts only once the model has confirmed it.
        """
        at = {(field.side, field.column): index for index, field in enumerate(self.fields)}
        other = dict(zip(SIDES, reversed(SIDES), strict=True))
        partners = [at.get((other[field.side], field.column)) for field in self.fields]
        lone: dict[Side, dict[int, Traits]] = {side: {} for side in SIDES}
        for index, f in enumerate(self.fields):
            if partners[index] is None:
                is_typed = not (isinstance(f.value, str) or is_container(f.value))
                lone[f.side][index] = Traits.of(f.attribute, " ".join(f.words), is_typed)
        guessed = paired(lone["left"], lone["right"])
        return [guessed.get(index, partner) for index, partner in enumerate(partners)]

    def partner(self, field: Field) -> Field | None:
        """The other record's field that this one is compared with."""
        at = self.counterpart[self.fields.index(field)]
        return None if at is None else self.fields[at]

    def records(self, mask: Masks) -> RecordPair:
        """The two records that a mask leaves, each of the kind that the user gave."""
        keep = mask.tolist()
        copied = keep[len(self) :]
        values = []
        for at, field in enumerate(self.fields):
            partner = self.counterpart[at] if copied else None
            kept = keep[field.first : field.first + len(field.part.spans)]
            if partner is None:
                values.append(field.part.without(kept, self.missing))
                continue
            source = self.fields[partner]
            taken = copied[source.first : source.indices.stop]
            merge = Merge(kept, taken, field.side == "left", self.missing)
            values.append(merge.value(field.part, source.part))
        return self._records_of(values)

    def records_with(self, values: Mapping[int, Any]) -> RecordPair:
        """The two records with new values in the fields at the given positions."""
        return self._records_of(
            [private(values.get(at, field.value)) for at, field in enumerate(self.fields)]
        )

    def _records_of(self, values: list[Any]) -> RecordPair:
        sides: dict[Side, dict[Any, Any]] = {"left": {}, "right": {}}
        for field, value in zip(self.fields, values, strict=True):
            sides[field.side][field.key] = value
        return self._like(self.left, sides["left"]), self._like(self.right, sides["right"])

    @staticmethod
    def _like(original: Record, values: dict[Any, Any]) -> Record:
        return text_of(values[TEXT_ATTRIBUTE]) if isinstance(original, str) else values

    def with_records(self, left: object, right: object) -> Pair:
        """Other records, cut and compared as these are."""
        options = {"missing": self.missing, "split": self.split, "known": self.known}
        return Pair(left, right, attribute_map=self.attribute_map, **options)

    def edited(self, texts: Mapping[int, str]) -> Pair:
        """This pair with new text in the fields at the given positions."""
        values = {at: self.typed(self.fields[at], text) for at, text in texts.items()}
        return self.with_records(*self.records_with(values))

    def emptied(self, field: Field) -> Any:
        """The field's value with no words left."""
        return emptied(field.value, self.missing)

    def typed(self, field: Field, text: str) -> Any:
        """Text as the kind of value that the field holds; a ValueError where it cannot be one."""
        partner, name = self.partner(field), f"{field.side}.{field.attribute}"
        hint = None if partner is None else partner.value
        return parse_like(field.value, text, name, hint=hint, missing=self.missing)

    def converted(self, field: Field, value: Any) -> Any:
        """Any value as the kind that the field holds; a ValueError where it cannot be one."""
        name = f"{field.side}.{field.attribute}"
        return converted(value, field.value, name, missing=self.missing)

    def replaced(self, field: Field, words: Mapping[int, str]) -> Any:
        """The field's value with new text for some words, given by their index in the pair."""
        return replaced(field.part, {index - field.first: text for index, text in words.items()})


def align(field: Field, other: Field) -> Runs:
    """Runs of words that stand in the same place in two values, as positions within each."""
    return runs(field.part, other.part, field.side == "left")
