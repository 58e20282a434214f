"""How good a set of risks is, with 95% intervals.

Risks and calls have a row for each repeat of cross-validation, or just one. An estimate is the mean over
repeats. Its interval comes from each patient's influence on that mean, so repeats never pass for extra
patients; rows of one group count as one patient, and censoring weights are taken as known.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np
from scipy.special import expit, logit

from .logistic import fit_logistic, with_intercept
from .ranking import weight_below

Z95 = 1.959964


class Metric(NamedTuple):
    estimate: float
    low: float
    high: float


class Estimate(NamedTuple):
    """An estimate with each row's influence on it. The norm of the influences is its standard error."""

    value: float
    influence: np.ndarray


def log_odds(risk: np.ndarray) -> np.ndarray:
    return logit(np.clip(risk, 1e-12, 1 - 1e-12))


def auc(y: np.ndarray, score: np.ndarray, weight: np.ndarray | None = None) -> float:
    """The area under the ROC curve, or NaN where a class is absent."""
    if weight is None:
        weight = np.ones(len(y))
    case = y == 1
    pairs = weight[case].sum() * weight[~case].sum()
    if not pairs:
        return np.nan
    return weight[case] @ weight_below(score[case], score[~case], weight[~case]) / pairs


def mcc(tp: np.ndarray, fn: np.ndarray, tn: np.ndarray, fp: np.ndarray) -> np.ndarray:
    """Matthews' correlation, taken as zero where a margin of the table is empty."""
    return (tp * tn - fp * fn) / np.sqrt(np.maximum(1.0 * (tp + fp) * (tp + fn) * (tn + fp) * (tn + fn), 1e-300))


def f1(tp: np.ndarray, fn: np.ndarray, tn: np.ndarray, fp: np.ndarray) -> np.ndarray:
    return 2 * tp / (2 * tp + fn + fp)


def wilson(share: float, n: float) -> Metric:
    """Wilson's interval for a proportion."""
    centre = share + Z95**2 / (2 * n)
    half = Z95 * np.sqrt(max(share * (1 - share), 0) / n + (Z95 / (2 * n)) ** 2)
    low, high = np.clip(np.array([centre - half, centre + half]) / (1 + Z95**2 / n), 0, 1)
    return Metric(share, low, high)


