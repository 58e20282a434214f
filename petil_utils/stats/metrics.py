"""How good a set of risks is, with 95% intervals.

Risks and calls have a row for each repeat of cross-validation, or just one. An estimate is the mean over
repeats. Its interval comes from each patient's influence on that mean, so repeats never pass for extra
patients, and rows of one group count as one patient.

In cross-validation a patient also counts a second time, by teaching the models that are scored on the others. If
two patients happen to agree, each makes the other look well predicted. So the part of a measure's variance that
comes from noise in the fitted models is really twice what the influences show, and ``Truth.instability`` adds it.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np
from scipy.special import expit, logit

from .logistic import Logistic, with_intercept
from .newton import FAINT, minimise
from .ranking import weight_below
from .splines import cubic_parts

Z95 = 1.959964
WIDEST_SLOPE = 6.0  # an interval wider than this means that the risks hardly vary, and their slope says nothing

# Of the cells (tp, fn, tn, fp), those in each proportion's numerator, and those in its denominator.
PROPORTIONS = {
    "accuracy": ([0, 2], [0, 1, 2, 3]),
    "sensitivity": ([0], [0, 1]),
    "specificity": ([2], [2, 3]),
    "ppv": ([0], [0, 3]),
    "npv": ([2], [1, 2]),
}


class Metric(NamedTuple):
    estimate: float
    low: float
    high: float


class Estimate(NamedTuple):
    """An estimate with each row's influence on it. The norm of the influences is its standard error."""

    value: float
    influence: np.ndarray
    learned: np.ndarray | None = None  # the part of the influence that links risks to outcomes; by default all of it

    def less(self, other: Estimate) -> Estimate:
        """The difference between two estimates in the same patients."""
        return Estimate(self.value - other.value, self.influence - other.influence)


def _unlearned(value: float, influence: np.ndarray) -> Estimate:
    """An estimate that does not depend on which patient has which risk."""
    return Estimate(value, influence, np.zeros(len(influence)))


def log_odds(risk: np.ndarray) -> np.ndarray:
    return logit(np.clip(risk, 1e-12, 1 - 1e-12))


def log_cumulative_hazard(risk: np.ndarray) -> np.ndarray:
    """The complementary log-log, on which a Cox model is linear."""
    return np.log(-np.log1p(-np.clip(risk, 1e-12, 1 - 1e-12)))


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


