"""Forward feature selection in the order of a forest's importances."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn.base import clone

from ..stats.association import codes
from .base import Selector, as_frame, binary_target, draw_seed
from .design import fit_design
from .folds import Folds, stratified_folds
from .forest import grow_forest
from .kernels.trees import rank_columns


class ForwardSelector(Selector):
    """Rank features by cross-validated forest importance, then add them while accuracy gains.

    Each fold's accuracy is made a running maximum before the folds are averaged. Selection stops before
    the first feature that adds less than ``min_gain`` to that mean. A nominal feature enters as
    indicators, whose importances are summed. Equal importances keep the order of the columns.

    Parameters
    ----------
    forest : classifier or None, default None
        Any classifier with ``feature_importances_``; by default the compiled forest.
    n_estimators : int, default 200
        Trees in the default forest.
    cv : int or splitter, default 10
        A number of stratified folds, or a splitter.
    min_gain : float, default 0.01
        The least gain in mean accuracy for which a feature is added.
    curve_length : int, default 20
        How far to draw the curve past the stopping point. The selection is the same for any.
    random_state : int, RandomState or None, default None
        Seeds the folds and the default forest.

    Attributes
    ----------
    importances_ : DataFrame of shape (fold, feature)
        The features are in rank order.
    accuracy_, running_max_ : DataFrame of shape (fold, number of features)
        Held-out accuracy with the leading features, and its running maximum.
    selected_ : list
        The names kept, by rank.

    References
    ----------
    The selection step of the PETIL paper; see docs/methods.md.

    Examples
    --------
    >>> rng = np.random.default_rng(0)
    >>> X = pd.DataFrame({"noise": rng.normal(size=100), "size": rng.normal(size=100)})
    >>> ForwardSelector(cv=3, random_state=0).fit(X, X["size"] > 0).selected_
    ['size']
    """

    def __init__(
        self,
        forest: Any = None,
        n_estimators: int = 200,
        cv: Any = 10,
        min_gain: float = 0.01,
        curve_length: int = 20,
        random_state: Any = None,
    ) -> None:
        self.forest = forest
        self.n_estimators = n_estimators
        self.cv = cv
        self.min_gain = min_gain
        self.curve_length = curve_length
        self.random_state = random_state

    def fit(self, X: Any, y: Any, groups: np.ndarray | None = None) -> ForwardSelector:
        """Rank the features of ``X``, which must be complete, and choose how many to keep.

        Rows with the same value of ``groups`` stay in the same fold.
        """
        X = as_frame(self, X, reset=True)
        y = binary_target(self, X, y)
        seed = draw_seed(self.random_state)
        fold_seed = seed if self.random_state is None else self.random_state
        folds = stratified_folds(self.cv, y, groups, fold_seed)
        forests = _FoldForests(X, y, folds, self.forest, self.n_estimators, seed)

        importances = forests.cross_validate(np.arange(X.shape[1])).importances
        ranking = np.argsort(-importances.mean(axis=0), kind="stable")
        curve, kept_count = self._add_features(forests, ranking)

        self.importances_ = pd.DataFrame(importances[:, ranking], columns=X.columns[ranking])
        self.accuracy_ = pd.DataFrame(np.transpose(curve), columns=range(1, len(curve) + 1))
        self.running_max_ = self.accuracy_.cummax(axis=1)
        self.kept_ = ranking[:kept_count]
        self.selected_ = X.columns[self.kept_].tolist()
        return self

    def _add_features(self, forests: _FoldForests, ranking: np.ndarray) -> tuple[list[np.ndarray], int]:
        """The folds' accuracies with one feature, two and so on, and the number of features to keep."""
        curve = []
        kept_count = len(ranking)
        stopped = False
        for count in range(1, len(ranking) + 1):
            if stopped and count > self.curve_length:
                break
            curve.append(forests.cross_validate(ranking[:count]).accuracies)
            if count > 1 and not stopped and _last_gain(curve) < self.min_gain - 1e-12:
                kept_count = count - 1
                stopped = True
        return curve, kept_count


def _last_gain(curve: list[np.ndarray]) -> float:
    """What the latest feature added to the mean over folds of the best accuracy so far."""
    mean_best = np.maximum.accumulate(curve).mean(axis=1)
    return mean_best[-1] - mean_best[-2]


class _FoldResults(NamedTuple):
    importances: np.ndarray  # (fold, feature)
    accuracies: np.ndarray  # on each fold's held-out rows


class _FoldForests:
    """Fits a forest in every fold, on any set of features. The table is encoded and ranked only once."""

    def __init__(self, X: pd.DataFrame, y: np.ndarray, folds: Folds, forest: Any, trees: int, seed: int) -> None:
        self.design = fit_design(X, "none")
        self.Z = self.design(codes(X))
        self.bins, self.limits = rank_columns(self.Z)
        self.y = y
        self.folds = folds
        self.forest = forest
        self.trees = trees
        self.seed = seed

    def cross_validate(self, features: np.ndarray) -> _FoldResults:
        """Importance and accuracy with the features at these positions."""
        columns = np.concatenate([np.flatnonzero(self.design.source == feature) for feature in features])
        ranked = (self.bins[columns], self.limits[columns])
        importances = []
        accuracies = []
        for fold, (train, holdout) in enumerate(self.folds):
            held_out = self.Z[holdout][:, columns]
            if self.forest is None:
                weight = np.bincount(train, minlength=len(self.y)).astype(float)
                trees, importance = grow_forest(ranked, self.y, weight, self.trees, self.seed + fold)
                called = trees(held_out).ravel() > 0.5 + 1e-9  # a tied vote is negative, whatever the rounding
            else:
                forest = clone(self.forest).fit(self.Z[train][:, columns], self.y[train])
                importance = forest.feature_importances_
                called = forest.predict(held_out)
            importances.append(np.bincount(self.design.source[columns], weights=importance))
            accuracies.append(np.mean(called == self.y[holdout]))
        return _FoldResults(np.array(importances), np.array(accuracies))
