import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.utils.estimator_checks import parametrize_with_checks

from benchmarks.cohorts import binary_cohort
from petil_utils import models
from petil_utils.models.curves import flexible_basis
from petil_utils.stats.logistic import Logistic
from petil_utils.stats.metrics import auc
from petil_utils.stats.penalties import best_lasso

WEIGHTS = "a row's weight also counts in scaling, folds and the penalty, so it differs from repeating the row"


def expected_failures(estimator):
    cut_elsewhere = isinstance(estimator, models.MCCThreshold | models.MetaClassifier)
    reasons = {"check_classifiers_train": "the call is not made at a risk of a half"} if cut_elsewhere else {}
    return reasons | {"check_sample_weight_equivalence_on_dense_data": WEIGHTS}


@parametrize_with_checks(
    [
        models.MidasImputer(2, 2),
        models.CollinearityFilter(),
        models.ForwardSelector(n_estimators=5, cv=2),
        models.KernelSVM(),
        models.SVMGridSearch([1, 10], [0.1, 1], 2),
        models.MCCThreshold(models.KernelSVM(), 2),
        models.FastForest(20),
        models.RidgeLogistic(),
        models.LassoLogistic(),
        models.LogisticRisk(),
        models.MetaClassifier(2),
    ],
    expected_failed_checks=expected_failures,
)
def test_scikit_learn_conventions(estimator, check):
    check(estimator)


def test_the_less_informative_twin_is_dropped():
    rng = np.random.default_rng(0)
    signal = rng.normal(size=400)
    X = pd.DataFrame({"blurred": -signal + 0.8 * rng.normal(size=400), "sharp": signal, "other": rng.normal(size=400)})
    fitted = models.CollinearityFilter().fit(X, signal > 0)
    assert fitted.dropped_ == ["blurred"] and list(fitted.transform(X)) == ["sharp", "other"]
    np.testing.assert_allclose(fitted.correlation_, X.corr())


@pytest.mark.parametrize("estimator", [models.RidgeLogistic(), models.RidgeLogistic("best")])
def test_the_order_of_nominal_levels_means_nothing(estimator):
    X, y = binary_cohort(100, 5, 0)
    y[X["x4"] == "b"] = 1
    swapped = X.assign(x4=X["x4"].cat.reorder_categories(["b", "a", "c"]))
    np.testing.assert_allclose(estimator.fit(X, y).predict_proba(X), estimator.fit(swapped, y).predict_proba(swapped))


def test_logistic_regression_copes_with_a_skewed_predictor():
    rng = np.random.default_rng(0)
    z = rng.normal(size=(3_000, 2))
    y, X = z.sum(axis=1) + rng.logistic(size=3_000) > 0, np.column_stack([1e6 * np.exp(2.5 * z[:, 0]), z[:, 1]])
    risk = models.RidgeLogistic().fit(X[:200], y[:200]).predict_proba(X[200:])[:, 1]
    assert auc(y[200:], risk) > auc(y[200:], z[200:].sum(axis=1)) - 0.015


@pytest.mark.parametrize("seed", range(5))
def test_many_levels_alone_are_not_collinearity(seed):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.normal(size=(74, 4))).add_prefix("x").assign(site=pd.Categorical(rng.integers(25, size=74)))
    assert models.CollinearityFilter().fit(X, np.arange(74) % 2).dropped_ == []


def test_the_lasso_solves_scikit_learns_problem_and_drops_noise():
    X, y = binary_cohort(400, 20, 0)
    basis = flexible_basis(X)
    ours = best_lasso(Logistic.of(basis.columns(), y), basis.kinds)
    theirs = LogisticRegression(l1_ratio=1, alpha=ours.penalty[-1], solver="saga", tol=1e-9, max_iter=10_000)
    if "penalty" in theirs.get_params() and theirs.penalty == "l2":  # before scikit-learn 1.8
        theirs.set_params(penalty="elasticnet")
    np.testing.assert_allclose(ours.coef[1:], theirs.fit(basis.columns(), y).coef_[0], atol=2e-3)
    assert np.all(models.LassoLogistic().fit(X, y).equation_.freedom[:2] > 0)
    assert np.mean(ours.coef[1:][basis.owners >= 4] == 0) > 0.4
