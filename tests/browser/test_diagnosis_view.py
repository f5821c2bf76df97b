"""A diagnosis as a page, a widget and a cell's output."""

import pickle

import numpy as np
import pandas as pd
import pytest
from page_checks import HOSTILE, LOWEST_CONTRAST, show
from playwright.sync_api import expect
from toys import Recorder
from widget_host import Host

import crew_widgets as cw

BRAND = "<b>brand</b>"


def trusts_a_blank(pairs):
    brands = [(left[BRAND], right[BRAND]) for left, right in pairs]
    return [0.9 if left == right or not (left and right) else 0.1 for left, right in brands]


@pytest.fixture(scope="module")
def found():
    """Every tenth pair is a false match, through its blank brand."""
    rows = np.arange(300)
    label = rows % 2
    right = [f"make{row}" if label[row] else f"other{row}" if row % 10 else "" for row in rows]
    pairs = pd.DataFrame({f"left_{BRAND}": [f"make{row}" for row in rows], f"right_{BRAND}": right})
    pairs = pairs.assign(left_note=HOSTILE, right_note=HOSTILE, label=label)
    matcher = Recorder(trusts_a_blank)
    d = cw.Crew(matcher, progress=False).diagnose(pairs)
    assert sorted(d.findings[0].rows) == list(range(0, 300, 10))
    return d, matcher


def expect_a_click_to_list_its_pairs(page, finding):
    page.get_by_label("Filter").select_option("true positive")
    page.get_by_role("button", name=finding.statement).click()
    expect(page.locator("[data-count]")).to_contain_text("of 30")
    page.evaluate("tell('change:selected')")  # this host does not do so itself
    expect(page.locator("[data-about] b")).to_have_text(f"Pair {finding.rows[0]}")
    listed = page.locator(".crew-id").all_text_contents()
    assert str(finding.rows[0]) in listed
    assert set(map(int, listed)) <= set(finding.rows)


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_the_report_proves_a_finding_without_the_model(page, found, scheme):
    d, matcher = found
    calls = len(matcher.pairs)
    page.emulate_media(color_scheme=scheme)
    show(page, d.to_html())
    assert len(matcher.pairs) == calls
    expect(page.get_by_label("Filter")).to_have_value("errors")
    findings, pairs = (page.get_by_role("group", name=n, exact=True) for n in ("Findings", "Pairs"))
    assert findings.bounding_box()["y"] < pairs.bounding_box()["y"]
    page.get_by_label("Filter").select_option("all")
    page.get_by_role("searchbox").fill("nothing of the kind")
    page.get_by_role("button", name=d.findings[0].statement).click()
    expect(page.locator("[data-count]")).to_contain_text("of 30")
    undone = d.findings[0].undo(*d.pairs[d.findings[0].rows[0]])
    expect(page.locator(".crew-proof").first).to_contain_text("0.100, a non-match")
    expect(page.locator(".crew-proof").first).to_contain_text(
        f"right {BRAND} then reads “{undone[1][BRAND]}”"
    )
    expect(page.locator(".crew-because").first).to_have_text(d.findings[0].statement)
    expect(page.locator("[data-detail]")).to_contain_text(HOSTILE)
    assert page.locator("[data-explorer]").evaluate(LOWEST_CONTRAST) >= 4.5


def test_the_widget_lists_a_findings_pairs_and_explains_one(page, found):
    d, _ = found
    widget = d.widget()
    host = Host(page, widget)
    expect(page.locator("[data-partial]")).to_contain_text("Only 48 of the 300")
    host.answer()
    expect(page.locator("[data-partial]")).to_be_hidden()
    expect_a_click_to_list_its_pairs(page, d.findings[0])
    widget.selected = 10
    assert widget.explanation.reasons[0].kind == "blank"
    assert "0.100, a non-match" in widget._shown["preface"]


def test_without_its_model_the_widget_shows_the_records(found):
    widget = pickle.loads(pickle.dumps(found[0])).widget()
    widget.selected = 10
    assert widget.explanation is None
    assert "make10" in widget._markup
    assert "Try again" not in widget._markup


def test_a_bare_diagnosis_needs_no_script(page, found):
    d, _ = found
    html = d._repr_html_()
    assert "<script" not in html
    show(page, html)
    first = page.get_by_text(f"make{d.findings[0].rows[0]} ").first
    expect(first).to_be_hidden()
    page.get_by_text(d.findings[0].statement).first.click()
    expect(first).to_be_visible()
