"""Several models' held-out predictions of one target, on shared folds."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd

from .gains import Pair
from .metrics import Z95, Estimate, Metric, Truth
from .ranking import weight_below

# The jackknife overstates how much a model varies, the more so in a small cohort, and on noise a measure has a long
# tail. These allow for that, and were set on other simulated cohorts than those behind docs/coverage.md.
JACKKNIFE_SHARE = 0.7
SMALL_COHORT = 200  # with fewer patients, not all of the instability counts
MOST_INSTABILITY = 3.0  # reached by models that pick a few predictors out of noise
OF_ONE_RISK = (
    "auc",
    "harrell_c",
    "uno_c",
    "brier",
    "scaled_brier",
    "mean_risk",
    "observed_expected",
    "calibration_intercept",
)


class Prediction(NamedTuple):
    risk: np.ndarray
    called: np.ndarray  # 1 where the model calls a patient positive

    def take(self, rows: np.ndarray) -> Prediction:
        return Prediction(self.risk[rows], self.called[rows])


@dataclass
class HeldOut:
    """One fold's held-out rows, and each model's predictions for them."""

    rows: np.ndarray
    trained_on: int
    predictions: dict[str, Prediction]
    probes: dict[str, np.ndarray] = field(default_factory=dict)  # risks for some rows that every fold predicts

    def risks(self) -> pd.DataFrame:
        """(row, model)."""
        return pd.DataFrame({model: prediction.risk for model, prediction in self.predictions.items()}, self.rows)


class Concordance(NamedTuple):
    right: np.ndarray  # (fold, model, weighting): the pairs in the right order
    pairs: np.ndarray  # (fold, weighting)

    def pooled(self) -> np.ndarray:
        """(model, weighting): the AUC, or NaN where no fold holds both classes."""
        pairs = self.pairs.sum(axis=0)
        return self.right.sum(axis=0) / np.where(pairs > 0, pairs, np.nan)


class Resampled(NamedTuple):
    """Each is (resample, model)."""

    scaled_brier: np.ndarray  # in the patients drawn
    auc: np.ndarray  # in those left out


def concordance(y: np.ndarray, folds: list[HeldOut], weights: np.ndarray) -> Concordance:
    """Count pairs within folds, under each row of ``weights``.

    Pairs from different folds would compare different models, which biases the AUC downwards.
    """
    right = []
    pairs = []
    for fold in folds:
        case = y[fold.rows] == 1
        cases = weights[:, fold.rows[case]]
        controls = weights[:, fold.rows[~case]]
        pairs.append(cases.sum(axis=1) * controls.sum(axis=1))
        risks = [prediction.risk for prediction in fold.predictions.values()]
        right.append([(cases * weight_below(risk[case], risk[~case], controls)).sum(axis=1) for risk in risks])
    return Concordance(np.array(right), np.array(pairs))


def applicable(model: str, metrics: dict[str, Metric | None]) -> dict[str, Metric | None]:
    """The prevalence gives everyone one risk, so it has no slope and no threshold."""
    if model != "prevalence":
        return metrics
    return {key: metric if key in OF_ONE_RISK else None for key, metric in metrics.items()}


def pooled_auc(truth: Truth, folds: list[HeldOut]) -> np.ndarray:
    """Each model's AUC."""
    return concordance(truth.y, folds, truth.weight[None]).pooled().ravel()


