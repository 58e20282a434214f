"""The plain models that anything more elaborate has to beat."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd
from scipy.special import chdtrc, logit

from ..stats.association import codes, correlation, is_nominal, with_last_column
from ..stats.logistic import fit_ridge
from .base import RiskClassifier, as_frame, binary_target, row_weights
from .design import fit_design
from .layers import Design, Layer, Sigmoid, linear, risk_and_call


class RidgeLogistic(RiskClassifier):
    """Ridge logistic regression that takes logarithms of skewed predictors and sets its own penalty.

    A patient is called positive when the risk is above the training prevalence.

    Parameters
    ----------
    use : {'all', 'none', 'best'} or int, default 'all'
        All predictors, none (the prevalence only), the best one by its score test, or the one at a position.

    Attributes
    ----------
    design_ : Design
        How the predictors become the scaled columns that ``coef_`` applies to.
    intercept_, coef_ : float, ndarray
        On the scale of log odds.
    penalty_ : float
        The ridge penalty that was chosen.
    threshold_ : float
        The training prevalence.

    References
    ----------
    le Cessie and van Houwelingen (1992). Ridge estimators in logistic regression. Applied Statistics 41.

    Examples
    --------
    >>> dose = np.arange(40.0).reshape(-1, 1)
    >>> responded = np.arange(40) >= 20
    >>> RidgeLogistic().fit(dose, responded).predict([[5], [35]]).tolist()
    [False, True]
    """

    def __init__(self, use: str | int = "all") -> None:
        self.use = use

    def fit(self, X: Any, y: Any, sample_weight: np.ndarray | None = None) -> RidgeLogistic:
        """Choose the penalty and estimate the coefficients. ``X`` must be complete."""
        X = as_frame(self, X, reset=True)
        y = binary_target(self, X, y)
        weight = row_weights(sample_weight, y)

        self.design_ = self._fit_design(X, y)
        coef, self.penalty_ = fit_ridge(self.design_(codes(X)), y, weight)
        self.intercept_ = coef[0]
        self.coef_ = coef[1:]
        self.threshold_ = np.average(y, weights=weight)

        log_odds: list[Layer] = [self.design_, linear(self.coef_, self.intercept_)]
        cut = logit(self.threshold_) + 1e-6  # so that rounding cannot call a risk equal to the prevalence positive
        self.model_ = risk_and_call(log_odds, [Sigmoid()], cut)
        return self

    def _fit_design(self, X: pd.DataFrame, y: np.ndarray) -> Design:
        """The model columns of the predictors that ``use`` asks for."""
        if self.use == "none":
            design = fit_design(X, "none")
            return _only(design, np.zeros(len(design.source), bool))
        design = fit_design(X, "robust")
        if self.use == "all":
            return design
        position = self.use
        if self.use == "best":
            position = _strongest(codes(X), design, is_nominal(X), y)
        if position not in range(X.shape[1]):
            raise ValueError("use must be 'all', 'none', 'best' or the position of a column.")
        return _only(design, design.source == position)


def _only(design: Design, wanted: np.ndarray) -> Design:
    """The design cut down to the model columns where ``wanted`` is true."""
    fields = {name: field[wanted] for name, field in vars(design).items()}
    return Design(**fields)


def _strongest(values: np.ndarray, design: Design, nominal: np.ndarray, y: np.ndarray) -> int:
    """The position of the predictor whose score test has the smallest p-value."""
    _, first_model_column = np.unique(design.source, return_index=True)
    predictors = np.where(nominal, values, design(values)[:, first_model_column])
    r, freedom = correlation(np.column_stack([predictors, y]), np.append(nominal, False))
    freedom = freedom[:-1]
    statistic = len(y) * with_last_column(r) ** 2
    p_value = chdtrc(freedom, statistic)
    # Very small p-values are all zero, so ties go to the statistic that most exceeds its degrees of freedom.
    by_p_value_then_excess = np.lexsort((freedom - statistic, p_value))
    return int(by_p_value_then_excess[0])
