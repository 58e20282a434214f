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
        "MRN": (rng.choice(999, 60, replace=False), "looks like an identifier"),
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
    assert load_study("cohort.yml").survival.unit == "months" and len(list((tmp_path / "mine").iterdir())) == 16
    assert main(["check", "cohort.yml"]) == 0
    out = capsys.readouterr().out
    assert "09_survival" in out and "02_imputation" not in out and "Not estimable: death by 5 years" in out


def test_several_rows_of_a_patient_stay_in_one_fold(init, patients):
    samples = patients.loc[patients.index.repeat(2)].assign(sample=[f"S{k:04}" for k in range(120)])
    assert init(samples.assign(weight=np.random.default_rng(0).random(120)), "--outcome", "til") == 0
    study = load_study("cohort.yml")
    assert (study.id, study.repeated_ids) == ("patient", True) and "sample" not in study.predictors


def test_columns_that_mix_numbers_and_text(init, patients, capsys):
    rng = np.random.default_rng(0)
    table = patients.assign(
        age=[999, 999, *patients["age"][2:]],
        load=["/"] * 25 + list(rng.uniform(4, 8, 35).round(1)),
        subtype=rng.choice([*"123567", "4x", "4y"], 60),
        other=["0"] * 50 + [f"illness {letter}" for letter in "abcdefghij"],
        visit_date=rng.integers(4, 13, 60),
    )
    assert init(table, "--outcome", "til") == 0
    predictors = load_study("cohort.yml").predictors
    assert [predictors[name].type for name in ("load", "subtype", "visit_date")] == ["numeric", "nominal", "numeric"]
    assert "other" not in predictors and predictors["age"].missing == ["999"]
    assert "In 'age', declared missing: 999" in capsys.readouterr().out


def test_a_strong_predictor_is_kept_and_a_near_copy_is_not(init, patients):
    event = np.arange(60) < 24
    table = patients.assign(til=event, grade=np.arange(60) < 34, left_icu=~event ^ (np.arange(60) % 15 == 0))
    assert init(table, "--outcome", "til") == 0
    assert "grade" in load_study("cohort.yml").predictors and "left_icu" not in load_study("cohort.yml").predictors


def test_follow_up_as_people_record_it(init, patients, tmp_path, capsys):
    rng = np.random.default_rng(0)
    days, dead = pd.Series(rng.integers(30, 2_500, 60)), rng.permutation([0, 1] * 30)
    start = pd.Timestamp("2015-03-01") + pd.to_timedelta(rng.integers(0, 900, 60), "D")
    layouts = {
        "to_death": {"to_death": days.where(dead == 1), "last_contact": days.where(dead == 0)},
        "seen": {"operated": start, "seen": start + pd.to_timedelta(days.to_numpy(), "D")},
    }
    for time, columns in layouts.items():
        assert init(patients.assign(dead=dead, **columns), "--time", time, "--event", "dead", "--out", time) == 0
        np.testing.assert_allclose(load_data(load_study(time)).cohort.outcomes["death_years"], days / 365.25)
    assert init(patients.assign(days=days, relapse=dead), "--time", "days", "--event", "relapse") == 0
    assert load_study("cohort.yml").event_label("recurrence") == "relapse"
    assert init(patients.assign(os_5_year=days, dead=dead), "--time", "os_5_year", "--event", "dead", "--out", "b") == 2
    assert "--unit" in capsys.readouterr().err


def test_recurrence_and_competing_events(init, patients):
    months = np.random.default_rng(0).integers(12, 90, 60)
    table = patients.assign(os_months=months, status=["Alive", "Cancer", "Other"] * 20)
    table = table.assign(rfs_months=months - np.arange(60) % 2 * 6, recurred=np.arange(60) % 2)
    options = "--time os_months --event status --positive Cancer --competing Other"
    assert init(table, *options.split(), "--recurrence", "recurred", "--recurrence-time", "rfs_months") == 0
    outcomes = load_data(load_study("cohort.yml")).cohort.outcomes
    assert outcomes["death"][:3].tolist() == [0, 1, 2] and outcomes["recurrence"][:5].tolist() == [0, 1, 2, 1, 2]
