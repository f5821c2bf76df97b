import pytest

import crew_widgets as cw
from crew_widgets.cli import main


@pytest.fixture
def folder(tiny, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for part in tiny():
        part.save_pretrained("model")
    cw.demo.pairs(6).to_csv("pairs.csv", sep=";")
    return tmp_path


def test_explain_writes_a_report_of_the_chosen_rows(folder):
    assert (
        main(["explain", "pairs.csv", "--model", "model", "--rows", "1,3-4", "--save", "run.jsonl"])
        == 0
    )
    assert cw.load("run.jsonl").to_frame().id.tolist() == ["1", "3", "4"]
    assert "3 explained pairs" in (folder / "report.html").read_text()


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("none.csv --model model", "no file none.csv"),
        ("pairs.csv --model model --rows 9", "in 0-5"),
        ("pairs.csv --model .", "Could not load"),
        ("pairs.csv --model model.pt", "--base"),
        ("pairs.csv --model model --out pairs.csv", "overwrite"),
        ("pairs.csv --model model --out model/config.json", "overwrite"),
        ("pairs.csv --model model --save pairs.csv", "overwrite"),
        ("pairs.csv --model model --save run.jsonl --out model/../run.jsonl", "overwrite"),
        ("pairs.csv --model model --sep ab", "--sep must be one"),
        ("pairs.csv --model model --out no/report.html", "folder that exists"),
    ],
)
def test_errors_take_one_line(folder, capsys, arguments, cause):
    capsys.readouterr()
    assert main(["explain", *arguments.split()]) == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert cause in line


def test_a_failed_row_is_named_by_its_number_in_the_file(folder, capsys):
    pairs = cw.demo.pairs(6)
    pairs.loc[4, "left_title"] = "word " * 6000
    pairs.to_csv("pairs.csv", sep="~", index=False)
    assert main(["explain", "pairs.csv", "--model", "model", "--rows", "3-4", "--sep", "~"]) == 1
    assert "Row 4:" in capsys.readouterr().err
    assert " 4 failed" in (folder / "report.html").read_text()


def test_diagnose_prints_its_result_and_writes_a_report(folder, capsys):
    assert main(["diagnose", "pairs.csv", "--model", "model", "--max-calls", "50"]) == 0
    headline = capsys.readouterr().out.splitlines()[0]
    assert "in 6 pairs" in headline
    assert headline in (folder / "diagnosis.html").read_text()
    assert main(["diagnose", "pairs.csv", "--model", "model", "--no-label"]) == 1
    assert "--label" in capsys.readouterr().err


def test_the_demo_matcher_has_learnt_and_the_demo_explains_both_verdicts(tmp_path):
    pairs = cw.demo.pairs()
    assert ((cw.Crew(cw.demo.matcher()).score(pairs) >= 0.5) == pairs.label).mean() > 0.85
    assert main(["demo", "--out", str(tmp_path / "page.html")]) == 0
    page = (tmp_path / "page.html").read_text()
    assert ">MATCH<" in page
    assert ">NON-MATCH<" in page
