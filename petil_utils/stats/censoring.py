"""Turning censored follow-up into an outcome at a horizon. Status is 0 censored, 1 event, 2 competing."""

from __future__ import annotations

import numpy as np

from .metrics import Z95, Metric

MIN_AT_HORIZON = 10


def _life_table(time: np.ndarray, status: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The distinct times, the number at risk at each, and the number leaving with each status."""
    times, index = np.unique(time, return_inverse=True)
    leaving = np.array([np.bincount(index, status == s) for s in range(3)])
    return times, leaving.sum(axis=0)[::-1].cumsum()[::-1], leaving


def cumulative_incidence(time: np.ndarray, status: np.ndarray, at: np.ndarray) -> Metric:
    """The Aalen-Johansen estimate, exact under ties, with delta-method log-log intervals."""
    times, n, (_, events, competing) = _life_table(time, status)
    either = events + competing
    before = np.r_[1.0, np.cumprod(1 - either / n)[:-1]]
    F = np.cumsum(before * events / n)
    a, b = either / (n * np.maximum(n - either, 1)), before * events / n**2
    variance = F**2 * a.cumsum() - 2 * F * (a * F + b).cumsum() + (a * F**2 + 2 * b * F).cumsum()
    variance += (before**2 * events * (n - events) / n**3).cumsum()
    index = np.searchsorted(times, at, "right")
    risk, error = np.r_[0.0, F][index], np.sqrt(np.maximum(np.r_[0.0, variance][index], 0))
    inner = np.clip(risk, 1e-12, 1 - 1e-12)
    power = np.exp(np.minimum(Z95 * error / (inner * -np.log(inner)), 50))
    return Metric(risk, risk**power, risk ** (1 / power))


def outcome_at(
    time: np.ndarray, status: np.ndarray, horizon: float, weighted: bool = True
) -> tuple[np.ndarray, np.ndarray]:
    """Whether the event came by the horizon, and each row's weight: zero if censored before it.

    The others weigh one over their chance of having stayed in follow-up, so that they stand in for those
    lost. Their weighted mean outcome is then exactly the cumulative incidence.
    """
    times, n, (censored, events, competing) = _life_table(time, status)
    stayed = np.r_[1.0, np.cumprod(1 - censored / np.maximum(n - events - competing, 1))]
    known = (status > 0) | (time >= horizon)
    chance = stayed[np.searchsorted(times, np.minimum(time, horizon), "left")]
    weight = known / np.maximum(chance, 1e-12) if weighted else known * 1.0
    return ((status == 1) & (time <= horizon)).astype(int), weight


def why_not_estimable(time: np.ndarray, status: np.ndarray, horizon: float) -> str | None:
    events, followed = (
        int(np.sum((status == 1) & (time <= horizon))),
        int(np.sum((time > horizon) | (time == horizon) & (status == 0))),
    )
    if followed < MIN_AT_HORIZON:
        return f"too little follow-up ({followed} still at risk; {MIN_AT_HORIZON} are needed)"
    return f"too few events ({events}; {MIN_AT_HORIZON} are needed)" if events < MIN_AT_HORIZON else None


def rubin(estimates: np.ndarray, variances: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Pool (imputation, term) tables by Rubin's rules: estimate, standard error, degrees of freedom."""
    m, within = len(estimates), variances.mean(axis=0)
    between = (1 + 1 / m) * estimates.var(axis=0, ddof=1) if m > 1 else np.zeros_like(within)
    freedom = max(m - 1, 1) * (1 + within / np.maximum(between, 1e-6 * within)) ** 2
    return estimates.mean(axis=0), np.sqrt(within + between), freedom
