"""Counting the pairs of patients that a score puts in the right order."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np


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
    as_first = later_and_lower(time, score, second)
    as_second = later_and_lower(-time, -score, first)
    return Pairs(
        right=first * as_first.right + second * as_second.right,
        compared=first * as_first.compared + second * as_second.compared,
    )


def later_and_lower(time: np.ndarray, score: np.ndarray, weight: np.ndarray) -> Pairs:
    """For each row, the weight of later rows with a lower score, and of all later rows."""
    from ..kernels import risk_sets  # Numba is slow to import

    _, rank = np.unique(score, return_inverse=True)
    time = time.astype(float)
    return Pairs(*risk_sets.later_and_lower(np.argsort(-time), time, rank, weight.astype(float)))
