"""Letting any scikit-learn classifier be a candidate."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import has_fit_parameter

from ..stats.association import codes
from ..stats.coded import CodedTable
from .base import RiskClassifier, as_coded, binary_target, row_weights
from .design import fit_design
from .layers import Design, risk_and_call


@dataclass
class _Probability:
    """A fitted classifier as a layer. It is code and not arrays, so it cannot go into a model file."""

    classifier: Any
    names: list[str]

    def __call__(self, Z: np.ndarray) -> np.ndarray:
        _, positive = self.classifier.predict_proba(pd.DataFrame(Z, columns=self.names)).T
        return positive[:, None]


class AnyClassifier(RiskClassifier):
    """A classifier with what a candidate needs around it.

    It gets standardised numbers, with an indicator such as ``race=White`` for each level of a nominal column. One
    without ``predict_proba`` is calibrated on inner folds. One that takes no weights gets rows in proportion to
    them. A patient is called positive above the training prevalence.
    """

    def __init__(self, classifier: Any, random_state: int = 0) -> None:
        self.classifier = classifier
        self.random_state = random_state

    def fit(self, X: Any, y: Any, sample_weight: np.ndarray | None = None) -> AnyClassifier:
        X = as_coded(self, X, reset=True)
        y = binary_target(self, X, y)
        weight = row_weights(sample_weight, y)
        design = fit_design(X, "standard")
        Z = pd.DataFrame(design(codes(X)), columns=_term_names(X, design))

        classifier = self._seeded()
        argument = _weight_argument(classifier)
        if np.ptp(weight) == 0:
            classifier.fit(Z, y)
        elif argument:
            classifier.fit(Z, y, **{argument: weight / weight.mean()})
        else:
            evenly = (np.arange(len(y)) + 0.5) * weight.mean()
            rows = np.searchsorted(weight.cumsum(), evenly)
            classifier.fit(Z.iloc[rows], y[rows])
        self.model_ = risk_and_call([design, _Probability(classifier, list(Z))], [], np.average(y, weights=weight))
        return self

    def _seeded(self) -> Any:
        classifier = clone(self.classifier)
        settings = classifier.get_params()
        unseeded = [name for name, value in settings.items() if name.endswith("random_state") and value is None]
        classifier.set_params(**dict.fromkeys(unseeded, self.random_state))
        if hasattr(classifier, "predict_proba"):
            return classifier
        return CalibratedClassifierCV(classifier, cv=3)


def _weight_argument(classifier: Any) -> str | None:
    if isinstance(classifier, Pipeline):
        name, last = classifier.steps[-1]
        inner = _weight_argument(last)
        return inner and f"{name}__{inner}"
    if isinstance(classifier, CalibratedClassifierCV) and not has_fit_parameter(classifier.estimator, "sample_weight"):
        return None
    return "sample_weight" if has_fit_parameter(classifier, "sample_weight") else None


def _term_names(X: CodedTable, design: Design) -> list[str]:
    names = []
    for source, level in zip(design.source, design.level):
        name = str(X.columns[source])
        if not np.isnan(level):
            name += f"={X.dtypes[source].categories[int(level)]}"
        names.append(name)
    return names
