import numpy as np
import pandas as pd
import pytest
from lifelines import AalenJohansenFitter, KaplanMeierFitter
from scipy import stats
from scipy.special import expit, logit
from sklearn import metrics
from sklearn.feature_selection import mutual_info_classif
from sklearn.linear_model import LogisticRegression

from petil_utils.stats import association, censoring, sample_size, symmetric
from petil_utils.stats.comparison import HeldOut, Prediction, Scores, selection_stability
from petil_utils.stats.logistic import fit_logistic, with_intercept
from petil_utils.stats.metrics import Z95, Truth
from petil_utils.stats.neighbours import information_by_neighbours
from petil_utils.stats.rubin import pool
from petil_utils.validation.choice import Comparison
from petil_utils.validation.targets import Target


def risks(seed, n=150):
    rng = np.random.default_rng(seed)
    risk = rng.beta(2, 3, n).round(2).clip(0.01, 0.99)
    return (rng.random(n) < risk) * 1, risk, rng


def test_metrics_match_the_stratos_reference(real):
    table = pd.read_csv(real / "adnex/data_case_study.txt", sep=r"\s+")
    truth, risk = Truth.of(table["Outcome1"].to_numpy()), table["pmalwo"].to_numpy()
    found = truth.performance(risk, risk >= 0.1)
    expected = {
        "auc": 0.911385,
        "brier": 0.132565,
        "calibration_intercept": 0.809578,
        "calibration_slope": 0.933824,
        "mcc": 0.624566,
    }
    assert {name: found[name].estimate for name in expected} == pytest.approx(expected, abs=1e-6)
    assert np.linalg.norm(truth.delong(risk).influence) == pytest.approx(0.009471, abs=1e-6)
    assert found["observed_expected"].estimate == pytest.approx(1.228075, abs=1e-6)
    assert truth.net_benefit(risk, np.array([0.1]))[0] == pytest.approx(0.442704, abs=1e-6)


@pytest.mark.parametrize("seed", range(5))
def test_weighted_metrics_match_scikit_learn(seed):
    y, risk, rng = risks(seed)
    weight, called = rng.uniform(1, 3, len(y)), risk > 0.4
    found = Truth.of(y, weight).performance(risk, called)
    for name, score, given in [
        ("auc", metrics.roc_auc_score, risk),
        ("brier", metrics.brier_score_loss, risk),
        ("mcc", metrics.matthews_corrcoef, called),
        ("f1", metrics.f1_score, called),
        ("ppv", metrics.precision_score, called),
        ("sensitivity", metrics.recall_score, called),
    ]:
        assert found[name].estimate == pytest.approx(score(y, given, sample_weight=weight))


def test_intervals_cover_the_truth_about_95_times_in_100():
    y, risk, _ = risks(0, 400_000)
    truth = {name: metric.estimate for name, metric in Truth.of(y).performance(risk, risk > 0.4).items()}
    runs = [Truth.of(y).performance(risk, risk > 0.4) for y, risk, _ in map(risks, range(1, 401))]
    for name, value in truth.items():
        assert 0.91 <= np.mean([run[name].low <= value <= run[name].high for run in runs]) <= 0.985, name


def test_proportions_have_wilsons_interval():
    found = Truth.of(np.ones(14)).performance(np.full(14, 0.7), np.arange(14) < 12)
    assert found["sensitivity"][1:] == pytest.approx(tuple(stats.binomtest(12, 14).proportion_ci(method="wilson")))
    assert found["auc"] is found["specificity"] is found["mcc"] is None


def test_neither_repeats_nor_copies_narrow_an_interval():
    y, risk, _ = risks(1)
    once = Truth.of(y).auc(risk)
    assert Truth.of(y).auc(np.tile(risk, (10, 1))) == pytest.approx(once)
    assert Truth.of(np.tile(y, 3), groups=np.tile(np.arange(150), 3)).auc(np.tile(risk, 3)) == pytest.approx(
        once, abs=1e-3
    )


def test_ridge_coefficients_match_scikit_learn():
    y, risk, rng = risks(2)
    Z, weight = np.column_stack([risk, rng.normal(size=(150, 3))]), rng.uniform(1, 2, 150)
    theirs = LogisticRegression(alpha=2, tol=1e-10).fit(Z, y, weight)
    ours = fit_logistic(with_intercept(Z), y, weight, np.r_[0, np.full(4, 2.0)]).coef
    np.testing.assert_allclose(ours, np.r_[theirs.intercept_, theirs.coef_[0]], atol=1e-5)


def test_rileys_sample_sizes_match_pmsampsize():
    assert list(sample_size.riley_binary(24, 0.174, 0.288).values()) == [623, 662, 221]
    assert max(sample_size.riley_survival(30, 0.065, 2, 2.07, 0.051).values()) == 5_143


