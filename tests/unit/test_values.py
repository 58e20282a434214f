"""Values that differ stay different, what the study declares wins, and an outcome never gains a new value."""

import numpy as np
import openpyxl
import pandas as pd
import pyreadstat
import pytest

from petil_utils.cohort.cells import natural_order
from petil_utils.cohort.spellings import keys
from petil_utils.errors import InputError


def counts(load, patients, cells, **variable):
    table = patients.assign(x=np.resize(cells, 60))
    values = load(table, predictors={"age": "numeric", "x": {"type": "nominal"} | variable}).cohort.values["x"]
    return values.value_counts(sort=False).to_dict()


@pytest.mark.parametrize(
    "values",
    [
        "CTX PTX MTX",
        "CTA PTA TA",
        "FF Ff ff",
        "A/A A/a a/a",
        "II Ii ii",
        "DCe Dce dce",
        "CcDEe ccDEE ccdee",
        "T1 T2 ypT2",
        "cT2 pT2 ypT2",
        "1.1 1.10 01.1",
        "1 +1 1e0",
        "+ - ++",
    ],
)
def test_different_values_stay_different(values, load, patients):
    assert counts(load, patients, values.split()) == dict.fromkeys(values.split(), 20)


@pytest.mark.parametrize(
    "spellings",
    [["Male", "MALE", "male "], ["Yes", "y", "TRUE"], ["2", "2.0"], ["T2a", "t2A", "pT2a"], ["M", "m"], ["No", "No."]],
)
def test_spellings_of_one_value_are_one(spellings):
    assert len(set(keys(spellings).values())) == 1


def test_what_the_study_declares_wins(load, patients):
    assert counts(load, patients, ["NA", "EU"], levels=["NA", "EU"]) == {"NA": 30, "EU": 30}
    assert counts(load, patients, ["No", "NO"], levels=["No", "NO"]) == {"No": 30, "NO": 30}
    assert counts(load, patients, ["AA", "Aa", "aa"], missing="aa") == {"AA": 20, "Aa": 20}
    assert counts(load, patients, ["aa", "ag"], levels=["AA", "AG"]) == {"AA": 30, "AG": 30}
    assert counts(load, patients, [1, 2], levels={"0": 1, "1": 2}) == {"0": 30, "1": 30}


@pytest.mark.parametrize(
    ("cells", "levels", "message"),
    [
        (["FF", "Ff", "ff"], ["FF", "Ff"], "'ff' is an unknown category"),
        (["cT2", "cT3"], ["pT2", "pT3"], "unknown category"),
        ([0, 1], {"0": 1, "1": 2}, "'0' is an unknown category"),
        ([1, 2], {"low": [1, 2], "high": ["2.0"]}, "belongs to both"),
        (["a", "#REF!"], None, "spreadsheet's error"),
    ],
)
def test_a_value_is_never_forced_into_a_level(cells, levels, message, load, patients):
    with pytest.raises(InputError, match=message):
        counts(load, patients, cells, **{"levels": levels} if levels else {})


def test_stages_are_ordered_within_one_kind_only():
    assert natural_order(["T2", "T1c", "T1a", "T1mi", "Tis"]) == ["Tis", "T1mi", "T1a", "T1c", "T2"]
    assert natural_order(["T2", "N1", "M1"]) is natural_order(["cT2", "pT2"]) is None


def test_one_columns_marks_do_not_change_anothers_numbers(load, patients):
    table = patients.assign(card=[f"14.826.{k + 100}" for k in range(60)], weight=[f"1.{k + 201}" for k in range(60)])
    assert load(table).cohort.values["weight"][0] == 1.201


@pytest.mark.parametrize(("theirs", "expected"), [(["Yes", "No"], [1, 0]), ([0, 1], [0, 1]), (["Grew", "Grew"], None)])
def test_an_external_outcome_is_read_as_ours_was(theirs, expected, load, patients, tmp_path):
    patients[:2].assign(patient=["X1", "X2"], age=50, til=theirs).to_csv(tmp_path / "theirs.csv", index=False)
    if expected:
        assert load(patients, validation="theirs.csv").external["External cohort"].y.tolist() == expected
    else:
        with pytest.raises(InputError, match="'Grew' is neither"):
            load(patients, validation="theirs.csv")


