"""From margins to risks, and the cut that maximises Matthews' correlation."""

from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit
from sklearn.base import clone
from sklearn.utils.validation import has_fit_parameter

from ..stats.coded import CodedTable
from ..stats.logistic import fit_rising_sigmoid
from ..stats.metrics import log_odds, mcc
from .base import BinaryClassifier, as_coded, binary_target
from .folds import stratified_folds
from .svm import SVMGridSearch


def mcc_curve(margin: np.ndarray, y: np.ndarray) -> pd.DataFrame:
    """MCC at each cut that lies midway between two neighbouring margins."""
    values, index = np.unique(margin.round(9), return_inverse=True)
    if len(values) == 1:
        return pd.DataFrame({"cut": values, "mcc": 0.0})
    cuts = (values[1:] + values[:-1]) / 2
    false_negatives = np.bincount(index, weights=y == 1).cumsum()[:-1]
    true_negatives = np.bincount(index, weights=y == 0).cumsum()[:-1]
    true_positives = y.sum() - false_negatives
    false_positives = (1 - y).sum() - true_negatives
    return pd.DataFrame({"cut": cuts, "mcc": mcc(true_positives, false_negatives, true_negatives, false_positives)})


def _margin(estimator: Any, X: Any) -> np.ndarray:
    """A classifier's decision function or, if it has none, the log odds of its risk."""
    if hasattr(estimator, "decision_function"):
        return estimator.decision_function(X)
    risk = estimator.predict_proba(X)[:, 1]
    return log_odds(risk)


class MCCThreshold(BinaryClassifier):
    """Calibrate a classifier's margin, and classify at the threshold of highest MCC.

    Risk always rises with the margin. Of cuts with equal MCC, the one whose risk is nearest the
    prevalence is taken.

    Parameters
    ----------
    estimator : classifier or None, default None
        By default ``SVMGridSearch``. A search runs once; its winner is refitted in the folds.
    cv : int, splitter or None, default 5
        The folds whose held-out margins are calibrated and cut, or None for the training margins.
    random_state : int, RandomState or None, default 0
        Shuffles a number of folds.

    Attributes
    ----------
    estimator_ : classifier
        The classifier, fitted on all rows.
    margins_ : ndarray
        The margins that were calibrated and cut, fold after fold.
    slope_, intercept_ : float
        The line from a margin to log odds.
    threshold_, cut_, mcc_ : float
        The threshold as a risk and as a margin, and its MCC.
    curve_ : DataFrame
        MCC at every cut.

    References
    ----------
    Platt (1999). Probabilistic outputs for support vector machines and comparisons to regularized
    likelihood methods. Advances in Large Margin Classifiers.

    Examples
    --------
    >>> dose = np.arange(40.0).reshape(-1, 1)
    >>> responded = np.arange(40) >= 20
    >>> MCCThreshold().fit(dose, responded).predict([[5], [35]]).tolist()
    [False, True]
    """

    def __init__(self, estimator: Any = None, cv: Any = 5, random_state: Any = 0) -> None:
        self.estimator = estimator
        self.cv = cv
        self.random_state = random_state

    def fit(self, X: Any, y: Any, groups: np.ndarray | None = None) -> MCCThreshold:
        """Fit the classifier, calibrate its margin and choose the cut.

        Rows with the same value of ``groups`` stay in the same fold.
        """
        X = self._checked(X, reset=True)
        y = binary_target(self, X, y)
        self.estimator_ = self._fit_estimator(X, y, groups)
        if self.cv is None:
            self.margins_ = _margin(self.estimator_, X)
            outcomes = y
        else:
            self.margins_, outcomes = self._held_out_margins(X, y, groups)
        self.slope_, self.intercept_ = fit_rising_sigmoid(self.margins_, outcomes, np.ones(len(outcomes)))

        curve = mcc_curve(self.margins_, outcomes)
        cuts, mccs = curve.to_numpy().T
        thresholds = self.risk(cuts)
        tied = np.flatnonzero(mccs >= mccs.max() - 1e-12)
        best = tied[np.abs(thresholds[tied] - outcomes.mean()).argmin()]

        curve["threshold"] = thresholds
        self.curve_ = curve
        self.cut_ = float(cuts[best])
        self.mcc_ = float(mccs[best])
        self.threshold_ = float(thresholds[best])
        return self

    def _checked(self, X: Any, reset: bool) -> Any:
        """``X`` for the inner classifier: a table as it was given, and anything else as an array."""
        coded = as_coded(self, X, reset=reset)
        if isinstance(X, pd.DataFrame | CodedTable):
            return X
        return coded.values

    def _fit_estimator(self, X: Any, y: np.ndarray, groups: np.ndarray | None) -> Any:
        estimator = SVMGridSearch() if self.estimator is None else clone(self.estimator)
        if has_fit_parameter(estimator, "groups"):
            return estimator.fit(X, y, groups=groups)
        return estimator.fit(X, y)

    def _held_out_margins(self, X: Any, y: np.ndarray, groups: np.ndarray | None) -> tuple[np.ndarray, np.ndarray]:
        """The margins of the rows that the folds hold out, and those rows' outcomes."""
        tuned = getattr(self.estimator_, "best_estimator_", self.estimator_)
        margins = []
        outcomes = []
        for train, holdout in stratified_folds(self.cv, y, groups, self.random_state):
            if y[train].min() == y[train].max():  # nothing can be fitted to one class
                continue
            fitted = clone(tuned).fit(X.take(train, axis=0), y[train])
            margins.append(_margin(fitted, X.take(holdout, axis=0)))
            outcomes.append(y[holdout])
        return np.concatenate(margins), np.concatenate(outcomes)

    def risk(self, margin: np.ndarray) -> np.ndarray:
        """The calibrated risk at each margin of the inner classifier."""
        return expit(self.slope_ * margin + self.intercept_)

    def decision_function(self, X: Any) -> np.ndarray:
        """The margin's distance above the cut."""
        X = self._checked(X, reset=False)
        return _margin(self.estimator_, X) - self.cut_

    def predict_proba(self, X: Any) -> np.ndarray:
        """Each patient's probability of the two ``classes_``. The second column is the risk."""
        risk = self.risk(self.decision_function(X) + self.cut_)
        return np.column_stack([1 - risk, risk])

    def predict(self, X: Any) -> np.ndarray:
        """The class that each patient is called, at ``threshold_``."""
        positive = self.decision_function(X) > 0
        return self.classes_[positive.astype(int)]
