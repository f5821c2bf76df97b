"""The three signals of relatedness, and the edges that they add up to.

Each is the paper's signal, plus one term that `published` settings leave out. docs/method.md gives
the reasons and the measurements behind those terms.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import reduce

import numpy as np

from crew_widgets.explanation import Signals
from crew_widgets.graph.embedders import cosines
from crew_widgets.graph.phrases import phrases
from crew_widgets.pair import Floats, Ints
from crew_widgets.settings import Settings
from crew_widgets.subject import Subject

SCHEMA_PENALTY = -0.5
_PHRASE_BONUS = 1.75
_TWIN_MISMATCH_PENALTY = 0.8
_NO_TWIN, _SURE_TWIN = 0.2, 0.6  # n-gram cosines
_IMPACT_EXPONENT = 1.5  # quietens weak impacts, whose estimates are mostly noise
_IMPACT_GAP_PENALTY = 0.5
_NO_IMPACT = 1e-9


def semantic(subject: Subject, settings: Settings) -> Floats:
    """Cosines less their mean; and a word that both records have is unlike one that only one has."""
    n = len(subject)
    if not settings.semantic:
        return np.zeros((n, n))
    signal = cosines(subject.texts, settings.embedder)
    signal -= (signal.sum() - signal.trace()) / max(n * (n - 1), 1)
    if not settings.published:
        has_twin = np.interp(subject.twins.max(axis=1, initial=0), [_NO_TWIN, _SURE_TWIN], [0, 1])
        signal -= _TWIN_MISMATCH_PENALTY * _gaps(has_twin)
    return settings.semantic * signal


def schema(subject: Subject, settings: Settings) -> Floats:
    """A penalty across attributes; and a bonus within one phrase of the aligned values."""
    signal = SCHEMA_PENALTY * (_gaps(subject.columns) > 0)
    if not settings.published:
        signal += _PHRASE_BONUS * (
            _gaps(phrases(subject.texts, subject.columns, subject.is_right)) == 0
        )
    return settings.schema * signal


def importance(draws: Floats, settings: Settings) -> Floats:
    """Equation 1, over rows of plausible impacts; and a penalty between strong and weak words."""
    draws = draws / np.abs(draws).max(axis=1, initial=_NO_IMPACT, keepdims=True)
    if not settings.published:
        draws = np.sign(draws) * np.abs(draws) ** _IMPACT_EXPONENT
    signal = reduce(np.add, map(equation_1, draws)) / len(draws)
    if not settings.published:
        signal -= _IMPACT_GAP_PENALTY * _gaps(draws.mean(axis=0))
    return settings.importance * signal


def equation_1(impacts: Floats) -> Floats:
    size = np.abs(impacts)
    low, high = np.minimum.outer(size, size), np.maximum.outer(size, size)
    return np.outer(np.sign(impacts), np.sign(impacts)) * low / (high + 1e-300) * (low + high) / 2


def _gaps(values: Floats | Ints) -> Floats:
    return np.abs(values[:, None] - values[None, :]).astype(float)


@dataclass(frozen=True)
class Graph:
    """Each signal's matrix, already times its weight."""

    semantic: Floats
    schema: Floats
    importance: Floats
    offset: float

    @property
    def edges(self) -> Floats:
        edges = self.semantic + self.schema + self.importance - self.offset
        np.fill_diagonal(edges, 0)
        return edges

    def signals(self, members: Ints) -> Signals | None:
        """Each signal's mean over the edges among some words."""
        if len(members) < 2:
            return None
        first, second = (members[ends] for ends in np.triu_indices(len(members), 1))
        matrices = (self.semantic, self.schema, self.importance)
        return Signals(*(float(matrix[first, second].mean()) for matrix in matrices))
