import pytest
from jupyterlab_driver import open_notebook, run_cell, serving, write_notebook
from playwright.sync_api import expect

expect.set_options(timeout=30_000)


@pytest.fixture(scope="session")
def lab(tmp_path_factory):
    """Opens a new notebook of these cells in JupyterLab, and runs the first."""
    folder = tmp_path_factory.mktemp("lab")
    with serving(folder) as address:

        def start(page, name, cells):
            write_notebook(folder / name, cells)
            page.set_viewport_size({"width": 1500, "height": 2600})
            open_notebook(page, address(name))
            run_cell(page, 0)

        yield start
