"""Partitions without a solver: their cost, rounding an LP solution, and local improvement."""

import numpy as np

from crew_widgets._utils.arrays import Floats, Ints

_GAIN = 1e-10  # a smaller gain is rounding noise, and chasing it could loop
_GROWTH = 2.01  # region growing needs a constant above 2 to keep every radius under a half


def disagreement(weights: Floats, labels: Ints) -> float:
    """Positive weight that is cut, plus negative weight that is kept inside a cluster."""
    together = labels[:, None] == labels[None, :]
    return float(np.abs(weights[together == (weights < 0)]).sum() / 2)


def renumber(labels: Ints) -> Ints:
    """Labels 0, 1, 2, ... in order of first appearance."""
    _, first, inverse = np.unique(labels, return_index=True, return_inverse=True)
    return np.argsort(np.argsort(first))[inverse]


def grow_regions(weights: Floats, distances: Floats) -> Ints:
    """Round LP distances by region growing (Demaine, Emanuel, Fiat and Immorlica, 2006)."""
    n = len(weights)
    positive = np.maximum(weights, 0)
    volumes = positive * distances
    seed_volume = volumes.sum() / 2 / n
    labels = np.full(n, -1)
    while (free := labels < 0).any():
        centre = int(np.argmax(free))
        reach = distances[centre]
        radii = np.unique(reach[free & (reach < 0.5)])
        for radius, grown in zip(radii, [*radii[1:], 0.5], strict=True):
            ball = free & (reach <= radius)
            cut = positive[np.ix_(ball, free & ~ball)].sum(axis=1)
            volume = seed_volume + volumes[np.ix_(ball, ball)].sum() / 2
            if cut.sum() <= _GROWTH * np.log(n + 1) * (volume + cut @ (grown - reach[ball])):
                break
        labels[ball] = centre
    return labels


def improve(weights: Floats, labels: Ints) -> Ints:
    """Move single nodes, then whole clusters, for as long as that lowers the cost."""
    while True:
        labels = renumber(_move_nodes(weights, renumber(labels)))
        between = _sum_rows(_sum_rows(weights, labels).T, labels)
        np.fill_diagonal(between, 0)
        if between.max(initial=0) <= _GAIN:
            return labels
        labels = _move_nodes(between, np.arange(len(between)))[labels]


def _sum_rows(matrix: Floats, labels: Ints, n_rows: int | None = None) -> Floats:
    sums = np.zeros((n_rows or labels.max() + 1, matrix.shape[1]))
    np.add.at(sums, labels, matrix)
    return sums


def _move_nodes(weights: Floats, labels: Ints) -> Ints:
    labels = labels.copy()
    # There is a row for every possible cluster, so an empty one is always on offer.
    pull = _sum_rows(weights, labels, len(labels))
    moved = True
    while moved:
        moved = False
        for node, own in enumerate(labels):
            best = pull[:, node].argmax()
            if pull[best, node] > pull[own, node] + _GAIN:
                pull[own] -= weights[node]
                pull[best] += weights[node]
                labels[node], moved = best, True
    return labels


def attach(weights: Floats, labels: Ints, order: Ints) -> Ints:
    """Put each node of `order` in the cluster that pulls it most, or in a new one."""
    labels = labels.copy()
    for node in order:
        placed = labels >= 0
        pull = np.bincount(labels[placed], weights[node, placed])
        labels[node] = pull.argmax() if pull.max() > 0 else len(pull)
    return labels
