"""Forward feature selection in the order of a forest's importances."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone

from ..stats.association import codes
from .base import Selector, as_frame, binary_target, draw_seed
from .design import fit_design
from .folds import stratified_folds
from .forest import grow_forest
from .kernels.trees import rank_columns


class ForwardSelector(Selector):
    """Rank features by cross-validated forest importance, then add them while accuracy gains.

    Each fold's accuracy is made a running maximum before the folds are averaged. Selection stops before
    the first feature that adds less than ``min_gain`` to that mean. A nominal feature enters as
    indicators, whose importances are summed. Equal importances keep the order of the columns.

    Parameters
    ----------
    forest : any classifier with ``feature_importances_``; by default the compiled forest.
    n_estimators : trees in the default forest.
    cv : a number of stratified folds, or a splitter.
    curve_length : how far to draw the curve past the stopping point. The selection is the same for any.

    Attributes
    ----------
    importances_ : (fold, feature), the features in rank order.
    accuracy_, running_max_ : (fold, number of features).
    selected_ : the names kept, by rank.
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
        X = as_frame(self, X, reset=True)
        y, design, seed = binary_target(self, X, y), fit_design(X, "none"), draw_seed(self.random_state)
        Z, folds = (
            design(codes(X)),
            stratified_folds(self.cv, y, groups, seed if self.random_state is None else self.random_state),
        )
        bins, limits = rank_columns(Z)

        def cross_validate(columns: np.ndarray) -> tuple[list[np.ndarray], list[float]]:
            importances, accuracies, ranked = [], [], (bins[columns], limits[columns])
            for fold, (train, holdout) in enumerate(folds):
                if self.forest is None:
                    weight = np.bincount(train, minlength=len(y)) * 1.0
                    trees, importance = grow_forest(ranked, y, weight, self.n_estimators, seed + fold)
                    called = trees(Z[holdout][:, columns])[:, 0] > 0.5 + 1e-9
                else:
                    forest = clone(self.forest).fit(Z[train][:, columns], y[train])
                    importance, called = forest.feature_importances_, forest.predict(Z[holdout][:, columns])
                importances.append(np.bincount(design.source[columns], importance))
                accuracies.append(np.mean(called == y[holdout]))
            return importances, accuracies

        importances = np.array(cross_validate(np.arange(Z.shape[1]))[0])
        ranking = np.argsort(-importances.mean(axis=0), kind="stable")
        by_rank = [np.flatnonzero(design.source == feature) for feature in ranking]
        curve: list[list[float]] = []
        stop = None
        while len(curve) < len(ranking) and (stop is None or len(curve) < self.curve_length):
            curve.append(cross_validate(np.concatenate(by_rank[: len(curve) + 1]))[1])
            gains = np.diff(np.maximum.accumulate(curve).mean(axis=1))
            if stop is None and len(gains) and gains[-1] < self.min_gain - 1e-12:
                stop = len(curve) - 1

        self.importances_ = pd.DataFrame(importances[:, ranking], columns=X.columns[ranking])
        self.accuracy_ = pd.DataFrame(np.transpose(curve), columns=range(1, len(curve) + 1))
        self.running_max_ = self.accuracy_.cummax(axis=1)
        self.kept_ = ranking[:stop]
        self.selected_ = X.columns[self.kept_].tolist()
        return self
