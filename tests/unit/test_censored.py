"""Cox risks and censored metrics, against R (survival, riskRegression, metafor), lifelines and brute force."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from lifelines import CoxPHFitter
from scipy.special import expit, logit, ndtr

from petil_utils.cohort.load import load_data
from petil_utils.models.cox import CoxRisk
from petil_utils.models.terms import Term
from petil_utils.stats.censored_truth import CensoredTruth
from petil_utils.stats.censoring import cumulative_incidence
from petil_utils.stats.cox import Cox
from petil_utils.stats.metrics import Z95, Metric
from petil_utils.stats.newton import maximum_likelihood
from petil_utils.stats.pooling import pool_centres
from petil_utils.study import load_study


def simulated(seed, n=300, causes=1):
    rng = np.random.default_rng(seed)
    Z = rng.normal(size=(n, 2))
    times = np.column_stack([rng.exponential(6, n), rng.exponential(4 * np.exp(-Z[:, 0])), rng.exponential(8, n)])
    return Z, times[:, : causes + 1].min(axis=1).round(1) + 0.1, times[:, : causes + 1].argmin(axis=1)


@pytest.mark.parametrize("seed", range(3))
def test_cox_matches_lifelines_under_ties(seed):
    Z, years, status = simulated(seed)
    theirs = CoxPHFitter().fit(pd.DataFrame(Z).assign(t=years, e=status), "t", "e")
    ours = maximum_likelihood(Cox.of(Z, years, status))
    np.testing.assert_allclose(ours.coef, theirs.params_, atol=1e-4)
    np.testing.assert_allclose(np.linalg.inv(ours.hessian), theirs.variance_matrix_, atol=1e-5)
    assert -ours.loss == pytest.approx(theirs.log_likelihood_)


@pytest.mark.parametrize("causes", [1, 2])
def test_cox_risks_are_right_when_times_are_whole_years(causes):
    Z, years, status = simulated(0, 4_000, causes)
    years = np.ceil(years)
    risk = CoxRisk([1, 3]).fit(Z, years, status).predict_risk(Z).mean(axis=0)
    assert risk == pytest.approx(cumulative_incidence(years, status, np.array([1, 3])).estimate, abs=0.02)


@pytest.mark.parametrize("seed", range(4))
def test_concordance_matches_a_count_of_all_pairs(seed):
    Z, years, status = simulated(seed, 80, causes=2)
    truth, risk = CensoredTruth.at(years, status, 3), expit(Z[:, 0]).round(1)
    first, weight = np.flatnonzero(truth.y)[:, None], truth.weight
    later = (years > years[first]) | ((years == years[first]) & (status != 1))
    pairs = weight[first] * np.where(later, weight[first], weight * (status == 2))
    right = (risk[first] > risk) + (risk[first] == risk) / 2
    found = truth.performance(risk, risk > 0.5)
    assert found["uno_c"].estimate == pytest.approx(np.average(right, weights=pairs))
    assert found["harrell_c"].estimate == pytest.approx(np.average(right, weights=pairs > 0))


def test_the_stratos_model_scores_in_gbsg_as_it_does_in_r(real):
    data = load_data(load_study("stratos"))
    ours, theirs = data.cohort, data.external["GBSG"]
    assert (ours.outcomes["recurrence"].sum(), theirs.outcomes["recurrence"].sum(), data.cautions) == (1275, 285, [])
    terms = [Term("size"), Term("grade"), Term("nodes", "spline", knots=(0, 1, 9), cap=19)]
    model = CoxRisk([5], terms, "none").fit(ours.values, *ours.outcomes.iloc[:, ::-1].to_numpy().T)
    assert model.equation_.coef == pytest.approx([0.341842, 0.573555, 0.361710, 0.303965, -0.811167], abs=2e-6)

    risk = model.predict_risk(theirs.values).ravel().round(12)
    truth = CensoredTruth.at(*theirs.outcomes.iloc[:, ::-1].to_numpy().T, 5)
    found = {name: metric.estimate for name, metric in truth.performance(risk, risk > 0.5).items()}
    expected = {
        "mean_risk": 0.499666,
        "observed_expected": 1.01739,
        "harrell_c": 0.652401,
        "uno_c": 0.635371,
        "calibration_slope": 1.0562,
        "auc": 0.6807,
        "brier": 0.2239,
        "scaled_brier": 0.1043,
    }
    assert {name: found[name] for name in expected} == pytest.approx(expected, abs=6e-5)
    # riskRegression's standard errors, which allow for the weights being estimated.
    assert truth.error(truth.delong(risk)) == pytest.approx(0.0281, abs=2e-4)
    assert truth.error(truth.squared_error(risk)) == pytest.approx(0.0079, abs=1e-4)
    assert risk[0] == pytest.approx(0.312318, abs=1e-6)
    assert truth.net_benefit(risk, np.array([0.23])) == pytest.approx([0.3615], abs=5e-5)


def test_competing_risks_match_riskregression(real):
    table = pd.read_csv(real / "stratos/rotterdam.csv")
    status = np.where(table["recur"], 1, 2 * table["death"])
    years = np.where(status == 2, table["dtime"], table["rtime"]) / 365.25
    X = table[["age"]].assign(
        middle=table["size"] == "20-50",
        large=table["size"] == ">50",
        nodes=table["nodes"].clip(upper=19),
        high=table["grade"] == 3,
    )
    model = CoxRisk([5], [Term(name) for name in X], "none").fit(X * 1.0, years, status)
    assert model.equations_[0].coef == pytest.approx([-0.007138, 0.337191, 0.549012, 0.091968, 0.372332], abs=2e-6)
    assert model.equations_[1].coef == pytest.approx([0.128161, 0.167172, 0.407025, 0.046441, -0.034674], abs=2e-6)
    risk = model.predict_risk(X * 1.0)[:, 0]
    assert (risk.mean(), risk[0]) == pytest.approx((0.402735, 0.255907), abs=5e-5)  # its baseline is in 40 periods


def test_random_effects_match_metafor():
    effects, errors = [0.4, 1.1, 0.7, 1.5, 0.2], [0.2, 0.3, 0.15, 0.4, 0.25]
    centres = [Metric(*expit([y, y - Z95 * se, y + Z95 * se])) for y, se in zip(effects, errors)]
    pooled = pool_centres("auc", [*centres, None])
    assert [*logit(pooled.summary), pooled.tau] == pytest.approx([0.71888, 0.11037, 1.32738, 0.41651], abs=1e-4)


@pytest.mark.parametrize("between", [0.5, 2])
def test_the_prediction_interval_holds_95_new_centres_in_100(between):
    rng = np.random.default_rng(0)
    held = []
    for _ in range(200):
        errors = rng.uniform(0.6, 1.6, 8)
        slopes = rng.normal(0, np.hypot(between, errors))
        centres = [Metric(slope, slope - Z95 * error, slope + Z95 * error) for slope, error in zip(slopes, errors)]
        held.append(np.ptp(ndtr(np.array(pool_centres("calibration_slope", centres).prediction[1:]) / between)))
    assert np.mean(held) == pytest.approx(0.95, abs=0.03)


def test_centres_that_differ_in_case_mix_leave_a_right_model_with_a_slope_of_one():
    rng, centre = np.random.default_rng(0), np.arange(8_000) % 4
    x = rng.normal(size=8_000) + centre - 1.5
    truth = CensoredTruth.at(rng.exponential(5 * np.exp(-x)), np.ones(8_000), 3)
    slope = replace(truth, folds=centre, blocks=True).calibration_slope(-np.expm1(-0.6 * np.exp(x.clip(max=3))))
    assert slope.estimate == pytest.approx(1, abs=0.05)


def test_a_centre_with_a_perfect_auc_raises_the_summary():
    usual = [Metric(0.7, 0.6, 0.78), Metric(0.72, 0.6, 0.8)]
    pooled = pool_centres("auc", [*usual, Metric(1, 0.68, 1)])
    assert pooled.prediction and pooled.summary.estimate > pool_centres("auc", usual).summary.estimate


def test_a_group_in_which_everyone_died_early_is_known():
    truth = CensoredTruth.at(np.arange(1, 11) / 2, np.ones(10), 4).subgroup(np.arange(5))
    assert truth.weight.tolist() == truth.y.tolist() == [1] * 5
