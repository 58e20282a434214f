"""The arithmetic behind a regression's tables, against R's survival, rms, mice, mitml, logistf and glmnet."""

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import approx_fprime
from scipy.special import expit

from petil_utils.models.inference import Incomplete, impute_for_inference
from petil_utils.stats.cox import Cox
from petil_utils.stats.estimates import Estimates
from petil_utils.stats.firth import Firth, fit_firth, is_separated
from petil_utils.stats.gains import Pair
from petil_utils.stats.logistic import Logistic
from petil_utils.stats.metrics import Truth
from petil_utils.stats.newton import maximum_likelihood
from petil_utils.stats.penalties import FREE, lasso, most_likely_ridge
from petil_utils.stats.proportional import coefficients_over_time, drift_statistics
from petil_utils.stats.rubin import pool, pool_chi_squares
from petil_utils.stats.splines import cubic_parts, default_knots
from tests.regression_cohort import regression_cohort

TABLE = regression_cohort()
STAGES = np.eye(5)[3:]  # the contrasts for stage in a logistic model of ``columns``


def columns(table):
    return np.column_stack([table["age"], np.log(table["psa"]), table["stage"] == "II", table["stage"] == "III"])


def logistic(Z):
    return Logistic.of(Z, TABLE["responded"].to_numpy())


def cox(Z):
    return Cox.of(Z, TABLE["years"], TABLE["died"])


@pytest.fixture(scope="module")
def imputed():
    """Five tables in which a quarter of two columns differ, as they were given to R."""
    tables = []
    rows = np.arange(0, 240, 4)
    for k in range(1, 6):
        table = TABLE.copy()
        table.loc[rows, "psa"] = TABLE["psa"].to_numpy()[(rows + 7 * k) % 240]
        table.loc[rows + 1, "stage"] = TABLE["stage"].to_numpy()[(rows + 11 * k + 1) % 240]
        tables.append(columns(table))
    return tables


@pytest.mark.parametrize(
    ("values", "count", "from_r"),
    [
        (TABLE["age"], 3, [50.9, 63, 75]),
        (TABLE["age"], 5, [48, 57.725, 63, 68.275, 79]),
        (TABLE["psa"][:60], 4, [1.21, 3.3125, 6.135, 18.17]),
        (TABLE["nodes"], 5, [0, 1, 2, 4, 11.05]),
        (TABLE["nodes"][:60], 3, [0, 2.5, 9]),
        ((TABLE["psa"] - 3).clip(0), 3, [0.05, 4.33, 19.626]),
        ((TABLE["psa"] - 3).clip(0), 5, [0.05, 0.387, 2.801, 7.076, 26.619]),
    ],
)
def test_default_knots_are_those_of_rms(values, count, from_r):
    assert default_knots(values.to_numpy(float), count) == pytest.approx(from_r)


@pytest.mark.parametrize("seed", range(3))
def test_a_spline_is_straight_beyond_its_knots(seed):
    knots = np.sort(np.random.default_rng(seed).normal(size=3 + seed))
    assert not cubic_parts(knots[0] - np.arange(3.0), knots).any()
    assert np.diff(cubic_parts(knots[-1] + np.arange(4.0), knots), 2, axis=0) == pytest.approx(0, abs=1e-9)


def test_barnard_and_rubins_degrees_of_freedom():
    pooled = pool(np.array([0.5, 0.7, 0.3, 0.6, 0.4]), np.full(5, 0.09), 30 - 3)
    assert pooled == pytest.approx((0.5, np.sqrt(0.12), 14.591), abs=5e-4)


def test_pooled_intervals_and_tests_are_those_of_mice_and_mitml(imputed):
    larger = Estimates.of([logistic(Z) for Z in imputed])
    smaller = Estimates.of([logistic(Z[:, :2]) for Z in imputed])
    psa = np.eye(5)[2]
    assert larger.effect(psa) == pytest.approx((0.39563244, 0.17776051, 0.02632197, 0.76494291), abs=1e-6)
    assert larger.test(psa[None]).p == pytest.approx(0.03693758, abs=1e-6)
    assert larger.test(STAGES) == pytest.approx((2 * 0.31298759, 2, 0.73193884), abs=1e-6)
    name, ratio_test = larger.against(smaller, STAGES)
    assert name == "likelihood-ratio test"
    assert ratio_test == pytest.approx((2 * 0.28602304, 2, 0.75198033), abs=2e-3)  # mice refits the intercept
    each_wald = np.array([0.5886774, 0.1860281, 1.717362, 0.4020279, 2.006699])
    assert pool_chi_squares(each_wald, 2) == pytest.approx((2 * 0.12748178, 2, 0.88048906), abs=1e-6)
    assert Estimates.of([cox(Z) for Z in imputed]).test(np.eye(4)[[1]]).p == pytest.approx(1.5584896e-03, rel=1e-4)


