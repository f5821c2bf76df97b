"""Split a signed graph into independent parts, and solve each."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from threading import Event

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse.csgraph import connected_components

from crew_widgets._utils.arrays import Floats, Ints
from crew_widgets.clustering.program import Program
from crew_widgets.clustering.rounding import attach, disagreement, improve, renumber

MAX_LP_NODES = 200
WORK_LIMIT = 200_000_000


@dataclass(frozen=True, eq=False)
class Clustering:
    """A partition, its cost, a bound below which no cost lies, and whether the two meet."""

    labels: Ints
    cost: float
    lower_bound: float
    optimal: bool


def correlation_clustering(
    weights: ArrayLike, *, strength: ArrayLike | None = None, work_limit: int = WORK_LIMIT
) -> Clustering:
    """The partition that least disagrees with a symmetric signed matrix.

        >>> correlation_clustering([[0, 1, -1], [1, 0, -1], [-1, -1, 0]]).labels
        array([0, 0, 1])

    The paper stops at rounding the LP; this goes on to the optimum. `work_limit` bounds simplex
    iterations times the program's size in each connected part, so the result does not depend on
    the machine's speed. In a part of more than 200 nodes, those of most `strength` (by default,
    positive weight) go to the LP and the rest are attached.
    """
    matrix = _checked(weights)
    strength = np.maximum(matrix, 0).sum(axis=1) if strength is None else np.asarray(strength)
    if strength.shape != (len(matrix),):
        raise ValueError(f"strength needs one number for each of the {len(matrix)} nodes.")
    cancelled = Event()
    # HiGHS fixes a thread count for each thread that calls it. Ours must not become the user's.
    worker = ThreadPoolExecutor(1)
    try:
        return worker.submit(_solve, matrix, strength, work_limit, cancelled).result()
    finally:
        cancelled.set()
        worker.shutdown(wait=False)


def _solve(matrix: Floats, strength: Floats, work_limit: int, cancelled: Event) -> Clustering:
    # No optimal cluster needs to span two components of the positive edges.
    n_parts, labels = connected_components(matrix > 0, directed=False)
    parts = [np.flatnonzero(labels == part) for part in range(n_parts)]
    bound, optimal = 0.0, True
    for nodes in parts:
        weights = matrix[np.ix_(nodes, nodes)]
        if weights.min() >= 0:
            continue
        scale = np.abs(weights).max()  # HiGHS takes tiny costs for zero
        weights /= scale
        order = np.argsort(-strength[nodes], kind="stable")
        core, rest = np.sort(order[:MAX_LP_NODES]), order[MAX_LP_NODES:]
        program = Program(weights[np.ix_(core, core)], work_limit, cancelled)
        program.solve()
        found = np.full(len(nodes), -1)
        found[core] = program.labels
        if len(rest):
            found = improve(weights, attach(weights, found, rest))
        labels[nodes] = labels.max() + 1 + found
        bound += scale * program.bound
        optimal &= program.proven and not len(rest)
    cost = disagreement(matrix, labels)
    return Clustering(renumber(labels), cost, cost if optimal else min(float(bound), cost), optimal)


def _checked(weights: ArrayLike) -> Floats:
    matrix = np.array(weights, dtype=float)
    if matrix.ndim != 2 or matrix.shape[0] != matrix.shape[1]:
        raise ValueError(f"The weights must be a square matrix, not of shape {matrix.shape}.")
    np.fill_diagonal(matrix, 0)
    if not np.isfinite(matrix).all():
        raise ValueError("The weights hold NaN or infinity. Use 0 where two nodes have no edge.")
    if np.abs(matrix - matrix.T).max(initial=0) > 1e-6 * np.abs(matrix).max(initial=0):
        raise ValueError("The weights must be symmetric. Pass (weights + weights.T) / 2.")
    return (matrix + matrix.T) / 2
