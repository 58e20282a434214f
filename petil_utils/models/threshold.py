"""From margins to risks, and the cut that maximises Matthews' correlation."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit
from sklearn.base import clone
from sklearn.utils import _safe_indexing
from sklearn.utils.validation import has_fit_parameter

from ..stats.logistic import fit_rising_sigmoid
from ..stats.metrics import log_odds, mcc
from .base import BinaryClassifier, as_frame, binary_target
from .folds import stratified_folds
from .svm import SVMGridSearch


def mcc_curve(margin: np.ndarray, y: np.ndarray) -> pd.DataFrame:
    """MCC at each cut that lies midway between two neighbouring margins."""
    values, index = np.unique(margin.round(9), return_inverse=True)
    if len(values) == 1:
        return pd.DataFrame({"cut": values, "mcc": 0.0})
    fn, tn = (np.bincount(index, y == side).cumsum()[:-1] for side in (1, 0))
    return pd.DataFrame({"cut": (values[1:] + values[:-1]) / 2, "mcc": mcc(y.sum() - fn, fn, tn, (1 - y).sum() - tn)})


def _margin(estimator: Any, X: Any) -> np.ndarray:
    if hasattr(estimator, "decision_function"):
        return estimator.decision_function(X)
    return log_odds(estimator.predict_proba(X)[:, 1])


class MCCThreshold(BinaryClassifier):
    """Calibrate a classifier's margin, and classify at the threshold of highest MCC.

    Risk always rises with the margin. Of cuts with equal MCC, the one whose risk is nearest the
    prevalence is taken.

    Parameters
    ----------
    estimator : by default ``SVMGridSearch``. A search runs once; its winner is refitted in the folds.
    cv : the folds whose held-out margins are calibrated and cut, or None for the training margins.

    Attributes
    ----------
    threshold_, cut_, mcc_ : the threshold as a risk and as a margin, and its MCC.
    curve_ : MCC at every cut.
    """

    def __init__(self, estimator: Any = None, cv: Any = 5, random_state: Any = 0) -> None:
        self.estimator = estimator
        self.cv = cv
        self.random_state = random_state

    def fit(self, X: Any, y: Any, groups: np.ndarray | None = None) -> MCCThreshold:
        frame = as_frame(self, X, reset=True)
        X, y = X if isinstance(X, pd.DataFrame) else frame.to_numpy(), binary_target(self, frame, y)
        estimator = SVMGridSearch() if self.estimator is None else clone(self.estimator)
        self.estimator_ = estimator.fit(X, y, **{"groups": groups} if has_fit_parameter(estimator, "groups") else {})
        if self.cv is None:
            self.margins_ = _margin(self.estimator_, X)
        else:
            tuned = getattr(self.estimator_, "best_estimator_", self.estimator_)
            folds = [fold for fold in stratified_folds(self.cv, y, groups, self.random_state) if np.ptp(y[fold[0]])]
            refits = ((clone(tuned).fit(_safe_indexing(X, train), y[train]), holdout) for train, holdout in folds)
            self.margins_ = np.concatenate([_margin(fitted, _safe_indexing(X, holdout)) for fitted, holdout in refits])
            y = y[np.concatenate([holdout for _, holdout in folds])]
        self.slope_, self.intercept_ = fit_rising_sigmoid(self.margins_, y, np.ones(len(y)))
        self.curve_ = mcc_curve(self.margins_, y).assign(threshold=lambda curve: self.risk(curve["cut"]))
        tied = self.curve_[self.curve_["mcc"] >= self.curve_["mcc"].max() - 1e-12]
        self.cut_, self.mcc_, self.threshold_ = tied.loc[(tied["threshold"] - y.mean()).abs().idxmin()]
        return self

    def risk(self, margin: np.ndarray) -> np.ndarray:
        return expit(self.slope_ * margin + self.intercept_)

    def decision_function(self, X: Any) -> np.ndarray:
        """The margin's distance above the cut."""
        frame = as_frame(self, X, reset=False)
        return _margin(self.estimator_, X if isinstance(X, pd.DataFrame) else frame.to_numpy()) - self.cut_

    def predict_proba(self, X: Any) -> np.ndarray:
        risk = self.risk(self.decision_function(X) + self.cut_)
        return np.column_stack([1 - risk, risk])

    def predict(self, X: Any) -> np.ndarray:
        positive = self.decision_function(X) > 0
        return self.classes_[positive.astype(int)]
