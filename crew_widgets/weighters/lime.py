"""LIME, fitted by the `lime` package."""

import numpy as np
from lime.lime_base import LimeBase
from scipy.special import comb
from sklearn import config_context
from sklearn.linear_model import Ridge

from crew_widgets._utils.arrays import Floats, Masks
from crew_widgets._utils.numerics import one_thread
from crew_widgets.core.scorer import Score
from crew_widgets.weighters.base import Weights, r_squared
from crew_widgets.weighters.sampling import all_masks, can_enumerate, random_masks, stratified

KERNEL_WIDTH = 25
_NO_RIDGE = 1e-10


def kernel(kept_share: Floats) -> Floats:
    return np.exp(-((100 * (1 - np.sqrt(kept_share))) ** 2) / (2 * KERNEL_WIDTH**2))


class Lime:
    """As published: each number of removed features is equally likely, under LIME's kernel."""

    @staticmethod
    def least_samples(n_features: int) -> int:
        return n_features + n_features // 4 + 6

    def weigh(
        self, score: Score, n_features: int, n_samples: int, rng: np.random.Generator
    ) -> Weights:
        d, is_exact = n_features, can_enumerate(n_features, n_samples)
        if is_exact:
            masks = all_masks(d)
        else:
            removed = np.concatenate([[0], rng.integers(1, d + 1, n_samples - 1)])
            masks = random_masks(d, removed, rng)
        weights = kernel(masks.mean(axis=1))
        if is_exact:
            weights /= comb(d, masks.sum(axis=1))
            weights /= weights.mean()
        scores = score(masks)
        values, predicted = _fit(masks, scores, weights, ridge := _NO_RIDGE)
        unexplained = 1 - r_squared(scores, predicted, weights)
        if not is_exact and unexplained > _NO_RIDGE:
            # The published ridge of 1 is there against noise. It fades as the fit nears perfect.
            values, predicted = _fit(masks, scores, weights, ridge := min(1.0, 100 * unexplained))
        errors = np.zeros(d) if is_exact else _errors(masks, weights, scores - predicted, ridge)
        return Weights(values, r_squared(scores, predicted, weights), errors)


class EvenLime:
    """With no kernel and no ridge: every number of removed features counts alike."""

    @staticmethod
    def least_samples(n_features: int) -> int:
        return 2 * n_features + 6

    @staticmethod
    def size_weights(n_features: int) -> Floats:
        return np.ones(n_features + 1)

    def weigh(
        self, score: Score, n_features: int, n_samples: int, rng: np.random.Generator
    ) -> Weights:
        design = stratified(self.size_weights(n_features), n_samples, rng)
        masks, weights = design.masks, design.weights / design.weights.mean()
        scores = score(masks)
        values, predicted = _fit(masks, scores, weights, _NO_RIDGE)
        errors = np.zeros(n_features)
        if not can_enumerate(n_features, n_samples):
            # A mask and its complement are one draw, and sizes that were listed in full are none.
            misses = (design.to_weights * (scores - predicted)).reshape(n_features, -1, 2).sum(2)
            sizes = masks[::2].sum(axis=1)
            sizes = np.minimum(sizes, n_features - sizes)
            is_drawn = np.bincount(sizes)[sizes] < comb(n_features, sizes)
            errors = np.sqrt(misses**2 @ is_drawn)
        return Weights(values, r_squared(scores, predicted, weights), errors)


@one_thread()
@config_context(assume_finite=True, skip_parameter_validation=True)  # the checks outlast the fit
def _fit(masks: Masks, targets: Floats, weights: Floats, ridge: float) -> tuple[Floats, Floats]:
    """The coefficients, and what they predict for each mask."""
    # lime turns distances into weights by its kernel. Ours are weights already.
    intercept, ranked, _, _ = LimeBase(
        lambda given: given, random_state=0
    ).explain_instance_with_data(
        masks.astype(float), targets[:, None], weights, 0, masks.shape[1], "none", Ridge(ridge)
    )
    values = np.array([value for _, value in sorted(ranked)])
    return values, intercept + masks @ values


@one_thread()
def _errors(masks: Masks, weights: Floats, residuals: Floats, ridge: float) -> Floats:
    """Jackknife standard errors of a weighted ridge regression."""
    rows = masks - np.average(masks, axis=0, weights=weights)
    weighted = rows * weights[:, None]
    influence = weighted @ np.linalg.inv(rows.T @ weighted + ridge * np.eye(rows.shape[1]))
    leverage = (influence * rows).sum(axis=1) + weights / weights.sum()
    return np.sqrt((residuals / np.maximum(1 - leverage, 0.02)) ** 2 @ influence**2)