def test_labels_follow_their_codes(load, patients, tmp_path):
    table = patients.assign(x=np.resize([1, 2, 3, 4, 9], 60))
    labels = {"x": {3: "fair", 9: "Unknown", 4: "poor", 1: "good", 2: "fair"}}
    pyreadstat.write_sav(table, str(tmp_path / "c.sav"), variable_value_labels=labels)
    values = load(data="c.sav", predictors={"x": "ordinal"}).cohort.values["x"]
    assert list(values.value_counts(sort=False).items()) == [("good", 12), ("fair", 24), ("poor", 12)]


def test_a_duration_does_not_wrap_at_a_day(load, patients, tmp_path):
    table = patients.assign(wait=3_600.0 * (np.arange(60) % 40))
    pyreadstat.write_sav(table, str(tmp_path / "c.sav"), variable_format={"wait": "TIME8"})
    assert load(data="c.sav", predictors={"wait": "numeric"}).cohort.values["wait"].tolist() == table["wait"].tolist()


@pytest.mark.parametrize("suffix", ["dta", "parquet"])
def test_single_precision_keeps_its_digits(suffix, load, patients, tmp_path):
    table = patients.assign(x=np.resize([99.9, 20.1, 30.2], 60).astype("float32"))
    getattr(table, "to_stata" if suffix == "dta" else "to_parquet")(tmp_path / f"c.{suffix}")
    values = load(data=f"c.{suffix}", predictors={"x": {"type": "numeric", "missing": 99.9}}).cohort.values["x"]
    assert values.isna().sum() == 20 and values.max() == 30.2


def test_an_index_is_read_as_columns(load, patients, tmp_path):
    patients.set_index(["surgery", "patient"]).to_parquet(tmp_path / "c.parquet")
    assert load(data="c.parquet").cohort.values["surgery"].tolist() == patients["surgery"].tolist()


def test_a_workbook_with_a_read_me_a_stray_cell_and_an_error(load, patients, tmp_path):
    with pd.ExcelWriter(tmp_path / "c.xlsx", engine="openpyxl") as book:
        pd.DataFrame({"Column": list(patients), "Means": "text"}).to_excel(book, sheet_name="Read me", index=False)
        patients.to_excel(book, sheet_name="Data", index=False)
        book.sheets["Data"]["A1048576"] = " "
    assert len(load(data="c.xlsx").cohort) == 60
    book = openpyxl.load_workbook(tmp_path / "c.xlsx")
    book["Data"]["A5"] = "#DIV/0!"
    book.save(tmp_path / "c.xlsx")
    with pytest.raises(InputError, match="row 5: '#DIV/0!'"):
        load(data="c.xlsx")


def test_damaged_text_is_named_by_its_row(load, patients, tmp_path):
    lines = patients.assign(note="ok").to_csv(index=False).splitlines()
    path = tmp_path / "cohort.csv"
    path.write_text("\n".join([*lines[:4], lines[4][:-2] + '"big', lines[5], lines[6][:-2] + '5ft 9"', *lines[7:]]))
    with pytest.raises(InputError, match="row 5: a quotation mark"):
        load()
    path.write_text("\n".join([*lines[:4], lines[4][:-2] + '"big,\nand firm"', *lines[5:]]))
    assert len(load().cohort) == 60
    path.write_text("\n".join([*lines[:4], lines[4][:-3], *lines[5:]]))
    with pytest.raises(InputError, match=r"row 5: 7 cells under 8.*fill: true"):
        load()
    assert len(load(data={"path": "cohort.csv", "fill": True}).cohort) == 60


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "klingon"])
def test_a_wrong_encoding_is_an_error(encoding, load, patients, tmp_path):
    patients.assign(note="café").to_csv(tmp_path / "cohort.csv", index=False, encoding="cp1252")
    with pytest.raises(InputError, match="`encoding`"):
        load(data={"path": "cohort.csv", "encoding": encoding})


@pytest.mark.parametrize("seed", range(3))
def test_any_number_that_python_writes_is_read_back(seed, load, patients):
    rng = np.random.default_rng(seed)
    numbers = rng.normal(size=60) * 10.0 ** rng.integers(-120, 30, 60)
    assert load(patients.assign(weight=numbers)).cohort.values["weight"].tolist() == numbers.tolist()
