"""Riley and colleagues' minimum sample size to develop a model (Stat Med 2019; BMJ 2020) or validate one (2021).

Without a Cox-Snell R-squared from earlier work, the model is taken to reach 15% of the most possible.
"""

import math

from .metrics import Metric

CRITERIA = ("Shrinkage of at most 10%", "Optimism in R² of at most 0.05", "Overall risk to within 0.05")
VALIDATION_WIDTHS = {"auc": 0.1, "observed_expected": 0.2, "calibration_slope": 0.2}  # of 95% intervals
VALIDATION_EVENTS = 100


def _size_for_shrinkage(parameters: int, r2: float, shrinkage: float) -> float:
    return parameters / ((shrinkage - 1) * math.log(1 - r2 / shrinkage))


def _criteria(parameters: int, highest_r2: float, r2: float | None, size_for_precision: float) -> dict[str, int]:
    if not r2:
        r2 = 0.15 * highest_r2
    shrinkage_for_optimism = r2 / (r2 + 0.05 * highest_r2)
    sizes = [
        _size_for_shrinkage(parameters, r2, 0.9),
        _size_for_shrinkage(parameters, r2, shrinkage_for_optimism),
        size_for_precision,
    ]
    return {criterion: math.ceil(size) for criterion, size in zip(CRITERIA, sizes)}


def riley_binary(parameters: int, prevalence: float, r2: float | None = None) -> dict[str, int]:
    """The patients needed to meet each of ``CRITERIA``, for a binary outcome.

    ``parameters`` counts the candidate predictor parameters, and ``r2`` is the expected Cox-Snell R-squared.
    """
    null_likelihood = prevalence**prevalence * (1 - prevalence) ** (1 - prevalence)  # of one patient
    highest_r2 = 1 - null_likelihood**2
    size_for_precision = (1.96 / 0.05) ** 2 * prevalence * (1 - prevalence)
    return _criteria(parameters, highest_r2, r2, size_for_precision)


def riley_survival(
    parameters: int, rate: float, horizon: float, follow_up: float, r2: float | None = None
) -> dict[str, int]:
    """The patients needed to meet each of ``CRITERIA``, for the risk of an event by ``horizon`` years.

    ``rate`` is events per person-year and ``follow_up`` the mean years, under a constant hazard.
    """
    events_per_patient = rate * follow_up
    highest_r2 = 1 - math.exp(2 * events_per_patient * (math.log(events_per_patient) - 1))
    risk = 1 - math.exp(-rate * horizon)
    size_for_precision = (1.96 * horizon * (1 - risk) / 0.05) ** 2 * rate / follow_up
    return _criteria(parameters, highest_r2, r2, size_for_precision)


def patients_for_width(measure: str, metric: Metric | None, patients: int) -> int | None:
    """How many patients would narrow an interval to ``VALIDATION_WIDTHS``, given its width in so many.

    The width of observed over expected risk is relative to its estimate.
    """
    if metric is None or not metric.high > metric.low:
        return None
    width = metric.high - metric.low
    if measure == "observed_expected":
        width /= metric.estimate
    return math.ceil(patients * (width / VALIDATION_WIDTHS[measure]) ** 2)
