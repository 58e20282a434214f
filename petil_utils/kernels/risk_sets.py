"""The compiled passes over patients in order of time, which Cox regression and concordance need."""

import numpy as np
from numpy import ndarray

from .compile import compiler

compiled = compiler()


@compiled
def totals_and_means(
    Z: ndarray, relative: ndarray, event: ndarray, latest_first: ndarray, at_risk: ndarray, tied: ndarray
) -> tuple[ndarray, ndarray]:
    """For each event in order of time, the ``relative`` hazard of those at risk, and their mean of ``Z`` under it.

    ``at_risk`` and ``tied`` count the patients and the events at each event time. Going back in time, a risk set only
    gains rows, so one pass serves them all.
    """
    columns = Z.shape[1]
    first = tied.sum()  # the number of the first event at the time in hand
    totals = np.empty(first)
    means = np.empty((first, columns))
    total = 0.0
    sums = np.zeros(columns)
    leaving_sums = np.empty(columns)  # among those who have the event at this time
    counted = 0
    for time in range(len(tied) - 1, -1, -1):
        leaving = 0.0
        for j in range(columns):
            leaving_sums[j] = 0.0
        for k in range(counted, at_risk[time]):
            row = np.uint32(latest_first[k])
            weight = relative[row]
            weight_if_event = weight * event[row]
            total += weight
            leaving += weight_if_event
            for j in range(columns):
                sums[j] += weight * Z[row, j]
                leaving_sums[j] += weight_if_event * Z[row, j]
        counted = at_risk[time]

        first -= tied[time]
        for k in range(tied[time]):
            gone = k / tied[time]
            number = np.uint32(first + k)
            totals[number] = total - gone * leaving
            share = 1 / totals[number]
            for j in range(columns):
                means[number, j] = (sums[j] - gone * leaving_sums[j]) * share
    return totals, means


@compiled
def exposure(values: ndarray, event: ndarray, reached: ndarray, tied: ndarray) -> ndarray:
    """For each row, the sum of one value per event over the events at which it was at risk.

    A row has ``reached`` so many event times. If it has the event at the last, it misses part of those tied with it.
    """
    so_far = np.zeros(len(tied) + 1)
    missed = np.zeros(len(tied) + 1)
    number = 0
    for time in range(len(tied)):
        so_far[time + 1] = so_far[time]
        for k in range(tied[time]):
            so_far[time + 1] += values[number]
            missed[time + 1] += values[number] * k / tied[time]
            number += 1
    sums = np.empty(len(reached))
    for row in range(len(reached)):
        sums[row] = so_far[reached[row]] - event[row] * missed[reached[row]]
    return sums


@compiled
def later_and_lower(latest_first: ndarray, time: ndarray, rank: ndarray, weight: ndarray) -> tuple[ndarray, ndarray]:
    """For each row, the weight of the later rows of lower ``rank``, ties counting half, and of all later rows.

    Going back in time, each row's weight is entered at its rank in a Fenwick tree. That gives the sum over all lower
    ranks in log n steps.
    """
    tree = np.zeros(len(rank) + 1)
    at_rank = np.zeros(len(rank))
    lower = np.empty(len(rank))
    later = np.empty(len(rank))
    entered = 0
    total = 0.0
    for row in latest_first:
        while time[latest_first[entered]] > time[row]:
            other = latest_first[entered]
            total += weight[other]
            at_rank[rank[other]] += weight[other]
            place = rank[other] + 1
            while place < len(tree):
                tree[place] += weight[other]
                place += place & -place
            entered += 1

        below = at_rank[rank[row]] / 2
        place = rank[row]
        while place > 0:
            below += tree[place]
            place -= place & -place
        lower[row] = below
        later[row] = total
    return lower, later
