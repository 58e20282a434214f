"""Against a model of format 1, fitted to simulated patients. The fixture must never be regenerated."""

import json
import shutil
import zipfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from benchmarks.cohorts import binary_cohort
from petil_utils.cli import main
from petil_utils.errors import InputError
from petil_utils.models import RidgeLogistic
from petil_utils.models.gaps import Copula
from petil_utils.models.saved import load_model, save_model
from petil_utils.report.new_patients import read_patients
from petil_utils.report.predict import predict as predict_table
from petil_utils.stats.association import codes

FIXTURES = Path(__file__).parents[1] / "fixtures"


@pytest.fixture
def new():
    return pd.read_csv(FIXTURES / "format-1-patients.csv")


@pytest.fixture
def predict(tmp_path):
    def run(table, *options, model=FIXTURES / "format-1.petil"):
        table.to_csv(tmp_path / "new.csv", index=False)
        status = main(
            ["predict", str(model), str(tmp_path / "new.csv"), "--out", str(tmp_path / "risks.csv"), *options]
        )
        return status or pd.read_csv(tmp_path / "risks.csv").drop(columns="row")

    return run


def test_a_format_1_model_gives_the_risks_it_gave_when_saved(predict, new):
    expected = pd.read_csv(FIXTURES / "format-1-risks.csv").drop(columns="row")
    expected = expected.loc[:, ~expected.columns.str.endswith(("_low", "_high"))]
    pd.testing.assert_frame_equal(predict(new)[expected.columns], expected, atol=2e-6)


def test_order_and_company_change_nothing(predict, new):
    everyone = predict(new)
    pd.testing.assert_frame_equal(predict(new.iloc[::-1, ::-1])[::-1].reset_index(drop=True), everyone)
    for row in (0, 1):
        np.testing.assert_array_equal(
            predict(new[row : row + 1]).filter(like="risk"), everyone.filter(like="risk")[row : row + 1]
        )


def test_flags_and_the_range_due_to_imputation(predict, new):
    table = new.dropna()[:3].reset_index(drop=True)
    table.loc[1, ["age", "subgroup"]], table.loc[2, "age"] = np.nan, 140
    out = predict(table).fillna("")
    assert out["imputed"].tolist() == ["", "age; subgroup", ""] and out["out_of_range"][2] == "age"
    assert (out["risk_high"] > out["risk_low"]).tolist() == [False, True, False]
    assert out["risk"].between(out["risk_low"], out["risk_high"]).all()
    assert (out["risk_death_1y"] <= out["risk_death_3y"]).all()


def test_a_model_that_did_not_run_for_an_outcome_is_an_error(predict, new, capsys):
    assert predict(new, "--model", "forest") == 2
    assert "No model 'forest' ran for 'death'" in capsys.readouterr().err
    svm = predict(new, "--model", "petil", "--outcome", "outcome")
    assert "risk_death_1y" not in svm and not svm["risk"].equals(predict(new, "--model", "logistic")["risk"])
    assert predict(new, "--model", "oracle") == predict(new, "--outcome", "recurrence") == 2


def test_a_missing_value_code_is_not_scored(predict, new, capsys):
    assert predict(new.assign(age=999)) == 2 and "--set missing=VALUE" in capsys.readouterr().err
    assert predict(new.assign(age=999), "--set", "missing=999")["imputed"].str.contains("age").all()


def test_an_unknown_category_is_named(predict, new, capsys):
    assert predict(new.assign(margin="Wide")) == 2
    assert "'Wide' is an unknown category" in capsys.readouterr().err


def test_an_id_cannot_become_a_formula(predict, new):
    assert predict(new[:1].assign(patient="=1+1"))["patient"][0] == "'=1+1"


def test_a_file_of_patients_is_not_overwritten(tmp_path):
    table = shutil.copy(FIXTURES / "format-1-patients.csv", tmp_path)
    assert (
        main(["predict", str(FIXTURES / "format-1.petil"), str(FIXTURES / "format-1-patients.csv"), "--out", table])
        == 2
    )


@pytest.mark.parametrize(
    ("old", "new_text", "message"),
    [
        ('"Sigmoid"', '"Above"', "self-check"),
        ('"Sigmoid"', '"eval"', "damaged"),
        ('"format": 1', '"format": 99', "Upgrade"),
    ],
)
def test_an_altered_model_is_refused(old, new_text, message, predict, new, tmp_path, capsys):
    with zipfile.ZipFile(FIXTURES / "format-1.petil") as source, zipfile.ZipFile(tmp_path / "m.petil", "w") as target:
        assert json.loads(source.read("model.json"))["format"] == 1
        for name in source.namelist():
            content = source.read(name)
            target.writestr(name, content.decode().replace(old, new_text) if name == "model.json" else content)
    assert predict(new, model=tmp_path / "m.petil") == 2 and message in capsys.readouterr().err


