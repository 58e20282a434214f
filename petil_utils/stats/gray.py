"""Gray's test of whether groups share one cumulative incidence. Neither lifelines nor statsmodels has it."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from .rubin import NO_TEST, ChiSquared

NEGLIGIBLE = 1e-10


class _LifeTable(NamedTuple):
    """Each has a row for every time at which an event of any kind happened, and a column for every group."""

    at_risk: np.ndarray
    events: np.ndarray
    competing: np.ndarray
    free_before: np.ndarray  # the chance of having had no event of any kind, just before the time
    free_after: np.ndarray

    @property
    def size(self) -> np.ndarray:
        """The size of a cohort without censoring that would have as many at risk: Gray's h."""
        return _ratio(self.at_risk, self.free_before)


def gray_test(time: ArrayLike, status: ArrayLike, group: ArrayLike, cause: int = 1) -> ChiSquared:
    """Test whether the cumulative incidence of one cause is the same in every group.

    This is the test with equal weights (rho = 0), as ``cmprsk::cuminc`` gives it in R.

    Parameters
    ----------
    time : array-like
        Each patient's follow-up. Someone censored at the time of an event was at risk of it.
    status : array-like
        Zero for censored, and otherwise the number of the cause that ended follow-up.
    group : array-like
        Each patient's group, with none missing.
    cause : int
        The cause to compare. All others compete with it.

    Returns
    -------
    ChiSquared
        A group with nobody at risk at any event adds no degree of freedom. Where there is nothing to compare,
        the statistic and the P value are NaN.

    References
    ----------
    Gray RJ. A class of K-sample tests for comparing the cumulative incidence of a competing risk.
    Ann Stat 1988;16:1141-54.

    Examples
    --------
    >>> gray_test([1, 2, 3, 4, 5, 6], [1, 1, 2, 1, 0, 2], ["a", "a", "a", "b", "b", "b"]).df
    1
    """
    life = _life_table(np.asarray(time, float), np.asarray(status), np.asarray(group), cause)
    if not life.events.any():
        return NO_TEST
    return _chi_squared(_scores(life), _covariance(life))


def _ratio(top: np.ndarray, bottom: np.ndarray) -> np.ndarray:
    """A quotient that is zero where nobody is left to divide by."""
    return top / np.where(bottom == 0, np.inf, bottom)


def _life_table(time: np.ndarray, status: np.ndarray, group: np.ndarray, cause: int) -> _LifeTable:
    times, row = np.unique(time, return_inverse=True)
    levels, column = np.unique(group, return_inverse=True)

    def tally(patients: np.ndarray) -> np.ndarray:
        counts = np.zeros((len(times), len(levels)))
        np.add.at(counts, (row, column), patients)
        return counts

    leaving = tally(np.ones(len(time)))
    at_risk = leaving.sum(axis=0) - leaving.cumsum(axis=0) + leaving
    events = tally(status == cause)
    either = tally(status != 0)
    free_after = np.cumprod(1 - _ratio(either, at_risk), axis=0)
    free_before = np.vstack([np.ones(len(levels)), free_after[:-1]])
    kept = either.any(axis=1)
    return _LifeTable(at_risk[kept], events[kept], (either - events)[kept], free_before[kept], free_after[kept])


def _scores(life: _LifeTable) -> np.ndarray:
    """Each group's events, less those expected of a risk set that keeps whoever had a competing event."""
    rise = _ratio(life.events, life.size)
    incidence_before = rise.cumsum(axis=0) - rise
    risk_set = life.size * (1 - incidence_before)
    share = risk_set / risk_set.sum(axis=1, keepdims=True)
    expected = share * life.events.sum(axis=1, keepdims=True)
    return (life.events - expected).sum(axis=0)


def _for_ties(tied: np.ndarray, among: np.ndarray) -> np.ndarray:
    """The hypergeometric factor by which the variance shrinks when several events share a time."""
    return 1 - _ratio(np.maximum(tied - 1, 0), among - 1)


def _covariance(life: _LifeTable) -> np.ndarray:
    """The covariance of the scores if all groups share one incidence.

    To first order the scores are a weighted sum of uncorrelated increments, one for each time, group and kind
    of event. An increment moves the scores at once, and again through the risk sets of all later times.
    """
    size = life.size
    total_size = size.sum(axis=1, keepdims=True)
    total_events = life.events.sum(axis=1, keepdims=True)
    pooled_rise = total_events / total_size
    spared = 1 - pooled_rise.cumsum(axis=0)  # one minus the pooled incidence
    pooled_hazard = _ratio(pooled_rise, spared + pooled_rise)

    event_variance = _ratio(pooled_rise, size) * _for_ties(total_events, total_size * life.free_before)
    competing_variance = _ratio(life.competing, size**2) * _for_ties(life.competing, life.at_risk)
    spared_per_free = _ratio(spared, life.free_after)

    groups = size.shape[1]
    covariance = np.zeros((groups, groups))
    for group, is_own in enumerate(np.eye(groups)):
        own = np.s_[:, [group]]
        at_once = size * (is_own - size[own] / total_size)
        accrued = np.cumsum(at_once * pooled_hazard, axis=0)
        later = accrued[-1] - accrued
        of_event = at_once + (1 - spared_per_free[own]) * later
        of_competing = spared_per_free[own] * later
        covariance += of_event.T @ (event_variance[own] * of_event)
        covariance += of_competing.T @ (competing_variance[own] * of_competing)
    return covariance


def _chi_squared(scores: np.ndarray, covariance: np.ndarray) -> ChiSquared:
    """The quadratic form, over the directions in which the scores can vary. They always sum to zero."""
    variances, directions = np.linalg.eigh(covariance)
    floor = NEGLIGIBLE * max(variances.max(), 1)
    varies = variances > floor
    if not varies.any() or variances.min() < -floor:  # ties among a handful of patients can make it negative
        return NO_TEST
    chi2 = float(np.sum((scores @ directions[:, varies]) ** 2 / variances[varies]))
    df = int(varies.sum())
    return ChiSquared.of(chi2, df)
