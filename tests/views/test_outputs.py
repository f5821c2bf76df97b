"""What the views give, where no browser is needed to tell."""

import io
from dataclasses import replace

import pytest
from toys import LEFT, RIGHT, additive, jaccard, same_time

import crew_widgets as cw
from crew_widgets.core.explanation import Attribute
from crew_widgets.views.pages import STATIC


def test_the_attribute_frame_has_a_row_for_each_attribute():
    e = cw.Crew(additive({"Mason": 0.4}, 0.1)).explain(LEFT, {**RIGHT, "year": None})
    frame = replace(e, attributes=(Attribute("title", 3.17, 0.1),)).to_frame("attributes")
    assert frame.attribute.tolist() == ["title", "genre", "time", "year"]
    assert frame.weight.tolist() == pytest.approx([0.4, 0, 0, 0], abs=0.03)
    assert frame.loc[0, ["bits", "score_without"]].tolist() == [3.17, 0.1]
    assert frame.loc[1:, ["bits", "score_without"]].isna().all(axis=None)


def test_the_figure_draws_prices_as_text():
    e = cw.Crew(jaccard, offset=-5).explain("$5.99_^ {", "$6.49")
    figure = e.plot()
    figure.savefig(io.BytesIO())
    assert figure.axes[0].get_yticklabels()[0].get_text() == "$5.99_^ { / $6.49"


def test_script_and_styles_are_small():
    assert sum(path.stat().st_size for path in STATIC.iterdir()) < 50_000


def test_widget_replies_carry_the_models_score_or_its_error():
    def fussy(pairs):
        if any(left["time"] == "boom" for left, _ in pairs):
            raise RuntimeError("no such time")
        return same_time(pairs)

    widget, replies = cw.Crew(fussy).explain(LEFT, RIGHT).widget(), []
    widget.send = replies.append
    for text in ("4:08", "boom"):
        widget._answer(
            widget, {"id": 1, "kind": "what-if", "removed": [], "texts": {"2": text}}, []
        )
    assert replies == [
        {"id": 1, "text": "0.900: MATCH"},
        {"id": 1, "error": "RuntimeError: no such time"},
    ]
    with pytest.raises(ValueError, match="pinned"):
        widget.pinned = 99


def test_an_edit_keeps_removed_words_removed():
    e = cw.Crew(jaccard).explain("a b c", "a b d")
    assert e.live.what_if(e, [0], {0: "a b d"}) == pytest.approx(2 / 3)
