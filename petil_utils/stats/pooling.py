"""Pooling a measure over centres, as a random-effects meta-analysis."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.optimize import brentq
from scipy.special import chdtrc, expit, logit, ndtr, stdtrit
lazy from statsmodels.stats.meta_analysis import combine_effects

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
    """Paule and Mandel's variance between centres, Hartung and Knapp's interval, and a prediction interval.

    A centre in which everyone has one risk has an AUC of exactly a half, with no variance to weigh it by.
    """
    to_scale, back = SCALES[measure]
    effects = np.array(
        [_on_scale(metric, to_scale) for metric in centres if metric and metric.low < metric.high]
    ).reshape(-1, 2)
    effect, variance = effects.T
    count = len(effect)
    if count < 2:
        return None
    with np.errstate(divide="ignore", invalid="ignore"):  # its I² is 0/0 where the centres agree exactly
        fit = combine_effects(effect, variance, method_re="pm")
    mean = fit.mean_effect_re
    half = stdtrit(count - 1, 0.975) * (fit.sd_eff_w_re_hksj or fit.sd_eff_w_re)
    summary = Metric(*back(np.array([mean, mean - half, mean + half])))
    prediction = None
    if count > 2:
        prediction = Metric(*back(np.array([mean, *_range_of_a_new_centre(effect, variance)])))
    return Pooled(summary, prediction, float(np.sqrt(fit.tau2)))


def _range_of_a_new_centre(effect: np.ndarray, variance: np.ndarray) -> list[float]:
    """The middle 95% of what a new centre may have, over every variance between centres that these allow.

    Each variance counts as far as Cochran's Q bears it out, much as in Nagashima, Noma and Furukawa (2019). The usual
    interval takes the estimated variance as known; with small centres that is often zero, and the interval too narrow.
    """
    between = np.r_[0, np.geomspace(1e-4 * variance.min(), 1e4 * (effect.var() + variance.max()), 400)]
    weights = 1 / (variance + between[:, None])
    means = weights @ effect / weights.sum(axis=1)
    spreads = np.sqrt(between + 1 / weights.sum(axis=1))
    q = (weights * (effect - means[:, None]) ** 2).sum(axis=1)
    support = np.diff(chdtrc(len(effect) - 1, q), prepend=0)

    def quantile(share: float) -> float:
        reach = 10 * spreads[-1] + np.abs(effect).max()
        return brentq(lambda value: support @ ndtr((value - means) / spreads) - share, -reach, reach)

    return [quantile(0.025), quantile(0.975)]
