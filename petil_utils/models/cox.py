"""Cox regression as a model of risk."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator

from ..stats.association import codes
from ..stats.cox import Cox, RiskSets
from .base import as_frame
from .basis import Basis
from .incidence import Incidence, WithCalls
from .layers import Chain, Linear, in_blocks
from .regression import Equation, basis_for, fit_equation
from .terms import Term

FEWEST_EVENTS = 5  # for a cause to have coefficients
MOST_STEPS, LARGEST_STEP = 2_000, 0.01


class CoxRisk(BaseEstimator):
    """The risk of an event by each horizon, from a Cox model for each cause, like ``riskRegression::CSC``.

    With competing events the risk is the cumulative incidence that the cause-specific models give together. A patient
    is called positive above the mean training risk.

    Parameters
    ----------
    horizons : years, in rising order.
    terms, penalty, flags : as for ``LogisticRisk``. With no terms given, follow-up is also cut at the last horizon.

    Attributes
    ----------
    equations_ : an Equation for each cause that anyone had.

    Examples
    --------
    >>> years, status = np.arange(1, 41) / 10, np.arange(40) % 2
    >>> CoxRisk([1, 3]).fit(np.sin(years)[:, None], years, status).predict_risk([[0.5]]).shape
    (1, 2)
    """

    def __init__(
        self,
        horizons: Sequence[float] = (5,),
        terms: Sequence[Term] | None = None,
        penalty: str = "ridge",
        flags: int = 0,
    ) -> None:
        self.horizons = horizons
        self.terms = terms
        self.penalty = penalty
        self.flags = flags

    def fit(self, X: Any, years: np.ndarray, status: np.ndarray) -> CoxRisk:
        """``status`` is 0 for censored, 1 for the event and 2 for a competing event."""
        X = as_frame(self, X, reset=True)
        if self.terms is None:
            status = np.where(years <= self.horizons[-1], status, 0)
        if not np.any(status == 1):
            raise ValueError("CoxRisk needs an event before the last horizon.")
        causes = [RiskSets(years, status == cause) for cause in (1, 2) if np.any(status == cause)]

        basis = basis_for(X, self.terms, self.penalty, self.flags)
        self.equations_ = [self._equation(basis, sets) for sets in causes]
        coef = np.column_stack([each.coef for each in self.equations_])
        linear = Linear(coef, np.array([each.intercept for each in self.equations_]))
        log_relative = in_blocks(Chain([basis.layer, linear]), codes(X), 4_096)
        incidence = _incidence(causes, np.exp(np.clip(log_relative, -50, 50)), np.array(self.horizons))
        average = incidence(log_relative[:: math.ceil(len(X) / 2_000)]).mean(axis=0)
        self.model_ = Chain([basis.layer, linear, incidence, WithCalls(average + 1e-9)])
        return self

    @property
    def equation_(self) -> Equation:
        """That of the event itself."""
        return self.equations_[0]

    def _equation(self, basis: Basis, sets: RiskSets) -> Equation:
        if sets.event.sum() >= FEWEST_EVENTS:
            return fit_equation(Cox(basis.columns(), sets), basis, self.penalty)
        nothing, _ = basis.equation(np.zeros(len(basis.kinds)))
        return Equation(basis.layer, nothing, 0.0, 0.0, np.zeros(len(basis.blocks)), separated=False)

    def predict_risk(self, X: Any) -> np.ndarray:
        """(patient, horizon)."""
        values = codes(as_frame(self, X, reset=False))
        return Chain(self.model_.layers[:-1])(values)


def _incidence(causes: list[RiskSets], relative: np.ndarray, horizons: np.ndarray) -> Incidence:
    """The baseline hazards on a grid of steps that are few enough to be quick, and small enough to be right."""
    times = np.unique(np.concatenate([sets.times for sets in causes]))
    times = times[times <= horizons[-1]]
    grid = horizons
    if len(causes) > 1 and len(times):
        grid = np.union1d(times[:: math.ceil(len(times) / MOST_STEPS)], horizons)
    hazards = np.array(
        [
            np.bincount(np.searchsorted(grid, sets.times), sets.baseline(own), len(grid))[: len(grid)]
            for sets, own in zip(causes, relative.T)
        ]
    )
    parts = np.ones(len(grid), int)
    if len(causes) > 1:  # heavy ties, as in whole years, would break the product limit, so big steps are divided
        parts = np.clip(np.ceil(hazards.sum(axis=0) / LARGEST_STEP), 1, 100).astype(int)
    return Incidence(np.repeat(hazards / parts, parts, axis=1), parts.cumsum()[np.searchsorted(grid, horizons)])
