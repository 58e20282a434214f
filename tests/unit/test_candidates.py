"""One list of candidates serves every outcome, and outcomes and external cohorts are read as studies have them."""

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import LinearSVC

from petil_utils.analysis import Analysis
from petil_utils.cohort.simulate import simulate_cystectomy
from petil_utils.errors import InputError
from petil_utils.report.chapters import notebooks_for
from petil_utils.validation import permutation
from petil_utils.validation.targets import Target
from petil_utils.work import Work

DEATH = {"time": "os_days", "event": "dead", "unit": "days"}
RECURRENCE = {"time": "rfs_days", "event": "recurred", "unit": "days"}
PREDICTORS = {"age": "numeric", "positive_nodes": "numeric", "margin": "nominal", "invasion": "binary"}


@pytest.fixture(scope="module")
def table():
    return simulate_cystectomy(300, 22, 7)


@pytest.fixture
def analyse(load, table, tmp_path):
    usual = {"id": None, "outcome": None, "predictors": PREDICTORS, "survival": DEATH, "horizons": [3]}
    return lambda rows=table, **entries: Analysis(load(rows, **usual | entries), Work(tmp_path / "cache"))


def test_compare_switches_off_models_and_their_chapters(analyse):
    analysis = analyse(outcome="recurred", compare=["cox", "lasso"])
    assert list(analysis.candidates("outcome")) == ["prevalence", "lasso"]
    assert list(analysis.final("death").models) == ["prevalence", "cox", "lasso"]
    assert list(notebooks_for(analysis.study)) == [1, 9, 10, 12, 13, 15, 16]


@pytest.mark.parametrize(
    ("entries", "message"),
    [
        ({"compare": ["coxx"]}, "'coxx' is not a candidate"),
        ({"compare": ["petil"]}, "'petil' is not a candidate"),
        ({"compare": ["cox"], "outcome": "recurred"}, "no candidate for 'outcome'"),
        ({"compare": ["cox"], "final": "meta"}, "does not run for 'death'"),
        ({"final": {"recurrence": "cox"}}, "the outcomes are death"),
    ],
)
def test_a_name_that_cannot_run_is_an_error(entries, message, analyse):
    with pytest.raises(InputError, match=message):
        analyse(**entries)


def test_final_overrules_the_rule_and_is_the_model_that_is_permuted(analyse):
    analysis = analyse(compare=["cox", "forest"], final="forest", protocol={"preset": "quick", "permutations": 19})
    test = analysis.permutation_test()
    assert analysis.comparison().recommended == "forest" and test.models == ["forest"]
    assert test.p["best"] == 0.05 and abs(test.shuffled["best"].mean() - 0.5) < 0.04


@pytest.mark.parametrize(
    "classifier", [KNeighborsClassifier(25), LinearSVC(), make_pipeline(StandardScaler(), LogisticRegression())]
)
@pytest.mark.parametrize("outcome", ["outcome", "death"])
def test_any_classifier_joins_the_comparison(classifier, outcome, analyse):
    analysis = analyse(outcome="recurred", compare=["logistic"])
    before = analysis.held_out(outcome)
    analysis.add_candidate("mine", classifier)
    comparison, held_out = analysis.comparison(outcome), analysis.held_out(outcome)
    mine, logistic = (held_out[f"risk{comparison.main.suffix}_{model}"] for model in ("mine", "logistic"))
    assert mine.corr(logistic) > 0.6 and mine.mean() == pytest.approx(logistic.mean(), abs=0.05)
    assert comparison.performance(comparison.main)["mine"]["auc"].estimate > 0.55
    pd.testing.assert_frame_equal(held_out[before.columns], before)


def test_the_cache_never_serves_another_classifier_of_the_same_name(analyse):
    risks = []
    for neighbours in (5, 50):
        analysis = analyse(compare=["cox"])
        analysis.add_candidate("knn", KNeighborsClassifier(neighbours))
        risks.append(analysis.held_out()["risk_death_3y_knn"])
    assert risks[0].std() > 1.2 * risks[1].std()


def test_a_centre_is_weighted_for_its_own_censoring_and_one_with_short_follow_up_is_not_scored(analyse, table):
    rows = table.assign(site=np.arange(300) % 3)
    short = (rows["site"] == 2) & (rows["os_days"] > 700)
    rows.loc[short, ["os_days", "dead"]] = [700, 0]
    analysis = analyse(rows, compare=["cox"], validate_by={"centre": "site"})
    scores = analysis.comparison().scores[Target("death", 3)]
    assert set(rows["site"][scores.scored]) == {0, 1}
    assert [scores.everyone.weight[fold.rows].sum() for fold in scores.folds] == pytest.approx([100, 100, 0])


