"""Run a weighter on the real model, for words or for groups of them."""

from __future__ import annotations

import numpy as np

from crew_widgets._utils.arrays import Floats, Ints
from crew_widgets.core.scorer import Score
from crew_widgets.core.subject import Subject
from crew_widgets.method.plan import Plan
from crew_widgets.method.settings import Settings
from crew_widgets.weighters.base import Z_95, Weighter, Weights, can_enumerate
from crew_widgets.weighters.mean import mean_of_groups

WORD_STREAM, CLUSTER_STREAM, SURROGATE_STREAM = range(3)

_SETTLED_MARGIN = 0.2  # a typical interval's half-width, as a share of the strongest weight


def generator(settings: Settings, stream: int) -> np.random.Generator:
    """Seeded by the seed and the stage alone, never by what was explained before."""
    return np.random.default_rng([settings.seed, stream])


def weigh_words(subject: Subject, plan: Plan) -> Weights:
    """A weighter's own fit on the real model, with all the samples that the stage may take."""
    d, count, settings = len(subject), plan.word_rounds(subject)[-1], plan.settings
    weighter = plan.weighter if can_enumerate(d, count) else plan.word_weighter
    with subject.scorer.progress.showing(settings.progress):
        return run(weighter, subject.score, d, count, generator(settings, WORD_STREAM))


def weigh_groups(
    subject: Subject,
    plan: Plan,
    labels: Ints,
    impacts: Floats | None = None,
    score: Score | None = None,
) -> Weights:
    """Weigh each group as one feature, sampling until the strongest weights stand clear."""
    settings = plan.settings
    if settings.weighter == "mean" and impacts is not None:
        return mean_of_groups(impacts, labels)
    k, score_words = int(labels.max(initial=-1)) + 1, score or subject.score
    subject.ends()
    with subject.scorer.progress.showing(settings.progress):
        for count in plan.cluster_rounds(subject, k):
            rng = generator(settings, CLUSTER_STREAM)
            weights = run(plan.weighter, lambda masks: score_words(masks[:, labels]), k, count, rng)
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
