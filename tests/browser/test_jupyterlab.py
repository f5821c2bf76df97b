"""The widget in real JupyterLab: with a live kernel, and after it has gone."""

import re

import nbformat
import pytest
from jupyterlab_driver import command, open_notebook, run_cell, serving, write_notebook
from nbconvert import HTMLExporter
from page_checks import LOWEST_CONTRAST
from playwright.sync_api import expect
from toys import LEFT, RIGHT, jaccard, without
from view_examples import short
from widget_host import View

SETUP = """
import pathlib, time, ipywidgets
from IPython.display import HTML
from toys import jaccard
import view_examples

def matcher(pairs):
    if any(left.get("time") == "slow" for left, _ in pairs):
        pathlib.Path("working").touch()
        while pathlib.Path("working").exists():
            time.sleep(0.05)
    return jaccard(pairs)

e = view_examples.short(matcher)
"""
KERNEL = "jupyterapp.shell.currentWidget.sessionContext.session.kernel"


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    folder = tmp_path_factory.mktemp("lab")
    with serving(folder) as address:
        yield folder, address


def start(page, served, name, cells):
    folder, address = served
    write_notebook(folder / name, [SETUP, *cells])
    open_notebook(page, address(name))
    run_cell(page, 0)


def expect_the_static_view(scope):
    expect(scope.locator(".crew:visible")).to_have_count(1)
    expect(scope.locator(".crew:visible")).to_contain_text(str(short().reasons[0]))
    assert "not found" not in scope.inner_text()


def test_widgets_live_and_then_saved_reopened_and_exported(page, served):
    cells = [
        "first = e.widget(); first",
        "second = e.widget(); ipywidgets.VBox([ipywidgets.Label('beside'), second])",
        "print('pins', first.pinned, second.pinned); second.pinned = 0",
        "HTML('<style>td { color: red !important }</style><p id=outside>x</p>')",
        "e.to_html('page.html')",
    ]
    page.set_viewport_size({"width": 1500, "height": 2600})
    start(page, served, "widgets.ipynb", cells)
    e, output = short(), run_cell(page, 1)
    first, second = View(output), View(run_cell(page, 2))
    for rank in (0, 1):
        first.keep(rank).uncheck()
        first.expect_score(jaccard([without(e, range(rank + 1))])[0])
    expect(output.locator(".crew:visible")).to_have_count(1)
    second.expect_score(e.score)

    first.button("Pin cluster 3").click()
    expect(run_cell(page, 3)).to_contain_text("pins 2 None")
    expect(second.root.locator('[data-why="0"]')).to_be_visible()
    first.button("Reset").click()
    editor = first.edit("left time")
    editor.fill("")
    editor.press_sequentially("bam")  # these are JupyterLab's shortcuts too
    first.expect_score(jaccard([({**LEFT, "time": "bam"}, RIGHT)])[0])
    expect(editor).to_have_value("bam")
    run_cell(page, 4)
    expect(run_cell(page, 5).get_by_role("link")).to_have_text("page.html")
    expect(first.root.locator("td").nth(1)).not_to_have_css("color", "rgb(255, 0, 0)")

    command(page, "apputils:change-theme", theme="JupyterLab Dark")
    expect(output.locator(".crew-root")).to_have_attribute("data-crew-theme", "dark")
    assert first.root.evaluate(LOWEST_CONTRAST) >= 4.5
    expect(page.locator("#jupyterlab-splash")).to_have_count(0)

    folder, address = served
    command(page, "docmanager:save")
    page.evaluate(f"{KERNEL}.shutdown()")
    open_notebook(page, address("widgets.ipynb"))
    expect(output).to_contain_text("model not found")  # the host has given up on the widget
    expect_the_static_view(output)

    notebook = nbformat.read(folder / "widgets.ipynb", 4)
    notebook.cells = notebook.cells[1:2]
    nbformat.write(notebook, folder / "untrusted.ipynb")  # changed, it loses its signature
    open_notebook(page, address("untrusted.ipynb"))
    output = page.locator(".jp-OutputArea:visible")
    expect_the_static_view(output)
    assert output.locator("style").count() == 0
    assert "non-match ◂ ▸ match" in output.inner_text()
    bars = output.locator("code").all_inner_texts()
    assert ["█│" in bars[0], "│█" in bars[1]] == [True, True]

    page.goto("about:blank")
    page.route(re.compile("^http"), lambda route: route.abort())
    page.set_content(HTMLExporter().from_notebook_node(notebook)[0])
    expect_the_static_view(page.locator("body"))


def test_an_interrupt_or_a_restart_is_told_and_the_verdict_stays_in_view(page, served):
    page.set_viewport_size({"width": 1100, "height": 420})
    start(page, served, "stopped.ipynb", ["e.widget()"])
    view, working = View(run_cell(page, 1)), served[0] / "working"
    view.keep(3).evaluate("box => box.scrollIntoView()")
    view.keep(3).uncheck()
    expect(view.score).to_be_in_viewport(ratio=1)
    view.button("Reset").click()

    def keep_the_model_busy():
        working.unlink(missing_ok=True)
        editor.fill("slow")
        while not working.exists():
            page.wait_for_timeout(50)

    editor = view.edit("left time")
    keep_the_model_busy()
    page.evaluate(f"{KERNEL}.interrupt()")
    expect(view.status).to_contain_text("interrupted")
    editor.fill("4:08")
    view.expect_score(jaccard([({**LEFT, "time": "4:08"}, RIGHT)])[0])

    keep_the_model_busy()
    page.evaluate(f"{KERNEL}.restart()")
    expect(view.status).to_contain_text("restarted")
    view.button("Try it").click()
    view.expect_score(0.6)  # stored scores still show
