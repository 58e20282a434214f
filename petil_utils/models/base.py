"""What the estimators share: checked input, the design matrix, and inner folds."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin, TransformerMixin
from sklearn.model_selection import StratifiedGroupKFold, StratifiedKFold, check_cv
from sklearn.utils import Tags, check_random_state
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_consistent_length, check_is_fitted, column_or_1d, validate_data

from ..stats.association import codes, is_nominal, level_counts
from .layers import Design, Layer

Folds = list[tuple[np.ndarray, np.ndarray]]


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


def stratified_folds(cv: Any, y: np.ndarray, groups: np.ndarray | None, random_state: Any) -> Folds:
    """Folds from a splitter or a count. A count shuffles if given a seed, and keeps groups together.

    It is lowered to the size of the smaller class, so that every fold holds both.
    """
    if isinstance(cv, int | np.integer):
        units = np.arange(len(y)) if groups is None else np.asarray(groups)
        count = max(2, min(cv, *(len(np.unique(units[y == side])) for side in (0, 1))))
        splitter = StratifiedKFold if groups is None else StratifiedGroupKFold
        cv = splitter(count, shuffle=random_state is not None, random_state=random_state)
    cv, rows = check_cv(cv, y, classifier=True), np.arange(len(y))
    return [(rows[a], rows[b]) for a, b in cv.split(y[:, None], y, groups if "Group" in type(cv).__name__ else None)]


def subsample(y: np.ndarray, most: int, seed: int = 0) -> np.ndarray:
    """All rows, or about ``most`` of them with the classes in proportion and a rare class protected."""
    if len(y) <= most:
        return np.arange(len(y))
    order = np.random.default_rng(seed).permutation(len(y))
    sides = [order[y[order] == side] for side in (0, 1)]
    return np.sort(np.concatenate([rows[: max(len(rows) * most // len(y), 20)] for rows in sides]))


def fit_design(X: pd.DataFrame, scaler: str, indicators: np.ndarray | None = None) -> Design:
    """Expand nominal columns into indicators of the levels seen, and learn a scaling.

    ``scaler`` is 'none', 'standard', 'maxabs' or 'robust'. The last takes logarithms of skewed numbers,
    holds new values to the range seen, and leaves rare levels unmagnified.
    """
    values, expand = codes(X), is_nominal(X) if indicators is None else indicators
    seen = [np.unique(column[~np.isnan(column)]) for column in values.T]
    levels = [found if wide and len(found) else [np.nan] for found, wide in zip(seen, expand)]
    source, level = (np.repeat(np.arange(len(levels)), [len(found) for found in levels]), np.concatenate(levels))
    zeros, unbounded = np.zeros(len(source)), np.full(len(source), np.inf)
    design = Design(source, level, -unbounded, unbounded, zeros.copy(), zeros, zeros + 1)
    if scaler == "none":
        return design
    two_valued = ~np.isnan(level) | np.array([len(found) <= 2 for found in seen])[source]
    if scaler == "robust":
        for k in np.flatnonzero(~two_valued):
            design.low[k], design.high[k] = seen[source[k]][[0, -1]]
        for k in np.flatnonzero(~two_valued & (level_counts(X) == 0)[source]):
            design.log_unit[k] = _log_unit(values[:, source[k]])
    Z = design(values)
    Z[:, np.isnan(Z).all(axis=0)] = 0
    if scaler == "maxabs":
        spread = np.nanmax(np.abs(Z), axis=0)
    else:
        design.centre, spread = np.nanmean(Z, axis=0), np.nanstd(Z, axis=0)
    width = np.nanmax(Z, axis=0) - np.nanmin(Z, axis=0)
    design.scale = np.where(width == 0, 1.0, np.where(two_valued & (scaler == "robust"), width / 2, spread))
    return design


def _log_unit(x: np.ndarray) -> float:
    """For a column with skewness over one, the unit of the logarithm that makes it most symmetric."""

    def skewness(v: np.ndarray) -> np.ndarray:
        v = v - v.mean(axis=-1, keepdims=True)
        return (v * v * v).mean(axis=-1) / (v * v).mean(axis=-1) ** 1.5

    if skewness(x := x[~np.isnan(x)]) <= 1:
        return 0.0
    units = float(f"{np.median(np.abs(x[x != 0])):.1g}") * np.array([0.01, 0.1, 0.3, 1, 3])
    return units[np.abs(skewness(np.sign(x) * np.log1p(np.abs(x) / units[:, None]))).argmin()]


class Encoder(TransformerMixin, BaseEstimator):
    """A table to a scaled matrix; see ``fit_design``."""

    def __init__(self, scaler: str = "standard") -> None:
        self.scaler = scaler

    def fit(self, X: Any, y: Any = None) -> Encoder:
        self.design_ = fit_design(as_frame(self, X, reset=True), self.scaler)
        return self

    def transform(self, X: Any) -> np.ndarray:
        values = codes(as_frame(self, X, reset=False))
        return self.design_(values)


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
