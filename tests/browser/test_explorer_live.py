"""The explorer in real JupyterLab, with a live kernel."""

import re

import pytest
from jupyterlab_driver import run_cell
from playwright.sync_api import expect

SETUP = """
import pathlib, time
import pandas as pd
import crew_widgets as cw

trouble, gate = {}, "."

def matcher(pairs):
    while not pathlib.Path(gate).exists():
        time.sleep(0.02)
    for left, _ in pairs:
        if left["n"] in trouble:
            raise trouble[left["n"]]
    return [0.9 if left["n"] and left["n"] == right["n"] else 0.1 for left, right in pairs]

def table(count):
    left = [f"item{row}" for row in range(count)]
    right = [name if row % 3 else "other" for row, name in enumerate(left)]
    frame = pd.DataFrame({"left_n": left, "right_n": right, "label": 1})
    return frame.set_axis([f"id-{row}" for row in range(count)])

crew = cw.Crew(matcher, progress=False)
"""


def row(explorer, position):
    return explorer.locator(f'[data-row="{position}"]')


def expect_pair(explorer, position):
    expect(explorer.locator('[aria-current="true"]')).to_have_attribute("data-row", str(position))
    expect(explorer.locator("[data-about] b")).to_have_text(f"Pair id-{position}")
    expect(explorer.locator("[data-detail]")).to_be_visible()
    expect(explorer.locator("[data-detail] .crew-records")).to_contain_text(f"item{position}")


def test_nothing_stale_shows_while_the_kernel_is_busy_or_dead(page, lab, tmp_path):
    gate = tmp_path / "gate"
    cells = [
        "explorer = crew.explore(table(200))\nexplorer",
        f"gate = {str(gate)!r}",
    ]
    lab(page, "busy.ipynb", [SETUP, *cells])
    explorer = run_cell(page, 1)
    expect(explorer.locator("[data-count]")).to_have_text("1–12 of 200")
    row(explorer, 1).click()
    expect_pair(explorer, 1)
    run_cell(page, 2)

    row(explorer, 3).click()
    expect(explorer.locator("[data-about]")).to_have_text(
        "Pair id-3 · labelled a match · false negative"
    )
    expect(explorer.locator("[data-detail]")).to_be_hidden()
    explorer.get_by_label("Filter").select_option("errors")
    expect(explorer.locator("[data-count]")).to_have_text("1–12 of 67")
    row(explorer, 6).click()
    gate.touch()
    expect_pair(explorer, 6)
    expect(row(explorer, 6).locator(".crew-because")).not_to_be_empty()

    page.evaluate("jupyterapp.shell.currentWidget.sessionContext.restartKernel()")
    row(explorer, 9).click()
    expect(explorer.locator("[data-waiting]")).to_contain_text("run this cell again")
    expect(explorer.locator("[data-detail]")).to_be_hidden()
    explorer.get_by_role("searchbox").fill("item19")
    expect(explorer.locator("[data-count]")).to_have_text("1–3 of 3")


def test_failed_and_interrupted_rows_are_tried_again_and_counterfactuals_stay(page, lab):
    cells = [
        "trouble['item2'] = TimeoutError('no reply')\nexplorer = crew.explore(table(6))\nexplorer",
        "trouble['item2'] = KeyboardInterrupt()",
        "trouble.clear()",
        "print(explorer.selected, explorer.explanation.counterfactual.score)",
    ]
    lab(page, "again.ipynb", [SETUP, *cells])
    explorer = run_cell(page, 1)
    expect(row(explorer, 2)).to_contain_text(re.compile("failed.*no reply"))
    row(explorer, 2).click()
    for cell, message in [(2, "TimeoutError: no reply"), (3, "interrupted")]:
        expect(explorer.get_by_role("alert")).to_contain_text(message)
        run_cell(page, cell)
        explorer.get_by_role("button", name="Try again").click()
    expect_pair(explorer, 2)
    expect(row(explorer, 2)).to_contain_text("0.900 true positive")

    explorer.get_by_role("button", name="What would flip").click()
    expect(explorer.locator(".crew-flip:visible")).to_contain_text("Would not match")
    for position in (1, 2):
        row(explorer, position).click()
        expect_pair(explorer, position)
        expect(explorer.locator(".crew-flip:visible")).to_have_count(position - 1)
    expect(run_cell(page, 4)).to_contain_text("2 0.1")


@pytest.mark.examples
def test_100000_pairs_stay_out_of_the_notebook_and_selected_turns_the_page(page, lab):
    cells = [
        "explorer = crew.explore(table(100_000))\nexplorer",
        "explorer.selected = 76_543\nprint('small:', len(str(explorer.get_state())) < 100_000)",
    ]
    lab(page, "many.ipynb", [SETUP, *cells])
    explorer = run_cell(page, 1)
    expect(explorer.locator("[data-count]")).to_have_text("1–12 of 100,000")
    expect(explorer.locator("[data-partial]")).to_be_hidden()
    explorer.get_by_label("Filter").select_option("errors")
    expect(run_cell(page, 2)).to_contain_text("small: True")
    expect_pair(explorer, 76_543)
    expect(explorer.locator("[data-count]")).to_have_text("76,537–76,548 of 100,000")
    saved = page.evaluate("jupyterapp.shell.currentWidget.content.model.toString().length")
    assert saved < 100_000


def test_a_comparison_is_the_same_explorer(page, lab):
    cells = [
        "def strict(pairs):\n"
        "    assert all(left['n'] != 'item4' for left, _ in pairs), 'unreadable'\n"
        "    return [0.2 if left['n'] == 'item7' else 0.4 for left, _ in pairs]\n"
        "explorer = crew.compare(strict, table(9), names=('old', 'new')).widget()\nexplorer",
        "print('row', explorer.selected)",
    ]
    lab(page, "compare.ipynb", [SETUP, *cells])
    explorer = run_cell(page, 1)
    ids = explorer.locator(".crew-id")
    expect(ids).to_have_text([f"id-{at}" for at in (1, 2, 5, 7, 8)])
    explorer.get_by_label("Sort").select_option("widest gap")
    expect(ids.first).to_have_text("id-7")
    row(explorer, 7).click()
    expect_pair(explorer, 7)
    expect(explorer.locator("[data-detail] .crew-score")).to_have_text(["0.900", "0.200"])
    expect(run_cell(page, 2)).to_contain_text("row 7")
    explorer.get_by_label("Filter").select_option("new: failed")
    expect(ids).to_have_text(["id-4"])
    expect(row(explorer, 4)).to_contain_text(re.compile("old: 0.900.*new: failed.*unreadable"))
