import datetime as dt
import json
import math
from dataclasses import replace
from decimal import Decimal
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from toys import LEFT, RIGHT, jaccard, same_time

import crew_widgets as cw
from crew_widgets.core import ditto_text
from crew_widgets.core.edits import Reason
from crew_widgets.core.explanation import Attribute, Interaction

SAVED = Path(__file__).parents[1] / "saved"


def test_an_explanation_comes_back_whole(tmp_path):
    left = {**LEFT, "n": 7, "x": 1.5, "ok": True, "none": None, "cost": Decimal("1.10"), 3: "北京"}
    left |= {"day": dt.date(2020, 1, 2), "at": pd.Timestamp("2020-01-02 03:04")}
    e = cw.Crew(same_time).explain(left, RIGHT, counterfactual=True)
    e.save(tmp_path / "e.json")
    loaded = cw.load(tmp_path / "e.json")
    assert loaded == e
    assert repr(loaded.left) == repr(left)
    assert loaded.counterfactual.right == e.counterfactual.right
    assert loaded.to_html() == e.to_html()


def with_every_part(e):
    """`e` with each optional part filled in, whatever the method found."""
    values = (*e.values[:-1], replace(e.values[-1], text="5:49", raw="5:49"))
    reason = Reason(values, "unlike", ("time",), e.words[-1:], 0.9, True, "It differs.", "If not")
    return replace(
        e,
        reasons=(reason,),
        attributes=(Attribute("time", -math.inf, np.float32(0.5)), Attribute("title", None, None)),
        interactions=(Interaction((0, 1), ("a", "b"), 0.25, "either"),),
        clusters=tuple(replace(cluster, bits=1.5) for cluster in e.clusters),
        saturated=True,
    )


def test_every_part_comes_back_from_strict_json(tmp_path):
    e = with_every_part(cw.Crew(same_time).explain(LEFT, RIGHT))
    e.save(path := tmp_path / "e.json")
    loaded = cw.load(path)
    assert loaded == e
    assert (loaded.reasons[0].left, loaded.reasons[0].right) == (LEFT, {**RIGHT, "time": "5:49"})
    saved = json.loads(path.read_text(), parse_constant=pytest.fail)["reasons"][0]
    assert (saved["words"], saved["values"][:5]) == ([len(e.words) - 1], [0, 1, 2, 3, 4])


@pytest.mark.parametrize("published", [False, True])
def test_format_1_keeps_every_figure_and_names_its_recipe(tmp_path, published):
    old = json.loads((SAVED / "explanation-1.json").read_text())
    old["settings"]["published"], old["threshold"] = published, 0.8
    old["settings"]["missing"] = "nan"
    (path := tmp_path / "e.json").write_text(json.dumps(old))
    e = cw.load(path)
    assert e.counterfactual.threshold == 0.8
    assert math.isnan(cw.Crew(same_time, **e.settings).settings.missing)
    assert (e.reasons, e.attributes, e.interactions, e.saturated) == ((), (), (), False)
    assert cw.Crew(same_time, **e.settings).settings.recipe == ("paper" if published else "default")
    e.save(path)
    assert cw.load(path) == e
    new = json.loads(path.read_text())
    for name in old.keys() - {"version", "settings", "clusters", "counterfactual"}:
        assert new[name] == old[name]
    assert new["clusters"] == [
        {**b, **a} for a, b in zip(old["clusters"], new["clusters"], strict=True)
    ]


def test_ditto_text_keeps_its_spacing(tmp_path):
    text = "COL title VAL  sony tv COL price VAL 5"
    record = ditto_text.read(text)
    cw.Crew(jaccard).explain(record, record).save(tmp_path / "e.json")
    assert ditto_text.write(cw.load(tmp_path / "e.json").left) == text


def test_files_of_format_2_open():
    e, run = cw.load(SAVED / "explanation-2.json"), cw.load(SAVED / "run-2.jsonl")
    assert e.left == {**LEFT, "tags": ["a", "b"], "at": {"n": 7, "day": dt.date(2020, 1, 2)}}
    reason = cw.Crew(same_time).connect(e).reasons[0]
    assert (reason.kind, [word.text for word in reason.words]) == ("unlike", ["5:49", "4:08"])
    assert same_time([(reason.left, reason.right)]) == [reason.score] == [0.9]
    assert (len(run), len(run.failures), str(run[0].reasons[0])) == (1, 1, str(reason))


def test_files_of_format_1_open():
    e, run = cw.load(SAVED / "explanation-1.json"), cw.load(SAVED / "run-1.jsonl")
    assert (e.left, e.right, e.score) == (LEFT, RIGHT, 0.1)
    assert e.counterfactual.score == 0.9
    assert "5:49" in e.to_html()
    assert (len(run), len(run.failures), run[0].left) == (1, 1, LEFT)


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda data: {**data, "version": 99}, "Upgrade"),
        (lambda data: {**data, "score": "high"}, "damaged"),
        (lambda data: {**data, "clusters": data["clusters"][1:]}, "damaged"),
        (lambda data: {**data, "words": [99]}, "damaged"),
        (lambda data: {**data, "settings": None}, "damaged"),
        (lambda data: [1], "not written by"),
    ],
)
def test_files_that_cannot_open_say_why(tmp_path, damage, cause):
    path = tmp_path / "e.json"
    cw.Crew(jaccard).explain(LEFT, RIGHT).save(path)
    path.write_text(json.dumps(damage(json.loads(path.read_text()))))
    with pytest.raises(ValueError, match=cause):
        cw.load(path)


def test_a_loaded_explanation_connects_to_its_own_model_only():
    e = cw.load(SAVED / "explanation-1.json")
    assert cw.Crew(same_time).connect(e).live.what_if(e, [], {5: "5:49"}) == 0.9
    for use in (cw.Crew(jaccard).connect, cw.Crew(jaccard).counterfactual):
        with pytest.raises(ValueError, match="another model"):
            use(e)
