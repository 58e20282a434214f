"""Choosing rows: inner folds, and samples of a large cohort."""

from typing import Any

import numpy as np
from sklearn.model_selection import StratifiedGroupKFold, StratifiedKFold, check_cv

Folds = list[tuple[np.ndarray, np.ndarray]]  # the training rows and the held-out rows of each fold
FEWEST_OF_A_CLASS = 20  # in a sample, where the cohort has that many


def stratified_folds(cv: Any, y: np.ndarray, groups: np.ndarray | None, random_state: Any) -> Folds:
    """Folds from a splitter or a count. A count shuffles if given a seed, and keeps groups together.

    It is lowered to the size of the smaller class, so that every fold holds both.
    """
    if isinstance(cv, int | np.integer):
        cv = _stratified_splitter(cv, y, groups, random_state)
    splitter = check_cv(cv, y, classifier=True)
    if "Group" not in type(splitter).__name__:
        groups = None  # scikit-learn warns when a splitter is given groups that it does not use
    rows = np.arange(len(y))  # indexing these turns a split given as masks into row numbers
    return [(rows[train], rows[holdout]) for train, holdout in splitter.split(y[:, None], y, groups)]


def _stratified_splitter(count: Any, y: np.ndarray, groups: np.ndarray | None, random_state: Any) -> Any:
    if groups is None:
        units = np.arange(len(y))
        splitter = StratifiedKFold
    else:
        units = np.asarray(groups)
        splitter = StratifiedGroupKFold
    smaller_class = min(len(np.unique(units[y == side])) for side in (0, 1))
    count = max(2, min(count, smaller_class))
    return splitter(count, shuffle=random_state is not None, random_state=random_state)


def subsample(y: np.ndarray, most: int, seed: int = 0) -> np.ndarray:
    """All rows, or about ``most`` of them with the classes in proportion and a rare class protected."""
    if len(y) <= most:
        return np.arange(len(y))
    shuffled = np.random.default_rng(seed).permutation(len(y))
    sample = []
    for side in (0, 1):
        rows = shuffled[y[shuffled] == side]
        in_proportion = len(rows) * most // len(y)
        sample.append(rows[: max(in_proportion, FEWEST_OF_A_CLASS)])
    return np.sort(np.concatenate(sample))
