"""The Gaussian process, against finite differences and functions that it should learn."""

import numpy as np
import pytest
from scipy.optimize import approx_fprime
from scipy.special import expit

import crew_widgets as cw
from crew_widgets.core.scorer import Readings
from crew_widgets.method.comparisons import Comparisons
from crew_widgets.method.links import Link, LogOdds
from crew_widgets.method.surrogate import Kernel, Surrogate
from crew_widgets.weighters.sampling import all_masks

SUBJECT = cw.Crew(lambda pairs: [0] * len(pairs)).subject("sony tv 40 lcd", "sony tv 32 led")
COMPARISONS = Comparisons.of(SUBJECT, np.arange(8))
EVERY = all_masks(8)
SOME = np.random.default_rng(0).permutation(EVERY)[:60]
SLOPES = np.array([2, -1, 0.5, 0, 1, -2, 0.3, 0.001])


def fitted(function):
    return Surrogate(SOME, Readings.of(function(SOME)), Kernel.prior(COMPARISONS))


def test_the_evidence_has_the_gradient_that_is_claimed():
    rng = np.random.default_rng(1)
    at, targets = rng.normal(0, 0.5, 13), rng.normal(size=len(SOME))

    def misfit(values):
        return Kernel(values[:8], values[8:], COMPARISONS)._misfit(SOME, targets)

    assert misfit(at)[1] == pytest.approx(approx_fprime(at, lambda v: misfit(v)[0], 1e-6), abs=1e-3)


def test_a_common_term_counts_the_words_that_have_their_twin():
    counted = COMPARISONS.terms(EVERY)[:, 8 + len(COMPARISONS.twins)]
    true = 2 * (EVERY[:, 0] & EVERY[:, 4]) + 2**0.5 * (EVERY[:, 1] & EVERY[:, 5])
    assert np.corrcoef(counted, true)[0, 1] == pytest.approx(1)


@pytest.mark.parametrize(
    ("function", "link"),
    [(lambda m: 0.4 + m @ SLOPES / 10, Link), (lambda m: expit(3 * m @ SLOPES), LogOdds)],
)
def test_an_additive_game_is_learnt_exactly_on_its_own_scale(function, link):
    surrogate = fitted(function)
    assert surrogate.is_additive
    assert type(surrogate.link) is link
    assert surrogate.belief(EVERY).expected.scores == pytest.approx(function(EVERY), abs=1e-9)


def test_features_that_act_together_are_learnt():
    def function(masks):
        return expit(masks @ SLOPES + 3 * (masks[:, 2] & masks[:, 3]) - 2)

    surrogate = fitted(function)
    assert not surrogate.is_additive
    assert np.abs(surrogate.belief(EVERY).expected.scores - function(EVERY)).mean() < 0.015


def test_raw_outputs_are_not_squashed():
    def function(masks):
        return 10 * masks @ SLOPES + 5.0 * masks[:, 0] * masks[:, 1]

    assert np.abs(fitted(function).belief(EVERY).expected.scores - function(EVERY)).mean() < 0.3
