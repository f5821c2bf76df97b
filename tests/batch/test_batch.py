import csv
import os
import subprocess
import sys
import time
from pathlib import Path

import pandas as pd
import pytest
from distributed import Client
from sklearn.linear_model import LogisticRegression
from toys import LEFT, RIGHT, Recorder, jaccard, same_time, words

import crew_widgets as cw

PAIRS = cw.demo.pairs(8)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "run.jsonl"


@pytest.fixture(scope="module")
def expected():
    return [cw.Crew(jaccard).explain(*pair) for pair in cw.records_of(PAIRS)]


def test_results_do_not_depend_on_position_or_storage(path, expected):
    assert list(cw.Crew(jaccard).explain_many(PAIRS[::-1])) == expected[::-1]
    assert list(cw.Crew(jaccard).explain_many(PAIRS, path=path)) == list(cw.load(path)) == expected
    assert list(cw.load(path)[2:4]) == expected[2:4]


@pytest.mark.parametrize("cut", [1, 200, -30])
def test_a_half_written_line_loses_only_itself(path, expected, cut):
    cw.Crew(jaccard).explain_many(PAIRS[:6], path=path)
    path.write_bytes(path.read_bytes()[:-cut])
    matcher = Recorder()
    assert list(cw.Crew(matcher).explain_many(PAIRS, path=path)) == list(cw.load(path)) == expected
    finished = {1: 6, 200: 5, -30: 0}[cut]
    assert len(matcher.pairs) - sum(e.n_calls for e in expected[finished:]) in range(
        finished, 6 * finished + 1
    )


def test_a_killed_run_resumes(path, expected):
    code = f"""
import time, crew_widgets as cw
from toys import jaccard
def hanging(pairs):
    if __import__("os").path.exists({str(path)!r}) and open({str(path)!r}).read().count("\\n") > 3:
        time.sleep(600)
    return jaccard(pairs)
cw.Crew(hanging).explain_many(cw.demo.pairs(8), path={str(path)!r})
"""
    with subprocess.Popen([sys.executable, "-c", code], cwd=Path(__file__).parents[1]) as process:
        while process.poll() is None and not (path.exists() and path.read_text().count("\n") > 3):
            time.sleep(0.05)
        process.kill()
    assert len(cw.load(path)) == 3
    assert list(cw.Crew(jaccard).explain_many(PAIRS, path=path)) == expected


@pytest.mark.parametrize(
    ("crew", "pairs", "cause"),
    [
        (cw.Crew(jaccard, seed=1), PAIRS, "seed=0, not 1"),
        (cw.Crew(jaccard), PAIRS[1:], "other pairs"),
        (cw.Crew(lambda pairs: [0.9 * s for s in jaccard(pairs)]), PAIRS, "another model"),
    ],
)
def test_a_run_never_mixes(path, crew, pairs, cause):
    cw.Crew(jaccard).explain_many(PAIRS[:3], path=path)
    before = path.read_bytes()
    with pytest.raises(ValueError, match=cause):
        crew.explain_many(pairs, path=path)
    assert path.read_bytes() == before


@pytest.mark.parametrize("content", ["my notes", '{"a": 1}\n', "\n\nnotes"])
def test_a_foreign_file_is_left_alone(path, content):
    path.write_text(content)
    with pytest.raises(ValueError, match="another path"):
        cw.Crew(jaccard).explain_many(PAIRS, path=path)
    assert path.read_text() == content


def test_a_run_with_objects_as_values_resumes(path):
    crew = cw.Crew(lambda pairs: [0.9 if isinstance(a["tags"], list) else 0.1 for a, _ in pairs])
    pairs = [({"tags": ["a", "b"]}, {"tags": "a"})] * 2
    crew.explain_many(pairs[:1], path=path)
    assert [e.score for e in crew.explain_many(pairs, path=path)] == [0.9, 0.9]


def test_corrected_labels_reach_the_file(path):
    cw.Crew(jaccard).explain_many(PAIRS, path=path)
    cw.Crew(jaccard).explain_many(PAIRS.assign(label=1), path=path)
    assert cw.load(path).to_frame().label.tolist() == [1] * 8


def test_failures_are_recorded_and_tried_again(path):
    def picky(pairs):
        if any("bad" in left for left, _ in pairs):
            raise KeyError("no such product")
        return jaccard(pairs)

    pairs = [("bad", "x")] * 6 + [("a b", "a")] * 2
    with pytest.warns(UserWarning, match="6 of 8 pairs failed"):
        assert len(cw.Crew(picky).explain_many(pairs, path=path)) == 2
    assert "no such product" in cw.load(path).failures.error[5]
    assert len(cw.Crew(jaccard).explain_many(pairs, path=path)) == 8


