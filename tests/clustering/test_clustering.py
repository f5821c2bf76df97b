import highspy
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from crew_widgets.clustering import correlation_clustering
from crew_widgets.clustering import program as program_module
from crew_widgets.clustering.rounding import grow_regions


def random_graph(n, seed, shift=0.0):
    upper = np.triu(np.random.default_rng(seed).normal(shift, 1, (n, n)), 1)
    return upper + upper.T


def cost(weights, labels):
    return sum(
        abs(weights[i, j])
        for i in range(len(labels))
        for j in range(i)
        if (labels[i] == labels[j]) == (weights[i, j] < 0)
    )


def partitions(n):
    if n == 0:
        return [()]
    return [(*p, label) for p in partitions(n - 1) for label in range(max(p, default=-1) + 2)]


@given(st.integers(0, 7), st.integers(0, 10**6), st.sampled_from([1e-9, 1, 1e9]), st.floats(-1, 1))
def test_equals_brute_force_at_any_scale(n, seed, scale, shift):
    weights = scale * random_graph(n, seed, shift)
    result = correlation_clustering(weights)
    best = min(cost(weights, labels) for labels in partitions(n))
    assert result.optimal
    assert cost(weights, result.labels) == pytest.approx(best, abs=1e-6 * scale)
    assert result.cost == result.lower_bound == pytest.approx(best, abs=1e-6 * scale)


@pytest.mark.parametrize("seed", range(12))
def test_the_solver_alone_finds_the_optimum(seed, monkeypatch):
    monkeypatch.setattr(program_module, "improve", lambda weights, labels: labels)
    weights = np.sign(random_graph(8, seed, 0.2))
    result = correlation_clustering(weights)
    assert result.optimal
    assert result.cost == min(cost(weights, labels) for labels in partitions(8))


def test_closes_the_gap_of_a_fractional_lp():
    star = -10 * (1 - np.eye(5))
    star[0, 1:] = star[1:, 0] = 1  # the LP puts a half on each spoke, for a cost of 2
    result = correlation_clustering(star)
    assert (result.cost, result.lower_bound, result.optimal) == (3, 3, True)


def test_region_growing_returns_an_integral_solution_as_it_is():
    labels = np.array([0, 0, 2, 2, 2, 5])
    apart = (labels[:, None] != labels).astype(float)
    assert grow_regions(random_graph(6, 0), apart).tolist() == labels.tolist()


def test_a_work_limit_gives_an_honest_and_repeatable_result():
    weights = random_graph(50, 0)
    first, second = (correlation_clustering(weights, work_limit=2_000_000) for _ in range(2))
    assert not first.optimal
    assert 0 <= first.lower_bound < first.cost == pytest.approx(cost(weights, first.labels))
    assert first.labels.tolist() == second.labels.tolist()


def test_a_large_graph_is_attached_and_not_called_optimal():
    truth = np.arange(600) % 5
    weights = np.where(truth[:, None] == truth, 1.0, -1.0) + 0.5 * random_graph(600, 1)
    result = correlation_clustering(weights)
    assert result.labels.tolist() == truth.tolist()
    assert not result.optimal
    assert result.lower_bound <= result.cost


def test_leaves_the_callers_highs_threads_free():
    correlation_clustering(random_graph(9, 3))
    highs = highspy.Highs()
    highs.silent()
    highs.setOptionValue("threads", 2)
    highs.minimize(highs.addVariable(0, 1))
    assert highs.getModelStatus() == highspy.HighsModelStatus.kOptimal
    assert correlation_clustering(random_graph(9, 3)).optimal


@pytest.mark.parametrize(
    ("weights", "cause"),
    [([[0, np.nan], [np.nan, 0]], "NaN"), ([[0, 1], [-1, 0]], "symmetric"), ([1, 2], "square")],
)
def test_bad_matrices(weights, cause):
    with pytest.raises(ValueError, match=cause):
        correlation_clustering(weights)
