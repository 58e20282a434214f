"""Cox regression with Efron's ties.

lifelines is the check on this, in the tests and in chapter 12. It is too slow to call for every fold, shuffle and
imputation, and has no Firth's correction.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar, NamedTuple

import numpy as np

lazy from ..kernels.risk_sets import exposure, totals_and_means  # Numba is slow to import


class RiskSets:
    """Who is at risk at each event. Tied events leave the risk set a fraction at a time, as Efron proposed."""

    def __init__(self, time: np.ndarray, event: np.ndarray) -> None:
        self.event = event.astype(bool)
        earliest_first = np.argsort(time)
        ascending = time[earliest_first]
        self.times, self._tied = np.unique(time[self.event], return_counts=True)
        self.step = np.repeat(np.arange(len(self.times)), self._tied)  # the time of each event, in order
        self._time = time
        self._latest_first = earliest_first[::-1].copy()
        self._at_risk = len(time) - np.searchsorted(ascending, self.times)
        self._reached = np.empty(len(time), int)  # how many event times each row is at risk for
        self._reached[earliest_first] = np.searchsorted(self.times, ascending, "right")

    @cached_property
    def events_in_order(self) -> np.ndarray:
        return np.flatnonzero(self.event)[np.argsort(self._time[self.event], kind="stable")]

    def totals_and_means(self, relative: np.ndarray, columns: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Of each event's risk set: the sum of the relative hazards, and the means of some columns weighted by them."""
        columns = np.ascontiguousarray(columns, float)
        relative = np.ascontiguousarray(relative, float)
        return totals_and_means(columns, relative, self.event, self._latest_first, self._at_risk, self._tied)

    def totals(self, relative: np.ndarray) -> np.ndarray:
        totals, _ = self.totals_and_means(relative, np.empty((len(relative), 0)))
        return totals

    def exposure(self, values: np.ndarray) -> np.ndarray:
        """For each row, the sum of one value per event, over the events at which it was at risk."""
        return exposure(values, self.event, self._reached, self._tied)

    def mean_over_ties(self, values: np.ndarray) -> np.ndarray:
        """(event, column), with events of one time given their mean."""
        sums = np.add.reduceat(values, self._tied.cumsum() - self._tied)
        return (sums / self._tied[:, None])[self.step]

    def baseline(self, relative: np.ndarray) -> np.ndarray:
        """The hazard at each of ``times`` for a relative risk of one."""
        return np.bincount(self.step, 1 / self.totals(relative))


@dataclass(repr=False)
class Cox:
    """The partial likelihood of a Cox regression. ``newton.Likelihood`` says what each method gives."""

    intercepts: ClassVar[int] = 0
    Z: np.ndarray
    sets: RiskSets

    @staticmethod
    def of(columns: np.ndarray, time: np.ndarray, event: np.ndarray) -> Cox:
        return Cox(columns, RiskSets(np.asarray(time), np.asarray(event)))

    @property
    def size(self) -> float:
        return self.sets.event.sum()

    def on(self, columns: np.ndarray) -> Cox:
        return Cox(columns, self.sets)

    @cached_property
    def _by_column(self) -> np.ndarray:
        """(column, row). NumPy is slow along a short last dimension."""
        return np.ascontiguousarray(self.Z.T)

    def _log_relative(self, coef: np.ndarray) -> np.ndarray:
        eta = np.dot(coef, self._by_column)
        return np.maximum(eta - eta.max(), -300)

    def loss(self, coef: np.ndarray) -> float:
        eta = self._log_relative(coef)
        return np.log(self.sets.totals(np.exp(eta))).sum() - eta @ self.sets.event

    def moments(self, coef: np.ndarray) -> Moments:
        """What the risk sets look like under these coefficients."""
        relative = np.exp(self._log_relative(coef))
        return Moments(self.sets, relative, *self.sets.totals_and_means(relative, self.Z))

    def derivatives(self, coef: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        at = self.moments(coef)
        expected = at.shared_out(1.0)
        root = self._by_column * np.sqrt(np.maximum(expected, 0))
        return self._by_column @ (self.sets.event - expected), root @ root.T - at.means.T @ at.means

    def schoenfeld_residuals(self, coef: np.ndarray) -> np.ndarray:
        """(event, column), in order of time: how each patient with the event differed from those at risk."""
        means = self.sets.mean_over_ties(self.moments(coef).means)
        return self.Z[self.sets.events_in_order] - means

    def score_residuals(self, coef: np.ndarray) -> np.ndarray:
        at = self.moments(coef)
        expected_means = np.column_stack([at.shared_out(mean) for mean in at.means.T])
        residuals = expected_means - self.Z * at.shared_out(1.0)[:, None]
        residuals[self.sets.events_in_order] += self.schoenfeld_residuals(coef)
        return residuals

    def jeffreys_score(self, coef: np.ndarray, covariance: np.ndarray) -> np.ndarray:
        # Half the sum, over risk sets, of the third central moment E[(z - m)' V (z - m) (z - m)], multiplied out.
        at = self.moments(coef)
        row_lengths = (self.Z @ covariance * self.Z).sum(axis=1)
        mean_lengths = at.mean_of(row_lengths[:, None]).ravel()
        turned_means = at.means @ covariance
        turned_by_row = np.column_stack([at.shared_out(column) for column in turned_means.T])
        by_row = row_lengths * at.shared_out(1.0) - 2 * (self.Z * turned_by_row).sum(axis=1)
        by_event = 2 * (turned_means * at.means).sum(axis=1) - mean_lengths
        return (self.Z.T @ by_row + at.means.T @ by_event) / 2


class Moments(NamedTuple):
    """The risk sets of a Cox model, with each row weighted by its relative hazard."""

    sets: RiskSets
    relative: np.ndarray  # each row's
    total: np.ndarray  # of each event's risk set
    means: np.ndarray  # (event, column)

    def mean_of(self, columns: np.ndarray) -> np.ndarray:
        """(event, column): as ``means``, for other columns."""
        _, means = self.sets.totals_and_means(self.relative, columns)
        return means

    def shared_out(self, values: np.ndarray | float) -> np.ndarray:
        """Each row's sum, when one value for each event is divided among those at risk by their hazards."""
        return self.relative * self.sets.exposure(values / self.total)
