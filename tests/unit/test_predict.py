"""Against a model of format 1, fitted to simulated patients. The fixture must never be regenerated."""

import json
import shutil
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from petil_utils.cli import main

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


def test_petils_svm_can_be_asked_for(predict, new):
    assert not predict(new, "--model", "petil")["risk"].equals(predict(new, "--model", "logistic")["risk"])
    assert predict(new, "--model", "oracle") == 2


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
