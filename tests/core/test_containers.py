"""Lists and nested values: their words, their edits, and their saved form."""

import copy
import datetime as dt
import json
import uuid
import zlib
from collections import OrderedDict, defaultdict, namedtuple
from decimal import Decimal
from itertools import compress

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from toys import Recorder

import crew_widgets as cw
from crew_widgets.core import storage
from crew_widgets.core.containers import identity, is_container
from crew_widgets.core.pair import Pair, align

Place = namedtuple("Place", "city zip")
CONTAINERS = [list, tuple, set, frozenset, np.array, lambda items: np.array(items, dtype=object)]


def shares_a_phone(pairs):
    return [0.9 if set(left["phones"]) & set(right["phones"]) else 0.1 for left, right in pairs]


def left_after(left, right, remove=(), copy=()):
    """The left value less some of its words, and with some of the right one's."""
    pair = Pair({"v": left}, {"v": right})
    words = [(field.side, word) for field, word in zip(pair.field_of, pair.words, strict=True)]
    kept = [side == "right" or word not in remove for side, word in words]
    copied = [side == "right" and word in copy for side, word in words]
    return pair.records(np.array(kept + copied))[0]["v"]


@pytest.mark.parametrize("items", [["555", "777", "888"], [555, 777, 888]])
@pytest.mark.parametrize("container", CONTAINERS)
def test_items_are_words_and_arrive_in_their_own_types(tmp_path, container, items):
    left, right = {"phones": container(items[:2])}, {"phones": container(items[1:])}
    matcher = Recorder(shares_a_phone)
    e = cw.Crew(matcher).explain(left, right, counterfactual=True)
    assert [word.text for word in e.words] == ["555", "777", "777", "888"]
    assert max(e.words, key=lambda word: word.impact).text == "777"
    seen = [record["phones"] for pair in matcher.pairs for record in pair]
    assert {type(value) for value in seen} == {type(left["phones"])}
    assert {type(item) for value in seen for item in value} == set(map(type, left["phones"]))
    assert shares_a_phone([(e.counterfactual.left, e.counterfactual.right)]) == [0.1]

    e.save(tmp_path / "e.json")
    loaded = cw.Crew(shares_a_phone).connect(cw.load(tmp_path / "e.json"))
    assert loaded == e
    assert identity(loaded.left) == identity(left)


@pytest.mark.parametrize(
    ("value", "remove", "expected"),
    [
        (["Ann B Lee", "Bo"], ["B", "Bo"], ["Ann Lee"]),
        (["a", None, ""], ["a"], [None, ""]),
        ({"at": {"city": "York", "no": 7}, "t": ["x"]}, ["York", "7", "x"], {"at": {"city": "", "no": None}, "t": []}),
        ([{"n": "a"}, {"n": "b"}], ["a"], [{"n": "b"}]),
        (Place("York", "YO1"), ["York"], Place("", "YO1")),
        ((53.9, -1.1), ["53.9"], (np.nan, -1.1)),
        (OrderedDict(a="x y"), ["x"], OrderedDict(a="y")),
        (defaultdict(list, a=["x"]), ["x"], defaultdict(list, a=[])),
        (np.array([1, 2], dtype=np.int8), ["1"], np.array([2], dtype=np.int8)),
    ],
)  # fmt: skip
def test_removal_keeps_the_shape_that_a_matcher_relies_on(value, remove, expected):
    assert identity(left_after(value, "", remove)) == identity(expected)


@pytest.mark.parametrize(
    ("left", "right", "remove", "copy", "expected"),
    [
        (["555"], ["777", "555"], [], ["777"], ["555", "777"]),
        (["555"], ["777"], [], ["777"], ["555", "777"]),
        (["Bo Li", "Ann Lee"], ["Ann B Lee"], [], ["B"], ["Bo Li", "Ann B Lee"]),
        (("a", "b"), ["c", "b"], ["a"], ["c"], ("c", "b")),
        ([1, 2], ["3"], [], ["3"], [1, 2, 3]),
        ([1, 2], ["x"], [], ["x"], [1, 2]),
        ([], {7}, [], ["7"], [7]),
        (None, [7], [], ["7"], [7]),
        (["a"], "b c", [], ["b", "c"], ["a", "b c"]),
        ("a", ["b", "c"], ["a"], ["b", "c"], "b, c"),
        (np.array(["a"]), np.array(["long"]), [], ["long"], np.array(["a", "long"])),
        ({"c": "York", "n": 1}, {"n": 2, "c": "Leeds"}, ["1"], ["2"], {"c": "York", "n": 2}),
        ({"c": "York"}, {"c": "York", "n": 2}, [], ["2"], {"c": "York", "n": 2}),
        ({"c": "York"}, "Leeds", ["York"], ["Leeds"], {"c": ""}),
        (2001, "1987", ["2001"], ["1987"], 1987),
    ],
)
def test_copied_words_take_the_type_of_their_new_place(left, right, remove, copy, expected):
    assert identity(left_after(left, right, remove, copy)) == identity(expected)


@pytest.mark.parametrize(
    ("value", "other", "text", "expected"),
    [
        (20, 20, "19.99", 19.99),
        (np.int8(20), 20, "300", 300),
        (20, 20, "21.0", 21),
        (None, 20, "21", 21),
        (["Lee, K.", "x"], [], "Lee, J. | x | y", ["Lee, J.", "x", "y"]),
        (["a | b"], [], "“a | c” | d", ["a | c", "d"]),
        ([1, "a"], [], "a | 1", ["a", 1]),
        ((), [1], "2 | 3", (2, 3)),
        ([1], [], " ", []),
        (np.array([20]), [], "19.99 | 5", np.array([19.99, 5])),
        ({"n": None, "t": [1]}, {"n": 1}, "t: [2 | 3] | n: 4", {"n": 4, "t": [2, 3]}),
        ({"a": "x", "b": "y"}, {}, "b: z", {"a": "", "b": "z"}),
    ],
)
def test_typed_text_becomes_a_value_of_the_fields_type(value, other, text, expected):
    assert identity(Pair({"v": value}, {"v": other}).edited({0: text}).left["v"]) == identity(
        expected
    )


