"""A file as people save it gives the clean file's cohort, or a message that names the cause and the fix."""

import numpy as np
import pandas as pd
import pyreadstat
import pytest

from petil_utils.cohort import grid
from petil_utils.errors import InputError
from petil_utils.stats.association import codes


def same(a, b):
    np.testing.assert_allclose(codes(a.cohort.values), codes(b.cohort.values))
    pd.testing.assert_frame_equal(a.cohort.outcomes, b.cohort.outcomes)
    return True


def csv(table, **options):
    return table.to_csv(index=False, **options)


def edited(table, column, value, row=4):
    table = table.astype(object)
    table.loc[row, column] = value
    return table


HARMLESS = {
    "semicolons and decimal commas": lambda t: csv(t, sep=";", decimal=",").encode(),
    "tabs in UTF-16": lambda t: csv(t, sep="\t").encode("utf-16"),
    "Windows": lambda t: csv(t.assign(note="café"), lineterminator="\r\n").encode("cp1252"),
    "a byte-order mark": lambda t: csv(t).encode("utf-8-sig"),
    "a title and comments": lambda t: ("Our cohort, 2019 to 2024\n# exported; do not edit\n\n" + csv(t)).encode(),
    "blank rows": lambda t: csv(t).replace("\n", "\n\n,,,,,,\n").encode(),
    "case and spaces": lambda t: csv(t).upper().replace(",", " , ").encode(),
    "other spellings of missing": lambda t: csv(
        t.astype(object).fillna({"bmi": "[Not Available]", "cT": "?"})
    ).encode(),
    "dots for missing": lambda t: csv(t, na_rep=".").encode(),
    "the outcome as 0 and 1": lambda t: csv(t.assign(til=(t["til"] == "Yes") * 1.0)).encode(),
    "the outcome as TRUE": lambda t: csv(t.assign(til=t["til"] == "Yes")).encode(),
    "stages with a prefix": lambda t: csv(t.assign(cT=t["cT"].replace({"T2": "cT2"}))).encode(),
    "a level that begins with Total": (
        lambda t: csv(t.iloc[:, [2, 0, 1, 3, 4, 5, 6]]).replace("TURBT", "Total TUR").encode()
    ),
    "columns in another order": lambda t: csv(t.iloc[:, ::-1]).encode(),
}


@pytest.mark.parametrize("name", HARMLESS)
def test_harmless_differences(name, load, patients, tmp_path):
    clean = load(patients)
    (tmp_path / "cohort.csv").write_bytes(HARMLESS[name](patients))
    assert same(load(), clean)


@pytest.mark.parametrize("suffix", ["xlsx", "parquet", "sav", "dta", "xpt"])
def test_formats(suffix, load, patients, tmp_path):
    path = tmp_path / f"cohort.{suffix}"
    if suffix == "xlsx":
        patients.to_excel(path, index=False, startrow=2, startcol=1)
    elif suffix == "parquet":
        patients.to_parquet(path)
    else:
        getattr(pyreadstat, f"write_{suffix.replace('xpt', 'xport')}")(patients.fillna({"cT": ""}), str(path))
    assert same(load(data=path.name), load(patients))


@pytest.mark.parametrize("positive", ["Grew", 2])
def test_value_and_variable_labels_are_kept(positive, load, patients, tmp_path):
    coded = patients.assign(til=1 + (patients["til"] == "Yes"), cT=np.arange(60) % 3)
    labels = {"til": {1: "Failed", 2: "Grew"}, "cT": {0: "Shallow", 1: "Deep", 2: "Beyond"}}
    pyreadstat.write_sav(coded, str(tmp_path / "c.sav"), column_labels={"cT": "Depth"}, variable_value_labels=labels)
    data = load(data="c.sav", outcome={"column": "til", "positive": positive})
    assert data.label("cT") == "Depth" and list(data.cohort.values["cT"].cat.categories) == [
        "Shallow",
        "Deep",
        "Beyond",
    ]
    np.testing.assert_array_equal(data.cohort.y, patients["til"] == "Yes")