@dataclass(repr=False)
class Scores:
    """The held-out predictions of one target, and how good they are."""

    everyone: Truth
    folds: list[HeldOut]
    bootstraps: int
    seed: int
    blocks: bool = False  # the folds are centres or periods, and not drawn at random

    @property
    def models(self) -> list[str]:
        return list(self.folds[0].predictions)

    @cached_property
    def scored(self) -> np.ndarray:
        """The rows that were held out at all. Validation by time never holds out the earliest."""
        return np.unique(np.concatenate([fold.rows for fold in self.folds]))

    @cached_property
    def truth(self) -> Truth:
        """The outcomes of the scored rows, each with its fold in every repeat."""
        numbers = self._by_repeat([np.full(len(fold.rows), number) for number, fold in enumerate(self.folds)])
        return replace(self.everyone[self.scored], folds=numbers, blocks=self.blocks)

    def instability(self, model: str, other: str | None = None) -> float:
        """How much of a measure's variance counts again, for a model or for its difference from another.

        That is the share of the spread of its ranks that would change with the training patients, which the
        jackknife gives from how the folds' models differ on the same rows. It is near zero for a clear signal, and
        one or more for noise. Periods have none, as no two patients each teach the model that scores the other.
        """
        if len(self.scored) < len(self.everyone.y) and self.blocks:
            return 0.0
        ranks = self._probed_ranks[model]
        if other:
            ranks = ranks - self._probed_ranks[other]
        if not ranks.any():
            return 0.0
        folds_per_repeat = len(self.folds) / len(self.truth.folds)
        share = folds_per_repeat * ranks.var(axis=0).mean() / ranks.var()
        counted = min(np.sqrt(len(self.scored) / SMALL_COHORT), 1.0)
        if other and "prevalence" not in (model, other):
            return counted * min(share, 1.0)
        return counted * min(JACKKNIFE_SHARE * share, MOST_INSTABILITY)

    @cached_property
    def _probed_ranks(self) -> dict[str, np.ndarray]:
        """Each model's (fold, probe) ranks, centred."""
        found = {}
        for model in self.models:
            risks = np.array([fold.probes.get(model, []) for fold in self.folds])
            ranks = pd.DataFrame(risks).rank(axis="columns").to_numpy()
            found[model] = ranks - (ranks.shape[1] + 1) / 2
        return found

    def truth_for(self, model: str, other: str | None = None) -> Truth:
        """The outcomes as they score one model, or its difference from another."""
        return replace(self.truth, instability=self.instability(model, other))

    def pair(self, before: str, after: str) -> Pair:
        """Two models, to be compared."""
        return Pair(self.truth_for(before, after), self.risk(before), self.risk(after))

    def _by_repeat(self, values: list[np.ndarray]) -> np.ndarray:
        order = np.argsort(np.concatenate([fold.rows for fold in self.folds]), kind="stable")
        return np.concatenate(values)[order].reshape(len(self.scored), -1).T

    def risk(self, model: str) -> np.ndarray:
        """(repeat, scored row)."""
        return self._by_repeat([fold.predictions[model].risk for fold in self.folds])

    def called(self, model: str) -> np.ndarray:
        return self._by_repeat([fold.predictions[model].called for fold in self.folds])

    @cached_property
    def aucs(self) -> np.ndarray:
        return pooled_auc(self.everyone, self.folds)

    def _scaled_briers(self, fold: HeldOut) -> np.ndarray:
        """(row, model): one less the squared error, as a share of that of giving everyone the observed risk."""
        observed = np.average(self.everyone.y, weights=self.everyone.weight)
        risks = np.column_stack([prediction.risk for prediction in fold.predictions.values()])
        return 1 - (risks - self.everyone.y[fold.rows, None]) ** 2 / (observed * (1 - observed))

    @property
    def scaled_briers(self) -> np.ndarray:
        return self._weighted_briers(self.everyone.weight[None]).ravel()

    def _weighted_briers(self, weights: np.ndarray) -> np.ndarray:
        """(model, weighting): the scaled Brier score under each row of ``weights``."""
        sums = sum(self._scaled_briers(fold).T @ weights[:, fold.rows].T for fold in self.folds)
        totals = sum(weights[:, fold.rows].sum(axis=1) for fold in self.folds)
        return sums / np.maximum(totals, 1e-300)

    @cached_property
    def resampled(self) -> Resampled:
        """A bootstrap of patients. Every target of one outcome meets the same resamples."""
        _, patient = np.unique(self.everyone.groups, return_inverse=True)
        n = patient.max() + 1
        rng = np.random.default_rng(self.seed)
        briers = []
        aucs = []
        for start in range(0, self.bootstraps, 250):
            drawn = rng.multinomial(n, np.full(n, 1 / n), min(250, self.bootstraps - start))[:, patient]
            briers.append(self._weighted_briers(drawn * self.everyone.weight))
            aucs.append(concordance(self.everyone.y, self.folds, (drawn == 0) * self.everyone.weight).pooled())
        return Resampled(np.hstack(briers).T, np.hstack(aucs).T)

    @cached_property
    def _estimates(self) -> dict[str, dict[str, Estimate]]:
        truth = self.truth
        risks = {model: self.risk(model) for model in self.models}
        return {
            "auc": {model: truth.delong(risk) for model, risk in risks.items()},
            "scaled_brier": {model: truth.error_removed(risk) for model, risk in risks.items()},
        }

    def auc(self, model: str, moved_to: float | None = None) -> Metric:
        """A model's AUC. A corrected estimate, ``moved_to``, keeps its standard error."""
        estimate = self._estimates["auc"][model]
        if moved_to is not None:
            estimate = estimate._replace(value=moved_to)
        return self.truth_for(model).share_of_pairs(estimate) or Metric(np.nan, np.nan, np.nan)

    def error_of_difference(self, measure: str, model: str, other: str) -> float:
        """For the 'auc' or the 'scaled_brier' score."""
        estimates = self._estimates[measure]
        return self.truth_for(model, other).error(estimates[model].less(estimates[other]))

    def difference(self, model: str, other: str) -> Metric:
        """One model's AUC less another's."""
        if other == "prevalence":  # whose AUC is a half, so this must be the model's own interval, moved
            return Metric(*(np.array(self.auc(model)) - 0.5))
        if model == "prevalence":
            estimate, low, high = self.difference(other, model)
            return Metric(-estimate, -high, -low)
        return self.pair(other, model).auc().difference

    @cached_property
    def performance(self) -> dict[str, dict[str, Metric | None]]:
        """Every measure of every model."""
        found = {}
        for model in self.models:
            metrics = self.truth_for(model).performance(self.risk(model), self.called(model))
            if scaled_brier := metrics["scaled_brier"]:
                metrics["scaled_brier"] = self._with_unseen_loss(scaled_brier)
            found[model] = applicable(model, metrics)
        return found

    def _with_unseen_loss(self, scaled_brier: Metric) -> Metric:
        """Every fold learns this cohort's overall risk, so none can show what it costs that new patients' differs.

        That cost is a chi-squared on one degree of freedom, over the number of patients.
        """
        estimate, low, high = scaled_brier
        unseen = Z95**2 / self.truth.effective_patients(self.truth.weight)
        return Metric(estimate, estimate - np.hypot(estimate - low, unseen), high)


def selection_stability(selected: np.ndarray) -> float:
    """Nogueira, Sechidis and Brown's index for a (refit, feature) table: 1 if always the same, 0 by chance."""
    share = selected.mean()
    if share in (0, 1):
        return 1.0
    return 1 - selected.var(axis=0, ddof=1).mean() / (share * (1 - share))
