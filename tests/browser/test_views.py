"""The exported pages and the static view, in a real browser."""

import re

import pytest
from page_checks import HOSTILE, LOWEST_CONTRAST, show
from playwright.sync_api import expect
from toys import LEFT, RIGHT, additive, jaccard, without

import crew_widgets as cw

PILLS = '[data-level="clusters"] .crew-pill'


def value_texts(page):
    return page.locator('[data-level="clusters"] .crew-value').evaluate_all(
        "cells => cells.map(c => { c = c.cloneNode(true);"
        "c.querySelectorAll('sup').forEach(s => s.remove()); return c.textContent })"
    )


@pytest.fixture(scope="module")
def e():
    return cw.Crew(jaccard, weighter="shap").explain(LEFT, RIGHT, counterfactual=True)


def test_hover_pin_and_stored_what_if(page, e):
    show(page, e.to_html(interactive=True))
    rank = e.labels[0]
    page.locator(PILLS).first.hover()
    linked = page.locator(".crew-linked")
    assert set(linked.evaluate_all("all => all.map(x => x.dataset.group)")) == {str(rank)}
    assert linked.count() >= 3  # both records, and the table
    page.locator(PILLS).first.click()
    expect(page.locator(f'[data-why="{rank}"]')).to_contain_text("Semantic")
    expect(page.locator("[data-why]:visible")).to_have_count(1)

    page.get_by_label("Keep cluster 1", exact=True).uncheck()
    expect(page.get_by_role("status")).to_contain_text(f"{jaccard([without(e, [0])])[0]:.3f}")
    page.get_by_label("Keep cluster 2", exact=True).uncheck()
    expect(page.get_by_role("status")).to_contain_text("needs the live model")
    page.get_by_role("button", name="Apply").click()
    expect(page.get_by_role("status")).to_contain_text(f"{e.counterfactual.score:.3f}: MATCH")
    page.get_by_role("button", name="Reset").click()
    expect(page.locator(".crew-removed")).to_have_count(0)


def test_levels_waterfall_and_keyboard(page, e):
    show(page, e.to_html(interactive=True))
    page.get_by_label("Pin cluster 1", exact=True).focus()
    page.keyboard.press("ArrowDown")
    page.keyboard.press("Enter")
    expect(page.get_by_label("Pin cluster 2", exact=True)).to_have_attribute("aria-pressed", "true")
    expect(page.locator(f"{PILLS}.crew-linked").first).to_have_attribute("data-group", "1")
    page.keyboard.press("Escape")
    expect(page.locator(".crew-pinned")).to_have_count(0)
    page.get_by_text("Waterfall:").click()
    expect(page.locator("[data-waterfall] td").last).to_have_text(f"{e.score:.3f}")
    page.get_by_role("button", name="Words").click()
    expect(page.locator(".crew-records .crew-pill:visible")).to_have_count(len(e.words))
    page.get_by_role("button", name="Attributes").click()
    expect(page.locator(".crew-ranking tbody tr:visible")).to_have_count(3)
    assert "Waterfall" not in cw.Crew(jaccard).explain(LEFT, RIGHT).to_html()


@pytest.mark.parametrize(
    "text", [HOSTILE, "北京大学 हिन्दी किताब 👨‍👩‍👧 a  b\nc", "تلفاز KDL-40V2500 أسود"]
)
@pytest.mark.parametrize("view", ["static", "page", "report"])
def test_users_text_stays_text(page, text, view):
    es = cw.Crew(jaccard).explain_many(
        [({HOSTILE: text}, {HOSTILE: "z " + text})] * 2, counterfactual=True
    )
    show(page, es.to_html() if view == "report" else es[0].to_html(interactive=view == "page"))
    assert value_texts(page)[0] == text
    assert page.locator(".crew-records tbody th").first.text_content() == HOSTILE
    assert page.locator("img").count() == 0
    direction = page.locator(".crew-value").first.evaluate("x => getComputedStyle(x).direction")
    assert direction == ("rtl" if text.startswith("ت") else "ltr")


@pytest.mark.parametrize("scheme", ["light", "dark"])
@pytest.mark.parametrize("effect", [0.9, 0, -0.9])
def test_contrast(page, scheme, effect):
    page.emulate_media(color_scheme=scheme)
    e = cw.Crew(additive({"Mason": effect}, 0.95 if effect < 0 else 0.05)).explain(LEFT, RIGHT)
    show(page, e.to_html(interactive=True))
    page.locator(PILLS).first.click()
    expect(page.locator("body")).to_have_attribute("data-crew-theme", scheme)
    assert page.locator(".crew").evaluate(LOWEST_CONTRAST) >= 4.5


@pytest.mark.parametrize("width", [500, 1600])
@pytest.mark.parametrize("count", [3, 150])
def test_nothing_overflows(page, width, count):
    text = " ".join(f"{n * 7919:x}" for n in range(count - 1))
    e = cw.Crew(jaccard).explain({"a": text, "url": "x" * 200}, {"a": text, "url": "y"})
    page.set_viewport_size({"width": width, "height": 800})
    show(page, e.to_html(interactive=True))
    assert page.evaluate("document.documentElement.scrollWidth") <= width


def test_the_static_view_has_no_script_and_reads_without_styles(page, e):
    html = e._repr_html_()
    assert not re.search(r"<script|<button|<input| on\w+=", html)
    show(page, re.sub(r'<style>.*?</style>| (style|class)="[^"]*"', "", html))
    text = page.inner_text("body")
    assert all(
        part in text for part in ("NON-MATCH", "Mason", f"{e.clusters[0].weight:+.3f}"[1:], "█")
    )
