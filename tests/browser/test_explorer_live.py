"""The explorer in real JupyterLab, with a live kernel."""

from jupyterlab_driver import run_cell
from page_checks import HOSTILE
from playwright.sync_api import expect
from toys import jaccard

import crew_widgets as cw

SETUP = """
import crew_widgets as cw
from toys import jaccard
crew = cw.Crew(jaccard, progress=False)
"""

# Twenty explanations, repeated: making 10,000 would take minutes, and the browser cannot tell.
MANY = """
from dataclasses import replace
entries = crew.explain_many(cw.demo.pairs(20))._entries * 500
explorer = cw.Explanations([replace(x, row=row) for row, x in enumerate(entries)], 0.5).widget()
explorer
"""


def test_the_static_view_and_the_explorer(page, lab):
    cells = [
        f"crew.explain({{'t': {HOSTILE!r}}}, {{'t': 'x'}})",
        MANY,
        "print('at', explorer.selected, len(str(explorer.get_state())) < 100_000)",
    ]
    lab(page, "explorer.ipynb", [SETUP, *cells])
    static = run_cell(page, 1)
    expect(static.locator(".crew-records")).to_contain_text("$1_")
    explorer = run_cell(page, 2)
    expect(explorer.locator("[data-count]")).to_have_text("1–12 of 10000")
    explorer.get_by_label("Sort").select_option("highest score")
    scores = cw.Crew(jaccard).score(cw.demo.pairs(20))
    explorer.locator(f'[data-row="{scores.argmax()}"]').click()
    expect(explorer.locator("[data-detail] .crew-head")).to_contain_text(f"{scores.max():.3f}")
    expect(run_cell(page, 3)).to_contain_text(f"at {scores.argmax()} True")
    assert static.locator("mjx-container, img").count() == 0
