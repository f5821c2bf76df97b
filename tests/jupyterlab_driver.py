"""A real JupyterLab, or Notebook 7, on loopback, for a browser to drive."""

import json
import os
import secrets
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import nbformat
from playwright.sync_api import expect

IMPORT_PATH = os.pathsep.join(map(str, Path(__file__).parents[:2]))  # the tests, and the package
KERNEL_IS_IDLE = (
    "window.jupyterapp?.shell.currentWidget?.sessionContext?.session?.kernel?.status === 'idle'"
)


@contextmanager
def serving(folder, app="jupyterlab"):
    """Yields a function from a notebook's name to its address."""
    token, home = secrets.token_hex(8), folder / ".jupyter"
    environment = {**os.environ, "PYTHONPATH": IMPORT_PATH}
    for name in ("JUPYTER_CONFIG_DIR", "JUPYTER_DATA_DIR", "JUPYTER_RUNTIME_DIR", "IPYTHONDIR"):
        environment[name] = str(home)
    command = [sys.executable, "-m", app, "--no-browser", "--allow-root", "--ip=127.0.0.1"]
    command += ["--port=0", f"--IdentityProvider.token={token}", "--expose-app-in-browser"]
    command += ["--LabApp.news_url=", "--LabApp.extension_manager=readonly"]
    command += ["--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate"]
    with subprocess.Popen(
        command, cwd=folder, env=environment, stderr=subprocess.DEVNULL
    ) as server:
        try:
            info = home / f"jpserver-{server.pid}.json"
            while not (info.exists() and info.read_text().endswith("}")):
                assert server.poll() is None, "JupyterLab did not start"
                time.sleep(0.1)
            port = json.loads(info.read_text())["port"]
            route = "lab/tree" if app == "jupyterlab" else "notebooks"
            yield lambda name: f"http://127.0.0.1:{port}/{route}/{name}?token={token}&reset"
        finally:
            server.terminate()


def write_notebook(path, cells):
    notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(cell) for cell in cells])
    notebook.metadata.kernelspec = {"name": "python3", "display_name": "Python 3"}
    nbformat.write(notebook, path)


def open_notebook(page, address):
    page.goto(address)
    page.wait_for_function(KERNEL_IS_IDLE, timeout=120_000)


def command(page, name, **arguments):
    page.evaluate(
        "async ([n, a]) => { await jupyterapp.commands.execute(n, a) }", [name, arguments]
    )


def run_cell(page, index):
    """Runs a cell, and returns its output."""
    page.evaluate(
        "index => { jupyterapp.shell.currentWidget.content.activeCellIndex = index }", index
    )
    command(page, "notebook:run-cell")
    output = page.locator(f'.jp-Cell[data-windowed-list-index="{index}"] .jp-OutputArea')
    expect(output).not_to_contain_text("Traceback")
    return output
