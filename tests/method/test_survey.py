"""Attributes that are not read, and matchers that take two blanks for agreement."""

from difflib import SequenceMatcher

import numpy as np
import pytest
from toys import LEFT, RIGHT, Recorder, additive, jaccard

import crew_widgets as cw

NOTES = "Stars Come Out Mason " + " ".join(f"note{at}" for at in range(40))


def ignoring_notes(inner):
    return lambda pairs: inner([[{k: r[k] for k in LEFT} for r in pair] for pair in pairs])


def noisy(pairs, rng=np.random.default_rng(0)):  # noqa: B008
    return 0.1 + 0.8 * np.array(jaccard(pairs)) + rng.normal(0, 0.004, len(pairs))


@pytest.mark.parametrize("weighter", ["lime", "shap", "mean"])
@pytest.mark.parametrize("inner", [jaccard, noisy, lambda p: [s > 0.4 for s in jaccard(p)]])
def test_an_unread_attribute_weighs_nothing_and_takes_no_samples(inner, weighter):
    matcher = Recorder(ignoring_notes(inner))
    e = cw.Crew(matcher, weighter=weighter).explain(
        {**LEFT, "notes": NOTES}, {**RIGHT, "notes": NOTES}
    )
    assert e.attribute_weights()["notes"] == 0
    for cluster in e.clusters:
        if "notes" in (names := {word.attribute for word in cluster.words}):
            assert (names, cluster.weight) == ({"notes"}, 0)
    assert sum(left["notes"] != NOTES for left, _ in matcher.pairs) < 25


def agree(left, right, name):
    return bool(left[name]) and left[name] == right[name]


@pytest.mark.parametrize(
    "rule",
    [
        lambda a, b: agree(a, b, "mail") or agree(a, b, "phone"),
        lambda a, b: agree(a, b, "zip") and (agree(a, b, "mail") or agree(a, b, "phone")),
        lambda a, b: a["mail"] == b["mail"] and agree(a, b, "zip"),
    ],
)
def test_an_attribute_whose_blanking_changes_nothing_may_still_be_read(rule):
    record = {"mail": "jo@example.org", "phone": "555 0100", "zip": "06520", "note": "a b"}
    e = cw.Crew(lambda pairs: [0.1 + 0.8 * rule(*pair) for pair in pairs]).explain(record, record)
    assert e.attribute_weights()["mail"] > 0.05
    assert e.attribute_weights()["note"] == 0


def by_attribute(pairs):
    ratios = [[SequenceMatcher(None, a[k], b[k]).ratio() for k in a] for a, b in pairs]
    return np.mean(ratios, axis=1)


def as_one_text(pairs):
    return [SequenceMatcher(None, *("".join(r.values()) for r in pair)).ratio() for pair in pairs]


@pytest.mark.parametrize("weighter", ["lime", "shap"])
@pytest.mark.parametrize("matcher", [by_attribute, as_one_text])
@pytest.mark.parametrize("threshold", [0.5, 0.99])
def test_agreeing_words_weigh_for_a_match_where_two_blanks_agree(matcher, weighter, threshold):
    left = {"name": "Maria Kowalska", "city": "New Haven", "job": "nurse"}
    right = {"name": "Maria Kowalski", "city": "New Haven", "job": "pilot"}
    e = cw.Crew(matcher, weighter=weighter, threshold=threshold).explain(left, right)
    weights = e.attribute_weights()
    assert min(weights["name"], weights["city"]) > 0.1
    assert weights["job"] < weights["name"] / 4
    if weighter == "shap":
        assert sum(c.weight for c in e.clusters) == pytest.approx(e.score - e.base_score)


def test_a_matcher_that_has_no_score_for_copied_words_is_explained():
    e = cw.Crew(additive({"Mason": -0.9}, 0.95)).explain(LEFT, RIGHT)
    assert e.clusters[0].weight == pytest.approx(-0.9)


def test_bits_and_scores_are_those_of_blanking_both_sides():
    e = cw.Crew(jaccard).explain(LEFT, RIGHT)
    for found in e.attributes:
        (score,) = jaccard([({**LEFT, found.name: ""}, {**RIGHT, found.name: ""})])
        assert found.score_without == score
        assert found.bits == pytest.approx(np.log2(e.score / (1 - e.score) * (1 - score) / score))
    assert [found.name for found in e.attributes] == list(LEFT)


def test_each_of_many_redundant_attributes_is_read():
    record = {f"key{at}": f"value{at}" for at in range(12)}

    def any_agrees(pairs):
        return [0.1 + 0.8 * any(agree(*pair, name) for name in record) for pair in pairs]

    e = cw.Crew(any_agrees, weighter="shap").explain({**record, "note": "a"}, record)
    weights = e.attribute_weights()
    assert weights.pop("note") == 0
    assert min(weights.values()) > 0.01


@pytest.mark.parametrize(
    "inner", [by_attribute, lambda pairs: [a["genre"] == b["genre"] for a, b in pairs]]
)
def test_an_unread_attribute_weighs_nothing_where_two_blanks_agree(inner):
    left, right = {**LEFT, "notes": "a b c"}, {**RIGHT, "genre": LEFT["genre"], "notes": "a b d"}
    weights = cw.Crew(ignoring_notes(inner)).explain(left, right).attribute_weights()
    assert weights["notes"] == 0 < weights["genre"]