def test_firths_estimates_intervals_and_tests_are_those_of_logistf():
    Z = np.column_stack([columns(TABLE)[:, [0, 2, 3]], TABLE["rare"]])
    estimates = Estimates.of([logistic(Z)])
    assert estimates.firth
    assert estimates.coef == pytest.approx([-3.002153, 0.04310886, 0.3700149, 0.6228088, -2.97198], abs=1e-4)
    assert estimates.effect(np.eye(5)[4])[2:] == pytest.approx((-7.847451, -0.8320233), abs=1e-3)
    assert estimates.effect(np.eye(5)[3])[2:] == pytest.approx((-0.02466245, 1.281196), abs=1e-3)
    assert estimates.test(np.eye(5)[2:4]) == pytest.approx((3.6125189, 2, 0.1642674), abs=1e-4)

    copies = Estimates.of([logistic(Z)] * 3)
    assert copies.effect(np.eye(5)[4])[2:] == pytest.approx((-7.847451, -0.8320233), abs=1e-3)
    assert copies.test(np.eye(5)[[4]]).p == pytest.approx(0.002796143, rel=1e-3)


@pytest.mark.parametrize("family", [logistic, cox])
def test_firths_score_is_the_slope_of_the_penalised_likelihood(family):
    Z = np.column_stack([columns(TABLE), TABLE["rare"]])
    firth = Firth(family((Z - Z.mean(axis=0)) / Z.std(axis=0)))
    coef = np.random.default_rng(0).normal(0, 0.3, firth.likelihood.Z.shape[1])
    score, _ = firth.derivatives(coef)
    assert score == pytest.approx(-approx_fprime(coef, firth.loss, 1e-7), abs=1e-4)
    assert firth.derivatives(fit_firth(firth.likelihood).coef)[0] == pytest.approx(0, abs=1e-3)


def test_firths_odds_ratio_in_a_two_by_two_table_adds_a_half_to_each_cell():
    exposed = np.repeat([0.0, 0, 1], [30, 20, 7])[:, None]
    _, slope = Estimates.of([Logistic.of(exposed, np.repeat([0, 1, 1], [30, 20, 7]))]).coef
    assert np.exp(slope) == pytest.approx(7.5 / 0.5 * 30.5 / 20.5, rel=1e-3)


@pytest.mark.parametrize("seed", range(20))
def test_separation_is_found_exactly_when_a_cut_sorts_the_outcomes(seed):
    rng = np.random.default_rng(seed)
    x = np.sort(rng.normal(size=12))
    y = np.r_[0, rng.random(10) < expit(4 * x[1:-1]), 1]
    likelihood = Logistic.of(x[:, None], y)
    assert is_separated(likelihood, maximum_likelihood(likelihood)) == np.all(np.diff(y) >= 0)


def test_proportional_hazards_are_tested_as_by_cox_zph():
    likelihood = cox(columns(TABLE))
    coef = maximum_likelihood(likelihood).coef
    tested = [np.eye(4)[:, each] for each in ([0], [1], [2, 3], [0, 1, 2, 3])]
    statistics = drift_statistics(likelihood, coef, TABLE["years"].to_numpy(), tested)
    assert statistics == pytest.approx([0.363346, 4.314776, 2.919977, 6.641421], abs=1e-5)
    assert coefficients_over_time(likelihood, coef).mean(axis=0) == pytest.approx(coef, abs=1e-6)


