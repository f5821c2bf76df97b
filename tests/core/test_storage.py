import datetime as dt
import json
from decimal import Decimal
from pathlib import Path

import pandas as pd
import pytest
from toys import LEFT, RIGHT, jaccard, same_time

import crew_widgets as cw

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