def test_cumulative_incidence_and_its_interval_match_lifelines():
    rng = np.random.default_rng(0)
    time, status = rng.exponential(3, 120), rng.integers(3, size=120)
    theirs = AalenJohansenFitter().fit(time, status, 1)
    estimate, *limits = censoring.cumulative_incidence(time, status, 2.0)
    assert estimate == pytest.approx(theirs.cumulative_density_.loc[:2.0].iloc[-1, 0])
    free = 1 - estimate
    error = np.ptp(np.log(-np.log(1 - np.array(limits)))) / (2 * Z95) * free * -np.log(free)
    assert error**2 == pytest.approx(theirs.variance_.loc[:2.0].iloc[-1], rel=1e-3)


def test_with_nothing_competing_a_risk_has_the_interval_of_kaplan_meier():
    rng = np.random.default_rng(0)
    time, status = rng.exponential(3, 120).round(1), rng.integers(2, size=120)
    _, low, high = censoring.cumulative_incidence(time, status, 2.0)
    survival = KaplanMeierFitter().fit(time, status).confidence_interval_.loc[:2.0].iloc[-1]
    assert [1 - high, 1 - low] == pytest.approx(sorted(survival))


@pytest.mark.parametrize("seed", range(5))
def test_censoring_weights_recover_kaplan_meier_under_ties(seed):
    rng = np.random.default_rng(seed)
    time, status = rng.integers(0, 8, 200) * 1.0, rng.integers(2, size=200)
    y, weight = censoring.outcome_at(time, status, 4.5)
    assert np.average(y, weights=weight) == pytest.approx(1 - KaplanMeierFitter().fit(time, status).predict(4.5))
    y, weight = censoring.outcome_at(time, status, 4.0)
    assert np.average(y, weights=weight) == pytest.approx(1 - KaplanMeierFitter().fit(time, status).predict(4.0))


def test_rubins_rules_on_a_case_worked_by_hand():
    pooled = pool(np.array([1.0, 2.0, 3.0]), np.full(3, 4.0), complete_df=1e12)
    assert np.ravel(pooled) == pytest.approx([2, np.sqrt(4 + 4 / 3), 2 * (1 + 3) ** 2])


def test_mutual_information_matches_scikit_learn_on_the_rows_that_have_both():
    rng = np.random.default_rng(0)
    a = rng.integers(-1, 4, 300)
    b, known = (a + rng.integers(2, size=300)) % 3, a >= 0
    expected = metrics.normalized_mutual_info_score(a[known], b[known], average_method="max")
    np.testing.assert_allclose(
        association.normalised_mutual_information(np.column_stack([a, b])), [[1, expected], [expected, 1]]
    )


def test_two_nominal_columns_have_cramers_v():
    values = np.random.default_rng(0).integers((3, 4), size=(100, 2))
    r, _ = association.correlation(values * 1.0, np.array([True, True]))
    assert r[0, 1] == pytest.approx(stats.contingency.association(pd.crosstab(*values.T)))


def held_out(rows, trained_on, risks):
    """``risks`` are log odds."""
    return HeldOut(rows, trained_on, {name: Prediction(expit(score), score > 0) for name, score in risks.items()})


def scores(signals, seed=0):
    rng = np.random.default_rng(seed)
    y = np.arange(200) % 2
    risks = {"prevalence": np.zeros(200)} | {
        name: s * (s * (y - 0.5) + rng.normal(size=200)) for name, s in signals.items()
    }
    folds = [
        held_out(rows, 160, {name: risk[rows] for name, risk in risks.items()})
        for rows in np.arange(200).reshape(5, -1)
    ]
    return Scores(Truth.of(y), folds, 300, 0)


def choice(*targets, fixed=None):
    ranks = {name: rank for rank, name in enumerate(targets[0].models)}
    return Comparison({Target("death", years): each for years, each in enumerate(targets, 1)}, ranks, fixed)


def test_a_complex_model_is_recommended_only_when_clearly_better():
    assert choice(scores({"logistic": 0.5, "petil": 2})).recommended == "petil"
    tied = scores({"logistic": 1, "petil": 1})
    for fold, gain in zip(tied.folds, [0.5, -0.3, 0.5, -0.3, 0.1]):
        logistic = fold.predictions["logistic"]
        fold.predictions["petil"] = logistic._replace(risk=expit(logit(logistic.risk) + gain * (fold.rows % 2)))
    assert tied.difference("petil", "logistic").estimate > 0 and choice(tied).recommended == "logistic"


