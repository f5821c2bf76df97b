"""How an explanation's calls are shared among its stages, and what spends them."""

import math

import numpy as np

from crew_widgets.core.budget import check_budget
from crew_widgets.core.subject import Subject
from crew_widgets.method.settings import Settings
from crew_widgets.weighters.base import Weighter, least_samples
from crew_widgets.weighters.kernel_shap import KernelShap
from crew_widgets.weighters.lime import EvenLime, Lime
from crew_widgets.weighters.sampling import Design, can_enumerate, stratified

MOST_MODELLED = 1000  # samples; the surrogate is cubic in them, and more need no surrogate

_PUBLISHED_WORD_SAMPLES, _PUBLISHED_CLUSTER_SAMPLES = 1000, 200
_PUBLISHED_WORD_SHARE, _WORD_SHARE = 0.6, 0.45
_SURVEY_SHARE = 0.25
_REASON_CALLS, _REASON_SHARE = 25, 0.55  # the share is of what the word stage has left
_KEPT_FOR_REASONS = 0.4
_LEAST_CLUSTER_CALLS = 8
_LEAST_CALLS, _LEAST_WORD_SAMPLES = 30, 10
_SAMPLES_PER_CLUSTER, _MANY_CLUSTERS, _SAMPLES_PER_FURTHER_CLUSTER = 8, 10, 4
_COSTLY_CALLS, _COSTLY_WORDS, _COSTLY_CALLS_PER_DOUBLING = 60, 40, 20


class Plan:
    """The published plan: a fixed number of samples for each stage."""

    WORD_STREAM, CLUSTER_STREAM, SURVEY_STREAM = range(3)
    FEW_COALITIONS = 32  # so few are all scored
    lime: Weighter = Lime()

    def __init__(self, settings: Settings) -> None:
        self.settings = settings

    @property
    def weighter(self) -> Weighter:
        """What fits the weights. The mean of word impacts takes its impacts from LIME."""
        chosen = self.settings.weighter
        return {"shap": KernelShap()}.get(chosen, self.lime) if isinstance(chosen, str) else chosen

    def generator(self, stream: int) -> np.random.Generator:
        """Seeded by the seed and the stage alone, never by what was explained before."""
        return np.random.default_rng([self.settings.seed, stream])

    def design(self, n_features: int, count: int, rng: np.random.Generator) -> Design:
        """Coalitions that stand for all that the weighter looks at."""
        kind = KernelShap if self.settings.weighter == "shap" else EvenLime
        return stratified(kind.size_weights(n_features), count, rng)

    def least_calls(self, n_words: int) -> int:
        """The fewest calls that are sure to cover both stages."""
        return min(2 * least_samples(self.weighter, n_words) + 2, 2**n_words)

    def check(self, n_words: int) -> None:
        check_budget("max_calls", self.settings.max_calls, self.least_calls(n_words), n_words)
        least = self._least_word_samples(n_words)
        check_budget("word_samples", self.settings.word_samples, least, n_words)

    def total_calls(self, subject: Subject) -> float:
        """What the plan itself allows, whatever `max_calls` does."""
        return math.inf

    def survey_calls(self, subject: Subject) -> float:
        left = subject.scorer.budget.left
        return min(_SURVEY_SHARE * left, left - self.least_calls(len(subject)))

    def word_allowance(self, subject: Subject) -> float:
        d, left = len(subject), subject.scorer.budget.left + 2  # the two ends are scored already
        least = least_samples(self.weighter, d)
        wanted = self.settings.word_samples or self.settings.effort * _PUBLISHED_WORD_SAMPLES
        if can_enumerate(d, left):
            return max(wanted, least)  # the cache absorbs repeats
        return min(
            max(wanted, least), max(least, min(_PUBLISHED_WORD_SHARE * left, left - least - 2))
        )

    def reason_calls(self, subject: Subject, n_clusters: int) -> float:
        left = subject.scorer.budget.left
        return max(0, min(_REASON_SHARE * left, left - self._least_cluster_calls(n_clusters)))

    def cluster_allowance(self, k: int) -> int:
        least = least_samples(self.weighter, k)
        check_budget("cluster_samples", self.settings.cluster_samples, least, k)
        usual = self.settings.effort * _PUBLISHED_CLUSTER_SAMPLES
        return int(max(least, self.settings.cluster_samples or usual))

    def _least_word_samples(self, n_words: int) -> int:
        return least_samples(self.weighter, n_words)

    def _least_cluster_calls(self, k: int) -> int:
        return least_samples(self.weighter, k)


class FrugalPlan(Plan):
    """Few samples, with a surrogate to make up for the rest."""

    lime = EvenLime()

    def least_calls(self, n_words: int) -> int:
        return min(_LEAST_CALLS, 2 * n_words + 6, 2**n_words)

    def total_calls(self, subject: Subject) -> float:
        settings = self.settings
        is_chosen = settings.max_calls or settings.word_samples or settings.cluster_samples
        if is_chosen or not subject.scorer.costly:
            return math.inf
        doublings = math.log2(max(len(subject) / _COSTLY_WORDS, 1))
        calls = settings.effort * (_COSTLY_CALLS + _COSTLY_CALLS_PER_DOUBLING * doublings)
        return max(_LEAST_CALLS, int(calls))

    def word_allowance(self, subject: Subject) -> float:
        left = subject.scorer.budget.left
        kept = min(_REASON_CALLS, _KEPT_FOR_REASONS * left) if subject.pair else 0
        return min(self.settings.word_samples or math.inf, 2 + _WORD_SHARE * (left - kept))

    def cluster_allowance(self, k: int) -> int:
        check_budget("cluster_samples", self.settings.cluster_samples, min(k + 2, 2**k), k)
        further = max(k - _MANY_CLUSTERS, 0)
        usual = _SAMPLES_PER_CLUSTER * (k - further) + _SAMPLES_PER_FURTHER_CLUSTER * further
        return int(self.settings.cluster_samples or max(k + 2, self.settings.effort * usual))

    def _least_word_samples(self, n_words: int) -> int:
        return min(_LEAST_WORD_SAMPLES, n_words + 2, 2**n_words)

    def _least_cluster_calls(self, k: int) -> int:
        return min(k, 2**k - 2, _LEAST_CLUSTER_CALLS)
