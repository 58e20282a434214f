"""Validation by centre or by time."""

from __future__ import annotations

import numpy as np
import pandas as pd

from ..errors import InputError

MOST_FOLDS = 20


def block_folds(
    block: pd.Series, patient: pd.Series, y: np.ndarray, by_time: bool, periods: int
) -> list[tuple[np.ndarray, np.ndarray]]:
    """Training and test rows: each centre left out in turn, or each period predicted from those before.

    A patient belongs to the centre or time of their first row. Over 20 centres are dealt into 20 folds by
    size. The earliest 40% of patients are only trained on, and equal times are never separated.
    """
    block = block.groupby(patient).transform("min" if by_time else "first")
    if by_time:
        earlier = (block.rank(method="min").to_numpy() - 1) / len(block)
        number = np.floor((earlier - 0.4) / 0.6 * periods + 1e-9)
        pairs = [(number < k, number == k) for k in np.unique(number[number >= 0])]
    else:
        sizes = block.value_counts().sort_index().sort_values(kind="stable")
        number = sizes.index.get_indexer(block) % MOST_FOLDS
        pairs = [(number != k, number == k) for k in np.unique(number)]
    trainable = all(patient[train & (y == side)].nunique() >= 5 for train, _ in pairs for side in (0, 1))
    if not trainable or sum(len(set(y[test])) == 2 for _, test in pairs) < 2:
        raise InputError(
            f"`validate_by` needs two {'later periods' if by_time else 'centres'} that each hold both outcomes, and 5 "
            "patients of each outcome in every training set. Merge them, or remove `validate_by`."
        )
    return [(np.flatnonzero(train), np.flatnonzero(test)) for train, test in pairs]