@pytest.mark.parametrize(
    ("family", "from_r"),
    [
        (cox, [0.009059606, 0.09966772, 0.2079171, 0.2135523]),
        (logistic, [0.9601129, 0.01464025, 0.1332424, 0.334545, 0.3618192]),
    ],
)
def test_errors_are_robust_to_a_patients_rows(family, from_r):
    estimates = Estimates.of([family(columns(TABLE))], groups=np.arange(240) // 3)
    assert [estimates.effect(row).error for row in np.eye(len(from_r))] == pytest.approx(from_r, rel=1e-4)


def test_a_cox_lasso_with_a_free_term_is_glmnets():
    Z = pd.DataFrame(np.column_stack([columns(TABLE)[:, :2], TABLE[["nodes", "treated"]]]))
    likelihood = Cox.of(((Z - Z.mean()) / Z.std()).to_numpy(), TABLE["years"] + np.arange(1, 241) / 1e4, TABLE["died"])
    coef = lasso(likelihood, np.array([False, False, False, True]), 12, np.zeros(4))
    assert coef == pytest.approx([0.300828, 0.3580119, 0, -0.2368105], abs=1e-3)


def test_the_ridge_penalty_is_near_the_peak_of_the_marginal_likelihood():
    rng = np.random.default_rng(0)
    Z = rng.normal(size=(1_500, 40))
    likelihood = Logistic.of(Z, rng.random(1_500) < expit(Z @ np.r_[2, rng.normal(0, 0.2, 39)]))
    shrunk = most_likely_ridge(likelihood, np.r_[FREE, np.zeros(39, int)])
    assert shrunk.penalty[-1] == pytest.approx(1 / 0.2**2, rel=0.5)
    assert shrunk.freedom[:2] == pytest.approx(1)


@pytest.mark.parametrize("seed", range(6))
def test_a_wide_ridge_fit_is_that_of_the_same_likelihood_in_more_rows(seed):
    """Rows of no weight, or censored before any event, change no likelihood. With them the table is not wide."""
    rng = np.random.default_rng(seed)
    Z = rng.normal(size=(200, 150))
    kind = rng.permutation(np.repeat([FREE, 0, 1, 2], [2, 80, 60, 8]))
    risk = expit(Z[:, kind == 0].mean(axis=1) * 15)
    y = (rng.random(200) < risk) * 1.0
    counts = np.arange(200) < 50
    if seed % 2:
        years = counts * (1 + rng.exponential(1 / risk))
        wide, tall = Cox.of(Z[:50], years[:50], counts[:50]), Cox.of(Z, years, counts)
    else:
        wide, tall = Logistic.of(Z[:50], y[:50]), Logistic.of(Z, y, counts * 1.0)
    for found, expected in zip(most_likely_ridge(wide, kind), most_likely_ridge(tall, kind), strict=True):
        assert found == pytest.approx(expected, rel=1e-6, abs=1e-8)


def test_imputation_recovers_an_interaction_and_its_interval_covers():
    """The chance of a gap depends on the outcome and the other variable, so complete cases would be biased."""
    estimates = []
    covered = []
    for seed in range(30):
        rng = np.random.default_rng(seed)
        x = rng.normal(size=500)
        group = rng.integers(2, size=500) * 1.0
        y = rng.random(500) < expit(x * (1.2 * group - 0.4))
        X = pd.DataFrame({"x": np.where(rng.random(500) < 0.2 + 0.4 * y * group, np.nan, x), "group": group})
        tables = [impute_for_inference(Incomplete(X, y[:, None], [("x", "group")]), k) for k in range(8)]
        likelihoods = [Logistic.of(table.assign(both=table["x"] * group).to_numpy(), y) for table in tables]
        effect = Estimates.of(likelihoods).effect(np.eye(4)[3])
        estimates.append(effect.estimate)
        covered.append(effect.low < 1.2 < effect.high)
    assert np.mean(estimates) == pytest.approx(1.2, abs=0.15)
    assert np.mean(covered) >= 0.85


def test_paired_intervals_cover_the_gains_in_a_large_population():
    def pair(patients, seed):
        rng = np.random.default_rng(seed)
        old, new = rng.normal(size=(2, patients))
        y = rng.random(patients) < expit(old + 0.7 * new)
        both = Pair(Truth.of(y), expit(0.9 * old), expit(old + 0.7 * new))
        return [gain.difference for gain in (both.auc(), both.brier(), both.net_benefit(0.4))]

    truth = np.array(pair(400_000, 0))[:, 0]
    _, low, high = np.transpose([pair(400, seed) for seed in range(1, 301)])
    assert ((truth > low.T) & (truth < high.T)).mean(axis=0) == pytest.approx([0.95] * 3, abs=0.035)
