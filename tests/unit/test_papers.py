"""The papers' chapters say what ran: their departures, and the sentences that depend on the data."""

from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from lifelines import KaplanMeierFitter
from lifelines.utils import restricted_mean_survival_time
from sklearn.metrics import f1_score, precision_score, recall_score

from petil_utils.report.petil import collinearity, learning, selection, tuning
from petil_utils.report.survival.curves import Curve
from tests.chapters import run
from tests.conftest import TINY

DEATH = {"time": "years", "event": "died", "unit": "years"}
RECURRENCE = {"time": "free_years", "event": "recurred", "unit": "years"}
PREDICTORS = {"stage": "ordinal", "size": "numeric", "treated": {"type": "binary", "timing": "after"}}


def departures(report, chapter):
    return report.tables[f"{chapter:02}_departures"].set_index("Step")["This run"]


# The PETIL paper


@pytest.fixture
def binary_study(patients, tmp_path, write_study):
    def write(table=patients, **protocol):
        predictors = {"age": "numeric", "bmi": "numeric", "cT": "nominal"}
        return write_study(tmp_path, table, outcome="til", predictors=predictors, protocol=TINY | protocol)

    return write


def test_the_departures_follow_the_settings_and_the_gaps(binary_study, patients):
    default = departures(run(binary_study(choice="gap", scaler="maxabs"), "06_svm_mcc"), 6)
    assert {"Imputation", "Categories"} <= set(default.index)
    assert default["Scaling"].startswith("As in the text")
    assert default["Choice of C and gamma"].startswith("As in the text")
    assert "counted for 1 categorical predictor" in default["Mutual information"]
    assert "held-out margins" in default["Threshold"]

    complete = binary_study(patients.dropna(), preset="published", grid="log")
    published = departures(run(complete, "06_svm_mcc"), 6)
    assert not {"Imputation", "Categories", "External cohorts"} & set(published.index)
    assert published["Scaling"] == "As in the code."
    assert "every predictor taken as a number" in published["Mutual information"]
    assert "own margins" in published["Threshold"]


def test_spreads_over_folds_are_not_called_intervals(binary_study):
    report = run(binary_study(), "03_collinearity", "04_learning_curves", "05_forward_selection")
    assert "95%" not in report.text
    assert report.text.count("are not confidence intervals") == 2


def test_the_papers_rule_drops_the_weaker_member_of_every_pair():
    information = pd.DataFrame({"hub": [0.2, 0.2], "weak": [0.1, 0.1], "strong": [0.3, 0.3], "equal": [0.2, 0.2]})
    pairs = pd.DataFrame({"first": "hub", "second": ["strong", "weak", "equal"]})
    fitted = SimpleNamespace(mutual_information_=information, pairs_=pairs)
    assert collinearity.weaker_members(fitted) == ["hub", "weak", "equal"]


def test_the_published_study_declares_why_it_drops_what_the_paper_drops(real):
    report = run("moffitt-published", "03_collinearity")
    fitted = report.names["collinear"]
    assert fitted.dropped_ == ["cT_or_pT"]
    assert set(collinearity.weaker_members(fitted)) == {"pT", "Surgery"}
    assert fitted.mutual_information_.mean().round(3).to_dict() == {"Surgery": 0.008, "pT": 0.015, "cT_or_pT": 0.032}


def test_captions_say_when_they_show_only_a_part():
    wide = pd.DataFrame(np.zeros((2_500, 40)))
    caption = collinearity.information_caption(wide[:5], wide)
    assert "25 of the 40 predictors" in caption
    assert "about 2,000 of the 2,500" in caption
    assert "sample of 2,000 of the 2,500" in learning.curves_caption(2_000, 2_500, 8)
    assert "first 12 of the 13" in selection.sets_caption(13, 70, 30)


@pytest.mark.parametrize(
    ("accuracies", "said", "unsaid"),
    [
        ([0.4, 0.3], "no classifier beats", "That lead"),
        ([0.62, 0.62], "(A and B)", "no classifier beats"),
        ([0.62, 0.5], "less than one standard deviation", "cannot rank"),
        ([0.9, 0.89], "differ by less than the folds do", "That lead"),
    ],
)
def test_the_learning_curves_are_read_as_they_are(accuracies, said, unsaid):
    summary = pd.DataFrame({"Held out": accuracies, "SD over folds": 0.05, "Gain": 0.0}, index=["A", "B"])
    text = " ".join(learning.verdict(summary, majority=0.6))
    assert said in text
    assert unsaid not in text


def test_the_papers_number_of_folds_has_the_highest_mcc_and_then_the_lowest_c():
    def model(mcc, C):
        return SimpleNamespace(mcc_=mcc, estimator_=SimpleNamespace(best_params_={"C": C}))

    assert tuning.papers_folds({2: model(0.3, 1), 3: model(0.4, 4), 4: model(0.4, 2)}).endswith("would keep 4 folds.")
    assert tuning.papers_folds({2: model(0.4, 1), 3: model(0.4, 1)}).endswith("tie between 2 and 3 folds.")


# The cystectomy paper


@pytest.fixture
def followed():
    """Patients followed for death and recurrence. The first eight were never free of disease."""
    rng = np.random.default_rng(1)
    stage = rng.integers(3, size=160)
    death = rng.exponential(9 / (1 + stage))
    recurrence = rng.exponential(9 / (1 + stage))
    recurrence[:8] = 0
    years = np.minimum(death, rng.uniform(1, 12, 160))
    columns = {
        "stage": np.array(["I", "II", "III"])[stage],
        "size": rng.normal(size=160),
        "treated": rng.integers(2, size=160),
        "years": years,
        "died": (death == years).astype(float),
        "free_years": np.minimum(recurrence, years),
        "recurred": (recurrence < years).astype(float),
    }
    return pd.DataFrame(columns)


