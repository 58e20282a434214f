"""Turning censored follow-up into an outcome at a horizon. Status is 0 censored, 1 event, 2 competing."""

from typing import NamedTuple

import numpy as np

from .metrics import Z95, Metric

MIN_AT_HORIZON = 10


class LifeTable(NamedTuple):
    """The distinct times, the number at risk at each, and the number leaving in each way."""

    times: np.ndarray
    at_risk: np.ndarray
    censored: np.ndarray
    events: np.ndarray
    competing: np.ndarray


def life_table(time: np.ndarray, status: np.ndarray) -> LifeTable:
    return _counted(*np.unique(time, return_inverse=True), status)


def _counted(times: np.ndarray, index: np.ndarray, status: np.ndarray) -> LifeTable:
    at_risk = np.bincount(index)[::-1].cumsum()[::-1]
    censored, events, competing = (np.bincount(index, status == code) for code in range(3))
    return LifeTable(times, at_risk, censored, events, competing)


def cumulative_incidence(time: np.ndarray, status: np.ndarray, at: np.ndarray) -> Metric:
    """The Aalen-Johansen estimate. Unlike lifelines', it is exact under ties.

    Its interval is on the log-log scale of one minus the incidence, so with nothing competing it is Kaplan-Meier's.
    """
    times, n, _, events, competing = life_table(time, status)
    either = events + competing
    free_before = np.r_[1.0, np.cumprod(1 - either / n)[:-1]]
    incidence = np.minimum(np.cumsum(free_before * events / n), 1.0)

    greenwood = either / (n * np.maximum(n - either, 1))
    cross = free_before * events / n**2
    variance = incidence**2 * greenwood.cumsum()
    variance -= 2 * incidence * (greenwood * incidence + cross).cumsum()
    variance += (greenwood * incidence**2 + 2 * cross * incidence).cumsum()
    variance += (free_before**2 * events * (n - events) / n**3).cumsum()

    index = np.searchsorted(times, at, "right")
    risk = np.r_[0.0, incidence][index]
    error = np.sqrt(np.maximum(np.r_[0.0, variance][index], 0))
    free = np.clip(1 - risk, 1e-12, 1 - 1e-12)
    power = np.exp(np.minimum(Z95 * error / (free * -np.log(free)), 50))
    return Metric(risk, 1 - (1 - risk) ** (1 / power), 1 - (1 - risk) ** power)


def outcome_at(
    time: np.ndarray, status: np.ndarray, horizon: float, weighted: bool = True
) -> tuple[np.ndarray, np.ndarray]:
    """Whether the event came by the horizon, and each row's weight: zero if censored before it.

    The others weigh one over their chance of having stayed in follow-up, so that they stand in for those
    lost. Their weighted mean outcome is then exactly the cumulative incidence.
    """
    had_event = ((status == 1) & (time <= horizon)).astype(int)
    known = (status > 0) | (time >= horizon)
    if not weighted:
        return had_event, known * 1.0
    times, index = np.unique(time, return_inverse=True)
    table = _counted(times, index, status)
    could_be_censored = np.maximum(table.at_risk - table.events - table.competing, 1)
    stayed = np.r_[1.0, np.cumprod(1 - table.censored / could_be_censored)]
    chance = stayed[np.minimum(index, np.searchsorted(times, horizon))]
    return had_event, known / np.maximum(chance, 1e-12)


def why_not_estimable(time: np.ndarray, status: np.ndarray, horizon: float) -> str | None:
    """What stands in the way of a risk at this horizon, if anything does."""
    events = np.sum((status == 1) & (time <= horizon))
    followed = np.sum((time > horizon) | ((time == horizon) & (status == 0)))
    if followed < MIN_AT_HORIZON:
        return f"too little follow-up (under {MIN_AT_HORIZON} still at risk)"
    if events < MIN_AT_HORIZON:
        return f"too few events (under {MIN_AT_HORIZON})"
    return None
