"""How well the development patients pin down a regression's linear predictor, for any new patient."""

from typing import NamedTuple

import numpy as np
from scipy.special import expit

from ..stats.cox import Cox
from ..stats.logistic import Logistic
from ..stats.newton import FAINT, Likelihood
from .basis import Basis

MOST_COLUMNS = 400  # an equation with more gets no intervals, since their matrix would be too large to hand on


class Uncertainty(NamedTuple):
    """The variance of the log odds, or of the log cumulative hazard at each horizon, by the delta method.

    It is least for a patient whose columns are at the ``centre``, and grows with the square of the distance from there.
    """

    root: np.ndarray  # (the equation's column, any): times its own transpose, the covariance of the coefficients
    centres: np.ndarray  # (horizon, the equation's column)
    least: np.ndarray  # (horizon)

    def variance(self, columns: np.ndarray) -> np.ndarray:
        """(patient, horizon)."""
        distances = (columns[:, None, :] - self.centres) @ self.root
        return self.least + (distances**2).sum(axis=2)

    def times(self, factor: float) -> Uncertainty:
        """With every variance multiplied."""
        return Uncertainty(self.root * np.sqrt(factor), self.centres, self.least * factor)


def uncertainty_of(
    likelihood: Likelihood, basis: Basis, coef: np.ndarray, ridge: np.ndarray, horizons: np.ndarray
) -> Uncertainty | None:
    """For a fit with these ridge penalties. They count as a normal prior, so the variance allows for their bias."""
    if len(basis.to_equation) > MOST_COLUMNS:
        return None
    _, information = likelihood.derivatives(coef)
    precision = information + np.diag(ridge + FAINT)
    columns = basis.layer(basis.training)
    if isinstance(likelihood, Cox):
        centres, least = _of_baseline(likelihood, coef, columns, horizons)
    else:
        # Taking out the intercept leaves the slopes' precision about the patients' mean, weighted by information.
        least = 1 / precision[0, :1]
        precision = precision[1:, 1:] - least * np.outer(precision[0, 1:], precision[0, 1:])
        centres = np.average(columns, axis=0, weights=_information_by_row(likelihood, coef))[None]
    precisions, directions = np.linalg.eigh(precision)
    estimable = precisions > 100 * FAINT  # a column that repeats others has no coefficient of its own
    root = directions[:, estimable] / np.sqrt(precisions[estimable])
    return Uncertainty(basis.to_equation @ root, centres, least)


def _information_by_row(likelihood: Likelihood, coef: np.ndarray) -> np.ndarray:
    assert isinstance(likelihood, Logistic)
    risk = expit(likelihood.Z @ coef)
    return likelihood.weight * risk * (1 - risk)


def _of_baseline(
    cox: Cox, coef: np.ndarray, columns: np.ndarray, horizons: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Each horizon's centre and least variance, as ``survfit`` has them."""
    at = cox.moments(coef)
    means = at.mean_of(columns)
    counted = cox.sets.times[cox.sets.step] <= horizons[:, None]
    hazards = counted / at.total
    shares = hazards / np.maximum(hazards.sum(axis=1, keepdims=True), 1e-300)
    return shares @ means, (shares**2).sum(axis=1)