@pytest.fixture
def timed_study(followed, tmp_path, write_study):
    usual = {"predictors": PREDICTORS, "survival": DEATH, "recurrence": RECURRENCE, "horizons": [3]}
    return lambda **entries: write_study(tmp_path, followed, **usual | entries)


@pytest.mark.parametrize("years", [0.01, 3, 7.5])
def test_the_restricted_mean_is_that_of_lifelines(followed, years):
    fitter = KaplanMeierFitter().fit(followed["years"], followed["died"])
    expected = restricted_mean_survival_time(fitter, years)
    assert Curve.of_survival(fitter).restricted_mean(years) == pytest.approx(expected)


def test_mean_survival_is_given_for_the_papers_four_groups(followed, timed_study):
    followed.loc[157:, "recurred"] = np.nan
    report = run(timed_study(), "09_survival")
    means = report.tables["09_mean_times"].set_index("Group")
    assert list(means.index[-4:]) == ["No", "Yes", "Never disease-free", "Unknown"]

    never_free = followed["years"][:8]
    observed = means["Mean years observed (SD)"]
    assert observed["Never disease-free"] == f"{never_free.mean():.2f} ({never_free.std():.2f})"
    assert observed["Unknown"] == ""  # three patients
    assert "8 patients here" in departures(report, 9)["Never disease-free"]


def test_survival_alone_declares_nothing_about_recurrence(timed_study):
    report = run(timed_study(recurrence=None, subgroups=["stage", "treated"], horizons=[1e-4, 3]), "09_survival")
    assert not {"Never disease-free", "Competing events"} & set(departures(report, 9).index)
    assert "left to the landmark analysis: treated" in report.text
    assert report.tables["09_overall"].iloc[0, -1] == "1.000 (no events)"


def test_follow_up_that_the_study_cuts_short_is_not_called_lost(timed_study):
    report = run(timed_study(recurrence=RECURRENCE | {"censor_at": 3}), "09_survival")
    assert "over a year before" not in report.text


def test_follow_up_that_ended_long_before_death_is_counted(followed, timed_study):
    long_lived = followed.query("died == 1 and recurred == 0 and years > 2").index[:2]
    followed.loc[long_lived, "free_years"] = 0.5
    assert "For 2 patients who died" in run(timed_study(), "09_survival").text


def test_a_composite_is_not_said_to_censor_its_deaths(timed_study):
    report = run(timed_study(survival=None, recurrence=RECURRENCE | {"or_death": DEATH}), "09_survival")
    assert "A death counts as the event" in report.text
    assert "overstated" not in report.text


def test_the_map_reconciles_its_variables_with_the_models_predictors(timed_study):
    text = run(timed_study(), "10_associations").text
    assert "the 2 predictors that the models may use, and 1 that they leave out (treated): 3 variables" in text
    assert "among 3 variables and 2 outcomes" in text
    assert "uses all 160 patients" in text


def test_the_published_network_keeps_patients_with_both_outcomes_known(followed, timed_study):
    followed.loc[followed.query("recurred == 1").index[-2:], "died"] = np.nan
    death_known = (followed["died"] == 1) | ((followed["died"] == 0) & (followed["years"] >= 3))
    recurrence_known = (followed["recurred"] == 1) | (followed["free_years"] >= 3)
    followed["responded"] = followed.index % 2  # this outcome keeps the two who lack one for death in the cohort
    report = run(timed_study(outcome="responded", protocol=TINY | {"preset": "published"}), "10_associations")
    assert f"uses {(death_known & recurrence_known).sum()} of the 160 patients" in report.text
    assert "leave out" not in report.text


@pytest.mark.parametrize("preset", ["quick", "published"])
def test_only_the_published_committee_gets_the_papers_table(timed_study, preset):
    protocol = TINY | {"preset": preset, "outer_folds": 2, "inner_folds": 2, "bootstraps": 50}
    study = timed_study(survival=None, compare=["meta"], baselines=["stage"], protocol=protocol)
    report = run(study, "11_meta_classifiers")
    declared = departures(report, 11)
    assert "Missing values" not in declared
    assert ("Censoring" in declared) == (preset == "quick")
    assert ("Predictors" in declared) == (preset == "quick")
    assert ("11_calls_as_published" in report.tables) == (preset == "published")
    if preset == "quick":
        return

    table = report.tables["11_calls_as_published"].set_index("Model").drop(columns="Outcome").astype(float)
    assert set(table.index) == {"Meta-classifier", "Stage alone"}
    assert table["F1"].is_monotonic_decreasing

    (scores,) = report.names["analysis"].comparison().scores.values()
    by_fold = []
    for fold in scores.folds:
        known = scores.everyone.weight[fold.rows] > 0
        y = scores.everyone.y[fold.rows][known]
        called = fold.predictions["meta"].called[known]
        specificity = recall_score(y, called, pos_label=0)
        by_fold.append([recall_score(y, called), specificity, precision_score(y, called), f1_score(y, called)])
    assert table.loc["Meta-classifier"].tolist() == pytest.approx(np.mean(by_fold, axis=0), abs=5.1e-4)


@pytest.mark.parametrize("preset", ["quick", "published"])
def test_with_no_estimable_horizon_no_committee_is_described(timed_study, preset):
    study = timed_study(horizons=[40], protocol=TINY | {"preset": preset})
    report = run(study, "09_survival", "10_associations", "11_meta_classifiers")
    assert "no committee was fitted" in report.text
    assert "11_departures" not in report.tables
    assert "As in the paper" not in report.text
