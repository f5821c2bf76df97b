"""The exported report of many pairs, in a real browser."""

from page_checks import show
from playwright.sync_api import expect
from toys import jaccard

import crew_widgets as cw


def test_the_report_filters_sorts_searches_and_opens_pairs(page):
    pairs = cw.demo.pairs(30)
    es = cw.Crew(jaccard, threshold=0.2).explain_many(pairs)
    table, rows = es.to_frame(), page.locator("[data-rows] tr")
    show(page, es.to_html())
    page.get_by_role("button", name="Next").click()
    expect(page.locator("[data-count]")).to_have_text("13–24 of 30")
    page.get_by_label("Filter").select_option("false positive")
    expect(page.locator("[data-count]")).to_contain_text(
        f"of {(table.outcome == 'false positive').sum()}"
    )
    page.get_by_label("Filter").select_option("all")
    page.get_by_label("Sort").select_option("highest score")
    rows.first.click()
    expect(page.locator("[data-detail] .crew-head")).to_contain_text(f"{table.score.max():.3f}")
    page.get_by_role("searchbox").fill(pairs.left_model[5].lower())
    expect(rows).to_have_count(pairs.left_model.tolist().count(pairs.left_model[5]))
    page.locator(".crew-link:visible").first.click()
    example = es[es.summary().attributes.examples[0][0]]
    expect(page.locator("[data-detail] .crew-head")).to_contain_text(f"{example.score:.3f}")
    assert not page.errors
