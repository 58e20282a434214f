import shutil

import nbformat
import numpy as np
import pytest

from petil_utils.analysis import open_study
from petil_utils.errors import InputError
from petil_utils.kernels.compile import compiler
from petil_utils.report import chapters, histograms
from petil_utils.report.show import wrap
from petil_utils.runner import leaks, notebooks


@pytest.mark.parametrize("path", chapters.released().values(), ids=lambda path: path.stem)
def test_the_record_of_released_cells_is_current(path, capsys):
    assert len(notebooks.read_released(path).cells) > 2 and not capsys.readouterr().err


def test_a_plain_run_leaves_out_scratch_cells_and_refuses_edited_ones(tmp_path):
    path = shutil.copy(notebooks.BUNDLED / "01_eda.ipynb", tmp_path / "01_eda.ipynb")
    notebook = nbformat.read(path, 4)
    notebook.cells[2].source = "study = '/secret/cohort.yml'"
    notebook.cells.insert(4, nbformat.v4.new_code_cell("values.tail()"))
    nbformat.write(notebook, path)
    text = nbformat.writes(notebooks.read_released(path))
    assert "values.tail()" not in text and "secret" not in text
    notebook.cells[3].source += "\nvalues.tail()"
    nbformat.write(notebook, path)
    with pytest.raises(InputError, match=r"has been edited.*--notebooks"):
        notebooks.read_released(path)


def test_ids_are_found_as_whole_words_and_not_by_chance(tmp_path):
    ids = leaks.telling_ids(["MCC-4821", "P001", "4815162", "17", "S12"])
    files = {
        "a.html": "<td>MCC-4821</td>",
        "b.csv": "x,4815162.0",
        "c.json": '{"text": "id\\nP001"}',
        "d.html": "Table S12: 17 patients, 0.4815162, MCC-48210 and " + "ab+P001/" * 40,
    }
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    assert leaks.files_with_ids(tmp_path, ids) == ["a.html", "b.csv", "c.json"]


@pytest.mark.parametrize("seed", range(20))
def test_no_bar_holds_under_five_patients_and_no_edge_follows_an_outlier(seed):
    rng = np.random.default_rng(seed)
    values = [rng.normal(65, 8, 80).round(), rng.lognormal(0, 2, 40), rng.poisson(0.3, 30) * 1.0][seed % 3]
    edges, moved = (histograms.shared_edges([np.append(values, values.max() + far)]) for far in (17, 40))
    counts = histograms.counts(np.append(values, values.max() + 17), edges)
    assert counts.sum() == len(values) + 1 and counts[counts > 0].min() >= 5
    np.testing.assert_array_equal(edges, moved)


def test_no_group_has_a_bar_of_one_or_two():
    rng = np.random.default_rng(0)
    groups = [rng.normal(60, 9, 70), rng.normal(70, 9, 30)]
    edges = histograms.shared_edges(groups)
    assert len(edges) > 3 and not any({1, 2} & set(histograms.counts(values, edges)) for values in groups)


def test_a_notebook_alone_keeps_its_cache_private(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("PETIL_CACHE")
    open_study("demo-til")
    assert (tmp_path / "reports/demo-til.private").stat().st_mode & 0o077 == 0


def test_a_long_word_is_drawn():
    assert wrap("Adenocarcinoma", 12, 1) == "Adenocarcinoma"
    assert wrap("Adenocarcinoma of the urachus", 12, 1) == "Adenocarcinoma…"


def test_code_compiles_where_nothing_can_be_cached():
    assert compiler()(eval("lambda x: x + 1"))(1) == 2  # it has no source file, so no place for a cache
