"""The exported pages and the static view, in a real browser."""

import re
from dataclasses import replace
from pathlib import Path

import pytest
import view_examples
from page_checks import HOSTILE, LOWEST_CONTRAST, show
from playwright.sync_api import expect
from toys import LEFT, RIGHT, additive, jaccard, without
from view_examples import explained, short
from widget_host import Host, View

import crew_widgets as cw

AXE = Path(__file__).parents[2] / "node_modules/axe-core/axe.min.js"

# Words and numbers that are cut by a line's end, stick out of their cell, or lie on one another.
BROKEN_WORDS = """root => {
  const broken = [], boxes = [], walker = document.createTreeWalker(root, NodeFilter.SHOW_TEXT);
  for (let node; (node = walker.nextNode()); ) {
    if (!node.parentElement.checkVisibility() || node.parentElement.matches("sup")) continue;
    const cell = node.parentElement.closest("td, th, .crew").getBoundingClientRect();
    for (const word of node.data.matchAll(/[\\w.+−]{2,20}/g)) {
      const range = new Range();
      range.setStart(node, word.index);
      range.setEnd(node, word.index + word[0].length);
      const [box, ...more] = range.getClientRects();
      const hits = other => Math.min(box.right, other.right) - Math.max(box.left, other.left) > 1
        && Math.min(box.bottom, other.bottom) - Math.max(box.top, other.top) > 4;
      if (more.length || box.left < cell.left - 1 || box.right > cell.right + 1 || boxes.some(hits)) broken.push(word[0]);
      boxes.push(box);
    }
  }
  return broken;
}"""


def unfold(page):
    page.locator("details").evaluate_all("all => all.forEach(each => each.open = true)")


def test_a_page_links_pins_and_shows_stored_scores(page):
    show(page, (e := short()).to_html(interactive=True))
    view, pill = View(page), page.locator(".crew-pill").first
    pill.hover()
    assert (
        page.locator(".crew-linked").evaluate_all("all => all.map(x => x.dataset.group)")
        == ["1"] * 3
    )
    pill.click()
    expect(page.locator("[data-why]:visible")).to_contain_text(f"{e.clusters[1].score_without:.3f}")

    view.keep(0).uncheck()
    view.expect_score(jaccard([without(e, [0])])[0])
    view.keep(1).uncheck()
    expect(view.status).to_contain_text("needs the live model")
    expect(view.verdict).to_have_text("NO SCORE")
    view.button("Try it").click()
    view.expect_score(jaccard([view.records(e)])[0])
    view.button("Reset").click()
    assert view.records(e) == (LEFT, RIGHT)


def test_the_detail_and_the_keyboard(page):
    e = cw.Crew(jaccard, weighter="shap").explain(LEFT, RIGHT, counterfactual=True)
    show(page, e.to_html(interactive=True))
    view = View(page)
    page.locator("[data-stored-flip] button").click()
    view.expect_score(e.counterfactual.score)
    assert view.records(e) == (e.counterfactual.left, e.counterfactual.right)
    unfold(page)
    pins = page.locator("[data-pin]")
    pins.first.focus()
    page.keyboard.press("ArrowDown")
    page.keyboard.press("Enter")
    expect(pins.nth(1)).to_have_attribute("aria-pressed", "true")
    page.keyboard.press("Escape")
    expect(page.locator(".crew-pinned")).to_have_count(0)
    expect(page.locator("[data-waterfall] td").last).to_have_text(f"{e.score:.3f}")
    expect(page.locator("[data-levels] tbody tr")).to_have_count(3 + len(e.words))


def test_a_long_pair_marks_few_clusters_and_folds_the_rest(page):
    show(page, (e := view_examples.long()).to_html())
    assert set(page.locator(".crew-pill sup").all_text_contents()) == {"1", "2", "3", "4"}
    assert page.locator(".crew").bounding_box()["height"] < 600
    word = page.locator(".crew-records").get_by_text(e.words[20].text, exact=True)
    expect(word).to_be_hidden()
    page.locator(".crew-fold").first.click()
    expect(word).to_be_visible()


