"""How good a set of risks is, with 95% intervals.

Risks and calls have a row for each repeat of cross-validation, or just one. An estimate is the mean over
repeats. Its interval comes from each patient's influence on that mean, so repeats never pass for extra
patients; rows of one group count as one patient, and censoring weights are taken as known.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import expit, logit

from .logistic import fit_logistic, with_intercept

Z95 = 1.959964


class Metric(NamedTuple):
    estimate: float
    low: float
    high: float


def log_odds(risk: np.ndarray) -> np.ndarray:
    return logit(np.clip(risk, 1e-12, 1 - 1e-12))


def weight_below(scores: np.ndarray, others: np.ndarray, weight: np.ndarray) -> np.ndarray:
    """For each score, the weight of the ``others`` under it, ties counting half. Weights may be stacked."""
    order = np.argsort(others)
    running = np.zeros((*weight.shape[:-1], len(others) + 1))
    np.cumsum(weight[..., order], axis=-1, out=running[..., 1:])
    left, right = (np.searchsorted(others[order], scores, "left"), np.searchsorted(others[order], scores, "right"))
    return (running[..., left] + running[..., right]) / 2


def auc(y: np.ndarray, score: np.ndarray, weight: np.ndarray | None = None) -> float:
    """The area under the ROC curve, or NaN where a class is absent."""
    w, case = np.ones(len(y)) if weight is None else weight, y == 1
    pairs = w[case].sum() * w[~case].sum()
    return w[case] @ weight_below(score[case], score[~case], w[~case]) / pairs if pairs else np.nan


def mcc(tp: np.ndarray, fn: np.ndarray, tn: np.ndarray, fp: np.ndarray) -> np.ndarray:
    """Matthews' correlation, taken as zero where a margin of the table is empty."""
    return (tp * tn - fp * fn) / np.sqrt(np.maximum(1.0 * (tp + fp) * (tp + fn) * (tn + fp) * (tn + fn), 1e-300))


def wilson(share: float, n: float) -> Metric:
    centre, half = (share + Z95**2 / (2 * n), Z95 * np.sqrt(max(share * (1 - share), 0) / n + (Z95 / (2 * n)) ** 2))
    return Metric(share, *np.clip(np.array([centre - half, centre + half]) / (1 + Z95**2 / n), 0, 1))


