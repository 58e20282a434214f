"""The study file's `models`, from the file to chapter 12, the comparison and `predict`. Expected values are R's."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

from petil_utils.analysis import Analysis, open_study
from petil_utils.errors import InputError
from petil_utils.models import CoxRisk, LassoLogistic, RidgeLogistic
from petil_utils.models.saved import load_model, save_model
from petil_utils.report.final.saving import saved_model
from petil_utils.report.predict import predict
from petil_utils.report.sizes import size_for
from petil_utils.validation.targets import Target
from petil_utils.work import Work
from tests.chapters import run
from tests.conftest import TINY
from tests.regression_cohort import DEATH, PREDICTORS, regression_cohort

CHAPTER = "12_regression"
TABLE = regression_cohort()
BINARY = {"id": None, "outcome": "responded", "predictors": PREDICTORS}


def numbers(model, key="coefficient"):
    return {term: each[key] for term, each in model["terms"].items()}


@pytest.fixture
def chapter(tmp_path, write_study):
    def report(models, table=TABLE, **entries):
        study = BINARY | {"models": models, "compare": list(models or ["logistic"])} | entries
        return run(write_study(tmp_path, table, **study), CHAPTER)

    return report


@pytest.fixture
def analyse(load, tmp_path):
    def analysis(models, table=TABLE, **entries):
        return Analysis(load(table, **BINARY | {"models": models} | entries), Work(tmp_path / "cache"))

    return analysis


# The STRATOS example


@pytest.fixture(scope="module")
def stratos(real):
    return run("stratos", CHAPTER, settings=["compare=[basic, with_pgr, cox, logistic, lasso]", "epochs=1"])


@pytest.mark.parametrize(
    ("name", "coefficients", "errors", "survival", "apparent", "zph"),
    [
        (
            "basic",
            [0.341842, 0.573555, 0.303965, -0.811167, 0.361710],
            [0.065419, 0.092476, 0.028102, 0.104612, 0.071328],
            0.803806,
            0.682148,
            [(20.08, 5), (10.02, 2), (2.58, 1)],
        ),
        (
            "with_pgr",
            [0.320448, 0.554186, 0.304993, -0.819818, 0.305190, -0.002930, 0.012672],
            [0.065533, 0.092375, 0.028046, 0.104403, 0.072103, 0.000580, 0.002846],
            0.760495,
            0.688531,
            [(36.02, 7), (9.98, 2), (2.70, 1)],
        ),
    ],
)
def test_the_stratos_models_are_those_of_r(stratos, name, coefficients, errors, survival, apparent, zph):
    model = stratos.results["regression"]["recurrence"][name]
    assert list(numbers(model).values()) == pytest.approx(coefficients, abs=1e-6)
    assert list(numbers(model, "se").values()) == pytest.approx(errors, abs=1e-6)
    assert model["baseline_survival"]["5"] == pytest.approx(survival, abs=1e-6)
    assert model["apparent_c"] == pytest.approx(apparent, abs=1e-6)
    tests = [model["proportional"], *(model["proportional_by_variable"][label] for label in ("Tumour size", "Grade"))]
    assert [(round(test["chi2"], 2), test["df"]) for test in tests] == zph
    assert f"{survival:.6f} at 5 years" in stratos.text


def test_what_pgr_adds_is_what_r_finds(stratos):
    model = stratos.results["regression"]["recurrence"]["with_pgr"]
    assert (model["added"]["chi2"], model["added"]["df"]) == pytest.approx((32.19646, 2), abs=1e-4)
    in_gbsg = stratos.tables["12_added_recurrence_with_pgr"].iloc[3:, 3:5].to_numpy().tolist()
    assert in_gbsg == [["0.6807", "0.7055"], ["0.2239", "0.2160"], ["0.3615", "0.3595"]]


@pytest.mark.parametrize(
    ("name", "first_risk", "from_r"),
    [
        ("basic", 0.312318, [0.499666, 1.01739, 0.652401, 0.635371, 1.05620, 0.1043]),
        ("with_pgr", 0.375003, [0.511533, 0.99379, 0.674578, 0.656984, 1.14375, 0.1359]),
    ],
)
def test_the_stratos_models_score_in_gbsg_as_in_r(stratos, name, first_risk, from_r):
    (scored,) = stratos.names["analysis"].external_scores("GBSG").values()
    found = scored.performance()[name]
    keys = ["mean_risk", "observed_expected", "harrell_c", "uno_c", "calibration_slope", "scaled_brier"]
    assert [found[key].estimate for key in keys] == pytest.approx(from_r, abs=5e-5)
    assert scored.predictions[name].risk[scored.cohort.private["id"] == "132"] == pytest.approx(first_risk, abs=1e-6)


@pytest.mark.parametrize("name", ["cox", "logistic", "lasso"])
def test_the_outcome_shapes_the_default_curve_for_nodes(stratos, name):
    analysis = stratos.names["analysis"]
    (target,) = analysis.targets
    one_node = analysis.sample.X[analysis.sample.X["nodes"] == 1]
    assert analysis.final().predict(one_node)[name][target].risk.mean() == pytest.approx(0.34, abs=0.02)
    slope = analysis.external_scores("GBSG")[target].performance()[name]["calibration_slope"]
    assert slope.estimate == pytest.approx(1, abs=0.15)


def test_the_default_model_is_checked_for_linearity(real):
    report = run("stratos", CHAPTER, settings=["models=null", "final=null", "compare=cox", "epochs=1"])
    checks = report.results["regression"]["recurrence"]["default"]["linearity"]
    assert checks["pgr"]["p"] < 0.001 and checks["nodes"]["p"] < 0.001
    assert "evidence of a bend for Positive nodes and Progesterone receptors" in report.text


def test_rotterdams_logistic_and_competing_models_are_those_of_r(real, tmp_path, write_study):
    table = pd.read_csv(real / "stratos/rotterdam.csv")
    table["cause"] = np.where(table["recur"], 1, 2 * table["death"])
    table["days"] = np.where(table["cause"] == 2, table["dtime"], table["rtime"])
    predictors = {"size": {"type": "ordinal", "levels": ["<=20", "20-50", ">50"]}, "grade": "binary"}
    main = ["size", {"spline": "nodes", "knots": [0, 1, 9], "cap": 19}, "grade", "age", "hormon"]
    models = {
        "main": {"terms": main, "outcome": "outcome"},
        "both": {"extends": "main", "terms": [{"interaction": ["age", "hormon"]}]},
        "causes": {"terms": ["age", "size", {"linear": "nodes", "cap": 19}, "grade"], "outcome": "recurrence"},
    }
    study = write_study(
        tmp_path,
        table,
        id="pid",
        predictors=predictors | {"nodes": "numeric", "age": "numeric", "hormon": "binary"},
        outcome="recur",
        recurrence={"time": "days", "event": "cause", "unit": "days", "positive": 1, "competing": 2},
        horizons=5,
        models=models,
        compare=list(models),
    )
    report = run(study, CHAPTER)
    both = report.results["regression"]["outcome"]["both"]
    names = ["Intercept", "nodes", "grade=3", "age", "hormon=1", "age * hormon=1"]
    coefficients = [-0.163634, 0.431241, 0.518442, -0.016185, 0.379855, -0.016142]
    assert [numbers(both)[name] for name in names] == pytest.approx(coefficients, abs=1e-6)
    errors = [0.045485, 0.090577, 0.003277, 0.776389, 0.012308]
    assert [numbers(both, "se")[name] for name in names[1:]] == pytest.approx(errors, abs=2e-5)
    assert (both["added"]["chi2"], both["added"]["df"]) == pytest.approx((1.741, 1), abs=5e-4)

    competing = numbers(report.results["regression"]["recurrence"]["causes"]["competing"])
    assert list(competing.values()) == pytest.approx([0.128161, 0.167172, 0.407025, 0.046441, -0.034674], abs=1e-6)
    analysis = report.names["analysis"]
    risk = analysis.final("recurrence").predict(analysis.sample.X)["causes"][Target("recurrence", 5)].risk
    assert (risk.mean(), risk[table["pid"] == 1].item()) == pytest.approx((0.402735, 0.255907), abs=5e-5)


# Tables


def test_a_spline_that_interacts_is_tested_as_by_rms(chapter):
    terms = [{"spline": "age", "knots": 4, "between": [50, 70]}, {"log": "psa"}, "stage"]
    report = chapter({"full": {"terms": [*terms, {"interaction": ["age", "treated"]}]}})
    model = report.results["regression"]["outcome"]["full"]
    from_r = [-6.480791, 0.097963, -0.207346, 0.581469, 0.608308, 0.325905, 0.811495, 2.342297, -0.066328, 0.515283]
    assert list(numbers(model).values()) == pytest.approx([*from_r, -2.041774], abs=1e-5)
    tests = [*model["variables"].values(), model["non_linearity"]["age"]]
    assert [(round(test["chi2"], 2), test["df"]) for test in tests] == [
        (15.97, 6),
        (15.72, 1),
        (5.2, 2),
        (5.85, 4),
        (5.12, 4),
    ]
    ratio = model["ratios"]["age, 70 against 50, with treated = 1"]["adjusted"]
    assert np.log(list(ratio.values())) == pytest.approx([2.098207, 1.013223, 3.183191], abs=1e-5)
    assert model["ratios"]["psa, per doubling"]["adjusted"]["estimate"] == pytest.approx(2**0.608308, abs=1e-5)
    assert "splines_outcome_full" in report.figures


def test_a_spline_in_a_very_skewed_marker_is_that_of_r(chapter):
    """Its cubic parts nearly repeat one another, which is neither separation nor a lack of information."""
    table = TABLE.assign(psa=TABLE["psa"] ** 2.5)
    models = {
        "small": {"terms": ["age"]},
        "raw": {"extends": "small", "terms": [{"spline": "psa"}]},
        "logged": {"terms": [{"log": "psa", "knots": [2, 40, 900]}]},
    }
    found = chapter(models, table, survival=DEATH, horizons=3).results["regression"]
    raw = found["outcome"]["raw"]
    assert not raw["firth"]
    assert list(numbers(raw).values())[2:] == pytest.approx([0.0042831068, 46.214606, -70.400301, 25.055745], rel=1e-5)
    assert (raw["added"]["chi2"], raw["non_linearity"]["psa"]["chi2"]) == pytest.approx(
        [14.022507, 10.196088], abs=1e-3
    )
    assert found["death"]["raw"]["proportional_by_variable"]["psa"]["chi2"] == pytest.approx(10.221848, abs=1e-3)
    assert list(numbers(found["outcome"]["logged"]).values()) == pytest.approx(
        [-0.59163571, 0.081755732, 0.14746167], abs=1e-5
    )


def test_a_table_has_reference_rows_counts_and_crude_ratios(chapter):
    report = chapter(
        {"m": {"terms": [{"interaction": ["age", "treated"]}, {"log": "psa"}, "stage"], "reference": {"stage": "III"}}}
    )
    found = numbers(report.results["regression"]["outcome"]["m"])
    assert [found[name] for name in ("stage=I", "stage=II", "treated=1")] == pytest.approx(
        [-0.772717, -0.498756, -4.027662], abs=1e-5
    )

    rows = report.tables["12_ratios_outcome_m"].set_index("Level or step")
    counts = pd.crosstab(TABLE["stage"], TABLE["responded"])
    odds = counts[1] / counts[0]
    assert rows.loc["III", "Adjusted OR (95% CI)"] == "Reference"
    assert rows.loc["I", ["Patients", "Events"]].tolist() == [str(counts.loc["I"].sum()), str(counts.loc["I", 1])]
    assert rows.loc["I", "Unadjusted OR (95% CI)"].startswith(f"{odds['I'] / odds['III']:.2f} (")
    assert (rows.loc[["III", "I", "II"], "P (adj.)"] != "").tolist() == [True, False, False]


def test_separation_is_corrected_and_reported_in_both_families(chapter):
    report = chapter({"m": {"terms": ["age", "stage", "rare"]}}, survival=DEATH, horizons=3)
    logistic, cox = (report.results["regression"][outcome]["m"] for outcome in ("outcome", "death"))
    assert numbers(logistic)["rare=1"] == pytest.approx(-2.97198, abs=1e-4)
    assert cox["firth"] and -5 < numbers(cox)["rare=1"] < -1
    assert report.text.count("There is separation in the adjusted model") == 2
    (equation,) = report.names["analysis"].final("outcome").models["m"].details[Target()]["equations"]
    assert equation.coef[-1] == pytest.approx(-2.97198, abs=1e-4)


def test_gaps_set_the_number_of_imputations_and_the_complete_cases_are_beside_them(chapter):
    gappy = TABLE.assign(psa=TABLE["psa"].mask(TABLE.index % 10 < 3))
    models = {"small": {"terms": ["age"]}, "large": {"extends": "small", "terms": [{"log": "psa"}]}}
    report = chapter(models, gappy)
    small, large = report.results["regression"]["outcome"].values()
    assert (small["imputations"], large["imputations"], large["patients"]) == (0, 30, 240)
    assert "Complete cases: OR (95% CI)" in report.tables["12_ratios_outcome_large"]
    wald = large["variables"]["psa"]
    assert large["added"]["chi2"] == pytest.approx(wald["chi2"], rel=0.25)

    alone = chapter(models, gappy.dropna()).results["regression"]["outcome"]["large"]
    assert numbers(large["complete_case"]) == pytest.approx(numbers(alone))


def test_the_former_name_of_the_number_of_imputations_holds(load):
    assert load(TABLE, **BINARY, protocol={"cox_imputations": 7}).protocol.imputations == 7


def test_a_line_can_be_extended_to_a_spline(chapter):
    models = {"line": {"terms": ["psa"]}, "curve": {"extends": "line", "terms": [{"spline": "psa", "knots": 4}]}}
    line, curve = chapter(models).results["regression"]["outcome"].values()
    assert curve["added"]["df"] == 2
    assert line["linearity"]["psa"] == pytest.approx(curve["non_linearity"]["psa"])


def test_a_binary_study_without_models_gets_a_default_and_every_crude_ratio(chapter):
    report = chapter(None, TABLE[:70])
    in_model = set(report.tables["12_ratios_outcome_default"]["Variable"])
    left_out = set(report.tables["12_others_outcome_default"]["Variable"])
    assert in_model & left_out <= {""} and in_model | left_out == {"", *PREDICTORS}


@pytest.mark.parametrize("penalty", ["ridge", "lasso"])
def test_a_penalty_shrinks_all_but_the_unpenalised(penalty, chapter):
    noise = pd.DataFrame(np.random.default_rng(0).normal(size=(240, 12))).add_prefix("x")
    predictors = dict.fromkeys(["nodes", *noise], "numeric")
    models = {"free": {"terms": "all"}, "held": {"terms": "all", "penalty": penalty, "unpenalised": "nodes"}}
    report = chapter(models, TABLE.join(noise), predictors=predictors, survival=DEATH, horizons=3)
    for outcome in ("outcome", "death"):
        free, held = (pd.Series(numbers(report.results["regression"][outcome][name])) for name in models)
        assert held[list(noise)].abs().sum() < 0.6 * free[list(noise)].abs().sum()
        assert held["nodes"] != 0


# Candidates


def test_knots_are_learned_again_from_each_folds_training_rows(analyse):
    analysis = analyse({"m": {"terms": [{"spline": "psa", "knots": 3}]}}, compare="m")
    for refit in analysis.refits():
        (equation,) = refit.models["m"].details[Target()]["equations"]
        assert equation.terms.terms[0].knots == pytest.approx(TABLE["psa"][refit.fold.train].quantile([0.1, 0.5, 0.9]))


def test_what_is_used_today_is_scored_as_it_stands_and_seen_by_no_other_model(analyse):
    equation = {
        "terms": [{"log": "psa"}, "stage"],
        "coefficients": {"log(psa)": 0.5, "stage=II": 0.1, "stage=III": 0.7},
    }
    models = {
        "chart": {"risk": "nomogram", "outcome": "outcome"},
        "points": {"score": "points"},
        "odds": equation | {"intercept": -1},
        "hazard": equation | {"baseline_survival": {2: 0.9, 4: 0.7}},
    }
    entries = {"survival": DEATH, "horizons": [2, 4]}
    analysis = analyse(models, **entries, compare=[*models, "logistic"])
    score = 0.5 * np.log(TABLE["psa"]) + TABLE["stage"].map({"I": 0, "II": 0.1, "III": 0.7})
    binary, timed = analysis.held_out("outcome"), analysis.held_out("death")
    np.testing.assert_allclose(binary["risk_chart"], TABLE["nomogram"])
    np.testing.assert_allclose(binary["risk_odds"], expit(score - 1))
    np.testing.assert_allclose(timed["risk_death_4y_hazard"], 1 - 0.7 ** np.exp(score))
    assert timed["risk_death_4y_points"].corr(TABLE["points"], "spearman") > 0.95
    without = analyse(None, **entries, compare="logistic").held_out("outcome")
    pd.testing.assert_series_equal(binary["risk_logistic"], without["risk_logistic"])


def test_the_rule_passes_over_risks_that_rank_well_but_are_wrong(analyse):
    table = regression_cohort(1_000).query("rare == 0").assign(low=lambda table: table["nomogram"] / 5)
    assert analyse({"m": {"risk": "low"}}, table, compare=["m", "logistic"]).comparison().recommended == "logistic"
    assert analyse({"m": {"risk": "nomogram"}}, table, compare=["m", "logistic"]).comparison().recommended == "m"


def test_a_chosen_model_with_splines_is_sized_by_its_own_coefficients(analyse):
    analysis = analyse({"m": {"terms": ["all", {"spline": "age"}, {"spline": "psa"}]}}, compare="m")
    assert (analysis.parameters, size_for(analysis, Target()).parameters) == (6, 13)


def test_a_saved_model_needs_only_its_own_columns(analyse, tmp_path):
    TABLE.drop(columns="points").iloc[:100].assign(age=lambda table: table["age"] + 0.5).to_csv(
        tmp_path / "other.csv", index=False
    )
    models = {
        "mine": {"terms": [{"spline": "age"}, {"log": "psa"}, {"interaction": ["psa", "stage"]}]},
        "old": {"score": "points"},
    }
    analysis = analyse(models, compare=[*models, "logistic"], final="mine", validation="other.csv")
    assert list(analysis.external_scores("External cohort")[Target()].predictions) == ["prevalence", "mine", "logistic"]
    save_model(saved_model(analysis), tmp_path / "model.petil")
    model = load_model(tmp_path / "model.petil")
    expected = analysis.final().predict(analysis.sample.as_recorded)

    TABLE[["age", "psa", "stage"]].to_csv(tmp_path / "new.csv", index=False)
    risks = predict(model, tmp_path / "new.csv")
    np.testing.assert_allclose(risks["risk"], expected["mine"][Target()].risk)
    assert (risks["imputed"] == "").all()
    with pytest.raises(InputError, match="no column 'points'"):
        predict(model, tmp_path / "new.csv", "old")

    TABLE[["age", "points"]].assign(points=TABLE["points"].mask(TABLE.index == 0)).to_csv(
        tmp_path / "new.csv", index=False
    )
    with pytest.warns(UserWarning, match="lack the existing score"):
        risks = predict(model, tmp_path / "new.csv", "old")["risk"]
    assert np.isnan(risks[0])
    np.testing.assert_allclose(risks[1:], expected["old"][Target()].risk[1:])


@pytest.mark.parametrize("indicators", [True, False])
def test_a_telling_gap_counts_unless_that_is_turned_off(indicators, tmp_path, write_study):
    table = regression_cohort(600)
    hidden = np.random.default_rng(0).random(600) < 0.15 + 0.3 * table["responded"]
    table["nodes"] = table["nodes"].mask(hidden)
    protocol = TINY | {"missing_indicators": indicators}
    study = write_study(tmp_path, table, **BINARY, compare="logistic", protocol=protocol)
    risk = open_study(str(study)).held_out()["risk_logistic"]
    assert (risk[hidden].mean() - risk[~hidden].mean() > 0.2) == indicators
    assert ("multiplies the odds notably for nodes" in run(study, CHAPTER).text) == indicators


@pytest.mark.parametrize("shape", [np.square, np.abs, np.sin])
def test_the_default_regressions_find_a_curve(shape):
    rng = np.random.default_rng(0)
    x = rng.normal(size=3_000)
    true = expit(shape(x) - 0.5)
    y = rng.random(3_000) < true
    for model in (RidgeLogistic(), LassoLogistic()):
        assert np.abs(model.fit(x[:, None], y).predict_proba(x[:, None])[:, 1] - true).mean() < 0.055
    years = rng.exponential(-1 / np.log1p(-true))
    assert (
        np.abs(CoxRisk([1]).fit(x[:, None], years, np.ones(3_000)).predict_risk(x[:, None]).ravel() - true).mean()
        < 0.055
    )


# Mistakes


@pytest.mark.parametrize(
    ("model", "message"),
    [
        ({"terms": ["agee"]}, "'agee' is not listed under `predictors`. Did you mean 'age'"),
        ({"terms": [{"splin": "age"}]}, "did you mean `spline`"),
        ({"terms": ["age + psa"]}, "looks like part of an R formula"),
        (["age"], "write a model as"),
        ({"terms": [{"spline": ["age", "psa"]}]}, "takes one name"),
        ({"terms": [{"spline": "age", "between": [500, 700]}]}, "within the recorded values"),
        ({"score": "grade"}, "list it under `describe` as ordinal"),
        ({"terms": [{"spline": "stage"}]}, "`spline` needs a number, and 'stage' is ordinal"),
        ({"terms": [{"spline": "age", "knots": [60, 50, 70]}]}, "rising values"),
        ({"terms": [{"spline": "age", "knots": [150, 160, 170]}]}, "the column age' is the same for every patient"),
        ({"terms": [{"log": "nodes"}]}, "no logarithm.*plus: 1"),
        ({"terms": [{"linear": "psa", "knots": 3}]}, "`knots` does not go with `linear`"),
        ({"terms": ["age", {"log": "age"}]}, "'age' has a term already"),
        ({"terms": ["age", "months"]}, "'months' is redundant, because it follows from other terms .age"),
        ({"terms": [{"interaction": ["rare", "never_both"]}]}, "is the same for every patient"),
        ({"terms": [{"interaction": ["age"]}]}, "two different predictors"),
        ({"terms": ["stage"], "reference": {"stage": "IV"}}, "can be: I, II, III"),
        ({"terms": ["age"], "reference": {"stage": "I"}}, "not among its terms"),
        ({"terms": ["age"], "unpenalised": "age"}, "needs a `penalty`"),
        ({"terms": ["age"], "extends": "nothing"}, "not in `models`"),
        ({"terms": ["age"], "extends": "m"}, "in a circle"),
        ({"terms": ["age"], "outcome": "death"}, "no outcome 'death'"),
        ({"terms": ["later"]}, "known only later"),
        ({"score": "pionts"}, "no column 'pionts'"),
        ({"score": "responded"}, "is an outcome"),
        ({"score": "points", "terms": ["age"]}, "`terms` does not go with `score`"),
        ({"risk": "points"}, "a number from 0 to 1"),
        ({"terms": ["stage"], "coefficients": {"stage=II": 1}, "intercept": 0}, "'stage=III' is missing"),
        ({"terms": ["age"], "coefficients": {"age": 1}}, "needs its `intercept`"),
        ({}, "give `terms`"),
    ],
)
def test_a_mistake_in_a_model_is_named(model, message, analyse):
    table = TABLE.assign(
        months=12 * TABLE["age"].mask(TABLE.index % 3 == 0),
        never_both=TABLE.index % 2,
        later=TABLE.index % 7,
        grade=TABLE["stage"],
    )
    more = {"months": "numeric", "never_both": "binary", "later": {"type": "numeric", "timing": "after"}}
    with pytest.raises(InputError, match=message):
        analyse({"m": model}, table, predictors=PREDICTORS | more)


@pytest.mark.parametrize(
    ("name", "message"), [("cox", "is taken"), ("default", "is taken"), ("a/b", "letters, digits")]
)
def test_a_models_name_must_be_free_and_plain(name, message, analyse):
    with pytest.raises(InputError, match=message):
        analyse({name: {"terms": ["age"]}})


def test_more_coefficients_than_events_need_a_penalty(analyse):
    terms = [{"spline": "age"}, {"spline": "psa"}, {"interaction": ["age", "psa"]}]
    with pytest.raises(InputError, match="24 unpenalised coefficients are too many"):
        analyse({"m": {"terms": terms}}, TABLE[:45])
    assert "m" in analyse({"m": {"terms": terms, "penalty": "ridge"}}, TABLE[:45]).candidates()
