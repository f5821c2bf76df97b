import datetime as dt
from dataclasses import replace
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit, logit
from toys import LEFT, RIGHT, Recorder, jaccard, same_time

import crew_widgets as cw
from crew_widgets.core.pair import Pair
from crew_widgets.edits.cause import unproven
from crew_widgets.edits.moves import Moves
from crew_widgets.edits.reasons import find_reasons
from crew_widgets.edits.sentences import sentence as say
from crew_widgets.evaluation.causes.cases import conflict, overlap, same, tokens


def each(score):
    return lambda pairs: [score(left, right) for left, right in pairs]


def reasons(score, left, right, **options):
    return cw.Crew(each(score)).explain(left, right, **options).reasons


def unaided(matcher, left, right, calls=None):
    """The reasons with no clusters or impacts to go by, and the calls that they took."""
    subject = cw.Crew(matcher).subject(left, right)
    with subject.scorer.budget.at_most(np.inf if calls is None else calls):
        found = find_reasons(subject, 0.5, [], np.zeros(len(subject.words)))
    return found, subject.scorer.budget.spent


def verdict(is_match):
    return 0.9 if is_match else 0.1


SENTENCES = {
    "The year differs: 2001 / 1987. If they agreed: 0.90, a match.": (
        lambda a, b: verdict(same(a, b, "year")),
        {"title": "a b", "year": 2001},
        {"title": "a c", "year": 1987},
    ),
    "The right record has no brand. With “Sony” there: 0.90, a match.": (
        lambda a, b: verdict(same(a, b, "brand")),
        {"title": "tv", "brand": "Sony"},
        {"title": "tv", "brand": None},
    ),
    "The name agrees: “Ann Lee”. If they differed: 0.10, a non-match.": (
        lambda a, b: verdict(same(a, b, "name")),
        {"name": "Ann Lee", "city": "York"},
        {"name": "Ann Lee", "city": "Hull"},
    ),
    "The street agrees: “7 Mill Road”. If they differed: 0.10, a non-match.": (
        lambda a, b: verdict(same(a, b, "street")),
        {"street": "7 Mill Road"},
        {"street": "7 Mill Road"},
    ),
    "The name differs: “Ann Lee” / “Lee Ann”. If they agreed: 0.90, a match.": (
        lambda a, b: verdict(same(a, b, "name")),
        {"name": "Ann Lee"},
        {"name": "Lee Ann"},
    ),
    "Only the left record has “used”. Without it: 0.90, a match.": (
        lambda a, b: verdict("used" not in tokens(a) | tokens(b)),
        "big used tv set",
        "big flat tv",
    ),
    "The title differs: “red” / “blue”. If they agreed: 0.90, a match.": (
        lambda a, b: verdict(not ("red" in tokens(a["title"]) and "blue" in tokens(b["title"]))),
        {"title": "red air max shoe men"},
        {"title": "air max running shoe blue"},
    ),
    "The title differs: “teal” / “mauve”. If they agreed: 0.90, a match.": (
        lambda a, b: verdict(tokens(a["title"]) & tokens(b["title"]) & {"teal", "mauve"}),
        {"title": "teal air max shoe men"},
        {"title": "air max running shoe mauve"},
    ),
    "The brand differs: “Norvik” / “Wave Inc.”. If they agreed: 0.90, a match.": (
        lambda a, b: verdict(tokens(a["brand"]) & tokens(b["brand"])),
        {"brand": "Norvik"},
        {"brand": "Wave Inc."},
    ),
    "The left model and the right title share “KD40X”. If they differed: 0.10, a non-match.": (
        lambda a, b: verdict(tokens(a["model"]) & tokens(b["title"])),
        {"model": "KD40X", "title": "tv KD40X"},
        {"model": "KD40X", "title": "big tv KD40X"},
    ),
    "The right title lacks “KD40X”, the left model. With it there: 0.90, a match.": (
        lambda a, b: verdict(tokens(a["model"]) & tokens(b["title"])),
        {"model": "KD40X", "title": "tv set"},
        {"model": "", "title": "big tv set"},
    ),
    "Both records have “x1” and “y2”. If they differed: 0.00, a non-match.": (
        lambda a, b: bool(tokens(a) & tokens(b) & {"x1", "y2"}),
        "foo x1 bar baz y2 qux",
        "foo x1 bar baz y2 qux",
    ),
    "The phones agree on “777”. If they differed: 0.10, a non-match.": (
        lambda a, b: verdict(set(a["phones"]) & set(b["phones"])),
        {"phones": ["555", "777"]},
        {"phones": ["888", "777"]},
    ),
}


