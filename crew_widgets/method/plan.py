"""How a budget is shared between the two stages, and what spends it."""

from __future__ import annotations

import math

from crew_widgets.core.budget import check_budget
from crew_widgets.core.subject import Subject
from crew_widgets.method.settings import Settings
from crew_widgets.weighters.base import Weighter, can_enumerate, least_samples
from crew_widgets.weighters.kernel_shap import KernelShap
from crew_widgets.weighters.lime import Lime

_PUBLISHED_WORD_SAMPLES, _PUBLISHED_CLUSTER_SAMPLES = 1000, 200
_WORD_ROUNDS, _CLUSTER_ROUNDS = (1, 1.35, 1.8, 2.45), (1, 1.6)
_SPARE_WORD_SAMPLES, _SPARE_CLUSTER_SAMPLES = 15, 16
_CLUSTER_OVERSAMPLING = 2.4  # times the fewest samples that can fit
_WORD_SHARE = 0.6  # of max_calls


class Plan:
    """The published plan: a fixed number of samples for each stage."""

    lime = Lime(published=True)

    def __init__(self, settings: Settings) -> None:
        self.settings = settings

    @property
    def weighter(self) -> Weighter:
        """What fits the weights. The mean of word impacts takes its impacts from LIME."""
        chosen = self.settings.weighter
        return {"shap": KernelShap()}.get(chosen, self.lime) if isinstance(chosen, str) else chosen

    @property
    def word_weighter(self) -> Weighter:
        return self.weighter

    def least_calls(self, n_words: int) -> int:
        """The fewest calls that are sure to cover both stages."""
        stages = least_samples(self.word_weighter, n_words) + least_samples(self.weighter, n_words)
        return min(stages + 2, 2**n_words)

    def word_rounds(self, subject: Subject) -> list[int]:
        """The word stage's sample counts, each to be tried if the one before has not settled."""
        d, limit, settings = len(subject), subject.scorer.budget.limit, self.settings
        least = least_samples(self.word_weighter, d)
        check_budget("max_calls", settings.max_calls, self.least_calls(d), d)
        check_budget("word_samples", settings.word_samples, least, d)
        allowed = min(max(least, _WORD_SHARE * limit), limit - least_samples(self.weighter, d) - 2)
        wanted = self._wanted(settings.word_samples, self._word_samples(d))
        return _rounds(subject, d, wanted, least, allowed)

    def cluster_rounds(self, subject: Subject, k: int) -> list[int]:
        least = least_samples(self.weighter, k)
        check_budget("cluster_samples", self.settings.cluster_samples, least, k)
        # The exact score without each group is for the views, and is the first thing to go.
        allowed = max(least, subject.scorer.budget.left - k)
        wanted = self._wanted(self.settings.cluster_samples, self._cluster_samples(least))
        return _rounds(subject, k, wanted, least, allowed)

    def _word_samples(self, d: int) -> list[float]:
        return [_PUBLISHED_WORD_SAMPLES]

    def _cluster_samples(self, least: int) -> list[float]:
        return [_PUBLISHED_CLUSTER_SAMPLES]

    def _wanted(self, chosen: int | None, usual: list[float]) -> list[float]:
        return [chosen] if chosen else [self.settings.effort * count for count in usual]


class SettlingPlan(Plan):
    """Designed samples, in growing rounds."""

    lime = Lime(published=False)

    @property
    def word_weighter(self) -> Weighter:
        return self.lime  # SHAP's samples are too extreme to say much about words

    def _word_samples(self, d: int) -> list[float]:
        return [(d + _SPARE_WORD_SAMPLES) * step for step in _WORD_ROUNDS]

    def _cluster_samples(self, least: int) -> list[float]:
        return [
            (_CLUSTER_OVERSAMPLING * least + _SPARE_CLUSTER_SAMPLES) * s for s in _CLUSTER_ROUNDS
        ]


def _rounds(
    subject: Subject, n_features: int, wanted: list[float], least: int, allowed: float
) -> list[int]:
    if can_enumerate(len(subject), subject.scorer.budget.limit):
        allowed = math.inf  # there are no more masks than calls, and the cache absorbs repeats
    counts = sorted({int(min(max(count, least), allowed)) for count in wanted})
    return counts[-1:] if can_enumerate(n_features, counts[-1]) else counts
