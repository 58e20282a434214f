"""The one refit: every candidate fitted from one fold's raw training rows, whatever the outcome."""

import math
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ..models.layers import Beside, Chain, Imputation, Rising, side_by_side
from ..models.saved import named_outputs
from ..models.use_layers import deciding_at
from ..stats.association import codes
from ..stats.comparison import HeldOut, Prediction
from ..study import derive_seed
from .candidates import Candidate, Key, from_key
from .folds import Fold
from .inputs import inputs_for
from .recipes import imputer, taken_by
from .targets import Sample, Target

PROBES = 100  # the most rows that every fold predicts, to show how much its models differ from the other folds'


class Job(NamedTuple):
    """What all the folds of an outcome share."""

    sample: Sample
    candidates: list[Key]


@dataclass(repr=False)
class Fitted:
    """One candidate, fitted to one set of training rows."""

    layer: Chain
    columns: list[str]  # what its estimator was given
    targets: tuple[Target, ...]
    details: dict[Target, dict[str, Any]]

    def predict(self, values: np.ndarray) -> dict[Target, Prediction]:
        """For a matrix such as ``Sample.inputs``. Rounding keeps equal risks equal on any processor."""
        return named_outputs(self.layer(values).round(12), self.targets)


@dataclass(repr=False)
class Refit:
    """Every candidate, fitted on one fold's training rows."""

    fold: Fold
    completed: pd.DataFrame  # all rows, imputed by the training rows' network
    imputation: Imputation | None
    models: dict[str, Fitted]
    held_out: dict[Target, HeldOut]

    def predict(self, X: pd.DataFrame) -> dict[str, dict[Target, Prediction]]:
        """Every model's predictions for new patients, once imputed. Any scores come after the predictors."""
        values = codes(X[list(self.completed)])
        if self.imputation:
            values = self.imputation(values)
        inputs = side_by_side(values, codes(X))
        return {name: model.predict(inputs) for name, model in self.models.items()}

    def deciding_at(self, threshold: float) -> Refit:
        """The same fits, all of which call a patient positive at this risk or above."""
        models = {
            name: replace(model, layer=deciding_at(model.layer, threshold)) for name, model in self.models.items()
        }
        held_out = {}
        for target, own in self.held_out.items():
            calls = {name: Prediction(risk, 1.0 * (risk >= threshold)) for name, (risk, _) in own.predictions.items()}
            held_out[target] = replace(own, predictions=calls)
        return replace(self, models=models, held_out=held_out)


def complete(sample: Sample, fold: Fold) -> tuple[pd.DataFrame, Imputation | None]:
    """All rows, imputed from the training rows. With nothing missing, only a final model needs a network."""
    if len(fold.test) and not np.isnan(codes(sample.X)).any():
        return sample.X, None
    midas = imputer(sample.protocol, derive_seed(sample.seed, fold.name)).fit(sample.X.iloc[fold.train])
    return midas.transform(sample.X), midas.imputation_


def refit(job: Job, fold: Fold) -> Refit:
    """Impute, fit every candidate, and predict the held-out rows. Only training rows teach anything."""
    completed, imputation = complete(job.sample, fold)
    sample = in_fold(job.sample.imputed(completed).coded(), fold)
    models = fit_all(job.candidates, sample, fold)
    return Refit(fold, completed, imputation, models, held_out_by(models, sample, fold))


def in_fold(sample: Sample, fold: Fold) -> Sample:
    """The same patients, with a fold's own seed and settings."""
    protocol = sample.protocol
    if len(fold.test):  # scikit-learn's forest is for reproducing the paper's one fit, and too slow for many
        protocol = protocol.model_copy(update={"forest": "fast"})
    return replace(sample, protocol=protocol, seed=derive_seed(sample.seed, fold.name))


def fit_all(candidates: list[Key], sample: Sample, fold: Fold) -> dict[str, Fitted]:
    """Every candidate, fitted to a fold's training rows. ``sample`` is everyone, imputed."""
    train = sample.take(fold.train)
    final = not len(fold.test)
    return {each.name: fit_candidate(each, train, intervals=final) for each in map(from_key, candidates)}


def held_out_by(models: dict[str, Fitted], sample: Sample, fold: Fold, probing: bool = True) -> dict[Target, HeldOut]:
    """Some models' predictions for a fold's held-out rows, if it has any. ``sample`` is everyone, imputed."""
    if not len(fold.test):
        return {}
    rows = fold.test
    if probing:
        rows = np.r_[rows, np.arange(0, len(sample.y), math.ceil(len(sample.y) / PROBES))]
    values = sample.take(rows).inputs
    is_probe = np.arange(len(values)) >= len(fold.test)
    predictions = {name: model.predict(values) for name, model in models.items()}
    held_out = {}
    for target in sample.targets:
        tested = {name: by_target[target].take(~is_probe) for name, by_target in predictions.items()}
        probes = {name: by_target[target].risk[is_probe] for name, by_target in predictions.items()}
        held_out[target] = HeldOut(fold.test, len(fold.train), tested, probes)
    return held_out


def refit_completed(job: Job, earlier: tuple[Fold, pd.DataFrame]) -> Refit:
    """As ``refit``, on a fold whose rows have been imputed already. Imputation never sees the outcome."""
    fold, completed = earlier
    return refit(job._replace(sample=job.sample.imputed(completed)), fold)


def fit_candidate(candidate: Candidate, train: Sample, intervals: bool = False) -> Fitted:
    """Fit one candidate to complete rows, for every target of their outcome.

    With ``intervals``, a regression also works out what the interval of a patient's risk needs.
    """
    inputs, train = inputs_for(train.coded(), candidate.uses, candidate.flags_gaps)
    if candidate.uses_follow_up:
        estimator = candidate.build(train)
        estimator.fit(train.X, train.years, train.y, **taken_by(estimator, intervals=intervals))
        estimators = dict.fromkeys(train.targets, estimator)
        layer = estimator.model_
    else:
        estimators = {target: _fit_classifier(candidate, train, target, intervals) for target in train.targets}
        layers = [estimator.model_ for estimator in estimators.values()]
        layer = layers[0]
        if len(layers) > 1:  # a risk cannot fall as the horizon lengthens
            layer = Chain([Beside(layers), Rising()])
    details = {target: candidate.details(each) for target, each in estimators.items()}
    return Fitted(Chain([inputs, layer]), list(train.X), train.targets, details)


def _fit_classifier(candidate: Candidate, train: Sample, target: Target, intervals: bool) -> Any:
    truth = train.truth(target)
    weights = {}
    if target.years is not None:
        known = np.flatnonzero(truth.weight)
        train = replace(train, y=truth.y.astype(int), seed=derive_seed(train.seed, target.name)).take(known)
        weights["sample_weight"] = truth.weight[known]
    estimator = candidate.build(train)
    return estimator.fit(train.X, train.y, **weights, **taken_by(estimator, groups=train.groups, intervals=intervals))
