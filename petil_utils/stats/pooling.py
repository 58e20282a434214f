"""Pooling a measure over centres, as a random-effects meta-analysis."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.special import expit, logit, stdtrit

from .metrics import Z95, Metric

# Each measure is pooled on the scale on which it is nearest to normal (Snell and colleagues, 2018).
SCALES: dict[str, tuple[Callable, Callable]] = {
    "auc": (logit, expit),
    "observed_expected": (np.log, np.exp),
    "calibration_slope": (np.asarray, np.asarray),
}


class Pooled(NamedTuple):
    summary: Metric  # the mean over centres, with its confidence interval
    prediction: Metric | None  # where a new centre is likely to lie; it needs three centres
    tau: float  # the standard deviation between centres, on the scale of pooling


def _on_scale(metric: Metric, to_scale: Callable) -> tuple[float, float]:
    """An estimate and its variance. An AUC of 0 or 1 has no logit, so the middle of its interval stands in."""
    effect, low, high = to_scale(np.array(metric))
    if np.isfinite([effect, low, high]).all():
        return effect, ((high - low) / (2 * Z95)) ** 2
    middle = to_scale((metric.low + metric.high) / 2)
    return middle, (min(middle - low, high - middle) / Z95) ** 2


def pool_centres(measure: str, centres: list[Metric | None]) -> Pooled | None:
    """Paule and Mandel's variance between centres, Hartung and Knapp's interval, and Higgins' prediction interval.

    Hartung and Knapp's standard error is never allowed under the usual one.
    """
    from statsmodels.stats.meta_analysis import combine_effects

    to_scale, back = SCALES[measure]
    effects = np.array([_on_scale(metric, to_scale) for metric in centres if metric]).reshape(-1, 2)
    effect, variance = effects.T
    count = len(effect)
    if count < 2:
        return None
    with np.errstate(divide="ignore", invalid="ignore"):  # its I² is 0/0 where the centres agree exactly
        fit = combine_effects(effect, variance, method_re="pm")
    mean = fit.mean_effect_re
    error = max(fit.sd_eff_w_re_hksj, fit.sd_eff_w_re)

    def around_mean(half: float) -> Metric:
        return Metric(*back(np.array([mean, mean - half, mean + half])))

    prediction = None
    if count > 2:
        prediction = around_mean(stdtrit(count - 2, 0.975) * np.sqrt(fit.tau2 + error**2))
    return Pooled(around_mean(stdtrit(count - 1, 0.975) * error), prediction, float(np.sqrt(fit.tau2)))
