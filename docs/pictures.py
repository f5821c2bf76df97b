"""Remake the manual's pictures by running the code of the pages that show them."""

import os
import re
import shutil
import sys
import tempfile
from contextlib import chdir
from pathlib import Path

from playwright.sync_api import sync_playwright

DOCS = Path(__file__).resolve().parent
sys.path.append(str(DOCS.parent / "tests"))
from widget_host import Host  # noqa: E402


def names_after(page: str, blocks: int) -> dict:
    code = re.findall(r"^```python\n(.*?)^```", (DOCS / page).read_text("utf-8"), re.M | re.S)
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        exec("\n".join(code[:blocks]), names := {})
    return names


reading, guide = names_after("reading.md", 1), names_after("guide.md", 4)
with sync_playwright() as playwright:
    path = os.environ.get("CHROMIUM") or shutil.which("chromium")
    browser = playwright.chromium.launch(executable_path=path)
    screen = {"viewport": {"width": 990, "height": 460}, "device_scale_factor": 1.5}
    for name, e in (("screenshot", reading["e"]), ("guide-explanation", guide["e"])):
        Host(page := browser.new_page(**screen), e.widget())
        page.screenshot(path=DOCS / f"{name}.png", full_page=True)
    page = browser.new_page(**screen)
    page.set_content(guide["d"].to_html())
    page.locator(".crew-proof").wait_for()
    page.screenshot(path=DOCS / "guide-diagnosis.png")
