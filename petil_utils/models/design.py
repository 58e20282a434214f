"""From a typed table to the scaled matrix that a model learns from."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, TransformerMixin

from ..stats.association import codes, is_nominal, level_counts
from .base import as_frame
from .layers import Design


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
