"""KernelSHAP (Lundberg and Lee, 2017). The tests hold it to the `shap` package's own."""

import numpy as np
from scipy.special import comb

from crew_widgets._utils.arrays import Floats, Masks
from crew_widgets._utils.numerics import one_thread
from crew_widgets.core.scorer import Score
from crew_widgets.weighters.base import Weights, r_squared
from crew_widgets.weighters.sampling import all_masks, can_enumerate, even_sizes, random_masks

_END_WEIGHT = 1e6


class KernelShap:
    """shap's public class takes no masks, and draws its own from NumPy's global generator."""

    @staticmethod
    def least_samples(n_features: int) -> int:
        return 2 * n_features + 6

    @staticmethod
    def size_weights(n_features: int) -> Floats:
        """The kernel's weight for each size. That of the two ends stands for infinity."""
        inner = _size_weights(np.arange(1.0, n_features), n_features)
        return np.concatenate([[_END_WEIGHT], inner, [_END_WEIGHT]])

    def weigh(
        self, score: Score, n_features: int, n_samples: int, rng: np.random.Generator
    ) -> Weights:
        whole, empty = score(np.repeat([[True], [False]], n_features, axis=1))
        if n_features == 1:
            return Weights(np.array([whole - empty]), 1.0, np.zeros(1))
        is_exact = can_enumerate(n_features, n_samples)
        masks, weights = _every(n_features) if is_exact else _drawn(n_features, n_samples, rng)
        scores = score(masks)
        values = _solve(masks, weights, scores, whole, empty)
        predicted = empty + masks @ values
        errors = np.zeros(n_features) if is_exact else _errors(masks, weights, scores - predicted)
        return Weights(values, r_squared(scores, predicted, weights), errors)


def _size_weights(sizes: Floats, d: int) -> Floats:
    return (d - 1) / (sizes * (d - sizes))


def _every(d: int) -> tuple[Masks, Floats]:
    masks = all_masks(d)[1:-1]
    sizes = masks.sum(axis=1, dtype=float)
    return masks, _size_weights(sizes, d) / comb(d, sizes)


def _drawn(d: int, n_samples: int, rng: np.random.Generator) -> tuple[Masks, Floats]:
    """Every single feature, which settles the rank; then drawn sets. Complements follow each."""
    count = (n_samples - 2) // 2 - d
    mass = _size_weights(np.arange(2.0, d - 1), d)
    half = np.vstack(
        [np.eye(d, dtype=bool), random_masks(d, 2 + even_sizes(mass, count, rng), rng)]
    )
    weights = np.concatenate([np.full(d, 1 / d), np.full(count, mass.sum() / 2 / count)])
    return np.vstack([half, ~half]), np.tile(weights, 2)


@one_thread()
def _solve(masks: Masks, weights: Floats, scores: Floats, whole: float, empty: float) -> Floats:
    """KernelSHAP's regression: least squares, with the weights' sum held to the whole effect."""
    d = masks.shape[1]
    share = masks.mean(axis=1)
    root = np.sqrt(weights)
    rows, targets = masks - share[:, None], scores - empty - share * (whole - empty)
    # Centred rows cannot see the sum, so the solution of least norm adds up to zero.
    gaps = np.linalg.lstsq(rows * root[:, None], targets * root, rcond=1e-10)[0]
    return gaps + (whole - empty) / d


@one_thread()
def _errors(masks: Masks, weights: Floats, residuals: Floats) -> Floats:
    """Jackknife standard errors, leaving out one drawn set and its complement at a time."""
    half, d = len(masks) // 2, masks.shape[1]
    rows = masks[:half] - masks[:half].mean(axis=1, keepdims=True)
    weighted = rows * weights[:half, None]
    # The weights' sum is fixed, which leaves the Gram matrix one short of full rank.
    influence = weighted[d:] @ np.linalg.inv(rows.T @ weighted + 1 / d)
    leverage = (influence * rows[d:]).sum(axis=1)
    missed = (residuals[:half] - residuals[half:])[d:] / 2 / (1 - leverage)
    return np.sqrt(missed**2 @ influence**2)
