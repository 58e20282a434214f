"""Choosing rows: inner folds, and samples of a large cohort."""

from __future__ import annotations

from typing import Any

import numpy as np
from sklearn.model_selection import StratifiedGroupKFold, StratifiedKFold, check_cv

Folds = list[tuple[np.ndarray, np.ndarray]]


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
