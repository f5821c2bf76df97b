"""The paper's method and ours, each as a choice of stages."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from crew_widgets._utils.arrays import Floats, Ints
from crew_widgets.core.budget import check_budget
from crew_widgets.core.subject import Subject
from crew_widgets.method import cluster_weights, signals, survey, word_impacts
from crew_widgets.method.plan import FrugalPlan, Plan
from crew_widgets.method.settings import Settings
from crew_widgets.method.survey import Survey


@dataclass(frozen=True)
class Recipe:
    plan: Callable[[Settings], Plan]
    survey: Callable[[Subject, float, np.random.Generator], Survey]
    impacts: Callable[[Survey, Plan], word_impacts.Impacts]
    semantic: Callable[[Subject, Ints, Settings], Floats]
    schema: Callable[[Subject, Ints], Floats]
    importance: Callable[[Subject, Floats], Floats]
    weights: Callable[[Survey, Plan, Ints], cluster_weights.Weighed]


RECIPES = {
    "paper": Recipe(
        Plan,
        survey.measure_attributes,
        word_impacts.sampled_impacts,
        signals.semantic,
        signals.schema,
        signals.importance,
        cluster_weights.sampled_weights,
    ),
    "default": Recipe(
        FrugalPlan,
        survey.probe_attributes,
        word_impacts.refined_impacts,
        signals.semantic_with_twins,
        signals.schema_with_phrases,
        signals.importance_with_gaps,
        cluster_weights.modelled_weights,
    ),
}


def least_calls(settings: Settings, n_words: int) -> int:
    """The smallest `max_calls` that is sure to explain so many words."""
    return RECIPES[settings.recipe].plan(settings).least_calls(n_words)


def calls_for_search(settings: Settings, n_words: int, wanted: int) -> int:
    """What an explanation under `max_calls` leaves for a counterfactual."""
    if settings.max_calls is None:
        return 0
    least = least_calls(settings, n_words)
    check_budget("max_calls", settings.max_calls, least + 2, n_words)
    return min((settings.max_calls - least) // 2, wanted)
