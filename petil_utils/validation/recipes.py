"""The PETIL pipeline as one chain of estimators, built from a protocol."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np
import pandas as pd
from sklearn import config_context
from sklearn.base import clone
from sklearn.model_selection import KFold
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.utils.validation import has_fit_parameter
lazy from sklearn.ensemble import RandomForestClassifier

from ..models.collinearity import CollinearityFilter
from ..models.design import Encoder
from ..models.layers import Layer, Sigmoid, linear, risk_and_call
from ..models.midas import MidasImputer
from ..models.selection import ForwardSelector
from ..models.svm import SVMGridSearch
from ..models.threshold import MCCThreshold
from ..protocol import Protocol
from ..stats.association import codes
from ..stats.coded import CodedTable, Table
from ..study import derive_seed
from .targets import Sample

PUBLISHED_GRID = np.arange(1, 1000) / 100, np.arange(1, 200) / 100  # C and gamma


def as_numbers(X: Table) -> Table:
    """Categories as their level numbers, as the paper has them."""
    if isinstance(X, CodedTable):
        return CodedTable.of_numbers(X.values, X.columns)
    return pd.DataFrame(codes(X), X.index, X.columns)


def imputer(protocol: Protocol, seed: int) -> MidasImputer:
    return MidasImputer(protocol.epochs, protocol.draws, derive_seed(seed, "impute"), protocol.imputer)


def _pinned_or_derived(pinned: int | None, seed: int, purpose: str) -> int:
    return derive_seed(seed, purpose) if pinned is None else pinned


def selection_step(protocol: Protocol, seed: int) -> ForwardSelector:
    own_seed = _pinned_or_derived(protocol.selection_seed, seed, "select")
    forest = None
    if protocol.forest == "sklearn":
        forest = RandomForestClassifier(protocol.trees, random_state=own_seed)
    return ForwardSelector(forest, protocol.trees, protocol.selection_folds, protocol.min_gain, random_state=own_seed)


def svm_step(protocol: Protocol, seed: int, grouped: bool = False) -> MCCThreshold:
    """The search for C and gamma, inside the calibration and the threshold."""
    own_seed = _pinned_or_derived(protocol.search_seed, seed, "search")
    search = SVMGridSearch(None, None, protocol.search_folds, protocol.choice, protocol.svm_rows, own_seed)
    if protocol.grid == "published":
        search.Cs, search.gammas = PUBLISHED_GRID
    if protocol.grid == "published" and not grouped:  # the paper's folds are not stratified
        search.cv = KFold(protocol.search_folds, shuffle=True, random_state=own_seed)
    threshold_folds = 5 if protocol.threshold_on == "out_of_fold" else None
    return MCCThreshold(search, threshold_folds, derive_seed(seed, "threshold"))


def petil_recipe(sample: Sample) -> Pipeline:
    """The unfitted pipeline, from raw rows to a risk and a call."""
    protocol = sample.protocol
    seed = sample.seed
    return Pipeline(
        [
            ("impute", imputer(protocol, seed)),
            ("encode", FunctionTransformer(as_numbers if protocol.encoding == "codes" else None)),
            ("collinearity", CollinearityFilter(protocol.collinearity, derive_seed(seed, "information"))),
            ("select", selection_step(protocol, seed)),
            ("scale", Encoder(protocol.scaler)),
            ("svm", svm_step(protocol, seed, sample.groups is not None)),
        ]
    )


_takes: Callable[[type, str], bool] = cache(has_fit_parameter)  # reading a signature takes longer than some fits


def taken_by(estimator: Any, **options: Any) -> dict[str, Any]:
    """Those of some options that an estimator's ``fit`` takes."""
    return {name: value for name, value in options.items() if _takes(type(estimator), name)}


def fit_step(sample: Sample, step: Any) -> Any:
    """A fitted copy of one step, or of a run of steps."""
    options = taken_by(step, groups=sample.groups)
    if isinstance(step, Pipeline):
        options = {f"{name}__groups": sample.groups for name, each in step.steps if has_fit_parameter(each, "groups")}
    return clone(step).fit(sample.X, sample.y, **options)


def petil_layer(pipeline: Pipeline) -> Layer:
    """The fitted steps after imputation, as a layer on the completed columns."""
    columns = pipeline["collinearity"].kept_[pipeline["select"].kept_]
    design = pipeline["scale"].design_
    svm = pipeline["svm"]
    margin = [replace(design, source=columns[design.source]), svm.estimator_.margin_]
    return risk_and_call(margin, [linear(svm.slope_, svm.intercept_), Sigmoid()], svm.cut_)


class PetilModel:
    """PETIL as a candidate: every step after the imputation, which all candidates share."""

    def __init__(self, train: Sample) -> None:
        self.train = train

    def fit(self, X: Table, y: np.ndarray) -> PetilModel:
        pipeline = petil_recipe(self.train)
        pipeline["select"].curve_length = None
        with config_context(assume_finite=True, skip_parameter_validation=True):
            for name, step in pipeline.steps[1:]:
                step.fit(X, y, **taken_by(step, groups=self.train.groups))
                if name != "svm":
                    X = step.transform(X)
        self.selected_ = pipeline["select"].selected_
        self.model_ = petil_layer(pipeline)
        return self
