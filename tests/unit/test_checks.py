"""A cohort that makes no sense stops, with the key that settles it. A sound one runs without a question."""

import numpy as np
import pandas as pd
import pytest

from petil_utils.cli import main
from petil_utils.cohort.checks.identifiers import looks_like_ids
from petil_utils.cohort.codes import suspect_codes
from petil_utils.cohort.dates import read_dates
from petil_utils.cohort.load import load_data
from petil_utils.cohort.simulate import simulate_cystectomy, simulate_til
from petil_utils.cohort.tables import open_table
from petil_utils.errors import InputError
from petil_utils.study import load_study
from petil_utils.validation.plan import make_plans

DEATH = {"time": "days", "event": "dead", "unit": "days"}


@pytest.fixture
def followed(patients):
    rng = np.random.default_rng(0)
    return patients.assign(days=rng.integers(20, 3_000, 60), dead=rng.permutation([0, 1] * 30))


@pytest.fixture
def samples(patients):
    """Three samples from each patient, which differ only in weight."""
    return patients.loc[patients.index.repeat(3)].assign(weight=np.random.default_rng(0).uniform(1, 9, 180))


def test_copies_are_counted(load, patients):
    with pytest.raises(InputError, match="60 of the 120 rows are copies"):
        load(pd.concat([patients, patients]).drop(columns="patient"), id=None)


@pytest.mark.parametrize("heading", ["patient", "Subject no", "code", "Pt"])
def test_a_repeated_patient_is_found_though_the_study_does_not_name_the_column(heading, load, samples):
    table = samples.rename(columns={"patient": heading})
    with pytest.raises(InputError, match=rf"180 rows belong to only 60 patients. Set `id: {heading}`"):
        load(table, id=None)
    assert load(table, id=heading, repeated_ids=True).cohort.private["patient"].nunique() == 60


def test_repeated_patients_are_found_with_no_id_at_all(load, samples):
    with pytest.raises(InputError, match=r"several rows.*separate_patients"):
        load(samples.drop(columns="patient"), id=None)
    assert len(load(samples.drop(columns="patient"), id=None, confirmed={"separate_patients": True}).cohort) == 180


def test_a_biopsy_site_is_no_centre_and_a_sample_id_can_give_its_patient_away(load, samples):
    with pytest.raises(InputError, match="only 60 patients"):
        load(samples.assign(site=["liver", "lung", "node"] * 60), id=None)
    table = samples.assign(tube=samples["patient"] + ["-S1", "-S2", "-S3"] * 60).drop(columns="patient")
    with pytest.raises(InputError, match="by their beginnings"):
        load(table, id=None)


def test_a_test_set_of_copies(load, patients, tmp_path):
    patients[:20].to_csv(tmp_path / "test.csv", index=False)
    with pytest.raises(InputError, match=r"'test' shares \d+ patients"):
        load(patients, id=None, test="test.csv")


def test_a_time_of_zero_for_every_survivor(load, followed):
    with pytest.raises(InputError, match="missing, zero or impossible"):
        load(followed.assign(days=followed["days"] * followed["dead"]), survival=DEATH)