@pytest.mark.parametrize("sentence", SENTENCES)
def test_the_first_reason_reads_plainly(sentence):
    assert str(reasons(*SENTENCES[sentence])[0]) == sentence


@pytest.mark.parametrize(
    ("left", "right", "is_match", "statement"),
    [
        ("Halden", "CORVEX", True, "differs, but the matcher lets that pass: “Halden” / “CORVEX”"),
        ("Halden", "Haldens", True, "counts as alike: “Halden” / “Haldens”"),
        ("Halden", "Halden", False, "agrees: “Halden”, yet the matcher holds that against a match"),
        ("Ab Halden", "Ab Corvex", False, "counts against a match: “Ab Halden” / “Ab Corvex”"),
    ],
)
def test_only_like_values_are_called_alike_and_never_against_a_match(
    left, right, is_match, statement
):
    moves = Moves(Pair({"brand": left}, {"brand": right}))
    change = moves.differ(1) if is_match else moves.remove(0) | moves.remove(1)
    found = say(moves, unproven(moves, change, is_match), is_match)
    assert found.statement == f"The brand {statement}."
    if right == "CORVEX":
        assert found.undoing == f"With “{moves.records(change)[1]['brand']}” instead on the right"


def test_a_repeated_word_is_one_reason():
    def score(a, b):
        ends = [a.split()[at:][:1] == b.split()[at:][:1] == ["Extra"] for at in (0, -1)]
        return expit(5 * ends[0] + 4 * ends[1] - 8)

    found = reasons(score, "Extra big red Extra", "Extra big red Extra")
    assert [r.statement for r in found] == ["Both records have “Extra”."]


@pytest.mark.parametrize(("top", "less"), [(1.0, "less"), (0.99901, "slightly less")])
def test_a_score_that_shows_no_change_says_that_it_moved(top, less):
    found = reasons(lambda a, b: 0.9 if same(a, b, "n") else 0.1, {"n": "x"}, {"n": "x"})[0]
    bits = None if top == 1 else (logit(top) - logit(0.999)) / np.log(2)
    found = replace(found, score=0.999, is_match=True, flips=False, bits=bits)
    assert str(found).endswith(f"1.00, still a match, but {less} sure.")


def test_a_saturated_sum_is_ranked_by_its_bits():
    def score(a, b):
        return expit(np.log(2) * (10 + sum(w * same(a, b, k) for k, w in bits.items())))

    bits, record = {"a": 5, "b": 9, "c": 7, "d": 3}, dict(zip("abcd", "pqrs", strict=True))
    found = reasons(score, record, record)
    assert [(r.attributes, round(r.bits)) for r in found] == [(("b",), 9), (("c",), 7), (("a",), 5)]
    assert str(found[0]).endswith("1.00, still a match, but 9.0 bits less sure.")


def test_a_printed_score_agrees_with_its_verdict():
    found = reasons(lambda a, b: 0.9 if same(a, b, "n") else 0.4996, {"n": "x"}, {"n": "x"})
    assert str(found[0]).endswith("0.4996, a non-match.")


@pytest.mark.parametrize("noise", [0, 0.02])
def test_none_is_invented_where_nothing_moves_the_score(noise):
    rng = np.random.default_rng(0)
    for _ in range(25):
        assert unaided(lambda pairs: rng.normal(0.49, noise, len(pairs)), LEFT, RIGHT)[0] == ()


def test_a_matcher_without_noise_is_not_asked_twice():
    matcher = Recorder(each(lambda a, b: (1 + 0.1 * same(a, b, "time")) / 3))
    assert unaided(matcher, LEFT, RIGHT)[0]
    assert len(set(map(repr, matcher.pairs))) == len(matcher.pairs)


