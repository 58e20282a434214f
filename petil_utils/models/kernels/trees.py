"""The compiled tree grower, on columns that are ranked once and then counted, never sorted.

It minimises weighted squared error. For a 0/1 target that is the Gini criterion, so the same code
grows the random forest, AdaBoost's stumps and the trees of gradient boosting.

A tree is a run of rows in a node table with the columns below. The right child follows the left one,
and a leaf has feature -1.
"""

from __future__ import annotations

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros
from numpy import ndarray

from .compile import compiler

compiled = compiler()
FEATURE, THRESHOLD, LEFT, VALUE = range(4)
BINS = 256


def rank_columns(X: ndarray) -> tuple[ndarray, ndarray]:
    """Each column as bin numbers, and the lowest and highest value of every bin.

    A column with up to 256 distinct values loses nothing. Longer ones are cut at quantiles.
    """
    bins, limits = np.empty(X.shape[::-1], np.uint8), np.zeros((X.shape[1], BINS, 2))
    for j, column in enumerate(X.T):
        values = np.unique(column)
        tops = values
        if len(values) > BINS:
            tops = np.unique(np.quantile(column, np.arange(1, BINS + 1) / BINS, method="higher"))
        bins[j] = np.searchsorted(tops, column)
        limits[j, 1 : len(tops), 0] = values[np.searchsorted(values, tops[:-1]) + 1]
        limits[j, : len(tops), 1] = tops
    return bins, limits


@compiled
def _below(state: ndarray, n: int) -> np.int64:
    """A random whole number under ``n``, from Knuth's 64-bit linear congruential generator."""
    state[0] = state[0] * np.uint64(6364136223846793005) + np.uint64(1442695040888963407)
    return np.int64(((state[0] >> np.uint64(32)) * np.uint64(n)) >> np.uint64(32))


