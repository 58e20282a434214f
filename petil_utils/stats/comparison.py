"""Several models' held-out predictions of one target, on shared folds."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from .metrics import Metric, Truth
from .ranking import weight_below

OF_ONE_RISK = ("auc", "brier", "scaled_brier", "mean_risk", "observed_expected", "calibration_intercept")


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
    """(resample, model): the AUC in the patients drawn and in those left out; the scaled Brier score in the first."""

    inside: np.ndarray
    outside: np.ndarray
    scaled_brier: np.ndarray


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

    @property
    def overlap(self) -> float:
        """Patients held out for each one trained on, which is Nadeau and Bengio's allowance for shared rows."""
        return sum(len(fold.rows) for fold in self.folds) / sum(fold.trained_on for fold in self.folds)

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
    def aucs_by_fold(self) -> tuple[np.ndarray, np.ndarray]:
        """The (fold, model) AUCs, and each fold's share of the pairs."""
        right, pairs = concordance(self.everyone.y, self.folds, self.everyone.weight[None])
        return right[:, :, 0] / np.maximum(pairs, 1e-300), pairs.ravel() / pairs.sum()

    @cached_property
    def scaled_briers_by_fold(self) -> tuple[np.ndarray, np.ndarray]:
        """The (fold, model) scaled Brier scores, and each fold's share of the weight."""
        weights = [self.everyone.weight[fold.rows] for fold in self.folds]
        totals = np.array([weight.sum() for weight in weights])
        sums = np.array([weight @ self._scaled_briers(fold) for weight, fold in zip(weights, self.folds)])
        return sums / np.maximum(totals, 1e-300)[:, None], totals / totals.sum()

    def _scaled_briers(self, fold: HeldOut) -> np.ndarray:
        """(row, model): one less the squared error, as a share of that of giving everyone the observed risk."""
        observed = np.average(self.everyone.y, weights=self.everyone.weight)
        risks = np.column_stack([prediction.risk for prediction in fold.predictions.values()])
        return 1 - (risks - self.everyone.y[fold.rows, None]) ** 2 / (observed * (1 - observed))

    @property
    def scaled_briers(self) -> np.ndarray:
        by_fold, shares = self.scaled_briers_by_fold
        return shares @ by_fold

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
        inside = []
        outside = []
        briers = []
        for start in range(0, self.bootstraps, 250):
            drawn = rng.multinomial(n, np.full(n, 1 / n), min(250, self.bootstraps - start))[:, patient]
            inside.append(concordance(self.everyone.y, self.folds, drawn * self.everyone.weight).pooled())
            outside.append(concordance(self.everyone.y, self.folds, (drawn == 0) * self.everyone.weight).pooled())
            briers.append(self._weighted_briers(drawn * self.everyone.weight))
        return Resampled(np.hstack(inside).T, np.hstack(outside).T, np.hstack(briers).T)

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
    of_pair: np.ndarray  # (model, model): the standard error of a difference
    freedom: int


def paired_errors(targets: list[Scores], measure: Literal["auc", "scaled_brier"] = "auc") -> PairedErrors:
    """Standard errors for differences in a measure's mean over some targets.

    They are Nadeau and Bengio's, which allow for the overlap of training sets. Centres and periods are few and
    unlike, so there they come from the bootstrap.
    """
    first = targets[0]
    if first.blocks:
        resampled = [each.resampled.inside if measure == "auc" else each.resampled.scaled_brier for each in targets]
        inside = np.mean(resampled, axis=0)
        return PairedErrors(np.nanstd(inside[:, :, None] - inside[:, None, :], axis=0), len(first.scored))

    shares = []
    deviations = []
    for scores in targets:
        by_fold, share = scores.aucs_by_fold if measure == "auc" else scores.scaled_briers_by_fold
        deviations.append(np.where(share[:, None] > 0, by_fold - share @ by_fold, 0.0))
        shares.append(share)
    share = np.mean(shares, axis=0)
    deviation = np.mean(deviations, axis=0)
    freedom = max(int(np.count_nonzero(share)) - 1, 1)
    squares = (deviation[:, :, None] - deviation[:, None, :]) ** 2
    spread = np.tensordot(share, squares, 1) * np.count_nonzero(share) / freedom
    return PairedErrors(np.sqrt(spread * (share @ share + first.overlap)), freedom)


def selection_stability(selected: np.ndarray) -> float:
    """Nogueira, Sechidis and Brown's index for a (refit, feature) table: 1 if always the same, 0 by chance."""
    share = selected.mean()
    if share in (0, 1):
        return 1.0
    return 1 - selected.var(axis=0, ddof=1).mean() / (share * (1 - share))
