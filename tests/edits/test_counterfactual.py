import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from toys import LEFT, RIGHT, Recorder, additive, jaccard, same_time, words

import crew_widgets as cw


def flip(matcher, left, right, **options):
    crew = cw.Crew(matcher, **options)
    return crew.counterfactual(crew.explain(left, right))


def test_one_replacement_makes_a_match():
    c = flip(same_time, LEFT, RIGHT)
    assert ([edit.kind for edit in c.edits], c.n_words, c.score) == (["replace"], 1, 0.9)
    assert (c.left, c.right) == ({**LEFT, "time": "4:08"}, RIGHT)
    assert str(c) == "Would match (0.90) if left.time had “4:08” in place of “5:49”"


def test_the_two_strongest_words_break_a_match():
    effects = {"Mason": 0.25, "Francis": 0.24, "5:49": 0.1, "4:08": 0.1, "Electronic": 0.1}
    c = flip(additive(effects, 0.15), LEFT, RIGHT)
    assert {(edit.kind, edit.old) for edit in c.edits} == {
        ("remove", "Mason"),
        ("remove", "Francis"),
    }


def test_a_missing_word_is_copied_into_an_empty_value_of_another_name():
    def needs_year(pairs):
        return [0.9 if "1990" in words(right) else 0.2 for _, right in pairs]

    c = flip(
        needs_year, {"dob": "2 May 1990"}, {"born": None, "x": "y"}, attribute_map={"dob": "born"}
    )
    assert (c.right, c.edits[0].kind) == ({"born": "1990", "x": "y"}, "copy")


def test_a_word_that_only_moved_is_not_replaced():
    def needs_colour(pairs):
        return [0.9 if "white" in words(right) else 0.2 for _, right in pairs]

    c = flip(needs_colour, "wireless over ear white", "over ear wireless")
    assert (c.right, c.edits[0].kind) == ("over ear wireless white", "copy")


def test_different_schemas_flip_without_a_mapping():
    def same_day(pairs):
        return [bool(left["dob"]) and left["dob"] == right["birth_date"] for left, right in pairs]

    left = {"dob": "1990-01-02", "phone": "555", "cell": "777"}
    c = flip(same_day, left, {"birth_date": "1990-02-01", "phone": "555"})
    assert (c.n_words, c.left["dob"]) == (1, c.right["birth_date"])


def test_numbers_keep_their_type_and_strings_stay_strings():
    c = flip(same_time, {"t": "a", "time": 349}, {"t": "a", "time": 248})
    assert repr((c.left["time"], c.right["time"])) in ("(248, 248)", "(349, 349)")
    c = flip(lambda pairs: [a == b for a, b in pairs], "北京大学", "北京大學")
    assert c.left == c.right in ("北京大学", "北京大學")


def test_the_users_threshold_counts():
    assert flip(jaccard, LEFT, RIGHT, threshold=0.3).score < 0.3
    assert flip(jaccard, LEFT, RIGHT, threshold=0.8).score >= 0.8


def test_none_where_only_an_empty_record_would_flip():
    assert flip(lambda pairs: [bool(a and b) for a, b in pairs], "a b", "c") is None


texts = st.lists(st.sampled_from("abcdefgh"), max_size=6).map(" ".join)


some_text = texts.filter(bool)


@given(some_text, texts, some_text, texts)
def test_a_flip_is_found_and_is_the_models_own(a, b, c, d):
    crew = cw.Crew(jaccard)
    e = crew.explain({"x": a, "y": b}, {"x": c, "y": d})
    found = crew.counterfactual(e)
    assert found.score == jaccard([(found.left, found.right)])[0]
    assert (found.score >= 0.5) != e.is_match
    assert words(found.left)
    assert words(found.right)


@given(texts, texts, texts, texts, st.integers(1, 60))
def test_the_search_keeps_to_its_budget(a, b, c, d, budget):
    matcher = Recorder()
    crew = cw.Crew(matcher)
    e = crew.explain({"x": a, "y": b}, {"x": c, "y": d})
    crew.counterfactual(e, max_calls=budget)
    assert len(matcher.pairs) - e.n_calls <= budget


def test_a_word_is_replaced_by_its_real_counterpart():
    def same_size(pairs):
        sizes = [[[w for w in words(r) if w.endswith("gb")] for r in pair] for pair in pairs]
        return [bool(a) and a == b for a, b in sizes]

    c = flip(same_size, "phone 64gb black", "phone new boxed 128gb")
    assert [{edit.old, edit.new} for edit in c.edits] == [{"64gb", "128gb"}]


def test_a_match_that_no_removal_breaks():
    def no_conflict(pairs):
        return [not (a["tel"] and b["tel"]) or a["tel"] == b["tel"] for a, b in pairs]

    left = {"name": "Ann", "tel": "555"}
    for tel, kind in (("", "copy"), ("555", "replace")):
        c = flip(no_conflict, left, {"name": "Ann", "tel": tel})
        assert [edit.kind for edit in c.edits] == [kind]
        assert "" != c.left["tel"] != c.right["tel"] != ""


def test_a_flip_clears_the_noise():
    rng = np.random.default_rng(0)
    effects = {f"w{at}": 0.012 for at in range(30)}
    steady = additive(effects, 0.25)
    crew = cw.Crew(lambda pairs: steady(pairs) + rng.normal(0, 0.01, len(pairs)))
    e = crew.explain(" ".join(list(effects)[:15]), " ".join(list(effects)[15:]))
    for _ in range(8):
        c = crew.counterfactual(e)
        assert steady([(c.left, c.right)])[0] < 0.485


def test_the_search_shares_the_explanations_cache():
    matcher = Recorder()
    e = cw.Crew(matcher).explain(LEFT, RIGHT, counterfactual=True)
    assert len(matcher.pairs) == e.n_calls
    assert len(set(map(repr, matcher.pairs))) >= e.n_calls - 1  # one repeat may check for noise


def test_potential_shows_what_removal_cannot():
    e = cw.Crew(same_time).explain(LEFT, RIGHT, counterfactual=True)
    for cluster in e.clusters:
        has_time = any(word.attribute == "time" for word in cluster.words)
        assert (cluster.weight, cluster.potential) == pytest.approx((0, 0.8 * has_time))
    assert "Would match (0.90)" in e.to_html()


def test_landmarks_view_keeps_one_record_whole():
    matcher = Recorder()
    e = cw.Crew(matcher, weighter="shap").explain(LEFT, RIGHT, perturb="right", counterfactual=True)
    assert all(left == LEFT for left, _ in matcher.pairs)
    assert not any(word.impact for word in e.words if word.side == "left")
    assert sum(cluster.weight for cluster in e.clusters) == pytest.approx(e.score)
    assert e.counterfactual.left == LEFT


def test_a_counterfactual_can_be_added_to_an_explanation():
    crew = cw.Crew(jaccard)
    e = crew.explain("a b c d", "a x y")
    full = crew.with_counterfactual(e)
    found = full.counterfactual
    assert found.score == jaccard([(found.left, found.right)])[0] >= 0.5 > e.score
    assert max(cluster.potential for cluster in full.clusters) > 0
    assert (full.reasons, e.counterfactual) == (e.reasons, None)
