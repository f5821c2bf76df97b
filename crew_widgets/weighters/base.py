"""The protocol that every weighter follows."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np
from numpy.typing import ArrayLike

from crew_widgets._utils.arrays import Floats
from crew_widgets.core.scorer import Score

Z_95 = 1.96


@dataclass(frozen=True, eq=False)
class Weights:
    values: Floats
    fit: float | None = None  # weighted R² against the model's scores
    errors: Floats | None = None  # standard errors from sampling


class Weighter(Protocol):
    def weigh(
        self, score: Score, n_features: int, n_samples: int, rng: np.random.Generator
    ) -> Weights | ArrayLike:
        """One weight for each feature, from at most `n_samples` masks; True keeps a feature."""


def least_samples(weighter: Weighter, n_features: int) -> int:
    """The fewest samples from which a weighter can tell this many features apart."""
    stated = getattr(weighter, "least_samples", None)
    return min(stated(n_features) if stated else n_features + 2, 2**n_features)


def r_squared(scores: Floats, predicted: Floats, weights: Floats) -> float:
    spread = np.average((scores - np.average(scores, weights=weights)) ** 2, weights=weights)
    error = np.average((scores - predicted) ** 2, weights=weights)
    return 1.0 if spread < 1e-20 else float(1 - error / spread)
