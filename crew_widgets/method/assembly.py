"""Put what the stages found together as an explanation."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from crew_widgets._utils.arrays import Floats, Ints
from crew_widgets.core.explanation import Cluster, Explanation, FrozenDict, Interaction, Signals
from crew_widgets.core.subject import Subject
from crew_widgets.method.cluster_weights import Weighed
from crew_widgets.method.settings import Settings
from crew_widgets.method.survey import Survey
from crew_widgets.weighters.base import Z_95, Weights


def explanation_of(
    survey: Survey,
    settings: Settings,
    method: str,
    impacts: Floats,
    labels: Ints,
    weights: Weights,
) -> Explanation:
    subject, (score, base_score) = survey.subject, survey.ends().tolist()
    removals = subject.single_removals(labels)
    all_impacts = np.zeros(len(subject.words))
    all_impacts[subject.active] = impacts
    words = tuple(
        replace(word, impact=impact)
        for word, impact in zip(subject.words, all_impacts.tolist(), strict=True)
    )
    clusters = []
    for group, weight in enumerate(weights.values.tolist()):
        indices = tuple(subject.active[labels == group].tolist())
        margin = None if weights.errors is None else Z_95 * float(weights.errors[group])
        cluster = Cluster(
            words=tuple(words[index] for index in indices),
            indices=indices,
            weight=weight,
            interval=None if margin is None else (weight - margin, weight + margin),
            score_without=None if removals is None else float(removals[group]),
        )
        clusters.append(cluster)
    clusters.sort(key=lambda cluster: -abs(cluster.weight))
    inactive = np.setdiff1d(np.arange(len(words)), subject.active).tolist()
    held = tuple(index for index in inactive if words[index].seen)
    unseen = tuple(index for index in inactive if not words[index].seen)
    for indices, without in ((held, None), (unseen, score)):
        if indices:
            members = tuple(words[index] for index in indices)
            clusters.append(Cluster(members, indices, 0.0, (0.0, 0.0), without))
    record = settings.record()
    return Explanation(
        values=subject.values,
        words=words,
        clusters=tuple(clusters),
        score=score,
        base_score=base_score,
        threshold=float(settings.threshold),
        method=method,
        weighter=str(record["weighter"]),
        settings=FrozenDict(record),
        seed=int(settings.seed),
        n_calls=subject.scorer.budget.spent,
        fit=weights.fit,
        held=subject.held,
    )


def described(
    e: Explanation,
    subject: Subject,
    labels: Ints,
    weighed: Weighed,
    signals: Sequence[Signals | None],
) -> Explanation:
    """With what CREW alone knows of each cluster, and in the order of the scale that tells."""
    label_of = dict(zip(subject.active.tolist(), labels.tolist(), strict=True))
    found = {label_of[c.indices[0]]: c for c in e.clusters if c.indices[0] in label_of}
    for label, cluster in found.items():
        bits = None if weighed.bits is None else float(weighed.bits[label])
        found[label] = replace(cluster, signals=signals[label], bits=bits)
    order = list(found)
    if weighed.is_saturated:
        order.sort(key=lambda label: -abs(found[label].bits or 0))
    rest = [
        replace(c, bits=None if weighed.bits is None else 0.0) for c in e.clusters[len(found) :]
    ]
    interactions = tuple(
        Interaction(
            (order.index(first), order.index(second)),
            (found[first].label, found[second].label),
            weight,
            kind,
        )
        for first, second, weight, kind in weighed.joints
    )
    clusters = (*(found[label] for label in order), *rest)
    return replace(e, clusters=clusters, interactions=interactions, saturated=weighed.is_saturated)
