"""The estimator and its intervals, against games that are known in full."""

import zlib
from functools import cache

import numpy as np
import pytest
from scipy.special import expit

import crew_widgets as cw
from crew_widgets.method import sampled
from crew_widgets.method.cluster_weights import modelled_weights
from crew_widgets.method.plan import FrugalPlan
from crew_widgets.method.survey import Survey

K = 10


def logits(seed, k=K):
    rng = np.random.default_rng(seed)
    own = rng.normal(0, 2, k) * rng.random(k)
    joint = np.triu(rng.normal(0, 1.5, (k, k)) * (rng.random((k, k)) < 2 / k), 1)
    return lambda m: (m - 0.5) @ own + (((m - 0.5) @ joint) * (m - 0.5)).sum(1) * 2


def rough(masks):
    return np.array([np.random.default_rng(zlib.crc32(m.tobytes())).normal() for m in masks])


GAMES = {
    "smooth": lambda seed: lambda m: expit(logits(seed)(m) + 0.1 * rough(m)),
    "steps": lambda seed: lambda m: np.round(expit(logits(seed)(m)) * 4) / 4,
    "yes or no": lambda seed: lambda m: 1.0 * (logits(seed)(m) > 0),
    "noisy": lambda seed: lambda m: 0.2 + 0.6 * expit(logits(seed)(m)) + 0.04 * rough(m),
}


def matcher_of(game, k):
    def matcher(pairs):
        return game(np.array([[bool(left[f"a{at}"]) for at in range(k)] for left, _ in pairs]))

    return matcher


def record(k):
    return {f"a{at}": f"w{at}" for at in range(k)}


def weigh(game, weighter, k=K, **options):
    crew = cw.Crew(matcher_of(game, k), weighter=weighter, **options)
    subject, plan = crew.subject(record(k), {}), FrugalPlan(crew.settings)
    weights = modelled_weights(Survey.literal(subject), plan, np.arange(k)).weights
    return weights, plan.weighter, subject.scorer.budget.spent


@cache
def trials(kind, weighter):
    """For each game: our error, that of plain sampling, and which intervals cover the truth."""
    rows = []
    for seed in range(8):
        game, rng = GAMES[kind](seed), np.random.default_rng(seed)
        weights, fitter, calls = weigh(game, weighter)
        true, plain = (sampled.run(fitter, game, K, n, rng).values for n in (2**K, calls))
        errors = [np.linalg.norm(v - true) / np.linalg.norm(true) for v in (weights.values, plain)]
        rows.append([*errors, np.mean(np.abs(weights.values - true) <= 1.96 * weights.errors)])
        assert weights.errors.min() > 0
    return np.mean(rows, axis=0)


@pytest.mark.parametrize("weighter", ["lime", "shap"])
@pytest.mark.parametrize("kind", GAMES)
def test_it_beats_plain_sampling_at_equal_calls(kind, weighter):
    ours, plain, _ = trials(kind, weighter)
    assert ours < (0.5 if kind == "smooth" else 1) * plain


@pytest.mark.parametrize("weighter", ["lime", "shap"])
def test_intervals_cover_the_truth_as_often_as_they_claim(weighter):
    covered = [trials(kind, weighter)[2] for kind in GAMES]
    assert 0.9 <= np.mean(covered) <= 0.98
    assert min(covered) > 0.85


def test_only_an_enumerated_game_has_intervals_of_no_width():
    def one_decides(masks):
        return 1.0 * masks[:, 0]

    assert weigh(one_decides, "shap")[0].errors.min() > 0
    assert not weigh(one_decides, "shap", cluster_samples=2**K)[0].errors.any()


def test_a_noisy_matcher_is_never_exact():
    rng = np.random.default_rng(0)
    weights, _, _ = weigh(lambda m: 0.3 + 0.4 * m[:, 0] + rng.normal(0, 0.02, len(m)), "shap", k=3)
    assert weights.errors.min() > 0.002


def test_forty_clusters():
    def game(masks):
        return expit(logits(0, 40)(masks))

    weights, fitter, calls = weigh(game, "shap", k=40)
    rng = np.random.default_rng(0)
    true, plain = (sampled.run(fitter, game, 40, n, rng).values for n in (100_000, calls))
    assert calls < 250
    assert np.linalg.norm(weights.values - true) < np.linalg.norm(plain - true)


@pytest.mark.parametrize("recipe", ["default", "paper"])
@pytest.mark.parametrize(
    ("game", "sentence"),
    [
        (lambda a, b: a & b, "count most together"),
        (lambda a, b: a | b, "stand in for each other"),
        (lambda a, b: a & ~b, "“w1” cancels what “w0” would do"),
    ],
)
def test_interactions_say_how_two_clusters_act(game, sentence, recipe):
    matcher = matcher_of(lambda m: 0.1 + 0.7 * game(m[:, 0], m[:, 1]) + 0.03 * m[:, 2:].sum(1), 7)
    crew = cw.Crew(matcher, recipe=recipe, embedder="ngrams", offset=9)
    e = crew.explain(record(7), {})
    (found,) = e.interactions
    assert sentence in str(found)
    assert {e.clusters[rank].label for rank in found.clusters} == {"w0", "w1"}
    assert abs(found.weight) == pytest.approx(0.7, abs=0.05)


def test_an_additive_matcher_has_no_interactions():
    e = cw.Crew(matcher_of(lambda m: 0.1 + m @ [0.3, 0.2, 0.1, 0.1], 4)).explain(record(4), {})
    assert e.interactions == ()
    assert not e.saturated


def test_a_saturated_pair_is_ranked_by_bits():
    bits = np.array([2.0, 9.0, -3.0, 1.0, 5.0, 0.5, 0.25])
    e = cw.Crew(matcher_of(lambda m: expit((14 + m @ bits) * np.log(2)), 7), offset=9).explain(
        record(7), {}
    )
    assert e.saturated
    assert [c.bits for c in e.clusters] == pytest.approx([9, 5, -3, 2, 1, 0.5, 0.25], abs=1e-3)
    assert e.to_frame("attributes").bits.tolist() == pytest.approx(bits, abs=1e-3)
