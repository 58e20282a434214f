"""Dropping the less informative member of each collinear pair."""

from typing import Any

import numpy as np
import pandas as pd

from ..stats.association import codes, correlation, is_nominal, level_counts, shared_information, with_last_column
from ..stats.coded import Table
from ..stats.neighbours import information_by_neighbours
from .base import Selector, as_coded, binary_target, draw_seed
from .folds import stratified_folds, subsample
from .memory import remembered

INFORMATION_ROWS = 2_000  # a larger cohort is sampled


def mutual_information(X: Table, y: np.ndarray, random_state: Any = 0, folds: int = 5) -> pd.DataFrame:
    """Mutual information with ``y`` on each fold's training rows: counted, or for numbers by nearest neighbours."""
    seed = draw_seed(random_state)
    rows = subsample(y, INFORMATION_ROWS, seed)
    values = codes(X)[rows]
    y = y[rows]
    discrete = level_counts(X) > 0

    scores = []
    for fold, (train, _) in enumerate(stratified_folds(folds, y, None, seed)):
        score = np.zeros(X.shape[1])
        levels_then_outcome = np.column_stack([values[:, discrete], y])[train].astype(int)
        information, _ = shared_information(levels_then_outcome)
        score[discrete] = with_last_column(information)
        if not discrete.all():
            numbers = values[train][:, ~discrete]
            score[~discrete] = information_by_neighbours(numbers, y[train], seed + fold)
        scores.append(score)
    return pd.DataFrame(scores, columns=X.columns)


class CollinearityFilter(Selector):
    """From each pair correlated at ``threshold`` or more, drop the one that says less about the outcome.

    Mutual information is noisy in a small cohort. Where two members differ by less than its spread over
    folds, the one in more pairs goes; where they are equal, the later column. Of the columns marked to go,
    the one in most pairs goes first, and a pair that has lost a member is settled.

    Parameters
    ----------
    threshold : float, default 0.6
        The absolute correlation from which a pair counts as collinear.
    random_state : int, RandomState or None, default 0
        Seeds the folds and the estimate of mutual information.

    Attributes
    ----------
    correlation_ : DataFrame
        Pearson's r; for a nominal column, the correlation ratio or Cramér's V, corrected for chance.
    mutual_information_ : DataFrame of shape (fold, column)
        For the columns that are in a pair.
    pairs_ : DataFrame
        Each collinear pair, with its correlation and the member dropped.
    dropped_ : list
        The names of the dropped columns.

    References
    ----------
    Kraskov, Stögbauer and Grassberger (2004). Estimating mutual information. Physical Review E 69.

    Examples
    --------
    >>> rng = np.random.default_rng(0)
    >>> size = rng.normal(size=200)
    >>> X = pd.DataFrame({"size": size, "rough_size": size + rng.normal(0, 0.8, 200)})
    >>> CollinearityFilter().fit(X, size > 0).dropped_
    ['rough_size']
    """

    def __init__(self, threshold: float = 0.6, random_state: Any = 0) -> None:
        self.threshold = threshold
        self.random_state = random_state

    def fit(self, X: Any, y: Any) -> CollinearityFilter:
        """Find the collinear pairs of ``X``, which must be complete, and choose the columns to drop."""
        X = as_coded(self, X, reset=True)
        y = binary_target(self, X, y)
        names = X.columns

        r = _correlation_beyond_chance(codes(X), is_nominal(X)).copy()
        collinear = abs(r) >= self.threshold - 1e-12
        first, second = np.nonzero(np.triu(collinear, k=1))
        strength = abs(r[first, second]).round(10)  # so that floating-point error does not decide between equal pairs
        strongest_first = np.argsort(-strength, kind="stable")
        first = first[strongest_first]
        second = second[strongest_first]

        information = pd.DataFrame()
        paired = np.union1d(first, second)
        if len(paired):
            information = mutual_information(X.take(paired, axis=1), y, self.random_state)
        among_paired = np.searchsorted(paired, first), np.searchsorted(paired, second)
        dropped_in_order, dropped_from_pair = _settle_pairs(*among_paired, information)

        self.correlation_ = pd.DataFrame(r, index=names, columns=names)
        self.mutual_information_ = information
        self.pairs_ = pd.DataFrame(
            {"first": names[first], "second": names[second], "r": r[first, second], "dropped": dropped_from_pair}
        )
        self.dropped_ = dropped_in_order
        self.kept_ = np.flatnonzero(~names.isin(self.dropped_))
        return self


@remembered(most=40)
def _correlation_beyond_chance(values: np.ndarray, nominal: np.ndarray) -> np.ndarray:
    """Correlations, less what a nominal column would reach by chance: many levels fit anything."""
    r, freedom = correlation(values, nominal)
    chance = np.minimum(np.maximum.outer(freedom, freedom) / (len(values) - 1), 0.999)
    corrected = np.sqrt(np.maximum(r**2 - chance, 0) / (1 - chance))
    either_nominal = np.logical_or.outer(nominal, nominal)
    return np.where(either_nominal, corrected, r)


def _settle_pairs(first: np.ndarray, second: np.ndarray, information: pd.DataFrame) -> tuple[list[Any], np.ndarray]:
    """Drop columns until no pair is whole. Gives their names in order, and the name that each pair lost.

    A pair's two members are given by their positions among the columns of ``information``.
    """
    by_fold = information.to_numpy()
    lead_of_first = by_fold[:, first] - by_fold[:, second]

    dropped_in_order = []
    dropped_from_pair = np.empty(len(first), object)
    unsettled = np.ones(len(first), bool)
    while unsettled.any():
        members = np.concatenate([first[unsettled], second[unsettled]])
        pair_count = np.bincount(members, minlength=information.shape[1])
        first_loses = first_member_loses(lead_of_first, pair_count[first], pair_count[second])
        marked = np.where(first_loses, first, second)[unsettled]
        loser = marked[pair_count[marked].argmax()]

        settled = unsettled & ((first == loser) | (second == loser))
        dropped_in_order.append(information.columns[loser])
        dropped_from_pair[settled] = information.columns[loser]
        unsettled = unsettled & ~settled
    return dropped_in_order, dropped_from_pair


def first_member_loses(lead: np.ndarray, pairs_of_first: np.ndarray, pairs_of_second: np.ndarray) -> np.ndarray:
    """Whether each pair's first member is the one to go, from its (fold, pair) lead in information."""
    mean_lead = lead.mean(axis=0)
    within_noise = abs(mean_lead) <= lead.std(axis=0, ddof=1)
    decided_by_count = within_noise & (pairs_of_first != pairs_of_second)
    return np.where(decided_by_count, pairs_of_first > pairs_of_second, mean_lead < -1e-10)
