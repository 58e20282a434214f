"""Cox regression as a model of risk."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator

from ..stats.association import codes
from ..stats.cox import Cox, RiskSets
from .base import as_coded
from .basis import Basis
from .incidence import Incidence, WithCalls
from .layers import Chain, Linear, in_blocks
from .regression import Equation, basis_for, fit_equation
from .term_layers import Terms
from .terms import Term
from .uncertainty import Uncertainty

FEWEST_EVENTS = 5  # for a cause to have coefficients
MOST_PERIODS = 40  # of the baseline hazards under competing risks, besides one more for each horizon
EVENT_TIMES_PER_PERIOD = 5  # at least
LARGEST_STEP = 0.01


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
        terms: Sequence[Term] | Terms | None = None,
        penalty: str = "ridge",
        flags: int = 0,
    ) -> None:
        self.horizons = horizons
        self.terms = terms
        self.penalty = penalty
        self.flags = flags

    def fit(self, X: Any, years: np.ndarray, status: np.ndarray, intervals: bool = False) -> CoxRisk:
        """``status`` is 0 for censored, 1 for the event and 2 for a competing event."""
        X = as_coded(self, X, reset=True)
        if self.terms is None:
            status = np.where(years <= self.horizons[-1], status, 0)
        if not np.any(status == 1):
            raise ValueError("CoxRisk needs an event before the last horizon.")
        causes = [RiskSets(years, status == cause) for cause in (1, 2) if np.any(status == cause)]

        basis = basis_for(X, self.terms, self.penalty, self.flags)
        self.equations_ = [self._equation(basis, sets, intervals) for sets in causes]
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

    def _equation(self, basis: Basis, sets: RiskSets, intervals: bool) -> Equation:
        if sets.event.sum() >= FEWEST_EVENTS:
            return fit_equation(Cox(basis.columns(), sets), basis, self.penalty, intervals, self.horizons)
        nothing, _ = basis.equation(np.zeros(len(basis.kinds)))
        events = np.array([np.sum(sets.times[sets.step] <= horizon) for horizon in self.horizons])
        centres = np.zeros((len(events), len(nothing)))
        of_baseline = Uncertainty(np.zeros((len(nothing), 0)), centres, 1 / np.maximum(events, 1))
        return Equation(basis.layer, nothing, 0.0, 0.0, np.zeros(len(basis.blocks)), False, of_baseline)

    def predict_risk(self, X: Any) -> np.ndarray:
        """(patient, horizon)."""
        values = codes(as_coded(self, X, reset=False))
        return Chain(self.model_.layers[:-1])(values)


def _incidence(causes: list[RiskSets], relative: np.ndarray, horizons: np.ndarray) -> Incidence:
    """The baseline hazards, summed in periods.

    These are few enough to print. A step at every event would also give away that patient's linear predictor.
    """
    times = np.unique(np.concatenate([sets.times for sets in causes]))
    times = times[times <= horizons[-1]]
    grid = horizons
    if len(causes) > 1 and len(times):
        grid = _periods(times, horizons)
    hazards = np.array(
        [
            np.bincount(np.searchsorted(grid, sets.times), sets.baseline(own), len(grid))[: len(grid)]
            for sets, own in zip(causes, relative.T)
        ]
    )
    event_times = np.bincount(np.searchsorted(grid, times), minlength=len(grid))
    small_steps = np.ceil(hazards.sum(axis=0) / LARGEST_STEP)  # heavy ties, as in whole years, need dividing
    steps = np.maximum(event_times, small_steps).clip(1).astype(int)
    return Incidence(hazards, np.searchsorted(grid, horizons) + 1, steps)


def _periods(times: np.ndarray, horizons: np.ndarray) -> np.ndarray:
    """When each period ends. Those between two horizons share the event times equally."""
    size = max(EVENT_TIMES_PER_PERIOD, math.ceil(len(times) / MOST_PERIODS))
    ends = []
    for horizon, between in zip(horizons, np.split(times, np.searchsorted(times, horizons, "right"))):
        *earlier, _ = np.array_split(between, max(len(between) // size, 1))
        ends += [*(period[-1] for period in earlier), horizon]
    return np.array(ends)
