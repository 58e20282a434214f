"""The logistic regressions that need no specifying, and that anything more elaborate has to beat."""

import numpy as np
from scipy.special import chdtrc
from scipy.stats import rankdata

from ..stats.association import codes, correlation, is_nominal, with_last_column
from ..stats.coded import Table
from .basis import Basis
from .curves import flexible_basis
from .regression import LogisticRisk


class RidgeLogistic(LogisticRisk):
    """Ridge logistic regression, with a penalised curve for each number. It sets its own penalties.

    Parameters
    ----------
    use : {'all', 'none', 'best'} or int, default 'all'
        All predictors, none (the prevalence only), the best one by a rank test, or the one at a position.
    flags : int, default 0
        As for ``LogisticRisk``, which also lists the attributes.

    Examples
    --------
    >>> dose = np.arange(40.0).reshape(-1, 1)
    >>> responded = np.arange(40) >= 20
    >>> RidgeLogistic().fit(dose, responded).predict([[5], [35]]).tolist()
    [False, True]
    """

    penalty = "ridge"

    def __init__(self, use: str | int = "all", flags: int = 0) -> None:
        self.use = use
        self.flags = flags

    def _basis(self, X: Table, y: np.ndarray) -> Basis:
        if self.use == "all":
            return flexible_basis(X, self.flags)
        if self.use == "none":
            return flexible_basis(X, only=[])
        position = _strongest(X, y) if self.use == "best" else self.use
        if not isinstance(position, int) or position not in range(X.shape[1]):
            raise ValueError("use must be 'all', 'none', 'best' or the position of a column.")
        self.used_ = X.columns[position]
        return flexible_basis(X, only=[position])


def _strongest(X: Table, y: np.ndarray) -> int:
    """The position of the predictor with the smallest P value, by the score test of its ranks or its levels."""
    ranks = rankdata(codes(X), axis=0)
    r, freedom = correlation(np.column_stack([ranks, y]), np.append(is_nominal(X), False))
    freedom = freedom[:-1]
    statistic = len(y) * with_last_column(r) ** 2
    p_value = chdtrc(freedom, statistic)
    # Very small p-values are all zero, so ties go to the statistic that most exceeds its degrees of freedom.
    by_p_value_then_excess = np.lexsort((freedom - statistic, p_value))
    return int(by_p_value_then_excess[0])


class LassoLogistic(LogisticRisk):
    """Logistic regression that shrinks weak predictors to exactly zero (Tibshirani, 1996).

    It chooses among the same trends and bends as ``RidgeLogistic`` shrinks.

    Examples
    --------
    >>> X = np.random.default_rng(0).normal(size=(200, 5))
    >>> y = X[:, 2] + np.random.default_rng(1).logistic(size=200) > 0
    >>> LassoLogistic().fit(X, y).predict([[0, 0, -2, 0, 0], [0, 0, 2, 0, 0]]).tolist()
    [False, True]
    """

    penalty = "lasso"

    def __init__(self, flags: int = 0) -> None:
        self.flags = flags

    def _basis(self, X: Table, y: np.ndarray) -> Basis:
        return flexible_basis(X, self.flags)
