"""The three signals of relatedness, and the edges that they add up to.

The paper's three come first. Ours each add one term; docs/method.md gives the reasons.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import reduce

import numpy as np

from crew_widgets._utils.arrays import Floats, Ints
from crew_widgets.core.explanation import Signals
from crew_widgets.core.subject import Subject
from crew_widgets.method.embedders import cosines
from crew_widgets.method.phrases import phrases
from crew_widgets.method.settings import Settings

SCHEMA_PENALTY = -0.5
_PHRASE_BONUS = 1.75
_TWIN_MISMATCH_PENALTY = 0.8
_NO_TWIN, _SURE_TWIN = 0.2, 0.6  # n-gram cosines
_IMPACT_EXPONENT = 1.5  # quietens weak impacts, whose estimates are mostly noise
_IMPACT_GAP_PENALTY = 0.5
_NO_IMPACT = 1e-9


def semantic(subject: Subject, settings: Settings) -> Floats:
    """Cosines less their mean."""
    n = len(subject)
    signal = cosines(subject.texts, settings.embedder)
    return signal - (signal.sum() - signal.trace()) / max(n * (n - 1), 1)


def schema(subject: Subject) -> Floats:
    """A penalty across attributes."""
    return np.where(_gaps(subject.columns) > 0, SCHEMA_PENALTY, 0.0)


def importance(draws: Floats) -> Floats:
    """Equation 1, over rows of plausible impacts."""
    return reduce(np.add, map(equation_1, _scaled(draws))) / len(draws)


def semantic_with_twins(subject: Subject, settings: Settings) -> Floats:
    """A word that both records have is unlike one that only one has."""
    has_twin = np.interp(subject.twins.max(axis=1, initial=0), [_NO_TWIN, _SURE_TWIN], [0, 1])
    return semantic(subject, settings) - _TWIN_MISMATCH_PENALTY * _gaps(has_twin)


def schema_with_phrases(subject: Subject) -> Floats:
    """A bonus within one phrase of the aligned values."""
    labels = phrases(subject.texts, subject.columns, subject.is_right)
    return schema(subject) + _PHRASE_BONUS * (_gaps(labels) == 0)


def importance_with_gaps(draws: Floats) -> Floats:
    """Weak impacts are damped, and strong and weak words repel."""
    draws = np.sign(draws) * np.abs(_scaled(draws)) ** _IMPACT_EXPONENT
    signal = reduce(np.add, map(equation_1, draws)) / len(draws)
    return signal - _IMPACT_GAP_PENALTY * _gaps(draws.mean(axis=0))


def _scaled(draws: Floats) -> Floats:
    return draws / np.abs(draws).max(axis=1, initial=_NO_IMPACT, keepdims=True)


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
