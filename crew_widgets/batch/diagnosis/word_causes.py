"""Causes that name particular words or values."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from crew_widgets.batch.diagnosis.cause import Cause, Wording, mostly, quoted
from crew_widgets.batch.diagnosis.cells import Cell, Cells
from crew_widgets.edits.moves import Moves
from crew_widgets.edits.steps import NO_CHANGE, Change


@dataclass(frozen=True)
class Words(Cause):
    """A word that recurs, with those that come with it."""

    words: tuple[str, ...]

    def _holds(self, cell: Cell, cells: Cells) -> bool:
        return any(self.words[0] in words and len(words) > 1 for words in cell.words)

    def _change(self, moves: Moves, cell: Cell, cells: Cells) -> Change:
        sides = [side for side in (0, 1) if self.words[0] in cell.words[side]]
        found = (moves.remove(cell.positions[s], cell.places(s, self.words)) for s in sides)
        return NO_CHANGE.union(*found)

    def _wording(self, seen: list[Cell], fixed: Sequence[Cells]) -> Wording:
        shared = mostly(all(self.words[0] in words for words in cell.words) for cell in seen)
        words = seen[0].as_written(self.words)
        effect = "counts for a match" if self.said_match and not shared else self._effect
        where = f"the {self.column} of both records" if shared else self.column
        statement = f"{quoted(' '.join(words))} in {where} {effect}."
        kind = "alike" if shared else "extra"
        return Wording(kind, seen[0].names, statement, "Removing it", words)


@dataclass(frozen=True)
class Synonyms(Cause):
    """A word in one record where the other has another, as with "St" and "Street"."""

    words: tuple[str, str]

    def _holds(self, cell: Cell, cells: Cells) -> bool:
        left, right = cell.unshared
        return any(a in left and b in right for a, b in (self.words, self.words[::-1]))

    def _change(self, moves: Moves, cell: Cell, cells: Cells) -> Change:
        left, right = (cell.places(s, cell.unshared[s] & set(self.words)) for s in (0, 1))
        return NO_CHANGE.union(*(moves.replace(index, left[0]) for index in right))

    def _wording(self, seen: list[Cell], fixed: Sequence[Cells]) -> Wording:
        words = tuple(seen[0].as_written([word])[0] for word in self.words)
        statement = f"{' for '.join(map(quoted, words))} in {self.column} {self._effect}."
        return Wording("unlike", seen[0].names, statement, "Writing both alike", words)


@dataclass(frozen=True)
class Placeholder(Cause):
    """A whole value that recurs, such as "n/a"."""

    value: str
    blanked: bool  # undone by a blank, or else by a value that tells against the verdict
    example: Any = field(compare=False)

    def _holds(self, cell: Cell, cells: Cells) -> bool:
        return bool(cell.sides_with(self.value))

    def _change(self, moves: Moves, cell: Cell, cells: Cells) -> Change:
        sides = cell.sides_with(self.value)
        if self.blanked:
            return NO_CHANGE.union(*(moves.remove(cell.positions[side]) for side in sides))
        if len(sides) == 2:
            return self._filled(moves, cell, self.example)
        return (moves.differ if self.said_match else moves.agree)(cell.positions[sides[-1]])

    def _wording(self, seen: list[Cell], fixed: Sequence[Cells]) -> Wording:
        shared = mostly(len(cell.sides_with(self.value)) == 2 for cell in seen)
        kind = "alike" if shared or self.said_match else "unlike"
        kind = "extra" if mostly(bool(cell.blanks) for cell in seen) else kind
        written = seen[0].fields[seen[0].sides_with(self.value)[0]]
        where = " in both records" * shared
        statement = f"The {self.column} {quoted(written.text)}{where} {self._effect}."
        against = "Making it differ" if self.said_match else "Making it agree"
        undoing = "Blanking it" if self.blanked else against
        return Wording(kind, seen[0].names, statement, undoing, tuple(written.words))