@dataclass
class Truth:
    """Observed outcomes, against which risks are scored. A metric that cannot be estimated is None.

    The AUC compares only rows of the same fold, as their risks come from the same fitted model.
    """

    y: np.ndarray
    weight: np.ndarray
    groups: np.ndarray
    folds: np.ndarray

    @classmethod
    def of(cls, y: np.ndarray, weight: np.ndarray | None = None, groups: np.ndarray | None = None) -> Truth:
        weight = np.ones(len(y)) if weight is None else weight
        return cls(np.asarray(y, float), weight, np.arange(len(y)) if groups is None else groups, np.zeros(len(y)))

    def __getitem__(self, rows: np.ndarray) -> Truth:
        return Truth(self.y[rows], self.weight[rows], self.groups[rows], self.folds[..., rows])

    @property
    def both_classes(self) -> bool:
        return bool(self.weight @ self.y > 0 and self.weight @ (1 - self.y) > 0)

    def _patients(self, weight: np.ndarray) -> float:
        return weight.sum() ** 2 / (np.bincount(self.groups, weight) ** 2).sum()

    def _error(self, influence: np.ndarray) -> float:
        return float(np.linalg.norm(np.bincount(self.groups, influence)))

    def _normal(self, estimate: float, influence: np.ndarray, low: float = -np.inf, high: float = np.inf) -> Metric:
        half = Z95 * self._error(influence)
        return Metric(estimate, max(estimate - half, low), min(estimate + half, high))

    def mean(self, values: np.ndarray, low: float = 0.0, high: float = 1.0) -> Metric:
        each, share = np.atleast_2d(values).mean(axis=0), self.weight / self.weight.sum()
        return self._normal(share @ each, share * (each - share @ each), low, high)

    def proportion(self, hits: np.ndarray, among: np.ndarray) -> Metric | None:
        """Wilson's interval."""
        base = self.weight * np.atleast_2d(among).mean(axis=0)
        top = self.weight @ np.atleast_2d(hits * among).mean(axis=0)
        return wilson(top / base.sum(), min(self._patients(base), base.sum())) if base.sum() else None

    def _repeats(self, risk: np.ndarray) -> list[tuple[np.ndarray, list[np.ndarray]]]:
        """Each repeat's risks, with the rows of each of its folds."""
        risk = np.atleast_2d(risk)
        return [
            (r, [folds == f for f in np.unique(folds)])
            for r, folds in zip(risk, np.broadcast_to(self.folds, risk.shape))
        ]

    def delong(self, risk: np.ndarray) -> tuple[float, np.ndarray]:
        """The AUC and each row's influence on it, whose norm is DeLong's standard error."""
        case, (won, met), w = self.y == 1, np.zeros((2, len(self.y))), self.weight
        for r, folds in self._repeats(risk):
            for cases, controls in ((rows & case, rows & ~case) for rows in folds):
                met += cases * w[controls].sum() + controls * w[cases].sum()
                won[cases] += weight_below(r[cases], r[controls], w[controls])
                won[controls] += weight_below(-r[controls], -r[cases], w[cases])
        pairs, size = w @ met or np.nan, np.where(case, case.sum(), (~case).sum())
        area = np.minimum(w @ won / pairs, 1.0)
        return area, 2 * w * (won - area * met) / pairs * np.sqrt(size / np.maximum(size - 1, 1))

    def without_spread(self, estimate: float) -> Metric:
        """For a perfect score, whose usual interval has no width: Wilson's, on the smaller class."""
        return wilson(estimate, min(self._patients(self.weight * side) for side in (self.y, 1 - self.y)))

    def auc(self, risk: np.ndarray) -> Metric | None:
        """DeLong's interval, on the logit scale."""
        if not self.both_classes:
            return None
        area, influence = self.delong(risk)
        if not self._error(influence) > 1e-9:
            return None if np.isnan(area) else self.without_spread(area)
        half = Z95 * self._error(influence) / (area * (1 - area))
        return Metric(area, expit(logit(area) - half), expit(logit(area) + half))

    def auc_difference(self, risk: np.ndarray, other: np.ndarray) -> Metric:
        (ours, influence), (theirs, their_influence) = self.delong(risk), self.delong(other)
        return self._normal(ours - theirs, influence - their_influence, -1, 1)

    def calibration(self, risk: np.ndarray, slope: bool) -> Metric | None:
        """The calibration slope, or else the intercept with the slope held at one. Sandwich intervals."""
        estimates, influences = [], []
        if not self.both_classes:
            return None
        for score, folds in self._repeats(log_odds(risk)):
            for rows in folds if slope else ():
                score[rows] -= np.average(score[rows], weights=self.weight[rows])
            if slope and (np.ptp(score) < 1e-9 or abs(auc(self.y, score, self.weight) - 0.5) > 0.5 - 1e-9):
                return None
            Z, offset = (with_intercept(score), 0.0) if slope else (np.ones((len(score), 1)), score)
            coef, hessian, _ = fit_logistic(Z, self.y, self.weight, offset=offset)
            estimates.append(coef[-1])
            influences.append(Z @ np.linalg.inv(hessian)[-1] * self.weight * (self.y - expit(Z @ coef + offset)))
        return self._normal(float(np.mean(estimates)), np.mean(influences, axis=0))

    def _cells(self, called: np.ndarray) -> np.ndarray:
        yes = np.atleast_2d(called).mean(axis=0)
        return np.array([self.y * yes, self.y * (1 - yes), (1 - self.y) * (1 - yes), (1 - self.y) * yes])

    def counts(self, called: np.ndarray) -> dict[str, int]:
        return dict(zip(("tp", "fn", "tn", "fp"), np.rint(self._cells(called) @ self.weight).astype(int).tolist()))

    def _of_table(self, measure: Callable[..., np.ndarray], called: np.ndarray, low: float) -> Metric:
        """The delta method, for a measure of the 2 x 2 table."""
        cells = self._cells(called)
        table = cells @ self.weight
        gradient = (measure(*(table[:, None] + 1e-6 * np.eye(4))) - measure(*table)) / 1e-6
        if measure(*table) > 1 - 1e-9:
            return self.without_spread(1.0)
        return self._normal(float(measure(*table)), self.weight * (gradient @ cells), low, 1.0)

    def performance(self, risk: np.ndarray, called: np.ndarray) -> dict[str, Metric | None]:
        y, called = self.y, np.asarray(called, float)
        varied = self.both_classes and 0 < called.mean() < 1
        return {
            "auc": self.auc(risk),
            "brier": self.mean((risk - y) ** 2),
            "calibration_intercept": self.calibration(risk, slope=False),
            "calibration_slope": self.calibration(risk, slope=True),
            "accuracy": self.proportion(called == y, np.ones(len(y))),
            "sensitivity": self.proportion(called, y),
            "specificity": self.proportion(1 - called, 1 - y),
            "ppv": self.proportion(y, called) if self.both_classes else None,
            "npv": self.proportion(1 - y, 1 - called) if self.both_classes else None,
            "f1": self._of_table(lambda tp, fn, tn, fp: 2 * tp / (2 * tp + fn + fp), called, 0) if varied else None,
            "mcc": self._of_table(mcc, called, -1) if varied else None,
        }

    def net_benefit(self, risk: np.ndarray, thresholds: np.ndarray) -> np.ndarray:
        share = self.weight / self.weight.sum()
        treated = (np.atleast_2d(risk >= t).mean(axis=0) * share for t in thresholds)
        return np.array([rows @ (self.y - (1 - self.y) * t / (1 - t)) for rows, t in zip(treated, thresholds)])

    def calibration_curve(self, risk: np.ndarray) -> tuple[np.ndarray, Metric]:
        """Observed against predicted risk: a three-knot natural spline in the log odds, with its band."""
        score = log_odds(np.clip(np.atleast_2d(risk), 1e-3, 1 - 1e-3))
        first, a, b, c, last = np.quantile(score, [0.02, 0.1, 0.5, 0.9, 0.98])
        grid = np.linspace(first, last, 60)

        def basis(x: np.ndarray) -> np.ndarray:
            cubes = [np.maximum(x - knot, 0) ** 3 for knot in (a, b, c)]
            bend = (c - b) * cubes[0] - (c - a) * cubes[1] + (b - a) * cubes[2]
            return np.column_stack([np.ones(len(x)), x - b, bend / max(c - a, 1e-3) ** 3])

        weight = self.weight * self._patients(self.weight) / self.weight.sum() / len(score)
        y, weight = np.tile(self.y, len(score)), np.tile(weight, len(score))
        coef, hessian, _ = fit_logistic(basis(score.ravel()), y, weight, np.array([1e-6, 1e-4, 1e-2]))
        B = basis(grid)
        half = Z95 * np.sqrt(((B @ np.linalg.inv(hessian)) * B).sum(axis=1))
        return expit(grid), Metric(expit(B @ coef), expit(B @ coef - half), expit(B @ coef + half))
