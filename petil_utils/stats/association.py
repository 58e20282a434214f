"""Association between columns of mixed type."""

import numpy as np
import pandas as pd
from scipy.special import entr

from .coded import CodedTable, Table

TINY = 1e-300  # stands in for zero as a divisor


def codes(X: Table) -> np.ndarray:
    """A table as floats: each category as its position among the levels, and missing cells as NaN."""
    if isinstance(X, CodedTable):
        return X.values.copy(order="F")
    return CodedTable.of(X).values


def values_seen(values: np.ndarray) -> list[np.ndarray]:
    """For each column, its distinct observed values in ascending order."""
    return [np.unique(column[~np.isnan(column)]) for column in values.T]


def level_counts(X: Table) -> np.ndarray:
    """The number of levels of each column, or zero for a number."""
    counts = np.zeros(X.shape[1], int)
    for j, dtype in enumerate(X.dtypes):
        if isinstance(dtype, pd.CategoricalDtype):
            counts[j] = len(dtype.categories)
    return counts


def is_ordered(X: Table) -> np.ndarray:
    """Which columns are categories whose levels have an order."""
    return np.array([getattr(dtype, "ordered", False) for dtype in X.dtypes], bool)


def is_nominal(X: Table) -> np.ndarray:
    """Which columns have three or more levels in no order, so that their codes mean nothing."""
    return (level_counts(X) > 2) & ~is_ordered(X)


def with_last_column(association: np.ndarray) -> np.ndarray:
    """From a square matrix whose last column is the outcome, each other column's association with it."""
    return association[-1, :-1]


def _block_sums(matrix: np.ndarray, starts: np.ndarray) -> np.ndarray:
    """The sum of each block of a square matrix whose rows and columns are both cut at ``starts``."""
    by_row_block = np.add.reduceat(matrix, starts, axis=0)
    return np.add.reduceat(by_row_block, starts, axis=1)


def _orthonormal_basis(column: np.ndarray, nominal: bool) -> np.ndarray:
    """Centred, uncorrelated columns of length one: one for a number, and one for each level but the first."""
    if np.ptp(column) == 0:
        return np.zeros((len(column), 1))
    block = column[:, None]
    if nominal:
        later_levels = np.unique(column)[1:]
        block = (block == later_levels).astype(float)
    block = block - block.mean(axis=0)
    if nominal:
        block, _ = np.linalg.qr(block)
    return block / np.maximum(np.linalg.norm(block, axis=0), TINY)


def correlation(values: np.ndarray, nominal: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Pearson's r between complete columns, and each column's degrees of freedom.

    Where one column is nominal this is the correlation ratio, and where both are, Cramér's V.
    """
    blocks = [_orthonormal_basis(column, unordered) for column, unordered in zip(values.T, nominal)]
    freedom = np.array([block.shape[1] for block in blocks])
    starts = freedom.cumsum() - freedom
    basis = np.hstack(blocks)
    r = basis.T @ basis

    pearson = r[np.ix_(starts, starts)]
    unsigned = np.sqrt(_block_sums(r**2, starts) / np.minimum.outer(freedom, freedom))
    either_nominal = np.logical_or.outer(nominal, nominal)
    return np.where(either_nominal, unsigned, pearson), freedom


def discretise(X: Table) -> np.ndarray:
    """Whole numbers from zero: categories as they are, and -1 for missing.

    Numbers go into three to ten quantile bins, of 100 rows or more where there are rows enough.
    """
    values = codes(X)
    bins = np.clip(len(X) // 100, 3, 10)
    for j in np.flatnonzero(level_counts(X) == 0):
        known = ~np.isnan(values[:, j])
        numbers = values[known, j]
        cuts = np.unique(numbers)
        if len(cuts) > bins:
            quantiles = np.quantile(numbers, np.arange(1, bins) / bins)
            second_largest = cuts[-2]  # a cut at the largest value would leave the top bin empty
            cuts = np.unique(quantiles.clip(max=second_largest))
        values[known, j] = np.searchsorted(cuts, numbers)
    return np.nan_to_num(values, nan=-1).astype(int)


def shared_information(levels: np.ndarray, weight: np.ndarray | None = None) -> tuple[np.ndarray, np.ndarray]:
    """Mutual information and the larger entropy, for each pair of columns on the rows that have both.

    ``levels`` is what ``discretise`` gives.
    """
    if weight is None:
        weight = np.ones(len(levels))
    sizes = np.maximum(levels.max(axis=0) + 1, 1)
    starts = sizes.cumsum() - sizes

    # With one indicator for each level of each column, one product holds the cross-table of every pair.
    rows, columns = np.nonzero(levels >= 0)
    indicators = np.zeros((len(levels), sizes.sum()))
    indicators[rows, starts[columns] + levels[rows, columns]] = np.sqrt(weight[rows])
    cross_tables = indicators.T @ indicators
    margins = np.add.reduceat(cross_tables, starts, axis=1)
    total = np.maximum(np.add.reduceat(margins, starts, axis=0), TINY)

    entropy = np.add.reduceat(entr(margins), starts, axis=0) / total + np.log(total)
    joint_entropy = _block_sums(entr(cross_tables), starts) / total + np.log(total)
    information = entropy + entropy.T - joint_entropy
    larger_entropy = np.maximum(entropy, entropy.T)
    observed_together = total > TINY
    return information * observed_together, larger_entropy * observed_together


def normalised_mutual_information(levels: np.ndarray, weight: np.ndarray | None = None) -> np.ndarray:
    """Mutual information over the larger entropy, from zero to one, for each pair of columns."""
    information, entropy = shared_information(levels, weight)
    share = information / np.maximum(entropy, 1e-6)
    return np.clip(share, 0, 1).round(12)


def composite_rank(chi_squared: pd.DataFrame) -> pd.Series:
    """Hasnain and colleagues' equations 1-3: the length of a predictor's standardised chi-squared values."""
    spread = chi_squared.std()
    standardised = chi_squared / spread.where(spread > 0, 1.0)
    return np.sqrt((standardised**2).sum(axis=1))