AMBIGUOUS = {
    r"row 62: .*totals.*skip_rows: \[62\]": lambda t: csv(t) + "Total,1700,,,80,,\n",
    r"row 63: .*legend.*skip_rows": lambda t: csv(t) + "\nBMI = body-mass index\n",
    r"row 2: .*second header.*skip_rows: \[2\]": lambda t: csv(t).replace("\n", "\nyears,kg/m2,,,g,,\n", 1),
    r"no header.*columns": lambda t: csv(t, header=False),
    r"'weight', row 6: '<0.1' is not a number.*replace": lambda t: csv(edited(t, "weight", "<0.1")),
    r"'weight', row 6: '1,234' is ambiguous.*thousands": lambda t: csv(edited(t, "weight", "1,234")),
    r"'8.226' is ambiguous": lambda t: csv(t.assign(age=70, bmi=25, weight=["8.226", "950"] * 30), sep=";"),
    r"'age', row 6: 'inf' is not a number": lambda t: csv(edited(t, "age", "inf")),
    r"'til', row 6: 'Maybe' is neither.*missing": lambda t: csv(edited(t, "til", "Maybe")),
    r"'patient', rows 2, 6: duplicate ids.*repeated_ids": lambda t: csv(edited(t, "patient", t["patient"][0])),
    r"repeats the column name 'age'.*rename": lambda t: csv(t.join(t["bmi"].rename("_")).rename(columns={"_": "age"})),
    r"no column 'weight'. Did you mean 'weigth'": lambda t: csv(t.rename(columns={"weight": "weigth"})),
    r"row 61: 8 cells under 7": lambda t: csv(t)[:-1] + ",extra\n",
    r"quotation mark": lambda t: csv(t).replace("TURBT", '"TURBT', 1),
    r"order of .* is not known.*levels": lambda t: csv(edited(t, "cT", "Tx")),
    r"3 patients have the outcome": lambda t: csv(t.assign(til=["Yes"] * 3 + ["No"] * 57)),
    r"too many for categories": lambda t: csv(t.assign(surgery=[f"operation {k}" for k in range(60)])),
    r"is empty": lambda t: "",
}


@pytest.mark.parametrize("message", AMBIGUOUS)
def test_ambiguity_is_named(message, load, patients, tmp_path):
    (tmp_path / "cohort.csv").write_text(AMBIGUOUS[message](patients))
    with pytest.raises(InputError, match=message):
        load()


def test_the_settings_that_messages_name_resolve_them(load, patients, tmp_path):
    messy = edited(edited(edited(patients, "weight", "1,234"), "bmi", "<15"), "til", "Maybe", row=9)
    (tmp_path / "cohort.csv").write_text(csv(messy, header=False) + "Total,1700,,,80,,\n")
    data = load(
        data={"path": "cohort.csv", "columns": list(patients), "skip_rows": [61], "thousands": ","},
        predictors={"weight": "numeric", "bmi": {"type": "numeric", "replace": {"<15": 14}}},
        outcome={"column": "til", "positive": "Yes", "missing": ["Maybe"]},
    )
    assert data.cohort.values.loc[4].tolist() == [1234, 14]
    assert data.flow == [
        ("Rows in the data file", 61),
        ("Not patients", -1),
        ("Outcome not recorded", -1),
        ("Analysed", 59),
    ]


@pytest.mark.parametrize("mark", [",", ".", "\u00a0"])
def test_thousands_that_can_be_read_only_one_way(mark, load, patients):
    counts = 900_000 + 7_001 * np.arange(60)
    table = patients.assign(weight=[f"{count:,}".replace(",", mark) for count in counts])
    assert load(table, predictors={"weight": "numeric"}).cohort.values["weight"].tolist() == counts.tolist()


