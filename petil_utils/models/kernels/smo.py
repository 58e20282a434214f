"""The compiled SVM solver: one kernel matrix, many values of C.

It solves libsvm's dual problem in the signed coefficients ``u = y * alpha``, where row ``i`` is
bounded by ``C * weight[i]``. A row of weight zero takes no part in the fit but still gets a decision
value, so one kernel matrix serves every fold.

Each C is solved by sequential minimal optimisation (Fan, Chen and Lin, JMLR 2005), started from the
solution before it. On a dense grid the solver instead follows the solution, which is linear in C
between breakpoints (Hastie, Rosset, Tibshirani and Zhu, JMLR 2004). Every followed point must pass
the test that stops SMO; where one fails, SMO takes over again.
"""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy import ndarray

from .compile import compiler

compiled = compiler(fastmath=True)
BIG = 1e30  # fastmath rules out infinities
INDEX = 0xFFFFF
TOLERANCE = 1e-3  # libsvm's


@compiled
def _tagged(value: float, k: int) -> Any:
    """A positive value with its index in the low bits, so that an argmax becomes a max and vectorises."""
    return (np.float64(value).view(np.int64) & ~INDEX) | k


@compiled
def _smo(K: ndarray, y: ndarray, low: ndarray, high: ndarray, u: ndarray, f: ndarray, tol: float) -> float:
    """Optimise ``u`` and ``f = K @ u`` in place, and return the intercept."""
    n = len(u)
    residual = y - f
    rise, fall = np.where(u < high, 0.0, -BIG), np.where(u > low, 0.0, BIG)  # rules out blocked moves
    i, j, step, floor = 0, 0, 0.0, residual.min() - 1.0
    for iteration in range(10_000_000):  # libsvm's limit
        best, Ki, Kj = 0, K[i], K[j]
        for k in range(n):
            residual[k] -= step * (Ki[k] - Kj[k])
            best = max(best, _tagged(residual[k] + rise[k] - floor, k))
        i = best & INDEX
        best, worst, top, Ki = 0, 0, residual[i], K[i]
        for k in range(n):
            gap = top - residual[k] - fall[k]
            worst = max(worst, _tagged(gap, k))
            best = max(best, _tagged(gap * abs(gap) / (1.0 + 1e-12 - Ki[k]), k))
        j, floor = best & INDEX, residual[worst & INDEX]
        if worst == 0 or top - floor < (tol if iteration < 100_000 else TOLERANCE):
            break
        room_i, room_j = high[i] - u[i], u[j] - low[j]
        step = min((top - residual[j]) / (2.0 + 1e-12 - 2.0 * Ki[j]), room_i, room_j)
        u[i] = high[i] if step >= room_i - 1e-13 else u[i] + step
        u[j] = low[j] if step >= room_j - 1e-13 else u[j] - step
        rise[i], fall[i] = 0.0 if u[i] < high[i] else -BIG, 0.0
        rise[j], fall[j] = 0.0, 0.0 if u[j] > low[j] else BIG
        floor -= 1.0
    f[:] = y - residual
    return 0.5 * ((residual + rise).max() + (residual + fall).min())


@compiled
def _pivot(T: ndarray, i: int, j: int) -> None:
    """Exchange unknown ``j`` for equation ``i`` in the tableau: one Gauss-Jordan step."""
    row = T[i] / -T[i, j]
    row[j] = 1.0 / T[i, j]
    for r in range(len(T)):
        factor, Tr = T[r, j], T[r]
        Tr[j] = 0.0
        for k in range(len(row)):
            Tr[k] += factor * row[k]
    T[i] = row


