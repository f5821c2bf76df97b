"""How the two values of each attribute stand to each other. No model is asked."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from crew_widgets.batch.diagnosis import forms
from crew_widgets.batch.diagnosis.respellings import Respelling, respellings
from crew_widgets.core.pair import Field, Pair, RecordPair
from crew_widgets.edits.moves import Moves
from crew_widgets.edits.steps import Change

_SHORTEST_CODE = 3
_LONGEST_CODE = 300
_ALIKE = 0.25  # the least likeness that a matcher may take for agreement


@dataclass(frozen=True, eq=False)
class Cell:
    """Two values that are compared, and their positions in the pair's fields."""

    fields: tuple[Field, Field]
    positions: tuple[int, int]

    @cached_property
    def names(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(field.attribute for field in self.fields))

    @cached_property
    def blank_sides(self) -> tuple[int, ...]:
        return tuple(side for side in (0, 1) if not self.fields[side].spans)

    @cached_property
    def blanks(self) -> int:
        return len(self.blank_sides)

    @cached_property
    def texts(self) -> tuple[str, str]:
        return self.fields[0].text, self.fields[1].text

    @cached_property
    def differs(self) -> bool:
        return not self.blanks and self.texts[0] != self.texts[1]

    @cached_property
    def likeness(self) -> float:
        return 0.0 if self.blanks else 1.0 if self.is_same else forms.likeness(*self.texts)

    @cached_property
    def is_similar(self) -> bool:
        """Whether a lenient matcher may see agreement: in the letters, a word, or either end."""
        a, b = map(forms.bare, self.texts)
        shares = a[:3] == b[:3] or a[-4:] == b[-4:] or set(self.words[0]) != self.unshared[0]
        return not self.blanks and (shares or self.likeness >= _ALIKE)

    @cached_property
    def is_same(self) -> bool:
        """Equal, but perhaps for case and punctuation."""
        return not self.blanks and len(set(map(forms.bare, self.texts))) == 1

    @cached_property
    def words(self) -> tuple[list[str], list[str]]:
        left, right = ([forms.bare(word) for word in field.words] for field in self.fields)
        return left, right

    @cached_property
    def joined(self) -> tuple[str, ...]:
        return tuple(map("".join, self.words))

    @cached_property
    def unshared(self) -> tuple[set[str], set[str]]:
        left, right = map(set, self.words)
        return left - right, right - left

    @cached_property
    def longer(self) -> int | None:
        """The side that has all the other's words, and more."""
        sides = [side for side, words in enumerate(self.unshared) if words]
        return sides[0] if len(sides) == 1 and not self.blanks else None

    @cached_property
    def whole_form(self) -> str | None:
        """The matter of writing in which alone the values differ."""
        return forms.form(*self.texts) if self.differs else None

    @cached_property
    def respelt(self) -> list[Respelling]:
        """The words of the right value that the left value writes in another way."""
        left, right = self.fields
        return [
            Respelling(form, [left.indices[at] for at in a], [right.indices[at] for at in b])
            for form, a, b in (respellings(left.words, right.words) if self.differs else ())
        ]

    @cached_property
    def forms(self) -> tuple[str, ...]:
        """The matters of writing in which the values differ, or else some of their words."""
        if self.whole_form:
            return (self.whole_form,)
        return tuple(dict.fromkeys(each.form for each in self.respelt))

    def written(self, form: str) -> tuple[str, str]:
        """Two texts that show one of `forms`."""
        if self.whole_form:
            return self.texts
        found = next(each for each in self.respelt if each.form == form)
        left, right = (
            " ".join(w for at, w in zip(field.indices, field.words, strict=True) if at in indices)
            for field, indices in zip(self.fields, (found.left, found.right), strict=True)
        )
        return left, right

    def places(self, side: int, wanted: Collection[str]) -> list[int]:
        """Where some of `words` stand on one side, as indices in the pair."""
        found = zip(self.fields[side].indices, self.words[side], strict=True)
        return [index for index, word in found if word in wanted]

    def as_written(self, wanted: Sequence[str]) -> tuple[str, ...]:
        """Some of `words` in their own spelling and order, from a side that has the first."""
        side = int(wanted[0] not in self.words[0])
        found = zip(self.fields[side].words, self.words[side], strict=True)
        return tuple(dict.fromkeys(text for text, word in found if word in wanted))

    def sides_with(self, value: str) -> list[int]:
        return [side for side in (0, 1) if self.texts[side].strip().casefold() == value]

    def found_in(self, host: Cell, sides: Sequence[int]) -> tuple[int, list[int]] | None:
        """A side whose host attribute holds the other side's value, and the words that do."""
        for side in sides if self.blanks < 2 and not self.is_same else ():
            wanted, words = self.joined[1 - side], host.words[side]
            if _SHORTEST_CODE <= len(wanted) <= _LONGEST_CODE and wanted in host.joined[side]:
                for start in range(len(words)):
                    run, stop = "", start
                    while stop < len(words) and len(run) < len(wanted):
                        run, stop = run + words[stop], stop + 1
                    if run == wanted:
                        return side, list(host.fields[side].indices[start:stop])
        return None


class Cells(dict[str, Cell]):
    """One pair's cells, under the left attributes' names."""

    def __init__(self, pair: Pair, absent: Sequence[Collection[Any]] = ((), ())) -> None:
        self.pair, self._absent = pair, absent
        for at, (field, other) in enumerate(zip(pair.fields, pair.counterpart, strict=True)):
            if field.side == "left" and other is not None:
                self[field.column] = Cell((field, pair.fields[other]), (at, other))

    @cached_property
    def moves(self) -> Moves:
        return Moves(self.pair)

    def records(self, change: Change) -> RecordPair:
        """The edited records. An attribute that one lacked stays out, unless it was filled."""
        left, right = (
            {k: v for k, v in record.items() if k not in absent or v is not None}
            if isinstance(record, dict)
            else record
            for record, absent in zip(self.moves.records(change), self._absent, strict=True)
        )
        return left, right


@dataclass(frozen=True)
class Cutter:
    """Makes the cells of any pair. A record that lacks one of its side's `names` is blank there."""

    missing: Any
    attribute_map: Mapping[str, str] | None
    names: tuple[tuple[Any, ...], ...]

    @classmethod
    def of(
        cls, pairs: Sequence[RecordPair], missing: Any, attribute_map: Mapping[str, str] | None
    ) -> Cutter:
        sides = ([p[side] for p in pairs if isinstance(p[side], dict)] for side in (0, 1))
        names = (dict.fromkeys(name for record in side for name in record) for side in sides)
        return cls(missing, attribute_map, tuple(map(tuple, names)))

    def __call__(self, records: RecordPair) -> Cells:
        absent = [
            {} if isinstance(record, str) else {n: None for n in names if n not in record}
            for record, names in zip(records, self.names, strict=True)
        ]
        left, right = (
            record if isinstance(record, str) else {**record, **blanks}
            for record, blanks in zip(records, absent, strict=True)
        )
        try:
            pair = Pair(left, right, missing=self.missing, attribute_map=self.attribute_map)
            return Cells(pair, absent)
        except ValueError:  # too long to edit, so no cause holds for it
            return Cells(Pair({}, {}))
