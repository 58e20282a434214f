import numpy as np
import pandas as pd
import pytest

from petil_utils.cli import main
from petil_utils.cohort.load import load_data
from petil_utils.study import load_study


@pytest.fixture
def init(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(table, *options):
        table.to_csv("cohort.csv", index=False)
        return main(["init", "cohort.csv", *options])

    return run


def test_it_writes_a_study_that_loads_and_says_what_it_left_out(init, patients, tmp_path):
    rng, grew = np.random.default_rng(0), patients["til"] == "Yes"
    unwanted = {
        "site": ("A", "is constant"),
        "blank": (np.nan, "is empty"),
        "seen": (pd.date_range("2020-01-01", periods=60).strftime("%d/%m/%Y"), "holds dates"),
        "remark": ([f"looked well on day {k}" for k in range(60)], "is free text"),
        "extra": ([f"Seen by Dr {name}" for name in "ABCDE"] + [""] * 55, "is free text"),
        "Hosp No.": (rng.choice(9_999, 60, replace=False), "looks like an identifier"),
        "cause": (np.where(grew & (np.arange(60) % 9 > 0), "known", "none"), "gives the outcome away"),
        "var7": (rng.integers(1_000_000, 9_999_999, 60), "looks like an identifier"),
        "MRN": (rng.integers(1, 999, 60), "looks like an identifier"),
        "yield": (grew * rng.uniform(1, 9, 60), "gives the outcome away"),
        "doubling": (pd.Series(rng.normal(size=60)).where(grew), "gives the outcome away"),
    }
    table = patients.assign(**{name: values for name, (values, _) in unwanted.items()})
    table = table.assign(
        digest=rng.lognormal(15, 1.5, 60).round(), pN=["N2", "NX", "N0", "n1"] * 15, pT=np.arange(60) % 13
    )
    assert init(table.rename(columns={"bmi": "b: {m}\n#i"}), "--outcome", "TIL") == 0
    text, data = (tmp_path / "cohort.yml").read_text(), load_data(load_study("cohort.yml"))
    assert all(f"#   {name} {why}" in text for name, (_, why) in unwanted.items())
    assert data.predictors == ["age", "b: {m}\n#i", "surgery", "cT", "weight", "digest", "pN", "pT"]
    assert [level for level in data.variables["cT"].levels if level != "CIS"] == ["Ta", "T1", "T2", "T3"]
    assert list(data.variables["pN"].levels) == ["N0", "n1", "N2"] and data.study.id == "patient"


def test_it_never_overwrites(init, patients, tmp_path):
    (tmp_path / "cohort.yml").write_text("mine")
    assert init(patients, "--outcome", "til") == 2 and (tmp_path / "cohort.yml").read_text() == "mine"


def test_bad_cells_do_not_make_a_number_a_category(init, patients, capsys):
    assert init(patients.assign(weight=["<0.1"] * 20 + [*patients["weight"][20:]]), "--outcome", "til") == 2
    assert "'<0.1' is not a number" in capsys.readouterr().err
    assert main(["check", "cohort.yml", "--set", 'predictors.weight.replace={"<0.1": 0.05}']) == 0


def test_it_asks_which_value_is_the_event(init, patients, capsys):
    assert init(patients.assign(til=1 + (patients["til"] == "Yes")), "--outcome", "til") == 2
    assert "--positive" in capsys.readouterr().err


def test_it_asks_which_way_a_censoring_flag_runs(init, patients, capsys):
    assert init(patients.assign(days=np.arange(60), censored=[0, 1] * 30), "--time", "days", "--event", "censored") == 2
    assert "--positive" in capsys.readouterr().err


def test_survival_with_a_copy_of_the_notebooks(init, patients, tmp_path, capsys):
    table = patients.assign(os_months=np.arange(60) % 41, status=["Dead", "Alive"] * 30)
    assert init(table, "--time", "os_months", "--event", "status", "--notebooks", "mine") == 0
    assert load_study("cohort.yml").survival.unit == "months" and len(list((tmp_path / "mine").iterdir())) == 12
    assert main(["check", "cohort.yml"]) == 0
    out = capsys.readouterr().out
    assert "09_survival" in out and "02_imputation" not in out and "Not estimable: death by 5 years" in out
