"""The compiled tree grower, on columns that are ranked once and then counted, never sorted.

It minimises weighted squared error. For a 0/1 target that is the Gini criterion, so the same code
grows the random forest, AdaBoost's stumps and the trees of gradient boosting.

A tree is a run of rows in a node table with the columns below. The right child follows the left one,
and a leaf has feature -1.
"""

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros
from numpy import ndarray

from .compile import compiler

compiled = compiler()
FEATURE, THRESHOLD, LEFT, VALUE = range(4)
BINS = 256
ABREAST = 16  # rows that descend a tree together
MANY_ROWS = 200  # in a node, from which it is quicker to count them in a few columns at a time
FEW_COLUMNS = 4
LOWEST, HIGHEST = range(2)  # the limits of a bin
NODE, START, STOP, DEPTH = range(4)  # a node waiting to be split, whose patients are rows[start:stop]
W, WY = range(2)  # sums of the weight, and of the weight times the target
COLUMN, BELOW, ABOVE = range(3)  # a cut that was tried, between two bins


def rank_columns(X: ndarray) -> tuple[ndarray, ndarray]:
    """Each column as bin numbers, and the lowest and highest value of every bin.

    A column with up to 256 distinct values loses nothing. Longer ones are cut at quantiles.
    """
    row_count, column_count = X.shape
    bins = np.empty((column_count, row_count), np.uint8)
    limits = np.zeros((column_count, BINS, 2))
    at_quantiles = np.ceil((row_count - 1) * np.arange(1, BINS + 1) / BINS).astype(int)
    for j, column in enumerate(np.ascontiguousarray(X.T)):
        ascending = np.sort(column)
        values = ascending[np.append(ascending[:-1] < ascending[1:], True)]
        tops = values
        if len(values) > BINS:
            tops = np.unique(ascending[at_quantiles])
        bins[j] = np.searchsorted(tops, column)
        next_above_tops = values[np.searchsorted(values, tops[:-1]) + 1]
        limits[j, 1 : len(tops), LOWEST] = next_above_tops
        limits[j, : len(tops), HIGHEST] = tops
    return bins, limits


