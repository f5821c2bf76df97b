"""The signed graph over a pair's words, and the clusters that it falls into."""

from dataclasses import dataclass

import numpy as np

from crew_widgets._utils.arrays import Floats, Ints
from crew_widgets.clustering import Clustering, correlation_clustering
from crew_widgets.core.explanation import Signals

_MOST_WORD_NODES = 120


def choose_nodes(units: Ints) -> tuple[Ints, Ints]:
    """The words that are nodes, and each word's node. In a long pair, one stands for its unit."""
    if len(units) <= _MOST_WORD_NODES:
        return np.arange(len(units)), np.arange(len(units))
    _, node_of, sizes = np.unique(units, return_inverse=True, return_counts=True)
    return np.argsort(node_of, kind="stable")[np.cumsum(sizes) - 1 - sizes // 2], node_of


@dataclass(frozen=True)
class Graph:
    """Each signal's matrix, already times its weight. Nodes of unlike `kinds` never join."""

    semantic: Floats
    schema: Floats
    importance: Floats
    offset: float
    kinds: Ints

    @property
    def edges(self) -> Floats:
        edges = self.semantic + self.schema + self.importance - self.offset
        if np.ptp(self.kinds) if len(self.kinds) else 0:
            apart = self.kinds[:, None] != self.kinds[None, :]
            edges[apart] = -np.abs(edges).max() - 1e-9
        np.fill_diagonal(edges, 0)
        return edges

    def clusters(self, strength: Floats) -> Clustering:
        return correlation_clustering(self.edges, strength=strength)

    def signals(self, members: Ints) -> Signals | None:
        """Each signal's mean over the edges among some nodes."""
        if len(members) < 2:
            return None
        first, second = (members[ends] for ends in np.triu_indices(len(members), 1))
        matrices = (self.semantic, self.schema, self.importance)
        return Signals(*(float(matrix[first, second].mean()) for matrix in matrices))
