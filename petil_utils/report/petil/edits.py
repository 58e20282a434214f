"""A step that a reader has edited in a notebook, beside the step that the study asks for."""

import json
from typing import Any

from sklearn.base import clone
from sklearn.model_selection import KFold

from ...analysis import Analysis
from ...models.design import Encoder
from ...models.selection import ForwardSelector
from ...models.threshold import MCCThreshold
from ...protocol import Protocol


def reminder(protocol: Protocol, **in_view: Any) -> str:
    """How to carry the values in view to the other notebooks. It is empty if they are the protocol's."""
    edited = {key: value for key, value in in_view.items() if value != getattr(protocol, key)}
    if not edited:
        return ""
    entries = json.dumps(edited, default=str)
    return (
        f"Your edit holds in this notebook only. To carry it to the others, give them settings = {entries}, or put the"
        " same under protocol in the study file."
    )


def selection_settings(analysis: Analysis, selector: ForwardSelector) -> dict[str, Any]:
    """The keys of the protocol, with the values that this selector was constructed with."""
    settings = {"trees": selector.n_estimators, "selection_folds": _count(selector.cv), "min_gain": selector.min_gain}
    if selector.random_state != analysis.recipe["select"].random_state:
        settings["selection_seed"] = selector.random_state
    return settings


def svm_settings(analysis: Analysis, encoder: Encoder, svm: MCCThreshold) -> dict[str, Any]:
    """The keys of the protocol, with the values that these two estimators were constructed with."""
    search = svm.estimator
    settings = {
        "scaler": encoder.scaler,
        "search_folds": _count(search.cv),
        "choice": search.choice,
        "svm_rows": search.max_rows,
        "threshold_on": "out_of_fold" if svm.cv else "training",
    }
    if search.random_state != analysis.recipe["svm"].estimator.random_state:
        settings["search_seed"] = search.random_state
    return settings


def _count(folds: Any) -> int:
    """The number of folds, from a number or a splitter."""
    return getattr(folds, "n_splits", folds)


def with_search_folds(svm: MCCThreshold, count: int) -> MCCThreshold:
    """An unfitted copy whose search has so many folds, of the kind that it had before."""
    folds = svm.estimator.cv
    if isinstance(folds, KFold):
        return clone(svm).set_params(estimator__cv=KFold(count, shuffle=folds.shuffle, random_state=folds.random_state))
    return clone(svm).set_params(estimator__cv=count)
