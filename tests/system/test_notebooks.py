import subprocess
import sys

import nbformat
import pytest

from petil_utils import workers
from petil_utils.cli import main
from petil_utils.errors import InputError, NotebookError
from petil_utils.run_context import RunContext
from petil_utils.runner.chapters import read_sources
from petil_utils.runner.execute import execute, execute_here
from petil_utils.runner.notebooks import is_unedited
from petil_utils.study import HOME, load_study

NOTEBOOK = HOME / "notebooks/03_collinearity.ipynb"


@pytest.mark.parametrize("path", sorted(HOME.glob("notebooks/*.ipynb")), ids=lambda path: path.stem)
def test_committed_outputs_are_compared_by_nbval_and_hold_no_path(path):
    cells = [cell for cell in nbformat.read(path, 4).cells if cell.cell_type == "code"]
    assert [cell.execution_count for cell in cells] == list(range(1, len(cells) + 1))
    assert str(HOME) + "/" not in path.read_text(encoding="utf-8")


def test_nbval_fails_when_a_computed_number_changes(tmp_path):
    text = NOTEBOOK.read_text(encoding="utf-8")
    computed = "len(collinear.pairs_)"
    assert text.count(computed) == 1
    (tmp_path / NOTEBOOK.name).write_text(text.replace(computed, f"{computed} + 1"), encoding="utf-8")
    run = subprocess.run(
        [sys.executable, "-m", "pytest", "--nbval", "--nbval-current-env", "."],
        cwd=tmp_path,
        capture_output=True,
        text=True,
    )
    assert "1 failed" in run.stdout and "Cell outputs differ" in run.stdout


def test_a_misspelt_parameter_does_not_run_the_demo():
    with pytest.raises(InputError, match="Unknown parameter 'stuy'"):
        execute(nbformat.read(NOTEBOOK, 4), NOTEBOOK.name, {"stuy": "moffitt"}, RunContext())


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no socket files")
def test_a_kernel_holds_no_port_that_another_could_take():
    cell = nbformat.v4.new_code_cell("import ipykernel; print(ipykernel.get_connection_info(unpack=True)['transport'])")
    notebook = nbformat.v4.new_notebook(cells=[cell], metadata={"language_info": {"name": "python"}})
    assert execute(notebook, "one.ipynb", {}, RunContext()).cells[0].outputs[0].text == "ipc\n"


def test_copies_from_an_earlier_release_are_refused_plainly(tmp_path, capsys):
    cell = nbformat.v4.new_code_cell("from petil_utils.report.analysis import open_study")
    nbformat.write(nbformat.v4.new_notebook(cells=[cell]), tmp_path / "12_summary.ipynb")
    assert main(["run", "demo-til", "--notebooks", str(tmp_path), "--out", str(tmp_path / "out")]) == 2
    assert "copied from an earlier PETIL" in capsys.readouterr().err


def test_a_worker_shows_what_a_kernel_shows(tmp_path):
    source = read_sources([NOTEBOOK], load_study("demo-til"))[NOTEBOOK.stem]
    task = (source, NOTEBOOK.name, {"study": "demo-til"}, RunContext(cache=tmp_path, jobs=1))
    in_worker = workers.pool(1).submit(execute_here, *task).result()
    in_kernel = execute(*task)
    assert [cell.get("outputs") for cell in in_worker.cells] == [cell.get("outputs") for cell in in_kernel.cells]
    assert sum("image/png" in output.data for cell in in_worker.cells for output in cell.get("outputs", [])) == 2


def test_in_a_worker_a_notebook_stops_at_a_failure_and_leaves_no_variable():
    def run(*sources):
        cells = list(map(nbformat.v4.new_code_cell, sources))
        notebook = nbformat.v4.new_notebook(cells=cells, metadata={"language_info": {"name": "python"}})
        return workers.pool(1).submit(execute_here, notebook, "one.ipynb", {}, RunContext()).result()

    with pytest.raises(InputError, match=r"^mend this$"):
        run("from petil_utils.errors import InputError\nleft = 1", "raise InputError('mend this')", "1 / 0")
    with pytest.raises(NotebookError, match=r"one\.ipynb: NameError"):
        run("left")


@pytest.mark.parametrize(
    ("old", "new", "unedited"),
    [
        ("demo-til", "ours.yml", True),
        ("settings = {}", "import os; settings = {}", False),
        ("most=30", "most=20", False),
    ],
)
def test_only_a_copy_that_was_edited_needs_a_kernel(old, new, unedited, tmp_path):
    text = NOTEBOOK.read_text(encoding="utf-8")
    assert old in text
    (tmp_path / NOTEBOOK.name).write_text(text.replace(old, new), encoding="utf-8")
    assert is_unedited(tmp_path / NOTEBOOK.name) == unedited
