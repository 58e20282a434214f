"""Ridge and lasso fits that set their own penalties. Neither needs inner folds, whose noise makes them erratic."""

from __future__ import annotations

import warnings
from typing import NamedTuple

import numpy as np
from scipy.linalg import cholesky, lapack, solve_triangular
from sklearn import config_context
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import lasso_path

from .newton import FAINT, Fit, Likelihood, maximum_likelihood, minimise

FREE = -1  # the kind of a column that is not penalised
LEAST_PENALTY = 0.1
GREATEST_PENALTY = 2_000.0
LASSO_PATH = 0.7 ** np.arange(1, 17)  # shares of the penalty at which the first column enters


class Shrunk(NamedTuple):
    """A penalised fit. Each field has an entry for every column of the likelihood, any intercept first."""

    coef: np.ndarray
    penalty: np.ndarray
    freedom: np.ndarray  # each coefficient's effective degrees of freedom, from zero to one


def most_likely_ridge(likelihood: Likelihood, kind: np.ndarray) -> Shrunk:
    """Ridge regression, with the penalties of highest marginal likelihood (MacKay, 1992).

    A penalty is one over the variance of a normal prior, and columns of one ``kind`` share it.
    """
    kind = np.r_[np.full(likelihood.intercepts, FREE), kind]
    penalty = np.where(kind == FREE, FAINT, 10.0)
    fit = minimise(likelihood, penalty)
    for _ in range(10):
        before = fit.coef
        shrunk = _with_better_penalties(fit, penalty, kind)
        penalty = shrunk.penalty
        fit = minimise(likelihood, penalty, shrunk.coef)
        moved = fit.coef - before
        if moved @ fit.hessian @ moved < 0.05:
            break
    return shrunk._replace(coef=fit.coef)


def _with_better_penalties(fit: Fit, penalty: np.ndarray, kind: np.ndarray) -> Shrunk:
    """A few rounds on the likelihood's quadratic approximation, which needs no pass over the patients.

    Each kind's variance becomes the sum of its squared coefficients over their effective degrees of freedom.
    """
    information = fit.hessian - np.diag(penalty)
    pull = fit.hessian @ fit.coef

    is_free = kind == FREE
    group = kind - FREE

    def solved(penalty: np.ndarray) -> Shrunk:
        coef, variances = _solution_and_variances(information + np.diag(penalty), pull)
        return Shrunk(coef, penalty, (1 - penalty * variances).clip(1e-9, 1))

    def sum_of_kind(values: np.ndarray) -> np.ndarray:
        return np.bincount(group, values)[group]

    shrunk = solved(penalty)
    for _ in range(6):
        variance = sum_of_kind(shrunk.coef**2) / sum_of_kind(shrunk.freedom)
        bounded = variance.clip(1 / GREATEST_PENALTY, 1 / LEAST_PENALTY)
        shrunk = solved(np.where(is_free, FAINT, 1 / bounded))
    return shrunk


def _solution_and_variances(precision: np.ndarray, pull: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The inverse of a matrix times a vector, and its diagonal. Cholesky's root gives both in a third of the time."""
    root, failed = lapack.dpotrf(precision)
    if failed or not len(pull):  # columns that repeat one another, and have no penalty
        covariance = np.linalg.inv(precision)
        return covariance @ pull, covariance.diagonal()
    inverse_root, _ = lapack.dtrtri(root, overwrite_c=True)
    return inverse_root @ (pull @ inverse_root), np.einsum("ij,ij->i", inverse_root, inverse_root)


def unpenalised_part(likelihood: Likelihood, kind: np.ndarray) -> Likelihood:
    """The model of the free columns alone."""
    columns = likelihood.Z[:, likelihood.intercepts :]
    return likelihood.on(columns[:, kind == FREE])


def best_lasso(likelihood: Likelihood, kind: np.ndarray) -> Shrunk:
    """The lasso (Tibshirani, 1996), with its penalty lowered step by step and the least corrected AIC kept.

    A lasso's degrees of freedom are the coefficients that it keeps (Zou, Hastie and Tibshirani, 2007). The penalty
    is the weight of the sum of absolute coefficients, against minus the log likelihood.
    """
    free = np.r_[np.ones(likelihood.intercepts, bool), kind == FREE]
    coef = np.zeros(len(free))
    coef[free] = maximum_likelihood(unpenalised_part(likelihood, kind)).coef
    score, _ = likelihood.derivatives(coef)
    entry = np.abs(score).max(initial=0) + 1e-9

    best = coef
    chosen = entry
    least = _corrected_aic(likelihood, coef)
    for penalty in entry * LASSO_PATH:
        coef = lasso(likelihood, free, penalty, coef)
        criterion = _corrected_aic(likelihood, coef)
        if criterion < least:
            best = coef
            chosen = penalty
            least = criterion
        elif criterion > least + 6:
            break
    return Shrunk(best, np.where(free, 0.0, chosen), (best != 0) * 1.0)


def _corrected_aic(likelihood: Likelihood, coef: np.ndarray) -> float:
    kept = np.count_nonzero(coef)
    small_sample = likelihood.size / max(likelihood.size - kept - 1, 1e-9)
    return 2 * likelihood.loss(coef) + 2 * kept * small_sample


def lasso(likelihood: Likelihood, free: np.ndarray, penalty: float, coef: np.ndarray) -> np.ndarray:
    """The lasso at one penalty, starting from ``coef``. Each round solves the quadratic approximation."""
    if free.all():
        return coef
    for _ in range(20):
        score, information = likelihood.derivatives(coef)
        information = information + 1e-6 * np.eye(len(coef))
        step = _quadratic_lasso(information, information @ coef + score, free, penalty, coef) - coef
        coef = coef + step
        if step @ information @ step < 1e-4 * likelihood.size / 4 + 0.05:
            break
    return coef


def _quadratic_lasso(
    information: np.ndarray, pull: np.ndarray, free: np.ndarray, penalty: float, start: np.ndarray
) -> np.ndarray:
    """Minimise ``b' information b / 2 - pull' b`` plus the penalty, as a least-squares lasso with the same solution."""
    held = ~free
    across = information[np.ix_(free, held)]
    solved = np.linalg.solve(information[np.ix_(free, free)], np.column_stack([pull[free], across]))
    free_alone = solved[:, 0]
    free_per_held = solved[:, 1:]

    root = cholesky(information[np.ix_(held, held)] - across.T @ free_per_held, check_finite=False)
    response = solve_triangular(root, pull[held] - across.T @ free_alone, trans="T", check_finite=False)
    with config_context(skip_parameter_validation=True), warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)  # near-copies trade weight, which moves no risk
        _, path, _ = lasso_path(
            np.asfortranarray(root),
            response,
            alphas=[penalty / len(root)],
            precompute=False,
            coef_init=start[held],
            check_input=False,
            tol=1e-6,
        )
    coef = np.empty(len(free))
    coef[held] = path.ravel()
    coef[free] = free_alone - free_per_held @ coef[held]
    return coef
