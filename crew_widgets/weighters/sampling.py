"""Ways to draw masks. With one seed, a longer draw starts with the shorter one, which is cached."""

from __future__ import annotations

import numpy as np

from crew_widgets._utils.arrays import Floats, Ints, Masks
from crew_widgets._utils.numerics import one_thread

_GOLDEN = (5**0.5 - 1) / 2
_LARGEST_DESIGN = 300  # features; past this the design would cost more than it saves


def even_sizes(mass: Floats, count: int, rng: np.random.Generator) -> Ints:
    """Positions in `mass`, in its proportions at any count, with less scatter than random draws."""
    quantiles = (rng.random() + _GOLDEN * np.arange(count)) % 1
    return np.searchsorted(np.cumsum(mass)[:-1], quantiles * mass.sum())


def random_masks(d: int, removed: Ints, rng: np.random.Generator) -> Masks:
    """One mask for each number of features to remove."""
    return rng.permuted(np.arange(d) >= removed[:, None], axis=1)


@one_thread()
def designed_masks(d: int, count: int, rng: np.random.Generator) -> Masks:
    """The intact mask, then masks of every size, each aimed at what the others leave least known."""
    removed = np.concatenate([[0], even_sizes(np.ones(d + 1), count - 1, rng)])
    if d > _LARGEST_DESIGN:
        return random_masks(d, removed, rng)
    masks = np.ones((count, d), dtype=bool)
    covariance = np.eye(d) - 1 / d
    for mask, size, direction in zip(masks, removed, rng.standard_normal((count, d)), strict=True):
        direction = covariance @ (covariance @ (covariance @ direction))
        mask[direction.argsort()[:size]] = False
        gain = covariance @ mask
        covariance -= gain[:, None] * (gain / (1 + gain @ mask))
    return masks
