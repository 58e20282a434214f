"""The one comparison and the one rule: which candidate is an outcome's final model, and what it is worth."""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations

import numpy as np
from scipy.special import ndtr

from ..disclosure import rule
from ..stats.comparison import HeldOut, Prediction, Scores
from ..stats.metrics import Metric, Truth
from ..study import derive_seed
from .candidates import DEFAULT
from .refit import Refit
from .targets import Sample, Target

# Standard errors by which an AUC must pass a half. The many rivals have many chances to, so more is asked of each.
FAVOURED_ABOVE_CHANCE = 1
OTHERS_ABOVE_CHANCE = 2.5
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
            errors[i, j] = errors[j, i] = self.error("scaled_brier", self.models[i], self.models[j])
        return errors

    def error(self, measure: str, model: str, other: str) -> float:
        """The standard error of the difference between two models, as a mean over the targets."""
        return float(np.mean([scores.error_of_difference(measure, model, other) for scores in self.scores.values()]))

    def _bar(self, model: str) -> float:
        """By how many standard errors a model's AUC must be above chance."""
        first_kind = min(rank for name, rank in self.ranks.items() if name != "prevalence")
        if self.ranks[model] <= max(DEFAULT, first_kind):
            return FAVOURED_ABOVE_CHANCE
        return OTHERS_ABOVE_CHANCE

    @cached_property
    def _informed(self) -> list[int]:
        """The positions of the models that are in the running."""
        aucs = np.mean([scores.aucs for scores in self.scores.values()], axis=0)
        return [
            position
            for position, model in enumerate(self.ranks)
            if aucs[position] - 0.5 > self._bar(model) * self.error("auc", model, "prevalence") + 1e-12
        ]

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
        if not self._informed:
            return "prevalence"
        briers = np.mean([scores.scaled_briers for scores in self.scores.values()], axis=0)
        return self.models[self._choose(briers)]

    @cached_property
    def reported_auc(self) -> dict[Target, Metric]:
        """The final model's AUC, corrected for both steps of the rule, if the rule chose a model."""
        if self.fixed or self.recommended == "prevalence":
            return {target: scores.auc(self.recommended) for target, scores in self.scores.items()}
        briers = np.mean([scores.resampled.scaled_brier for scores in self.scores.values()], axis=0)
        choices = [self._choose(resample) for resample in briers]
        corrected = {}
        for target, scores in self.scores.items():
            estimate = _without_luck_of_choice(scores, self.recommended, choices)
            error = scores.error_of_difference("auc", self.recommended, "prevalence")
            estimate = _without_luck_of_passing(estimate, error, self._bar(self.recommended))
            corrected[target] = scores.auc(self.recommended, moved_to=estimate)
        return corrected

    def performance(self, target: Target) -> dict[str, dict[str, Metric | None]]:
        """Each model's measures for a target, as far as they may be shown."""
        scores = self.scores[target]
        if not rule().applies:
            return scores.performance
        return {
            name: rule().of_calls(own, scores.truth, scores.called(name)) for name, own in scores.performance.items()
        }

    def settled(self) -> Comparison:
        """Work everything out now, so that a cached copy has it all."""
        for target in self.reported_auc:
            self.performance(target)
        return self


def _without_luck_of_choice(scores: Scores, model: str, choices: list[int]) -> float:
    """Each bootstrap resample's choice, scored on the patients that it left out (Tsamardinos and colleagues, 2018).

    This never raises a model above its own AUC, and leaves alone one that every resample chooses.
    """
    own = scores.auc(model).estimate
    left_out = scores.resampled.auc[np.arange(len(choices)), choices]
    left_out = left_out[~np.isnan(left_out)]
    if len(set(choices)) == 1 or not len(left_out):
        return own
    return min(left_out.mean(), own)


def _without_luck_of_passing(auc: float, error: float, bar: float) -> float:
    """A model is chosen only if its AUC is ``bar`` standard errors above chance, and near that some pass by luck.

    For a normal estimate, luck adds its standard error times the inverse Mills ratio of its distance past the bar.
    """
    if auc <= 0.5 or not error:
        return auc
    past_the_bar = max((auc - 0.5) / error - bar, 0)
    density = np.exp(-(past_the_bar**2) / 2) / np.sqrt(2 * np.pi)
    luck = error * density / ndtr(past_the_bar)
    return max(auc - luck, 0.5)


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
