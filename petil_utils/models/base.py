"""What the estimators share: checked input, and their scikit-learn interfaces."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin, TransformerMixin
from sklearn.utils import Tags, check_random_state
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_consistent_length, check_is_fitted, column_or_1d, validate_data

from ..stats.association import codes
from ..stats.coded import CodedTable, Table
from .layers import CALL, RISK, Layer


def as_coded(estimator: BaseEstimator, X: Any, reset: bool) -> CodedTable:
    """A complete ``X`` as numbers, checked as by ``as_frame``. A table that is coded already has been checked."""
    if not isinstance(X, CodedTable):
        return CodedTable.of(as_frame(estimator, X, reset))
    if reset:
        estimator.n_features_in_ = X.shape[1]
        estimator.dtypes_ = X.dtypes
        if X.columns.inferred_type == "string":
            estimator.feature_names_in_ = X.columns.to_numpy(object)
    _refuse_non_finite(X, allow_nan=False)
    return X


def as_frame(estimator: BaseEstimator, X: Any, reset: bool, allow_nan: bool = False) -> pd.DataFrame:
    """``X`` as a DataFrame whose categories are those met in ``fit``.

    ``reset`` is true in ``fit``, where the columns are recorded on the estimator, and false afterwards,
    where they are checked against that record.
    """
    if not reset:
        check_is_fitted(estimator)
    if isinstance(X, pd.DataFrame):
        validate_data(estimator, X, reset=reset, skip_check_array=True)
    else:
        finite = "allow-nan" if allow_nan else True
        array = validate_data(estimator, X, reset=reset, dtype=float, ensure_all_finite=finite)
        X = pd.DataFrame(array)
    if reset:
        estimator.dtypes_ = X.dtypes.tolist()

    for name, dtype, fitted_dtype in zip(X, X.dtypes, estimator.dtypes_):
        if isinstance(fitted_dtype, pd.CategoricalDtype):
            X = _with_categories(X, name, dtype, fitted_dtype)
        elif not pd.api.types.is_numeric_dtype(dtype):
            X = _with_numbers(X, name)
    _refuse_non_finite(X, allow_nan)
    return X


def _with_categories(X: pd.DataFrame, name: Any, dtype: Any, fitted_dtype: pd.CategoricalDtype) -> pd.DataFrame:
    """The table with one column's levels matched, by name, to those met in ``fit``."""
    if isinstance(dtype, pd.CategoricalDtype) and dtype.categories.equals(fitted_dtype.categories):
        return X
    unknown = set(X[name].dropna()) - set(fitted_dtype.categories)
    if unknown:
        raise ValueError(f"Column '{name}' holds the unknown category '{unknown.pop()}'.")
    X = X.copy()
    X[name] = X[name].astype(object).astype(fitted_dtype)
    return X


def _with_numbers(X: pd.DataFrame, name: Any) -> pd.DataFrame:
    """The table with one column of Python objects read as numbers, and None as missing."""
    cells = X[name].astype(object).map(lambda cell: np.nan if cell is None else cell)
    X = X.copy()
    X[name] = cells.infer_objects()
    if not pd.api.types.is_numeric_dtype(X[name]):
        raise ValueError(f"Column '{name}' holds text. Give it a numeric or category dtype.")
    return X


def _refuse_non_finite(X: Table, allow_nan: bool) -> None:
    values = codes(X)
    bad_cells = np.isinf(values)
    if not allow_nan:
        bad_cells |= np.isnan(values)
    if bad_cells.any():
        bad_columns = X.columns[bad_cells.any(axis=0)]
        raise ValueError(f"Column '{bad_columns[0]}' holds NaN or inf. Impute or correct it first.")


def binary_target(estimator: BaseEstimator, X: Any, y: Any) -> np.ndarray:
    """``y`` as zeros and ones, its own labels being kept in ``classes_``."""
    if y is None:
        raise ValueError(f"{type(estimator).__name__} requires y to be passed, but the target y is None.")
    is_whole = isinstance(y, np.ndarray) and y.dtype.kind == "i" and y.shape == (len(X),)
    if not is_whole:  # which would pass these checks, and they take longer than a small fit
        y = column_or_1d(y, warn=True)
        check_consistent_length(X, y)
        check_classification_targets(y)
    estimator.classes_, y = np.unique(y, return_inverse=True)
    if len(estimator.classes_) != 2:
        raise ValueError(f"Only binary classification is supported; y has {len(estimator.classes_)} class(es).")
    return y


def row_weights(sample_weight: Any, y: np.ndarray) -> np.ndarray:
    """``sample_weight`` as a checked vector, or ones where none was given."""
    if sample_weight is None:
        sample_weight = np.ones(len(y))
    weight = np.asarray(sample_weight, float)
    if weight.shape == y.shape and np.all(weight >= 0):
        class_totals = np.bincount(y, weights=weight)
        if np.all(class_totals > 0):
            return weight
    raise ValueError("sample_weight needs one value for each row, none negative, and no class all zero.")


def draw_seed(random_state: Any) -> int:
    """One whole-number seed from scikit-learn's ``random_state``: None, a number or a generator."""
    generator = check_random_state(random_state)
    return int(generator.randint(2**31))


class Selector(TransformerMixin, BaseEstimator):
    """Keeps the columns at the positions ``kept_``, in that order, with their dtypes."""

    kept_: np.ndarray

    def transform(self, X: Any) -> Any:
        """The kept columns of ``X``: a table for a table, and an array for an array."""
        if isinstance(X, CodedTable):
            return X.take(self.kept_, axis=1)
        kept = as_frame(self, X, reset=False).iloc[:, self.kept_]
        if isinstance(X, pd.DataFrame):
            return kept
        return kept.to_numpy()

    def get_support(self, indices: bool = False) -> np.ndarray:
        """Whether each column is kept or, with ``indices``, the kept positions in ascending order."""
        if indices:
            return np.sort(self.kept_)
        return np.isin(np.arange(self.n_features_in_), self.kept_)

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """The names of the kept columns, in the order that ``transform`` gives them."""
        if input_features is not None:
            names = input_features
        elif hasattr(self, "feature_names_in_"):
            names = self.feature_names_in_
        else:
            names = [f"x{j}" for j in range(self.n_features_in_)]
        return np.asarray(names, object)[self.kept_]

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        tags.classifier_tags = BinaryClassifier().__sklearn_tags__().classifier_tags
        return tags


class BinaryClassifier(ClassifierMixin, BaseEstimator):
    """A classifier that tells scikit-learn that it takes two classes and no more."""

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        return tags


class RiskClassifier(BinaryClassifier):
    """Predicts through ``model_``, a layer that gives the risk and the call."""

    model_: Layer

    def _outputs(self, X: Any) -> np.ndarray:
        values = codes(as_coded(self, X, reset=False))
        return self.model_(values)

    def predict_proba(self, X: Any) -> np.ndarray:
        """Each patient's probability of the two ``classes_``. The second column is the risk."""
        risk = self._outputs(X)[:, RISK]
        return np.column_stack([1 - risk, risk])

    def predict(self, X: Any) -> np.ndarray:
        """The class that each patient is called, at the model's own threshold."""
        called = self._outputs(X)[:, CALL].astype(int)
        return self.classes_[called]
