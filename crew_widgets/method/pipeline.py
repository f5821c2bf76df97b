"""CREW's stages: word impacts, the graph, correlation clustering, cluster weights."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce

import numpy as np
from sklearn.metrics import adjusted_rand_score

from crew_widgets._utils.arrays import Floats, Ints
from crew_widgets.clustering import Clustering, correlation_clustering
from crew_widgets.clustering.rounding import improve
from crew_widgets.core.explanation import Explanation, Optimality
from crew_widgets.core.subject import Subject
from crew_widgets.method import sampled
from crew_widgets.method.assembly import explanation_of
from crew_widgets.method.recipe import RECIPES
from crew_widgets.method.settings import Settings
from crew_widgets.method.signals import Graph

_SETTLED_AGREEMENT = 0.9


@dataclass(frozen=True)
class Partition:
    impacts: list[Floats]  # one array for each subject
    graph: Graph
    clustering: Clustering

    @property
    def labels(self) -> Ints:
        return self.clustering.labels


def explain(subject: Subject, settings: Settings) -> Explanation:
    return explain_together([subject], settings)[0]


def explain_together(subjects: Sequence[Subject], settings: Settings) -> list[Explanation]:
    """One pair under one or more matchers, weighed over the same clusters."""
    active = reduce(np.union1d, [subject.active for subject in subjects])
    for subject in subjects:
        subject.active = active  # the matchers' windows may differ
    found = partition(subjects, settings)
    labels, result = found.labels, found.clustering
    pulls = [found.graph.signals(np.flatnonzero(labels == label)) for label in np.unique(labels)]
    optimality = Optimality(result.cost, result.lower_bound, result.optimal)
    explanations = []
    for subject, of_words in zip(subjects, found.impacts, strict=True):
        weights = sampled.weigh_groups(
            subject, RECIPES[settings.recipe].plan(settings), labels, of_words
        )
        explanations.append(
            explanation_of(
                subject,
                settings,
                "CREW",
                of_words,
                labels,
                weights,
                signals=pulls,
                clustering=optimality,
            )
        )
    return explanations


def partition(subjects: Sequence[Subject], settings: Settings) -> Partition:
    """Sample words until one more round leaves the clusters as they were, then solve for them."""
    recipe, first = RECIPES[settings.recipe], subjects[0]
    plan = recipe.plan(settings)
    plan.word_rounds(first)  # refuses a small budget before a model is loaded
    schema = settings.schema * recipe.schema(first)
    semantic = np.zeros_like(schema)
    if settings.semantic:
        semantic = settings.semantic * recipe.semantic(first, settings)
    stages = [recipe.word_impacts(subject, plan) for subject in subjects]
    latest = [next(stage) for stage in stages]
    before = None
    while True:
        importance = np.mean(
            [settings.importance * recipe.importance(found.draws) for found in latest], axis=0
        )
        graph = Graph(semantic, schema, importance, settings.offset)
        if all(len(found.draws) == 1 for found in latest):  # no doubt is left to sample away
            break
        # Local search tells whether the clusters still move, at a fraction of the solver's cost.
        now = improve(graph.edges, np.arange(len(semantic)))
        if before is not None and adjusted_rand_score(before, now) >= _SETTLED_AGREEMENT:
            break
        newer = [next(stage, found) for stage, found in zip(stages, latest, strict=True)]
        if all(new is old for new, old in zip(newer, latest, strict=True)):
            break
        latest, before = newer, now
    of_words = [found.impacts() for found in latest]
    strength = np.abs(of_words).max(axis=0)
    return Partition(of_words, graph, correlation_clustering(graph.edges, strength=strength))
