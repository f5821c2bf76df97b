"""Put what the stages found together as an explanation."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from crew_widgets._utils.arrays import Floats, Ints
from crew_widgets.core.explanation import Cluster, Explanation, FrozenDict, Optimality, Signals
from crew_widgets.core.subject import Subject
from crew_widgets.method.settings import Settings
from crew_widgets.weighters.base import Z_95, Weights


def explanation_of(
    subject: Subject,
    settings: Settings,
    method: str,
    impacts: Floats,
    labels: Ints,
    weights: Weights,
    *,
    signals: Sequence[Signals | None] | None = None,
    clustering: Optimality | None = None,
) -> Explanation:
    score, base_score = subject.ends().tolist()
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
            signals=signals[group] if signals else None,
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
        clustering=clustering,
        held=subject.held,
    )
