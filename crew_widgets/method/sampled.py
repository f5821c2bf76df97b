"""Run a weighter, on the real model or on anything else that scores masks."""

import numpy as np

from crew_widgets._utils.arrays import Ints
from crew_widgets.core.scorer import Score
from crew_widgets.core.subject import Subject
from crew_widgets.method.plan import Plan
from crew_widgets.method.survey import Survey
from crew_widgets.weighters.base import Weighter, Weights, least_samples
from crew_widgets.weighters.sampling import can_enumerate


def weigh_words(subject: Subject, plan: Plan) -> Weights:
    """With each word as a feature."""
    plan.check(len(subject))
    Survey.literal(subject).ends()
    count, rng = int(plan.word_allowance(subject)), plan.generator(plan.WORD_STREAM)
    with subject.scorer.progress.showing(plan.settings.progress):
        return run(plan.weighter, subject.score, len(subject), count, rng)


def weigh_groups(subject: Subject, plan: Plan, labels: Ints, score: Score | None = None) -> Weights:
    """With each group as a feature. `score` takes masks over the groups."""
    Survey.literal(subject).ends()
    k, budget = int(labels.max(initial=-1)) + 1, subject.scorer.budget
    count = plan.cluster_allowance(k)
    if not can_enumerate(len(subject), budget.limit):  # or else the cache absorbs repeats
        # The exact score without each group is for the views, and is the first thing to go.
        count = int(min(count, max(least_samples(plan.weighter, k), budget.left - k)))
    score = score or (lambda masks: subject.score(masks[:, labels]))
    with subject.scorer.progress.showing(plan.settings.progress):
        return run(plan.weighter, score, k, count, plan.generator(plan.CLUSTER_STREAM))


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
