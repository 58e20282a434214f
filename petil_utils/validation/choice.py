"""The one comparison and the one rule: which candidate is an outcome's final model, and what it is worth."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations

import numpy as np

from ..stats.comparison import HeldOut, Prediction, Scores
from ..stats.metrics import Metric, Truth
from ..study import derive_seed
from .refit import Refit
from .targets import Sample, Target

MARGIN = 2  # standard errors. With one, the luckiest of several rivals too often displaces a better model


@dataclass(repr=False)
class Comparison:
    """Every candidate's held-out predictions of every target of one outcome."""

    scores: dict[Target, Scores]
    ranks: dict[str, int]  # the rule prefers the lower. These are the models that may be chosen, which come first
    fixed: str | None = None  # the final model, if the study named it in advance

    @property
    def models(self) -> list[str]:
        return self.scores[self.main].models

    @property
    def main(self) -> Target:
        """The target that headlines: the longest horizon."""
        return list(self.scores)[-1]

    @cached_property
    def _brier_errors(self) -> np.ndarray:
        """Of the difference within each pair of models."""
        errors = np.zeros((len(self.ranks), len(self.ranks)))
        for i, j in combinations(range(len(self.ranks)), 2):
            errors[i, j] = errors[j, i] = self._error("scaled_brier", self.models[i], self.models[j])
        return errors

    def _error(self, measure: str, model: str, other: str) -> float:
        return float(np.mean([scores.error_of_difference(measure, model, other) for scores in self.scores.values()]))

    @property
    def _informed(self) -> list[int]:
        """The positions of the models that may be chosen, other than the prevalence."""
        return [number for number, name in enumerate(self.ranks) if name != "prevalence"]

    def _beats_chance(self) -> bool:
        """Whether the best AUC is a standard error above the prevalence's."""
        aucs = np.mean([scores.aucs for scores in self.scores.values()], axis=0)
        best = max(self._informed, key=lambda i: aucs[i])
        return aucs[best] - 0.5 > self._error("auc", self.models[best], "prevalence") + 1e-12

    def _choose(self, briers: np.ndarray) -> int:
        """Of the models whose scaled Brier score is near the best, that of lowest rank; of equal ranks, the better."""
        best = max(self._informed, key=lambda i: briers[i])
        close = [i for i in self._informed if briers[best] - briers[i] <= MARGIN * self._brier_errors[best, i] + 1e-12]
        return min(close, key=lambda i: (self.ranks[self.models[i]], -round(briers[i], 9), -i))

    @cached_property
    def recommended(self) -> str:
        """The final model: the one fixed in advance, or else the rule's choice by the means over the targets."""
        if self.fixed:
            return self.fixed
        if not self._beats_chance():
            return "prevalence"
        briers = np.mean([scores.scaled_briers for scores in self.scores.values()], axis=0)
        return self.models[self._choose(briers)]

    @cached_property
    def reported_auc(self) -> dict[Target, Metric]:
        """The final model's AUC, corrected for having been chosen from the others (Tsamardinos and colleagues, 2018).

        The rule chooses again in each bootstrap resample, and its choice is scored on the patients left out. The
        correction never raises a model above its own cross-validated AUC. A fixed model needs none, nor does the
        prevalence, nor one that every resample chooses.
        """
        own = {target: scores.auc(self.recommended) for target, scores in self.scores.items()}
        if self.fixed or self.recommended == "prevalence":
            return own
        briers = np.mean([scores.resampled.scaled_brier for scores in self.scores.values()], axis=0)
        choices = [self._choose(resample) for resample in briers]
        if len(set(choices)) == 1:
            return own
        corrected = {}
        for target, scores in self.scores.items():
            left_out = scores.resampled.auc[np.arange(len(choices)), choices]
            left_out = left_out[~np.isnan(left_out)]
            estimate = own[target].estimate
            if len(left_out):
                estimate = min(left_out.mean(), estimate)
            corrected[target] = scores.auc(self.recommended, moved_to=estimate)
        return corrected

    def performance(self, target: Target) -> dict[str, dict[str, Metric | None]]:
        """Each model's measures for a target."""
        return self.scores[target].performance

    def settled(self) -> Comparison:
        """Work everything out now, so that a cached copy has it all."""
        for target in self.reported_auc:
            self.performance(target)
        return self


def held_out_truth(sample: Sample, target: Target, folds: list[HeldOut], blocks: bool) -> tuple[Truth, list[HeldOut]]:
    """A target's outcomes, and the folds that can be scored against them.

    Centres and periods differ in follow-up, so each is weighted for its own censoring. One in which nobody was
    followed to the horizon is emptied.
    """
    truth = sample.truth(target)
    if not blocks:
        return truth, folds
    weight = np.zeros(len(truth.y))
    for fold in folds:
        weight[fold.rows] = truth.subgroup(fold.rows).weight
    return replace(truth, weight=weight), [fold if weight[fold.rows].any() else _emptied(fold) for fold in folds]


def _emptied(fold: HeldOut) -> HeldOut:
    nothing = Prediction(np.empty(0), np.empty(0))
    return HeldOut(fold.rows[:0], fold.trained_on, dict.fromkeys(fold.predictions, nothing), fold.probes)


def compare(
    sample: Sample, refits: list[Refit], ranks: dict[str, int], fixed: str | None = None, blocks: bool = False
) -> Comparison:
    """Score every candidate on the folds that they shared."""
    scores = {}
    seed = derive_seed(sample.seed, "bootstrap")
    for target in sample.targets:
        truth, folds = held_out_truth(sample, target, [each.held_out[target] for each in refits], blocks)
        scores[target] = Scores(truth, folds, sample.protocol.bootstraps, seed, blocks)
    return Comparison(scores, ranks, fixed)
