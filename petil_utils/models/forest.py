"""A random forest without per-tree Python overhead."""

from typing import Any

import numpy as np

from ..kernels.trees import VALUE, grow, rank_columns
from ..stats.association import codes
from .base import RiskClassifier, as_coded, binary_target, draw_seed, row_weights
from .design import fit_design
from .layers import Trees, risk_and_call

UNLIMITED_DEPTH = 10_000


def grow_forest(
    ranked: tuple[np.ndarray, np.ndarray],
    y: np.ndarray,
    weight: np.ndarray,
    trees: int,
    seed: int,
    min_leaf: int = 1,
    max_depth: int | None = None,
) -> tuple[Trees, np.ndarray]:
    """A forest that gives the mean of its leaves, and each column's share of the decrease in impurity.

    ``ranked`` is what ``rank_columns`` gives. Rows of zero weight are left out.
    """
    bins, limits = ranked
    column_count = len(bins)
    nodes, roots, importance = grow(
        bins,
        limits,
        y.astype(float),
        weight,
        n_trees=trees,
        bootstrap=True,
        max_features=max(1, int(np.sqrt(column_count))),
        max_depth=max_depth or UNLIMITED_DEPTH,
        min_leaf=float(min_leaf),
        seed=seed,
    )
    nodes[:, VALUE] /= trees  # the layer sums its leaves
    return Trees(nodes, roots), importance


class FastForest(RiskClassifier):
    """Breiman's random forest with scikit-learn's defaults: bootstrap, Gini, the square root of the columns.

    Parameters
    ----------
    n_estimators : int, default 200
        The number of trees.
    min_samples_leaf : int, default 1
        The fewest rows of a bootstrap sample in a leaf.
    max_depth : int or None, default None
        The most splits from root to leaf, or None for no limit.
    cut : float or None, default 0.5
        A row is called positive above this risk, or above the training prevalence where it is None.
    random_state : int, RandomState or None, default None
        Seeds the bootstrap and the choice of columns.

    Attributes
    ----------
    feature_importances_ : ndarray
        Each predictor's share of the decrease in impurity, summed over a nominal predictor's levels.

    References
    ----------
    Breiman (2001). Random forests. Machine Learning 45.

    Examples
    --------
    >>> dose = np.arange(40.0).reshape(-1, 1)
    >>> responded = np.arange(40) >= 20
    >>> FastForest(random_state=0).fit(dose, responded).predict([[5], [35]]).tolist()
    [False, True]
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

    def fit(self, X: Any, y: Any, sample_weight: np.ndarray | None = None) -> FastForest:
        """Grow the trees. ``X`` must be complete, and rows are drawn in proportion to their weight."""
        X = as_coded(self, X, reset=True)
        y = binary_target(self, X, y)
        weight = row_weights(sample_weight, y)
        design = fit_design(X, "none")
        trees, importance = grow_forest(
            rank_columns(design(codes(X))),
            y,
            weight=weight,
            trees=self.n_estimators,
            seed=draw_seed(self.random_state),
            min_leaf=self.min_samples_leaf,
            max_depth=self.max_depth,
        )
        self.feature_importances_ = np.bincount(design.source, weights=importance)

        cut = self.cut
        if cut is None:
            cut = np.average(y, weights=weight)
        self.model_ = risk_and_call(score=[design, trees], to_risk=[], cut=cut)
        return self
