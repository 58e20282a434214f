"""The PETIL pipeline as one chain of estimators, built from a protocol."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.model_selection import KFold, train_test_split
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.utils.validation import has_fit_parameter

from ..models.collinearity import CollinearityFilter
from ..models.design import Encoder
from ..models.layers import Layer, Sigmoid, linear, risk_and_call
from ..models.midas import MidasImputer
from ..models.selection import ForwardSelector
from ..models.svm import SVMGridSearch
from ..models.threshold import MCCThreshold
from ..protocol import Protocol
from ..stats.association import codes
from ..study import derive_seed

PUBLISHED_GRID = np.arange(1, 1000) / 100, np.arange(1, 200) / 100


@dataclass(frozen=True, repr=False)
class Sample:
    """Patients to learn from, with the settings to learn by. Rows of one group are one patient."""

    X: pd.DataFrame
    y: Any
    groups: np.ndarray | None
    protocol: Protocol
    seed: int

    def take(self, rows: np.ndarray) -> Sample:
        y = self.y.iloc[rows] if isinstance(self.y, pd.DataFrame) else self.y[rows]
        return replace(self, X=self.X.iloc[rows], y=y, groups=None if self.groups is None else self.groups[rows])

    @property
    def patients(self) -> np.ndarray:
        """Each row's patient, numbered from zero."""
        return np.arange(len(self.X)) if self.groups is None else np.unique(self.groups, return_inverse=True)[1]


def split(sample: Sample, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """Training and test rows, stratified by outcome, with each patient on one side."""
    outcome = pd.Series(sample.y).groupby(sample.patients).first()
    size = sample.protocol.test_size
    sides = train_test_split(outcome.index, test_size=size, stratify=outcome, random_state=seed)
    rows = pd.Series(np.arange(len(sample.y)), sample.patients)
    return rows[sides[0]].to_numpy(), rows[sides[1]].to_numpy()


def as_numbers(X: pd.DataFrame) -> pd.DataFrame:
    return pd.DataFrame(codes(X), X.index, X.columns)


def imputer(protocol: Protocol, seed: int) -> MidasImputer:
    return MidasImputer(protocol.epochs, protocol.draws, derive_seed(seed, "impute"), protocol.imputer)


def svm_step(protocol: Protocol, seed: int, grouped: bool = False) -> MCCThreshold:
    p, own_seed = (protocol, derive_seed(seed, "search") if protocol.search_seed is None else protocol.search_seed)
    Cs, gammas = PUBLISHED_GRID if p.grid == "published" else (None, None)
    unstratified = p.grid == "published" and not grouped
    cv = KFold(p.search_folds, shuffle=True, random_state=own_seed) if unstratified else p.search_folds
    search = SVMGridSearch(Cs, gammas, cv, p.choice, p.svm_rows, own_seed)
    return MCCThreshold(search, 5 if p.threshold_on == "out_of_fold" else None, derive_seed(seed, "threshold"))


def petil_recipe(sample: Sample) -> Pipeline:
    """The unfitted pipeline, from raw rows to a risk and a call."""
    p, seed, forest = sample.protocol, sample.seed, None
    own_seed = derive_seed(seed, "select") if p.selection_seed is None else p.selection_seed
    if p.forest == "sklearn":
        from sklearn.ensemble import RandomForestClassifier

        forest = RandomForestClassifier(p.trees, random_state=own_seed)
    return Pipeline(
        [
            ("impute", imputer(p, seed)),
            ("encode", FunctionTransformer(as_numbers if p.encoding == "codes" else None)),
            ("collinearity", CollinearityFilter(p.collinearity, derive_seed(seed, "information"))),
            ("select", ForwardSelector(forest, p.trees, p.selection_folds, p.min_gain, random_state=own_seed)),
            ("scale", Encoder(p.scaler)),
            ("svm", svm_step(p, seed, sample.groups is not None)),
        ]
    )


def fit_step(sample: Sample, step: Any) -> Any:
    """A fitted copy of one step, or of a run of steps."""
    if isinstance(step, Pipeline):
        extra = {f"{name}__groups": sample.groups for name, s in step.steps if has_fit_parameter(s, "groups")}
    else:
        extra = {"groups": sample.groups} if has_fit_parameter(step, "groups") else {}
    return clone(step).fit(sample.X, sample.y, **extra)


def petil_layer(pipeline: Pipeline) -> Layer:
    """The fitted steps after imputation, as a layer on the completed columns."""
    columns, design, svm = (
        pipeline["collinearity"].kept_[pipeline["select"].kept_],
        pipeline["scale"].design_,
        pipeline["svm"],
    )
    margin = [replace(design, source=columns[design.source]), svm.estimator_.margin_]
    return risk_and_call(margin, [linear(svm.slope_, svm.intercept_), Sigmoid()], svm.cut_)
