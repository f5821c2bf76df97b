"""No output costs an input or a run, no result holds a key, and one bad pair stops no other."""

import os
import pickle
import shutil
import signal
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from toys import LEFT, RIGHT, Recorder, jaccard

import crew_widgets as cw
from crew_widgets._utils.secrets import error_text
from crew_widgets.batch.scoring import batch_scorer

PAIRS = [("a b", "a c"), ("d e", "d e"), ("f", "g")]
KEY = "k3y-of-the-user"
WRITERS = {
    "report": lambda es, path: es.to_html(path),
    "csv": lambda es, path: es.to_csv(path),
    "page": lambda es, path: es[0].to_html(path),
    "save": lambda es, path: es[0].save(path),
}


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("write", WRITERS.values(), ids=WRITERS)
def test_no_output_replaces_a_run_or_an_input_under_any_name(write):
    table = pd.DataFrame(PAIRS, columns=["left_name", "right_name"])
    table.to_csv("pairs.csv", encoding="utf-8-sig")
    table.to_csv("pairs.csv.gz")
    table.to_json("pairs.json")
    table.to_parquet("pairs.parquet")
    es = cw.Crew(jaccard).explain_many(pd.read_csv("pairs.csv"), path="run.jsonl")
    Path("soft.html").symlink_to("run.jsonl")
    Path("hard.html").hardlink_to("pairs.csv")
    before = {path: path.read_bytes() for path in Path().iterdir()}
    for path in [*before, f"../{Path.cwd().name}/run.jsonl"]:
        with pytest.raises(ValueError, match="would overwrite"):
            write(es, path)
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


@pytest.mark.parametrize("write", WRITERS.values(), ids=WRITERS)
def test_an_output_replaces_its_earlier_self(write):
    es = cw.Crew(jaccard).explain_many(PAIRS)
    Path("out").write_text("a placeholder\n")
    write(es, "out")
    first = Path("out").read_bytes()
    write(es[1:], "out")
    assert Path("out").read_bytes() != first


def test_a_page_does_not_replace_the_explanation_that_it_shows():
    cw.Crew(jaccard).explain(*PAIRS[0]).save("e.json")
    with pytest.raises(ValueError, match="would overwrite"):
        cw.load("e.json").to_html("e.json")


@pytest.mark.skipif(not hasattr(os, "fork"), reason="the matcher forks")
def test_a_second_run_is_refused_until_the_first_is_killed():
    code = f"""
import os, time, crew_widgets as cw
def hanging(pairs):
    if child := os.fork():
        print(child, flush=True)
    time.sleep(120)
cw.Crew(hanging, progress=False).explain_many({PAIRS}, path="run.jsonl")
"""
    with subprocess.Popen([sys.executable, "-c", code], stdout=subprocess.PIPE) as first:
        orphan = int(first.stdout.readline())
        try:
            Path("link").hardlink_to("run.jsonl")
            matcher = Recorder()
            for name in ("run.jsonl", "link"):
                with pytest.raises(ValueError, match="in use"):
                    cw.Crew(matcher).explain_many(PAIRS, path=name)
            assert not matcher.pairs
            assert len(cw.load("run.jsonl")) == 0
            first.kill()
            first.wait()
            assert len(cw.Crew(jaccard).explain_many(PAIRS, path="run.jsonl")) == 3
        finally:
            first.kill()
            os.kill(orphan, signal.SIGKILL)
    assert sorted(path.name for path in Path().iterdir()) == ["link", "run.jsonl"]


def test_a_version_1_run_opens_and_is_never_mixed_with_new_results():
    saved = Path(__file__).parents[1] / "saved/run-1.jsonl"
    shutil.copy(saved, "run.jsonl")
    es = cw.load("run.jsonl")
    assert (es[0].left, es[0].right, es[0].reasons) == (LEFT, RIGHT, ())
    assert len(es) + len(es.failures) == 2
    es.to_csv("out.csv")
    with pytest.raises(ValueError, match=r"earlier release.*another path"):
        cw.Crew(jaccard).explain_many([(LEFT, RIGHT)] * 3, path="run.jsonl")
    assert Path("run.jsonl").read_bytes() == saved.read_bytes()


@pytest.mark.parametrize("seed", range(3))
def test_a_noisy_matcher_resumes(seed):
    rng = np.random.default_rng(seed)
    crew = cw.Crew(
        lambda pairs: 0.1 + 0.8 * np.array(jaccard(pairs)) + rng.normal(0, 0.01, len(pairs))
    )
    first = list(crew.explain_many(PAIRS * 3, path="run.jsonl"))
    assert list(crew.explain_many(PAIRS * 4, path="run.jsonl"))[:9] == first


def test_another_model_is_refused_however_small_its_scores():
    cw.Crew(lambda pairs: [1e-6] * len(pairs)).explain_many(PAIRS, path="run.jsonl")
    with pytest.raises(ValueError, match=r"Cannot resume.*another model"):
        cw.Crew(lambda pairs: [5e-5] * len(pairs)).explain_many(PAIRS * 2, path="run.jsonl")