@compiled
def _below(state: np.uint64, n: int) -> tuple[np.uint64, np.uint32]:
    """The next state of Knuth's 64-bit linear congruential generator, and a random whole number under ``n``."""
    state = state * np.uint64(6364136223846793005) + np.uint64(1442695040888963407)
    high_bits = state >> np.uint64(32)
    return state, np.uint32((high_bits * np.uint64(n)) >> np.uint64(32))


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
def _count_many(histogram: ndarray, bins: ndarray, columns: ndarray, rows: ndarray, w: ndarray, wy: ndarray) -> None:
    """Add rows to the histograms of some columns, a few at a time, so that those stay in the processor's cache."""
    spare = len(columns)  # the histogram that fills up the last few, and is emptied again
    for first in range(0, len(columns), FEW_COLUMNS):
        for row in rows:
            row_w = w[row]
            row_wy = wy[row]
            for step in range(FEW_COLUMNS):
                slot = np.uint32(min(first + step, spare))
                b = bins[columns[np.uint32(min(first + step, spare - 1))], row]
                histogram[slot, b, W] += row_w
                histogram[slot, b, WY] += row_wy
    histogram[spare] = 0.0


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
    unsigned, which spares the check for negative ones. A choice that goes either way at random is made by
    arithmetic, since a processor that guesses an `if` wrongly loses more time than the arithmetic takes.
    """
    p, n = bins.shape
    state = np.uint64(seed) * np.uint64(0x9E3779B97F4A7C15) + np.uint64(1)
    present = np.flatnonzero(weight)
    urn = _urn(weight, present) if bootstrap else present
    most_nodes = min(2 * len(present), 2 ** (min(max_depth, 30) + 1))  # in one tree
    min_leaf = max(min_leaf, 1e-300)
    counted = bootstrap and np.all((y == 0) | (y == 1))  # the sums are then whole numbers, and exact

    nodes = np.empty((n_trees * most_nodes, 4))
    roots = np.empty(n_trees, np.int64)
    importance = np.zeros(p)
    size = 0  # the nodes made so far

    # Working space, which every tree reuses.
    w = weight.copy()
    wy = np.empty(n)
    rows = np.empty(n + 1, np.uint32)
    right_rows = np.empty(n, np.uint32)
    histogram = np.zeros((max_features + 1, BINS + 4, 2))  # the padding spreads them over the processor's cache
    highest_bin = np.array([column.max() for column in bins])
    occupied = np.zeros((max_features, BINS // 64), np.uint64)  # one bit for each bin that holds a row
    words = min(n + 63, BINS) // 64  # as many of those as can be in use
    gains = np.empty(p)
    order = np.arange(p).astype(np.uint32)
    stack = np.empty((most_nodes + 1, 4), np.int64)
    sums = np.empty((most_nodes + 1, 2))
    cuts = np.empty((p * BINS, 3), np.uint32)
    sums_below = np.empty((p * BINS, 2))

    def mark(slot: np.uint32, b: np.uint8, holds_a_row: bool) -> None:
        occupied[slot, b >> 6] |= np.uint64(holds_a_row) << np.uint64(b & 63)

    def count(row: np.uint32, j: int, slot: np.uint32, row_w: float, row_wy: float) -> None:
        """Add a row to the histogram of one column, which has a ``slot`` among those drawn."""
        b = bins[j, row]
        histogram[slot, b, W] += row_w
        histogram[slot, b, WY] += row_wy
        mark(slot, b, True)

    def add_leaf(node: int, start: int, stop: int, depth: int, total: float, total_y: float, pending: int) -> bool:
        """Make a leaf, and put it on top of the stack. Says whether it should stay there, to be split."""
        nodes[np.uint32(node), FEATURE] = -1
        nodes[np.uint32(node), THRESHOLD] = 0
        nodes[np.uint32(node), LEFT] = 0
        nodes[np.uint32(node), VALUE] = total_y / total
        top = np.uint32(pending)
        stack[top, NODE] = node
        stack[top, START] = start
        stack[top, STOP] = stop
        stack[top, DEPTH] = depth
        sums[top, W] = total
        sums[top, WY] = total_y
        pure = counted & ((total_y == 0) | (total_y == total))
        return not (pure | (depth == max_depth) | (total < 2 * min_leaf))

    for tree in range(n_trees):
        if bootstrap:
            w[:] = 0.0
            for _ in range(len(present)):
                state, ball = _below(state, len(urn))
                w[np.uint32(urn[ball])] += 1.0

        # The root holds every row that has weight.
        in_bag = 0
        total = 0.0
        total_y = 0.0
        for k in range(len(present)):
            row = np.uint32(present[k])
            rows[np.uint32(in_bag)] = row  # the next row overwrites one of no weight
            wy[row] = w[row] * y[row]
            in_bag += w[row] > 0
            total += w[row]
            total_y += wy[row]
        roots[tree] = size
        gains[:] = 0.0
        pending = 0
        pending += add_leaf(size, 0, in_bag, 0, total, total_y, pending)
        size += 1

        while pending:
            # Take a waiting node, which stays a leaf unless a split is found for it.
            pending -= 1
            node = stack[np.uint32(pending), NODE]
            start = stack[np.uint32(pending), START]
            stop = stack[np.uint32(pending), STOP]
            depth = stack[np.uint32(pending), DEPTH]
            total = sums[np.uint32(pending), W]
            total_y = sums[np.uint32(pending), WY]
            if not counted:
                k = start + 1
                while k < stop and y[rows[k]] == y[rows[start]]:
                    k += 1
                if k == stop:  # all its rows have the same target
                    continue

            # Find the best split among columns drawn without replacement.
            best_gain = -1.0
            best = 0
            tried = 0
            drawn = 0
            while best_gain < 0 and drawn < p:  # like scikit-learn, look further only while all are constant
                first = drawn
                drawn = min(max(max_features, drawn + 1), p)
                for place in range(first, drawn):
                    state, further = _below(state, p - place)
                    pick = np.uint32(place + further)
                    order[place], order[pick] = order[pick], order[place]

                if drawn - first == 1:
                    only = order[first]
                    for k in range(start, stop):
                        row = rows[np.uint32(k)]
                        count(row, only, np.uint32(0), w[row], wy[row])
                elif stop - start > MANY_ROWS and drawn - first >= FEW_COLUMNS:
                    _count_many(histogram, bins, order[first:drawn], rows[start:stop], w, wy)
                    for place in range(first, drawn):
                        slot = np.uint32(place - first)
                        for number in range(highest_bin[order[place]] + 1):
                            mark(slot, np.uint8(number), histogram[slot, number, W] > 0)
                else:  # a row is counted in all the columns at once, so that no sum waits for the one before it
                    for k in range(start, stop):
                        row = rows[np.uint32(k)]
                        row_w = w[row]
                        row_wy = wy[row]
                        for place in range(first, drawn):
                            count(row, order[np.uint32(place)], np.uint32(place - first), row_w, row_wy)

                # Try a cut below each occupied bin, in ascending order, and leave the histogram empty.
                for place in range(first, drawn):
                    j = order[np.uint32(place)]
                    slot = np.uint32(place - first)
                    run = 0.0
                    run_y = 0.0
                    last = 0
                    for word in range(words):
                        mask = occupied[slot, word]
                        occupied[slot, word] = 0
                        while mask:
                            b = np.uint8(np.uint64(64 * word) + trailing_zeros(mask))  # type: ignore[call-arg]
                            mask &= mask - np.uint64(1)  # clears the lowest bit
                            gain = (run_y * total - total_y * run) ** 2 / (run * (total - run))
                            gain = gain if min(run, total - run) >= min_leaf else -1.0
                            cut = np.uint32(tried)
                            cuts[cut, COLUMN] = j
                            cuts[cut, BELOW] = last
                            cuts[cut, ABOVE] = b
                            sums_below[cut, W] = run
                            sums_below[cut, WY] = run_y
                            best += (gain > best_gain) * (tried - best)  # it becomes this cut, if this is better
                            best_gain = max(gain, best_gain)
                            tried += 1
                            run += histogram[slot, b, W]
                            run_y += histogram[slot, b, WY]
                            last = b
                            histogram[slot, b, W] = 0.0
                            histogram[slot, b, WY] = 0.0
            if best_gain < 0:
                continue
            feature = cuts[best, COLUMN]
            bin_below = cuts[best, BELOW]
            bin_above = cuts[best, ABOVE]
            left = sums_below[best, W]
            left_y = sums_below[best, WY]

            # Put the left rows first. Writing each row to both sides and counting it on one avoids a branch.
            middle = start
            right_count = 0
            for k in range(start, stop):
                row = rows[np.uint32(k)]
                goes_left = bins[feature, row] <= bin_below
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

            pending += add_leaf(size, start, middle, depth + 1, left, left_y, pending)
            pending += add_leaf(size + 1, middle, stop, depth + 1, total - left, total_y - left_y, pending)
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
    reached = np.empty(ABREAST, np.uint32)
    for root in roots:
        for start in range(0, len(X), ABREAST):
            count = min(ABREAST, len(X) - start)
            reached[:] = root
            moving = True
            while moving:  # several rows step down together, with no branch for the processor to guess
                moving = False
                for i in range(count):
                    node = reached[i]
                    feature = int(nodes[node, FEATURE])
                    column = np.uint32(max(feature, 0))
                    goes_right = X[np.uint32(start + i), column] > nodes[node, THRESHOLD]
                    child = int(nodes[node, LEFT]) + goes_right
                    splits = feature >= 0
                    reached[i] = node + splits * (child - node)
                    moving |= splits
            for i in range(count):
                out[start + i] += nodes[reached[i], VALUE]
    return out
