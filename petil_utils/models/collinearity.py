"""Dropping the less informative member of each collinear pair."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd

from ..stats.association import codes, correlation, is_nominal, level_counts, shared_information
from .base import Selector, as_frame, binary_target, draw_seed
from .folds import stratified_folds, subsample


def mutual_information(X: pd.DataFrame, y: np.ndarray, random_state: Any = 0, folds: int = 5) -> pd.DataFrame:
    """Mutual information with ``y`` on each fold's training rows: counted, or for numbers by nearest neighbours."""
    from sklearn.feature_selection import mutual_info_classif

    seed = draw_seed(random_state)
    rows = subsample(y, 2_000, seed)
    values, y, discrete = codes(X)[rows], y[rows], level_counts(X) > 0
    scores = []
    for fold, (train, _) in enumerate(stratified_folds(folds, y, None, seed)):
        scores.append(score := np.zeros(X.shape[1]))
        score[discrete] = shared_information(np.column_stack([values[:, discrete], y])[train].astype(int))[0][-1, :-1]
        if not discrete.all():
            score[~discrete] = mutual_info_classif(values[train][:, ~discrete], y[train], random_state=seed + fold)
    return pd.DataFrame(scores, columns=X.columns)


class CollinearityFilter(Selector):
    """From each pair correlated at ``threshold`` or more, drop the one that says less about the outcome.

    Mutual information is noisy in a small cohort. Where two members differ by less than its spread over
    folds, the one in more pairs goes; where they are equal, the later column. Of the columns marked to go,
    the one in most pairs goes first, and a pair that has lost a member is settled.

    Attributes
    ----------
    correlation_ : Pearson's r; for a nominal column, the correlation ratio or Cramér's V,
        corrected for chance.
    mutual_information_ : (fold, column), for the columns that are in a pair.
    pairs_ : each collinear pair, with its correlation and the member dropped.
    dropped_ : the names of the dropped columns.
    """

    def __init__(self, threshold: float = 0.6, random_state: Any = 0) -> None:
        self.threshold = threshold
        self.random_state = random_state

    def fit(self, X: Any, y: Any) -> CollinearityFilter:
        X = as_frame(self, X, reset=True)
        y, names = binary_target(self, X, y), X.columns
        r, freedom = correlation(codes(X), nominal := is_nominal(X))
        chance = np.minimum(np.maximum.outer(freedom, freedom) / (len(y) - 1), 0.999)  # many levels fit anything
        r = np.where(nominal | nominal[:, None], np.sqrt(np.maximum(r**2 - chance, 0) / (1 - chance)), r)
        found = np.argwhere(np.triu(abs(r) >= self.threshold - 1e-12, 1))
        paired = X.iloc[:, np.unique(found)]
        information = mutual_information(paired, y, self.random_state) if len(found) else pd.DataFrame()
        pairs = pd.DataFrame({"first": names[found[:, 0]], "second": names[found[:, 1]], "r": r[tuple(found.T)]})
        pairs = pairs.sort_values("r", key=lambda r: -r.abs().round(10), kind="stable", ignore_index=True)
        position = {name: k for k, name in enumerate(information)}
        first, second = (pairs[side].map(position).to_numpy(int) for side in ("first", "second"))
        gaps = information.to_numpy()[:, first] - information.to_numpy()[:, second]
        unsettled, dropped, self.dropped_ = np.ones(len(pairs), bool), np.empty(len(pairs), object), []
        while unsettled.any():
            load = np.bincount(np.r_[first[unsettled], second[unsettled]], minlength=len(position))
            unclear = (abs(gaps.mean(axis=0)) <= gaps.std(axis=0, ddof=1)) & (load[first] != load[second])
            losers = np.where(np.where(unclear, load[first] > load[second], gaps.mean(axis=0) < -1e-10), first, second)
            loser = max(losers[unsettled], key=load.__getitem__)
            settled = unsettled & ((first == loser) | (second == loser))
            dropped[settled], unsettled = paired.columns[loser], unsettled & ~settled
            self.dropped_.append(paired.columns[loser])
        self.correlation_, self.mutual_information_ = pd.DataFrame(r, names, names), information
        self.pairs_ = pairs.assign(dropped=dropped)
        self.kept_ = np.flatnonzero(~names.isin(self.dropped_))
        return self
