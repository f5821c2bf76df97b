"""Undo a cause on the pairs where it holds, and count the verdicts that change."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from scipy.special import betaincinv

from crew_widgets._utils.arrays import Floats, Ints, Masks
from crew_widgets.batch.diagnosis.cause import Cause
from crew_widgets.batch.diagnosis.cells import Cells
from crew_widgets.batch.run_file import fingerprint
from crew_widgets.batch.scoring import BatchScorer
from crew_widgets.core.pair import RecordPair

_TAIL = 0.025
_PAIRS_IN_MEMORY = 4096


class Estimate(NamedTuple):
    low: float
    mean: float
    high: float


@dataclass
class Group:
    """Pairs with one verdict, in random order. The first ones have been tried."""

    rows: Ints
    scores: list[float] = field(default_factory=list)  # NaN where the matcher refused the edit
    flipped: list[int] = field(default_factory=list)

    @property
    def untried(self) -> Ints:
        return self.rows[len(self.scores) :]

    @property
    def rate(self) -> float:
        return len(self.flipped) / max(len(self.scores), 1)

    @property
    def flips(self) -> Estimate:
        """How many of all its verdicts change, with 95% bounds."""
        seen, kept = len(self.flipped), len(self.scores) - len(self.flipped)
        low = betaincinv(seen, kept + 1, _TAIL) if seen else 0
        high = betaincinv(seen + 1, kept, 1 - _TAIL) if kept else 1
        return Estimate(*(seen + len(self.untried) * float(x) for x in (low, self.rate, high)))


@dataclass(eq=False)
class Trial:
    """One cause, on the errors that it may explain and the right decisions that it may break."""

    cause: Cause
    errors: Group
    exposed: Group  # right, with the errors' verdict: the edit pushes these the wrong way
    others: Group  # right, with the errors' label

    @classmethod
    def of(cls, cause: Cause, rows: Ints, said: Masks, labels: Masks) -> Trial:
        is_right, is_like_error = said[rows] == labels[rows], said[rows] == cause.said_match
        groups = ~is_right & is_like_error, is_right & is_like_error, is_right & ~is_like_error
        return cls(cause, *(Group(rows[group]) for group in groups))

    @property
    def groups(self) -> tuple[Group, Group, Group]:
        return self.errors, self.exposed, self.others

    @property
    def untried(self) -> int:
        return sum(len(group.untried) for group in self.groups)

    @property
    def fixed(self) -> Estimate:
        return self.errors.flips

    @property
    def broken(self) -> Estimate:
        return Estimate(*np.add(self.exposed.flips, self.others.flips).tolist())

    @property
    def net(self) -> Estimate:
        return Estimate(*np.subtract(self.fixed, self.broken[::-1]).tolist())

    @property
    def focus(self) -> float:
        """The share of errors among the pairs with their label for which the cause holds."""
        return len(self.errors.rows) / (len(self.errors.rows) + len(self.others.rows))

    def chances(self, errors: Ints) -> Floats:
        """For each of some errors, the chance that this fixes it: 0 or 1 once it has been tried."""
        untried = np.isin(errors, self.errors.untried)
        return np.isin(errors, self.errors.flipped) + self.errors.rate * untried


class Bench:
    """Runs trials. An edit that two causes share is scored once."""

    def __init__(
        self, scorer: BatchScorer, cells: Callable[[int], Cells], scores: Floats, threshold: float
    ) -> None:
        self.scorer = scorer
        self._cells, self._scores, self._threshold = cells, scores, threshold
        self._known: dict[str, float] = {}

    def extend(self, steps: Sequence[tuple[Trial, Sequence[int]]], calls: float) -> None:
        """Bring each trial's groups up to the given sizes, in order, as far as `calls` go."""
        calls = min(calls, self.scorer.affordable)
        wanted: dict[str, RecordPair] = {}
        waiting: list[tuple[Group, int, str | None]] = []
        for trial, sizes in steps:
            for group, row in _next_rows(trial, sizes):
                edited = trial.cause.undone(self._cells(row))
                key = None if edited is None else fingerprint(edited)
                if edited and key and key not in self._known and key not in wanted:
                    if calls < 1 or len(wanted) >= self.scorer.affordable:
                        return self._settle(wanted, waiting)
                    wanted[key], calls = edited, calls - 1
                waiting.append((group, row, key))
                if len(wanted) == _PAIRS_IN_MEMORY:
                    self._settle(wanted, waiting)
        return self._settle(wanted, waiting)

    def _settle(
        self, wanted: dict[str, RecordPair], waiting: list[tuple[Group, int, str | None]]
    ) -> None:
        self._known.update(zip(wanted, self.scorer(list(wanted.values())).scores, strict=True))
        for group, row, key in waiting:
            score = float(self._scores[row] if key is None else self._known[key])
            group.scores.append(score)
            said = self._scores[row] >= self._threshold
            if not np.isnan(score) and (score >= self._threshold) != said:
                group.flipped.append(row)
        wanted.clear()
        waiting.clear()


def _next_rows(trial: Trial, sizes: Sequence[int]) -> Iterator[tuple[Group, int]]:
    """The rows still to try, from each group in proportion, so that any start is a fair sample."""
    turns = [
        (at / len(rows), rank, row)
        for rank, (group, size) in enumerate(zip(trial.groups, sizes, strict=True))
        for rows in [group.rows[len(group.scores) : size].tolist()]
        for at, row in enumerate(rows)
    ]
    return ((trial.groups[rank], row) for _, rank, row in sorted(turns))
