"""A Gaussian process that stands in for the matcher on the coalitions that were not scored.

Its kernel has a linear part, and a Matérn part over a weighted count of the features in which two
masks differ. One relevance for each feature scales both. It works on the log-odds, where matchers
are nearly additive, unless the evidence favours a softer link.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack, solve_triangular
from scipy.optimize import minimize

from crew_widgets._utils.arrays import Floats, Masks
from crew_widgets._utils.numerics import finite
from crew_widgets.core.scorer import Readings
from crew_widgets.method.comparisons import Comparisons
from crew_widgets.method.links import Link, links_for

# The priors of the logarithms of the roughness, the three kinds of linear term, and the nugget.
_PRIOR_MEANS, _PRIOR_SPREADS = np.array([0, 0, 0, 1, -5.0]), np.array([1.5, 2, 2, 2, 2.5])
_RELEVANCE_SPREAD = 0.7
_BOUNDS = (-12, 6)
_MOST_ROWS_TO_TUNE_ON, _MOST_STEPS = 200, 20
_ROWS_IN_CACHE = 32  # of a covariance matrix, which takes several passes
_JITTER = 1e-8
_SPARE_ROWS_FOR_ADDITIVITY = 4
_ADDITIVE_RESIDUAL = 1e-4  # as a share of the scores' spread; float32 rounds by less
_NODES, _NODE_WEIGHTS = np.polynomial.hermite_e.hermegauss(5)
_NODE_WEIGHTS /= _NODE_WEIGHTS.sum()

_Factors = tuple[Floats, Floats]  # of the squared distances, and of the linear part


@dataclass(frozen=True)
class Kernel:
    relevance: Floats  # logarithms, one for each feature, beside what is `expected`
    scales: Floats  # logarithms, in the order of the priors
    comparisons: Comparisons
    expected: Floats | float = 0.0

    @classmethod
    def prior(cls, comparisons: Comparisons) -> Kernel:
        return cls(np.zeros(comparisons.n_features), _PRIOR_MEANS, comparisons)

    @property
    def nugget(self) -> float:
        return float(np.exp(self.scales[4])) + _JITTER

    def __call__(self, a: Masks, b: Masks) -> Floats:
        of_a, of_b = self._factors(a, b)
        covariance = np.empty((len(a), len(b)))
        for start in range(0, len(a), _ROWS_IN_CACHE):
            rows = slice(start, start + _ROWS_IN_CACHE)
            covariance[rows] = _parts((of_a[0][rows], of_a[1][rows]), of_b)[0]
        return covariance

    def variances(self, masks: Masks) -> Floats:
        return 2 + self.comparisons.terms(masks) ** 2 @ self._linear_variances() + self.nugget

    def tuned(self, masks: Masks, targets: Floats) -> Kernel:
        """The kernel that is most probable, given some samples."""
        rows = np.linspace(0, len(masks) - 1, min(len(masks), _MOST_ROWS_TO_TUNE_ON)).astype(int)
        masks, targets, k = masks[rows], targets[rows] - targets.mean(), len(self.relevance)
        means = np.concatenate([np.zeros(k), _PRIOR_MEANS])
        spreads = np.concatenate([np.full(k, _RELEVANCE_SPREAD), _PRIOR_SPREADS])

        def loss(values: Floats) -> tuple[float, Floats]:
            misfit, slopes = replace(self, relevance=values[:k], scales=values[k:])._misfit(
                masks, targets
            )
            surprise = (values - means) / spreads
            return misfit + surprise @ surprise / 2, slopes + surprise / spreads

        start = np.concatenate([self.relevance, self.scales])
        options = {"maxiter": _MOST_STEPS, "ftol": 1e-4}
        best = minimize(loss, start, jac=True, bounds=[_BOUNDS] * len(start), options=options).x
        return replace(self, relevance=best[:k], scales=best[k:])

    def _shares(self) -> Floats:
        return np.exp(self.relevance + self.expected) / len(self.relevance)

    def _rates(self) -> Floats:
        return self._shares() * np.exp(self.scales[0])

    def _linear_variances(self) -> Floats:
        shares, (own, twins, common) = self._shares(), np.exp(self.scales[1:4])
        of_twins = np.sqrt(shares[self.comparisons.twins].prod(axis=1))
        of_common = np.full(self.comparisons.common.shape[1], common)
        return np.concatenate([own * shares, twins * of_twins, of_common])

    def _factors(self, a: Masks, b: Masks) -> tuple[_Factors, _Factors]:
        rates, terms = 6 * self._rates(), self.comparisons.terms
        return (
            (np.hstack([a * rates, ~a * rates]), terms(a) * self._linear_variances()),
            (np.hstack([~b, b]).T.astype(float), terms(b).T),
        )

    def _misfit(self, masks: Masks, targets: Floats) -> tuple[float, Floats]:
        """Minus the log evidence, at the best amplitude; and its gradient."""
        n, k = masks.shape
        covariance, decay = _parts(*self._factors(masks, masks))
        root = np.linalg.cholesky(covariance + self.nugget * np.eye(n))
        inverse = lapack.dpotri(root, lower=True)[0]
        inverse += np.tril(inverse, -1).T
        solved = inverse @ targets
        amplitude = targets @ solved / n + 1e-300
        pull = (inverse - np.outer(solved, solved / amplitude)) / 2
        features = self.comparisons.terms(masks)
        by_rate = -6 * (((pull * decay) @ masks) * ~masks).sum(axis=0) * self._rates()
        by_variance = ((pull @ features) * features).sum(axis=0) * self._linear_variances()
        own, of_twins, common = np.split(by_variance, [k, k + len(self.comparisons.twins)])
        shared = np.bincount(self.comparisons.twins.ravel(), np.repeat(of_twins / 2, 2), k)
        by_scale = [
            by_rate.sum(),
            own.sum(),
            of_twins.sum(),
            common.sum(),
            pull.trace() * self.nugget,
        ]
        misfit = n / 2 * np.log(amplitude) + np.log(root.diagonal()).sum()
        return misfit, np.concatenate([by_rate + own + shared, by_scale])


def _parts(of_a: _Factors, of_b: _Factors) -> tuple[Floats, Floats]:
    """The covariances, and the exponential factor of their Matérn part."""
    reach = np.sqrt(of_a[0] @ of_b[0])
    decay = np.exp(-reach)
    return of_a[1] @ of_b[1] + (reach + 1) * decay + 1, decay


class Belief(NamedTuple):
    """What is expected of some masks. Doubt is in the kernel's unit; a gain converts it."""

    expected: Readings
    score_gain: Floats
    log_odds_gain: float
    latent: Floats  # on the scale of the surrogate's link
    latent_gain: float
    explained: Floats  # the prior covariance less `explained.T @ explained` is what remains


