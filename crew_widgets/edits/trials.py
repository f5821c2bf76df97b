"""Changes tried on the real model, and how far each moves it toward the other verdict."""

import math
from collections.abc import Iterable

import numpy as np
from scipy.special import logit

from crew_widgets.core.noise import doubt, noise_of
from crew_widgets.core.pair import RecordPair
from crew_widgets.core.scorer import Readings, RecordScorer
from crew_widgets.edits.moves import Moves
from crew_widgets.edits.steps import NO_CHANGE, Change

_LEAST_GAIN = 0.05  # in log-odds: about one point of probability, where that is steepest
_DEVIATIONS = 5  # generous, because the noise is estimated from few repeats
_RECHECKS = 4


class Trials:
    """Asks within the budget and an `allowance` of calls. A change past those stays unknown.

    With `rough`, a model's lower precision may answer; `confirm` then gives its own score.
    """

    def __init__(
        self,
        moves: Moves,
        scorer: RecordScorer,
        threshold: float,
        intact: Readings,
        *,
        allowance: float = math.inf,
        rough: bool = False,
    ) -> None:
        self.moves, self.scorer, self.threshold = moves, scorer, threshold
        self.allowance = allowance
        self._read = scorer.sample_records if rough else scorer.read_records
        self.scores: dict[Change, float] = {}
        self._log_odds: dict[Change, float] = {}
        self._edge = float(logit(0.99))
        self._noise: dict[str, float] = {}
        self._refused: set[Change] = set()
        self._refuses_made_up = False
        self.keep([NO_CHANGE], intact)
        self.is_match = self.scores[NO_CHANGE] >= threshold
        self._toward = -1 if self.is_match else 1

    @property
    def left(self) -> float:
        kept = 2 * _RECHECKS if self._noise.get("flip") else 0
        return min(self.allowance, max(self.scorer.budget.left - kept, 0))

    @property
    def noise(self) -> float:
        """The standard deviation of a score, as far as it has been measured."""
        return max(self._noise.values(), default=0)

    def __contains__(self, change: Change) -> bool:
        return change in self.scores

    def ask(self, changes: Iterable[Change], at_most: float = math.inf) -> None:
        """Score the changes, in one batch. The first ones get the calls."""
        wanted: dict[Change, RecordPair] = {}
        calls = min(at_most, self.left)
        for change in dict.fromkeys(changes):
            if change not in self.scores and not self._is_refused(change):
                records = self.moves.records(change)
                if (cost := self.scorer.new_calls([records])) <= max(calls, 0):
                    wanted[change], calls = records, calls - cost
        if not wanted:
            return
        spent = self.scorer.budget.spent
        try:
            self.keep(list(wanted), self._read(list(wanted.values())))
        except Exception:
            # A matcher may know only certain values. It must score what removal leaves.
            if not any(step.new for change in wanted for step in change):
                raise
            if len(wanted) == 1:
                self._refused.update(wanted)
                self._refuses_made_up |= any(map(_is_made_up, wanted))
            for change in wanted:
                self.ask([change])
        else:
            self.allowance -= self.scorer.budget.spent - spent

    def _is_refused(self, change: Change) -> bool:
        return change in self._refused or (self._refuses_made_up and _is_made_up(change))

    def confirm(self, changes: list[Change]) -> list[Change]:
        """Those of the changes that now have the model's own score, and move it beyond noise."""
        records = {change: self.moves.records(change) for change in changes}
        while self.scorer.new_calls(list(records.values())) > max(self.scorer.budget.left, 0):
            records.popitem()
        self.keep(list(records), self.scorer.read_records(list(records.values())))
        return [change for change in records if self.moves_score(change) and self.recurs(change)]

    def recurs(self, change: Change, *, flipping: bool = False) -> bool:
        """Whether a noisy matcher answers alike again. The best of many tries may be luck."""
        noise, bar = self.noise, self.threshold if flipping else self.scores[NO_CHANGE]
        if not noise or self._beyond(change, bar) > 2 * _DEVIATIONS * noise:
            return True
        count = int(min(_RECHECKS if flipping else 1, self.scorer.budget.left))
        if count < 1:
            return not flipping
        again = self.scorer.read_again([self.moves.records(change)] * count).scores
        if count > 1:
            noise = self._noise["flip"] = max(noise, (noise + float(again.std(ddof=1))) / 2)
        return bool(self._toward * (again.mean() - bar) >= (_DEVIATIONS - 1.5) * noise)

    def gain(self, change: Change) -> float:
        """How far the log-odds move toward the other verdict; 0 where that is not known."""
        if change not in self.scores:
            return 0.0
        return self._toward * (self._level(change) - self._level(NO_CHANGE))

    @property
    def gain_to_flip(self) -> float:
        noise = _DEVIATIONS * self.noise
        bar = np.clip(self.threshold + self._toward * noise, 1e-9, 1 - 1e-9)
        return self._toward * (float(logit(bar)) - self._level(NO_CHANGE))

    def bits(self, change: Change) -> float | None:
        moved = abs(self._log_odds[change] - self._log_odds[NO_CHANGE]) / math.log(2)
        return moved if math.isfinite(moved) else None

    def crosses(self, change: Change) -> bool:
        return change in self.scores and (self.scores[change] >= self.threshold) != self.is_match

    def flips(self, change: Change) -> bool:
        """Whether the verdict changes, by more than noise could do."""
        return self.crosses(change) and self._clears(change, self.threshold, "flip")

    def moves_score(self, change: Change) -> bool:
        is_enough = self.gain(change) >= _LEAST_GAIN or self.crosses(change)
        return is_enough and self._clears(change, self.scores[NO_CHANGE], "move")

    def _beyond(self, change: Change, bar: float) -> float:
        return self._toward * (self.scores[change] - bar)

    def _clears(self, change: Change, bar: float, purpose: str) -> bool:
        """The noise is measured once for each purpose, and only when an answer hangs on it."""
        if purpose not in self._noise:
            if self._beyond(change, bar) >= doubt(self.scorer):
                return True
            where = NO_CHANGE if self.scores[change] in (0, 1) else change
            self._noise[purpose] = noise_of(self.scorer, self.moves.records(where))
        return self._beyond(change, bar) >= _DEVIATIONS * self._noise[purpose]

    def _level(self, change: Change) -> float:
        """Finite log-odds. A plain 0 or 1 counts as a little beyond every other score."""
        edge = self._edge
        if noise := self.noise:
            edge = min(edge, -float(logit(min(2 * noise, 0.25))))  # noise swamps the log-odds there
        return min(max(self._log_odds[change], -edge), edge)

    def keep(self, changes: list[Change], readings: Readings) -> None:
        self.scores.update(zip(changes, readings.scores.tolist(), strict=True))
        self._log_odds.update(zip(changes, readings.log_odds.tolist(), strict=True))
        finite = np.abs(readings.log_odds[np.isfinite(readings.log_odds)])
        self._edge = max(self._edge, float(finite.max(initial=0)) + 1)


def _is_made_up(change: Change) -> bool:
    return any(step.is_made_up for step in change)
