from itertools import islice

import numpy as np
import pytest
from sklearn.ensemble import AdaBoostClassifier, HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.neighbors import KNeighborsClassifier
from sklearn.tree import DecisionTreeRegressor

from benchmarks.cohorts import binary_cohort
from petil_utils.kernels.trees import descend, grow, rank_columns
from petil_utils.models import FastForest, ForwardSelector, learners
from petil_utils.models.layers import Neighbours


def problem(n=200, seed=0):
    X, y = binary_cohort(n, 4, seed)
    return learners.Problem(np.ascontiguousarray(X), y, [], np.ones(n), n, 0)


@pytest.mark.parametrize("seed", range(5))
def test_one_tree_is_scikit_learns_tree(seed):
    rng = np.random.default_rng(seed)
    Z, weight = rng.normal(size=(150, 5)).round(2), rng.integers(1, 4, 150) * 1.0
    y = Z[:, 0] * Z[:, 1] + rng.normal(size=150)
    nodes, roots, _ = grow(*rank_columns(Z), y, weight, 1, False, 5, 4, 1.0, 0)
    np.testing.assert_allclose(
        descend(nodes, roots, Z), DecisionTreeRegressor(max_depth=4).fit(Z, y, weight).predict(Z)
    )


@pytest.mark.parametrize("columns", [3, 4, 5, 8, 11])
def test_a_tree_with_large_nodes_is_scikit_learns_too(columns):
    rng = np.random.default_rng(columns)
    Z, weight = rng.integers(256, size=(1_500, columns)) / 64 - 2, rng.random(1_500)
    Z[:, 0] = Z[:, 0] > 0
    y = Z[:, 0] * Z[:, -1] + rng.normal(size=1_500)
    nodes, roots, _ = grow(*rank_columns(Z), y, weight, 1, False, columns, 4, 0.0, 0)
    expected = DecisionTreeRegressor(max_depth=4).fit(Z, y, weight).predict(Z)
    np.testing.assert_allclose(descend(nodes, roots, Z), expected)


@pytest.mark.parametrize("rows", [257, 513, 1_000])
def test_a_long_column_is_cut_at_its_quantiles(rows):
    column = np.random.default_rng(rows).normal(size=rows)
    (bins,), (limits,) = rank_columns(column[:, None])
    assert limits[:, 1].tolist() == np.quantile(column, np.arange(1, 257) / 256, method="higher").tolist()
    assert np.all(column <= limits[bins, 1]) and np.all(column[bins > 0] >= limits[bins[bins > 0], 0])


def test_a_forest_on_binned_columns_predicts_like_scikit_learns():
    p, new = problem(1_000), problem(500, 1).Z
    ours, theirs = (
        kind(200, min_samples_leaf=1, random_state=0).fit(p.Z, p.y) for kind in (FastForest, RandomForestClassifier)
    )
    assert np.abs(ours.predict_proba(new) - theirs.predict_proba(new)).mean() < 0.04
    np.testing.assert_allclose(ours.feature_importances_, theirs.feature_importances_, atol=0.01)


def test_selection_agrees_with_scikit_learns_forest_within_seed_noise():
    X, y = binary_cohort(74, 6, 2)
    folds = [(np.flatnonzero(np.arange(74) % 3 != k), np.flatnonzero(np.arange(74) % 3 == k)) for k in range(3)]

    def summary(selector):
        selector.set_params(cv=folds, n_estimators=50).fit(X, y)
        return [*selector.importances_.mean()[X.columns], selector.accuracy_.to_numpy().mean()]

    ours = np.array([summary(ForwardSelector(random_state=seed)) for seed in range(30)])
    theirs = np.array([summary(ForwardSelector(RandomForestClassifier(50, random_state=seed))) for seed in range(4)])
    assert np.all(np.abs(theirs.mean(axis=0) - ours.mean(axis=0)) < 2 * ours.std(axis=0))


@pytest.mark.parametrize("seed", range(4))
def test_stopping_the_curve_early_selects_the_same(seed):
    X, y = binary_cohort(80, 10, seed)
    short, full = (ForwardSelector(n_estimators=30, curve_length=k, random_state=seed).fit(X, y) for k in (0, 20))
    gains = np.diff(full.running_max_.mean())
    assert short.selected_ == full.selected_ == list(full.transform(X))
    assert len(full.selected_) == 1 + np.argmax(np.append(gains, 0) < 0.01)


@pytest.mark.parametrize("min_gain", [0, 0.005, 0.02, 0.05])
@pytest.mark.parametrize("seed", range(5))
def test_selecting_without_a_curve_follows_the_rule_on_the_whole_curve(seed, min_gain):
    X, y = binary_cohort(90, 7, seed, "none" if seed % 2 else "linear")
    selector = ForwardSelector(n_estimators=15, min_gain=min_gain, random_state=seed)
    curve = selector.fit(X, y).accuracy_.to_numpy()
    gains = np.diff(np.maximum.accumulate(curve, axis=1).mean(axis=0))
    expected = list(selector.importances_)[: 1 + np.argmax(np.append(gains, -1) < min_gain - 1e-12)]
    assert selector.set_params(curve_length=None).fit(X, y).selected_ == expected


def test_adaboost_is_scikit_learns():
    p = problem()
    _, score = list(islice(learners.adaboost_rounds(p, p.weight), 40))[-1]
    theirs = AdaBoostClassifier(n_estimators=40, learning_rate=learners.ADABOOST_RATE).fit(p.Z, p.y)
    assert np.corrcoef(score, theirs.decision_function(p.Z))[0, 1] > 1 - 1e-9


def test_boosting_scores_like_scikit_learns():
    p = problem(1_000)
    _, score = list(islice(learners.boosting_rounds(p, p.weight, 3), 50))[-1]
    theirs = HistGradientBoostingClassifier(max_iter=50, max_depth=3).fit(p.Z, p.y).decision_function(p.Z)
    assert np.corrcoef(score, theirs)[0, 1] > 0.98 and score.std() == pytest.approx(theirs.std(), rel=0.05)


def test_neighbours_are_scikit_learns():
    p, new = problem(), problem(50, 1).Z
    expected = KNeighborsClassifier(15).fit(p.Z, p.y).predict_proba(new)[:, 1:]
    np.testing.assert_allclose(Neighbours(p.Z, p.y, p.weight, 15)(new), expected)
