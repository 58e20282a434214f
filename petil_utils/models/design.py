"""From a typed table to the scaled matrix that a model learns from."""

from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin

from ..stats.association import codes, is_nominal, level_counts, values_seen
from ..stats.coded import CodedTable, Table
from .base import as_coded
from .layers import Design


def fit_design(X: Table, scaler: str, indicators: np.ndarray | None = None) -> Design:
    """Expand nominal columns into indicators of the levels seen, and learn a scaling.

    ``scaler`` is 'none', 'standard', 'maxabs' or 'robust'. The last takes logarithms of skewed numbers,
    holds new values to the range seen, and leaves rare levels unmagnified.
    ``indicators`` marks the columns to expand, where they are not simply the nominal ones.
    """
    if indicators is None:
        indicators = is_nominal(X)
    values = codes(X)
    seen = values_seen(values)
    design = _unscaled_design(seen, indicators)
    if scaler == "none":
        return design

    few_values = np.array([len(found) <= 2 for found in seen])
    two_valued = design.is_indicator | few_values[design.source]
    if scaler == "robust":
        is_number = level_counts(X) == 0
        for k in np.flatnonzero(~two_valued):
            source = design.source[k]
            design.low[k] = seen[source][0]
            design.high[k] = seen[source][-1]
            if is_number[source]:
                design.log_unit[k] = _log_unit(values[:, source])

    Z = design(values)
    empty = np.isnan(Z).all(axis=0)
    Z[:, empty] = 0
    width = np.nanmax(Z, axis=0) - np.nanmin(Z, axis=0)
    if scaler == "maxabs":
        spread = np.nanmax(np.abs(Z), axis=0)
    else:
        design.centre = np.nanmean(Z, axis=0)
        spread = np.nanstd(Z, axis=0)
    if scaler == "robust":
        spread = np.where(two_valued, width / 2, spread)  # a rare level's tiny deviation would magnify it
    design.scale = np.where(width == 0, 1.0, spread)
    return design


def _unscaled_design(seen: list[np.ndarray], indicators: np.ndarray) -> Design:
    """One model column for each number and one for each level of an expanded column, none of them altered."""
    sources = []
    levels: list[float] = []
    for source, (found, expand) in enumerate(zip(seen, indicators)):
        if expand and len(found):
            sources.extend([source] * len(found))
            levels.extend(found)
        else:
            sources.append(source)
            levels.append(np.nan)
    count = len(sources)
    return Design(
        source=np.array(sources),
        level=np.array(levels),
        low=np.full(count, -np.inf),
        high=np.full(count, np.inf),
        log_unit=np.zeros(count),
        centre=np.zeros(count),
        scale=np.ones(count),
    )


def _skewness(values: np.ndarray) -> np.ndarray:
    """The skewness of a vector, or of each row of a matrix."""
    centred = values - values.mean(axis=-1, keepdims=True)
    third_moment = (centred * centred * centred).mean(axis=-1)
    variance = (centred * centred).mean(axis=-1)
    return third_moment / variance**1.5


def _log_unit(x: np.ndarray) -> float:
    """For a column with skewness over one, the unit of the logarithm that makes it most symmetric."""
    x = x[~np.isnan(x)]
    if _skewness(x) <= 1:
        return 0.0
    typical_size = np.median(np.abs(x[x != 0]))
    to_one_digit = float(f"{typical_size:.1g}")
    units = to_one_digit * np.array([0.01, 0.1, 0.3, 1, 3])
    logged_by_unit = np.sign(x) * np.log1p(np.abs(x) / units[:, None])
    most_symmetric = np.abs(_skewness(logged_by_unit)).argmin()
    return units[most_symmetric]


class Encoder(TransformerMixin, BaseEstimator):
    """Turn a table into a scaled matrix, much as R's ``model.matrix`` and ``scale`` do.

    A nominal column becomes one indicator for each level seen in training, with no reference level.

    Parameters
    ----------
    scaler : {'none', 'standard', 'maxabs', 'robust'}, default 'standard'
        'standard' subtracts the mean and divides by the standard deviation, and 'maxabs' divides by the
        largest absolute value. For 'robust', see ``fit_design``.

    Attributes
    ----------
    design_ : Design
        The source and scaling of each column of the matrix.

    Examples
    --------
    >>> import pandas as pd
    >>> Encoder("maxabs").fit_transform(pd.DataFrame({"age": [40, 80]})).tolist()
    [[0.5], [1.0]]
    """

    def __init__(self, scaler: str = "standard") -> None:
        self.scaler = scaler

    def fit(self, X: Any, y: Any = None) -> Encoder:
        """Learn the levels and the scaling from ``X``. ``y`` is ignored."""
        X = as_coded(self, X, reset=True)
        self.design_ = fit_design(X, self.scaler)
        return self

    def transform(self, X: Any) -> Any:
        """The (patient, model column) matrix, scaled as the training rows were."""
        Z = self.design_(codes(as_coded(self, X, reset=False)))
        if isinstance(X, CodedTable):
            return CodedTable.of_numbers(Z)
        return Z
