"""Logistic regression by Newton's method, with the curvature that intervals and penalties need."""

from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np
from scipy.special import expit, log_ndtr

from .newton import FAINT, Fit, minimise


def with_intercept(Z: np.ndarray) -> np.ndarray:
    return np.column_stack([np.ones(len(Z)), Z])


def log_loss(eta: np.ndarray, y: np.ndarray, weight: np.ndarray) -> float:
    """Minus the log likelihood of these log odds."""
    log_of_one_plus_odds = np.maximum(eta, 0) + np.log1p(np.exp(-np.abs(eta)))  # this form cannot overflow
    return weight @ (log_of_one_plus_odds - y * eta)


def as_patients(weight: np.ndarray) -> np.ndarray:
    """Weights that sum to Kish's effective size: unequal weights are worth fewer patients."""
    return weight * weight.sum() / (weight @ weight)


@dataclass(repr=False)
class Logistic:
    """The likelihood of a logistic regression. ``newton.Likelihood`` says what each method gives."""

    intercepts: ClassVar[int] = 1
    Z: np.ndarray
    y: np.ndarray
    weight: np.ndarray
    offset: float | np.ndarray = 0.0

    @staticmethod
    def of(columns: np.ndarray, y: np.ndarray, weight: np.ndarray | None = None) -> Logistic:
        """With an intercept before the columns."""
        if weight is None:
            weight = np.ones(len(y))
        return Logistic(with_intercept(columns), np.asarray(y, float), as_patients(weight))

    @property
    def size(self) -> float:
        return self.weight.sum()

    def on(self, columns: np.ndarray) -> Logistic:
        return replace(self, Z=with_intercept(columns))

    def _risk(self, coef: np.ndarray) -> np.ndarray:
        return expit(self.Z @ coef + self.offset)

    def loss(self, coef: np.ndarray) -> float:
        return log_loss(self.Z @ coef + self.offset, self.y, self.weight)

    def derivatives(self, coef: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        risk = self._risk(coef)
        root = self.Z * np.sqrt(self.weight * risk * (1 - risk))[:, None]
        return self.Z.T @ (self.weight * (self.y - risk)), root.T @ root

    def score_residuals(self, coef: np.ndarray) -> np.ndarray:
        return self.Z * (self.weight * (self.y - self._risk(coef)))[:, None]

    def jeffreys_score(self, coef: np.ndarray, covariance: np.ndarray) -> np.ndarray:
        risk = self._risk(coef)
        leverage = self.weight * risk * (1 - risk) * (self.Z @ covariance * self.Z).sum(axis=1)
        return self.Z.T @ (leverage * (0.5 - risk))


def fit_logistic(
    Z: np.ndarray,
    y: np.ndarray,
    weight: np.ndarray,
    penalty: float | np.ndarray = FAINT,
    offset: float | np.ndarray = 0.0,
) -> Fit:
    """Minimise the weighted log loss plus ``penalty * coef**2 / 2``. ``Z`` includes any intercept."""
    return minimise(Logistic(Z, y, weight, offset), np.broadcast_to(penalty, Z.shape[1]))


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
