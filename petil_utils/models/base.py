"""What the estimators share: checked input, and their scikit-learn interfaces."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin, TransformerMixin
from sklearn.utils import Tags, check_random_state
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_consistent_length, check_is_fitted, column_or_1d, validate_data

from ..stats.association import codes
from .layers import Layer


def as_frame(estimator: BaseEstimator, X: Any, reset: bool, allow_nan: bool = False) -> pd.DataFrame:
    """``X`` as a DataFrame whose categories are those met in ``fit``."""
    if not reset:
        check_is_fitted(estimator)
    if not isinstance(X, pd.DataFrame):
        finite = "allow-nan" if allow_nan else True
        X = pd.DataFrame(validate_data(estimator, X, reset=reset, dtype=float, ensure_all_finite=finite))
    else:
        validate_data(estimator, X, reset=reset, skip_check_array=True)
    if reset:
        estimator.dtypes_ = X.dtypes.tolist()
    for name, now, then in zip(X, X.dtypes, estimator.dtypes_):
        if isinstance(then, pd.CategoricalDtype):
            if not (isinstance(now, pd.CategoricalDtype) and now.categories.equals(then.categories)):
                if unknown := set(X[name].dropna()) - set(then.categories):
                    raise ValueError(f"Column '{name}' holds the unknown category '{unknown.pop()}'.")
                X = X.copy()
                X[name] = X[name].astype(object).astype(then)
        elif not pd.api.types.is_numeric_dtype(now):
            X = X.copy()
            X[name] = X[name].astype(object).map(lambda cell: np.nan if cell is None else cell).infer_objects()
            if not pd.api.types.is_numeric_dtype(X[name]):
                raise ValueError(f"Column '{name}' holds text. Give it a numeric or category dtype.")
    values = codes(X)
    if (bad := (np.isinf(values) if allow_nan else ~np.isfinite(values)).any(axis=0)).any():
        raise ValueError(f"Column '{X.columns[bad][0]}' holds NaN or inf. Impute or correct it first.")
    return X


def binary_target(estimator: BaseEstimator, X: Any, y: Any) -> np.ndarray:
    """``y`` as zeros and ones, its own labels being kept in ``classes_``."""
    if y is None:
        raise ValueError(f"{type(estimator).__name__} requires y to be passed, but the target y is None.")
    y = column_or_1d(y, warn=True)
    check_consistent_length(X, y)
    check_classification_targets(y)
    estimator.classes_, y = np.unique(y, return_inverse=True)
    if len(estimator.classes_) != 2:
        raise ValueError(f"Only binary classification is supported; y has {len(estimator.classes_)} class(es).")
    return y


def row_weights(sample_weight: Any, y: np.ndarray) -> np.ndarray:
    weight = np.ones(len(y)) if sample_weight is None else np.asarray(sample_weight, float)
    if weight.shape != y.shape or not np.all(weight >= 0) or not np.all(np.bincount(y, weight) > 0):
        raise ValueError("sample_weight needs one value for each row, none negative, and no class all zero.")
    return weight


def draw_seed(random_state: Any) -> int:
    return int(check_random_state(random_state).randint(2**31))


class Selector(TransformerMixin, BaseEstimator):
    """Keeps the columns at the positions ``kept_``, in that order, with their dtypes."""

    kept_: np.ndarray

    def transform(self, X: Any) -> Any:
        kept = as_frame(self, X, reset=False).iloc[:, self.kept_]
        return kept if isinstance(X, pd.DataFrame) else kept.to_numpy()

    def get_support(self, indices: bool = False) -> np.ndarray:
        return np.sort(self.kept_) if indices else np.isin(np.arange(self.n_features_in_), self.kept_)

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        names = getattr(self, "feature_names_in_", [f"x{j}" for j in range(self.n_features_in_)])
        return np.asarray(names if input_features is None else input_features, object)[self.kept_]

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required, tags.classifier_tags = (True, BinaryClassifier().__sklearn_tags__().classifier_tags)
        return tags


class BinaryClassifier(ClassifierMixin, BaseEstimator):
    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        return tags


class RiskClassifier(BinaryClassifier):
    """Predicts through ``model_``, a layer that gives the risk and the call."""

    model_: Layer

    def _outputs(self, X: Any) -> np.ndarray:
        values = codes(as_frame(self, X, reset=False))
        return self.model_(values)

    def predict_proba(self, X: Any) -> np.ndarray:
        risk = self._outputs(X)[:, 0]
        return np.column_stack([1 - risk, risk])

    def predict(self, X: Any) -> np.ndarray:
        called = self._outputs(X)[:, 1].astype(int)
        return self.classes_[called]
