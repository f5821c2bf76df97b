"""What may cause an error: where it holds, the edit that undoes it, and its wording."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple

from crew_widgets.batch.diagnosis.cells import Cell, Cells
from crew_widgets.core.pair import RecordPair
from crew_widgets.edits.moves import Moves
from crew_widgets.edits.steps import Change
from crew_widgets.edits.unlike import unlike

_LONGEST_QUOTE = 40


class Wording(NamedTuple):
    kind: str
    attributes: tuple[str, ...]
    statement: str
    undoing: str  # as in: Filling it
    words: tuple[str, ...] = ()


@dataclass(frozen=True)
class Cause(ABC):
    """A cause of false matches if `said_match`, else of missed ones, in one attribute."""

    said_match: bool
    column: str
    # How much its statement tells a user, against a bare "alike" or "unlike".
    detail: ClassVar[float] = 2.5

    def holds(self, cells: Cells) -> bool:
        return self.column in cells and self._holds(cells[self.column], cells)

    def undone(self, cells: Cells) -> RecordPair | None:
        if not self.holds(cells):
            return None
        change = self._change(cells.moves, cells[self.column], cells)
        return cells.records(change) if change else None

    def wording(self, fixed: Sequence[Cells]) -> Wording:
        """The cause in words, as it shows in the errors that it fixes."""
        return self._wording([cells[self.column] for cells in fixed], fixed)

    @abstractmethod
    def _holds(self, cell: Cell, cells: Cells) -> bool: ...

    @abstractmethod
    def _change(self, moves: Moves, cell: Cell, cells: Cells) -> Change: ...

    @abstractmethod
    def _wording(self, seen: list[Cell], fixed: Sequence[Cells]) -> Wording: ...

    def _filled(self, moves: Moves, cell: Cell, example: Any) -> Change:
        """Both sides with a real value, in a way that tells against the verdict."""
        other = unlike(example, self.column) if self.said_match else example
        return moves.put(cell.positions[0], example) | moves.put(cell.positions[1], other)

    @property
    def _effect(self) -> str:
        return "counts as agreement" if self.said_match else "counts against a match"


def mostly(facts: Iterable[bool]) -> bool:
    counts = Counter(facts)
    return counts[True] > counts[False]


def quoted(text: str) -> str:
    return f"“{text if len(text) <= _LONGEST_QUOTE else text[: _LONGEST_QUOTE - 1] + '…'}”"
