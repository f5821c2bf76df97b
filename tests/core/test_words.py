"""Records become words, and reach the matcher as they were written."""

import datetime as dt
import unicodedata

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from toys import Recorder, jaccard

import crew_widgets as cw
from crew_widgets.core.pair import Pair


def test_missing_cells_have_no_words_and_arrive_untouched():
    left = {"a": None, "b": np.nan, "c": pd.NA, "d": "", "name": "Nan"}
    matcher = Recorder()
    e = cw.Crew(matcher).explain(left, {"name": "Nan"})
    assert [word.text for word in e.words] == ["Nan", "Nan"]
    for got, _ in matcher.pairs:
        assert list(got) == list(left)
    # Only the search for reasons fills a blank.
    untouched = [all(got[key] is left[key] for key in "abcd") for got, _ in matcher.pairs]
    assert all(untouched[:4])


def test_values_reach_the_matcher_as_written():
    left = {"zip": "06520", "n": 6520.0, "price": "1,299.00", "note": " a  b\nc ", "year": 1999}
    left["day"] = dt.date(2020, 1, 2)
    matcher = Recorder()
    cw.Crew.paper(matcher, embedder="ngrams").explain(left, "plain text")
    got = [record for record, _ in matcher.pairs]
    assert left in got
    assert {record["zip"] for record in got} == {"06520", ""}
    assert {repr(record["n"]) for record in got} == {"6520.0", "nan"}
    assert {repr(record["year"]) for record in got} == {"1999", "None"}
    assert {record["day"] for record in got} == {left["day"], None}
    assert {"a  b", "b\nc"} <= {record["note"] for record in got}
    assert {right for _, right in matcher.pairs} >= {"plain text", "plain", "text", ""}


def test_the_missing_value_is_a_setting():
    matcher = Recorder()
    cw.Crew(matcher, missing=None).explain(pd.Series({"a": "x", "n": 1.5}), {"a": "y"})
    assert ({"a": None, "n": None}, {"a": None}) in matcher.pairs


@pytest.mark.parametrize("mapping", [None, {"dob": "birth_date"}])
def test_different_schemas(mapping):
    left = {"dob": "1990-01-02", "phone": "555", "cell": "777"}
    matcher = Recorder()
    crew = cw.Crew(matcher, attribute_map=mapping, schema=100)
    e = crew.explain(left, {"birth_date": "1990-01-02", "phone": "555"})
    assert {tuple(right) for _, right in matcher.pairs} == {("birth_date", "phone")}
    assert (e.labels[0] == e.labels[3]) == bool(mapping)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("北京大学", ["北", "京", "大", "学"]),
        ("हिन्दी किताब", ["हिन्दी", "किताब"]),
        ("تلفاز KDL-40V2500", ["تلفاز", "KDL-40V2500"]),
        ("👨‍👩‍👧 ok", ["👨‍👩‍👧", "ok"]),
        ("ソニー製TV", ["ソニー", "製", "TV"]),
        ("ที่นี่", ["ที่", "นี่"]),
        ("[SEP] COL # a__b 3_x $5.99", ["[SEP]", "COL", "#", "a__b", "3_x", "$5.99"]),
    ],
)
def test_words_of_any_script_and_of_marker_like_text(text, expected):
    e = cw.Crew(jaccard).explain({"t": text}, {"t": "x"})
    assert [word.text for word in e.words if word.side == "left"] == expected
    assert not any(unicodedata.combining(word.text[0]) for word in e.words)


@given(st.text("ab 北ー\u0301\n\t$", max_size=25), st.text(max_size=15), st.randoms())
def test_a_mask_removes_its_words_and_nothing_else(left, right, random):
    pair = Pair({"t": left}, right)
    mask = np.array([random.random() < 0.6 for _ in pair.words], dtype=bool)
    new_left, new_right = pair.records(mask)
    kept = "".join(word for word, keep in zip(pair.words, mask, strict=True) if keep)
    assert "".join((new_left["t"] + new_right).split()) == "".join(kept.split())
    assert pair.records(np.ones_like(mask)) == ({"t": left}, right)


def test_a_matcher_cannot_change_the_users_records():
    def vandal(pairs):
        scores = jaccard(pairs)
        for left, _ in pairs:
            left.clear()
        return scores

    left = {"t": "a b"}
    assert cw.Crew(vandal).explain(left, {"t": "a"}).left == left == {"t": "a b"}


@pytest.mark.parametrize("mapping", [{"nmae": "title"}, {"name": "nmae"}, {"nmae": "titel"}])
def test_a_misspelt_attribute_map_is_named(mapping):
    with pytest.raises(ValueError, match="'nmae'"):
        cw.Crew(jaccard, attribute_map=mapping).explain({"name": "a"}, {"title": "a"})


def test_a_record_may_lack_a_mapped_attribute():
    crew = cw.Crew(jaccard, attribute_map={"dob": "born"})
    e = crew.explain({"name": "a"}, {"name": "a", "born": "1990"})
    assert [value.column for value in e.values] == ["name", "name", "dob"]


def test_a_mapping_never_puts_two_attributes_in_one_column():
    crew = cw.Crew(jaccard, attribute_map={"name": "title"})
    e = crew.connect(crew.explain({"name": "a"}, {"title": "a", "name": "b"}))
    assert [value.column for value in e.values] == ["name", "name", "name (right)"]


@pytest.mark.parametrize(
    ("left", "right", "partner"),
    [
        ({"zip": "51894"}, {"town": "Zipton", "postcode": "73990"}, "postcode"),
        ({"dob": dt.date(1990, 1, 2)}, {"job": "cook", "born": "1985-11-30"}, "born"),
        ({"name": "Ann Lee"}, {"surname": "Bo", "who": "ann lee"}, "who"),
        ({"phone": ""}, {"phone_no": "555", "city": ""}, "phone_no"),
        ({"year": 1999}, {"years": "many"}, None),
    ],
)
def test_attributes_of_other_names_are_paired_by_name_text_and_form(left, right, partner):
    pair = Pair(left, right)
    assert getattr(pair.partner(pair.fields[0]), "key", None) == partner