@compiled
def grow(
    bins: ndarray,
    limits: ndarray,
    y: ndarray,
    weight: ndarray,
    n_trees: int,
    bootstrap: bool,
    max_features: int,
    max_depth: int,
    min_leaf: float,
    seed: int,
) -> tuple[ndarray, ndarray, ndarray]:
    """Grow trees on the rows that have weight; return the nodes, the roots and the importances.

    ``min_leaf`` is the least weight in a leaf. A bootstrap draws rows in proportion to their weight.
    """
    p, n = bins.shape
    state = np.array([seed], np.uint64) * np.uint64(0x9E3779B97F4A7C15) + np.uint64(1)
    present = np.flatnonzero(weight)
    cumulative = np.cumsum(weight[present])
    urn_size = bootstrap * len(present) * (1 if weight[present].min() == weight.max() else 16)
    urn = present[np.searchsorted(cumulative, (np.arange(urn_size) + 0.5) * cumulative[-1] / urn_size)]
    most = min(2 * len(present), 2 ** (min(max_depth, 30) + 1))
    nodes, roots, importance = np.empty((n_trees * most, 4)), np.empty(n_trees, np.int64), np.zeros(p)
    w, wy, rows, spill = weight.copy(), np.empty(n), np.empty(n + 1, np.uint32), np.empty(n, np.uint32)
    counts, occupied, gains = np.zeros((BINS, 2)), np.zeros(BINS // 64, np.uint64), np.empty(p)
    order, stack, sums = np.arange(p), np.empty((most, 4), np.int64), np.empty((most, 3))
    size = 0

    for tree in range(n_trees):
        if bootstrap:
            w[:] = 0.0
            for _ in range(len(present)):
                w[urn[_below(state, urn_size)]] += 1.0
        m, total, total_y = 0, 0.0, 0.0
        for i in present:
            rows[m], wy[i] = i, w[i] * y[i]
            m, total, total_y = m + (w[i] > 0), total + w[i], total_y + wy[i]
        roots[tree], gains[:], pending = size, 0.0, 1
        stack[0, 0], stack[0, 1], stack[0, 2], stack[0, 3] = size, 0, m, 0
        sums[0, 0], sums[0, 1] = total, total_y
        size += 1

        while pending:
            pending -= 1
            node, start, stop, depth = (stack[pending, 0], stack[pending, 1], stack[pending, 2], stack[pending, 3])
            total, total_y = sums[pending, 0], sums[pending, 1]
            nodes[node, FEATURE], nodes[node, THRESHOLD], nodes[node, LEFT] = -1, 0, 0
            nodes[node, VALUE] = total_y / total
            if depth == max_depth or total < 2 * min_leaf:
                continue
            k = start + 1
            while k < stop and y[rows[k]] == y[rows[start]]:
                k += 1
            if k == stop:
                continue

            best, feature, cut, above, left, left_y, tried = -1.0, -1, 0, 0, 0.0, 0.0, 0
            for drawn in range(p):
                if tried and drawn >= max_features:  # like scikit-learn, look on only while all are constant
                    break
                pick = drawn + _below(state, p - drawn)
                order[drawn], order[pick] = order[pick], order[drawn]
                j = order[drawn]
                for k in range(start, stop):
                    row = rows[np.uint32(k)]
                    b = bins[np.uint32(j), row]
                    counts[b, 0] += w[row]
                    counts[b, 1] += wy[row]
                    occupied[b >> 6] |= np.uint64(1) << np.uint64(b & 63)
                run, run_y, last = 0.0, 0.0, -1
                for word in range(len(occupied)):
                    mask, occupied[word] = occupied[word], 0
                    while mask:
                        b = np.uint8(np.uint64(64 * word) + trailing_zeros(mask))  # type: ignore[call-arg]
                        mask &= mask - np.uint64(1)
                        if last >= 0 and run >= min_leaf and total - run >= min_leaf:
                            tried = 1
                            gain = (run_y * total - total_y * run) ** 2 / (run * (total - run))
                            if gain > best:
                                best, feature, cut, above, left, left_y = gain, j, last, b, run, run_y
                        run, run_y, last = run + counts[b, 0], run_y + counts[b, 1], b
                        counts[b, 0], counts[b, 1] = 0.0, 0.0
            if feature < 0:
                continue

            middle, spilt = start, 0
            for k in range(start, stop):
                row = rows[np.uint32(k)]
                goes_left = bins[np.uint32(feature), row] <= cut
                rows[np.uint32(middle)], spill[np.uint32(spilt)] = row, row
                middle, spilt = middle + goes_left, spilt + 1 - goes_left
            for k in range(spilt):
                rows[np.uint32(middle + k)] = spill[k]
            gains[feature] += best / total
            nodes[node, FEATURE], nodes[node, LEFT] = feature, size
            nodes[node, THRESHOLD] = 0.5 * (limits[feature, cut, 1] + limits[feature, above, 0])
            for side in range(2):
                stack[pending, 0], stack[pending, 3] = size, depth + 1
                stack[pending, 1], stack[pending, 2] = (middle, stop) if side else (start, middle)
                sums[pending, 0], sums[pending, 1] = (total - left, total_y - left_y) if side else (left, left_y)
                pending, size = pending + 1, size + 1

        gained = gains.sum()
        for j in range(p if gained > 0 else 0):
            importance[j] += gains[j] / gained
    return nodes[:size].copy(), roots, importance / max(importance.sum(), 1e-300)


@compiled
def descend(nodes: ndarray, roots: ndarray, X: ndarray) -> ndarray:
    """For each row, the sum over the trees of the value of its leaf."""
    out = np.zeros(len(X))
    for root in roots:
        for i in range(len(X)):
            node = np.uint32(root)
            while nodes[node, FEATURE] >= 0:
                goes_right = X[i, np.uint32(nodes[node, FEATURE])] > nodes[node, THRESHOLD]
                node = np.uint32(nodes[node, LEFT] + goes_right)
            out[i] += nodes[node, VALUE]
    return out