@pytest.mark.parametrize("step", [0, 1])
def test_an_edit_keeps_each_values_type(step):
    left = {"n": 7, "x": 2.5, "m": Decimal("1.50"), "d": dt.date(2001, 2, 3), "ok": True}
    left |= {"at": pd.Timestamp("2020-01-02"), "day": "1990-12-31", "gone": 3, "year": None}
    right = {**left, "n": 7 + step, "x": 2.5 + step, "d": left["d"] + dt.timedelta(step)}
    matcher = Recorder(each(lambda a, b: expit(sum(same(a, b, key) for key in a) - 6.5)))
    e = cw.Crew(matcher).explain(left, right | {"gone": None}, counterfactual=True)
    assert len(e.reasons) == 3
    for record in (record for pair in matcher.pairs for record in pair):
        assert all(v is None or v == "" or type(v) is type(left[k]) for k, v in record.items())
        dt.date.fromisoformat(record["day"] or left["day"])


def test_a_matcher_that_refuses_made_up_values_still_gets_reasons():
    def score(a, b):
        first, second = ({"": 0, "m": 1, "f": 2}[record["sex"]] for record in (a, b))
        return verdict(first == second != 0)

    found = reasons(score, {"sex": "m", "n": "Ann"}, {"sex": "m", "n": "Ann"})
    assert (found[0].kind, found[0].attributes, found[0].score) == ("alike", ("sex",), 0.1)


def test_a_matchers_own_failure_is_not_hidden():
    def fails(pairs):
        return jaccard(pairs) if pairs == [(LEFT, RIGHT)] else 1 / 0

    with pytest.raises(ZeroDivisionError):
        unaided(fails, LEFT, RIGHT)


@pytest.mark.parametrize("perturb", ["left", "right"])
def test_a_held_record_stays_whole(perturb):
    r = cw.Crew(same_time).explain(LEFT, RIGHT, perturb=perturb).reasons[0]
    assert (r.left == LEFT, r.right == RIGHT) == (perturb == "right", perturb == "left")
    assert (r.kind, [word.text for word in r.words]) == ("unlike", ["5:49", "4:08"])


def test_one_word_in_two_thousand_is_found_by_bisection():
    left, right = ([f"{side}{at}" for at in range(1000)] for side in "ab")
    left[700] = right[200] = "key"
    found, calls = unaided(
        each(lambda a, b: "key" in tokens(a) & tokens(b)), " ".join(left), " ".join(right)
    )
    assert [word.text for word in found[0].words] == ["key", "key"]
    assert calls <= 20


def test_one_attribute_in_forty_is_found():
    record = {f"a{at}": f"v{at}" for at in range(40)}
    found, calls = unaided(each(lambda a, b: not conflict(a, b, "a31")), record, record)
    assert (found[0].attributes, calls <= 25) == (("a31",), True)


texts = st.lists(st.sampled_from(["a", "b", "B", "c1", "c2", "dd", "&"]), max_size=5).map(" ".join)
records = st.fixed_dictionaries(
    {"x": texts, "y": texts}, optional={"z": st.none() | st.integers(0, 3)}
)


def graded(a, b):
    return expit(
        5 * overlap(a["x"], b["x"])
        + 2 * overlap(a["y"], b["x"])
        - 3 * (a.get("z") != b.get("z"))
        - 1
    )


@given(records, records, st.integers(0, 40))
def test_reasons_are_the_models_own_in_order_and_within_budget(left, right, budget):
    found, calls = unaided(each(graded), left, right, budget)
    assert calls <= min(budget, 25)
    score = graded(left, right)
    gains = [(logit(r.score) - logit(score)) * (-1 if score >= 0.5 else 1) for r in found]
    assert [graded(r.left, r.right) for r in found] == [r.score for r in found]
    assert gains == pytest.approx(sorted(gains, reverse=True))
    assert min(gains, default=1) > 0
    assert [r.kind == "blank" for r in found] == [not r.words for r in found]
