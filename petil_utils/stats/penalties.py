"""Ridge and lasso fits that set their own penalties. Neither needs inner folds, whose noise makes them erratic."""

import warnings
from typing import NamedTuple

import numpy as np
from scipy.linalg import block_diag, cholesky, solve_triangular
from sklearn import config_context
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import lasso_path

from .newton import FAINT, Fit, Likelihood, maximum_likelihood, minimise
from .symmetric import solution_and_variances, solve

FREE = -1  # the kind of a column that is not penalised
LEAST_PENALTY = 0.1
GREATEST_PENALTY = 2_000.0
LASSO_PATH = 0.7 ** np.arange(1, 17)  # shares of the penalty at which the first column enters


class Shrunk(NamedTuple):
    """A penalised fit. Each field has an entry for every column of the likelihood, any intercept first."""

    coef: np.ndarray
    penalty: np.ndarray
    freedom: np.ndarray  # each coefficient's effective degrees of freedom, from zero to one


class _Ridge(NamedTuple):
    coef: np.ndarray
    penalty: np.ndarray
    precision: np.ndarray  # the information, with the penalties added to its diagonal


def most_likely_ridge(likelihood: Likelihood, kind: np.ndarray) -> Shrunk:
    """Ridge regression, with the penalties of highest marginal likelihood (MacKay, 1992).

    A penalty is one over the variance of a normal prior, and columns of one ``kind`` share it.
    """
    columns_of_each_kind = np.bincount(kind[kind != FREE])
    kind = np.r_[np.full(likelihood.intercepts, FREE), kind]
    if np.any(columns_of_each_kind > len(likelihood.Z)):
        return _wide_ridge(likelihood, kind)
    coef, penalty, precision = _ridge(likelihood, kind)
    _, variances = solution_and_variances(precision, coef)
    return Shrunk(coef, penalty, _freedom(penalty, variances))


def _freedom(penalty: np.ndarray, variances: np.ndarray) -> np.ndarray:
    return (1 - penalty * variances).clip(1e-9, 1)


def _ridge(likelihood: Likelihood, kind: np.ndarray) -> _Ridge:
    """Fit the coefficients and improve the penalties in turn, until that moves little."""
    penalty = np.where(kind == FREE, FAINT, 10.0)
    fit = minimise(likelihood, penalty)
    for _ in range(10):
        before = fit.coef
        start, penalty, precision = _with_better_penalties(fit, penalty, kind)
        fit = minimise(likelihood, penalty, start)
        moved = fit.coef - before
        if moved @ fit.hessian @ moved < 0.05:
            break
    return _Ridge(fit.coef, penalty, precision)


def _with_better_penalties(fit: Fit, penalty: np.ndarray, kind: np.ndarray) -> _Ridge:
    """A few rounds on the likelihood's quadratic approximation, which needs no pass over the patients.

    Each kind's variance becomes the sum of its squared coefficients over their effective degrees of freedom.
    """
    precision = fit.hessian.copy()
    from_patients = precision.diagonal() - penalty
    pull = fit.hessian @ fit.coef

    is_free = kind == FREE
    group = kind - FREE

    def sum_of_kind(values: np.ndarray) -> np.ndarray:
        return np.bincount(group, values)[group]

    for _ in range(6):
        coef, variances = solution_and_variances(precision, pull)
        variance = sum_of_kind(coef**2) / sum_of_kind(_freedom(penalty, variances))
        bounded = variance.clip(1 / GREATEST_PENALTY, 1 / LEAST_PENALTY)
        penalty = np.where(is_free, FAINT, 1 / bounded)
        np.fill_diagonal(precision, from_patients + penalty)
    return _Ridge(solve(precision, pull), penalty, precision)


def _wide_ridge(likelihood: Likelihood, kind: np.ndarray) -> Shrunk:
    """The same fit in fewer columns, for when a kind has more columns than there are rows.

    The rows then span only some directions among those columns. The patients say nothing of the other directions, so
    a penalty holds them at zero and they need no fitting (Hastie and Tibshirani, Biostatistics 2004).
    """
    kinds, group = np.unique(kind, return_inverse=True)
    blocks = [_directions(likelihood.Z[:, kind == each], each) for each in kinds]
    rotation = np.empty((len(kind), sum(block.shape[1] for block in blocks)))  # (column, direction)
    rotation[np.argsort(kind, kind="stable")] = block_diag(*blocks)
    rotated_kind = np.repeat(kinds, [block.shape[1] for block in blocks])

    rotated = likelihood.on(likelihood.Z @ rotation[:, likelihood.intercepts :])
    coef, penalty, precision = _ridge(rotated, rotated_kind)

    influence = np.eye(len(coef)) - penalty[:, None] * np.linalg.inv(precision)
    freedom = (rotation @ influence * rotation).sum(axis=1)  # in R, diag(rotation %*% influence %*% t(rotation))
    penalty_of_kind = penalty[np.searchsorted(rotated_kind, kinds)]
    return Shrunk(rotation @ coef, penalty_of_kind[group], freedom.clip(1e-9, 1))


def _directions(columns: np.ndarray, kind: int) -> np.ndarray:
    """(column, direction): directions at right angles that span the rows, or just the columns if that saves nothing."""
    rows, count = columns.shape
    if kind == FREE or count <= rows:
        return np.eye(count)
    directions, _ = np.linalg.qr(columns.T)
    return directions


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
