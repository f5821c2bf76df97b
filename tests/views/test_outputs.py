"""What the views give, where no browser is needed to tell."""

import html
import io
import re
import warnings
from dataclasses import replace
from difflib import SequenceMatcher
from pathlib import Path

import matplotlib
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from IPython.core.formatters import DisplayFormatter
from matplotlib.text import Text
from toys import LEFT, RIGHT, additive, jaccard
from view_examples import explained, saturated, short

import crew_widgets as cw
from crew_widgets.core.explanation import Attribute
from crew_widgets.views import fonts, layout
from crew_widgets.views.records import Sheet
from crew_widgets.views.templating import STATIC
from crew_widgets.views.what_if import WhatIf
from crew_widgets.views.wording import score_text


def read(markup):
    return html.unescape(re.sub(r"<style>.*?</style>|<[^>]*>", "", markup))


def written_on(figure):
    return "\n".join(text.get_text() for text in [*figure.texts, *figure.findobj(Text)])


VIEWS = {
    "print": str,
    "static": lambda e: read(e.to_html()),
    "widget": lambda e: read(e.widget()._markup),
    "plot": lambda e: written_on(e.plot()),
}
every_view = pytest.mark.parametrize("text_of", VIEWS.values(), ids=VIEWS)


@every_view
def test_the_reasons_lead(text_of):
    text = text_of(e := short())
    assert text.index("NON-MATCH") < text.index(str(e.reasons[0])) < text.index("Stars Come Out")


@every_view
def test_nothing_moves_the_score_is_said_only_where_reasons_were_sought(text_of):
    unsought = explained(lambda pairs: [0.3] * len(pairs), LEFT, RIGHT, {})
    sought = replace(unsought, attributes=(Attribute("title", 0.0, 0.3),))
    assert "nothing that was tried moves the score" in text_of(sought)
    assert "moves the score" not in text_of(unsought)
    moved = replace(unsought, attributes=(Attribute("title", 2.0, 0.1),))
    assert "No reason found." in text_of(moved)
    old = cw.load(Path(__file__).parents[1] / "saved/explanation-1.json")
    assert "moves the score" not in text_of(old)


@every_view
def test_saturated_clusters_are_shown_by_their_bits(text_of):
    text = text_of(saturated())
    assert all(part in text for part in ("0.00002", "−9.5", "+6.2"))
    assert not re.search(r"0\.000\b", text)


@pytest.mark.parametrize("view", ["print", "static", "widget"])
def test_bits_interactions_and_caveats_are_shown(view):
    e = replace(short(), held="left")
    text = VIEWS[view](e)
    assert all(part in text for part in ("+1.3", "−0.5", str(e.interactions[0]), e.caveats[0]))


def test_at_most_seven_clusters_are_marked_and_none_that_may_be_zero():
    e = explained(jaccard, "a b c d e", "f g h i j", dict.fromkeys("abcdefghij", 0.3))
    unsure, slight = (
        replace(e.clusters[1], interval=(-0.1, 0.7)),
        {"weight": 0.01, "interval": None},
    )
    clusters = (e.clusters[0], unsure, replace(e.clusters[2], **slight), *e.clusters[3:])
    assert layout.marked(replace(e, clusters=clusters)) == [0, 3, 4, 5, 6, 7, 8]


@given(st.floats(0, 1), st.floats(-1e-3, 1e-3))
def test_a_score_reads_as_its_verdict(threshold, gap):
    score = min(max(threshold + gap, 0), 1)
    text = score_text(score, threshold)
    assert (float(text.lstrip("<>")) >= threshold) == (score >= threshold) or text[0] in "<>"
    assert float(text.lstrip("<>")) == pytest.approx(score, abs=5.01e-4)


def test_a_large_cluster_is_listed_but_does_not_paint_the_records():
    many = " ".join(f"w{n}" for n in range(60))
    e = explained(jaccard, f"a {many} b", "c", {"a": 0.4, many: -0.2, "b": 0.1}, weighter="mean")
    assert (Sheet(e).marked, Sheet(e).painted) == ([0, 1, 2], [0, 2])


