"""A random forest without per-tree Python overhead."""

from __future__ import annotations

from typing import Any

import numpy as np

from ..stats.association import codes
from .base import RiskClassifier, as_frame, binary_target, draw_seed
from .design import fit_design
from .kernels.trees import VALUE, grow, rank_columns
from .layers import Trees, risk_and_call


def grow_forest(
    ranked: tuple[np.ndarray, np.ndarray],
    y: np.ndarray,
    weight: np.ndarray,
    trees: int,
    seed: int,
    min_leaf: int = 1,
    max_depth: int | None = None,
) -> tuple[Trees, np.ndarray]:
    """A forest that gives the mean of its leaves, and each column's share of the decrease in impurity."""
    tried = max(1, int(np.sqrt(len(ranked[0]))))
    nodes, roots, importance = grow(
        *ranked, y * 1.0, weight, trees, True, tried, max_depth or 10_000, min_leaf * 1.0, seed
    )
    nodes[:, VALUE] /= trees
    return Trees(nodes, roots), importance


class FastForest(RiskClassifier):
    """Breiman's random forest with scikit-learn's defaults: bootstrap, Gini, the square root of the columns.

    A row is called positive above ``cut``, or above the training prevalence where ``cut`` is None.
    """

    def __init__(
        self,
        n_estimators: int = 200,
        min_samples_leaf: int = 1,
        max_depth: int | None = None,
        cut: float | None = 0.5,
        random_state: Any = None,
    ) -> None:
        self.n_estimators = n_estimators
        self.min_samples_leaf = min_samples_leaf
        self.max_depth = max_depth
        self.cut = cut
        self.random_state = random_state

    def fit(self, X: Any, y: Any) -> FastForest:
        X = as_frame(self, X, reset=True)
        y, design, seed = binary_target(self, X, y), fit_design(X, "none"), draw_seed(self.random_state)
        ranked, weight = rank_columns(design(codes(X))), np.ones(len(y))
        trees, importance = grow_forest(
            ranked, y, weight, self.n_estimators, seed, self.min_samples_leaf, self.max_depth
        )
        self.feature_importances_ = np.bincount(design.source, importance)
        self.model_ = risk_and_call([design, trees], [], y.mean() if self.cut is None else self.cut)
        return self
