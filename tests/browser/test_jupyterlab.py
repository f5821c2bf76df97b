"""The widgets in real JupyterLab, with a live kernel."""

from jupyterlab_driver import command, run_cell
from page_checks import LOWEST_CONTRAST
from playwright.sync_api import expect
from toys import LEFT, RIGHT, jaccard, without

import crew_widgets as cw

SETUP = """
import time, ipywidgets, crew_widgets as cw
from IPython.display import HTML
from toys import *

def matcher(pairs):
    if pairs[0][0].get("time") == "boom":
        raise RuntimeError("no such time")
    if pairs[0][0].get("time") == "slow":
        time.sleep(1.5)
    return jaccard(pairs)

crew = cw.Crew(matcher, progress=False)
e = crew.explain(LEFT, RIGHT)
"""


def test_two_widgets_with_a_live_model(page, lab):
    cells = [
        "first = e.widget(); first",
        "second = e.widget(); ipywidgets.VBox([ipywidgets.Label('beside'), second])",
        "print('pins', first.pinned, second.pinned); second.pinned = 0",
        "HTML('<style>td { color: red !important }</style><p class=crew id=outside>x</p>')",
    ]
    lab(page, "widgets.ipynb", [SETUP, *cells])
    e = cw.Crew(jaccard).explain(LEFT, RIGHT)
    first, second = run_cell(page, 1), run_cell(page, 2)
    status = first.get_by_role("status")
    for rank in (1, 2):
        first.get_by_label(f"Keep cluster {rank}", exact=True).uncheck()
        expect(status).to_contain_text(f"{jaccard([without(e, range(rank))])[0]:.3f}")
    expect(second.get_by_role("status")).to_contain_text("Untick a cluster")

    first.get_by_label("Pin cluster 3", exact=True).click()
    expect(run_cell(page, 3)).to_contain_text("pins 2 None")
    expect(second.locator('[data-why="0"]')).to_be_visible()
    expect(first.locator('[data-why="2"]')).to_be_visible()

    first.get_by_role("button", name="Reset").click()
    first.get_by_label("Edit left time").click()
    editor = first.get_by_label("New text for left time")
    editor.fill("")
    editor.press_sequentially("boom")  # b and m are JupyterLab's shortcuts too
    expect(status).to_contain_text("RuntimeError: no such time")
    editor.fill("4:08")
    expect(status).to_contain_text(f"{jaccard([({**LEFT, 'time': '4:08'}, RIGHT)])[0]:.3f}: MATCH")

    editor.fill("slow")
    page.wait_for_timeout(700)
    first.get_by_role("button", name="Reset").click()
    run_cell(page, 4)  # queues behind the slow reply, which is stale by now
    expect(status).to_contain_text("Untick a cluster")
    expect(first.locator("td").nth(1)).not_to_have_css("color", "rgb(255, 0, 0)")
    expect(page.locator("#outside")).to_have_css("max-width", "none")

    first.get_by_role("button", name="What would flip this?").click()
    first.get_by_role("button", name="Apply").click()
    expect(status).to_contain_text(f"{cw.Crew(jaccard).counterfactual(e).score:.3f}: MATCH")

    for theme in ("Dark", "Light"):
        command(page, "apputils:change-theme", theme=f"JupyterLab {theme}")
        expect(first.locator(".crew-root")).to_have_attribute("data-crew-theme", theme.lower())
        assert first.locator(".crew").evaluate(LOWEST_CONTRAST) >= 4.5
        expect(page.locator("#jupyterlab-splash")).to_have_count(0)
