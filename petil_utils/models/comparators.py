"""The plain models that anything more elaborate has to beat."""

from __future__ import annotations

from typing import Any

import numpy as np
from scipy.special import chdtrc, logit

from ..stats.association import codes, correlation, is_nominal
from ..stats.logistic import fit_ridge
from .base import RiskClassifier, as_frame, binary_target, row_weights
from .design import fit_design
from .layers import Design, Sigmoid, linear, risk_and_call


class RidgeLogistic(RiskClassifier):
    """Ridge logistic regression that takes logarithms of skewed predictors and sets its own penalty.

    A patient is called positive when the risk is above the training prevalence.

    Parameters
    ----------
    use : 'all' predictors, 'none' (the prevalence only), the 'best' one by its score test, or a position.
    """

    def __init__(self, use: str | int = "all") -> None:
        self.use = use

    def fit(self, X: Any, y: Any, sample_weight: np.ndarray | None = None) -> RidgeLogistic:
        X = as_frame(self, X, reset=True)
        y = binary_target(self, X, y)
        weight = row_weights(sample_weight, y)
        values, design = codes(X), fit_design(X, "none" if self.use == "none" else "robust")
        if self.use != "all":
            chosen = _strongest(values, design, is_nominal(X), y) if self.use == "best" else self.use
            own = np.zeros(len(design.source), bool) if chosen == "none" else design.source == chosen
            design = Design(*(field[own] for field in vars(design).values()))
        coef, self.penalty_ = fit_ridge(design(values), y, weight)
        self.design_, self.intercept_, self.coef_ = design, coef[0], coef[1:]
        self.threshold_ = np.average(y, weights=weight)
        self.model_ = risk_and_call([design, linear(coef[1:], coef[0])], [Sigmoid()], logit(self.threshold_) + 1e-6)
        return self


def _strongest(values: np.ndarray, design: Design, nominal: np.ndarray, y: np.ndarray) -> int:
    first = np.unique(design.source, return_index=True)[1]
    columns = np.column_stack([np.where(nominal, values, design(values)[:, first]), y])
    r, freedom = correlation(columns, np.r_[nominal, False])
    statistic = len(y) * r[-1, :-1] ** 2
    return int(np.lexsort((freedom[:-1] - statistic, chdtrc(freedom[:-1], statistic)))[0])
