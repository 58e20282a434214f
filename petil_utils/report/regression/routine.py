"""The bookkeeping around a study's regressions: grouping them, and checking them against a library."""

import warnings
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any

import numpy as np
from lifelines.exceptions import ConvergenceError

from ...analysis import Analysis
from ...models.terms import Coded
from .fitted import Regression
from .specification import Model

MOST_ROWS_CHECKED = 20_000
TOLERANCE = 1e-3  # between coefficients of standardised columns
Library = Callable[..., np.ndarray]  # from a model matrix, any times, and the events, to coefficients


def by_outcome(models: list[Model]) -> dict[str, list[Model]]:
    """The models of each outcome, which share its imputations."""
    grouped: dict[str, list[Model]] = {}
    for model in models:
        grouped.setdefault(model.response.outcome, []).append(model)
    return grouped


def has_gaps(model: Model, terms: Sequence[Coded], rows: np.ndarray) -> bool:
    """Whether any of these rows lacks a value that these terms use."""
    used = [name for each in terms for name in each.term.variables]
    return bool(model.values.loc[rows, used].isna().any(axis=None))


def horizons(analysis: Analysis, model: Model) -> list[float]:
    """The years at which a model's outcome can be estimated. A binary outcome has none."""
    return [target.years for target in analysis.plans[model.response.outcome].targets if target.years]


def _refitted(regression: Regression, logistic: Library, cox: Library, remember: Any) -> np.ndarray | None:
    """A library's coefficients, or None if it does not converge."""
    response = regression.model.response
    Z = regression.estimates.likelihoods[0].Z
    event = response.event[regression.rows]
    library = logistic
    arguments = [Z, event]
    if response.timed:
        library = cox
        arguments = [Z, response.years[regression.rows], event]

    def fit() -> np.ndarray | None:
        with warnings.catch_warnings(), suppress(Warning, ConvergenceError, np.linalg.LinAlgError):
            warnings.simplefilter("error", RuntimeWarning)  # a library that warns has not converged
            return library(*arguments)
        return None

    if not remember:
        return fit()
    code = library.__code__  # it is written in the notebook, where it may be edited
    return remember((repr((code.co_code, code.co_consts, code.co_names)), arguments), fit)


def check_against(
    fits: dict[Model, Regression], logistic: Library, cox: Library, remember: Callable[..., Any] | None = None
) -> dict[Model, bool]:
    """Whether a library finds each fit's coefficients, in the first completed table.

    A fit is left out if it is large, if it has Firth's correction, or if the library does not converge.
    ``remember`` is a cache, such as ``analysis.work.remember``.
    """
    agrees = {}
    for model, regression in fits.items():
        if regression.estimates.firth or regression.rows.sum() > MOST_ROWS_CHECKED:
            continue
        theirs = _refitted(regression, logistic, cox, remember)
        if theirs is not None:
            agrees[model] = bool(np.allclose(regression.estimates.fits[0].coef, theirs, atol=TOLERANCE))
    return agrees