@dataclass
class Truth:
    """Observed outcomes, against which risks are scored. A metric that cannot be estimated is None.

    The AUC compares only rows of the same fold, as their risks come from the same fitted model.
    """

    y: np.ndarray
    weight: np.ndarray  # zero for a patient who was censored before the outcome was known
    groups: np.ndarray
    folds: np.ndarray
    blocks: bool = field(default=False, kw_only=True)  # the folds are centres or periods, and not drawn at random

    @staticmethod
    def of(y: np.ndarray, weight: np.ndarray | None = None, groups: np.ndarray | None = None) -> Truth:
        """The truth of one sample, with weights of one and a patient to each row unless told otherwise."""
        if weight is None:
            weight = np.ones(len(y))
        if groups is None:
            groups = np.arange(len(y))
        return Truth(np.asarray(y, float), weight, groups, np.zeros(len(y)))

    def __getitem__(self, rows: np.ndarray) -> Truth:
        arrays = {name: value for name, value in vars(self).items() if isinstance(value, np.ndarray)}
        by_row: dict[str, Any] = {name: value[..., rows] for name, value in arrays.items()}
        return replace(self, **by_row)

    def subgroup(self, rows: np.ndarray) -> Truth:
        """Some of the patients, as a cohort of their own."""
        return self[rows]

    @property
    def both_classes(self) -> bool:
        return bool(self.weight @ self.y > 0 and self.weight @ (1 - self.y) > 0)

    @property
    def fewer_class(self) -> int:
        """The number of patients with the outcome or known to be without it, whichever is less."""
        known = self.y[self.weight > 0]
        return int(min(known.sum(), (1 - known).sum()))

    # Intervals

    def _patients(self, weight: np.ndarray) -> float:
        """How many independent patients these weights are worth."""
        return weight.sum() ** 2 / (np.bincount(self.groups, weight) ** 2).sum()

    def error(self, estimate: Estimate) -> float:
        return float(np.linalg.norm(np.bincount(self.groups, estimate.influence)))

    def _normal(self, estimate: Estimate, low: float = -np.inf, high: float = np.inf) -> Metric:
        half = Z95 * self.error(estimate)
        return Metric(estimate.value, max(estimate.value - half, low), min(estimate.value + half, high))

    def _share_of_pairs(self, estimate: Estimate) -> Metric | None:
        """An interval on the logit scale."""
        share = estimate.value
        if np.isnan(share):
            return None
        if not self.error(estimate) > 1e-9 or not 1e-9 < share < 1 - 1e-9:
            return self.without_spread(share)
        half = Z95 * self.error(estimate) / (share * (1 - share))
        return Metric(share, expit(logit(share) - half), expit(logit(share) + half))

    def without_spread(self, estimate: float) -> Metric:
        """For a perfect score, whose usual interval has no width: Wilson's, on the smaller class."""
        return wilson(estimate, min(self._patients(self.weight * side) for side in (self.y, 1 - self.y)))

    # Means

    def average(self, values: np.ndarray, weight: np.ndarray) -> Estimate:
        """The weighted mean over patients of their means over repeats."""
        each = np.atleast_2d(values).mean(axis=0)
        share = weight / weight.sum()
        return Estimate(share @ each, share * (each - share @ each))

    def mean(self, values: np.ndarray) -> Metric:
        """The weighted mean of something between 0 and 1."""
        return self._normal(self.average(values, self.weight), 0.0, 1.0)

    def mean_risk(self, risk: np.ndarray) -> Metric:
        """Over all patients, the censored included."""
        return self._normal(self.average(risk, np.ones(len(self.y))), 0.0, 1.0)

    def proportion(self, hits: np.ndarray, among: np.ndarray) -> Metric | None:
        base = self.weight * np.atleast_2d(among).mean(axis=0)
        if not base.sum():
            return None
        top = self.weight @ np.atleast_2d(hits * among).mean(axis=0)
        return wilson(top / base.sum(), min(self._patients(base), base.sum()))

    def scaled_brier(self, risk: np.ndarray) -> Metric | None:
        """The share of the Brier score of the observed risk that the model removes."""
        if not self.both_classes:
            return None
        model = self.average((risk - self.y) ** 2, self.weight)
        observed = self.average(self.y, self.weight)
        null = self.average((observed.value - self.y) ** 2, self.weight)
        ratio = model.value / null.value
        return self._normal(Estimate(1 - ratio, (ratio * null.influence - model.influence) / null.value), high=1.0)

    def observed_expected(self, risk: np.ndarray) -> Metric | None:
        """The observed risk over the mean predicted risk, with an interval on the log scale."""
        observed = self.average(self.y, self.weight)
        expected = self.average(risk, np.ones(len(self.y)))
        if not self.both_classes or expected.value < 1e-9:
            return None
        influence = observed.influence / observed.value - expected.influence / expected.value
        return Metric(*np.exp(self._normal(Estimate(np.log(observed.value / expected.value), influence))))

    # Discrimination

    def _repeats(self, risk: np.ndarray) -> Iterator[tuple[np.ndarray, list[np.ndarray]]]:
        """Each repeat's risks, with the rows of each of its folds."""
        risk = np.atleast_2d(risk)
        for risks, folds in zip(risk, np.broadcast_to(self.folds, risk.shape)):
            yield risks, [folds == fold for fold in np.unique(folds)]

    def delong(self, risk: np.ndarray) -> Estimate:
        """The AUC, with the influences that give DeLong's standard error."""
        case = self.y == 1
        weight = self.weight
        won = np.zeros(len(case))
        met = np.zeros(len(case))
        for risks, folds in self._repeats(risk):
            for rows in folds:
                cases = rows & case
                controls = rows & ~case
                met += cases * weight[controls].sum() + controls * weight[cases].sum()
                won[cases] += weight_below(risks[cases], risks[controls], weight[controls])
                won[controls] += weight_below(-risks[controls], -risks[cases], weight[cases])
        pairs = weight @ met or np.nan
        area = np.minimum(weight @ won / pairs, 1.0)
        class_size = np.where(case, case.sum(), (~case).sum())
        small_sample = np.sqrt(class_size / np.maximum(class_size - 1, 1))
        return Estimate(area, 2 * weight * (won - area * met) / pairs * small_sample)

    def auc(self, risk: np.ndarray) -> Metric | None:
        """The chance that a patient with the outcome has a higher risk than one without."""
        if not self.both_classes:
            return None
        return self._share_of_pairs(self.delong(risk))

    # Calibration

    def _mean_over_repeats(self, estimates: list[Estimate]) -> Metric:
        values, influences = zip(*estimates)
        return self._normal(Estimate(float(np.mean(values)), np.mean(influences, axis=0)))

    def _last_coefficient(self, Z: np.ndarray, offset: float | np.ndarray = 0.0) -> Estimate:
        fit = fit_logistic(Z, self.y, self.weight, offset=offset)
        residual = self.weight * (self.y - expit(Z @ fit.coef + offset))
        return Estimate(fit.coef[-1], Z @ np.linalg.inv(fit.hessian)[-1] * residual)

    def calibration_intercept(self, risk: np.ndarray) -> Metric | None:
        """With the slope held at one."""
        if not self.both_classes:
            return None
        ones = np.ones((len(self.y), 1))
        return self._mean_over_repeats([self._last_coefficient(ones, row) for row in np.atleast_2d(log_odds(risk))])

    def _linear_predictor(self, risk: np.ndarray) -> np.ndarray:
        return log_odds(risk)

    def _slope(self, score: np.ndarray) -> Estimate:
        return self._last_coefficient(with_intercept(score))

    def calibration_slope(self, risk: np.ndarray) -> Metric | None:
        """Scores are centred within each random fold first, so that differences between refits do not count.

        Centres and periods are left as they are: their mean scores differ because their patients do.
        """
        if not self.both_classes:
            return None
        estimates = []
        for score, folds in self._repeats(self._linear_predictor(risk)):
            for rows in [] if self.blocks else folds:
                score[rows] -= score[rows].mean()
            separated = abs(auc(self.y, score, self.weight) - 0.5) > 0.5 - 1e-9
            if np.ptp(score) < 1e-9 or separated:
                return None
            estimates.append(self._slope(score))
        return self._mean_over_repeats(estimates)

    def calibration_curve(self, risk: np.ndarray) -> tuple[np.ndarray, Metric]:
        """Observed against predicted risk: a three-knot natural spline in the log odds, with its band."""
        score = log_odds(np.clip(np.atleast_2d(risk), 1e-3, 1 - 1e-3))
        first, a, b, c, last = np.quantile(score, [0.02, 0.1, 0.5, 0.9, 0.98])
        grid = np.linspace(first, last, 60)

        def basis(x: np.ndarray) -> np.ndarray:
            past_a, past_b, past_c = (np.maximum(x - knot, 0) ** 3 for knot in (a, b, c))
            bend = (c - b) * past_a - (c - a) * past_b + (b - a) * past_c
            return np.column_stack([np.ones(len(x)), x - b, bend / max(c - a, 1e-3) ** 3])

        repeats = len(score)
        weight = self.weight * self._patients(self.weight) / self.weight.sum() / repeats
        faint_ridge = np.array([1e-6, 1e-4, 1e-2])
        fit = fit_logistic(basis(score.ravel()), np.tile(self.y, repeats), np.tile(weight, repeats), faint_ridge)
        on_grid = basis(grid)
        middle = on_grid @ fit.coef
        half = Z95 * np.sqrt(((on_grid @ np.linalg.inv(fit.hessian)) * on_grid).sum(axis=1))
        return expit(grid), Metric(expit(middle), expit(middle - half), expit(middle + half))

    # Calls and decisions

    def _cells(self, called: np.ndarray) -> np.ndarray:
        """Each row's share in the true positives, false negatives, true negatives and false positives."""
        yes = np.atleast_2d(called).mean(axis=0)
        return np.array([self.y * yes, self.y * (1 - yes), (1 - self.y) * (1 - yes), (1 - self.y) * yes])

    def counts(self, called: np.ndarray) -> dict[str, int]:
        totals = np.rint(self._cells(called) @ self.weight).astype(int).tolist()
        return dict(zip(("tp", "fn", "tn", "fp"), totals))

    def _of_table(self, measure: Callable[..., np.ndarray], called: np.ndarray, low: float) -> Metric | None:
        """The delta method, for a measure of the 2 x 2 table."""
        if not self.both_classes or not 0 < called.mean() < 1:
            return None
        cells = self._cells(called)
        table = cells @ self.weight
        value = float(measure(*table))
        if value > 1 - 1e-9:
            return self.without_spread(1.0)
        gradient = (measure(*(table[:, None] + 1e-6 * np.eye(4))) - value) / 1e-6
        return self._normal(Estimate(value, self.weight * (gradient @ cells)), low, 1.0)

    def _risk_among(self, rows: np.ndarray) -> float:
        return self.weight[rows] @ self.y[rows] / self.weight[rows].sum() if self.weight[rows].any() else 0.0

    def net_benefit(self, risk: np.ndarray, thresholds: np.ndarray) -> np.ndarray:
        """True positives less false positives per patient, the latter weighed by the odds of each threshold."""

        def benefit(risks: np.ndarray, threshold: float) -> float:
            treated = risks >= threshold
            events = self._risk_among(treated)
            return treated.mean() * (events - (1 - events) * threshold / (1 - threshold))

        return np.mean([[benefit(risks, each) for each in thresholds] for risks in np.atleast_2d(risk)], axis=0)

    def performance(self, risk: np.ndarray, called: np.ndarray) -> dict[str, Metric | None]:
        """Every measure, under its name in results.json."""
        y = self.y
        called = np.asarray(called, float)
        metrics = {
            "auc": self.auc(risk),
            "brier": self.mean((risk - y) ** 2),
            "scaled_brier": self.scaled_brier(risk),
            "mean_risk": self.mean_risk(risk),
            "observed_expected": self.observed_expected(risk),
            "calibration_intercept": self.calibration_intercept(risk),
            "calibration_slope": self.calibration_slope(risk),
            "accuracy": self.proportion(called == y, np.ones(len(y))),
            "sensitivity": self.proportion(called, y),
            "specificity": self.proportion(1 - called, 1 - y),
            "ppv": self.proportion(y, called),
            "npv": self.proportion(1 - y, 1 - called),
            "f1": self._of_table(f1, called, 0),
            "mcc": self._of_table(mcc, called, -1),
        }
        if not self.both_classes:  # they would be 0 or 1 whatever the model did
            metrics |= {"ppv": None, "npv": None}
        return metrics
