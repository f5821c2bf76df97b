"""The widget in other hosts than JupyterLab on Chromium."""

import os
import shutil
import signal
import socket
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import nbclient
import nbformat
import pytest
from jupyterlab_driver import (
    IMPORT_PATH,
    KERNEL_IS_IDLE,
    open_notebook,
    run_cell,
    serving,
    write_notebook,
)
from page_checks import LOWEST_CONTRAST
from playwright.sync_api import expect
from toys import LEFT, jaccard
from view_examples import short
from widget_host import View

pytestmark = pytest.mark.examples

CELL = "import view_examples; view_examples.short().widget()"
MARIMO = """import marimo
app = marimo.App()

@app.cell
def _():
    import view_examples
    view_examples.short().widget()
    return
"""


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


@contextmanager
def running(folder, *command):
    """Yields the address of a server on loopback. Its settings and caches stay in `folder`."""
    port = free_port()
    homes = ("XDG_CONFIG_HOME", "XDG_DATA_HOME", "XDG_STATE_HOME", "JUPYTER_RUNTIME_DIR")
    environment = {**os.environ, "PYTHONPATH": IMPORT_PATH, **dict.fromkeys(homes, str(folder))}
    environment |= {"MARIMO_SKIP_UPDATE_CHECK": "1", "EXTENSIONS_GALLERY": "{}"}  # stay offline
    # conda's code-server needs the Node.js that stands beside it.
    beside = Path(shutil.which(command[0])).parent
    environment["PATH"] = f"{beside}{os.pathsep}{environment['PATH']}"
    arguments = [part.format(port=port) for part in command]
    with subprocess.Popen(arguments, cwd=folder, env=environment, process_group=0) as server:
        try:
            while True:
                assert server.poll() is None, f"{command} did not start"
                with socket.socket() as client:
                    if client.connect_ex(("127.0.0.1", port)) == 0:
                        break
                time.sleep(0.1)
            yield f"http://127.0.0.1:{port}"
        finally:
            with suppress(ProcessLookupError):
                os.killpg(server.pid, signal.SIGTERM)  # code-server is a script with children


def use_the_widget(scope):
    """Each kind of question goes to the kernel and comes back."""
    view, e = View(scope), short()
    expect(view.root).to_contain_text(str(e.reasons[0]), timeout=120_000)
    expect(scope.locator(".crew:visible")).to_have_count(1)
    assert view.root.bounding_box()["width"] > 500
    assert view.root.evaluate(LOWEST_CONTRAST) >= 4.5
    view.button("Try it").click()
    view.keep(2).uncheck()
    view.expect_score(jaccard([view.records(e)])[0])
    editor = view.edit("left genre")
    editor.fill("")
    editor.press_sequentially("a b Dance")  # hosts have shortcuts on such keys
    editor.press("Enter")
    assert view.records(e)[0] == {**LEFT, "genre": "a b Dance", "time": ""}
    view.expect_score(jaccard([view.records(e)])[0])
    view.button("What would flip this?").click()
    view.root.locator("[data-found] button").click()
    view.expect_score(jaccard([view.records(e)])[0])
    expect(view.verdict).to_have_text("NON-MATCH")
    view.button("Reset").click()
    view.expect_score(e.score)


def test_notebook_7(page, tmp_path):
    write_notebook(tmp_path / "one.ipynb", [CELL])
    with serving(tmp_path, "notebook") as address:
        open_notebook(page, address("one.ipynb"))
        page.errors.clear()  # Notebook throws one of its own as it starts, before our script is in
        use_the_widget(run_cell(page, 0))


def test_voila(page, tmp_path):
    write_notebook(tmp_path / "one.ipynb", [CELL])
    options = ["--no-browser", "--port={port}", "--Voila.ip=127.0.0.1", "--theme=dark"]
    with running(tmp_path, sys.executable, "-m", "voila", "one.ipynb", *options) as address:
        page.goto(address)
        use_the_widget(page)


