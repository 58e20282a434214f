"""Awkward cohorts go through every notebook. The cells run in this process, and figures are not drawn."""

import warnings

import matplotlib.pyplot as plt
import nbformat
import numpy as np
import pandas as pd
import pytest

from petil_utils.cohort.simulate import simulate_cystectomy
from petil_utils.report import chapters, show
from petil_utils.study import load_study

SURVIVAL = {"time": "years", "event": "died", "unit": "years"}


def run(study, monkeypatch):
    said = []
    monkeypatch.setattr(show, "publish_display_data", lambda data, _: said.append(data["text/html"]))
    monkeypatch.setattr(show, "figure", lambda name, fig, caption: (plt.close(fig), said.append(caption)))
    monkeypatch.setattr("petil_utils.report.evaluation.figure", show.figure)
    for path in chapters.notebooks_for(load_study(study)).values():
        names = {"study": str(study), "settings": []}
        for cell in nbformat.read(path, 4).cells:
            if cell.cell_type == "code" and "parameters" not in cell.metadata.get("tags", []):
                with warnings.catch_warnings():
                    warnings.simplefilter("error", RuntimeWarning)
                    exec(compile(cell.source, f"{path.name} {cell.id}", "exec"), names)
    text = " ".join(said)
    assert not any(f"{before}nan{after}" in text for before in " >(" for after in " <)%")
    return text


def test_25_patients_one_predictor_that_separates_and_three_deaths(tmp_path, write_study, monkeypatch):
    table = pd.DataFrame(
        {"x": np.arange(25) * 1.5, "y": np.arange(25) > 12, "years": np.arange(25) % 7, "died": np.arange(25) < 3}
    )
    text = run(write_study(tmp_path, table, predictors={"x": "numeric"}, outcome="y", survival=SURVIVAL), monkeypatch)
    assert "AUC of 1.000" in text and "No horizon can be estimated" in text


def test_more_categories_than_patients_with_an_empty_column_and_a_new_level(tmp_path, write_study, monkeypatch):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.choice(["a", "b", "c", ""], (44, 46), p=[0.4, 0.3, 0.25, 0.05])).add_prefix("v")
    predictors = dict.fromkeys([*table, "empty"], "nominal")
    table = table.assign(empty="", y=[0, 1] * 22, years=rng.exponential(3, 44), died=rng.random(44) < 0.8)
    table[34:].assign(v0="new").to_csv(tmp_path / "test.csv", index=False)
    study = write_study(
        tmp_path, table[:34], predictors=predictors, outcome="y", test="test.csv", recurrence=SURVIVAL, horizons=2
    )
    text = run(study, monkeypatch)
    assert "empty is not modelled" in text and "No claim can be made yet" in text


@pytest.mark.parametrize("by", ["centre", "time"])
def test_repeated_patients_validated_by_centre_or_time(by, patients, tmp_path, write_study, monkeypatch):
    table = pd.concat([patients, patients[:20]]).assign(site=np.arange(80) % 5)
    entries = {"id": "patient", "repeated_ids": True, "validate_by": {by: "site"}, "outcome": "til"}
    text = run(write_study(tmp_path, table, predictors={"age": "numeric", "cT": "ordinal"}, **entries), monkeypatch)
    assert f"validation by {by}" in text and "rows from 60 patients" in text


@pytest.mark.parametrize("by", [{"centre": "site"}, {"time": "year"}])
def test_a_survival_study_by_centre_or_time_with_an_external_cohort(by, tmp_path, write_study, monkeypatch):
    table = simulate_cystectomy(500, 22, 2).assign(site=["North", "South", "East"] * 166 + ["Tiny"] * 2)
    table[400:].drop(columns=["dead", "os_days"]).to_csv(tmp_path / "other.csv", index=False)
    study = write_study(
        tmp_path,
        pd.concat([table[:400], table[498:].assign(age=33)]),
        predictors={"age": "numeric", "positive_nodes": "numeric", "invasion": "binary"},
        survival={"time": "os_days", "event": "dead", "unit": "days"},
        recurrence={"time": "rfs_days", "event": "recurred", "unit": "days"},
        horizons=[2, 20],
        compare=["cox", "lasso"],
        final={"death": "cox"},
        subgroups=["invasion"],
        validate_by=by,
        validation={"Elsewhere": "other.csv"},
    )
    text = run(study, monkeypatch)
    assert "fixed in advance, is penalised Cox" in text and "meta-classifier&#x27;s AUC" not in text
    assert "model for recurrence by" in text and "cannot be scored, because of no recorded outcome" in text
    assert ("In a new centre" in text) == ("centre" in by) and "Deaths are not recorded" in text
