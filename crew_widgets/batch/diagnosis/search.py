"""From many possible causes to the few that stand: sample, drop the hopeless, count the rest."""

import math
import sys
from collections.abc import Sequence

import numpy as np
from scipy.stats import binom, hypergeom, mannwhitneyu

from crew_widgets._utils.arrays import Floats, Masks
from crew_widgets.batch.diagnosis.candidates import LEAST_ERRORS
from crew_widgets.batch.diagnosis.trials import Bench, Trial

MOST_FINDINGS = 5
_ALL = sys.maxsize
# The pairs tried of a trial's three groups, and the share of the calls left that the round may use.
_ROUNDS = [((16, 0, 0), 0.4), ((32, 48, 8), 0.4), ((128, 192, 32), 0.4)]
_FIXES_BY_CHANCE, _FOCUS_BY_CHANCE = 0.02, 0.005
_SAME_ERRORS, _LEAST_OF_GAIN = 0.5, 0.2  # the shares of a leader's that a rival must reach
_NEARLY_ALL, _LIFT = 0.9, 1.3


class Search:
    """`opinion` is a second chance of a match for each pair, and `considered` counts the causes
    that were weighed, also without the model.
    """

    def __init__(
        self, bench: Bench, said: Masks, labels: Masks, opinion: Floats, considered: int
    ) -> None:
        self._bench, self._said, self._labels, self._opinion = bench, said, labels, opinion
        self._considered = considered
        self._errors = np.flatnonzero(said != labels)
        self._open = np.ones(len(self._errors))  # how far each error is still unexplained
        self._contenders = 0

    def run(self, trials: Sequence[Trial]) -> list[Trial]:
        """The trials that stand, each for errors of its own, most fixed net first."""
        found: list[Trial] = []
        waiting, before = list(trials), math.inf
        # Each pass keeps calls back for counting. What it does not need goes to further causes.
        while 0 < len(waiting) < before:
            before = len(waiting)
            self._choose(self._screened(waiting), found)
            waiting = [trial for trial in waiting if not trial.errors.scores]
        return sorted(found, key=lambda trial: round(trial.broken.mean) - round(trial.fixed.mean))

    def _choose(self, live: list[Trial], found: list[Trial]) -> None:
        self._contenders += len({frozenset(t.errors.flipped) for t in live if t.net.mean > 0})
        while len(found) < MOST_FINDINGS and (live := [t for t in live if self._may_stand(t)]):
            best = self._narrowest(max(live, key=self._gain), live)
            if self._count(best):
                continue  # its figures have changed, and so may the choice
            live.remove(best)
            if self._stands(best):
                found.append(best)
                self._open *= 1 - best.chances(self._errors)

    def _screened(self, trials: Sequence[Trial]) -> list[Trial]:
        live = sorted(trials, key=self._promise, reverse=True)
        for sizes, share in _ROUNDS:
            calls = share * self._bench.scorer.affordable
            self._bench.extend([(trial, sizes) for trial in live], calls)
            live = [t for t in live if t.errors.flipped and t.net.high >= LEAST_ERRORS]
            live.sort(
                key=lambda trial: trial.fixed.mean * trial.focus - trial.broken.mean, reverse=True
            )
        return live

    def _promise(self, trial: Trial) -> float:
        """Before any call: many errors, and few right decisions, among the pairs where it holds."""
        errors, exposed, _ = (len(group.rows) for group in trial.groups)
        share = errors / (errors + exposed)
        return errors * math.sqrt(trial.focus * share) * trial.cause.detail

    def _fixes(self, trial: Trial) -> Floats:
        return trial.chances(self._errors) * self._open

    def _gain(self, trial: Trial) -> float:
        return float(self._fixes(trial).sum()) - trial.broken.mean

    def _may_stand(self, trial: Trial) -> bool:
        fixes = float(self._fixes(trial).sum())
        # What mostly repeats an earlier finding is that finding again, in other words.
        return fixes >= max(LEAST_ERRORS, trial.fixed.mean / 3) and fixes > trial.broken.mean

    def _narrowest(self, leader: Trial, live: list[Trial]) -> Trial:
        """Of the causes that fix the leader's errors, that which best sets them apart from the
        pairs with the same label that the matcher gets right.
        """
        errors, gain = self._fixes(leader), self._gain(leader)

        def merit(rival: Trial) -> float:
            share = float(self._fixes(rival) @ errors / (errors @ errors))
            kept = self._gain(rival) / gain
            if share < _SAME_ERRORS or kept < _LEAST_OF_GAIN:
                return 0
            # What holds as often where the matcher is right may just be another way to push it.
            usual = (self._said != self._labels)[self._labels != rival.cause.said_match].mean()
            credit = 1 if rival.focus >= _LIFT * usual else 0.5 if share >= _NEARLY_ALL else 0
            return share * math.sqrt(kept * rival.focus) * rival.cause.detail**credit

        return max(live, key=merit)

    def _count(self, trial: Trial) -> bool:
        """Try more of its pairs, if that can be paid for, and say whether any were."""
        before, affordable = trial.untried, self._bench.scorer.affordable
        if before <= affordable:
            tried = sum(len(group.scores) for group in trial.groups)
            # A leader by a small sample often falls behind in a larger one.
            size = _ALL if self._stands(trial) else 2 * tried
            self._bench.extend([(trial, [size] * 3)], affordable)
        elif not self._stands(trial) or affordable > before / 8:
            self._bench.extend([(trial, [_ALL] * 3)], affordable // 2)
        return trial.untried < before

    def _stands(self, trial: Trial) -> bool:
        """Whether it fixes more than it breaks, and has to do with the labels, beyond chance."""
        own = self._fixes(trial).sum() / trial.fixed.mean
        fixed, broken = round(own * trial.fixed.low), round(trial.broken.high)
        # Making values agree or differ mends a few errors of any matcher, so that must show more.
        level = _FIXES_BY_CHANCE / (10 if trial.cause.detail == 1 else 1)
        if binom.sf(fixed - 1, fixed + broken, 0.5) * max(self._contenders, 1) > level:
            return False
        is_chance = self._chance_under_random_labels(trial) * self._considered > _FOCUS_BY_CHANCE
        return not is_chance and self._goes_with_errors(trial)

    def _goes_with_errors(self, trial: Trial) -> bool:
        """A slight push mends borderline errors wherever it is applied, and is no cause of them.

        So a cause must be commoner in the errors than in the right decisions with their label, if
        it leaves out enough pairs to tell.
        """
        same_label = self._labels != trial.cause.said_match
        total, errors = int(same_label.sum()), int((self._said != self._labels)[same_label].sum())
        holds = len(trial.errors.rows) + len(trial.others.rows)
        chance = hypergeom.sf(len(trial.errors.rows) - 1, total, errors, holds)
        return bool(chance <= _FOCUS_BY_CHANCE or max(holds, errors) >= _NEARLY_ALL * total)

    def _chance_under_random_labels(self, trial: Trial) -> float:
        """Where most matches are labelled wrong at random, any edit that ends matches "fixes" many.

        A real cause either picks the errors out of the pairs with its verdict, or, if it decides
        all of them, leaves errors whose records look unlike those of the right decisions.
        """
        if self._labels.all() or not self._labels.any():
            return 0
        verdict = self._said == trial.cause.said_match
        errors = int((verdict & (self._said != self._labels)).sum())
        fixed, broken = round(trial.fixed.low), round(trial.exposed.flips.high)
        chance = float(hypergeom.sf(fixed - 1, verdict.sum(), errors, fixed + broken))
        if trial.exposed.flipped:
            opinions = (self._opinion[group.flipped] for group in (trial.errors, trial.exposed))
            side = "less" if trial.cause.said_match else "greater"
            chance = min(chance, float(mannwhitneyu(*opinions, alternative=side).pvalue))
        return chance