def test_centres_that_each_count_from_one_are_not_repeats(load, patients):
    assert len(load(patients.assign(patient=np.arange(60) % 20, site=np.arange(60) // 20), id=None).cohort) == 60


@pytest.mark.parametrize(
    ("name", "cells", "kind"),
    [("ref", [f"MCC-{k + 4_800}" for k in range(15)], "nominal"), ("n", range(1, 61), "numeric")],
)
def test_an_identifier_is_not_a_variable(name, cells, kind, load, patients):
    table = patients.assign(**{name: np.resize(list(cells), 60)})
    with pytest.raises(InputError, match="looks like an identifier"):
        load(table, describe={name: kind})
    assert name in load(table, describe={name: kind}, confirmed={"not_identifiers": name}).variables


def test_external_patients_are_told_by_their_rows_and_not_by_their_ids(load, patients, tmp_path):
    patients.assign(patient=range(60)).to_csv(tmp_path / "ours.csv", index=False)
    simulate_til(60, 6).assign(patient=range(60)).to_csv(tmp_path / "theirs.csv", index=False)
    assert load(data="ours.csv", validation="theirs.csv", predictors={"surgery": "nominal"}).external
    patients[:20].drop(columns="patient").to_csv(tmp_path / "theirs.csv", index=False)
    with pytest.raises(InputError, match=r"shares \d+ patients"):
        load(data="ours.csv", validation="theirs.csv")


def test_survivors_without_a_time(load, followed):
    table = followed.assign(days=followed["days"].where(followed["dead"] == 1), last_contact=followed["days"])
    with pytest.raises(InputError, match=r"30 of the 30 without.*`time: \[days, last_contact\]`"):
        load(table, survival=DEATH)
    both = load(table, survival=DEATH | {"time": ["days", "last_contact"]}).cohort.outcomes
    pd.testing.assert_frame_equal(both, load(followed, survival=DEATH).cohort.outcomes)


def test_an_event_or_a_blank(load, followed):
    table = followed.assign(dead=followed["dead"].map({1: "x", 0: ""}))
    with pytest.raises(InputError, match=r'Does blank mean alive.*`negative: ""`'):
        load(table, survival=DEATH | {"positive": "x"})
    outcomes = load(table, survival=DEATH | {"positive": "x", "negative": ""}).cohort.outcomes
    assert outcomes["death"].tolist() == followed["dead"].tolist()


def test_an_events_missing_code_leaves_the_times_alone(load, followed):
    followed.loc[0, "dead"], followed.loc[1, "days"] = 99, 99
    assert load(followed, survival=DEATH | {"missing": 99}).cohort.outcomes["death"].isna().sum() == 1


def test_a_binary_outcome_made_from_follow_up(load, followed):
    late = followed["days"] > 1_500
    table = followed.assign(til=np.select([late, followed["dead"] == 1], ["No", "Yes"], ""))
    with pytest.raises(InputError, match="Use a time-to-event outcome"):
        load(table)
    (caution,) = load(table.drop(columns="days")).cautions
    assert "unknown for" in caution and "time-to-event" in caution


@pytest.mark.parametrize(
    ("days", "unit", "message"),
    [([40_000], "days", "row 2: follow-up of over 80 years"), ([], "years", "Check the `unit`")],
)
def test_impossible_follow_up(days, unit, message, load, followed):
    followed.loc[: len(days) - 1, "days"] = days
    with pytest.raises(InputError, match=message):
        load(followed, survival=DEATH | {"unit": unit})


def test_months_read_as_years_make_patients_too_old(load, followed):
    with pytest.raises(InputError, match="past the age of 125"):
        load(followed.assign(days=followed["days"] // 40), survival=DEATH | {"unit": "years"})


@pytest.mark.parametrize(
    ("values", "codes"),
    [
        ([*range(40, 90), 999], [999]),
        ([*range(40, 90), 998, 999], [998, 999]),
        ([*range(40, 100)], []),
        ([*range(40, 90), -1], [-1]),
        ([0, 1] * 20 + [9] * 3, [9]),
        ([-1, 0, 1] * 20, []),
        ([6, 7, 9] * 20, []),
        ([1, 2, 4, 8] * 20, []),
        ([1, 99] * 20, [99]),
        ([*range(-12, 12)], []),
        ([*np.arange(0, 2_000, 7.3), *[999] * 12], [999]),
        ([0, 1, 2, 3, 9] + [0] * 30, []),
    ],
)
def test_codes_that_pose_as_numbers(values, codes):
    assert suspect_codes(pd.Series(values, dtype=float)) == codes


def test_a_code_stops_the_run_until_the_study_says_what_it_is(load, patients):
    patients.loc[:2, "age"] = 999
    with pytest.raises(InputError, match=r"rows 2, 3, 4: 999 looks like a code.*missing: \[999\]"):
        load(patients)
    assert load(patients, predictors={"age": {"type": "numeric", "missing": 999}}).cohort.values["age"].count() == 57
    assert load(patients, confirmed={"real_values": {"age": 999}}).cohort.values["age"].max() == 999


def test_a_predictor_that_nearly_is_the_outcome_runs_with_a_caution(load, patients):
    grew = patients["til"] == "Yes"
    (by_value,) = load(patients.assign(weight=patients["weight"].rank() + 50 * grew)).cautions
    (by_presence,) = load(patients.assign(weight=patients["weight"].where(grew))).cautions
    assert "separates the outcomes" in by_value and "recorded almost only" in by_presence


def test_a_redundant_cox_term_is_named(load, followed):
    table = followed.join(pd.get_dummies(np.arange(60) % 3, prefix="site", dtype=int))
    sites = dict.fromkeys(["site_0", "site_1", "site_2"], "binary")
    with pytest.raises(InputError, match="'site_2' is redundant"):
        make_plans(load(table, survival=DEATH, predictors=sites, cox=list(sites)))


@pytest.mark.parametrize("seed", range(12))
def test_sound_simulated_cohorts_raise_no_question(seed, tmp_path, write_study):
    table = simulate_cystectomy([40, 300, 3_000][seed % 3], 30, seed)
    some = np.random.default_rng(seed).choice(table.columns[:30], [2, 5, 12, 30][seed % 4], replace=False).tolist()
    predictors = {name: "nominal" if table[name].dtype == "str" else "numeric" for name in some}
    outcome = {"survival": DEATH | {"time": "os_days"}} if seed % 2 else {"outcome": "dead"}
    assert load_data(load_study(write_study(tmp_path, table, predictors=predictors, **outcome))).cautions == []


@pytest.mark.parametrize(
    ("study", "patients", "events"), [("moffitt", 106, 68), ("moffitt-published", 106, 68), ("tcga-blca", 411, 180)]
)
def test_the_real_studies_keep_their_patients_and_raise_no_question(study, patients, events, real):
    data = load_data(load_study(study))
    assert (len(data.cohort), data.cohort.outcomes.iloc[:, 0].sum(), data.cautions) == (patients, events, [])


@pytest.mark.parametrize(
    ("file", "time", "event"), [("rotterdam/rotterdam", "dtime", "death"), ("stratos/gbsg", "rfstime", "status")]
)
def test_the_breast_cohorts_raise_no_question(file, time, event, real, tmp_path, capsys):
    assert main(["init", f"{real / file}.csv", "--time", time, "--event", event, "--out", str(tmp_path / "s.yml")]) == 0
    assert "Caution" not in capsys.readouterr().out


def test_codes_with_accented_letters_have_one_pattern(tmp_path):
    codes = [f"A{start}-{100 + number}" for number, start in enumerate(["ø", "b", "é", "ßx", "Åc"] * 8)]
    pd.DataFrame({"code": codes, "age": 60}).to_csv(tmp_path / "codes.csv", index=False)
    table, _ = open_table(tmp_path / "codes.csv", [], ["code"])
    assert looks_like_ids(table["code"])


@pytest.mark.parametrize("odd", ["9999-12-31", "0001-01-01", "0201-03-04", "3019-03-04"])
@pytest.mark.parametrize("settings", [[], ["date_format=%Y-%m-%d"]])
def test_a_date_that_is_a_code_or_a_slip_is_refused(odd, settings, tmp_path):
    pd.DataFrame({"start": ["2019-03-04", odd, "2020-11-30"], "age": 60}).to_csv(tmp_path / "dates.csv", index=False)
    table, _ = open_table(tmp_path / "dates.csv", settings, ["start"])
    with pytest.raises(InputError, match=f"'start', row 3: '{odd}' is not a date"):
        read_dates([table["start"]])