def test_a_broken_matcher_stops_the_run_at_once(path):
    matcher = Recorder(lambda pairs: 1 / 0)
    with pytest.raises(ValueError, match="ZeroDivisionError"):
        cw.Crew(matcher).explain_many(cw.demo.pairs(500), path=path)
    assert len(matcher.batches) == 5
    assert not path.exists()


def test_dask_equals_a_local_run_when_a_worker_dies(tmp_path, path, expected):
    fatal = cw.records_of(PAIRS)[4]

    class Mortal:
        def __call__(self, pairs):
            if fatal in pairs and not (tmp_path / "died").exists():
                (tmp_path / "died").touch()
                os._exit(1)
            return jaccard(pairs)

        def __setstate__(self, state):
            with (tmp_path / "arrivals").open("a") as log:
                print(os.getpid(), file=log)

        def __getstate__(self):
            return True

    options = {"n_workers": 2, "threads_per_worker": 1, "dashboard_address": None}
    with Client(host="127.0.0.1", **options) as client:
        assert list(cw.Crew(jaccard).explain_many(PAIRS, client=client)) == expected
        assert list(cw.Crew(Mortal()).explain_many(PAIRS, path=path, client=client)) == expected
    assert (tmp_path / "died").exists()
    on_workers = [
        pid for pid in (tmp_path / "arrivals").read_text().split() if int(pid) != os.getpid()
    ]
    assert 2 <= len(on_workers) == len(set(on_workers))


def test_the_summary_exposes_a_planted_shortcut():
    pairs = cw.demo.pairs(120)
    pairs = pairs.assign(left_batch="b1", right_batch=pairs.label.map({1: "b1", 0: "b2"}))

    def features(records):
        return [[jaccard([(a[name], b[name])])[0] for name in a] for a, b in records]

    model = LogisticRegression().fit(features(cw.records_of(pairs)), pairs.label)
    es = cw.Crew(lambda records: model.predict_proba(features(records))).explain_many(pairs[:20])
    summary = es.summary()
    assert summary.attributes.attribute[0] == "batch"
    assert summary.words.word[0] == summary.clusters.cluster[0] == "b1"
    assert "b1" in words(es[summary.words.examples[0][0]].right)
    assert set(summary.words.outcome) == {"all", "true positive", "true negative"}


def test_the_error_filter_goes_by_the_threshold():
    pairs = pd.DataFrame(
        {"left_s": ["0.9", "0.85", "0.6", "0.1"], "right_s": "x", "label": [1, 0, 1, 0]}
    )
    crew = cw.Crew(lambda found: [float(left["s"] or 0) for left, _ in found], threshold=0.8)
    es = crew.explain_many(pairs)
    assert es.to_frame().outcome.tolist()[1:3] == ["false positive", "false negative"]
    for explorer in (es.widget(), crew.explore(pairs)):
        assert [at for at in range(4) if "errors" in explorer._pairs.row(at).filters] == [1, 2]


def test_scored_pairs_are_explained_when_selected(expected):
    matcher = Recorder()
    explorer = cw.Crew(matcher).explore(PAIRS)
    assert len(matcher.pairs) == 8
    explorer.selected = 3
    assert explorer.explanation == expected[3]


def test_two_matchers_share_their_clusters():
    pairs = [(LEFT, LEFT), ({**LEFT, "time": "1:00"}, LEFT), (LEFT, RIGHT)]
    comparison = cw.Crew(jaccard, weighter="shap").compare(
        same_time, pairs, names=("words", "time")
    )
    assert comparison.disagreements.index.tolist() == [1]
    both = comparison.explain(0)
    assert {c.indices for c in both.first.clusters} == {c.indices for c in both.second.clusters}
    table = both.to_frame()
    assert table[["words", "time"]].sum().tolist() == pytest.approx([1, 0.8])
    assert "5:49" in table.left[table.time.idxmax()]
    lines = [line.split() for line in repr(both).splitlines()]
    assert (lines[0], len(lines)) == (["words", "time"], 4 + len(table))
    assert [float(x) for x in lines[2][:2]] == pytest.approx(
        [both.first.score, both.second.score], abs=0.005
    )
    assert float(lines[4][1]) == pytest.approx(table.time.max(), abs=0.005)
    explorer = comparison.widget()
    explorer.selected = 1
    assert "NON-MATCH" in explorer._markup


def test_csv_keeps_formulas_inert(tmp_path):
    cw.Crew(jaccard).explain_many([("=SUM(A1)", "@x"), ("a", "a -1+2")]).to_csv(
        tmp_path / "out.csv"
    )
    rows = list(csv.DictReader((tmp_path / "out.csv").read_text(encoding="utf-8-sig").splitlines()))
    texts = [row[side] for row in rows for side in ("left", "right")]
    assert "'=SUM(A1)" in texts
    assert not any(text.startswith(tuple("=+-@")) for text in texts)
    assert min(float(row["weight"]) for row in rows) < 0
