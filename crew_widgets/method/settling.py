"""The word stage: ever better estimates of each word's impact, for as long as they are wanted."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np

from crew_widgets._utils.arrays import Floats, Masks
from crew_widgets.core.subject import Subject
from crew_widgets.method import sampled, surrogate
from crew_widgets.method.plan import Plan, SettlingPlan
from crew_widgets.method.settings import Settings
from crew_widgets.method.surrogate import Fitted, Surrogate
from crew_widgets.weighters.base import can_enumerate
from crew_widgets.weighters.lime import Lime
from crew_widgets.weighters.sampling import designed_masks


@dataclass(frozen=True)
class Estimate:
    draws: Floats  # rows of plausible impacts, for the importance signal
    impacts: Callable[[], Floats]  # in units of the score; worked out for the last estimate only


def single_estimate(subject: Subject, plan: Plan) -> Iterator[Estimate]:
    subject.ends()
    values = sampled.weigh_words(subject, plan).values
    yield Estimate(values[None], lambda: values)


def estimates(subject: Subject, plan: Plan) -> Iterator[Estimate]:
    d, rounds, settings = len(subject), plan.word_rounds(subject), plan.settings
    if (
        not isinstance(plan, SettlingPlan)
        or d > surrogate.MAX_WORDS
        or can_enumerate(d, rounds[-1])
    ):
        yield from single_estimate(subject, plan)
        return
    subject.ends()
    model = Surrogate(subject, sampled.generator(settings, sampled.SURROGATE_STREAM))
    masks = designed_masks(d, rounds[-1], sampled.generator(settings, sampled.WORD_STREAM))
    for count in rounds:
        with subject.scorer.progress.showing(settings.progress):
            # Settling takes two rounds at least, and together they batch with less padding.
            scores = subject.score(masks[: max(count, *rounds[:2])])
        fitted = model.fit(masks[:count], scores[:count])
        yield Estimate(fitted.draws, partial(_impacts, subject, settings, fitted))
        if fitted.is_exact:
            return


def _impacts(subject: Subject, settings: Settings, fitted: Fitted) -> Floats:
    """The weighter, run on the surrogate. The two ends keep the model's own scores."""
    d, (whole, empty) = len(subject), subject.ends()

    def score(masks: Masks) -> Floats:
        return np.select(
            [masks.all(axis=1), ~masks.any(axis=1)], [whole, empty], fitted.predict(masks)
        )

    weighter = Plan(settings).weighter if settings.weighter == "shap" else Lime(published=True)
    rng = sampled.generator(settings, sampled.SURROGATE_STREAM)
    return sampled.run(weighter, score, d, surrogate.free_samples(d), rng).values
