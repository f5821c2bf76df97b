"""The linear and integer programs for one connected component, with lazy triangle rows."""

from threading import Event

import highspy
import numpy as np
from scipy.sparse.csgraph import connected_components
from scipy.spatial.distance import squareform

from crew_widgets._utils.arrays import Floats, Ints
from crew_widgets.clustering.rounding import disagreement, grow_regions, improve

TOLERANCE = 1e-6
_ROWS_PER_EDGE = 2
_INTEGER_WORK = 10  # with its cuts and bookkeeping, an iteration costs this many of the LP's
_INTEGER_ROW_LIMIT = 1200  # the node limit does not bound the work at the root; the size does
_INTEGER_NODE_LIMIT = 200
_INTEGER_ROUNDS = 12


class Program:
    """One variable per pair of nodes: 0 for together, 1 for apart.

    `labels` is always the best partition known, and `bound` a true lower bound on any cost.
    """

    def __init__(self, weights: Floats, work_limit: int, cancelled: Event) -> None:
        self.weights, self.work_left, self.cancelled = weights, work_limit, cancelled
        self.labels = improve(weights, np.arange(len(weights)))
        self.cost, self.bound = disagreement(weights, self.labels), 0.0
        self.edges = squareform(weights, checks=False)
        self.column = squareform(np.arange(len(self.edges)))
        self.highs = highspy.Highs()

    @property
    def proven(self) -> bool:
        return self.cost - self.bound <= TOLERANCE

    def solve(self) -> None:
        if self.proven:
            return
        self._set(output_flag=False, threads=1, presolve="off")
        n_edges = len(self.edges)
        self.highs.addVars(n_edges, np.zeros(n_edges), np.ones(n_edges))
        self.highs.changeColsCost(n_edges, np.arange(n_edges, dtype=np.int32), self.edges)
        self.highs.changeObjectiveOffset(-float(self.edges[self.edges < 0].sum()))
        distances, solved = self._relax()
        if not self.proven:
            self._offer(grow_regions(self.weights, distances))
        if solved and not self.proven:
            self._close_gap()

    def _relax(self) -> tuple[Floats, bool]:
        """The LP's last solution, and whether the LP was solved within the work limit."""
        distances = squareform((self.edges <= 0).astype(float))
        while not self.proven and self._add_violated_rows(distances):
            size = self.highs.getNumRow() + len(self.edges)
            if self.work_left < size or self.cancelled.is_set():
                return distances, False
            self._set(simplex_iteration_limit=min(self.work_left // size, 2**31 - 1))
            self.highs.run()
            info = self.highs.getInfo()
            self.work_left -= max(info.simplex_iteration_count, 1) * size
            if self.highs.getModelStatus() != highspy.HighsModelStatus.kOptimal:
                return distances, False
            self.bound, distances = info.objective_function_value, self._distances()
        return distances, True

    def _close_gap(self) -> None:
        n_edges = len(self.edges)
        columns = np.arange(n_edges, dtype=np.int32)
        # Moving an edge whose reduced cost exceeds the gap cannot beat the partition in hand.
        reduced = np.array(self.highs.getSolution().col_dual)
        gap = self.cost - self.bound + TOLERANCE
        self.highs.changeColsBounds(n_edges, columns, 1.0 * (reduced < -gap), 1.0 * (reduced < gap))
        self.highs.changeColsIntegrality(n_edges, columns, np.ones(n_edges, dtype=np.uint8))
        self._set(presolve="on", mip_rel_gap=0.0, mip_abs_gap=TOLERANCE / 10)
        self._set(mip_max_nodes=_INTEGER_NODE_LIMIT, simplex_iteration_limit=2**31 - 1)
        # Local search has found a good partition. HiGHS's own searches would run outside our count.
        self._set(mip_heuristic_effort=0.0, mip_pscost_minreliable=0, mip_allow_restart=False)
        for search in ("rins", "rens", "root_reduced_cost", "feasibility_jump"):
            self._set(**{f"mip_heuristic_run_{search}": False})
        free = np.abs(reduced) < gap
        for _ in range(_INTEGER_ROUNDS):
            # Presolve drops the rows whose edges are all fixed.
            size = self.highs.getNumRow() * free.mean()
            if size > _INTEGER_ROW_LIMIT or self.work_left <= 0 or self.cancelled.is_set():
                return
            apart = self.labels[:, None] != self.labels[None, :]
            self.highs.setSolution(n_edges, columns, squareform(apart.astype(float)))
            self.highs.run()
            info = self.highs.getInfo()
            self.work_left -= (
                _INTEGER_WORK * info.simplex_iteration_count * (self.highs.getNumRow() + n_edges)
            )
            if info.primal_solution_status != highspy.kSolutionStatusFeasible:
                return
            self.bound = max(self.bound, min(info.mip_dual_bound, self.cost))
            distances = self._distances().round()
            self._offer(connected_components((distances == 0) & (self.weights > 0))[1])
            if self.proven or not self._add_violated_rows(distances):
                return

    def _add_violated_rows(self, distances: Floats) -> bool:
        """For each edge, add its most violated rows x_ik <= x_ij + x_jk; False if none is.

        Only detours with a positive edge can change the optimum (Miyauchi and Sukegawa, 2015).
        """
        positive = self.weights > 0
        found = []
        for i in range(len(distances) - 1):
            ends = i + 1 + np.flatnonzero(distances[i, i + 1 :] > TOLERANCE)
            excess = distances[i, ends, None] - distances[i] - distances[ends]
            violated = (excess > TOLERANCE) & (positive[i] | positive[ends])
            # Among equal violations, the detour that is dearest to cut gives the strongest row.
            merit = violated * (
                excess + 1e-3 * (2 + np.minimum(self.weights[i], self.weights[ends]))
            )
            for _ in range(_ROWS_PER_EDGE):
                rows = np.flatnonzero(merit.any(axis=1))
                j, k = merit[rows].argmax(axis=1), ends[rows]
                merit[rows, j] = 0
                found.append(np.stack([self.column[i, k], self.column[i, j], self.column[j, k]], 1))
        triangles = np.concatenate(found).astype(np.int32)
        if count := len(triangles):
            self.highs.addRows(
                count,
                np.full(count, -highspy.kHighsInf),
                np.zeros(count),
                3 * count,
                np.arange(0, 3 * count, 3, dtype=np.int32),
                triangles.ravel(),
                np.tile([1.0, -1.0, -1.0], count),
            )
        return count > 0

    def _distances(self) -> Floats:
        return squareform(np.clip(self.highs.getSolution().col_value, 0, 1))

    def _offer(self, labels: Ints) -> None:
        labels = improve(self.weights, labels)
        if (cost := disagreement(self.weights, labels)) < self.cost:
            self.labels, self.cost = labels, cost

    def _set(self, **options: object) -> None:
        for name, value in options.items():
            if self.highs.setOptionValue(name, value) != highspy.HighsStatus.kOk:
                raise RuntimeError(f"HiGHS refused the option {name}={value!r}.")