@pytest.mark.parametrize(
    "text", [HOSTILE, "北京大学 हिन्दी किताब 👨‍👩‍👧 a  b\nc", "تلفاز KDL-40V2500 أسود"]
)
@pytest.mark.parametrize("view", ["static", "widget", "report"])
def test_users_text_stays_text(page, text, view):
    es = cw.Crew(jaccard).explain_many(
        [({HOSTILE: text}, {HOSTILE: "z " + text})] * 2, counterfactual=True
    )
    if view == "widget":
        host = Host(page, es[0].widget())
        host.edit(f"right {HOSTILE}").fill(HOSTILE)
        host.button("What would flip this?").click()
        host.answer()
        assert host.records(es[0])[1] == {HOSTILE: HOSTILE}
    else:
        show(page, es.to_html() if view == "report" else es[0].to_html())
    value = page.locator(".crew-value").first
    script = "x => (x.querySelectorAll('sup').forEach(sup => sup.remove()), x.textContent)"
    assert value.evaluate(script) == text
    assert page.locator(".crew-records tbody th").first.text_content() == HOSTILE
    assert page.locator("img").count() == 0
    direction = value.evaluate("x => getComputedStyle(x).direction")
    assert direction == ("rtl" if text.startswith("ت") else "ltr")


@pytest.mark.parametrize("scheme", ["light", "dark"])
@pytest.mark.parametrize("effect", [0.9, 0, -0.9])
def test_contrast(page, scheme, effect):
    page.emulate_media(color_scheme=scheme)
    e = explained(jaccard, LEFT, RIGHT, {"Mason": effect}, threshold=0.5 - effect / 2)
    show(page, e.to_html(interactive=True))
    page.locator(".crew-value [data-group]").first.click()
    page.locator("[data-keep]:visible").first.uncheck()
    expect(page.locator("body")).to_have_attribute("data-crew-theme", scheme)
    assert page.locator(".crew").evaluate(LOWEST_CONTRAST) >= 4.5


@pytest.mark.parametrize(("width", "dark"), [(1000, False), (390, True)])
def test_axe_finds_nothing_serious(page, width, dark):
    page.set_viewport_size({"width": width, "height": 900})
    host = Host(page, short().widget(), dark)
    host.button("Try it").click()
    host.keep(1).uncheck()
    host.button("Pin cluster 1").click()
    host.edit("left time")
    host.answer()
    unfold(page)
    page.clock.resume()
    page.add_script_tag(path=AXE)
    result = page.evaluate("axe.run()")
    serious = [
        found for found in result["violations"] if found["impact"] in ("serious", "critical")
    ]
    assert not [(found["id"], found["nodes"][0]["html"]) for found in serious]
    assert "color-contrast" in [rule["id"] for rule in result["passes"]]


@pytest.mark.parametrize("example", [short, view_examples.long, view_examples.saturated])
def test_words_and_numbers_stay_whole_at_any_width(page, example):
    e = example()
    e = replace(
        e, clusters=tuple(replace(c, potential=-0.192) for c in e.clusters[:12]) + e.clusters[12:]
    )
    host = Host(page, e.widget())
    host.root.evaluate("view => view.style.fontFamily = 'DejaVu Sans'")
    host.keep(0).uncheck()
    if len(e.clusters) < 20:
        unfold(page)
    for width in (1300, 830, 720, 600, 390):
        page.set_viewport_size({"width": width, "height": 900})
        assert host.root.evaluate(BROKEN_WORDS) == [], width
        assert page.evaluate("document.documentElement.scrollWidth") <= width


def test_a_word_wider_than_the_page_is_cut(page):
    page.set_viewport_size({"width": 390, "height": 800})
    show(page, cw.Crew(jaccard).explain({"u" * 90: "x" * 200}, {"u" * 90: "x" * 200}).to_html())
    assert page.evaluate("document.documentElement.scrollWidth") <= 390


def test_the_score_has_digits_enough_to_agree_with_the_verdict(page):
    matcher = additive({"Mason": -0.1, "Dance": 0.0001}, 0.5994)
    host = Host(page, explained(matcher, LEFT, RIGHT, {"Dance": 0.2}).widget())
    expect(host.root.locator(".crew-head")).to_contain_text("NON-MATCH 0.4996")
    host.edit("left genre").fill("Dance Dance Dance Dance")
    host.answer()
    expect(host.root.locator(".crew-head")).to_contain_text("NON-MATCH 0.4999")


def test_the_static_view_has_no_script_and_reads_without_styles(page):
    html = (e := short())._repr_html_()
    assert not re.search(r"<script|<button|<input| on\w+=", html)
    show(page, re.sub(r'<style>.*?</style>| (style|class|hidden)="[^"]*"', "", html))
    text = page.inner_text("body")
    assert text.index("NON-MATCH 0.455") < text.index(str(e.reasons[0])) < text.index("Left")
    assert "non-match ◂ ▸ match" in text
    assert not re.search("blue|orange|dashed", text, re.IGNORECASE)
    against, in_favour = page.locator("code").all_text_contents()[:2]
    assert re.fullmatch(r"\s*█+│\s+", against)
    assert re.fullmatch(r"\s+│█+\s*", in_favour)