def by_chance(tp: np.ndarray, fn: np.ndarray, tn: np.ndarray, fp: np.ndarray) -> list[np.ndarray]:
    """The table with the same margins, in which calls have nothing to do with outcomes."""
    total = tp + fn + tn + fp
    positive = (tp + fp) / total
    return [(tp + fn) * positive, (tp + fn) * (1 - positive), (tn + fp) * (1 - positive), (tn + fp) * positive]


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
    instability: float = field(default=0.0, kw_only=True)  # zero for a model that never saw any of these patients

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
        kept = len(by_row["y"]) / max(len(self.y), 1)  # only pairs of patients who are both kept count twice
        return replace(self, **by_row, instability=self.instability * kept)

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

    def effective_patients(self, weight: np.ndarray) -> float:
        """How many independent patients these weights are worth."""
        return weight.sum() ** 2 / (np.bincount(self.groups, weight) ** 2).sum()

    def error(self, estimate: Estimate) -> float:
        """The standard error."""
        learned = estimate.influence if estimate.learned is None else estimate.learned
        return float(np.sqrt(self._variance(estimate.influence) + self.instability * self._variance(learned)))

    def _variance(self, influence: np.ndarray) -> float:
        by_patient = np.bincount(self.groups, influence)
        return float(by_patient @ by_patient)

    def through_weights(self, influence: np.ndarray) -> np.ndarray:
        """The influences on a weighted estimate, with what each patient does to the weights. Here, nothing."""
        return influence

    def _normal(self, estimate: Estimate, low: float = -np.inf, high: float = np.inf) -> Metric:
        half = Z95 * self.error(estimate)
        return Metric(estimate.value, max(estimate.value - half, low), min(estimate.value + half, high))

    def share_of_pairs(self, estimate: Estimate) -> Metric | None:
        """An interval on the logit scale."""
        share = estimate.value
        if np.isnan(share):
            return None
        if abs(share - 0.5) < 1e-9 and self.error(estimate) < 1e-9:  # everyone has one risk
            return Metric(0.5, 0.5, 0.5)
        if not self.error(estimate) > 1e-9 or not 1e-9 < share < 1 - 1e-9:
            return self.without_spread(share)
        half = Z95 * self.error(estimate) / (share * (1 - share))
        return Metric(share, expit(logit(share) - half), expit(logit(share) + half))

    def without_spread(self, estimate: float) -> Metric:
        """For a perfect score, whose usual interval has no width: Wilson's, on the smaller class."""
        return wilson(estimate, min(self.effective_patients(self.weight * side) for side in (self.y, 1 - self.y)))

    # Means

    def average(self, values: np.ndarray) -> Estimate:
        """The weighted mean over patients of their means over repeats."""
        each = np.atleast_2d(values).mean(axis=0)
        share = self.weight / self.weight.sum()
        return Estimate(share @ each, self.through_weights(share * (each - share @ each)))

    def _expected(self, risk: np.ndarray) -> Estimate:
        each = np.atleast_2d(risk).mean(axis=0)
        return _unlearned(each.mean(), (each - each.mean()) / len(each))

    @property
    def observed(self) -> float:
        """The risk in these patients."""
        return self.average(self.y).value

    def mean_risk(self, risk: np.ndarray) -> Metric:
        """Over all patients, the censored included."""
        return self._normal(self._expected(risk), 0.0, 1.0)

    def squared_error(self, risk: np.ndarray) -> Estimate:
        """The Brier score. What is learned is its difference from that of giving everyone the observed risk."""
        model = self.average((risk - self.y) ** 2)
        return model._replace(learned=model.less(self._null_error()).influence)

    def _null_error(self) -> Estimate:
        return self.average((self.observed - self.y) ** 2)

    def brier(self, risk: np.ndarray) -> Metric:
        return self._normal(self.squared_error(risk), 0.0, 1.0)

    def error_removed(self, risk: np.ndarray) -> Estimate:
        """The scaled Brier score: the share of the Brier score of the observed risk that the model removes."""
        model = self.squared_error(risk)
        null = self._null_error()
        ratio = model.value / null.value
        return Estimate(1 - ratio, (ratio * null.influence - model.influence) / null.value)

    def scaled_brier(self, risk: np.ndarray) -> Metric | None:
        if not self.both_classes:
            return None
        return self._normal(self.error_removed(risk), high=1.0)

    def observed_expected(self, risk: np.ndarray) -> Metric | None:
        """The observed risk over the mean predicted risk, with an interval on the log scale."""
        observed = self.average(self.y)
        expected = self._expected(risk)
        if not self.both_classes or expected.value < 1e-9:
            return None
        influence = observed.influence / observed.value - expected.influence / expected.value
        return Metric(*np.exp(self._normal(_unlearned(np.log(observed.value / expected.value), influence))))

    # Discrimination

    def _repeats(self, risk: np.ndarray) -> Iterator[tuple[np.ndarray, list[np.ndarray]]]:
        """Each repeat's risks, with the row numbers of each of its folds."""
        risk = np.atleast_2d(risk)
        for risks, folds in zip(risk, np.broadcast_to(self.folds, risk.shape)):
            yield risks, [np.flatnonzero(folds == fold) for fold in np.unique(folds)]

    def delong(self, risk: np.ndarray) -> Estimate:
        """The AUC, with the influences that give DeLong's standard error."""
        case = self.y == 1
        weight = self.weight
        won = np.zeros(len(case))
        met = np.zeros(len(case))
        for risks, folds in self._repeats(risk):
            for rows in folds:
                rows = rows[np.argsort(risks[rows])]  # in order, they are counted much more quickly
                cases = rows[case[rows]]
                controls = rows[~case[rows]]
                met[cases] += weight[controls].sum()
                met[controls] += weight[cases].sum()
                won[cases] += weight_below(risks[cases], risks[controls], weight[controls])
                won[controls] += weight_below(-risks[controls], -risks[cases], weight[cases])
        pairs = weight @ met or np.nan
        area = np.minimum(weight @ won / pairs, 1.0)
        class_size = np.where(case, case.sum(), (~case).sum())
        small_sample = np.sqrt(class_size / np.maximum(class_size - 1, 1))
        return Estimate(area, self.through_weights(2 * weight * (won - area * met) / pairs * small_sample))

    def auc(self, risk: np.ndarray) -> Metric | None:
        """The chance that a patient with the outcome has a higher risk than one without."""
        if not self.both_classes:
            return None
        return self.share_of_pairs(self.delong(risk))

    # Calibration

    def _regress(
        self, Z: np.ndarray, offset: np.ndarray | None = None, ridge: Any = FAINT
    ) -> tuple[np.ndarray, np.ndarray]:
        """A logistic model of all repeats at once: its coefficients, and the (row, coefficient) influences.

        ``Z`` has the rows of each repeat in turn.
        """
        repeats = len(Z) // len(self.y)
        likelihood = Logistic(Z, np.tile(self.y, repeats), np.tile(self.weight / repeats, repeats))
        if offset is not None:
            likelihood.offset = offset
        fit = minimise(likelihood, np.broadcast_to(ridge, Z.shape[1]))
        scores = likelihood.score_residuals(fit.coef).reshape(repeats, len(self.y), -1).sum(axis=0)
        influences = np.linalg.solve(fit.hessian, scores.T)
        return fit.coef, np.column_stack([self.through_weights(each) for each in influences])

    def calibration_intercept(self, risk: np.ndarray) -> Metric | None:
        """With the slope held at one."""
        if not self.both_classes:
            return None
        (intercept,), influences = self._regress(np.ones((risk.size, 1)), log_odds(risk).ravel())
        return self._normal(_unlearned(intercept, influences.ravel()))

    def _linear_predictor(self, risk: np.ndarray) -> np.ndarray:
        return log_odds(risk)

    def _slope(self, scores: np.ndarray) -> Estimate:
        """From (repeat, row) scores."""
        (_, slope), influences = self._regress(with_intercept(scores.ravel()))
        return Estimate(slope, influences[:, 1])

    def calibration_slope(self, risk: np.ndarray) -> Metric | None:
        """Scores are centred within each random fold first, so that differences between refits do not count.

        Centres and periods are left as they are: their mean scores differ because their patients do.
        """
        if not self.both_classes:
            return None
        scores = np.atleast_2d(self._linear_predictor(risk))
        for score, folds in self._repeats(scores):
            for rows in [] if self.blocks else folds:
                score[rows] -= score[rows].mean()
        repeats = len(scores)
        separated = abs(auc(np.tile(self.y, repeats), scores.ravel(), np.tile(self.weight, repeats)) - 0.5) > 0.5 - 1e-9
        if scores.std() < 1e-9 or separated:
            return None
        slope = self._normal(self._slope(scores))
        return slope if slope.high - slope.low < WIDEST_SLOPE else None

    def calibration_curve(self, risk: np.ndarray) -> tuple[np.ndarray, Metric]:
        """Observed against predicted risk: a three-knot natural spline in the log odds, with its pointwise band."""
        score = log_odds(np.clip(risk, 1e-3, 1 - 1e-3)).ravel()
        first, a, b, c, last = np.quantile(score, [0.02, 0.1, 0.5, 0.9, 0.98])
        grid = np.linspace(first, last, 60)
        knots = np.array([a - 1e-3, b, c + 1e-3])

        def basis(x: np.ndarray) -> np.ndarray:
            return with_intercept(np.column_stack([x - b, cubic_parts(x, knots)]) / np.ptp(knots))

        coef, influences = self._regress(basis(score), ridge=np.array([1e-6, 1e-4, 1e-2]))
        level = influences @ basis(score).mean(axis=0)  # the curve's mean height is not learned; its shape is
        points = []
        for row in basis(grid):
            points.append(self._normal(Estimate(row @ coef, influences @ row, influences @ row - level)))
        return expit(grid), Metric(*expit(points).T)

    # Calls and decisions

    def _cells(self, called: np.ndarray) -> np.ndarray:
        """Each row's share in the true positives, false negatives, true negatives and false positives."""
        yes = np.atleast_2d(called).mean(axis=0)
        return np.array([self.y * yes, self.y * (1 - yes), (1 - self.y) * (1 - yes), (1 - self.y) * yes])

    def counts(self, called: np.ndarray) -> dict[str, int]:
        totals = np.rint(self._cells(called) @ self.weight).astype(int).tolist()
        return dict(zip(("tp", "fn", "tn", "fp"), totals))

    def _of_table(self, measure: Callable[..., np.ndarray], cells: np.ndarray) -> Estimate:
        """The delta method, for a measure of the 2 x 2 table. What is learned is its excess over chance."""
        table = cells @ self.weight
        nudged = table[:, None] + 1e-6 * np.eye(4)
        gradient = (measure(*nudged) - measure(*table)) / 1e-6
        chance_gradient = (measure(*by_chance(*nudged)) - measure(*by_chance(*table))) / 1e-6
        influence = self.through_weights(self.weight * (gradient @ cells))
        by_chance_alone = self.through_weights(self.weight * (chance_gradient @ cells))
        return Estimate(float(measure(*table)), influence, influence - by_chance_alone)

    def proportion(self, name: str, called: np.ndarray) -> Metric | None:
        """One of ``PROPORTIONS``, with Wilson's interval on as many patients as its standard error is worth."""
        top, bottom = PROPORTIONS[name]
        cells = self._cells(called)
        among = self.weight * cells[bottom].sum(axis=0)
        if not among.any():
            return None

        def measure(*table: np.ndarray) -> np.ndarray:
            return np.array(table)[top].sum(axis=0) / np.maximum(np.array(table)[bottom].sum(axis=0), 1e-300)

        estimate = self._of_table(measure, cells)
        share = estimate.value
        patients = min(self.effective_patients(among), among.sum())
        if self.error(estimate) > 1e-6 and 1e-9 < share < 1 - 1e-9:
            patients = share * (1 - share) / self.error(estimate) ** 2
        return wilson(share, patients)

    def _agreement(self, measure: Callable[..., np.ndarray], called: np.ndarray, low: float) -> Metric | None:
        if not self.both_classes or not 0 < called.mean() < 1:
            return None
        estimate = self._of_table(measure, self._cells(called))
        if estimate.value > 1 - 1e-9:
            return self.without_spread(1.0)
        return self._normal(estimate, low, 1.0)

    def _risk_among(self, rows: np.ndarray) -> float:
        return self.weight[rows] @ self.y[rows] / self.weight[rows].sum() if self.weight[rows].any() else 0.0

    def outcomes_among(self, picked: np.ndarray) -> np.ndarray:
        """The shares of all patients who are picked and have the outcome, and who are picked and do not."""
        shares = []
        for rows in np.atleast_2d(picked):
            risk = self._risk_among(rows)
            shares.append(rows.mean() * np.array([risk, 1 - risk]))
        return np.mean(shares, axis=0)

    def net_benefit(self, risk: np.ndarray, thresholds: np.ndarray) -> np.ndarray:
        """True positives less false positives per patient, the latter weighed by the odds of each threshold."""
        rightly, needlessly = np.transpose([self.outcomes_among(risk >= each) for each in thresholds])
        return rightly - needlessly * thresholds / (1 - thresholds)

    def performance(self, risk: np.ndarray, called: np.ndarray) -> dict[str, Metric | None]:
        """Every measure, under its name in results.json."""
        called = np.asarray(called, float)
        metrics = {
            "auc": self.auc(risk),
            "brier": self.brier(risk),
            "scaled_brier": self.scaled_brier(risk),
            "mean_risk": self.mean_risk(risk),
            "observed_expected": self.observed_expected(risk),
            "calibration_intercept": self.calibration_intercept(risk),
            "calibration_slope": self.calibration_slope(risk),
            **{name: self.proportion(name, called) for name in PROPORTIONS},
            "f1": self._agreement(f1, called, 0),
            "mcc": self._agreement(mcc, called, -1),
        }
        if not self.both_classes:  # they would be 0 or 1 whatever the model did
            metrics |= {"ppv": None, "npv": None}
        return metrics