@pytest.mark.parametrize(
    ("value", "text", "cause"),
    [(20, "cheap", "type int"), ([1], "1, 2", "type int"), ({"a": 1}, "b: 2", "a: …"), ((1.0, 2.0), "1", "2 items")],
)  # fmt: skip
def test_text_that_does_not_fit_names_the_attribute(value, text, cause):
    with pytest.raises(ValueError, match=f"left.v .*{cause}"):
        Pair({"v": value}, {}).edited({0: text})


texts = st.text("ab |[]:,北", max_size=6)
nested = st.recursive(
    st.lists(texts, max_size=3) | st.lists(st.integers(0, 3), max_size=3),
    lambda inner: st.dictionaries(st.sampled_from("xyz"), inner | texts, max_size=3),
    max_leaves=4,
)


@given(nested, nested, st.randoms())
def test_any_nested_value_is_shown_edited_and_masked_faithfully(left, right, random):
    pair = Pair({"v": left}, {"v": right})
    own, other = pair.fields
    assert [own.text[a:b] for a, b in own.spans] == own.words
    assert identity(pair.typed(own, f" {own.text} ")) == identity(left)
    for at, field in enumerate(pair.fields):
        assert sorted(i for run in align(own, other) for i in run[at]) == list(
            range(len(field.words))
        )
    mask = np.array([random.random() < 0.6 for _ in pair.words * 2], dtype=bool)
    kept = pair.with_records(*pair.records(mask[: len(pair)]))
    # Two words that only a removed ideograph kept apart now read as one.
    assert "".join(kept.words) == "".join(compress(pair.words, mask))
    assert [type(record["v"]) for record in pair.records(mask)] == [type(left), type(right)]


def test_every_kind_of_leaf_survives_saving(tmp_path):
    leaves = [
        np.float32(0.1),
        np.int16(3),
        np.bool_(True),
        np.datetime64("2020-01-02"),
        pd.NA,
        None,
    ]
    leaves += [Decimal("1.10"), dt.date(2020, 1, 2), dt.time(3, 4), uuid.UUID(int=5), np.str_("s")]
    left = {"a": {1: leaves, "m": np.eye(2), "e": [0.5] * 4000}, "p": Place("York", 1)}
    e = cw.Crew(lambda pairs: [0.5] * len(pairs)).explain(left, {"a": "x"})
    e.save(tmp_path / "e.json")
    loaded = cw.load(tmp_path / "e.json").left
    assert identity(loaded["a"]) == identity(left["a"])
    assert (loaded["p"].city, loaded["p"].zip) == ("York", 1)


def test_a_matcher_that_changes_values_changes_nothing_else():
    def vandal(pairs):
        assert "spoilt" not in repr(pairs)
        scores = shares_a_phone(pairs)
        for record in (record for pair in pairs for record in pair):
            record["phones"].append("spoilt")
            record["at"]["tags"].add("spoilt")
        return scores

    left = {"phones": ["555", "777"], "at": {"tags": {"x"}}}
    before, crew = copy.deepcopy(left), cw.Crew(vandal)
    e = crew.explain(left, left, counterfactual=True)
    crew.score([(left, left)])
    crew.score(pd.DataFrame([{f"{s}_{k}": v for s in ("left", "right") for k, v in left.items()}]))
    assert left == before
    left["phones"].clear()
    e.left["phones"].clear()
    assert e.left == before


def test_a_value_that_holds_itself_or_too_many_items_is_refused():
    loop = []
    loop.append(loop)
    for value, cause in [(loop, "holds itself"), (["a"] * 6000, "5,000 words")]:
        with pytest.raises(ValueError, match=cause):
            Pair({"v": value}, {})


def test_a_set_is_read_in_one_order_in_every_process():
    assert Pair({"v": set("hgfedcba")}, {}).words == list("abcdefgh")


def test_a_replaced_word_keeps_the_type_of_its_own_leaf():
    pair = Pair({"v": [1.5, True, "a b", {"n": 7}]}, {})
    new = pair.replaced(pair.fields[0], {1: "False", 3: "x | y", 4: "8"})
    assert identity(new) == identity([1.5, False, "a x | y", {"n": 8}])


leaves = st.sampled_from(["a b", "c", "", 7, 8, 1.5, True, None, dt.date(2020, 1, 2), Decimal(3)])
anything = st.recursive(
    leaves,
    lambda inner: (
        st.lists(inner, max_size=3)
        | st.lists(inner, max_size=3).map(tuple)
        | st.sets(leaves, max_size=3)
        | st.dictionaries(st.sampled_from("xy"), inner)
    ),
    max_leaves=4,
)


@given(anything.filter(is_container), anything, st.booleans())
def test_no_stage_gives_a_container_another_type_or_fails_on_it(left, right, is_match):
    def matcher(pairs):
        assert {type(own["v"]) for own, _ in pairs} == {type(left)}
        return [0.5 * is_match + zlib.crc32(repr(pair).encode()) % 50 / 100 for pair in pairs]

    e = cw.Crew(matcher, effort=0.1).explain({"v": left}, {"v": right}, counterfactual=True)
    loaded = storage.from_data(json.loads(json.dumps(storage.to_data(e))), "e")
    assert loaded == e
    assert [identity(r.left) for r in loaded.reasons] == [identity(r.left) for r in e.reasons]
