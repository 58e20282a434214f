import json

import pytest

from petil_utils.cli import main
from petil_utils.report.chapters import SUMMARY
from petil_utils.runner import batch, run
from petil_utils.study import HOME


@pytest.fixture
def study(patients, tmp_path, write_study):
    table = patients.assign(site=["North", "<b>/..", "north "] * 19 + ["Tiny"] * 3)
    return str(write_study(tmp_path, table, predictors={"age": "numeric"}, outcome="til", id="patient"))


def test_members_are_every_combination_in_safe_distinct_folders(study):
    found = batch.members([study, study], ["trees=9"], ["seed=1,2"], "site")
    assert len(found) == 12 and not any("/" in folder or "<" in folder for folder in found)
    assert found["study-seed-2-site-Tiny"].settings == ["trees=9", "seed=2", 'where={"site": ["Tiny"]}']


def test_one_failure_stops_nothing_else_and_shows_in_the_status(study, tmp_path, monkeypatch):
    monkeypatch.setattr(run, "notebooks_for", lambda *_: {SUMMARY: HOME / "notebooks/01_eda.ipynb"})
    out = tmp_path / "out"
    assert main(["run", study, "--by", "site", "--set", "compare=logistic", "--jobs", "1", "--out", str(out)]) == 2
    (done,) = out.glob("*/results.json")
    page = (out / "index.html").read_text()
    assert json.loads(done.read_text())["cohort"]["n"] == 38 and f'href="{done.parent.name}/index.html"' in page
    assert page.count("Failed") == 2 and "<b>/" not in page and not list(out.rglob("*.private"))
    assert 'href="../index.html"' in (done.parent / "index.html").read_text()
