"""The three signals of relatedness between the words that are `nodes`.

The paper's three come first. Ours each add one term; docs/method.md gives the reasons.
"""

from functools import reduce

import numpy as np

from crew_widgets._utils.arrays import Floats, Ints
from crew_widgets.core.subject import Subject
from crew_widgets.method.embedders import cosines
from crew_widgets.method.settings import Settings

SCHEMA_PENALTY = -0.5
_PHRASE_BONUS = 2.7
_TWIN_MISMATCH_PENALTY = 1.5
_NO_TWIN, _SURE_TWIN = 0.2, 0.6  # n-gram cosines
_IMPACT_EXPONENT = 1.5  # quietens weak impacts, whose estimates are mostly noise
_IMPACT_GAP_PENALTY = 0.75
_WEAK_IMPACT, _WEAK_BONUS = 0.1, 0.07
_LONG_PAIRS = (60, 120)  # words
_NO_IMPACT = 1e-9


def semantic(subject: Subject, nodes: Ints, settings: Settings) -> Floats:
    """Cosines less their mean."""
    n = len(nodes)
    signal = cosines([subject.texts[at] for at in nodes], settings.embedder)
    return signal - (signal.sum() - signal.trace()) / max(n * (n - 1), 1)


def schema(subject: Subject, nodes: Ints) -> Floats:
    """A penalty across attributes."""
    return np.where(_gaps(subject.columns[nodes]) > 0, SCHEMA_PENALTY, 0.0)


def importance(subject: Subject, draws: Floats) -> Floats:
    """Equation 1, over rows of plausible impacts."""
    return reduce(np.add, map(equation_1, _scaled(draws))) / len(draws)


def semantic_with_twins(subject: Subject, nodes: Ints, settings: Settings) -> Floats:
    """A word that both records have is unlike one that only one has."""
    has_twin = np.interp(subject.twins[1][nodes], [_NO_TWIN, _SURE_TWIN], [0, 1])
    return semantic(subject, nodes, settings) - _TWIN_MISMATCH_PENALTY * _gaps(has_twin)


def schema_with_phrases(subject: Subject, nodes: Ints) -> Floats:
    """A bonus within one phrase of the aligned values."""
    labels = subject.phrases[nodes]
    return schema(subject, nodes) + _PHRASE_BONUS * (_gaps(labels) == 0)


def importance_with_gaps(subject: Subject, draws: Floats) -> Floats:
    """Weak impacts are damped, strong and weak words repel, and in a long pair weak ones join."""
    draws = np.sign(draws) * np.abs(_scaled(draws)) ** _IMPACT_EXPONENT
    signal = reduce(np.add, map(equation_1, draws)) / len(draws)
    impacts = draws.mean(axis=0)
    is_weak = np.interp(np.abs(impacts), [0, _WEAK_IMPACT], [1, 0]) * impacts.any()
    bonus = np.interp(len(subject), _LONG_PAIRS, [0, _WEAK_BONUS])
    return signal - _IMPACT_GAP_PENALTY * _gaps(impacts) + bonus * np.outer(is_weak, is_weak)


def _scaled(draws: Floats) -> Floats:
    return draws / np.abs(draws).max(axis=1, initial=_NO_IMPACT, keepdims=True)


def equation_1(impacts: Floats) -> Floats:
    size = np.abs(impacts)
    low, high = np.minimum.outer(size, size), np.maximum.outer(size, size)
    return np.outer(np.sign(impacts), np.sign(impacts)) * low / (high + 1e-300) * (low + high) / 2


def _gaps(values: Floats | Ints) -> Floats:
    return np.abs(values[:, None] - values[None, :]).astype(float)