def test_marimo(page, tmp_path):
    (tmp_path / "one.py").write_text(MARIMO)
    options = ["--headless", "--port={port}", "--host=127.0.0.1"]
    with running(tmp_path, sys.executable, "-m", "marimo", "run", "one.py", *options) as address:
        page.goto(address)
        use_the_widget(page)


def test_jupyterlab_in_firefox(tmp_path):
    """Playwright drives only its own build, so the stock Firefox goes by Mozilla's driver."""
    from marionette_driver import Wait
    from marionette_driver.marionette import Marionette

    write_notebook(tmp_path / "one.ipynb", [CELL])
    path = shutil.which("firefox-esr") or shutil.which("firefox")
    firefox = Marionette(bin=path, headless=True, port=free_port(), gecko_log="-")
    widget = "document.querySelector('.jp-OutputArea [data-lm-suppress-shortcuts]')?.shadowRoot"

    def run(script):
        return firefox.execute_script(f"return {script}", sandbox=None)

    def until(script):
        return Wait(firefox, timeout=120).until(lambda _: run(script), message=script)

    def find(selector):
        return until(f"{widget}?.querySelector({selector!r})")

    def expect_score(pair):
        until(f"{widget}.querySelector('.crew-score').textContent == '{jaccard([pair])[0]:.3f}'")

    try:
        firefox.start_session()
        firefox.set_window_rect(width=1300, height=1000)
        with serving(tmp_path) as address:
            firefox.navigate(address("one.ipynb"))
            until(KERNEL_IS_IDLE)
            run("window.errors = [], addEventListener('error', e => errors.push(e.message))")
            run("addEventListener('unhandledrejection', e => errors.push(String(e.reason)))")
            run("void jupyterapp.commands.execute('notebook:run-all-cells')")
            find("[data-trial]").click()
            find("[data-keep='2']").click()
            left, right = {**LEFT, "time": ""}, {**short().reasons[0].right, "time": ""}
            expect_score((left, right))
            find("[aria-label='Edit right genre']").click()
            find("[aria-label='New text for right genre']").send_keys(" & b")
            expect_score((left, {**right, "genre": "Dance & b"}))
            assert run(f"({LOWEST_CONTRAST})({widget}.querySelector('.crew'))") >= 4.5
            assert not run("document.querySelector('[data-crew-copy]').checkVisibility()")
            assert run("errors") == []
    finally:
        firefox.cleanup()


@pytest.mark.skipif(not shutil.which("code-server"), reason="needs code-server, from conda-forge")
def test_a_saved_notebook_in_vs_code(page, tmp_path):
    """Its own renderer. A live widget needs the Jupyter extension, from the marketplace."""
    write_notebook(path := tmp_path / "one.ipynb", [CELL])
    notebook = nbformat.read(path, 4)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PYTHONPATH", IMPORT_PATH)
        nbformat.write(nbclient.execute(notebook, store_widget_state=False), path)
    options = ["--auth=none", "--bind-addr=127.0.0.1:{port}", "--disable-workspace-trust"]
    options += ["--disable-telemetry", "--disable-update-check"]
    with running(tmp_path, "code-server", *options) as address:
        page.goto(f"{address}/?folder={tmp_path}")
        # Until its extensions have loaded, VS Code opens the file as JSON.
        as_json = page.get_by_role("textbox", name="one.ipynb")
        as_notebook = page.locator(".notebookOverlay")
        for _ in range(30):
            page.get_by_role("treeitem", name="one.ipynb").click(timeout=60_000)
            as_json.or_(as_notebook).first.wait_for(state="attached", timeout=120_000)
            if as_notebook.count():
                break
            page.get_by_role("tab", name="one.ipynb").click(button="middle")
            page.wait_for_timeout(2000)
        view = page.frame_locator("iframe.webview").frame_locator("#active-frame").locator(".crew")
        expect(view).to_contain_text(str(short().reasons[0]), timeout=60_000)
        expect(view.locator(".crew-plain").first).to_be_hidden()
        assert view.bounding_box()["width"] > 400
