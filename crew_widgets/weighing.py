"""Run a weighter on words or on groups of them, and decide how many samples it gets."""

from __future__ import annotations

import math

import numpy as np

from crew_widgets.matchers.scorer import BudgetError, Score
from crew_widgets.pair import Floats, Ints
from crew_widgets.settings import Settings
from crew_widgets.subject import Subject
from crew_widgets.weighters.base import Z_95, Weighter, Weights, can_enumerate, least_samples
from crew_widgets.weighters.mean import mean_of_groups

WORD_STREAM, CLUSTER_STREAM, SURROGATE_STREAM = range(3)

_PUBLISHED_WORD_SAMPLES, _PUBLISHED_CLUSTER_SAMPLES = 1000, 200
_WORD_ROUNDS, _CLUSTER_ROUNDS = (1, 1.35, 1.8, 2.45), (1, 1.6)
_SPARE_WORD_SAMPLES, _SPARE_CLUSTER_SAMPLES = 15, 16
_CLUSTER_OVERSAMPLING = 2.4  # times the fewest samples that can fit
_WORD_SHARE = 0.6  # of max_calls
_SETTLED_MARGIN = 0.2  # a typical interval's half-width, as a share of the strongest weight


def generator(settings: Settings, stream: int) -> np.random.Generator:
    """Seeded by the seed and the stage alone, never by what was explained before."""
    return np.random.default_rng([settings.seed, stream])


def word_rounds(subject: Subject, settings: Settings) -> list[int]:
    """The word stage's sample counts, each to be tried if the one before has not settled."""
    d, limit = len(subject), subject.scorer.call_limit
    least = least_samples(settings.word_fitter, d)
    check_budget("max_calls", settings.max_calls, settings.least_calls(d), d)
    check_budget("word_samples", settings.word_samples, least, d)
    allowed = min(max(least, _WORD_SHARE * limit), limit - least_samples(settings.fitter, d) - 2)
    growing = [(d + _SPARE_WORD_SAMPLES) * step for step in _WORD_ROUNDS]
    wanted = _wanted(settings, settings.word_samples, _PUBLISHED_WORD_SAMPLES, growing)
    return _rounds(subject, d, wanted, least, allowed)


def weigh_words(subject: Subject, settings: Settings) -> Weights:
    """A weighter's own fit on the real model, with all the samples that the stage may take."""
    d, count = len(subject), word_rounds(subject, settings)[-1]
    weighter = settings.fitter if can_enumerate(d, count) else settings.word_fitter
    with subject.scorer.showing_progress("Word impacts", settings.progress):
        return run(weighter, subject.score, d, count, generator(settings, WORD_STREAM))


def weigh_groups(
    subject: Subject,
    settings: Settings,
    labels: Ints,
    impacts: Floats | None = None,
    score: Score | None = None,
) -> Weights:
    """Weigh each group as one feature, sampling until the strongest weights stand clear."""
    if settings.weighter == "mean" and impacts is not None:
        return mean_of_groups(impacts, labels)
    k, score_words = int(labels.max(initial=-1)) + 1, score or subject.score
    least = least_samples(settings.fitter, k)
    check_budget("cluster_samples", settings.cluster_samples, least, k)
    subject.ends()
    # The exact score without each group is for the views, and is the first thing to go.
    allowed = max(least, subject.scorer.calls_left - k)
    growing = [
        (_CLUSTER_OVERSAMPLING * least + _SPARE_CLUSTER_SAMPLES) * step for step in _CLUSTER_ROUNDS
    ]
    wanted = _wanted(settings, settings.cluster_samples, _PUBLISHED_CLUSTER_SAMPLES, growing)
    with subject.scorer.showing_progress("Cluster weights", settings.progress):
        for count in _rounds(subject, k, wanted, least, allowed):
            rng = generator(settings, CLUSTER_STREAM)
            weights = run(
                settings.fitter, lambda masks: score_words(masks[:, labels]), k, count, rng
            )
            if weights.errors is None or not weights.errors.any():
                break
            if Z_95 * np.median(weights.errors) <= _SETTLED_MARGIN * np.abs(weights.values).max():
                break
    return weights


def run(
    weighter: Weighter, score: Score, n_features: int, n_samples: int, rng: np.random.Generator
) -> Weights:
    """One call of a weighter, which may be a user's."""
    if not n_features:
        return Weights(np.zeros(0))
    result = weighter.weigh(
        lambda masks: score(np.asarray(masks, dtype=bool)), n_features, n_samples, rng
    )
    weights = result if isinstance(result, Weights) else Weights(np.asarray(result, dtype=float))
    if weights.values.shape != (n_features,) or not np.isfinite(weights.values).all():
        raise ValueError(
            f"The weighter must return one finite weight for each of the {n_features} features. "
            f"It returned {weights.values!r:.80}."
        )
    return weights


def _wanted(
    settings: Settings, chosen: int | None, fixed: int, growing: list[float]
) -> list[float]:
    if chosen:
        return [chosen]
    return [settings.effort * count for count in (growing if settings.settles else [fixed])]


def _rounds(
    subject: Subject, n_features: int, wanted: list[float], least: int, allowed: float
) -> list[int]:
    if can_enumerate(len(subject), subject.scorer.call_limit):
        allowed = math.inf  # there are no more masks than calls, and the cache absorbs repeats
    counts = sorted({int(min(max(count, least), allowed)) for count in wanted})
    return counts[-1:] if can_enumerate(n_features, counts[-1]) else counts


def check_budget(name: str, budget: int | None, least: int, n_features: int) -> None:
    if budget is not None and budget < least:
        raise BudgetError(
            f"{name}={budget} is too small to fit {n_features} words or clusters. "
            f"Raise it to {least} or more, or leave it out."
        )
