"""Several models' held-out predictions of one target, on shared folds."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from .metrics import Metric, Truth
from .ranking import weight_below

OF_ONE_RISK = ("auc", "brier", "scaled_brier", "mean_risk", "observed_expected", "calibration_intercept")


class Prediction(NamedTuple):
    risk: np.ndarray
    called: np.ndarray  # 1 where the model calls a patient positive


@dataclass
class HeldOut:
    """One fold's held-out rows, and each model's predictions for them."""

    rows: np.ndarray
    trained_on: int
    predictions: dict[str, Prediction]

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
    """(resample, model): the AUC among the patients drawn, and among those left out."""

    inside: np.ndarray
    outside: np.ndarray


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
    blocks: bool = False  # the folds are centres or periods, so their spread is not sampling error

    @property
    def models(self) -> list[str]:
        return list(self.folds[0].predictions)

    @cached_property
    def scored(self) -> np.ndarray:
        """The rows that were held out at all. Validation by time never holds out the earliest."""
        return np.unique(np.concatenate([fold.rows for fold in self.folds]))

    @property
    def truth(self) -> Truth:
        """The outcomes of the scored rows, each with its fold in every repeat."""
        numbers = self._by_repeat([np.full(len(fold.rows), number) for number, fold in enumerate(self.folds)])
        return replace(self.everyone[self.scored], folds=numbers, blocks=self.blocks)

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

    @cached_property
    def resampled(self) -> Resampled:
        """A bootstrap of patients. Every target of one outcome meets the same resamples."""
        _, patient = np.unique(self.everyone.groups, return_inverse=True)
        n = patient.max() + 1
        rng = np.random.default_rng(self.seed)
        inside = []
        outside = []
        for start in range(0, self.bootstraps, 250):
            drawn = rng.multinomial(n, np.full(n, 1 / n), min(250, self.bootstraps - start))[:, patient]
            inside.append(concordance(self.everyone.y, self.folds, drawn * self.everyone.weight).pooled())
            outside.append(concordance(self.everyone.y, self.folds, (drawn == 0) * self.everyone.weight).pooled())
        return Resampled(np.hstack(inside).T, np.hstack(outside).T)

    def interval(self, estimate: float, resampled: np.ndarray) -> Metric:
        """An AUC with the middle 95% of its resampled values."""
        resampled = resampled[~np.isnan(resampled)]
        if not len(resampled) or np.quantile(resampled, 0.025) > 1 - 1e-9:
            return self.truth.without_spread(min(estimate, 1.0))
        low, high = np.quantile(resampled, [0.025, 0.975])
        return Metric(estimate, min(low, estimate), max(high, estimate))

    def auc(self, model: str) -> Metric:
        column = self.models.index(model)
        return self.interval(self.aucs[column], self.resampled.outside[:, column])

    @cached_property
    def errors(self) -> PairedErrors:
        return paired_errors([self])

    def difference(self, model: str, other: str) -> Metric:
        """One model's AUC less another's."""
        first = self.models.index(model)
        second = self.models.index(other)
        gap = self.aucs[first] - self.aucs[second]
        half = stdtrit(self.errors.freedom, 0.975) * self.errors.of_pair[first, second]
        return Metric(gap, max(gap - half, -1.0), min(gap + half, 1.0))

    @cached_property
    def performance(self) -> dict[str, dict[str, Metric | None]]:
        """Every measure of every model."""
        truth = self.truth
        found = {}
        for model in self.models:
            metrics = truth.performance(self.risk(model), self.called(model)) | {"auc": self.auc(model)}
            if model == "prevalence":  # it gives everyone one risk, so it has no slope and no threshold
                metrics = {key: metric if key in OF_ONE_RISK else None for key, metric in metrics.items()}
            found[model] = metrics
        return found


class PairedErrors(NamedTuple):
    of_pair: np.ndarray  # (model, model): the standard error of a difference in AUC
    freedom: int


def paired_errors(targets: list[Scores]) -> PairedErrors:
    """Standard errors for differences in the mean AUC over some targets.

    They are Nadeau and Bengio's, which allow for the overlap of training sets. Centres and periods are few and
    unlike, so there they come from the bootstrap.
    """
    first = targets[0]
    if first.blocks:
        inside = np.mean([scores.resampled.inside for scores in targets], axis=0)
        return PairedErrors(np.nanstd(inside[:, :, None] - inside[:, None, :], axis=0), len(first.scored))

    shares = []
    deviations = []
    for scores in targets:
        right, pairs = concordance(scores.everyone.y, scores.folds, scores.everyone.weight[None])
        by_fold = right[:, :, 0] / np.maximum(pairs, 1e-300)
        deviations.append(np.where(pairs > 0, by_fold - scores.aucs, 0.0))
        shares.append(pairs.ravel() / pairs.sum())
    share = np.mean(shares, axis=0)
    deviation = np.mean(deviations, axis=0)
    freedom = max(int(np.count_nonzero(share)) - 1, 1)
    squares = (deviation[:, :, None] - deviation[:, None, :]) ** 2
    spread = np.tensordot(share, squares, 1) * np.count_nonzero(share) / freedom
    overlap = sum(len(fold.rows) for fold in first.folds) / sum(fold.trained_on for fold in first.folds)
    return PairedErrors(np.sqrt(spread * (share @ share + overlap)), freedom)


def selection_stability(selected: np.ndarray) -> float:
    """Nogueira, Sechidis and Brown's index for a (refit, feature) table: 1 if always the same, 0 by chance."""
    share = selected.mean()
    if share in (0, 1):
        return 1.0
    return 1 - selected.var(axis=0, ddof=1).mean() / (share * (1 - share))
