"""Causes that lie in how two values stand to each other, whatever their words."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from crew_widgets._utils.prose import listed
from crew_widgets.batch.diagnosis.cause import Cause, Wording, mostly, quoted
from crew_widgets.batch.diagnosis.cells import Cell, Cells
from crew_widgets.core.pair import SIDES
from crew_widgets.edits.moves import Moves
from crew_widgets.edits.steps import NO_CHANGE, Change

_CLOSE = 0.6
_MERELY = {"similar": "A mere likeness", "faint": "A faint likeness"}


@dataclass(frozen=True)
class Blank(Cause):
    patterns: tuple[tuple[int, ...], ...]  # which sides may be blank
    example: Any = field(compare=False)  # a value to fill two blanks with
    detail = 2

    def _holds(self, cell: Cell, cells: Cells) -> bool:
        return cell.blank_sides in self.patterns

    def _change(self, moves: Moves, cell: Cell, cells: Cells) -> Change:
        left, right = cell.positions
        if cell.blanks == 1:
            at = right if cell.fields[0].spans else left
            return moves.differ(at) if self.said_match else moves.agree(at)
        return self._filled(moves, cell, self.example)

    def _wording(self, seen: list[Cell], fixed: Sequence[Cells]) -> Wording:
        both = self.patterns == ((0, 1),)
        places: dict[object, str] = {
            ((0,),): " in the left record",
            ((1,),): " in the right record",
        }
        where = " in both records" if both else places.get(self.patterns, "")
        undoing = {
            (True, True): "Filling both with differing values",
            (True, False): "Filling it with a differing value",
            (False, True): "Filling both alike",
            (False, False): "Filling it from the other record",
        }[self.said_match, both]
        statement = f"A blank {self.column}{where} {self._effect}."
        return Wording("blank", seen[0].names, statement, undoing)


@dataclass(frozen=True)
class Alike(Cause):
    degree: Literal["any", "equal", "similar", "faint"]
    detail = 1

    def _holds(self, cell: Cell, cells: Cells) -> bool:
        if self.degree == "equal":
            return cell.is_same
        if self.degree == "faint":
            return cell.is_similar and cell.likeness < _CLOSE
        return cell.is_similar and not (self.degree == "similar" and cell.is_same)

    def _change(self, moves: Moves, cell: Cell, cells: Cells) -> Change:
        return moves.differ(cell.positions[1])

    def _wording(self, seen: list[Cell], fixed: Sequence[Cells]) -> Wording:
        if self.degree in ("similar", "faint"):
            statement = (
                f"{_MERELY[self.degree]} in {self.column} {self._effect}, as in {_both(seen)}."
            )
            return Wording("alike", seen[0].names, statement, "Making it plainly differ")
        statement = f"Agreement on {self.column} counts for too much."
        return Wording("alike", seen[0].names, statement, "Making it differ")


@dataclass(frozen=True)
class Unlike(Cause):
    degree: Literal["any", "slight", "extra"]
    detail = 1

    def _holds(self, cell: Cell, cells: Cells) -> bool:
        if self.degree == "extra":
            return cell.longer is not None
        return cell.differs and (self.degree == "any" or cell.likeness >= _CLOSE)

    def _change(self, moves: Moves, cell: Cell, cells: Cells) -> Change:
        return _agreement(moves, cell, 1 if cell.longer is None else cell.longer)

    def _wording(self, seen: list[Cell], fixed: Sequence[Cells]) -> Wording:
        if all(cell.longer is not None for cell in seen):
            statement = (
                f"Extra words in one {self.column} count against a match, as in {_both(seen)}."
            )
            return Wording("extra", seen[0].names, statement, "Removing them")
        size = "slight " * (self.degree == "slight")
        statement = f"A {size}difference in {self.column} counts for too much, as in {_both(seen)}."
        return Wording("unlike", seen[0].names, statement, "Making it agree")


@dataclass(frozen=True)
class Format(Cause):
    """Values, or some of their words, that are the same but for how they are written."""

    form: str | None  # None for any
    others: tuple[str, ...] = ()  # further attributes, where one export has changed them all

    def holds(self, cells: Cells) -> bool:
        return self.column in cells and bool(self._written_otherwise(cells))

    def wording(self, fixed: Sequence[Cells]) -> Wording:
        return self._wording([c for cells in fixed for c in self._written_otherwise(cells)], fixed)

    def _written_otherwise(self, cells: Cells) -> list[Cell]:
        named = (cells[name] for name in (self.column, *self.others) if name in cells)
        return [cell for cell in named if self._holds(cell, cells)]

    def _holds(self, cell: Cell, cells: Cells) -> bool:
        return bool(self.forms_in(cell))

    def forms_in(self, cell: Cell) -> tuple[str, ...]:
        return tuple(form for form in cell.forms if self.form in (None, form))

    def _change(self, moves: Moves, cell: Cell, cells: Cells) -> Change:
        change = NO_CHANGE
        for each in self._written_otherwise(cells):
            if each.whole_form:
                change |= _agreement(moves, each, 1)
                continue
            for form, left, right in each.respelt:
                if self.form in (None, form):
                    change |= _respelt(moves, each, left, right)
        return change

    def _wording(self, seen: list[Cell], fixed: Sequence[Cells]) -> Wording:
        forms = _common(form for cell in seen for form in self.forms_in(cell))
        names = _common(name for cell in seen for name in cell.names)
        example = _shortest([cell.written(forms[0]) for cell in seen if forms[0] in cell.forms])
        statement = (
            f"A difference of {listed(forms, 'or')} in {listed(names, 'and')} {self._effect}, "
            f"as in {example}."
        )
        return Wording("unlike", names, statement, "Writing both alike")


@dataclass(frozen=True)
class Misplaced(Cause):
    """One record's value that the other record has in another attribute, the `host`."""

    host: str
    sides: tuple[int, ...]  # those that may have it there
    only_blank: bool  # only where the attribute itself is blank

    def _holds(self, cell: Cell, cells: Cells) -> bool:
        is_open = self.host in cells and (cell.blanks or not self.only_blank)
        return bool(is_open and cell.found_in(cells[self.host], self.sides))

    def _change(self, moves: Moves, cell: Cell, cells: Cells) -> Change:
        host = cells[self.host]
        side, words = cell.found_in(host, self.sides) or (0, [])
        if self.said_match:
            return moves.remove(host.positions[side], words)
        change = moves.agree(cell.positions[side])
        if self._is_swapped(cell, host):
            return change | moves.agree(host.positions[side])
        # Words that the other record has in the host attribute too belong there as well.
        is_stray = cell.joined[1 - side] not in host.joined[1 - side]
        return change | moves.remove(host.positions[side], words) if is_stray else change

    @staticmethod
    def _is_swapped(cell: Cell, host: Cell) -> bool:
        return not (cell.blanks or host.blanks) and cell.words == host.words[::-1]

    def _wording(self, seen: list[Cell], fixed: Sequence[Cells]) -> Wording:
        hosts = [cells[self.host] for cells in fixed]
        names = (*seen[0].names, *hosts[0].names)
        if mostly(map(self._is_swapped, seen, hosts, strict=True)) and not self.said_match:
            statement = f"The {self.column} and the {self.host} are swapped in one record."
            return Wording("unlike", names, statement, "Swapping them back")
        whose = f"the {SIDES[self.sides[0]]} record" if len(self.sides) == 1 else "one record"
        statement = (
            f"A {self.column} that {whose} has {'only ' * self.only_blank}in its {self.host}"
        )
        if self.said_match:
            return Wording("alike", names, f"{statement} {self._effect}.", "Removing it there")
        kind = "blank" if mostly(bool(cell.blanks) for cell in seen) else "unlike"
        return Wording(kind, names, f"{statement} is overlooked.", f"Putting it in {self.column}")


def _agreement(moves: Moves, cell: Cell, side: int) -> Change:
    """One side's type may not take the other's value, so either may change."""
    return moves.agree(cell.positions[side]) or moves.agree(cell.positions[1 - side])


def _respelt(moves: Moves, cell: Cell, left: list[int], right: list[int]) -> Change:
    """Words written as the other value has them. Pieces give way to the one word."""
    side, (first, *rest), source = (0, left, right[0]) if left[1:] else (1, right, left[0])
    change = moves.replace(first, source)
    return change | moves.remove(cell.positions[side], rest) if change and rest else change


def _common[Item](items: Iterable[Item]) -> tuple[Item, ...]:
    """The commonest item, and those at least a fifth as common."""
    ranked = Counter(items).most_common()
    return tuple(item for item, count in ranked if 5 * count >= ranked[0][1])


def _both(seen: list[Cell]) -> str:
    return _shortest([cell.texts for cell in seen])


def _shortest(texts: list[tuple[str, str]]) -> str:
    """The shortest of the first few pairs of texts."""
    return " / ".join(map(quoted, min(texts[:20], key=lambda both: len("".join(both)))))
