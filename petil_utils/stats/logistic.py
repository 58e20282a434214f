"""Logistic regression by Newton's method, with the curvature that intervals and penalties need."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from scipy.special import expit, log_ndtr


class Fit(NamedTuple):
    coef: np.ndarray
    hessian: np.ndarray
    loss: float


def with_intercept(Z: np.ndarray) -> np.ndarray:
    return np.column_stack([np.ones(len(Z)), Z])


def fit_logistic(
    Z: np.ndarray,
    y: np.ndarray,
    weight: np.ndarray,
    penalty: float | np.ndarray = 1e-9,
    offset: float | np.ndarray = 0.0,
    start: np.ndarray | None = None,
) -> Fit:
    """Minimise the weighted log loss plus ``penalty * coef**2 / 2``. ``Z`` includes any intercept."""
    ridge = np.broadcast_to(penalty, Z.shape[1])
    coef = np.zeros(Z.shape[1]) if start is None else start

    def loss(coef: np.ndarray) -> float:
        eta = Z @ coef + offset
        return weight @ (np.logaddexp(0, eta) - y * eta) + ridge @ coef**2 / 2

    current = loss(coef)
    for _ in range(60):
        risk = expit(Z @ coef + offset)
        root = Z * np.sqrt(weight * risk * (1 - risk))[:, None]
        hessian = root.T @ root + np.diag(ridge)
        gradient = Z.T @ (weight * (y - risk)) - ridge * coef
        step = np.linalg.solve(hessian, gradient)
        while (after := loss(coef + step)) > current + 1e-9:
            step /= 2
        coef, current = coef + step, after
        if step @ gradient < 1e-7:
            break
    return Fit(coef, hessian, current)


def fit_ridge(Z: np.ndarray, y: np.ndarray, weight: np.ndarray) -> tuple[np.ndarray, float]:
    """Intercept and slopes under the ridge penalty of highest marginal likelihood, and that penalty.

    The Laplace approximation needs no inner folds, whose noise makes a small cohort's penalty erratic.
    """
    weight = weight * weight.sum() / (weight @ weight)  # unequal weights are worth fewer patients
    design, best, coef = with_intercept(Z), (-np.inf, np.empty(0), 0.0), None
    for penalty in 2.5 ** np.arange(8, -3, -1.0):
        coef, hessian, loss = fit_logistic(design, y, weight, np.r_[1e-9, np.full(Z.shape[1], penalty)], start=coef)
        evidence = (Z.shape[1] * np.log(penalty) - np.linalg.slogdet(hessian)[1]) / 2 - loss
        if evidence > best[0]:
            best = evidence, coef, penalty
        elif evidence < best[0] - 3:
            break
    return best[1], best[2]


def fit_rising_sigmoid(score: np.ndarray, y: np.ndarray, weight: np.ndarray) -> tuple[float, float]:
    """Platt's slope and intercept, with a slope that is always positive.

    The slope is its posterior mean given that it is positive. That is the usual estimate where the score
    is informative, and a gentle rise, not a reversal, where it is not.
    """
    events, others = weight @ y, weight @ (1 - y)
    target = np.where(y == 1, (events + 1) / (events + 2), 1 / (others + 2))
    centre, spread = score.mean(), max(score.std(), 1e-3)
    z = (score - centre) / spread
    coef, hessian, _ = fit_logistic(with_intercept(z), target, weight, np.array([1e-9, 0.01]))
    error = np.sqrt(np.linalg.inv(hessian)[1, 1])
    ratio = coef[1] / error
    slope = max(coef[1] + error * np.exp(-(ratio**2) / 2 - log_ndtr(ratio)) / np.sqrt(2 * np.pi), 1e-4)
    intercept = fit_logistic(np.ones((len(y), 1)), target, weight, offset=slope * z).coef[0]
    return slope / spread, intercept - slope * centre / spread
