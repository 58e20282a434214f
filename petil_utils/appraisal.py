"""Finished models, scored unchanged in external cohorts. A study has such models, and so has a model file."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import pandas as pd

from .cohort.data import Cohort, Data
from .disclosure import adopt, rule
from .stats.comparison import Prediction, applicable
from .stats.metrics import Truth
from .study import derive_seed
from .validation.plan import sample_of, why_not_scorable
from .validation.targets import Target
from .work import Work

Predictions = dict[str, dict[Target, Prediction]]  # by model


@dataclass(repr=False)
class Scored:
    """One target in one external cohort."""

    cohort: Cohort  # its patients who have the outcome recorded
    truth: Truth
    predictions: dict[str, Prediction]  # of every final model

    @cached_property
    def _performance(self) -> dict[str, dict[str, Any]]:
        found = {}
        for name, (risk, called) in self.predictions.items():
            found[name] = rule().of_calls(applicable(name, self.truth.performance(risk, called)), self.truth, called)
        return found

    def performance(self) -> dict[str, dict[str, Any]]:
        """Every measure of every model."""
        return self._performance


class Appraisal(ABC):
    """All that chapter 14 needs to score models in the cohorts of ``data.external``."""

    def __init__(self, data: Data, work: Work) -> None:
        adopt(data)
        self.data = data
        self.work = work
        self.study = data.study
        self.protocol = data.protocol
        self.label = data.label
        self._scored: dict[str, dict[Target, Scored]] = {}

    @property
    @abstractmethod
    def targets(self) -> list[Target]:
        """Every outcome and horizon that has models."""

    @property
    @abstractmethod
    def model_labels(self) -> dict[str, str]:
        """What a report calls each model."""

    @abstractmethod
    def final_name(self, outcome: str) -> str:
        """The name of the model that the findings are about."""

    @abstractmethod
    def is_recommended(self, outcome: str) -> bool:
        """Whether the rule chose that model here, and it was not settled beforehand."""

    @abstractmethod
    def _predict(self, outcome: str, X: pd.DataFrame) -> Predictions:
        """For the predictors, followed by any scores."""

    @abstractmethod
    def _unimputed(self, outcome: str, model: str) -> list[str]:
        """The columns that a model takes, and that a cohort must record for it to be scored."""

    @property
    def outcomes(self) -> list[str]:
        """The outcomes that have models."""
        return list(dict.fromkeys(target.outcome for target in self.targets))

    def seed(self, *purpose: object) -> int:
        """A seed that depends only on the study's seed and on what it is for."""
        return derive_seed(self.study.seed, *purpose)

    def external(self, name: str) -> pd.DataFrame:
        """An external cohort's predictors. The published protocol fills its gaps with zero or the first level."""
        X = self.data.external[name].values[self.data.predictors]
        if self.protocol.external_missing == "zero":
            first_levels = {name: column.cat.categories[0] for name, column in X.select_dtypes("category").items()}
            X = X.fillna(dict.fromkeys(X, 0.0) | first_levels)
        return X

    def external_predictions(self, name: str, outcome: str) -> Predictions:
        """By every model, except one that needs an existing score that the cohort does not record."""
        others = self.data.external[name].values.drop(columns=self.data.predictors)
        predictions = self._predict(outcome, self.external(name).join(others))
        return {model: each for model, each in predictions.items() if not self._unrecorded(name, outcome, model)}

    def _unrecorded(self, cohort: str, outcome: str, model: str) -> list[str]:
        recorded = self.data.external[cohort].values.dropna(axis="columns", how="all")
        return [name for name in self._unimputed(outcome, model) if name not in recorded]

    def why_not_scored(self, name: str, target: Target) -> str | None:
        """What stands in the way of scoring a target in an external cohort, if anything does."""
        known = self.data.external[name].having(target.outcome)
        if reason := why_not_scorable(sample_of(known, target.outcome, self.data), target):
            return reason
        if lacking := self._unrecorded(name, target.outcome, self.final_name(target.outcome)):
            return f"no recorded {self.label(lacking[0])}, which the final model needs"
        return None

    def external_scores(self, name: str) -> dict[Target, Scored]:
        """The final models' predictions for an external cohort, beside what happened, wherever that is known."""
        if name not in self._scored:
            self._scored[name] = {}
            for outcome in self.outcomes:
                self._scored[name] |= self._score(name, outcome)
        return self._scored[name]

    def _score(self, name: str, outcome: str) -> dict[Target, Scored]:
        targets = [each for each in self.targets if each.outcome == outcome and not self.why_not_scored(name, each)]
        if not targets:
            return {}
        known = self.data.external[name].outcomes[outcome].notna().to_numpy()
        cohort = self.data.external[name].take(known)
        predictions = self.external_predictions(name, outcome)
        scored = {}
        for target in targets:
            truth = sample_of(cohort, outcome, self.data).truth(target)
            of_known = {model: each[target].take(known) for model, each in predictions.items()}
            scored[target] = Scored(cohort, truth, of_known)
        return scored
