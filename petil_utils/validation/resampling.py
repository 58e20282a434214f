"""Refitting PETIL and its comparators from raw rows, one fold or one permutation at a time."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from ..models.comparators import RidgeLogistic
from ..models.folds import stratified_folds
from ..models.forest import FastForest
from ..models.layers import Imputation, Layer
from ..stats.association import codes
from ..stats.comparison import HeldOut, pooled_auc
from ..study import derive_seed
from .recipes import Sample, fit_step, imputer, petil_layer, petil_recipe, split


class Fold(NamedTuple):
    name: str
    train: np.ndarray
    test: np.ndarray


@dataclass(repr=False)
class Refit:
    """Every model, fitted on one fold's training rows."""

    fold: Fold
    completed: pd.DataFrame  # all rows, imputed by the training rows' network
    imputation: Imputation | None
    models: dict[str, Layer]
    held_out: HeldOut
    selected: list[str]
    single: str


def repeated_folds(sample: Sample) -> list[list[Fold]]:
    seeds = [derive_seed(sample.seed, "repeat", r) for r in range(sample.protocol.repeats)]
    repeats = [stratified_folds(sample.protocol.folds, sample.y, sample.groups, seed) for seed in seeds]
    return [[Fold(f"fold {r}.{f}", *rows) for f, rows in enumerate(folds)] for r, folds in enumerate(repeats)]


def random_splits(sample: Sample) -> list[Fold]:
    names = [f"split {s}" for s in range(sample.protocol.splits)]
    return [Fold(name, *split(sample, derive_seed(sample.seed, name))) for name in names]


def everyone(sample: Sample) -> Fold:
    """The fold of the final models, which learn from all patients."""
    return Fold("final", np.arange(len(sample.X)), np.arange(0))


def complete(sample: Sample, fold: Fold) -> tuple[pd.DataFrame, Imputation | None]:
    """All rows, imputed from the training rows. With nothing missing, only a final model needs a network."""
    if len(fold.test) and not sample.X.isna().any(axis=None):
        return sample.X, None
    midas = imputer(sample.protocol, derive_seed(sample.seed, fold.name)).fit(sample.X.iloc[fold.train])
    return midas.transform(sample.X), midas.imputation_


def refit(sample: Sample, fold: Fold) -> Refit:
    completed, imputation = complete(sample, fold)
    protocol = sample.protocol.model_copy(update={"forest": "fast"}) if len(fold.test) else sample.protocol
    train = replace(sample, X=completed, protocol=protocol, seed=derive_seed(sample.seed, fold.name)).take(fold.train)
    petil = fit_step(train, petil_recipe(train).set_params(select__curve_length=0)[1:])
    comparators = {
        "prevalence": RidgeLogistic("none"),
        "single": RidgeLogistic("best"),
        "logistic": RidgeLogistic(),
        "forest": FastForest(protocol.trees, max(5, len(train.y) // 200), cut=None, random_state=train.seed),
    }
    models = {name: model.fit(train.X, train.y).model_ for name, model in comparators.items()}
    models["petil"] = petil_layer(petil)
    values = codes(completed)[fold.test]
    outputs = {name: model(values).round(12) for name, model in models.items()}
    risk, called = ({name: out[:, j] for name, out in outputs.items()} for j in (0, 1))
    single = completed.columns[comparators["single"].design_.source[0]]
    held_out = HeldOut(fold.test, len(fold.train), risk, called)
    return Refit(fold, completed, imputation, models, held_out, petil["select"].selected_, single)


def shuffle_outcomes(sample: Sample, folds: list[Fold], seed: int) -> np.ndarray:
    """Outcomes exchanged between whole patients of one fold, so the folds stay as stratified as they were."""
    fold_of, y, rng = np.full(len(sample.y), -1), sample.y.copy(), np.random.default_rng(seed)
    for number, fold in enumerate(folds):
        fold_of[fold.test] = number
    order, size = np.argsort(sample.patients, kind="stable"), np.bincount(sample.patients)[sample.patients]
    for (_, rows_each), rows in pd.Series(order).groupby([fold_of[order], size[order]]):
        y[rows] = rng.permutation(y[rows].reshape(-1, rows_each)).ravel()
    return y


def permuted_aucs(shared: tuple[Sample, list[Fold], list[pd.DataFrame]], number: int) -> np.ndarray:
    """Each model's AUC after one shuffle. Imputation never saw the outcome, so its tables are reused."""
    sample, folds, tables = shared
    y = shuffle_outcomes(sample, folds, derive_seed(sample.seed, "permutation", number))
    held_out = [refit(replace(sample, X=X, y=y), fold).held_out for fold, X in zip(folds, tables)]
    return pooled_auc(y, held_out)[:, 0]
