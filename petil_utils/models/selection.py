"""Forward feature selection in the order of a forest's importances."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn.base import clone

from ..kernels.trees import rank_columns
from ..stats.association import codes
from ..stats.coded import Table
from .base import Selector, as_coded, binary_target, draw_seed
from .design import fit_design
from .folds import Folds, stratified_folds
from .forest import grow_forest

UNTRIED = 0.6  # what a fold's accuracy is guessed to be. It decides only the order of the work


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
    curve_length : int or None, default 20
        How far to draw the curve past the stopping point. None draws none, and is quicker. The
        selection is the same for any.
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
        curve_length: int | None = 20,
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
        X = as_coded(self, X, reset=True)
        y = binary_target(self, X, y)
        seed = draw_seed(self.random_state)
        fold_seed = seed if self.random_state is None else self.random_state
        folds = stratified_folds(self.cv, y, groups, fold_seed)
        forests = _FoldForests(X, y, folds, self.forest, self.n_estimators, seed)

        importances = np.array([forests.fit(fold, range(X.shape[1])).importance for fold in range(len(folds))])
        ranking = np.argsort(-importances.mean(axis=0), kind="stable")
        curve = _Curve(forests, ranking)
        kept_count = 1
        while kept_count < len(ranking) and curve.gains(kept_count + 1, self.min_gain):
            kept_count += 1

        self.importances_ = pd.DataFrame(importances[:, ranking], columns=X.columns[ranking])
        if self.curve_length is not None:
            self.accuracy_ = curve.up_to(min(max(self.curve_length, kept_count + 1), len(ranking)))
            self.running_max_ = self.accuracy_.cummax(axis=1)
        self.kept_ = ranking[:kept_count]
        self.selected_ = X.columns[self.kept_].tolist()
        return self


class _Curve:
    """Each fold's accuracy with the leading features. A forest is fitted only when its accuracy is asked for."""

    def __init__(self, forests: _FoldForests, ranking: np.ndarray) -> None:
        self.forests = forests
        self.ranking = ranking
        self.known: list[dict[int, float]] = [{} for _ in forests.folds]  # by the number of features

    def accuracy(self, fold: int, count: int) -> float:
        if count not in self.known[fold]:
            self.known[fold][count] = self.forests.fit(fold, self.ranking[:count]).accuracy
        return self.known[fold][count]

    def up_to(self, longest: int) -> pd.DataFrame:
        folds = range(len(self.known))
        counts = range(1, longest + 1)
        return pd.DataFrame([[self.accuracy(fold, count) for count in counts] for fold in folds], columns=counts)

    def gains(self, count: int, least: float) -> bool:
        """Whether this many features add ``least`` or more to the mean over folds of the best accuracy so far.

        No fold's best can fall, so the answer is known as soon as some of the folds have gained enough.
        """
        needed = (least - 1e-12) * len(self.known)
        for fold in sorted(range(len(self.known)), key=self._best_known):  # those with most room first
            if needed <= 0:
                break
            needed -= self._gain(fold, count)
        return needed <= 0

    def _best_known(self, fold: int) -> float:
        return max(self.known[fold].values(), default=UNTRIED)

    def _gain(self, fold: int, count: int) -> float:
        """By how much a fold does better with this many features than with any fewer."""
        gain = self.accuracy(fold, count)
        fitted = [fewer for fewer in range(1, count) if fewer in self.known[fold]]
        not_fitted = [fewer for fewer in range(1, count) if fewer not in fitted]
        for fewer in fitted + not_fitted:
            gain = min(gain, self.accuracy(fold, count) - self.accuracy(fold, fewer))
            if gain <= 0:
                return 0.0
        return gain


class _Result(NamedTuple):
    importance: np.ndarray  # of each feature
    accuracy: float  # on the held-out rows


class _FoldForests:
    """Fits a forest in every fold, on any set of features. The table is encoded and ranked only once."""

    def __init__(self, X: Table, y: np.ndarray, folds: Folds, forest: Any, trees: int, seed: int) -> None:
        self.design = fit_design(X, "none")
        self.Z = self.design(codes(X))
        self.bins, self.limits = rank_columns(self.Z)
        self.columns_of = [np.flatnonzero(self.design.source == feature) for feature in range(X.shape[1])]
        self.y = y
        self.folds = folds
        self.forest = forest
        self.trees = trees
        self.seed = seed

    def fit(self, fold: int, features: Iterable[int]) -> _Result:
        """One fold's forest on the features at these positions."""
        train, holdout = self.folds[fold]
        columns = np.concatenate([self.columns_of[feature] for feature in features])
        held_out = self.Z[holdout][:, columns]
        if self.forest is None:
            ranked = (self.bins[columns], self.limits[columns])
            weight = np.bincount(train, minlength=len(self.y)).astype(float)
            trees, importance = grow_forest(ranked, self.y, weight, self.trees, self.seed + fold)
            called = trees(held_out).ravel() > 0.5 + 1e-9  # a tied vote is negative, whatever the rounding
        else:
            forest = clone(self.forest).fit(self.Z[train][:, columns], self.y[train])
            importance = forest.feature_importances_
            called = forest.predict(held_out)
        by_feature = np.bincount(self.design.source[columns], weights=importance)
        accuracy = np.mean(called == self.y[holdout])
        return _Result(by_feature, accuracy)
