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
LOWEST, HIGHEST = range(2)  # the limits of a bin
NODE, START, STOP, DEPTH = range(4)  # a node waiting to be split, whose patients are rows[start:stop]
W, WY = range(2)  # sums of the weight, and of the weight times the target


def rank_columns(X: ndarray) -> tuple[ndarray, ndarray]:
    """Each column as bin numbers, and the lowest and highest value of every bin.

    A column with up to 256 distinct values loses nothing. Longer ones are cut at quantiles.
    """
    row_count, column_count = X.shape
    bins = np.empty((column_count, row_count), np.uint8)
    limits = np.zeros((column_count, BINS, 2))
    for j, column in enumerate(X.T):
        values = np.unique(column)
        tops = values
        if len(values) > BINS:
            tops = np.unique(np.quantile(column, np.arange(1, BINS + 1) / BINS, method="higher"))
        bins[j] = np.searchsorted(tops, column)
        next_above_tops = values[np.searchsorted(values, tops[:-1]) + 1]
        limits[j, 1 : len(tops), LOWEST] = next_above_tops
        limits[j, : len(tops), HIGHEST] = tops
    return bins, limits


@compiled
def _below(state: ndarray, n: int) -> np.int64:
    """A random whole number under ``n``, from Knuth's 64-bit linear congruential generator."""
    state[0] = state[0] * np.uint64(6364136223846793005) + np.uint64(1442695040888963407)
    high_bits = state[0] >> np.uint64(32)
    return np.int64((high_bits * np.uint64(n)) >> np.uint64(32))