def test_several_sheets_need_a_name(load, patients, tmp_path):
    with pd.ExcelWriter(tmp_path / "c.xlsx") as book:
        patients[:30].to_excel(book, sheet_name="Old", index=False)
        patients.to_excel(book, sheet_name="New", index=False)
    with pytest.raises(InputError, match="Set `sheet` to one of: Old, New"):
        load(data="c.xlsx")
    assert len(load(data={"path": "c.xlsx", "sheet": "new"}).cohort) == 60


def test_all_problems_come_at_once(load, patients):
    with pytest.raises(InputError) as caught:
        load(edited(edited(patients, "age", "old"), "til", "Maybe").drop(columns="bmi"))
    assert len(str(caught.value).splitlines()) == 3


def test_a_join_matches_by_id_and_not_by_position(load, patients, tmp_path):
    clean = load(patients)
    patients[["patient", "til"]][::-1].to_csv(tmp_path / "outcomes.csv", index=False)
    assert same(load(patients.drop(columns="til"), join="outcomes.csv"), clean)


def test_input_past_a_limit_is_refused(load, patients, monkeypatch):
    monkeypatch.setattr(grid, "MAX_COLUMNS", 5)
    with pytest.raises(InputError, match="limit of 5 columns"):
        load(patients)


@pytest.fixture
def followed(patients):
    days = np.arange(1, 61) * 20
    return patients.assign(os=days, dead=[0, 1] * 30, rfs=days, back=0, start=pd.Timestamp("2020-01-15"))


DEATH = {"time": "os", "event": "dead", "unit": "days"}
RECURRENCE = {"time": "rfs", "event": "back", "unit": "days"}


@pytest.mark.parametrize("spelling", ["%Y-%m-%d", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%d-%b-%Y", "%Y-%m-%d %H:%M"])
def test_dates_give_the_same_follow_up_as_durations(spelling, load, followed, tmp_path):
    clean = load(followed, survival=DEATH)
    followed["end"] = followed["start"] + pd.to_timedelta(followed["os"], "D")
    (tmp_path / "cohort.csv").write_text(csv(followed, date_format=spelling))
    assert same(load(survival={"start": "start", "end": "end", "event": "dead"}), clean)


def test_doubtful_follow_up_is_refused(load, followed):
    with pytest.raises(InputError, match=r"day first or month first.*date_format"):
        load(
            followed.assign(start="01/02/2020", end="03/04/2021"),
            survival={"start": "start", "end": "end", "event": "dead"},
        )
    with pytest.raises(InputError, match=r"'dead'.*'2' is neither.*positive"):
        load(followed.assign(dead=followed["dead"] + 1), survival=DEATH)
    with pytest.raises(InputError, match=r"row 6: negative follow-up time.*impossible: exclude"):
        load(edited(followed, "os", -3), survival=DEATH)
    with pytest.raises(InputError, match=r"row 7: recurrence after death"):
        load(edited(edited(followed, "rfs", 999, row=5), "back", 1, row=5), survival=DEATH, recurrence=RECURRENCE)


def test_exclusions_appear_in_the_flow_and_death_competes(load, followed):
    table = edited(edited(edited(followed, "os", -3), "back", 1, row=0), "rfs", 1, row=3)
    table = edited(table, "rfs", 1, row=59)
    data = load(table, outcome=None, survival=DEATH | {"impossible": "exclude"}, recurrence=RECURRENCE)
    assert ("Negative follow-up time", -1) in data.flow
    assert data.cohort.outcomes["recurrence"][:4].tolist() == [1, 2, 0, 2]
    assert data.cohort.outcomes["recurrence"].iloc[-1] == 0  # unseen for three years before dying


def test_follow_up_capped_just_short_of_a_horizon_reaches_it(load, followed):
    data = load(followed.assign(os=followed["os"].clip(upper=730)), survival=DEATH, horizons=[2])
    assert data.cohort.outcomes["death_years"].max() == 2
