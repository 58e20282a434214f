"""The compiled SVM solver: one kernel matrix, many values of C.

It solves libsvm's dual problem in the signed coefficients ``u = y * alpha``, where row ``i`` is
bounded by ``C * weight[i]``. A row of weight zero takes no part in the fit but still gets a decision
value, so one kernel matrix serves every fold.

Each C is solved by sequential minimal optimisation (Fan, Chen and Lin, JMLR 2005), started from the
solution before it. On a dense grid the solver instead follows the solution, which is linear in C
between breakpoints (Hastie, Rosset, Tibshirani and Zhu, JMLR 2004). Every followed point must pass
the test that stops SMO; where one fails, SMO takes over again.
"""

from typing import Any

import numpy as np
from numpy import ndarray

from .compile import compiler

compiled = compiler(fastmath=True)
BIG = 1e30  # fastmath rules out infinities
INDEX = 0xFFFFF  # the low bits, where _tagged puts a row number
TOLERANCE = 1e-3  # libsvm's
PATIENCE = 5_000  # iterations spent on a tighter one, which a nearly singular kernel would take millions to meet


@compiled
def _tagged(value: float, k: int) -> Any:
    """A positive value with its index in the low bits, so that an argmax becomes a max and vectorises."""
    return (np.float64(value).view(np.int64) & ~INDEX) | k


@compiled
def _smo(K: ndarray, y: ndarray, low: ndarray, high: ndarray, u: ndarray, f: ndarray, tol: float) -> float:
    """Optimise ``u`` and ``f = K @ u`` in place, and return the intercept."""
    n = len(u)
    residual = y - f
    # Added to a residual, these rule out a row whose coefficient cannot move that way.
    rise = np.where(u < high, 0.0, -BIG)
    fall = np.where(u > low, 0.0, BIG)
    i = 0
    j = 0
    step = 0.0
    floor = residual.min() - 1.0  # subtracted to keep tagged values positive
    for iteration in range(10_000_000):  # libsvm's limit
        # Apply the last step to the residuals. Row i has the largest of those whose coefficient can rise.
        best = 0
        Ki = K[i]
        Kj = K[j]
        for k in range(n):
            residual[k] -= step * (Ki[k] - Kj[k])
            best = max(best, _tagged(residual[k] + rise[k] - floor, k))
        i = best & INDEX

        # Row j gains most by falling as i rises. The worst gap tells whether to stop.
        best = 0
        worst = 0
        top = residual[i]
        Ki = K[i]
        for k in range(n):
            gap = top - residual[k] - fall[k]
            worst = max(worst, _tagged(gap, k))
            best = max(best, _tagged(gap * abs(gap) / (1.0 + 1e-12 - Ki[k]), k))
        j = best & INDEX
        floor = residual[worst & INDEX]
        close_enough = tol if iteration < PATIENCE else TOLERANCE
        if worst == 0 or top - floor < close_enough:
            break

        # Move the pair as far as helps, landing exactly on a bound that is reached.
        room_i = high[i] - u[i]
        room_j = u[j] - low[j]
        unbounded_step = (top - residual[j]) / (2.0 + 1e-12 - 2.0 * Ki[j])
        step = min(unbounded_step, room_i, room_j)
        if step >= room_i - 1e-13:
            u[i] = high[i]
        else:
            u[i] += step
        if step >= room_j - 1e-13:
            u[j] = low[j]
        else:
            u[j] -= step
        rise[i] = 0.0 if u[i] < high[i] else -BIG
        fall[i] = 0.0
        rise[j] = 0.0
        fall[j] = 0.0 if u[j] > low[j] else BIG
        floor -= 1.0
    f[:] = y - residual
    return 0.5 * ((residual + rise).max() + (residual + fall).min())


