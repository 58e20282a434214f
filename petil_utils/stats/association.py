"""Association between columns of mixed type."""

from __future__ import annotations

import numpy as np
import pandas as pd
from scipy.special import entr


def codes(X: pd.DataFrame) -> np.ndarray:
    """A table as floats: each category as its position among the levels, and missing cells as NaN."""
    out = np.empty(X.shape, order="F")
    for j, (_, column) in enumerate(X.items()):
        if isinstance(values := column.array, pd.Categorical):
            out[:, j] = np.where(values.codes < 0, np.nan, values.codes)
        else:
            out[:, j] = column.to_numpy(float, na_value=np.nan)
    return out


def level_counts(X: pd.DataFrame) -> np.ndarray:
    """The number of levels of each column, or zero for a number."""
    return np.array([len(d.categories) if isinstance(d, pd.CategoricalDtype) else 0 for d in X.dtypes])


def is_nominal(X: pd.DataFrame) -> np.ndarray:
    """Which columns have three or more levels in no order, so that their codes mean nothing."""
    return (level_counts(X) > 2) & np.array([not getattr(d, "ordered", False) for d in X.dtypes])


def correlation(values: np.ndarray, nominal: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Pearson's r between complete columns, and each column's degrees of freedom.

    Where one column is nominal this is the correlation ratio, and where both are, Cramér's V.
    """
    blocks = []
    for column, unordered in zip(values.T, nominal):
        block = (column[:, None] == np.unique(column)[1:]) * 1.0 if unordered else column[:, None]
        block = block - block.mean(axis=0)
        if not np.ptp(column):
            block = np.zeros((len(column), 1))
        elif unordered:
            block = np.linalg.qr(block)[0]
        blocks.append(block / np.maximum(np.linalg.norm(block, axis=0), 1e-300))
    sizes = np.array([block.shape[1] for block in blocks])
    starts, basis = sizes.cumsum() - sizes, np.hstack(blocks)
    r = basis.T @ basis
    squared = np.add.reduceat(np.add.reduceat(r**2, starts, 0), starts, 1) / np.minimum.outer(sizes, sizes)
    return np.where(nominal | nominal[:, None], np.sqrt(squared), r[np.ix_(starts, starts)]), sizes


def discretise(X: pd.DataFrame) -> np.ndarray:
    """Whole numbers from zero: categories as they are, and -1 for missing.

    Numbers go into three to ten quantile bins, of 100 rows or more where there are rows enough.
    """
    values, bins = codes(X), np.clip(len(X) // 100, 3, 10)
    for j in np.flatnonzero(level_counts(X) == 0):
        column = values[:, j]
        known = ~np.isnan(column)
        cuts = np.unique(column[known])
        if len(cuts) > bins:
            cuts = np.unique(np.quantile(column[known], np.arange(1, bins) / bins).clip(max=cuts[-2]))
        column[known] = np.searchsorted(cuts, column[known])
    return np.nan_to_num(values, nan=-1).astype(int)


def shared_information(levels: np.ndarray, weight: np.ndarray | None = None) -> tuple[np.ndarray, np.ndarray]:
    """Mutual information and the larger entropy, for each pair of columns on the rows that have both."""
    sizes = np.maximum(levels.max(axis=0) + 1, 1)
    starts = sizes.cumsum() - sizes
    rows, columns = np.nonzero(levels >= 0)
    indicators = np.zeros((len(levels), sizes.sum()))
    indicators[rows, starts[columns] + levels[rows, columns]] = 1.0 if weight is None else np.sqrt(weight[rows])
    joint = indicators.T @ indicators
    margins = np.add.reduceat(joint, starts, 1)
    total = np.maximum(np.add.reduceat(margins, starts, 0), 1e-300)
    single = np.add.reduceat(entr(margins), starts, 0) / total + np.log(total)
    both = np.add.reduceat(np.add.reduceat(entr(joint), starts, 0), starts, 1) / total + np.log(total)
    observed = total > 1e-300
    return (single + single.T - both) * observed, np.maximum(single, single.T) * observed


def normalised_mutual_information(levels: np.ndarray, weight: np.ndarray | None = None) -> np.ndarray:
    information, entropy = shared_information(levels, weight)
    return np.clip(information / np.maximum(entropy, 1e-6), 0, 1).round(12)


def composite_rank(chi_squared: pd.DataFrame) -> pd.Series:
    """Hasnain and colleagues' equations 1-3: the length of a predictor's standardised chi-squared values."""
    return np.sqrt(((chi_squared / chi_squared.std().where(lambda sd: sd > 0, 1.0)) ** 2).sum(axis=1))
