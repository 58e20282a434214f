"""Restricted cubic splines, as in Harrell's Regression Modeling Strategies and R's rms."""

import numpy as np

USUAL_KNOTS = 5
HEAP = 0.05  # the share of patients on one value that makes it a heap


def cubic_parts(x: np.ndarray, knots: np.ndarray) -> np.ndarray:
    """(row, knots - 2): the columns that let a line bend between the knots and keep it straight beyond them.

    They are divided by the squared span of the knots, which leaves them in the unit of ``x``.
    """
    past = np.maximum(x - knots[:, None], 0)  # (knot, row)
    cubes = past * past * past
    inner = knots[:-2, None]
    before_last, last = knots[-2:]
    straightening = cubes[-2] * (last - inner) - cubes[-1] * (before_last - inner)
    return (cubes[:-2] - straightening / (last - before_last)).T / (last - knots[0]) ** 2


def default_knots(x: np.ndarray, count: int = USUAL_KNOTS) -> np.ndarray:
    """Harrell's knots, at evenly spaced quantiles. Ties can leave fewer than were asked for, and even under three.

    As in rms, a heap at either end, such as the zeros of a count, gets its knot on the next value.
    """
    values, patients = np.unique(x, return_counts=True)
    if len(values) <= count + 2:
        return values[1:-1]
    heaped = patients / len(x) >= HEAP
    if heaped[1:-1].any():
        heaped[:] = False
    pinned = []
    if heaped[0]:
        pinned.append(values[1])
        x = x[x > values[1]]
    if heaped[-1]:
        pinned.append(values[-2])
        x = x[x < values[-2]]

    knots = np.quantile(x, _shares(count, count - len(pinned)))
    if len(np.unique(knots)) < min(len(knots), 3):
        knots = np.quantile(x, _shares(count, 2 * len(knots)))
    if 9 < len(x) < 100 and len(knots) > 1:  # the outer quantiles would rest on a patient or two
        fifth_lowest, fifth_highest = np.sort(x)[[4, -5]]
        if not heaped[0]:
            knots[0] = fifth_lowest
        if not heaped[-1]:
            knots[-1] = fifth_highest
    return np.unique(np.r_[knots, pinned])


def _shares(count: int, unpinned: int) -> np.ndarray:
    """The quantiles for those of ``count`` knots that no heap has pinned."""
    tail = 0.05
    if count == 3:
        tail = 0.1
    elif count > 6:
        tail = 0.025
    lowest = tail if unpinned > 2 else 0.5
    return np.linspace(lowest, 1 - tail, unpinned)