@compiled
def _pivot(T: ndarray, i: int, j: int) -> None:
    """Exchange unknown ``j`` for equation ``i`` in the tableau: one Gauss-Jordan step."""
    row = T[i] / -T[i, j]
    row[j] = 1.0 / T[i, j]
    for r in range(len(T)):
        factor = T[r, j]
        Tr = T[r]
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
    m = len(rows)  # also the tableau's row and column for the intercept
    n = len(y)
    constant = m + 1
    per_C = m + 2
    C = Cs[c - 1]
    bound = (y * w)[rows]
    share = np.where(np.abs(u[rows]) >= C * w[rows] * (1 - 1e-9), 1.0, 0.0)  # of the bound, off the margin
    free = (share == 0) & (u[rows] != 0)
    T = np.zeros((m + 1, m + 3))
    for r in range(m):
        for k in range(m):
            T[r, k] = K[rows[r], rows[k]]
            T[r, per_C] += T[r, k] * share[k] * bound[k]
        T[r, m] = 1.0
        T[m, r] = 1.0
        T[r, constant] = -y[rows[r]]
        T[m, per_C] += share[r] * bound[r]

    # One row must anchor the intercept: a free one or, failing that, the first to reach the margin.
    first = 0
    nearest = -BIG
    for r in range(m):
        can_rise = (bound[r] > 0) == (share[r] == 0)
        if free[r]:
            closeness = BIG
        elif can_rise:
            closeness = y[rows[r]] - out[c - 1, rows[r]]
        else:
            closeness = -BIG
        if closeness > nearest:
            first = r
            nearest = closeness
    T[:, per_C] -= T[:, first] * share[first] * bound[first]
    share[first] = 0.0
    free[first] = True
    _pivot(T, first, m)
    _pivot(T, m, first)
    T[first], T[m] = T[m].copy(), T[first].copy()
    T[:, first], T[:, m] = T[:, m].copy(), T[:, first].copy()
    for r in range(m):
        if free[r] and r != first:
            if T[r, r] < 1e-10:
                return c
            _pivot(T, r, r)

    base = np.empty(n)
    slope = np.empty(n)
    for _ in range(20 * m + len(Cs)):
        # The next breakpoint: a coefficient reaches a bound, or a row reaches the margin.
        event = -1
        event_C = BIG
        event_share = 0.0
        for r in range(m):
            a = y[rows[r]] * T[r, constant]  # the row's unknown is a + b * C
            b = y[rows[r]] * T[r, per_C]
            cap = w[rows[r]]
            if free[r] and b > cap + 1e-9:
                when = a / (cap - b)
                new_share = 1.0
            elif (free[r] and b < -1e-9) or (not free[r] and b * (1 - 2 * share[r]) < -1e-11):
                when = -a / b
                new_share = 0.0
            else:
                continue
            if when < event_C and abs(T[r, r]) > 1e-10:
                event = r
                event_C = when
                event_share = new_share

        if Cs[c] <= event_C:
            # Up to the breakpoint, every decision value is base + C * slope.
            base[:] = T[m, constant]
            slope[:] = T[m, per_C]
            for r in range(m):
                if free[r]:
                    a = T[r, constant]
                    b = T[r, per_C]
                else:
                    a = 0.0
                    b = share[r] * bound[r]
                if free[r] and not -1e-6 <= (a / Cs[c] + b) / bound[r] <= 1 + 1e-6:
                    return c
                if free[r] or share[r]:
                    Kr = K[rows[r]]
                    for k in range(n):
                        base[k] += a * Kr[k]
                        slope[k] += b * Kr[k]

            # SMO's stopping test needs to know which coefficients could rise, and which fall.
            rises = np.zeros(n)
            falls = np.zeros(n)
            lone = free.sum() == 1
            for r in range(m):
                if free[r] and lone:
                    level = T[r, per_C] / bound[r]
                elif free[r]:
                    level = 0.5
                else:
                    level = share[r]
                can_grow = level < 1 - 1e-9
                can_shrink = level > 1e-9
                if bound[r] > 0:
                    rises[rows[r]] = can_grow
                    falls[rows[r]] = can_shrink
                else:
                    rises[rows[r]] = can_shrink
                    falls[rows[r]] = can_grow

            while Cs[c] <= event_C:
                top = -BIG
                bottom = BIG
                decision = out[c]
                C = Cs[c]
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

        # Pass the breakpoint: its row joins the margin, or leaves it.
        if not free[event]:
            T[:, per_C] -= T[:, event] * share[event] * bound[event]
        _pivot(T, event, event)
        free[event] = not free[event]
        share[event] = event_share
        T[:, per_C] += T[:, event] * event_share * bound[event]
    return c


@compiled
def solve(K: ndarray, y: ndarray, w: ndarray, Cs: ndarray) -> tuple[ndarray, ndarray, float]:
    """Decision values for every row at each ascending C, and the last solution that SMO found.

    ``K`` has a unit diagonal, ``y`` is +1 or -1, and both classes have weight. On a grid of one value,
    that last solution is the fitted model: its coefficients and intercept.
    """
    n = len(y)
    out = np.empty((len(Cs), n))
    u = np.zeros(n)
    f = np.zeros(n)  # K @ u
    low = np.zeros(n)
    high = np.zeros(n)
    dense = 4 * len(Cs) > n and n <= 400
    c = 0
    previous = Cs[0]
    intercept = 0.0
    while c < len(Cs):
        # Start from the last solution, stretched to the new bounds.
        for k in range(n):
            at_bound = u[k] != 0 and (u[k] == low[k] or u[k] == high[k])
            limit = Cs[c] * w[k] * y[k]
            low[k] = min(limit, 0.0)
            high[k] = max(limit, 0.0)
            u[k] = limit if at_bound else u[k] * (Cs[c] / previous)
            f[k] *= Cs[c] / previous
        tolerance = 1e-8 if dense else TOLERANCE  # following needs an exact start
        intercept = _smo(K, y, low, high, u, f, tolerance)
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
    train_total = train.sum()
    holdout_total = holdout.sum()
    for c in range(len(decisions)):
        decision = decisions[c]
        train_right = 0.0
        holdout_right = 0.0
        positive = 0.0
        for k in range(len(y)):
            right = (decision[k] > 0) == (y[k] > 0)
            train_right += train[k] if right else 0.0
            holdout_right += holdout[k] if right else 0.0
            positive += train[k] if decision[k] > 0 else 0.0
        out[0, c] = train_right / train_total
        out[1, c] = holdout_right / holdout_total
        out[2, c] = positive / train_total
    return out


@compiled
def among(K: ndarray, rows: ndarray) -> ndarray:
    """``K[np.ix_(rows, rows)]``, several times as fast."""
    out = np.empty((len(rows), len(rows)))
    for i, row in enumerate(rows):
        Ki = K[row]
        for j in range(len(rows)):
            out[i, j] = Ki[np.uint32(rows[j])]
    return out