def test_a_score_is_never_rounded_to_certainty():
    texts = [score_text(score, 0.5) for score in (0, 1e-9, 0.0002, 0.25, 0.99996, 1 - 1e-9, 1)]
    assert texts == ["0.000", "<0.000001", "0.0002", "0.250", "0.99996", ">0.999999", "1.000"]


def test_the_attribute_frame_has_a_row_for_each_attribute():
    e = cw.Crew(additive({"Mason": 0.4}, 0.1)).explain(LEFT, {**RIGHT, "year": None})
    frame = replace(e, attributes=(Attribute("title", 3.17, 0.1),)).to_frame("attributes")
    assert frame.attribute.tolist() == ["title", "genre", "time", "year"]
    assert frame.weight.tolist() == pytest.approx([0.4, 0, 0, 0], abs=0.03)
    assert frame.loc[0, ["bits", "score_without"]].tolist() == [3.17, 0.1]
    assert frame.loc[1:, ["bits", "score_without"]].isna().all(axis=None)
    assert saturated().to_frame().bits[0] == -9.5


def test_a_written_page_is_its_markup_and_shows_as_a_link(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    page = short().to_html("a <b>.html")
    assert page == Path("a <b>.html").read_text(encoding="utf-8")
    assert DisplayFormatter().format(page)[0] == {
        "text/plain": "Wrote a <b>.html",
        "text/html": 'Wrote <a href="a%20%3Cb%3E.html" target="_blank">a &lt;b&gt;.html</a>',
    }


def test_the_figure_draws_prices_as_text():
    figure = explained(jaccard, "$5.99_^ {", "$6.49", {"$5.99_^ { $6.49": 0.2}).plot()
    figure.savefig(io.BytesIO())
    assert figure.axes[0].get_yticklabels()[0].get_text() == "$5.99_^ { / $6.49"


def drawn(e):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        (figure := e.plot()).savefig(io.BytesIO())
    told = [str(w.message) for w in caught if w.category is UserWarning]
    return figure.axes[0].get_yticklabels()[0].get_text(), told


def test_the_figure_finds_a_font_for_chinese_or_warns_once(monkeypatch):
    e = explained(jaccard, "北京大学", "北京大學", {"北 京 大 学 學": 0.2})
    families = list(matplotlib.rcParams["font.family"])
    assert drawn(e) == ("北京大学 / 北京大學", [])
    assert matplotlib.rcParams["font.family"] == families
    monkeypatch.setattr(fonts, "_installed", list)
    label, (warning,) = drawn(e)
    assert label == "???? / ????"
    assert "Install a font" in warning


def test_script_and_styles_are_small():
    assert sum(path.stat().st_size for path in STATIC.iterdir()) < 50_000


def test_a_pin_must_name_a_cluster():
    with pytest.raises(ValueError, match="pinned"):
        short().widget().pinned = 99


def test_a_changed_model_is_told_from_a_noisy_one():
    rng, shift = np.random.default_rng(0), {}

    def matcher(pairs):
        scores = jaccard(pairs) + rng.normal([shift.get(b["title"], 0) for _, b in pairs], 0.005)
        return scores.clip(0, 1)

    e = short(matcher)
    undone = {3: e.reasons[0].values[3]}
    assert [e.live.what_if(e, [], undone) for _ in range(20)] == pytest.approx([0.6] * 20, abs=0.03)
    shift[LEFT["title"]] = 0.3  # the intact pair scores as before, and the reason does not
    with pytest.raises(ValueError, match="The model has changed"):
        e.live.what_if(e, [], undone)


@pytest.mark.parametrize(
    "pair",
    [
        (LEFT, {**RIGHT, "genre": None}),
        ("sony  bravia tv", "sony walkman"),
        (
            {"a": {"city": "York", "tel": ["1"]}, "n": 3},
            {"a": {"city": "Hull", "tel": []}, "n": 4.5},
        ),
    ],
)
def test_each_real_reason_gets_its_own_score_when_tried(pair):
    e = cw.Crew(lambda pairs: [SequenceMatcher(None, *map(str, p)).ratio() for p in pairs]).explain(
        *pair
    )
    assert e.reasons
    what_if = WhatIf(e)
    for reason in e.reasons:
        edits = what_if.trial(reason, reason.score)["edits"]
        assert what_if.score({"removed": [], "edits": edits}) == what_if.outcome(reason.score)
