"""CREW's stages in order: attributes, word impacts, the graph, clusters, reasons and weights."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from functools import partial, reduce

import numpy as np

from crew_widgets._utils.arrays import Floats, Ints, Masks
from crew_widgets.clustering import Clustering
from crew_widgets.core.edits import Reason
from crew_widgets.core.explanation import Explanation, Optimality
from crew_widgets.core.subject import Subject
from crew_widgets.edits.reasons import find_reasons
from crew_widgets.method.assembly import described, explanation_of
from crew_widgets.method.cluster_weights import Weighed
from crew_widgets.method.graph import Graph, choose_nodes
from crew_widgets.method.plan import Plan
from crew_widgets.method.recipe import RECIPES
from crew_widgets.method.settings import Settings
from crew_widgets.method.survey import Survey
from crew_widgets.weighters.mean import mean_of_groups


@dataclass(frozen=True)
class Partition:
    surveys: list[Survey]  # one for each subject
    impacts: list[Floats]
    graph: Graph
    node_of: Ints
    clustering: Clustering

    @property
    def labels(self) -> Ints:
        """Each active word's cluster."""
        return self.clustering.labels[self.node_of]


def explain(subject: Subject, settings: Settings) -> Explanation:
    return explain_together([subject], [settings])[0]


def explain_together(subjects: Sequence[Subject], each: Sequence[Settings]) -> list[Explanation]:
    """One pair under one or more matchers, over clusters that follow the first one's settings."""
    active = reduce(np.union1d, [subject.active for subject in subjects])
    for subject in subjects:
        subject.active = active  # the matchers' windows may differ
    plans = [RECIPES[settings.recipe].plan(settings) for settings in each]
    with _working_on(subjects, plans[0]):
        found = partition(subjects, each)
        return list(map(partial(_finish, found), found.surveys, found.impacts, plans, strict=True))


def partition(subjects: Sequence[Subject], each: Sequence[Settings]) -> Partition:
    """The stages up to the clusters."""
    settings = each[0]
    recipe, first = RECIPES[settings.recipe], subjects[0]
    plan = recipe.plan(settings)
    plan.check(len(first))
    if settings.semantic:
        recipe.semantic(first, np.arange(min(len(first), 1)), settings)  # fail before any call
    with _working_on(subjects, plan):
        surveys = list(map(_survey, subjects, map(recipe.plan, each), strict=True))
        impacts = [recipe.impacts(survey, plan) for survey in surveys]
    idle = _combined([survey.idle for survey in surveys])
    nodes, node_of = choose_nodes(_combined([first.columns, *(found.units for found in impacts)]))
    schema = settings.schema * recipe.schema(first, nodes)
    semantic = np.zeros_like(schema)
    if settings.semantic:
        semantic = settings.semantic * recipe.semantic(first, nodes, settings)
    importance = np.mean(
        [recipe.importance(first, found.draws[:, nodes]) for found in impacts], axis=0
    )
    graph = Graph(semantic, schema, settings.importance * importance, settings.offset, idle[nodes])
    values = [found.values for found in impacts]
    clustering = graph.clusters(strength=np.abs(values).max(axis=0)[nodes])
    return Partition(surveys, values, graph, node_of, clustering)


@contextmanager
def _working_on(subjects: Sequence[Subject], plan: Plan) -> Iterator[None]:
    with ExitStack() as stack:
        for subject in subjects:
            budget = subject.scorer.budget
            stack.enter_context(budget.at_most(plan.total_calls(subject) - budget.spent))
            stack.enter_context(subject.scorer.progress.showing(plan.settings.progress))
        yield


def _survey(subject: Subject, plan: Plan) -> Survey:
    settings, scorer = plan.settings, subject.scorer
    allowed = plan.survey_calls(subject)
    score = subject.exact(np.ones((1, len(subject)), dtype=bool))[0]
    if subject.pair:
        verdict = "MATCH" if score >= settings.threshold else "NON-MATCH"
        scorer.progress.say(f"{verdict}, score {score:.4g}")
    with scorer.budget.at_most(allowed):
        rng = plan.generator(plan.SURVEY_STREAM)
        survey = RECIPES[settings.recipe].survey(subject, settings.threshold, rng)
    survey.ends()
    return survey


def _finish(found: Partition, survey: Survey, impacts: Floats, plan: Plan) -> Explanation:
    settings, labels, result = plan.settings, found.labels, found.clustering
    reasons = _reasons(survey.subject, plan, labels, impacts)
    if settings.weighter == "mean":
        weighed = Weighed(mean_of_groups(impacts, labels))
    else:
        weighed = RECIPES[settings.recipe].weights(survey, plan, labels)
    members = [np.flatnonzero(result.labels == label) for label in np.unique(labels)]
    e = explanation_of(survey, settings, "CREW", impacts, labels, weighed.weights)
    e = described(e, survey.subject, labels, weighed, list(map(found.graph.signals, members)))
    placed = {(word.value, word.start): word for word in e.words}  # these have their impacts
    return replace(
        e,
        clustering=Optimality(result.cost, result.lower_bound, result.optimal),
        reasons=tuple(
            replace(r, words=tuple(placed[w.value, w.start] for w in r.words)) for r in reasons
        ),
        attributes=survey.attributes,
    )


def _reasons(subject: Subject, plan: Plan, labels: Ints, impacts: Floats) -> tuple[Reason, ...]:
    clusters = [tuple(subject.active[labels == label].tolist()) for label in np.unique(labels)]
    of_all = np.zeros(len(subject.words))
    of_all[subject.active] = impacts
    with subject.scorer.budget.at_most(plan.reason_calls(subject, len(clusters))):
        reasons = find_reasons(subject, plan.settings.threshold, clusters, of_all)
    for reason in reasons:
        subject.scorer.progress.say(str(reason))
    return reasons


def _combined(labellings: Sequence[Ints | Masks]) -> Ints:
    """One label for each combination of labels."""
    return np.unique(np.column_stack(labellings), axis=0, return_inverse=True)[1].ravel()
