"""The findings and the methods say what ran, and nothing else."""

import html
import re

import numpy as np
import pandas as pd
import pytest

from petil_utils.analysis import open_study
from petil_utils.cli import main
from petil_utils.report import claims, findings, methods, sizes, words
from petil_utils.report.exports.content import Chapter
from petil_utils.report.exports.links import LOST, linked
from petil_utils.report.facts import what_ran
from petil_utils.report.methods.sources import Citations
from petil_utils.report.petil import masking
from petil_utils.schema import Reporting
from petil_utils.stats.metrics import Metric
from petil_utils.stats.sample_size import riley_binary, riley_survival
from petil_utils.study import PACKAGE
from petil_utils.validation.plan import lowered_in_use
from petil_utils.validation.targets import Target
from tests import regression_cohort
from tests.chapters import run

SMALL = {"preset": "quick", "epochs": 2, "draws": 3, "trees": 5, "selection_folds": 2, "splits": 2, "bootstraps": 50}
DEATH = {"time": "years", "event": "dead", "unit": "years"}
TIMED = {"outcome": None, "survival": DEATH, "horizons": [2]}


def cohort(n=150, seed=0):
    rng = np.random.default_rng(seed)
    table = pd.DataFrame({"age": rng.normal(60, 9, n).round(1), "size": rng.normal(30, 5, n).round(1)})
    table["stage"] = rng.choice(["T1", "T2", "T3"], n)
    table["chemo"] = rng.choice(["No", "Yes"], n)
    score = (table["age"] - 60) / 9
    table["grew"] = (1.5 * score + rng.logistic(size=n) > 0).astype(int)
    death = rng.exponential(3 * np.exp(-0.8 * score))
    lost = rng.uniform(0.5, 8, n)
    return table.assign(years=np.minimum(death, lost).round(3) + 0.01, dead=(death < lost).astype(int))