@compiled
def _urn(weight: ndarray, present: ndarray) -> ndarray:
    """Row numbers, each repeated in proportion to its weight, for a bootstrap to draw from."""
    size = len(present)
    if weight[present].min() != weight.max():
        size *= 16  # unequal weights need a finer division
    cumulative = np.cumsum(weight[present])
    evenly_spaced = (np.arange(size) + 0.5) * cumulative[-1] / size
    return present[np.searchsorted(cumulative, evenly_spaced)]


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
    The work on a node stays in this one function, which spares a call for each, and indices are cast to
    unsigned, which spares the check for negative ones.
    """
    p, n = bins.shape
    state = np.array([seed], np.uint64) * np.uint64(0x9E3779B97F4A7C15) + np.uint64(1)
    present = np.flatnonzero(weight)
    urn = _urn(weight, present) if bootstrap else present
    most_nodes = min(2 * len(present), 2 ** (min(max_depth, 30) + 1))  # in one tree

    nodes = np.empty((n_trees * most_nodes, 4))
    roots = np.empty(n_trees, np.int64)
    importance = np.zeros(p)
    size = 0  # the nodes made so far

    # Working space, which every tree reuses.
    w = weight.copy()
    wy = np.empty(n)
    rows = np.empty(n + 1, np.uint32)
    right_rows = np.empty(n, np.uint32)
    histogram = np.zeros((BINS, 2))
    occupied = np.zeros(BINS // 64, np.uint64)  # one bit for each bin that holds a row
    gains = np.empty(p)
    order = np.arange(p)
    stack = np.empty((most_nodes, 4), np.int64)
    sums = np.empty((most_nodes, 3))

    for tree in range(n_trees):
        if bootstrap:
            w[:] = 0.0
            for _ in range(len(present)):
                w[urn[_below(state, len(urn))]] += 1.0

        # The root holds every row that has weight.
        in_bag = 0
        total = 0.0
        total_y = 0.0
        for i in present:
            rows[in_bag] = i  # the next row overwrites one of no weight
            wy[i] = w[i] * y[i]
            in_bag += w[i] > 0
            total += w[i]
            total_y += wy[i]
        roots[tree] = size
        gains[:] = 0.0
        stack[0, NODE] = size
        stack[0, START] = 0
        stack[0, STOP] = in_bag
        stack[0, DEPTH] = 0
        sums[0, W] = total
        sums[0, WY] = total_y
        pending = 1
        size += 1

        while pending:
            # Take a waiting node, which is a leaf unless a split is found for it.
            pending -= 1
            node = stack[pending, NODE]
            start = stack[pending, START]
            stop = stack[pending, STOP]
            depth = stack[pending, DEPTH]
            total = sums[pending, W]
            total_y = sums[pending, WY]
            nodes[node, FEATURE] = -1
            nodes[node, THRESHOLD] = 0
            nodes[node, LEFT] = 0
            nodes[node, VALUE] = total_y / total
            if depth == max_depth or total < 2 * min_leaf:
                continue
            k = start + 1
            while k < stop and y[rows[k]] == y[rows[start]]:
                k += 1
            if k == stop:  # all its rows have the same target
                continue

            # Find the best split among columns drawn without replacement.
            best_gain = -1.0
            feature = -1
            bin_below = 0
            bin_above = 0
            left = 0.0
            left_y = 0.0
            can_split = False
            for drawn in range(p):
                if can_split and drawn >= max_features:  # like scikit-learn, look on only while all are constant
                    break
                pick = drawn + _below(state, p - drawn)
                order[drawn], order[pick] = order[pick], order[drawn]
                j = order[drawn]
                for k in range(start, stop):
                    row = rows[np.uint32(k)]
                    b = bins[np.uint32(j), row]
                    histogram[b, W] += w[row]
                    histogram[b, WY] += wy[row]
                    occupied[b >> 6] |= np.uint64(1) << np.uint64(b & 63)

                # Try a cut below each occupied bin, in ascending order, and leave the histogram empty.
                run = 0.0
                run_y = 0.0
                last = -1
                for word in range(len(occupied)):
                    mask = occupied[word]
                    occupied[word] = 0
                    while mask:
                        b = np.uint8(np.uint64(64 * word) + trailing_zeros(mask))  # type: ignore[call-arg]
                        mask &= mask - np.uint64(1)  # clears the lowest bit
                        if last >= 0 and run >= min_leaf and total - run >= min_leaf:
                            can_split = True
                            gain = (run_y * total - total_y * run) ** 2 / (run * (total - run))
                            if gain > best_gain:
                                best_gain = gain
                                feature = j
                                bin_below = last
                                bin_above = b
                                left = run
                                left_y = run_y
                        run += histogram[b, W]
                        run_y += histogram[b, WY]
                        last = b
                        histogram[b, W] = 0.0
                        histogram[b, WY] = 0.0
            if feature < 0:
                continue

            # Put the left rows first. Writing each row to both sides and counting it on one avoids a branch.
            middle = start
            right_count = 0
            for k in range(start, stop):
                row = rows[np.uint32(k)]
                goes_left = bins[np.uint32(feature), row] <= bin_below
                rows[np.uint32(middle)] = row
                right_rows[np.uint32(right_count)] = row
                middle += goes_left
                right_count += 1 - goes_left
            for k in range(right_count):
                rows[np.uint32(middle + k)] = right_rows[k]

            gains[feature] += best_gain / total
            nodes[node, FEATURE] = feature
            nodes[node, LEFT] = size
            nodes[node, THRESHOLD] = 0.5 * (limits[feature, bin_below, HIGHEST] + limits[feature, bin_above, LOWEST])

            # The left child waits, then the right.
            stack[pending, NODE] = size
            stack[pending, START] = start
            stack[pending, STOP] = middle
            stack[pending, DEPTH] = depth + 1
            sums[pending, W] = left
            sums[pending, WY] = left_y
            stack[pending + 1, NODE] = size + 1
            stack[pending + 1, START] = middle
            stack[pending + 1, STOP] = stop
            stack[pending + 1, DEPTH] = depth + 1
            sums[pending + 1, W] = total - left
            sums[pending + 1, WY] = total_y - left_y
            pending += 2
            size += 2

        gained = gains.sum()
        if gained > 0:
            for j in range(p):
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