class Surrogate:
    """Fitted to the samples so far, starting from the `kernel` of the fit before."""

    def __init__(self, masks: Masks, readings: Readings, kernel: Kernel) -> None:
        self.masks, self.kernel = masks, kernel
        links = links_for(readings)
        additive = [link for link in links if _plane(masks, link.targets(readings)) is not None]
        self.is_additive = bool(additive)
        self._factor()
        self.link = min(additive or links, key=lambda link: self._misfit(link, readings))
        if not additive and np.ptp(readings.scores):
            self.kernel = kernel.tuned(masks, self.link.targets(readings))
            self._factor()
        self._latent = self._condition(self.link.targets(readings))
        self._log_odds = self._condition(np.nan_to_num(finite(readings.log_odds)))

    def belief(self, masks: Masks) -> Belief:
        explained = solve_triangular(
            self._root, self.kernel(self.masks, masks), lower=True, check_finite=False
        )
        doubt = np.sqrt(
            (self.kernel.variances(masks) - (explained**2).sum(axis=0)).clip(min=_JITTER)
        )
        latent, log_odds = (fit.mean(masks, explained) for fit in (self._latent, self._log_odds))
        outcomes = self.link.scores(latent[:, None] + np.outer(self._latent.size * doubt, _NODES))
        return Belief(
            Readings(outcomes @ _NODE_WEIGHTS, log_odds),
            outcomes @ (_NODES * _NODE_WEIGHTS) / doubt,
            self._log_odds.size,
            latent,
            self._latent.size,
            explained,
        )

    def _factor(self) -> None:
        covariance = self.kernel(self.masks, self.masks)
        self._root = np.linalg.cholesky(covariance + self.kernel.nugget * np.eye(len(covariance)))

    def _condition(self, targets: Floats) -> _Fit:
        if (plane := _plane(self.masks, targets)) is not None:
            return _Fit(plane, np.zeros(len(targets)))
        level = np.append(np.zeros(self.masks.shape[1]), targets.mean())
        return _Fit(level, solve_triangular(self._root, targets - level[-1], lower=True))

    def _misfit(self, link: Link, readings: Readings) -> float:
        targets = link.targets(readings)
        whitened = solve_triangular(self._root, targets - targets.mean(), lower=True)
        return len(targets) / 2 * np.log(whitened @ whitened + 1e-300) - link.log_stretch(targets)


class _Fit(NamedTuple):
    plane: Floats  # a slope for each feature, then the intercept
    whitened: Floats  # what the plane leaves unexplained

    @property
    def size(self) -> float:
        return float(np.sqrt(np.mean(self.whitened**2)))

    def mean(self, masks: Masks, explained: Floats) -> Floats:
        return masks @ self.plane[:-1] + self.plane[-1] + self.whitened @ explained


def _plane(masks: Masks, targets: Floats) -> Floats | None:
    """The linear function that the samples lie on, if they prove that there is one."""
    rows = np.column_stack([masks, np.ones(len(masks))])
    if len(set(map(np.ndarray.tobytes, masks))) < rows.shape[1] + _SPARE_ROWS_FOR_ADDITIVITY:
        return None
    plane, _, rank, _ = np.linalg.lstsq(rows, targets - targets[0], rcond=1e-9)
    residual = np.abs(rows @ plane - targets + targets[0]).max()
    if rank < len(plane) or residual > _ADDITIVE_RESIDUAL * targets.std():
        return None
    plane[np.abs(plane) < 1e-12 * np.abs(plane).max()] = 0
    plane[-1] += targets[0]
    return plane
