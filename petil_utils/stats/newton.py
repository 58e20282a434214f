"""Newton's method, and the choice of a ridge penalty, for logistic and Cox regression alike."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

PENALTIES = 2.5 ** np.arange(8, -3, -1.0)


class Fit(NamedTuple):
    coef: np.ndarray
    hessian: np.ndarray  # of the loss, whose inverse is the covariance of the coefficients
    loss: float  # minus the penalised log likelihood


def minimise(
    loss: Callable[[np.ndarray], float],
    derivatives: Callable[[np.ndarray], tuple[np.ndarray, np.ndarray]],
    ridge: np.ndarray,
    start: np.ndarray | None,
) -> Fit:
    """Minimise ``loss(coef) + ridge * coef**2 / 2``. ``derivatives`` gives the score and the information."""

    def penalised(coef: np.ndarray) -> float:
        return loss(coef) + ridge @ coef**2 / 2

    coef = np.zeros(len(ridge)) if start is None else start
    current = penalised(coef)
    for _ in range(60):
        score, information = derivatives(coef)
        hessian = information + np.diag(ridge)
        gradient = score - ridge * coef
        step = np.linalg.solve(hessian, gradient)
        after = penalised(coef + step)
        while after > current + 1e-9:
            step /= 2
            after = penalised(coef + step)
        coef = coef + step
        current = after
        if step @ gradient < 1e-7:
            break
    return Fit(coef, hessian, current)


def most_likely_ridge(fit: Callable[[float, np.ndarray | None], Fit], penalised: int) -> tuple[np.ndarray, float]:
    """The coefficients under the ridge penalty of highest marginal likelihood, and that penalty.

    ``fit`` takes a penalty and starting values. The Laplace approximation needs no inner folds, whose noise makes
    a small cohort's penalty erratic.
    """
    best = np.empty(0), 0.0
    best_evidence = -np.inf
    coef = None
    for penalty in PENALTIES:
        coef, hessian, loss = fit(penalty, coef)
        _, log_determinant = np.linalg.slogdet(hessian)
        evidence = (penalised * np.log(penalty) - log_determinant) / 2 - loss
        if evidence > best_evidence:
            best = coef, penalty
            best_evidence = evidence
        elif evidence < best_evidence - 3:
            break
    return best
