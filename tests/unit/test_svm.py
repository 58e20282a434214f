import numpy as np
import pytest
from scipy.special import expit
from sklearn.metrics import matthews_corrcoef
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.svm import SVC

from petil_utils.kernels.smo import solve
from petil_utils.models import KernelSVM, MCCThreshold, SVMGridSearch
from petil_utils.models.layers import rbf, squared_distances
from petil_utils.validation.recipes import PUBLISHED_GRID


def problem(seed, n=70):
    rng = np.random.default_rng(seed)
    Z = rng.normal(size=(n, rng.integers(1, 6))).round(rng.choice([0, 1, 6]))  # rounding makes duplicates
    return Z, (rng.random(n) < expit(1.5 * Z[:, 0] + rng.normal() / 2)).astype(int), rng


@pytest.mark.parametrize("seed", range(30))
@pytest.mark.parametrize("steps", [4, 300])
def test_decision_values_match_libsvm_at_any_weights(seed, steps):
    Z, y, rng = problem(seed)
    weight, gamma = rng.choice([0, 1, 1, 2.5] if seed % 2 else [0, 1.0, 1], len(y)), 10 ** rng.uniform(-2, 0.5)
    Cs, used = np.linspace(0.02, 10, steps), weight > 0
    decisions = solve(rbf(squared_distances(Z, Z), gamma), 2.0 * y - 1, weight, Cs)[0]
    for c in rng.integers(steps, size=3):
        expected = SVC(C=Cs[c], gamma=gamma, tol=1e-7).fit(Z[used], y[used], weight[used]).decision_function(Z)
        np.testing.assert_allclose(decisions[c], expected, atol=0.02 if steps == 4 else 1e-3)


def test_cells_of_the_published_grid_equal_gridsearchcv():
    Z, y, _ = problem(3)
    (Cs, gammas), cv = PUBLISHED_GRID, KFold(5, shuffle=True, random_state=1)
    ours = SVMGridSearch(Cs, gammas, cv).fit(Z, y)
    grid = {"C": Cs[5::60], "gamma": gammas[1::16]}
    theirs = GridSearchCV(SVC(tol=1e-6), grid, cv=cv, return_train_score=True).fit(Z, y).cv_results_
    assert ours.holdout_accuracy_.shape == (999, 199)
    assert np.isclose(ours.holdout_accuracy_[5::60, 1::16].ravel(), theirs["mean_test_score"]).mean() >= 0.99
    assert np.isclose(ours.train_accuracy_[5::60, 1::16].ravel(), theirs["mean_train_score"]).mean() >= 0.99


def test_the_grid_may_come_in_any_order():
    Z, y, _ = problem(4)
    a, b = (SVMGridSearch(Cs, [0.1, 1], 4).fit(Z, y) for Cs in ([0.1, 1, 10], [10, 0.1, 1]))
    np.testing.assert_array_equal(a.holdout_accuracy_[[2, 0, 1]], b.holdout_accuracy_)
    assert a.best_params_ == b.best_params_


@pytest.mark.parametrize("choice", ["holdout", "gap"])
@pytest.mark.parametrize("seed", range(5))
def test_a_constant_classifier_is_not_chosen_even_on_noise(choice, seed):
    rng = np.random.default_rng(seed)
    Z, y = rng.normal(size=(60, 3)), np.arange(60) < 18
    assert len(set(SVMGridSearch(choice=choice).fit(Z, y).predict(Z))) == 2


@pytest.mark.parametrize("choice", ["holdout", "gap"])
@pytest.mark.parametrize("seed", range(5))
def test_the_choice_is_the_same_before_and_after_every_cell_is_refitted(choice, seed):
    Z, y = np.random.default_rng(seed).normal(size=(60, 3)), np.arange(60) < 18
    search = SVMGridSearch(choice=choice).fit(Z, y)
    before = search.choose(choice)
    constant_refits = [
        [len(set(SVC(C=C, gamma=gamma).fit(Z, y).predict(Z))) == 1 for gamma in search.gammas_[::4]]
        for C in search.Cs_[::4]
    ]
    assert search.constant_[::4, ::4][np.array(constant_refits)].all() and np.any(constant_refits)
    assert search.choose(choice) == before


@pytest.mark.parametrize("seed", range(15))
def test_risk_rises_with_the_margin_even_on_noise(seed):
    rng = np.random.default_rng(seed)
    Z, y = rng.normal(size=(50, 2)), rng.random(50) < 0.6
    model = MCCThreshold(KernelSVM(), random_state=seed).fit(Z, y)
    order, risk = np.argsort(model.estimator_.decision_function(Z)), model.predict_proba(Z)[:, 1]
    assert np.all(np.diff(risk[order]) >= 0) and np.ptp(risk) > 0
    np.testing.assert_array_equal(model.predict(Z), risk > model.threshold_)


def test_no_cut_has_a_higher_mcc_than_the_one_chosen():
    Z, y, _ = problem(7)
    model = MCCThreshold(SVC(), cv=None).fit(Z, y)
    assert model.mcc_ == pytest.approx(max(matthews_corrcoef(y, model.margins_ > cut) for cut in model.margins_))
    assert model.mcc_ == pytest.approx(matthews_corrcoef(y, model.predict(Z)))


def test_only_rows_that_a_splitter_holds_out_are_calibrated():
    Z, y, _ = problem(7)
    mask = np.arange(70) < 50
    expected = SVC().fit(Z[:50], y[:50]).decision_function(Z[50:])
    np.testing.assert_allclose(MCCThreshold(SVC(), cv=[(mask, ~mask)]).fit(Z, y).margins_, expected)
