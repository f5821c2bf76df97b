"""KernelSHAP, solved by the `shap` package."""

from __future__ import annotations

import numpy as np
from scipy.special import comb

from crew_widgets.matchers.scorer import Score
from crew_widgets.numerics import one_thread
from crew_widgets.pair import Floats, Masks
from crew_widgets.weighters.base import Weights, all_masks, can_enumerate, r_squared
from crew_widgets.weighters.sampling import even_sizes, random_masks


class KernelShap:
    """The masks are ours: shap would draw them from NumPy's global generator."""

    @staticmethod
    def least_samples(n_features: int) -> int:
        return 2 * n_features + 6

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
    sizes = masks.sum(axis=1)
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
    import shap

    d = masks.shape[1]
    explainer = shap.KernelExplainer(lambda rows: np.full(len(rows), empty), np.zeros((1, d)))
    explainer.M, explainer.l1_reg = d, False
    explainer.maskMatrix, explainer.kernelWeights = masks.astype(float), weights
    explainer.ey, explainer.fx = scores[:, None], np.array([whole])
    return explainer.solve(1.0, 0)[0]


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
