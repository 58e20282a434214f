"""Riley and colleagues' minimum sample size for developing a prediction model (Stat Med 2019; BMJ 2020).

Without a Cox-Snell R-squared from earlier work, the model is taken to reach 15% of the most possible.
"""

from __future__ import annotations

import math

CRITERIA = ("Shrinkage of at most 10%", "Optimism in R² of at most 0.05", "Overall risk to within 0.05")


def _criteria(parameters: int, ceiling: float, r2: float | None, precision: float) -> dict[str, int]:
    r2 = r2 or 0.15 * ceiling
    sizes = [parameters / ((s - 1) * math.log(1 - r2 / s)) for s in (0.9, r2 / (r2 + 0.05 * ceiling))]
    return dict(zip(CRITERIA, map(math.ceil, [*sizes, precision])))


def riley_binary(parameters: int, prevalence: float, r2: float | None = None) -> dict[str, int]:
    p = prevalence
    return _criteria(parameters, 1 - (p**p * (1 - p) ** (1 - p)) ** 2, r2, (1.96 / 0.05) ** 2 * p * (1 - p))


def riley_survival(
    parameters: int, rate: float, horizon: float, follow_up: float, r2: float | None = None
) -> dict[str, int]:
    """``rate`` is events per person-year and ``follow_up`` the mean years, under a constant hazard."""
    events, risk = rate * follow_up, 1 - math.exp(-rate * horizon)
    precision = (1.96 * horizon * (1 - risk) / 0.05) ** 2 * rate / follow_up
    return _criteria(parameters, 1 - math.exp(2 * events * (math.log(events) - 1)), r2, precision)
