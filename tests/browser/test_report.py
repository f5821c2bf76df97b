"""The exported pages of many pairs, in a real browser."""

import re
from functools import cache
from pathlib import Path

import pandas as pd
import pytest
from page_checks import HOSTILE, LOWEST_CONTRAST, show
from playwright.sync_api import expect
from toys import jaccard

import crew_widgets as cw
from crew_widgets.views.listing import NEAR
from crew_widgets.views.wording import lead

THRESHOLD = 0.2
OVERFLOWING = """root => [...root.querySelectorAll("*")].filter(node => node.checkVisibility()
  && node.getBoundingClientRect().right > root.getBoundingClientRect().right + 1).length"""


@cache
def explained():
    pairs = cw.demo.pairs(30)
    return pairs, cw.Crew(jaccard, threshold=THRESHOLD, progress=False).explain_many(pairs)


@cache
def report():
    return explained()[1].to_html()


def listed(page):
    """The positions on every page of the list."""
    found, turn = [], page.get_by_label("Next page")
    while True:
        found += page.locator("[data-row]").evaluate_all("rows => rows.map(r => +r.dataset.row)")
        if turn.is_disabled():
            return found
        turn.click()


def expect_pair(page, position):
    table = explained()[1].to_frame()
    expect(page.locator('[aria-current="true"]')).to_have_attribute("data-row", str(position))
    expect(page.locator("[data-about] b")).to_have_text(f"Pair {table.id[position]}")
    expect(page.locator("[data-detail] .crew-score")).to_have_text(f"{table.score[position]:.3f}")


def test_filters_sorts_and_searches_list_what_pandas_finds(page):
    pairs, es = explained()
    table = es.to_frame()
    show(page, report())
    expect(page.locator("[data-count]")).to_have_text("1–12 of 30")
    distance = (table.score - THRESHOLD).abs()
    for name, wanted, sort, key in [
        ("all", table.row >= 0, "highest score", -table.score),
        ("errors", table.outcome.str.startswith("false"), "lowest score", table.score),
        ("near the threshold", distance <= NEAR, "nearest the threshold", distance),
        ("true positive", table.outcome == "true positive", "position", table.row),
    ]:
        page.get_by_label("Filter").select_option(name)
        page.get_by_label("Sort").select_option(sort)
        assert listed(page) == key[wanted].sort_values(kind="stable").index.tolist() != []
    page.get_by_label("Filter").select_option("all")
    page.get_by_role("searchbox").fill(f" {pairs.left_model[5].upper()} ")
    assert listed(page) == [
        at for at, model in enumerate(pairs.left_model) if model == pairs.left_model[5]
    ]


def test_errors_are_those_at_the_crews_threshold(page):
    rows = [("a", "a", 1), ("a", "a", 0), ("a b", "a b c", 1), ("a b", "a b c", 0)]
    pairs = pd.DataFrame(rows, columns=["left_t", "right_t", "label"])
    show(page, cw.Crew(jaccard, threshold=0.8).explain_many(pairs).to_html())
    page.get_by_label("Filter").select_option("errors")
    assert listed(page) == [1, 2]


def test_a_row_has_its_reason_and_the_pane_its_id_label_and_outcome(page):
    es = explained()[1]
    show(page, report())
    row = page.locator('[data-row="3"]')
    reason = row.locator(".crew-because").text_content()
    assert reason
    assert lead(es[3])[0].startswith(reason)
    row.click()
    expect_pair(page, 3)
    facts = es.to_frame().iloc[3]
    label = "match" if facts.label else "non-match"
    expect(page.locator("[data-about]")).to_contain_text(f"labelled a {label} · {facts.outcome}")


