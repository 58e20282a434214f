"""Cox regression with Efron's ties, for refitting in folds and permutations.

lifelines fits the tables that readers see, and is the check on this. It is too slow to call a thousand times.
"""

from __future__ import annotations

import numpy as np

from .newton import Fit, minimise


class RiskSets:
    """Who is at risk at each event. Tied events leave the risk set a fraction at a time, as Efron proposed."""

    def __init__(self, time: np.ndarray, event: np.ndarray) -> None:
        self.event = event.astype(bool)
        self.times, tied = np.unique(time[self.event], return_counts=True)
        self.reached = np.searchsorted(self.times, time, "right")  # how many event times each row is at risk for
        self.step = np.repeat(np.arange(len(tied)), tied)  # the time of each event, in order
        self.gone = (np.arange(len(self.step)) - (tied.cumsum() - tied)[self.step]) / tied[self.step]
        self._latest_first = np.argsort(-time, kind="stable")
        self._at_risk = len(time) - np.searchsorted(np.sort(time), self.times)
        self._events_in_order = np.flatnonzero(self.event)[np.argsort(time[self.event], kind="stable")]
        self._starts = tied.cumsum() - tied

    def totals(self, values: np.ndarray) -> np.ndarray:
        """(event, column): the sums of a (row, column) matrix over each event's risk set."""
        at_risk = values[self._latest_first].cumsum(axis=0)[self._at_risk - 1]
        leaving = np.add.reduceat(values[self._events_in_order], self._starts)
        return at_risk[self.step] - self.gone[:, None] * leaving[self.step]

    def exposure(self, values: np.ndarray) -> np.ndarray:
        """For each row, the sum of one value per event, over the events at which it was at risk."""
        by_time = np.bincount(self.step, values)
        missed = np.bincount(self.step, values * self.gone)
        return np.r_[0, by_time.cumsum()][self.reached] - self.event * np.r_[0, missed][self.reached]

    def baseline(self, relative: np.ndarray) -> np.ndarray:
        """The hazard at each of ``times`` for a relative risk of one."""
        return np.bincount(self.step, 1 / self.totals(relative[:, None]).ravel())


def fit_cox(Z: np.ndarray, sets: RiskSets, penalty: float = 1e-9, start: np.ndarray | None = None) -> Fit:
    """Minimise minus the partial log likelihood, plus ``penalty * coef**2 / 2``."""

    def log_relative(coef: np.ndarray) -> np.ndarray:
        eta = Z @ coef
        return np.maximum(eta - eta.max(), -300)

    def loss(coef: np.ndarray) -> float:
        eta = log_relative(coef)
        return np.log(sets.totals(np.exp(eta)[:, None])).sum() - eta[sets.event].sum()

    def derivatives(coef: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        relative = np.exp(log_relative(coef))[:, None]
        total = sets.totals(relative)
        means = sets.totals(relative * Z) / total
        expected = relative.ravel() * sets.exposure(1 / total.ravel())
        root = Z * np.sqrt(np.maximum(expected, 0))[:, None]
        return Z.T @ (sets.event - expected), root.T @ root - means.T @ means

    return minimise(loss, derivatives, np.full(Z.shape[1], penalty), start)


def score_residuals(x: np.ndarray, sets: RiskSets, slope: float) -> np.ndarray:
    """Each row's share of the score of a model with one term, from which a sandwich variance is made."""
    relative = np.exp(np.maximum(slope * x - (slope * x).max(), -300))
    total, weighted = sets.totals(np.column_stack([relative, relative * x])).T
    mean = weighted / total
    mean_at_own_time = np.r_[0, np.bincount(sets.step, mean) / np.bincount(sets.step)][sets.reached]
    expected = relative * (x * sets.exposure(1 / total) - sets.exposure(mean / total))
    return sets.event * (x - mean_at_own_time) - expected
