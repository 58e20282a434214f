"""What one model gains over another in the same patients, with paired intervals."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from .metrics import Z95, Estimate, Metric, Truth


class Gain(NamedTuple):
    """One measure of two models, and the second less the first."""

    before: float
    after: float
    difference: Metric


@dataclass(repr=False)
class Pair:
    """Two models' risks for patients whom neither has seen."""

    truth: Truth
    before: np.ndarray
    after: np.ndarray

    def _gain(self, before: float, after: float, change: Estimate) -> Gain:
        half = Z95 * self.truth.error(change)
        difference = after - before
        return Gain(before, after, Metric(difference, difference - half, difference + half))

    def auc(self) -> Gain:
        """With DeLong's paired interval."""
        before = self.truth.delong(self.before)
        after = self.truth.delong(self.after)
        return self._gain(before.value, after.value, after.less(before))

    def brier(self) -> Gain:
        before = self.truth.squared_error(self.before)
        after = self.truth.squared_error(self.after)
        return self._gain(before.value, after.value, after.less(before))

    def net_benefit(self, threshold: float) -> Gain:
        y = self.truth.y
        worth_of_treating = y - (1 - y) * threshold / (1 - threshold)
        newly_treated = 1.0 * (self.after >= threshold) - (self.before >= threshold)
        (before,) = self.truth.net_benefit(self.before, np.array([threshold]))
        (after,) = self.truth.net_benefit(self.after, np.array([threshold]))
        return self._gain(before, after, self.truth.average(newly_treated * worth_of_treating))
