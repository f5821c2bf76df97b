"""`Crew(split=...)`."""

import pickle
import re

import numpy as np
import pytest
from toys import Recorder

import crew_widgets as cw
from crew_widgets.core.pair import Pair

LETTERS_OR_DIGITS = re.compile(r"[A-Za-z]+|\d+").findall
LEFT, RIGHT = {"t": "Sony KDL-40V", "tags": ["a-b"]}, {"t": "sony KDL-46V", "tags": ["a-c"]}


def same_digits(pairs):
    digits = [[re.findall(r"\d+", record["t"]) for record in pair] for pair in pairs]
    return [0.9 if left and left == right else 0.1 for left, right in digits]


@pytest.mark.parametrize(
    ("split", "text", "expected"),
    [
        (LETTERS_OR_DIGITS, "KDL-40V (new)", ["KDL", "40", "V", "new"]),
        (",", "Ann Lee, Bo Li,,", ["Ann Lee", "Bo Li"]),
        (re.compile(r"(\W)|x", re.IGNORECASE), "a-bXc", ["a", "b", "c"]),
        (lambda text: text.split(";"), "a b; ;c", ["a b", "c"]),
        (lambda text: text.lower().split(), "Sony sony", ["Sony", "sony"]),
        (lambda text: [w for w in text.split() if w != "the"], "the he", ["the", "he"]),
        (lambda text: [], "left out", ["left", "out"]),
        (list, "ab c", ["a", "b", "c"]),
    ],
)
def test_words_are_the_splitters_as_the_text_spells_them(split, text, expected):
    crew = cw.Crew(same_digits, split=split)
    assert crew.pair({"t": text}, {"t": [text]}).words == expected * 2


@pytest.mark.parametrize(
    ("removed", "expected"),
    [("KDL", "$5 40V (new)"), ("40", "$5 KDL-V (new)"), ("V", "$5 KDL-40 (new)"), ("5", "KDL-40V (new)")],
)  # fmt: skip
def test_a_removed_word_leaves_the_rest_as_written(removed, expected):
    pair = Pair("$5 KDL-40V (new)", "", split=LETTERS_OR_DIGITS)
    assert pair.records(np.array([word != removed for word in pair.words]))[0] == expected


@pytest.mark.parametrize("split", [LETTERS_OR_DIGITS, r"\W|(?<=\d)(?=\D)"])
def test_a_split_explanation_is_repeated_saved_and_reconnected(tmp_path, split):
    matcher = Recorder(same_digits)
    e = cw.Crew(matcher, split=split).explain(LEFT, RIGHT, counterfactual=True)
    assert {e.counterfactual.left["t"], e.counterfactual.right["t"]} in (
        {"Sony KDL-40V", "sony KDL-40V"},
        {"Sony KDL-46V", "sony KDL-46V"},
    )
    assert cw.Crew(matcher, **e.settings).explain(LEFT, RIGHT).words == e.words
    e.save(tmp_path / "e.json")
    loaded = cw.load(tmp_path / "e.json")
    assert loaded == e == pickle.loads(pickle.dumps(e))
    for crew in (cw.Crew(matcher), cw.Crew(matcher, split=list)):
        assert crew.counterfactual(crew.connect(loaded)).score == 0.9
    if callable(split):
        with pytest.raises(ValueError, match="Pass it again"):
            cw.Crew(matcher, **loaded.settings)
    else:
        assert cw.Crew(matcher, **loaded.settings).explain(LEFT, RIGHT).words == e.words


@pytest.mark.parametrize(
    ("split", "cause"),
    [
        (r"\w+", "findall"),
        ("(", "not a regular expression"),
        (3, "must be a function"),
        (str.lower, "list of strings"),
        (lambda text: None, "list of strings"),
        (lambda text: ["##" + text], "does not come next"),
        (lambda text: [text[:3], text[1:4]], "without overlap"),
    ],
)
def test_a_split_that_cannot_work_says_why(split, cause):
    with pytest.raises((TypeError, ValueError), match=cause):
        cw.Crew(same_digits, split=split).explain(LEFT, RIGHT)