def test_the_rule_averages_over_horizons_and_a_fixed_model_is_not_corrected():
    early, late = scores({"cox": 0.3, "meta": 3}), scores({"cox": 1.2, "meta": 1}, seed=1)
    assert (choice(late).recommended, choice(early, late).recommended) == ("cox", "meta")
    fixed = choice(early, late, fixed="cox")
    assert fixed.recommended == "cox" and fixed.reported_auc[Target("death", 1)] == early.auc("cox")


def test_a_model_that_barely_beats_chance_is_marked_down_and_a_rival_needs_more():
    found = scores({"logistic": 1e-9, "forest": 0.45}, seed=2)
    auc = found.auc("forest").estimate
    error = found.error_of_difference("auc", "forest", "prevalence")
    assert 1 < (auc - 0.5) / error < 2.5
    as_rival = Comparison({Target(): found}, {"prevalence": 0, "logistic": 2, "forest": 4})
    assert as_rival.recommended == "prevalence"
    as_default = Comparison({Target(): found}, {"prevalence": 0, "logistic": 3, "forest": 2})
    marked_down = auc - error * stats.truncnorm.mean(1 - (auc - 0.5) / error, np.inf)
    assert (as_default.recommended, as_default.reported_auc[Target()].estimate) == (
        "forest",
        pytest.approx(marked_down),
    )


def test_a_models_auc_has_one_interval_wherever_it_appears():
    found = scores({"logistic": 1, "petil": 0.5})
    for fold in found.folds:
        fold.probes = {model: np.random.default_rng(fold.rows[0]).random(20) for model in found.models[1:]}
        fold.probes["prevalence"] = np.zeros(20)
    auc = found.auc("logistic")
    assert auc == pytest.approx(found.performance["logistic"]["auc"])
    assert np.add(found.difference("logistic", "prevalence"), 0.5) == pytest.approx(auc)
    unrepeated = found.truth.auc(found.risk("logistic"))
    assert auc.low < unrepeated.low < unrepeated.high < auc.high


def test_risks_that_hardly_vary_have_no_slope():
    rng = np.random.default_rng(0)
    assert Truth.of(rng.integers(2, size=100)).calibration_slope(rng.normal(0.4, 0.001, 100)) is None


def test_stability_is_one_for_a_fixed_set_and_zero_for_a_random_one():
    assert selection_stability(np.tile([True, False, False], (20, 1))) == 1
    assert selection_stability(np.random.default_rng(0).random((500, 20)) < 0.3) == pytest.approx(0, abs=0.01)


def test_centres_that_differ_do_not_hide_a_real_signal():
    rng, y = np.random.default_rng(0), np.arange(600) % 2
    folds = []
    for rows, signal in zip(np.arange(600).reshape(2, -1), (0.3, 1.5)):
        risk = {"prevalence": np.zeros(300), "logistic": signal * y[rows] + rng.normal(size=300) - 9 * signal}
        folds.append(held_out(rows, 300, risk))
    found = Scores(Truth.of(y), folds, 300, 0, blocks=True)
    assert choice(found).recommended == "logistic" and found.difference("logistic", "prevalence").low > 0.1
    assert found.truth.auc(found.risk("logistic")).estimate == pytest.approx(found.auc("logistic").estimate)


@pytest.mark.parametrize("seed", range(12))
def test_information_by_neighbours_is_scikit_learns(seed):
    rng = np.random.default_rng(seed)
    rows = rng.integers(30, 400)
    y = rng.permutation(np.arange(rows) < [1, 9, rows // 2][seed % 3]).astype(int)
    smooth = rng.normal(size=rows) + y
    numbers = np.column_stack([smooth, smooth.round(), 1e6 * np.exp(smooth), rng.poisson(1, rows), np.full(rows, 2.0)])
    expected = mutual_info_classif(numbers, y, random_state=seed)
    assert information_by_neighbours(numbers, y, seed) == pytest.approx(expected, abs=1e-12)


@pytest.mark.parametrize("columns", [0, 1, 5, 64, 65, 131, 300])
def test_symmetric_equations_have_numpys_solutions(columns):
    Z = np.random.default_rng(columns).normal(size=(100, columns))
    matrix = Z.T @ Z + np.eye(columns)
    inverse = np.linalg.inv(matrix)
    solution, variances = symmetric.solution_and_variances(matrix, Z[0])
    assert solution == pytest.approx(inverse @ Z[0]) and symmetric.solve(matrix, Z[0]) == pytest.approx(solution)
    assert variances == pytest.approx(inverse.diagonal())


def test_a_matrix_with_no_root_is_still_solved():
    matrix = np.array([[1.0, 2], [2, 1]])
    solution, variances = symmetric.solution_and_variances(matrix, np.array([5.0, 4]))
    assert solution == pytest.approx([1, 2]) and variances == pytest.approx([-1 / 3, -1 / 3])
    assert symmetric.solve(matrix, np.array([5.0, 4])) == pytest.approx([1, 2])
