"""Cox regression as a model of risk."""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator

from ..stats.association import codes
from ..stats.cox import RiskSets, fit_cox
from ..stats.newton import most_likely_ridge
from .base import as_frame
from .design import fit_design
from .incidence import Incidence, WithCalls
from .layers import Chain, Linear

FEWEST_EVENTS = 5  # for a cause to have coefficients
MOST_STEPS, LARGEST_STEP = 2_000, 0.01


class CoxRisk(BaseEstimator):
    """The risk of an event by each horizon, from a ridge Cox model for each cause.

    Follow-up is cut at the last horizon. With competing events the risk is the cumulative incidence that the
    cause-specific models give together. A patient is called positive above the mean training risk.

    Parameters
    ----------
    horizons : years, in rising order.
    penalty : the ridge penalty; by default each cause's is set by marginal likelihood.
    scaler : 'robust' takes logarithms of skewed predictors and standardises; 'none' leaves them as they are.

    Attributes
    ----------
    coef_ : (term, cause).

    Examples
    --------
    >>> years, status = np.arange(1, 41) / 10, np.arange(40) % 2
    >>> CoxRisk([1, 3]).fit(np.sin(years)[:, None], years, status).predict_risk([[0.5]]).shape
    (1, 2)
    """

    def __init__(self, horizons: Sequence[float] = (5,), penalty: float | None = None, scaler: str = "robust") -> None:
        self.horizons = horizons
        self.penalty = penalty
        self.scaler = scaler

    def fit(self, X: Any, years: np.ndarray, status: np.ndarray) -> CoxRisk:
        """``status`` is 0 for censored, 1 for the event and 2 for a competing event."""
        X = as_frame(self, X, reset=True)
        self.design_ = fit_design(X, self.scaler)
        Z = self.design_(codes(X))
        status = np.where(years <= self.horizons[-1], status, 0)
        if not np.any(status == 1):
            raise ValueError("CoxRisk needs an event before the last horizon.")
        causes = [RiskSets(years, status == cause) for cause in (1, 2) if np.any(status == cause)]

        centre = Z.mean(axis=0)
        self.coef_ = np.column_stack([self._coefficients(Z - centre, sets) for sets in causes])
        linear = Linear(self.coef_, -centre @ self.coef_)
        incidence = _incidence(causes, np.exp(linear(Z)), np.array(self.horizons))
        average = incidence(linear(Z[:: math.ceil(len(Z) / 2_000)])).mean(axis=0)
        self.model_ = Chain([self.design_, linear, incidence, WithCalls(average + 1e-9)])
        return self

    def _coefficients(self, Z: np.ndarray, sets: RiskSets) -> np.ndarray:
        if sets.event.sum() < FEWEST_EVENTS:
            return np.zeros(Z.shape[1])
        if self.penalty is not None:
            return fit_cox(Z, sets, max(self.penalty, 1e-9)).coef
        coef, _ = most_likely_ridge(partial(fit_cox, Z, sets), Z.shape[1])
        return coef

    def predict_risk(self, X: Any) -> np.ndarray:
        """(patient, horizon)."""
        values = codes(as_frame(self, X, reset=False))
        return Chain(self.model_.layers[:-1])(values)


def _incidence(causes: list[RiskSets], relative: np.ndarray, horizons: np.ndarray) -> Incidence:
    """The baseline hazards on a grid of steps that are few enough to be quick, and small enough to be right."""
    times = np.unique(np.concatenate([sets.times for sets in causes]))
    grid = horizons
    if len(causes) > 1:
        grid = np.union1d(times[:: math.ceil(len(times) / MOST_STEPS)], horizons)
    hazards = np.array(
        [
            np.bincount(np.searchsorted(grid, sets.times), sets.baseline(own), len(grid))
            for sets, own in zip(causes, relative.T)
        ]
    )
    parts = np.ones(len(grid), int)
    if len(causes) > 1:  # heavy ties, as in whole years, would break the product limit, so big steps are divided
        parts = np.clip(np.ceil(hazards.sum(axis=0) / LARGEST_STEP), 1, 100).astype(int)
    return Incidence(np.repeat(hazards / parts, parts, axis=1), parts.cumsum()[np.searchsorted(grid, horizons)])
