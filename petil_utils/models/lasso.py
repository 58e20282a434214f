"""Lasso logistic regression."""

from __future__ import annotations

import warnings
from typing import Any

import numpy as np
from scipy.special import expit, logit
from sklearn import config_context
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import lasso_path

from ..stats.association import codes
from ..stats.logistic import as_patients, log_loss
from .base import RiskClassifier, as_frame, binary_target, row_weights
from .design import fit_design
from .layers import Layer, Sigmoid, linear, risk_and_call

PATH = 0.7 ** np.arange(1, 17)  # shares of the penalty at which the first predictor enters


class LassoLogistic(RiskClassifier):
    """Logistic regression that shrinks weak predictors to exactly zero (Tibshirani, 1996).

    The penalty is lowered step by step, and the one with the least corrected AIC is kept. A lasso's degrees of
    freedom are the coefficients that it keeps (Zou, Hastie and Tibshirani, 2007), so this needs no inner folds.
    Skewed predictors are logged, and a patient is called positive above the training prevalence.

    Attributes
    ----------
    coef_, intercept_ : on the standardised terms of ``design_``.
    penalty_ : the weight of the sum of absolute coefficients, against minus the log likelihood.

    Examples
    --------
    >>> X = np.random.default_rng(0).normal(size=(200, 5))
    >>> int(np.abs(LassoLogistic().fit(X, X[:, 2] + X[:, 0] / 9 > 0).coef_).argmax())
    2
    """

    def fit(self, X: Any, y: Any, sample_weight: np.ndarray | None = None) -> LassoLogistic:
        X = as_frame(self, X, reset=True)
        y = binary_target(self, X, y)
        weight = as_patients(row_weights(sample_weight, y))
        self.design_ = fit_design(X, "robust")
        Z = self.design_(codes(X))
        prevalence = np.average(y, weights=weight)

        intercept = logit(prevalence)
        coef = np.zeros(Z.shape[1])
        entry = np.abs(Z.T @ (weight * (y - prevalence))).max() + 1e-9
        least = _aic(Z, y, weight, intercept, coef)
        self.intercept_, self.coef_, self.penalty_ = intercept, coef, entry
        for penalty in entry * PATH:
            intercept, coef = _solve(Z, y, weight, penalty, intercept, coef)
            criterion = _aic(Z, y, weight, intercept, coef)
            if criterion < least:
                least = criterion
                self.intercept_, self.coef_, self.penalty_ = intercept, coef, penalty
            elif criterion > least + 6:
                break
        score: list[Layer] = [self.design_, linear(self.coef_, self.intercept_)]
        self.model_ = risk_and_call(score, [Sigmoid()], logit(prevalence) + 1e-6)
        return self


def _aic(Z: np.ndarray, y: np.ndarray, weight: np.ndarray, intercept: float, coef: np.ndarray) -> float:
    kept = np.count_nonzero(coef) + 1
    small_sample = weight.sum() / max(weight.sum() - kept - 1, 1e-9)
    return 2 * log_loss(intercept + Z @ coef, y, weight) + 2 * kept * small_sample


def _solve(
    Z: np.ndarray, y: np.ndarray, weight: np.ndarray, penalty: float, intercept: float, coef: np.ndarray
) -> tuple[float, np.ndarray]:
    """Iteratively reweighted least squares, each round a linear lasso, starting from the last solution."""
    for _ in range(20):
        eta = intercept + Z @ coef
        risk = np.clip(expit(eta), 1e-5, 1 - 1e-5)
        curvature = weight * risk * (1 - risk)
        working = eta + (y - risk) / (risk * (1 - risk))
        mean_row = curvature @ Z / curvature.sum()
        mean_working = curvature @ working / curvature.sum()
        A = np.asfortranarray(np.sqrt(curvature)[:, None] * (Z - mean_row))
        b = np.sqrt(curvature) * (working - mean_working)
        with config_context(skip_parameter_validation=True), warnings.catch_warnings():
            warnings.simplefilter("ignore", ConvergenceWarning)  # near-copies trade weight, which moves no risk
            _, path, _ = lasso_path(
                A, b, alphas=[penalty / len(y)], precompute=False, coef_init=coef.copy(), check_input=False, tol=1e-5
            )
        coef = path.ravel()
        intercept = mean_working - mean_row @ coef
        if curvature @ (intercept + Z @ coef - eta) ** 2 < 1e-4 * curvature.sum() + 0.05:
            break
    return intercept, coef