@pytest.fixture
def study(tmp_path, write_study, monkeypatch):
    monkeypatch.setenv("PETIL_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr("joblib.cpu_count", lambda: 1)
    late = {"type": "binary", "timing": "after", "label": "Chemotherapy"}
    usual = {
        "outcome": "grew",
        "predictors": {"age": "numeric", "size": "numeric", "stage": "ordinal", "chemo": late},
        "compare": ["logistic"],
    }

    def write(table=None, protocol=None, **entries):
        settings = SMALL | {"permutations": 0} | (protocol or {})
        return write_study(tmp_path, cohort() if table is None else table, **usual | entries, protocol=settings)

    return write


def methods_of(path):
    return methods.paragraphs(what_ran(open_study(str(path))), Citations())


# The verdict

GOOD = Metric(0.75, 0.65, 0.85)


@pytest.mark.parametrize(
    ("auc", "shuffles", "p", "supported", "wording"),
    [
        (GOOD, 19, 1 / 20, True, "carry moderate information"),
        (GOOD, 39, 2 / 40, True, "P = 0.050"),
        (GOOD, 39, 3 / 40, False, "P = 0.075, which is above 0.05"),
        (GOOD, 0, None, False, "No claim can be made yet that the predictors predict death, because no permutation"),
        (GOOD, 4, 1 / 5, False, "yet that the predictors predict death, because 4 shuffles cannot give"),
        (GOOD, 18, 1 / 19, False, "below 0.053"),
        (Metric(0.6, 0.5, 0.7), 199, 0.01, False, "does not lie above 0.5, which is chance, although"),
        (Metric(0.3, 0.2, 0.4), 0, None, False, "Besides, the AUC's interval does not lie above 0.5"),
    ],
)
def test_a_claim_needs_a_small_p_and_an_interval_above_chance(auc, shuffles, p, supported, wording):
    evidence = claims.Evidence("death", auc, shuffles, p)
    assert evidence.supported is supported
    assert wording in claims.claim(evidence)


def test_the_report_and_its_results_claim_nothing_without_enough_shuffles(study):
    for shuffles, supported in [(0, False), (4, False), (19, True)]:
        report = run(study(protocol={"permutations": shuffles}), "13_comparison")
        assert report.results["final"]["outcome"]["supported"] is supported
        assert ("No claim can be made yet" in report.text) is not supported


@pytest.mark.parametrize(
    ("low", "high", "wording"),
    [
        (0.9, 1.1, "close to the ideal"),
        (0.2, 2.5, "too uncertain to show good calibration: its risks may be too extreme or too cautious"),
        (0.5, 1.1, "too uncertain to show good calibration: its risks may be too extreme"),
        (0.9, 1.8, "too uncertain to show good calibration: its risks may be too cautious"),
        (0.3, 0.9, "so its risks are too extreme"),
        (-0.3, 0.6, "may carry no information"),
        (1.1, 1.9, "so its risks are too cautious"),
    ],
)
def test_only_a_narrow_interval_reassures_about_the_slope(low, high, wording):
    assert wording in claims.slope_reading(Metric((low + high) / 2, low, high))


# Numbers that a reader can check


def test_a_difference_is_that_of_the_numbers_shown():
    assert words.difference(0.5394, 0.7006, (-0.1612, -0.296, -0.026)) == "-0.162 (-0.296 to -0.026)"
    assert words.count(1_234_567, "cell") == "1,234,567 cells"


def test_every_gap_in_the_comparison_is_that_of_its_rows(study):
    rows = run(study(compare=["logistic", "lasso", "single", "forest"]), "13_comparison").tables["13_discrimination"]
    first_number = r"^(-?\d\.\d+)"
    aucs = rows["AUC"].str.extract(first_number)[0].astype(float)
    gaps = rows["AUC minus the final model's"].str.extract(first_number)[0].astype(float)
    is_final = rows["Model"].str.endswith("*")
    np.testing.assert_allclose(gaps[~is_final], aucs[~is_final] - aucs[is_final].item(), atol=1e-9)


def test_one_cohorts_three_counts_are_told_apart(study, tmp_path):
    trial = cohort(40, 1).query("grew == 1")
    trial.to_csv(tmp_path / "trial.csv", index=False)
    own = {"own": {"terms": ["age"]}}
    path = study(validation="trial.csv", compare=["own", "petil"], models=own, final="own", protocol={"repeats": 1})
    report = run(path, "07_validation", "08_resampling", "13_comparison", "14_external")
    on_the_split = report.results["validation"]["tp"]
    sensitivity = report.results["resampling"]["external"]["External cohort"]["petil"]["sensitivity"]["estimate"]
    on_everyone = round(sensitivity * len(trial))
    assert f"{on_the_split} correctly when fitted to the training set of 105, and {on_everyone}" in report.text

    sentence = r"reached an AUC of (\S+) .*?against (\S+) .*?the difference, (\S+)"
    ours, theirs, gap = re.search(sentence, report.text).groups()
    assert float(gap) == pytest.approx(float(ours) - float(theirs))


def test_the_imputation_check_says_how_often_it_hid_cells():
    assert "done 5 times" in masking.error_caption(np.ones((5, 70, 3), bool))
    assert "times" not in masking.error_caption(np.ones((1, 700, 3), bool))
    assert "does worse" in masking.verdict(pd.Series({"rmse": 1.2}), pd.Series({"rmse": 1.0}))


def test_the_flow_counts_a_row_once_and_ends_with_each_outcomes_patients(study):
    table = cohort().assign(relapsed=lambda rows: rows["dead"], relapse_years=lambda rows: rows["years"] / 2)
    table.loc[:1, ["years", "relapse_years"]] = np.nan
    table.loc[2, "relapse_years"] = np.nan
    recurrence = {"time": "relapse_years", "event": "relapsed", "unit": "years"}
    analysis = open_study(str(study(table, survival=DEATH, recurrence=recurrence, horizons=[1])))
    flow = {step.partition(":")[0]: rows for step, rows in analysis.data.flow}
    assert flow["Left out of the death and recurrence analyses only"] == -2
    assert flow["Left out of the recurrence analyses only"] == -1
    assert "Left out of the death analyses only" not in flow
    assert flow["In the death analyses"] == len(analysis.plans["death"].cohort) == 148
    assert flow["In the recurrence analyses"] == len(analysis.plans["recurrence"].cohort) == 147


def test_a_late_predictor_is_counted_one_way_and_its_baseline_is_announced(study, capsys):
    table = cohort()
    table.loc[:4, ["size", "chemo"]] = np.nan
    path = study(table, baselines=["chemo"])
    text = run(path, "01_eda", "16_summary").text
    assert "Of the 4 predictors in the study file, the prediction models may use 3" in text
    assert "in 1 of the 3 candidate predictors" in text and "had 3 candidate predictors" in text
    announcement = "The baseline Chemotherapy was not fitted, because it is known only later."
    assert main(["check", str(path)]) == 0
    assert announcement in text and announcement in capsys.readouterr().out


def test_an_existing_risk_is_not_said_to_have_been_fitted(study):
    table = cohort().assign(risk=lambda rows: (rows["age"] / 100).round(2))
    analysis = open_study(str(study(table, models={"old": {"risk": "risk"}}, compare=["old"], final="old")))
    assert "was not refitted" in findings.final_model_sentence(analysis, "outcome")
    assert sizes.hardest_size(analysis, "outcome").parameters == 0


# Sample size


def test_a_model_of_one_horizon_takes_the_binary_formula(study):
    analysis = open_study(str(study(**TIMED, final="logistic")))
    target = Target("death", 2)
    size = sizes.size_for(analysis, target)
    table = cohort()
    assert size.formula == "binary"
    assert size.needed == max(riley_binary(3, findings.observed_risk(analysis, target).estimate).values())
    assert size.available == ((table["years"] >= 2) | (table["dead"] == 1)).sum()


def test_a_fixed_cox_model_takes_the_survival_formula_and_its_own_parameters(study):
    models = {"own": {"terms": [{"spline": "age", "knots": 4}, "stage"]}}
    analysis = open_study(str(study(**TIMED, models=models, compare=["own"], final="own")))
    table = cohort()
    expected = riley_survival(5, table["dead"].sum() / table["years"].sum(), 2, table["years"].mean())
    size = sizes.size_for(analysis, Target("death", 2))
    assert (size.formula, size.parameters, size.needed) == ("survival", 5, max(expected.values()))


# The methods


def test_the_methods_cannot_see_a_setting():
    for path in (PACKAGE / "report" / "methods").glob("*.py"):
        assert not re.search(r"\.protocol\b|\.study\b|import .*Analysis", path.read_text(encoding="utf-8")), path


def test_the_methods_name_no_step_that_did_not_run(study):
    written = methods_of(study())
    text = " ".join(written.values())
    for absent in ["MIDAS", "imputed", "forest had", "PETIL", "oversampl", "ensor", "Cox regression", "TRIPOD"]:
        assert absent not in text
    assert written["Permutation test"] == "No permutation test was run for grew = yes."


def test_the_methods_say_what_changes_the_numbers(study):
    table = cohort()
    table.loc[:19, "size"] = np.nan
    written = methods_of(study(table, protocol={"permutations": 2}))
    assert "MIDAS" in written["Missing values"] and "these were size" in written["Missing values"]
    assert "held out in the same fold" in written["Measures"] and "centred within each fold" in written["Measures"]
    assert "an ordered category entered by the rank of its level" in written["Coding of predictors"]
    assert "2 permutations" in written["Permutation test"] and "was not repeated" in written["Permutation test"]


def test_gaps_that_were_set_to_zero_are_not_said_to_be_imputed(study, tmp_path):
    other = cohort(40, 1)
    other.to_csv(tmp_path / "whole.csv", index=False)
    other.loc[:3, "size"] = np.nan
    other.to_csv(tmp_path / "gaps.csv", index=False)
    validation = {"Whole": "whole.csv", "Gappy": "gaps.csv"}
    zeroed = methods_of(study(validation=validation, protocol={"external_missing": "zero"}))["Missing values"]
    assert "MIDAS" not in zeroed and "Gaps in Gappy were set to zero" in zeroed
    assert "gaps in Gappy were filled" in methods_of(study(validation=validation))["Missing values"]


def test_centres_are_not_said_to_be_centred_or_stratified(study):
    table = cohort().assign(site=np.arange(150) % 3)
    written = methods_of(study(table, validate_by={"centre": "site"}))
    assert "centred" not in written["Measures"] and "stratified" not in written["Internal validation"]
    assert "random effects" in written["Centres"]


def test_only_a_setting_that_is_read_is_said_to_be_lowered(study, write_study, tmp_path):
    def lowered(protocol):
        entries = {"predictors": {"age": "numeric"}, "survival": DEATH, "compare": ["cox"], "protocol": protocol}
        analysis = open_study(str(write_study(tmp_path, cohort(2_100), **entries)))
        return set(lowered_in_use(analysis.data, analysis.plans))

    assert lowered("standard") == {"epochs", "outer_permutations"}
    assert lowered({"permutations": 0}) == {"epochs"}


@pytest.mark.parametrize(
    ("entries", "wording"),
    [
        ({"id": "patient", "repeated_ids": True}, "We analysed 150 rows from 140 patients"),
        ({"validate_by": {"time": "day"}}, "The earliest 60 of 150 were used only for training"),
        ({"final": "prevalence", "protocol": {"permutations": 19}}, "the final model uses no predictor"),
        ({"baselines": ["stage"], "final": "only stage"}, "to fit the final model's 1 parameter."),
        (TIMED | {"protocol": {"censoring": "drop"}}, "were left out of its AUC and calibration"),
        (TIMED | {"validate_by": {"centre": "site"}, "compare": ["cox"]}, "pooled by random effects"),
    ],
)
def test_each_design_is_described_as_it_ran(study, entries, wording):
    table = cohort().assign(day=np.arange(150), site=np.arange(150) % 3)
    table["patient"] = [f"P{number % 140}" for number in range(150)]
    report = run(study(table, **entries), "01_eda", "15_final_model", "16_summary")
    assert wording in html.unescape(report.text)


# TRIPOD+AI


def checklist(path):
    report = run(path, "16_summary")
    return report.tables["16_tripod"].set_index("Item"), report.text


def test_an_item_is_marked_only_with_a_link_to_its_answer(study):
    items, text = checklist(study())
    marked = items["Status"].isin(["Answered", "In part"])
    assert len(items) == 52 and marked.equals(items["Where"] != "")
    assert items.loc[["10", "20b", "23a"], "Status"].eq("In part").all()
    assert items.loc[["12b", "12c", "20a"], "Status"].eq("Answered").all()
    assert items.loc["17", ["Status", "Note"]].tolist() == ["Authors to supply", "Add reporting.ethics"]
    assert items.loc["20c", "Status"] == "Does not apply"
    assert not re.search(r"follow\w* (the )?(TRIPOD|guideline)", text)


def test_the_study_file_can_complete_the_checklist_and_its_text_stays_text(study):
    reporting = dict.fromkeys(Reporting.model_fields, "<i>Stated</i>.")
    items, text = checklist(study(reporting=reporting, subgroups=["stage"]))
    assert set(items["Status"]) == {"Answered", "Answered by the authors", "Does not apply"}
    assert "<i>" not in text
    blank, _ = checklist(study(reporting={"ethics": "  "}))
    assert blank.loc["17", "Status"] == "Authors to supply"


def test_a_study_with_no_model_claims_no_item_about_one(study):
    items, _ = checklist(study(**TIMED | {"horizons": [50]}))
    assert items.loc[["4", "10", "12b", "12c", "22", "23a"], "Status"].eq("Authors to supply").all()


def test_an_answer_that_a_notebook_no_longer_shows_is_unmarked():
    flow = {"kind": "Table", "id": "table-01_flow", "number": "1.1", "links": None}
    rows = [["Answered", "table-01_flow"], ["Answered", "table-01_flow table-01_outcomes"]]
    items = {"kind": "Table", "header": ["Status", "Where"], "rows": rows, "links": "Where"}
    (chapter,) = linked([Chapter("01_eda", "The cohort", [flow, flow, items])])
    first, second, resolved = chapter.blocks
    assert first["id"] != second["id"]
    assert resolved["rows"] == [["Answered", "Table 1.1"], [LOST, "Table 1.1"]]


def test_a_cut_in_follow_up_is_said_wherever_events_are_counted(tmp_path, write_study):
    survival = regression_cohort.DEATH | {"censor_at": 4}
    entries = {"predictors": regression_cohort.PREDICTORS, "survival": survival, "horizons": 3, "compare": "cox"}
    study = write_study(tmp_path, regression_cohort.regression_cohort(), **entries)
    for chapter in ("01_eda", "09_survival", "13_comparison"):
        assert "cut at 4 years" in run(study, chapter).text
