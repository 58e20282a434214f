"""Logistic regression by Newton's method, with the curvature that intervals and penalties need."""

from __future__ import annotations

import numpy as np
from scipy.special import expit, log_ndtr

from .newton import Fit, minimise, most_likely_ridge


def with_intercept(Z: np.ndarray) -> np.ndarray:
    return np.column_stack([np.ones(len(Z)), Z])


def log_loss(eta: np.ndarray, y: np.ndarray, weight: np.ndarray) -> float:
    """Minus the log likelihood of these log odds."""
    return weight @ (np.logaddexp(0, eta) - y * eta)


def as_patients(weight: np.ndarray) -> np.ndarray:
    """Weights that sum to Kish's effective size: unequal weights are worth fewer patients."""
    return weight * weight.sum() / (weight @ weight)


def fit_logistic(
    Z: np.ndarray,
    y: np.ndarray,
    weight: np.ndarray,
    penalty: float | np.ndarray = 1e-9,
    offset: float | np.ndarray = 0.0,
    start: np.ndarray | None = None,
) -> Fit:
    """Minimise the weighted log loss plus ``penalty * coef**2 / 2``. ``Z`` includes any intercept."""

    def loss(coef: np.ndarray) -> float:
        return log_loss(Z @ coef + offset, y, weight)

    def derivatives(coef: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        risk = expit(Z @ coef + offset)
        root = Z * np.sqrt(weight * risk * (1 - risk))[:, None]
        return Z.T @ (weight * (y - risk)), root.T @ root

    return minimise(loss, derivatives, np.broadcast_to(penalty, Z.shape[1]), start)


def fit_ridge(Z: np.ndarray, y: np.ndarray, weight: np.ndarray) -> tuple[np.ndarray, float]:
    """Intercept and slopes under the ridge penalty of highest marginal likelihood, and that penalty."""
    weight = as_patients(weight)
    design = with_intercept(Z)

    def fit(penalty: float, start: np.ndarray | None) -> Fit:
        all_but_intercept = np.r_[1e-9, np.full(Z.shape[1], penalty)]
        return fit_logistic(design, y, weight, all_but_intercept, start=start)

    return most_likely_ridge(fit, Z.shape[1])


def fit_rising_sigmoid(score: np.ndarray, y: np.ndarray, weight: np.ndarray) -> tuple[float, float]:
    """Platt's slope and intercept, with a slope that is always positive.

    The slope is its posterior mean given that it is positive. That is the usual estimate where the score
    is informative, and a gentle rise, not a reversal, where it is not.
    """
    events = weight @ y
    others = weight @ (1 - y)
    target = np.where(y == 1, (events + 1) / (events + 2), 1 / (others + 2))
    centre = score.mean()
    spread = max(score.std(), 1e-3)
    z = (score - centre) / spread

    free = fit_logistic(with_intercept(z), target, weight, np.array([1e-9, 0.01]))
    _, free_slope = free.coef
    error = np.sqrt(np.linalg.inv(free.hessian)[1, 1])
    ratio = free_slope / error
    slope = max(free_slope + error * np.exp(-(ratio**2) / 2 - log_ndtr(ratio)) / np.sqrt(2 * np.pi), 1e-4)
    (intercept,) = fit_logistic(np.ones((len(y), 1)), target, weight, offset=slope * z).coef
    return slope / spread, intercept - slope * centre / spread
