from dataclasses import replace

import numpy as np
import pytest
from toys import LEFT, RIGHT, Recorder, additive, jaccard, same_time

import crew_widgets as cw
from crew_widgets import evaluation as ev
from crew_widgets.core.explanation import Cluster

KEYED = additive({"key": 0.8}, 0.1)


def regrouped(e, groups, weights):
    clusters = [
        Cluster(tuple(e.words[i] for i in group), tuple(group), weight)
        for group, weight in zip(groups, weights, strict=True)
    ]
    return replace(e, clusters=tuple(clusters))


@pytest.fixture(scope="module")
def ten_words():
    return ev.WordLime(KEYED).explain("key b c d e", "f g h i j")


@pytest.mark.parametrize("by", ["groups", "words"])
def test_degradation_of_perfect_reversed_and_random_rankings(ten_words, by):
    def ranked(place):
        return regrouped(ten_words, [[i] for i in range(10)], -np.roll(np.arange(10.0), -place))

    perfect = ev.degradation(KEYED, [ranked(0)], by=by)
    assert (perfect.morf.tolist(), perfect.lerf.tolist()) == ([0] * 10, [1] * 9 + [0])
    assert perfect.score == pytest.approx(0.9)
    assert ev.degradation(KEYED, [ranked(9)], by=by).score == pytest.approx(-0.9)
    assert ev.degradation(KEYED, map(ranked, range(10)), by=by).score == pytest.approx(0)
    assert perfect.plot().axes[0].get_title() == "degradation: 0.90"


def test_a_non_match_loses_its_negative_evidence_first():
    matcher = additive({"key": -0.8}, 0.9)
    e = ev.WordLime(matcher).explain("key b c d e", "f g h i j")
    assert ev.degradation(matcher, [e]).score == pytest.approx(0.9)


def test_by_words_does_not_reward_a_giant_cluster(ten_words):
    giant = regrouped(ten_words, [range(7), [7], [8], [9]], [4, 3, 2, 1])
    # Groups: MoRF holds at 10% only and LeRF to 80%. Words: MoRF holds to 30% and LeRF to 60%.
    assert ev.degradation(KEYED, [giant]).score == pytest.approx(0.7)
    assert ev.degradation(KEYED, [giant], by="words").score == pytest.approx(0.3)


def test_stability_and_the_properties_by_hand():
    e = ev.WordLime(additive({"ab": 0.2, "cd": 0.4})).explain("ab cd", "ab xy")
    twins, sides = (
        regrouped(e, [[0, 2], [1], [3]], [1, 0.5, 0]),
        regrouped(e, [[0, 1], [2, 3]], [1, 0]),
    )
    assert ev.stability(twins, twins) == 1
    assert ev.stability(twins, sides) == pytest.approx(-2 / 7)
    assert list(ev.comprehensibility(twins).values()) == pytest.approx(
        [3, 4 / 3, 0.5, 1, 1, 1, 2 / 3]
    )
    assert list(ev.comprehensibility(sides).values()) == pytest.approx(
        [2, 2, 0.5, 0.5, 0, 0.5, 1], abs=1e-6
    )


def test_compare_shares_calls_and_gives_intervals():
    matcher, pairs = Recorder(), cw.demo.pairs(6)
    explainers = {
        "crew": cw.Crew(matcher),
        "lime": ev.WordLime(matcher),
        "optics": ev.LimeOptics(matcher),
    }
    measured = ev.measure(explainers, pairs, stability=["crew"])
    assert len(matcher.pairs) < 0.8 * measured.model_calls.sum()
    table = ev.summarise(measured)
    alone = cw.Crew(jaccard).explain_many(pairs)
    row = table.loc["crew"]
    assert row.degradation == pytest.approx(ev.degradation(jaccard, alone).score)
    assert row.degradation == pytest.approx(ev.curves(measured)["crew"].score)
    assert row.degradation_low < row.degradation < row.degradation_high
    reseeded = cw.Crew(jaccard, seed=1).explain_many(pairs)
    assert row.stability == pytest.approx(
        np.mean(list(map(ev.stability, alone, reseeded, strict=True)))
    )
    assert table.words_per_cluster["lime"] == 1


@pytest.mark.parametrize("baseline", [ev.WordLime, ev.WordShap, ev.LimeOptics, ev.Mojito])
def test_baselines_find_the_deciding_word(baseline):
    e = baseline(additive({"Electronic": 0.7}, 0.1)).explain(LEFT, RIGHT)
    assert "Electronic" in e.clusters[0].label
    assert [c.weight for c in e.clusters[:2]] == pytest.approx([0.7, 0], abs=1e-4)
    assert "Electronic" in e.widget()._markup
    assert not baseline(jaccard).explain("", "").clusters


def test_mojito_copy_blames_the_attribute_that_differs():
    e = ev.Mojito(same_time, mode="copy").explain(LEFT, RIGHT)
    assert (e.clusters[0].label, e.clusters[0].weight) == ("5:49 / 4:08", pytest.approx(-0.8))


def test_an_explanation_is_measured_on_its_own_words():
    def finds_b(pairs):
        return [0.9 if "b" in left.replace("-", " ").split() else 0.1 for left, _ in pairs]

    pair, fine = ("a-b-c d-e", "f-g-h-i-j"), cw.Crew(finds_b, split=r"[\s-]")
    own = ev.degradation(fine, [e := fine.explain(*pair)]).score
    assert own > 0.5
    assert ev.degradation(finds_b, [e]).score == own
    measured = ev.measure({"coarse": cw.Crew(finds_b), "fine": fine}, [pair], progress=False)
    assert measured.degradation[1] == own