@compiled
def _follow(K: ndarray, y: ndarray, w: ndarray, u: ndarray, Cs: ndarray, c: int, out: ndarray) -> int:
    """Fill ``out[c:]`` from the solution ``u`` at ``Cs[c - 1]``; return the first row left unfilled.

    Row r of the tableau gives ``decision - y`` for a bounded training row, or the coefficient of a row
    on the margin, as a linear function of the other unknowns. The last two columns hold the constant and
    the slope in C.
    """
    rows = np.flatnonzero(w)
    m, n, C = len(rows), len(y), Cs[c - 1]
    bound = (y * w)[rows]
    share = np.where(np.abs(u[rows]) >= C * w[rows] * (1 - 1e-9), 1.0, 0.0)  # of the bound, off the margin
    free = (share == 0) & (u[rows] != 0)
    T = np.zeros((m + 1, m + 3))
    for r in range(m):
        for k in range(m):
            T[r, k] = K[rows[r], rows[k]]
            T[r, m + 2] += T[r, k] * share[k] * bound[k]
        T[r, m], T[m, r], T[r, m + 1] = 1.0, 1.0, -y[rows[r]]
        T[m, m + 2] += share[r] * bound[r]

    # One row must anchor the intercept: a free one or, failing that, the first to reach the margin.
    first, nearest = 0, -BIG
    for r in range(m):
        can_rise = (bound[r] > 0) == (share[r] == 0)
        closeness = BIG if free[r] else y[rows[r]] - out[c - 1, rows[r]] if can_rise else -BIG
        if closeness > nearest:
            first, nearest = r, closeness
    T[:, m + 2] -= T[:, first] * share[first] * bound[first]
    share[first], free[first] = 0.0, True
    _pivot(T, first, m)
    _pivot(T, m, first)
    T[first], T[m] = T[m].copy(), T[first].copy()
    T[:, first], T[:, m] = T[:, m].copy(), T[:, first].copy()
    for r in range(m):
        if free[r] and r != first:
            if T[r, r] < 1e-10:
                return c
            _pivot(T, r, r)

    base, slope = np.empty(n), np.empty(n)
    for _ in range(20 * m + len(Cs)):
        # The next breakpoint: a coefficient reaches a bound, or a row reaches the margin.
        event, at, to = -1, BIG, 0.0
        for r in range(m):
            a, b, cap = y[rows[r]] * T[r, m + 1], y[rows[r]] * T[r, m + 2], w[rows[r]]
            if free[r] and b > cap + 1e-9:
                when, target = a / (cap - b), 1.0
            elif (free[r] and b < -1e-9) or (not free[r] and b * (1 - 2 * share[r]) < -1e-11):
                when, target = -a / b, 0.0
            else:
                continue
            if when < at and abs(T[r, r]) > 1e-10:
                event, at, to = r, when, target

        if Cs[c] <= at:
            base[:], slope[:] = T[m, m + 1], T[m, m + 2]
            for r in range(m):
                a, b = (T[r, m + 1], T[r, m + 2]) if free[r] else (0.0, share[r] * bound[r])
                if free[r] and not -1e-6 <= (a / Cs[c] + b) / bound[r] <= 1 + 1e-6:
                    return c
                if free[r] or share[r]:
                    Kr = K[rows[r]]
                    for k in range(n):
                        base[k] += a * Kr[k]
                        slope[k] += b * Kr[k]
            rises, falls = np.zeros(n), np.zeros(n)
            lone = free.sum() == 1
            for r in range(m):
                level = T[r, m + 2] / bound[r] if free[r] and lone else 0.5 if free[r] else share[r]
                can_grow, can_shrink = level < 1 - 1e-9, level > 1e-9
                rises[rows[r]] = can_grow if bound[r] > 0 else can_shrink
                falls[rows[r]] = can_shrink if bound[r] > 0 else can_grow
            while Cs[c] <= at:
                top, bottom, decision, C = -BIG, BIG, out[c], Cs[c]
                for k in range(n):
                    decision[k] = base[k] + C * slope[k]
                    top = max(top, y[k] - decision[k] if rises[k] > 0 else -BIG)
                    bottom = min(bottom, y[k] - decision[k] if falls[k] > 0 else BIG)
                if top - bottom > TOLERANCE:
                    return c
                if lone:  # the intercept has a range, and libsvm takes its middle
                    decision += 0.5 * (top + bottom)
                c += 1
                if c == len(Cs):
                    return c

        if not free[event]:
            T[:, m + 2] -= T[:, event] * share[event] * bound[event]
        _pivot(T, event, event)
        free[event], share[event] = not free[event], to
        T[:, m + 2] += T[:, event] * to * bound[event]
    return c


@compiled
def solve(K: ndarray, y: ndarray, w: ndarray, Cs: ndarray) -> tuple[ndarray, ndarray, float]:
    """Decision values for every row at each ascending C, and the last solution that SMO found.

    ``K`` has a unit diagonal, ``y`` is +1 or -1, and both classes have weight. On a grid of one value,
    that last solution is the fitted model: its coefficients and intercept.
    """
    n = len(y)
    out = np.empty((len(Cs), n))
    u, f, low, high = np.zeros(n), np.zeros(n), np.zeros(n), np.zeros(n)
    dense = 4 * len(Cs) > n and n <= 400
    c, previous, intercept = 0, Cs[0], 0.0
    while c < len(Cs):
        for k in range(n):
            at_bound = u[k] != 0 and (u[k] == low[k] or u[k] == high[k])
            limit = Cs[c] * w[k] * y[k]
            low[k], high[k] = min(limit, 0.0), max(limit, 0.0)
            u[k] = limit if at_bound else u[k] * (Cs[c] / previous)
            f[k] *= Cs[c] / previous
        intercept = _smo(K, y, low, high, u, f, 1e-8 if dense else TOLERANCE)
        out[c] = f + intercept
        previous = Cs[c]
        c += 1
        if dense and c < len(Cs):
            c = _follow(K, y, w, u, Cs, c, out)
    return out, u, intercept


@compiled
def tally(decisions: ndarray, y: ndarray, train: ndarray, holdout: ndarray) -> ndarray:
    """For each C: training accuracy, holdout accuracy, and the share of training rows called positive."""
    out = np.empty((3, len(decisions)))
    totals = train.sum(), holdout.sum()
    for c in range(len(decisions)):
        fitted, held, positive, decision = 0.0, 0.0, 0.0, decisions[c]
        for k in range(len(y)):
            right = (decision[k] > 0) == (y[k] > 0)
            fitted += train[k] if right else 0.0
            held += holdout[k] if right else 0.0
            positive += train[k] if decision[k] > 0 else 0.0
        out[0, c], out[1, c], out[2, c] = fitted / totals[0], held / totals[1], positive / totals[0]
    return out
