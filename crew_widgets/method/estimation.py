"""What a game's samples say about its weights, and which coalitions to score next.

Weights are linear in the scores. So over a pool of coalitions that stands for them all, the
surrogate's doubt about the scores carries over to the weights (after Rundel et al., 2026).
"""

from functools import cached_property

import numpy as np

from crew_widgets._utils.arrays import Floats, Masks
from crew_widgets._utils.numerics import one_thread
from crew_widgets.method.game import Game
from crew_widgets.weighters.sampling import Design

_SATURATED_SCORE, _SATURATED_WEIGHT = 0.05, 0.05
_TELLING_BITS = 0.5
_KERNEL_DOUBT = 1.08  # the kernel is fitted to the same samples, and so is itself in doubt
_JUMP_DOUBT = 0.5
_SLIP_RATE = 3  # what n samples have not shown may yet happen three times in n


class Estimate:
    def __init__(self, game: Game, pool: Design) -> None:
        self.game, self.pool = game, pool
        self.belief = game.belief(pool.masks)
        self.unknown = ~game.is_known(pool.masks)
        self.weights = pool.to_weights @ self.belief.expected.scores
        self.bits = pool.to_weights @ self.belief.expected.log_odds / np.log(2)

    @property
    def is_saturated(self) -> bool:
        """Whether the features move the log-odds, yet leave a score near 0 or 1 where it is."""
        score = self.belief.expected.scores[0]
        return bool(
            0 <= min(score, 1 - score) < _SATURATED_SCORE
            and np.abs(self.weights).max() < _SATURATED_WEIGHT
            and np.abs(self.bits).max() > _TELLING_BITS
        )

    @property
    def effects(self) -> Floats:
        """The weights, on the scale where they tell."""
        return self.bits if self.is_saturated else self.weights

    @property
    def relative_error(self) -> float:
        return float(np.sqrt(self.covariance.trace() / (self.effects @ self.effects + 1e-300)))

    @cached_property
    def covariance(self) -> Floats:
        """Of `effects`."""
        return self.covariance_of(self.pool.to_weights * self.gains)

    @property
    def gains(self) -> Floats:
        if self.is_saturated:
            return np.full(len(self.unknown), self.belief.log_odds_gain / np.log(2))
        return self.belief.score_gain

    @one_thread()
    def covariance_of(self, functional: Floats) -> Floats:
        return self._cross(functional) @ (functional * self.unknown).T

    def errors(self, noise: float) -> Floats:
        """The standard errors of `weights`, where each real score is off by `noise`."""
        to_weights = self.pool.to_weights
        doubt = self.covariance_of(to_weights * self.belief.score_gain).diagonal().clip(min=0)
        # However well the surrogate fits, any coalition not scored may be one step off.
        levels = np.unique(self.game.readings.scores.round(9))
        step = np.diff(levels).min() if len(levels) > 1 else 1.0
        slips = np.where(self.unknown, _SLIP_RATE * step**2 / (len(self.game.known) + 2), noise**2)
        # And a smooth process is too sure of a score that moves in few, large steps.
        doubt *= (_KERNEL_DOUBT + _JUMP_DOUBT * min(step / (np.ptp(levels) or 1), 1)) ** 2
        return np.sqrt(doubt + to_weights**2 @ slips)

    @one_thread()
    def deviations(self, count: int, rng: np.random.Generator) -> Floats:
        """Rows of plausible errors in `effects`."""
        variances, axes = np.linalg.eigh(self.covariance)
        root = (axes * np.sqrt(variances.clip(min=0))) @ axes.T
        offsets = rng.standard_normal((count // 2, len(root))) @ root
        return np.vstack([offsets, -offsets])

    @one_thread()
    def most_telling(self, count: int) -> Masks:
        """The coalitions that, one after another, most reduce the variance of the weights."""
        gains = self.gains if self.gains.max() > 1e-12 * np.abs(self.effects).max() else 1.0
        cross = self._cross(self.pool.to_weights * gains)
        kernel, start = self.game.surrogate.kernel, len(self.belief.explained)
        count = min(count, int(self.unknown.sum()))
        explained = np.vstack([self.belief.explained, np.zeros((count, len(self.unknown)))])
        variance = (self._prior.diagonal() - (explained**2).sum(axis=0)).clip(min=kernel.nugget)
        is_open = self.unknown.copy()
        for row in range(start, start + count):
            best = np.where(is_open, np.einsum("ij,ij->j", cross, cross) / variance, -1).argmax()
            is_open[best], spread = False, np.sqrt(variance[best])
            explained[row] = (self._prior[best] - explained[:row, best] @ explained[:row]) / spread
            cross -= np.outer(cross[:, best] / spread, explained[row])
            variance = (variance - explained[row] ** 2).clip(min=kernel.nugget)
        return self.pool.masks[self.unknown & ~is_open]

    @cached_property
    def _prior(self) -> Floats:
        kernel = self.game.surrogate.kernel
        prior = kernel(self.pool.masks, self.pool.masks)
        prior[np.diag_indices_from(prior)] += kernel.nugget
        return prior

    def _cross(self, functional: Floats) -> Floats:
        """The covariance of some linear functions of the pool with each of its coalitions."""
        functional, explained = functional * self.unknown, self.belief.explained
        return functional @ self._prior - (functional @ explained.T) @ explained


class LatentEstimate(Estimate):
    """Effects on the surrogate's own scale, where even a clear decision has strong words."""

    @cached_property
    def effects(self) -> Floats:
        return self.pool.to_weights @ self.belief.latent

    @property
    def gains(self) -> Floats:
        return np.full(len(self.unknown), self.belief.latent_gain)
