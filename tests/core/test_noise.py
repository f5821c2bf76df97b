import numpy as np
import pytest
from scipy.special import expit
from toys import LEFT, RIGHT, Recorder, jaccard

import crew_widgets as cw
from crew_widgets.core.noise import noise_of


def constant(score):
    return lambda pairs: [score] * len(pairs)


def noisy(kind, level):
    rng = np.random.default_rng(0)
    return {
        "score": lambda pairs: rng.normal(level, 0.01, len(pairs)).clip(0, 1),
        "rounded": lambda pairs: rng.normal(level, 0.01, len(pairs)).clip(0, 1).round(2),
        "log-odds": lambda pairs: expit(rng.normal(20 * level - 10, 0.3, len(pairs))),
    }[kind]


def test_noise_is_measured_once():
    crew = cw.Crew(noisy("score", 0.4))
    scorer = crew.subject(LEFT, RIGHT).scorer
    scorer.read_records([(LEFT, RIGHT)])
    assert noise_of(scorer) == noise_of(scorer) == pytest.approx(0.01, rel=0.5)
    assert scorer.budget.spent == 10


def test_equal_scores_of_many_digits_spare_the_repeat():
    for score, calls in ((1 / 3, 2), (0.25, 3)):
        scorer = cw.Crew(constant(score)).subject(LEFT, RIGHT).scorer
        scorer.read_records([(LEFT, RIGHT), (RIGHT, LEFT)])
        assert (noise_of(scorer), scorer.budget.spent) == (0, calls)


@pytest.mark.parametrize("kind", ["score", "rounded", "log-odds"])
@pytest.mark.parametrize("level", [0, 0.4])
def test_a_noisy_matcher_reconnects_and_another_does_not(kind, level):
    crew = cw.Crew(noisy(kind, level), max_calls=30)
    for _ in range(10):
        e = crew.explain("a b", "a")
        for _ in range(10):
            assert crew.connect(e).live
    with pytest.raises(ValueError, match="another model"):
        cw.Crew(noisy(kind, level + 0.3)).connect(e)


@pytest.mark.parametrize(
    ("saved", "now"), [(1e-6, 5e-5), (1e-12, 1e-9), (0.5, 0.502), (0.999999, 0.99995), (0, 1)]
)
def test_scores_are_compared_on_the_log_odds(saved, now):
    e = cw.Crew(constant(saved)).explain("a b", "a")
    with pytest.raises(ValueError, match="another model"):
        cw.Crew(constant(now)).connect(e)


@pytest.mark.parametrize(
    ("saved", "now"),
    [(0.98828125, 0.9921875), (0.2109375, 0.21484375), expit([2.515625, 2.546875])],
)
def test_a_model_in_half_precision_may_round_otherwise(saved, now):
    assert cw.Crew(constant(now)).connect(cw.Crew(constant(saved)).explain("a b", "a")).live


def test_a_steady_matcher_reconnects_without_repeats():
    matcher = Recorder()
    cw.Crew(matcher).connect(cw.Crew(jaccard).explain(LEFT, RIGHT))
    assert len(matcher.pairs) == 2