def test_a_result_is_replaced_only_while_nothing_has_been_added_to_it(predict, new, tmp_path):
    out = tmp_path / "risks.csv"
    predict(new)
    assert len(predict(new[:3])) == 3 and out.stat().st_mode & 0o077 == 0
    result = pd.read_csv(out)
    for edited in (
        result.assign(risk_group="High"),
        result.assign(risk=["see notes", 0.1, 0.2]),
        result.assign(imputed="call back"),
        result.assign(risk_death_5y=0.5),
    ):
        edited.to_csv(out, index=False)
        before = out.read_text()
        assert predict(new) == 2 and out.read_text() == before


def test_a_row_with_no_predictor_gets_no_risk(predict, new, capsys):
    new.iloc[0, 1:] = np.nan
    out = predict(new)
    assert out.filter(regex="^risk|^class").iloc[0].isna().all() and out["risk"][1:].notna().all()
    assert "no predictor at all" in capsys.readouterr().err


def test_a_renamed_id_and_a_missing_predictor_are_named(predict, new, capsys):
    assert "patient" not in predict(new.rename(columns={"patient": "who"}))
    assert "no column 'patient'" in capsys.readouterr().err
    assert predict(new.drop(columns="age").assign(stage=1)) == 2
    assert "Did you mean" not in capsys.readouterr().err


def test_an_id_named_row(new, tmp_path):
    new.rename(columns={"patient": "row"}).to_csv(tmp_path / "new.csv", index=False)
    out = predict_table(replace(load_model(FIXTURES / "format-1.petil"), id="row"), tmp_path / "new.csv")
    assert out["id_row"].tolist() == new["patient"].tolist() and out["row"][0] == 2


def test_reordered_levels_fail_the_self_check(tmp_path):
    save_model(load_model(FIXTURES / "format-1.petil"), tmp_path / "a.petil")
    load_model(tmp_path / "a.petil")
    with zipfile.ZipFile(tmp_path / "a.petil") as source, zipfile.ZipFile(tmp_path / "b.petil", "w") as target:
        content = json.loads(source.read("model.json"))
        margin = content["model"]["fields"]["variables"]["margin"]
        margin["levels"] = dict(reversed(margin["levels"].items()))
        for name in source.namelist():
            target.writestr(name, json.dumps(content) if name == "model.json" else source.read(name))
    with pytest.raises(InputError, match="self-check"):
        load_model(tmp_path / "b.petil")


@pytest.mark.parametrize("hidden", [[0], [2], [0, 1], [0, 1, 2, 3]])
def test_the_range_holds_the_true_risk_about_95_times_in_100(hidden):
    held = []
    for seed in range(10):
        X, y = binary_cohort(600, 6, seed)
        model, truth = RidgeLogistic().fit(X[:200], y[:200]).model_, codes(X[200:])
        gapped = truth.copy()
        gapped[:, hidden] = np.nan
        draws = Copula.fit(codes(X[:200])).draws(gapped)
        risks = model(draws.reshape(-1, 6))[:, 0].reshape(len(truth), -1)
        held.append((risks.min(axis=1) <= model(truth)[:, 0]) & (model(truth)[:, 0] <= risks.max(axis=1)))
    assert 0.9 < np.mean(held) < 0.99


def test_the_range_is_that_of_every_draw_though_repeats_are_skipped(new, tmp_path):
    model = load_model(FIXTURES / "format-3.petil")
    predictors = list(model.variables)
    gaps = np.random.default_rng(0).random((len(new), len(predictors))) < 0.3
    new[predictors] = new[predictors].mask(gaps)
    new = new.dropna(how="all", subset=predictors)
    new.to_csv(tmp_path / "new.csv", index=False)
    found = predict_table(model, tmp_path / "new.csv")

    _, values = read_patients(model, predictors, tmp_path / "new.csv", [])
    part = model.parts[0]
    tables = [values, *part.gaps.draws(values).swapaxes(0, 1)]
    risks = np.array([part.models[part.default](part.inputs(table))[:, 0] for table in tables])
    assert found[f"risk{part.targets[0]}_low"].to_numpy() == pytest.approx(risks.min(axis=0))
    assert found[f"risk{part.targets[0]}_high"].to_numpy() == pytest.approx(risks.max(axis=0))
    assert np.ptp(risks, axis=0).max() > 0.05


def test_a_format_3_model_gives_the_risks_groups_and_meaning_it_gave_when_saved(predict, new):
    expected = pd.read_csv(FIXTURES / "format-3-risks.csv").drop(columns="row")
    found = predict(new, model=FIXTURES / "format-3.petil")
    pd.testing.assert_frame_equal(found[expected.columns], expected, atol=2e-6)
