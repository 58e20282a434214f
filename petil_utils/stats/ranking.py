"""Counting the pairs of patients that a score puts in the right order."""

from typing import NamedTuple

import numpy as np

lazy from ..kernels.risk_sets import later_and_lower  # Numba is slow to import


def weight_below(scores: np.ndarray, others: np.ndarray, weight: np.ndarray) -> np.ndarray:
    """For each score, the weight of the ``others`` under it, ties counting half. Weights may be stacked."""
    order = np.argsort(others)
    running = np.zeros((*weight.shape[:-1], len(others) + 1))
    np.cumsum(weight[..., order], axis=-1, out=running[..., 1:])
    under = np.searchsorted(others[order], scores, "left")
    up_to = np.searchsorted(others[order], scores, "right")
    return (running[..., under] + running[..., up_to]) / 2


class Pairs(NamedTuple):
    """For each row, the weight of the comparable pairs that it is in, and of those that are ordered rightly."""

    right: np.ndarray
    compared: np.ndarray


def pairs_in_time(time: np.ndarray, score: np.ndarray, first: np.ndarray, second: np.ndarray) -> Pairs:
    """Pairs of an earlier and a strictly later row, which are right if the earlier scores higher.

    A pair weighs ``first`` of its earlier row times ``second`` of its later one.
    """
    time = time.astype(float)
    in_order = np.argsort(time)
    _, rank = np.unique(score, return_inverse=True)
    as_first = Pairs(*later_and_lower(in_order[::-1].copy(), time, rank, second.astype(float)))
    as_second = Pairs(*later_and_lower(in_order, -time, len(rank) - 1 - rank, first.astype(float)))
    return Pairs(
        right=first * as_first.right + second * as_second.right,
        compared=first * as_first.compared + second * as_second.compared,
    )
