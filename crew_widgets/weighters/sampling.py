"""Ways to list and draw masks."""

from dataclasses import dataclass
from functools import cached_property
from itertools import combinations, islice
from math import comb

import numpy as np

from crew_widgets._utils.arrays import Floats, Ints, Masks
from crew_widgets._utils.numerics import one_thread

_GOLDEN = (5**0.5 - 1) / 2


def even_sizes(mass: Floats, count: int, rng: np.random.Generator) -> Ints:
    """Positions in `mass`, in its proportions at any count, with less scatter than random draws."""
    quantiles = (rng.random() + _GOLDEN * np.arange(count)) % 1
    return np.searchsorted(np.cumsum(mass)[:-1], quantiles * mass.sum())


def random_masks(d: int, removed: Ints, rng: np.random.Generator) -> Masks:
    """One mask for each number of features to remove."""
    return rng.permuted(np.arange(d) >= removed[:, None], axis=1)


def can_enumerate(n_features: int, n_samples: float) -> bool:
    return n_features < 30 and 2**n_features <= n_samples


def all_masks(n_features: int) -> Masks:
    """Every coalition, from the full one to the empty one."""
    return (np.arange(2**n_features)[:, None] >> np.arange(n_features)) & 1 == 0


@dataclass(frozen=True)
class Design:
    """Coalitions, the full and the empty one first, each weighted for all that it stands for."""

    masks: Masks
    weights: Floats

    @cached_property
    def to_weights(self) -> Floats:
        """The matrix that takes the coalitions' scores to the features' regression weights."""
        return self._solved(self.masks)

    def halved(self, rng: np.random.Generator) -> Masks:
        """The two ends, and one of every other coalition and its complement."""
        inner = self.masks[2::2]
        return np.vstack([self.masks[:2], inner ^ (rng.random((len(inner), 1)) < 0.5)])

    def regression(self, terms: Masks) -> Floats:
        """The same for some further terms, fitted beside the features."""
        return self._solved(np.hstack([self.masks, terms]))[self.masks.shape[1] :]

    @one_thread()
    def _solved(self, terms: Masks) -> Floats:
        rows = terms - np.average(terms, axis=0, weights=self.weights)
        weighted = rows.T * self.weights
        return np.linalg.pinv(weighted @ rows, 1e-13, hermitian=True) @ weighted


def stratified(size_weights: Floats, count: int, rng: np.random.Generator) -> Design:
    """At most `count` coalitions, each with its complement; `size_weights` must be symmetric.

    The sizes that have few coalitions are listed in full, from the outside in, and the rest drawn.
    """
    d, left = len(size_weights) - 1, max(count // 2, 1)
    mass = size_weights[: d // 2 + 1].astype(float)
    mass[-1] /= 1 if d % 2 else 2  # these coalitions' complements have the same size
    halves, weights = [], []
    for size in range(len(mass)):
        number = comb(d, size) // (2 if 2 * size == d else 1)
        if size and not can_enumerate(d, count) and number > left * mass[size] / mass[size:].sum():
            if left:
                drawn = random_masks(d, size + even_sizes(mass[size:], left, rng), rng)
                drawn, repeats = _distinct(drawn ^ ~drawn[:, :1])
                halves.append(drawn)
                weights.append(repeats * mass[size:].sum() / left)
            break
        removed = np.array(list(islice(combinations(range(d), size), number)), dtype=int)
        halves.append(np.ones((number, d), dtype=bool))
        np.put_along_axis(halves[-1], removed.reshape(number, size), False, axis=1)
        weights.append(np.full(number, mass[size] / number))
        left -= number
    half = np.vstack(halves)
    return Design(np.stack([half, ~half], 1).reshape(-1, d), np.repeat(np.concatenate(weights), 2))


def _distinct(masks: Masks) -> tuple[Masks, Ints]:
    """As `np.unique` on rows, which is slow for comparing them one column at a time."""
    rows = np.ascontiguousarray(masks).view(f"V{masks.shape[1]}").ravel()
    _, first, counts = np.unique(rows, return_index=True, return_counts=True)
    return masks[first], counts
