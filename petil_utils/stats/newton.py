"""Newton's method, for logistic and Cox regression alike."""

from typing import ClassVar, NamedTuple, Protocol

import numpy as np

from .symmetric import solve

FAINT = 1e-9  # a ridge penalty that moves no estimate, but keeps an empty or repeated column solvable


class Objective(Protocol):
    """Something to minimise."""

    def loss(self, coef: np.ndarray) -> float:
        """Minus the log likelihood."""

    def derivatives(self, coef: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The score and the information."""


class Likelihood(Objective, Protocol):
    """A regression's outcome with its model matrix, ``Z``, whose first ``intercepts`` columns are ones."""

    intercepts: ClassVar[int]
    Z: np.ndarray

    @property
    def size(self) -> float:
        """The sample size for degrees of freedom: patients in a logistic model, and events in a Cox model."""

    def on(self, columns: np.ndarray) -> Likelihood:
        """The same outcome with other columns, and any intercept before them."""

    def score_residuals(self, coef: np.ndarray) -> np.ndarray:
        """(row, column): each row's share of the score, from which a sandwich variance is made."""

    def jeffreys_score(self, coef: np.ndarray, covariance: np.ndarray) -> np.ndarray:
        """The derivative of half the log determinant of the information, whose inverse is ``covariance``."""


class Fit(NamedTuple):
    coef: np.ndarray
    hessian: np.ndarray  # of the loss, whose inverse is the covariance of the coefficients
    loss: float  # minus the penalised log likelihood


def minimise(objective: Objective, ridge: np.ndarray, start: np.ndarray | None = None) -> Fit:
    """Minimise ``loss(coef) + ridge * coef**2 / 2``."""

    def penalised(coef: np.ndarray) -> float:
        return objective.loss(coef) + ridge @ coef**2 / 2

    coef = np.zeros(len(ridge)) if start is None else start
    current = penalised(coef)
    for _ in range(60):
        score, information = objective.derivatives(coef)
        hessian = information + np.diag(ridge)
        gradient = score - ridge * coef
        step = solve(hessian, gradient)
        after = penalised(coef + step)
        while after > current - step @ gradient / 4 + 1e-9:  # it fell by much less than it should have
            step /= 2
            after = penalised(coef + step)
        coef = coef + step
        current = after
        if step @ gradient < 1e-9:
            break
    return Fit(coef, hessian, current)


def maximum_likelihood(likelihood: Likelihood, start: np.ndarray | None = None) -> Fit:
    """The ordinary, unpenalised fit."""
    return minimise(likelihood, np.full(likelihood.Z.shape[1], FAINT), start)
