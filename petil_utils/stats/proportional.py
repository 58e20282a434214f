"""Whether hazards are proportional, tested as R's ``cox.zph`` has done since version 3 of its survival package."""

import numpy as np

from .censoring import life_table
from .cox import Cox, RiskSets


def km_time(sets: RiskSets, time: np.ndarray) -> np.ndarray:
    """For each event, one minus the Kaplan-Meier estimate just before it. Late events then have no undue pull."""
    table = life_table(time, sets.event.astype(int))
    survival_before = np.r_[1.0, np.cumprod(1 - table.events / table.at_risk)]
    return 1 - survival_before[np.searchsorted(table.times, sets.times)][sets.step]


def drift_statistics(cox: Cox, coef: np.ndarray, time: np.ndarray, tested: list[np.ndarray]) -> list[float]:
    """Score statistics for adding products with time, of the columns ``cox.Z`` times each of ``tested``."""
    when = km_time(cox.sets, time)
    when = when - when.mean()
    at = cox.moments(coef)

    def information(weight: np.ndarray) -> np.ndarray:
        return (cox.Z.T * at.shared_out(weight)) @ cox.Z - (at.means.T * weight) @ at.means

    score = when @ cox.schoenfeld_residuals(coef)
    across = information(when)
    variance = information(when**2) - across @ np.linalg.pinv(information(when**0), hermitian=True) @ across
    statistics = []
    for combination in tested:
        directions, _ = np.linalg.qr(combination)
        own_score = score @ directions
        statistics.append(
            float(own_score @ np.linalg.pinv(directions.T @ variance @ directions, hermitian=True) @ own_score)
        )
    return statistics


def coefficients_over_time(cox: Cox, coef: np.ndarray) -> np.ndarray:
    """(event, column): scaled Schoenfeld residuals, whose mean at any time estimates the coefficient then."""
    _, information = cox.derivatives(coef)
    scale = np.sqrt(np.maximum(information.diagonal(), 1e-300))  # columns may be in very different units
    covariance = np.linalg.pinv(information / np.outer(scale, scale), hermitian=True) / np.outer(scale, scale)
    return coef + cox.size * cox.schoenfeld_residuals(coef) @ covariance