def test_the_summary_follows_the_filter_and_the_search(page):
    def expect_summary(es, outcome):
        for table, kind in zip(
            es.summary(), ["Attribute", "Recurring word", "Recurring cluster"], strict=True
        ):
            first = table[table.outcome == outcome].iloc[0]
            shown = first.strength if kind == "Attribute" else first.weight
            line = page.get_by_role("table", name=kind, exact=True).locator("tbody tr").first
            expect(line.locator(".crew-number")).to_have_text(
                [re.compile(f"{abs(shown):.3f}$"), str(first.pairs)]
            )

    pairs, es = explained()
    show(page, report())
    expect_summary(es, "all")
    page.get_by_label("Filter").select_option("true positive")
    expect_summary(es, "true positive")
    page.get_by_label("Filter").select_option("all")
    page.get_by_role("searchbox").fill(pairs.left_brand.mode()[0])
    rows = listed(page)
    assert 1 < len(rows) < len(es)
    found = cw.Crew(jaccard, threshold=THRESHOLD).explain_many(pairs.iloc[rows])
    expect_summary(found, "all")
    page.locator("[data-summary] button").first.click()
    expect_pair(page, rows[found.summary().attributes.examples[0][0]])


def test_a_recurring_cluster_reads_in_order(page):
    crew = cw.Crew(jaccard, schema=100)
    es = crew.explain_many([("york new", "york new"), ("New York", "new york")])
    show(page, es.to_html())
    expect(page.get_by_label("Recurring cluster").get_by_role("button")).to_have_text("york new")
    assert es.summary().clusters[["cluster", "pairs"]].iloc[0].tolist() == ["york new", 2]


def test_back_and_reload_restore_the_list_and_the_pair_together(page, tmp_path):
    (path := tmp_path / "report.html").write_text(report(), encoding="utf-8")
    (other := tmp_path / "other.html").write_text("elsewhere")
    table = explained()[1].to_frame()
    errors = table[table.outcome.str.startswith("false")].index.tolist()
    page.goto(path.as_uri())
    page.get_by_label("Filter").select_option("errors")
    for position in errors[:2]:
        page.locator(f'[data-row="{position}"]').click()
    page.goto(other.as_uri())
    for move, position in [
        (page.go_back, 1),
        (page.reload, 1),
        (page.go_back, 0),
        (page.go_forward, 1),
    ]:
        move()
        expect_pair(page, errors[position])
        expect(page.get_by_label("Filter")).to_have_value("errors")
        expect(page.locator("[data-count]")).to_contain_text(f"of {len(errors)}")


@pytest.mark.parametrize(
    ("width", "scheme"), [(1280, "light"), (800, "dark"), (600, "light"), (390, "dark")]
)
def test_the_layout_fits(page, width, scheme):
    page.set_viewport_size({"width": width, "height": 900})
    page.emulate_media(color_scheme=scheme)
    show(page, report())
    expect_pair(page, 0)
    rows, pane, text, turn = (
        page.locator(selector).first.bounding_box()
        for selector in ("[data-rows]", "[data-pane]", ".crew-text", '[data-turn="1"]')
    )
    # 800 px is what JupyterLab leaves a cell in a window of 1,280.
    assert (pane["x"] > rows["x"] + rows["width"]) == (width >= 800)
    assert turn["x"] + turn["width"] <= rows["x"] + rows["width"] + 1
    assert text["width"] > 220
    assert page.locator("[data-explorer]").evaluate(OVERFLOWING) == 0
    assert page.locator("[data-explorer]").evaluate(LOWEST_CONTRAST) >= 4.5


def test_text_stays_text(page):
    pairs = pd.DataFrame({"left_t": [HOSTILE] * 2, "right_t": ["x", HOSTILE]}, index=[HOSTILE, "b"])
    show(page, cw.Crew(jaccard).explain_many(pairs).to_html())
    expect(page.locator(".crew-text").first).to_have_text(HOSTILE)
    expect(page.locator("[data-about] b")).to_have_text(f"Pair {HOSTILE}")
    assert page.locator("img").count() == 0


def test_axe_finds_nothing_serious(page):
    show(page, report())
    expect_pair(page, 0)
    page.add_script_tag(path=Path(__file__).parents[2] / "node_modules/axe-core/axe.min.js")
    found = page.evaluate("axe.run()")["violations"]
    assert not [
        (v["id"], v["nodes"][0]["html"]) for v in found if v["impact"] in ("serious", "critical")
    ]


def test_no_pairs(page):
    show(page, explained()[1][:0].to_html())
    expect(page.locator("[data-count]")).to_have_text("No pair fits.")
