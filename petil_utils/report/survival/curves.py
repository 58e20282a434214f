"""One form for a Kaplan-Meier curve and a cumulative incidence, so that both are drawn and read alike."""

from dataclasses import dataclass

import numpy as np
from lifelines import KaplanMeierFitter

from ...disclosure import rule
from ...stats.metrics import Metric
from .follow_up import FollowUp


def merged_steps(years: np.ndarray, event: np.ndarray) -> np.ndarray:
    """The times at which a curve may be drawn under `min_cell`. Straight lines join them."""
    rule().has_rounded = True
    return np.array(rule().shown_times(years, event, np.unique(years[event])))


@dataclass(frozen=True, repr=False)
class Curve:
    """A step function from time zero, with its 95% band.

    It is ``complete`` if nobody was censored at its last time, so that it would never have moved again.
    """

    times: np.ndarray
    estimate: np.ndarray
    low: np.ndarray
    high: np.ndarray
    is_survival: bool
    complete: bool

    @classmethod
    def of_survival(cls, fitter: KaplanMeierFitter) -> Curve:
        """The curve of a fitted Kaplan-Meier estimator."""
        survival = fitter.survival_function_.iloc[:, 0].to_numpy()
        low, high = fitter.confidence_interval_.to_numpy().T
        return cls(fitter.timeline, survival, low, high, is_survival=True, complete=survival[-1] == 0)

    @classmethod
    def of_incidence(cls, patients: FollowUp, times: np.ndarray, incidence: Metric) -> Curve:
        """The curve of these patients' cumulative incidence, estimated at ``times``."""
        estimate, low, high = np.asarray(incidence)
        followed_longest = patients.years == patients.years.max()
        complete = not patients.censored[followed_longest].any()
        return cls(times, estimate, low, high, is_survival=False, complete=complete)

    def as_shown(self, patients: FollowUp) -> Curve:
        """For drawing. Under `min_cell` its points are several events apart, and it ends while enough are at risk."""
        if not rule().applies:
            return self
        times = merged_steps(patients.years.to_numpy(), patients.event.to_numpy())
        steps = np.searchsorted(self.times, times, "right") - 1
        heights = (np.r_[float(self.is_survival), each[steps]] for each in (self.estimate, self.low, self.high))
        estimate, low, high = heights
        return Curve(np.r_[0, times], estimate, low, high, self.is_survival, complete=False)

    def at(self, years: float) -> Metric | None:
        """The curve's height with its interval, or None if nobody was followed for so long."""
        if years > self.times[-1] and not self.complete:
            return None
        step = np.searchsorted(self.times, years, "right") - 1
        return Metric(self.estimate[step], self.low[step], self.high[step])

    def risk_at(self, years: float) -> Metric | None:
        """The chance of having had the event, whichever way the curve runs."""
        height = self.at(years)
        if height is None or not self.is_survival:
            return height
        return Metric(1 - height.estimate, 1 - height.high, 1 - height.low)

    def restricted_mean(self, years: float) -> float | None:
        """The area under a survival curve up to a time, or None if nobody was followed for so long."""
        if self.at(years) is None:
            return None
        widths = np.diff(np.minimum(self.times, years), append=years)
        return float(widths @ self.estimate)
