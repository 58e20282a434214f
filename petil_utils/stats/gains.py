"""What one model gains over another in the same patients, with paired intervals."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit

from .comparison import Scores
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

    def _half_width(self, changes: np.ndarray) -> float:
        """Of the interval for the weighted mean of each patient's change."""
        return Z95 * self.truth.error(self.truth.average(changes, self.truth.weight))

    def auc(self) -> Gain:
        """With DeLong's paired interval."""
        before = self.truth.delong(self.before)
        after = self.truth.delong(self.after)
        error = self.truth.error(Estimate(after.value - before.value, after.influence - before.influence))
        return _gain(before.value, after.value, Z95 * error)

    def brier(self) -> Gain:
        before = (self.before - self.truth.y) ** 2
        after = (self.after - self.truth.y) ** 2
        half = self._half_width(after - before)
        return _gain(self.truth.mean(before).estimate, self.truth.mean(after).estimate, half)

    def net_benefit(self, threshold: float) -> Gain:
        y = self.truth.y
        worth_of_treating = y - (1 - y) * threshold / (1 - threshold)
        newly_treated = 1.0 * (self.after >= threshold) - (self.before >= threshold)
        (before,) = self.truth.net_benefit(self.before, np.array([threshold]))
        (after,) = self.truth.net_benefit(self.after, np.array([threshold]))
        return _gain(before, after, self._half_width(newly_treated * worth_of_treating))


class HeldOutPair(Pair):
    """Two candidates on shared folds. Random folds get Nadeau and Bengio's interval, as differences in AUC do."""

    def __init__(self, scores: Scores, before: str, after: str) -> None:
        super().__init__(scores.truth, scores.risk(before), scores.risk(after))
        self.scores = scores
        self.names = before, after

    def _half_width(self, changes: np.ndarray) -> float:
        if self.scores.blocks:
            return super()._half_width(changes)
        fold = self.truth.folds.ravel()
        weight = np.broadcast_to(self.truth.weight, changes.shape).ravel()
        totals = np.bincount(fold, weight)
        by_fold = np.bincount(fold, weight * changes.ravel())[totals > 0] / totals[totals > 0]
        variance = by_fold.var(ddof=1) * (1 / len(by_fold) + self.scores.overlap)
        return stdtrit(len(by_fold) - 1, 0.975) * np.sqrt(variance)

    def auc(self) -> Gain:
        before, after = self.names
        difference = self.scores.difference(after, before)
        return Gain(self.scores.auc(before).estimate, self.scores.auc(after).estimate, difference)


def _gain(before: float, after: float, half: float) -> Gain:
    difference = after - before
    return Gain(before, after, Metric(difference, difference - half, difference + half))
