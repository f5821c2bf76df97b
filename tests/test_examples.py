"""The manual's code, the notebooks, and installing as users do. Slow, so a step of their own."""

import os
import re
import subprocess
import sys
import sysconfig
from pathlib import Path

import nbformat
import pytest
from nbclient import NotebookClient

pytestmark = pytest.mark.examples
ROOT = Path(__file__).parents[1]


def python_blocks(path):
    return re.findall(r"^```python\n(.*?)^```", path.read_text(encoding="utf-8"), re.M | re.S)


PAGES = [
    path for path in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))] if python_blocks(path)
]
each_notebook = pytest.mark.parametrize(
    "path", sorted(ROOT.glob("notebooks/*.ipynb")), ids=lambda path: path.name
)


@pytest.mark.parametrize("path", PAGES, ids=lambda path: path.name)
def test_a_pages_code_runs(path, tmp_path):
    script = tmp_path / "example.py"
    script.write_text("\n".join(python_blocks(path)), encoding="utf-8")
    # Run as a string: Dask's worker processes would run a script file again.
    code = "exec(open('example.py', encoding='utf-8').read())"
    subprocess.run(
        [sys.executable, "-c", code],
        cwd=tmp_path,
        env={**os.environ, "MPLBACKEND": "agg"},
        check=True,
    )


@each_notebook
def test_a_notebook_reads_well_as_saved(path):
    notebook = nbformat.read(path, as_version=4)
    assert "widgets" not in notebook.metadata
    assert path.stat().st_size < 400_000
    for cell in (cell for cell in notebook.cells if cell.cell_type == "code"):
        assert cell.execution_count, "run notebooks/refresh.py"
        assert cell.outputs or ".widget()" not in cell.source
        for output in cell.outputs:
            assert output.output_type != "error" and output.get("name") != "stderr"
            data = output.get("data") or {"text/plain": output.text}
            assert set(data) <= {"text/plain", "text/html", "image/png"}
            text = data.get("text/plain", "") + data.get("text/html", "")
            assert not re.search(r"<script|\r|/(home|root|tmp|Users)/|site-packages", text)


@each_notebook
def test_a_notebook_runs_with_its_solutions(path, tmp_path):
    notebook = nbformat.read(path, as_version=4)
    prose = "\n".join(cell.source for cell in notebook.cells if cell.cell_type == "markdown")
    solutions = re.findall(r"```python\n(.*?)```", prose, re.S)
    assert solutions
    notebook.cells += map(nbformat.v4.new_code_cell, solutions)
    NotebookClient(notebook, timeout=900, resources={"metadata": {"path": tmp_path}}).execute()


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_an_install_runs_the_demo_from_elsewhere_without_node(source, tmp_path):
    def run(*command, **options):
        return subprocess.run(list(map(str, command)), cwd=tmp_path, check=True, **options)

    target = f"git+{ROOT.as_uri()}"
    if source == "wheel":
        run(sys.executable, "-m", "build", "--wheel", "--outdir", tmp_path, ROOT)
        (target,) = tmp_path.glob("*.whl")
    run(sys.executable, "-m", "venv", "--without-pip", "env")
    python = tmp_path / "env/bin/python"
    run(sys.executable, "-m", "pip", "--python", python, "install", "--no-deps", target)
    # The dependencies are borrowed from this environment, to spare a second copy of torch.
    (site,) = tmp_path.glob("env/lib/*/site-packages")
    (site / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    bare = {**os.environ, "PATH": str(python.parent)}
    where = run(
        python, "-c", "import crew_widgets as c; print(c.__file__)", env=bare, capture_output=True
    )
    assert str(site) in where.stdout.decode()
    run(python.parent / "crew-widgets", "demo", "--out", "page.html", env=bare)
    assert "NON-MATCH" in (tmp_path / "page.html").read_text(encoding="utf-8")
