"""A small model of the matcher around one pair, which gets word impacts from few samples.

A matcher compares. What a word does depends on whether its twin in the other record is still
there, and a fit that is linear in the words must treat that as noise. So here each word has two
effects on the log-odds, one with its twin and one without, fitted by Bayesian linear regression.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from crew_widgets._utils.arrays import Floats, Masks
from crew_widgets._utils.numerics import log_odds, one_thread
from crew_widgets.core.subject import Subject
from crew_widgets.weighters.lime import kernel
from crew_widgets.weighters.sampling import even_sizes, random_masks

MAX_WORDS = 300  # the fit is cubic in the words
DRAWS = 32

_ADDITIVE_NOISE = 1e-3  # below this share of the scores' spread, a plain linear fit is exact
_TWINS_PER_WORD = 3
_LEAST_TWIN_SIMILARITY = 0.35
_TWIN_CORRELATION = 0.3
_OPPOSITION = -0.3  # a word that helps with its twin tends to hurt without it
_RESCALINGS, _RESCALING_FLOOR = 3, 0.3
_RIDGES = np.logspace(-3, 3, 25)[:, None]


@dataclass(frozen=True)
class Fitted:
    predict: Callable[[Masks], Floats]
    draws: Floats  # rows of plausible word impacts, in any one unit
    is_exact: bool = False


class Surrogate:
    def __init__(self, subject: Subject, rng: np.random.Generator) -> None:
        d = len(subject)
        self.twins = np.argsort(-subject.twins, axis=1, kind="stable")[:, :_TWINS_PER_WORD]
        similarity = np.take_along_axis(subject.twins, self.twins, axis=1)
        self.similarity = similarity * (similarity > _LEAST_TWIN_SIMILARITY)
        with one_thread():
            self.prior_root = np.linalg.cholesky(_prior(subject))
        self.to_impacts = self._projection(d, rng)
        normals = rng.standard_normal((DRAWS // 2, 2 * d))
        self.normals = np.vstack([normals, -normals])

    def features(self, masks: Masks) -> Floats:
        with_twin = masks * (masks[:, self.twins.T] * self.similarity.T).max(axis=1)
        return np.hstack([with_twin, masks - with_twin])

    @one_thread()
    def fit(self, masks: Masks, scores: Floats) -> Fitted:
        rows = np.column_stack([masks, np.ones(len(masks))])
        slopes = np.linalg.solve(rows.T @ rows + 1e-10 * np.eye(rows.shape[1]), rows.T @ scores)
        noise = np.linalg.norm(scores - rows @ slopes) / np.sqrt(len(rows) - len(slopes))
        if noise < _ADDITIVE_NOISE * np.std(scores):
            return Fitted(lambda new: new @ slopes[:-1] + slopes[-1], slopes[None, :-1], True)

        is_probability = scores.min() >= 0 and scores.max() <= 1  # Captum may give logits
        targets = log_odds(scores) if is_probability else scores
        features = self.features(masks)
        centre = features.mean(axis=0)
        scale = np.ones(len(centre))
        for _ in range(1 + _RESCALINGS):
            root = scale[:, None] * self.prior_root
            effects, spread = _posterior(features - centre, targets - targets.mean(), root)
            # Few words matter. Widen the prior of those that seem to, and narrow the others'.
            energy = (effects**2 + (spread**2).sum(axis=1)) / (self.prior_root**2).sum(axis=1)
            energy = energy.reshape(2, -1).sum(axis=0) + 1e-300
            scale = np.tile(
                np.sqrt((_RESCALING_FLOOR + energy / energy.mean()) / (_RESCALING_FLOOR + 1)), 2
            )

        # A line leads back to the score's units, fitted where LIME looks: near the intact pair.
        fitted, nearness = features @ effects, kernel(masks.mean(axis=1))
        middle, level = np.average([fitted, scores], axis=1, weights=nearness)
        weighted = nearness * (fitted - middle)
        slope = weighted @ (scores - level) / (weighted @ (fitted - middle) + 1e-300)

        def predict(new: Masks) -> Floats:
            return slope * ((self.features(new) * effects).sum(axis=1) - middle) + level

        return Fitted(predict, (effects + self.normals @ spread.T) @ self.to_impacts.T)

    @one_thread()
    def _projection(self, d: int, rng: np.random.Generator) -> Floats:
        """From the two effects of each word to the impacts that LIME would find for them."""
        masks = random_masks(d, 1 + even_sizes(np.ones(d - 1), free_samples(d), rng), rng)
        rows = masks - masks.mean(axis=0)
        return np.linalg.solve(rows.T @ rows, rows.T @ self.features(masks))


def free_samples(n_words: int) -> int:
    """How many masks to ask the surrogate about. They cost no model calls."""
    return 300 + 16 * n_words


def _prior(subject: Subject) -> Floats:
    """The effects' covariance: longer words do more, and those of a side or attribute act alike."""
    d = len(subject)
    size = np.sqrt([len(word) if any(map(str.isalnum, word)) else 0.25 for word in subject.texts])
    same_side = subject.is_right[:, None] == subject.is_right[None, :]
    same_attribute = subject.columns[:, None] == subject.columns[None, :]
    own = np.eye(d) + _TWIN_CORRELATION * subject.spelling**2
    shared = (1 + same_side) * (1 + same_attribute) / 4
    prior = np.kron([[1, _OPPOSITION], [_OPPOSITION, 1]], own) + np.kron(np.eye(2), shared)
    prior *= np.outer(np.tile(size, 2), np.tile(size, 2))
    return prior / prior.diagonal().mean()


def _posterior(rows: Floats, targets: Floats, prior_root: Floats) -> tuple[Floats, Floats]:
    """The effects' mean and a root of their covariance, at the noise level of most evidence."""
    whitened = rows @ prior_root
    strengths, directions = np.linalg.eigh(whitened.T @ whitened)
    strengths = strengths.clip(min=0)
    signal = directions.T @ (whitened.T @ targets)
    unexplained = (targets @ targets - (signal**2 / (strengths + _RIDGES)).sum(axis=1)).clip(
        min=1e-300
    )
    freedom = len(targets) - 1
    best = np.argmin(freedom * np.log(unexplained) + np.log1p(strengths / _RIDGES).sum(axis=1))
    basis, shrink = prior_root @ directions, 1 / (strengths + _RIDGES[best])
    spread = basis * np.sqrt(unexplained[best] / freedom * shrink)
    # Times the transposed directions, the root no longer depends on their arbitrary signs.
    return basis @ (signal * shrink), spread @ directions.T
