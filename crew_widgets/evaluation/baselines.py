"""The methods that the paper compares with. Each takes a matcher and the options of `Crew`."""

from typing import Any

import numpy as np
from sklearn.cluster import OPTICS

from crew_widgets._utils.arrays import Floats, Ints, Masks
from crew_widgets._utils.validation import check_choice
from crew_widgets.clustering.rounding import renumber
from crew_widgets.core.explanation import Explanation
from crew_widgets.core.subject import Subject
from crew_widgets.explainers.explainer import Explainer
from crew_widgets.method import sampled
from crew_widgets.method.assembly import explanation_of
from crew_widgets.method.plan import Plan
from crew_widgets.method.settings import Settings
from crew_widgets.method.survey import Survey
from crew_widgets.weighters.base import Weights
from crew_widgets.weighters.mean import mean_of_groups


def optics_groups(values: Floats) -> Ints:
    """OPTICS on one number for each word. Each noise point is a group of its own."""
    if len(values) < 2:
        return np.arange(len(values))
    with np.errstate(divide="ignore", invalid="ignore"):  # equal values are at distance 0
        labels = OPTICS(min_samples=2).fit_predict(values[:, None])
    return renumber(np.where(labels < 0, len(values) + np.arange(len(values)), labels))


class Baseline(Explainer):
    def __init__(self, matcher: Any, **options: Any) -> None:
        super().__init__(matcher, Settings.of(**{**options, "recipe": "paper"}))

    @property
    def plan(self) -> Plan:
        return Plan(self.settings)

    def explanation(
        self, subject: Subject, method: str, impacts: Floats, labels: Ints, weights: Weights
    ) -> Explanation:
        return explanation_of(
            Survey.literal(subject), self.settings, method, impacts, labels, weights
        )

    def weighed(self, subject: Subject, method: str, impacts: Floats, labels: Ints) -> Explanation:
        """The explanation of groups that are still to be weighed."""
        if self.settings.weighter == "mean":
            weights = mean_of_groups(impacts, labels)
        else:
            weights = sampled.weigh_groups(subject, self.plan, labels)
        return self.explanation(subject, method, impacts, labels, weights)


class WordLime(Baseline):
    """LIME on single words, with the published 1,000 samples."""

    def explain_subject(self, subject: Subject) -> Explanation:
        impacts = sampled.weigh_words(subject, self.plan)
        labels = np.arange(len(subject))
        return self.explanation(subject, "Single words", impacts.values, labels, impacts)


class WordShap(WordLime):
    """KernelSHAP on single words."""

    def __init__(self, matcher: Any, **options: Any) -> None:
        super().__init__(matcher, **{"weighter": "shap", **options})


class LimeOptics(Baseline):
    """LIME's word impacts grouped by OPTICS, and the groups weighted by LIME."""

    def partition(self, subject: Subject) -> Ints:
        return optics_groups(sampled.weigh_words(subject, self.plan).values)

    def explain_subject(self, subject: Subject) -> Explanation:
        impacts = sampled.weigh_words(subject, self.plan).values
        return self.weighed(subject, "LIME + OPTICS", impacts, optics_groups(impacts))


class Mojito(Baseline):
    """One group for each attribute.

    `mode="drop"` removes the attribute's words. `"copy"`, meant for non-matches, overwrites its
    right value with the left one, so a weight is the effect of the two values' difference.
    """

    def __init__(self, matcher: Any, *, mode: str = "drop", **options: Any) -> None:
        check_choice("mode", mode, ["drop", "copy"])
        super().__init__(matcher, **options)
        if self.settings.weighter == "mean":
            raise ValueError('Mojito has no word impacts to average. Use "lime" or "shap".')
        self.mode = mode

    def explain_subject(self, subject: Subject) -> Explanation:
        labels = subject.columns

        def score_with_copies(masks: Masks) -> Floats:
            return subject.scorer(subject.overwriting(masks[:, labels]))

        score = score_with_copies if self.mode == "copy" else None
        weights = sampled.weigh_groups(subject, self.plan, labels, score=score)
        impacts = (weights.values / np.maximum(np.bincount(labels), 1))[labels]
        return self.explanation(subject, f"Mojito {self.mode}", impacts, labels, weights)
