"""Pooling what was estimated in each of several imputed tables. With one table, every rule gives the usual answer."""

from typing import NamedTuple

import numpy as np
from scipy.special import chdtrc, fdtrc

TINY = 1e-12


class ChiSquared(NamedTuple):
    """A test's statistic, its degrees of freedom and its P value."""

    chi2: float
    df: int
    p: float

    @staticmethod
    def of(chi2: float, df: int, denominator_df: float = np.inf) -> ChiSquared:
        """After imputation the P value is that of ``chi2 / df`` in an F distribution."""
        chi2 = max(float(chi2), 0.0)
        if denominator_df > 1e9:
            return ChiSquared(chi2, df, float(chdtrc(df, chi2)))
        return ChiSquared(chi2, df, float(fdtrc(df, denominator_df, chi2 / df)))


NO_TEST = ChiSquared(np.nan, 0, np.nan)


class Pooled(NamedTuple):
    estimate: float
    error: float
    freedom: float  # of its t distribution


def pool(estimates: np.ndarray, variances: np.ndarray, complete_df: float) -> Pooled:
    """Rubin's rules for one quantity, with Barnard and Rubin's (1999) degrees of freedom, as in ``mice::pool``."""
    m = len(estimates)
    if m == 1:
        return Pooled(estimates[0], np.sqrt(variances[0]), np.inf)
    between = (1 + 1 / m) * estimates.var(ddof=1)
    total = variances.mean() + between
    missing_share = between / max(total, TINY**2)
    observed_df = (complete_df + 1) / (complete_df + 3) * complete_df * (1 - missing_share)
    freedom = 1 / (missing_share**2 / (m - 1) + 1 / max(observed_df, TINY))
    return Pooled(estimates.mean(), np.sqrt(total), freedom)


def pool_wald(estimates: np.ndarray, covariances: np.ndarray, complete_df: float) -> ChiSquared:
    """The joint test that some quantities are all zero, from (table, quantity) estimates. It is known as D1."""
    m, df = estimates.shape
    if df == 1:  # so that the P value agrees with the interval
        one = pool(estimates.ravel(), covariances.ravel(), complete_df)
        return ChiSquared.of((one.estimate / one.error) ** 2, 1, one.freedom)
    precision = np.linalg.pinv(covariances.mean(axis=0), hermitian=True)
    mean = estimates.mean(axis=0)
    increase = 0.0
    if m > 1:
        increase = (1 + 1 / m) * np.trace(np.cov(estimates.T) @ precision) / df
    return _deflated(mean @ precision @ mean, df, increase, m)


def pool_likelihood_ratios(own: np.ndarray, at_pooled: np.ndarray, df: int) -> ChiSquared:
    """Meng and Rubin's (1992) D3, from each table's statistic at its own estimates and at the pooled ones."""
    m = len(own)
    increase = 0.0
    if m > 1:
        increase = (m + 1) / (df * (m - 1)) * (own.mean() - at_pooled.mean())
    return _deflated(at_pooled.mean(), df, increase, m)


def _deflated(chi2: float, df: int, increase: float, m: int) -> ChiSquared:
    """A statistic allowing for the relative ``increase`` in variance (Li, Raghunathan and Rubin, 1991)."""
    if increase < TINY:
        return ChiSquared.of(chi2, df)
    t = df * (m - 1)
    if t > 4:
        freedom = 4 + (t - 4) * (1 + (1 - 2 / t) / increase) ** 2
    else:
        freedom = t * (1 + 1 / df) * (1 + 1 / increase) ** 2 / 2
    return ChiSquared.of(chi2 / (1 + increase), df, freedom)


def pool_chi_squares(statistics: np.ndarray, df: int) -> ChiSquared:
    """For a test that gives nothing but its statistic: D2 (Li, Meng, Raghunathan and Rubin, 1991)."""
    m = len(statistics)
    if m == 1:
        return ChiSquared.of(statistics[0], df)
    increase = max((1 + 1 / m) * np.sqrt(np.maximum(statistics, 0)).var(ddof=1), TINY)
    ratio = (statistics.mean() / df - increase * (m + 1) / (m - 1)) / (1 + increase)
    return ChiSquared.of(ratio * df, df, df ** (-3 / m) * (m - 1) * (1 + 1 / increase) ** 2)
