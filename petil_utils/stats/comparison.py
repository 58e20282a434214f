"""Comparing models on shared folds, choosing one, and correcting its AUC for the choice."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.special import stdtrit

from .metrics import Metric, Truth, weight_below

# Both regressions come down to one equation, so neither counts as simpler than the other.
COMPLEXITY = {"prevalence": 0, "single": 1, "logistic": 1, "forest": 2, "petil": 3}


@dataclass
class HeldOut:
    """One fold's held-out rows, and each model's risks and calls for them."""

    rows: np.ndarray
    trained_on: int
    risk: dict[str, np.ndarray]
    called: dict[str, np.ndarray]


def concordance(y: np.ndarray, folds: list[HeldOut], weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Correctly ordered pairs (fold, model, weighting) and all pairs (fold, weighting), within folds.

    Pairs from different folds would compare different models, which biases the AUC downwards.
    """
    right, pairs = [], []
    for fold in folds:
        case = y[fold.rows] == 1
        cases, controls = weights[:, fold.rows[case]], weights[:, fold.rows[~case]]
        pairs.append(cases.sum(axis=1) * controls.sum(axis=1))
        right.append([(cases * weight_below(r[case], r[~case], controls)).sum(axis=1) for r in fold.risk.values()])
    return np.array(right), np.array(pairs)


def pooled_auc(y: np.ndarray, folds: list[HeldOut], weights: np.ndarray | None = None) -> np.ndarray:
    """Each model's AUC under each weighting of the rows; NaN where no fold holds both classes."""
    right, pairs = concordance(y, folds, np.ones((1, len(y))) if weights is None else weights)
    return right.sum(axis=0) / np.where(pairs.any(axis=0), pairs.sum(axis=0), np.nan)


@dataclass
class Comparison:
    """The out-of-fold predictions of repeated cross-validation, and what follows from them."""

    everyone: Truth
    folds: list[HeldOut]
    bootstraps: int
    seed: int
    blocks: bool = False  # the folds are centres or periods, so their spread is not sampling error

    @property
    def models(self) -> list[str]:
        return list(self.folds[0].risk)

    @cached_property
    def scored(self) -> np.ndarray:
        """The rows that were held out at all. Validation by time never holds out the earliest."""
        return np.unique(np.concatenate([fold.rows for fold in self.folds]))

    @property
    def truth(self) -> Truth:
        numbers = self._by_repeat([np.full(len(fold.rows), k) for k, fold in enumerate(self.folds)])
        return replace(self.everyone[self.scored], folds=numbers)

    def _by_repeat(self, values: list[np.ndarray]) -> np.ndarray:
        order = np.argsort(np.concatenate([fold.rows for fold in self.folds]), kind="stable")
        return np.concatenate(values)[order].reshape(len(self.scored), -1).T

    def risk(self, model: str) -> np.ndarray:
        return self._by_repeat([fold.risk[model] for fold in self.folds])

    def called(self, model: str) -> np.ndarray:
        return self._by_repeat([fold.called[model] for fold in self.folds])

    @cached_property
    def _aucs(self) -> np.ndarray:
        return pooled_auc(self.everyone.y, self.folds)[:, 0]

    @cached_property
    def _errors(self) -> tuple[np.ndarray, int]:
        """Nadeau and Bengio's standard error of every paired difference, and its degrees of freedom."""
        if self.blocks:
            inside = self._bootstrap[0]
            return (inside[:, :, None] - inside[:, None, :]).std(axis=0), len(self.scored)
        right, pairs = concordance(self.everyone.y, self.folds, np.ones((1, len(self.everyone.y))))
        usable = pairs[:, 0] > 0
        share, count = pairs[usable, 0] / pairs.sum(), int(usable.sum())
        aucs = right[usable, :, 0] / pairs[usable] - self._aucs
        spread = np.tensordot(share, (aucs[:, :, None] - aucs[:, None, :]) ** 2, 1) * count / max(count - 1, 1)
        overlap = sum(len(fold.rows) for fold in self.folds) / sum(fold.trained_on for fold in self.folds)
        return np.sqrt(spread * (share @ share + overlap)), max(count - 1, 1)

    def difference(self, model: str, other: str) -> Metric:
        i, j, (errors, freedom) = self.models.index(model), self.models.index(other), self._errors
        gap, half = self._aucs[i] - self._aucs[j], stdtrit(freedom, 0.975) * errors[i, j]
        return Metric(gap, max(gap - half, -1.0), min(gap + half, 1.0))

    def _choose(self, aucs: np.ndarray) -> int:
        """The simplest model within one standard error of the best; of equally simple ones, the better."""
        best = aucs.argmax()
        close = np.flatnonzero(aucs >= aucs[best] - self._errors[0][best] - 1e-12).tolist()
        return min(close, key=lambda i: (COMPLEXITY[self.models[i]], -round(aucs[i], 9), -i))

    @property
    def recommended(self) -> str:
        return self.models[self._choose(self._aucs)]

    @cached_property
    def _bootstrap(self) -> tuple[np.ndarray, np.ndarray]:
        """Each model's AUC among the patients drawn, and among those left out, by resample."""
        patient, rng = (np.unique(self.everyone.groups, return_inverse=True)[1], np.random.default_rng(self.seed))
        n, parts = patient.max() + 1, []
        for start in range(0, self.bootstraps, 250):
            drawn = rng.multinomial(n, np.full(n, 1 / n), min(250, self.bootstraps - start))[:, patient]
            parts.append([pooled_auc(self.everyone.y, self.folds, w * 1.0) for w in (drawn, drawn == 0)])
        inside, outside = np.concatenate(parts, axis=2)
        usable = ~np.isnan(inside[0] + outside[0])
        return inside[:, usable].T, outside[:, usable].T

    def _interval(self, estimate: float, resampled: np.ndarray) -> Metric:
        low, high = np.quantile(resampled, [0.025, 0.975])
        return (
            self.truth.without_spread(estimate)
            if low == 1
            else Metric(estimate, min(low, estimate), max(high, estimate))
        )

    def auc(self, model: str) -> Metric:
        i = self.models.index(model)
        return self._interval(self._aucs[i], self._bootstrap[1][:, i])

    @cached_property
    def corrected_auc(self) -> Metric:
        """Bootstrap bias correction (Tsamardinos, Greasidou and Borboudakis, 2018).

        The rule chooses again in each resample, and its choice is scored on the patients left out. The
        correction never raises a model above its own cross-validated AUC.
        """
        inside, outside = self._bootstrap
        chosen = outside[np.arange(len(inside)), [self._choose(aucs) for aucs in inside]]
        return self._interval(min(chosen.mean(), self.auc(self.recommended).estimate), chosen)

    def performance(self, model: str) -> dict[str, Metric | None]:
        metrics = self.truth.performance(self.risk(model), self.called(model)) | {"auc": self.auc(model)}
        if model == "prevalence":  # it gives everyone one risk, so it has no slope and no threshold
            return {key: metrics[key] if key in ("auc", "brier", "calibration_intercept") else None for key in metrics}
        return metrics


def permutation_p(observed: float, permuted: np.ndarray) -> float | None:
    return float((1 + np.sum(permuted >= observed - 1e-12)) / (1 + len(permuted))) if len(permuted) else None


def selection_stability(selected: np.ndarray) -> float:
    """Nogueira, Sechidis and Brown's index for a (refit, feature) table: 1 if always the same, 0 by chance."""
    share = selected.mean()
    return 1 - selected.var(axis=0, ddof=1).mean() / (share * (1 - share)) if 0 < share < 1 else 1.0
