"""The paper's method and ours, each as a choice of stages."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass

from crew_widgets._utils.arrays import Floats
from crew_widgets.core.budget import check_budget
from crew_widgets.core.subject import Subject
from crew_widgets.method import settling, signals
from crew_widgets.method.plan import Plan, SettlingPlan
from crew_widgets.method.settings import Settings


@dataclass(frozen=True)
class Recipe:
    plan: Callable[[Settings], Plan]
    word_impacts: Callable[[Subject, Plan], Iterator[settling.Estimate]]
    semantic: Callable[[Subject, Settings], Floats]
    schema: Callable[[Subject], Floats]
    importance: Callable[[Floats], Floats]


def _settling_plan(settings: Settings) -> Plan:
    """A user's weighter gets the published, fixed budgets."""
    return (SettlingPlan if isinstance(settings.weighter, str) else Plan)(settings)


RECIPES = {
    "paper": Recipe(
        Plan, settling.single_estimate, signals.semantic, signals.schema, signals.importance
    ),
    "default": Recipe(
        _settling_plan,
        settling.estimates,
        signals.semantic_with_twins,
        signals.schema_with_phrases,
        signals.importance_with_gaps,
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