def test_competing_values_censor_at_and_a_composite(analyse, table):
    rows = table.copy()
    rows.loc[:3, ["os_days", "dead", "rfs_days", "recurred"]] = [
        [900, 1, 100, 0],
        [900, 1, 300, 1],
        [3_000, 1, 3_000, 0],
        [900, 2, 900, 0],
    ]
    both = {"survival": DEATH | {"competing": 2, "censor_at": 5}, "recurrence": RECURRENCE | {"or_death": True}}
    analysis = analyse(rows, **both)
    outcomes = analysis.data.cohort.outcomes[:4]
    assert outcomes["death"].tolist() == [1, 1, 0, 2] and outcomes["death_years"][2] == 5
    assert outcomes["recurrence"].tolist() == [1, 1, 1, 2]
    assert (outcomes["recurrence_years"] * 365.25).round().tolist() == [900, 300, 3_000, 900]
    assert analysis.label("recurrence") == "recurrence or death"


def test_an_external_cohort_with_its_own_names_codes_and_units_scores_the_same(analyse, tmp_path):
    other = simulate_cystectomy(150, 22, 8)
    other.to_csv(tmp_path / "plain.csv", index=False)
    pd.DataFrame(
        {
            "age_months": other["age"] * 12,
            "positive_nodes": other["positive_nodes"],
            "R": other["margin"].map({"Negative": 0, "Ureteral or urethral": 1, "Soft tissue": 2}),
            "invasion": other["invasion"].map({"Yes": 40, "No": 3}),
            "weeks": other["os_days"] / 7,
            "vital": other["dead"].map({1: "D", 0: "A"}),
        }
    ).to_csv(tmp_path / "coded.csv", index=False)
    coded = {
        "path": "coded.csv",
        "variables": {
            "age": {"column": "age_months", "multiply": 1 / 12},
            "margin": {"column": "R", "levels": {"Soft tissue": 2, "Negative": 0, "Ureteral or urethral": 1}},
            "invasion": {"bins": [10]},
        },
        "survival": {"time": "weeks", "unit": "weeks", "event": "vital", "positive": "D"},
    }
    analysis = analyse(compare=["cox"], recurrence=RECURRENCE, validation={"Plain": "plain.csv", "Coded": coded})
    plain, recoded = (analysis.external_scores(name) for name in ("Plain", "Coded"))
    death = Target("death", 3)
    assert list(plain) == [death, Target("recurrence", 3)] and list(recoded) == [death]
    np.testing.assert_allclose(recoded[death].predictions["cox"], plain[death].predictions["cox"], atol=1e-9)
    np.testing.assert_allclose(recoded[death].truth.weight, plain[death].truth.weight)


@pytest.mark.parametrize(
    ("differences", "message"),
    [
        ({"variables": {"margin": {"levels": {"Wide": 1}}}}, "has no level 'Wide'"),
        ({"variables": {"invasion": {"bins": [1, 2]}}}, "one cut fewer"),
        ({"survival": {"event": "vital"}}, "no column 'vital'"),
        ({"survival": {"time": "rfs_days"}}, "its `unit`"),
        ({"survival": {"evnt": "dead"}}, "did you mean `event`"),
        ({"recurrence": {"event": "recurred"}}, "has no `recurrence`"),
    ],
)
def test_mistakes_in_an_external_cohort_are_named(differences, message, analyse, tmp_path):
    simulate_cystectomy(60, 22, 8).to_csv(tmp_path / "other.csv", index=False)
    with pytest.raises(InputError, match=message):
        analyse(validation={"path": "other.csv"} | differences)


def test_a_death_coded_as_competing_counts_in_a_composite(analyse, table):
    rows = table.assign(recurred=np.where(table["recurred"], 1, 2 * table["dead"]))
    analysis = analyse(rows, recurrence=RECURRENCE | {"competing": 2, "or_death": True})
    assert analysis.data.cohort.outcomes["recurrence"].tolist() == (table["recurred"] | table["dead"]).tolist()


def test_an_interaction_that_only_a_flexible_model_finds(analyse, table):
    age, bmi = (table[name].fillna(table[name].median()) for name in ("age", "bmi"))
    hazard = np.exp(2 * np.sign((age - age.median()) * (bmi - bmi.median())))
    rows = table.assign(os_days=np.ceil(np.random.default_rng(0).exponential(3_000 / hazard)).clip(max=4_000))
    rows["dead"] = rows["os_days"] < 4_000
    analysis = analyse(rows, predictors={"age": "numeric", "bmi": "numeric"}, compare=["cox", "forest", "meta"])
    assert analysis.comparison().recommended == "forest" and analysis.permutation_test().models == ["cox", "forest"]
    candidates = list(analysis.candidates().values())
    assert [each.name for each in permutation.tested(candidates, "meta", fixed=False)] == ["cox", "forest", "meta"]
    plain = analyse(rows, predictors={"age": "numeric", "bmi": "numeric"}, compare=["cox"])
    plain.add_candidate("knn", KNeighborsClassifier(25))
    assert plain.comparison().scores[Target("death", 3)].auc("knn").low > 0.6
    assert plain.comparison().recommended != "knn"