def test_a_saved_pair_that_now_fails_does_not_stop_the_resume():
    cw.Crew(jaccard).explain_many(PAIRS, path="run.jsonl")
    assert len(cw.Crew(Service()).explain_many([*PAIRS, ("x", "y")], path="run.jsonl")) == 4
    with pytest.raises(ValueError, match=r"Cannot resume.*ZeroDivisionError"):
        cw.Crew(lambda pairs: 1 / 0).explain_many([*PAIRS, ("x", "y")], path="run.jsonl")


def test_the_csv_leads_with_the_reasons():
    es = cw.Crew(jaccard).explain_many(PAIRS)
    es.to_csv("out.csv")
    table = pd.read_csv("out.csv").drop_duplicates("row")
    assert list(table)[4:9] == ["outcome", "reason_1", "reason_2", "reason_3", "cluster"]
    assert table["reason_1"].tolist() == [str(e.reasons[0]) for e in es]


@dataclass
class Service:
    api_key: str = KEY

    def __call__(self, pairs):
        if any("f" in left for left, _ in pairs):
            raise ConnectionError(f"refused for {self.api_key}")
        return jaccard(pairs)


@pytest.mark.parametrize("path", [None, "run.jsonl"])
def test_a_pickle_is_data_alone_and_no_error_quotes_the_key(path):
    with pytest.warns(UserWarning, match=r"refused for \*\*\*"):
        es = cw.Crew(Service()).explain_many(PAIRS, path=path)
    content, explanations = pickle.dumps(es), list(es)
    if path:
        assert KEY not in Path(path).read_text()
        Path(path).unlink()
    assert KEY.encode() not in content
    assert b"Service" not in content
    assert list(pickle.loads(content)) == explanations
    assert pickle.loads(content).failures.equals(es.failures)


@pytest.mark.parametrize(
    "message",
    [
        f"401 for url https://example.org/v1?key={KEY}&q=1",
        f"headers were {{'Authorization': 'Bearer {KEY}'}}",
        f"Incorrect API key provided: {KEY}.",
        f"cannot reach postgres://me:{KEY}@example.org/db",
        f"sk-{KEY} has expired",
        repr(Service()),
    ],
)
def test_what_looks_like_a_key_is_masked(message):
    assert KEY not in error_text(OSError(message))
    assert error_text(KeyError("serial_key")) == "KeyError: 'serial_key'"


def test_a_bad_pair_costs_only_its_own_score():
    pairs = PAIRS[::-1] * 3
    with batch_scorer(Service(), batch_size=2, progress=False) as score:
        scores, errors = score(pairs)
    assert list(errors) == np.flatnonzero(np.isnan(scores)).tolist() == [0, 3, 6]
    assert np.delete(scores, list(errors)).tolist() == np.delete(jaccard(pairs), [0, 3, 6]).tolist()


def test_a_broken_matcher_is_not_tried_on_every_pair():
    matcher = Recorder(lambda pairs: 1 / 0)
    with pytest.raises(ValueError, match="ZeroDivisionError"):
        cw.Crew(matcher).explore(PAIRS * 1000)
    assert len(matcher.pairs) < 150


TABLE = pd.DataFrame({"left_id": [1, 2], "right_id": [1, 3], "left_n": "a", "right_n": "a"})


@pytest.mark.parametrize(
    "matcher",
    [
        lambda pairs: [a["id"] == b["id"] for a, b in pairs],
        lambda pairs: [a.get("id") == b.get("id") for a, b in pairs],
        cw.FrameMatcher(
            lambda frame: (frame["left_id"] == frame["right_id"]).fillna(False).tolist()
        ),
    ],
)
def test_a_matcher_that_asks_for_a_dropped_column_is_told_how_to_keep_it(matcher):
    crew = cw.Crew(matcher)
    for method in (crew.explain_many, crew.explore, crew.score):
        with pytest.raises(ValueError, match=r"did not reach the matcher.*keep='id'"):
            method(TABLE)
    es = crew.explain_many(cw.read_pairs(TABLE, keep="id"))
    assert ([e.score for e in es], es.dropped) == ([1, 0], ())


def test_the_result_and_its_file_list_what_was_dropped():
    es = cw.Crew(jaccard).explain_many(TABLE, path="run.jsonl")
    assert es.dropped == es[:1].dropped == cw.load("run.jsonl").dropped == ("left_id", "right_id")


def test_each_crew_of_a_comparison_keeps_its_record_settings():
    first, second = Recorder(), Recorder()
    pairs = [({"name": "a b", "city": "x"}, {"title": "a c", "town": "x"})]
    other = cw.Crew(second, missing=None, attribute_map={"name": "title"}, threshold=0.9)
    both = cw.Crew(first).compare(other, pairs).explain(0)
    for matcher, blank in ((first, ""), (second, None)):
        assert {v for pair in matcher.pairs for r in pair for v in r.values() if not v} == {blank}
    assert [e.values[2].column for e in (both.first, both.second)] == ["title", "name"]
    assert [both.second.settings[name] for name in ("missing", "threshold")] == [None, 0.9]
