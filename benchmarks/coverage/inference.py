"""The intervals of chapters 9 and 12: risks over time, and a regression's ratios."""

from functools import cache

import numpy as np
import pandas as pd
from lifelines import KaplanMeierFitter, NelsonAalenFitter
from lifelines.utils import median_survival_times

from petil_utils.models.inference import Incomplete, impute_for_inference
from petil_utils.stats.association import codes
from petil_utils.stats.censoring import cumulative_incidence
from petil_utils.stats.cox import Cox
from petil_utils.stats.estimates import Estimates
from petil_utils.stats.logistic import Logistic
from petil_utils.stats.splines import cubic_parts
from petil_utils.validation.targets import Sample

from .scenarios import HORIZON, NEW_PATIENTS, Check, Scenario, checked

IMPUTATIONS = 10
KNOTS = np.array([-1.3, 0, 1.3])
RARE = 1.75  # a cut that leaves 4% of the patients above it, so that a small cohort may have separation
CONTRASTS = {  # of the columns that ``_columns`` makes
    "Ratio for a line": np.array([0, 0, 1, 0, 0, 0]),
    "Ratio along a spline": np.array([2, np.diff(cubic_parts(np.array([-1.0, 1]), KNOTS).ravel()).item(), 0, 0, 0, 0]),
    "Ratio for a rare level": np.array([0, 0, 0, 0, 0, 1]),
}


def _signal(scenario: Scenario) -> str:
    return "linear" if scenario.signal else "none"


@cache
def _everyone(scenario: Scenario) -> Sample:
    return scenario.draw(200_000, NEW_PATIENTS, _signal(scenario), missing=0)


@cache
def _true_course(scenario: Scenario) -> tuple[float, float]:
    new = _everyone(scenario)
    risk = cumulative_incidence(new.years, new.y, np.array(HORIZON)).estimate
    return risk, KaplanMeierFitter().fit(new.years, new.y == 1).median_survival_time_


def over_time(scenario: Scenario, seed: int) -> list[Check]:
    """The risk by the horizon and, where nothing competes, the median."""
    if scenario.outcome == "binary":
        return []
    sample = scenario.draw(scenario.patients, seed, _signal(scenario))
    risk, median = _true_course(scenario._replace(patients=0))
    checks = checked("Survival or cumulative incidence", cumulative_incidence(sample.years, sample.y, HORIZON), risk)
    if scenario.outcome == "censored":
        fitter = KaplanMeierFitter().fit(sample.years, sample.y)
        low, high = median_survival_times(fitter.confidence_interval_).iloc[0]
        checks += checked("Median survival", (fitter.median_survival_time_, low, high), median)
    return checks


def _columns(X: pd.DataFrame) -> np.ndarray:
    """The true model of the linear signal, with a needless spline and a needless rare level."""
    x0, x1, x2, x3, _, _, x6, _ = codes(X).T
    return np.column_stack([x0, cubic_parts(x0, KNOTS), x1, np.log(x2), x3, x6 > RARE])


def _fit(sample: Sample, tables: list[pd.DataFrame]) -> Estimates:
    if sample.years is None:
        return Estimates.of([Logistic.of(_columns(table), sample.y) for table in tables])
    return Estimates.of([Cox.of(_columns(table), sample.years, sample.y == 1) for table in tables])


def _outcome_columns(sample: Sample) -> np.ndarray:
    if sample.years is None:
        return sample.y[:, None]
    columns = []
    for event in (sample.y == cause for cause in np.unique(sample.y[sample.y > 0])):
        fitter = NelsonAalenFitter(nelson_aalen_smoothing=False).fit(sample.years, event)
        columns += [event, fitter.predict(sample.years)]
    return np.column_stack(columns)


def ratios(scenario: Scenario, seed: int) -> list[Check]:
    """Adjusted odds or hazard ratios, pooled over imputations and in the complete cases."""
    sample = scenario.draw(scenario.patients, seed, _signal(scenario))
    incomplete = Incomplete(sample.X, _outcome_columns(sample))
    imputed = _fit(sample, [impute_for_inference(incomplete, number) for number in range(IMPUTATIONS)])
    complete = sample.take(np.flatnonzero(sample.X[["x0", "x1", "x2", "x3", "x6"]].notna().all(axis="columns")))

    true = np.array([0.7, 0, 0.5, 0.4, -0.4, 0]) * scenario.signal
    if scenario.outcome != "binary":
        true = 0.7 * true
    checks = []
    for suffix, estimates in (("", imputed), (", complete cases", _fit(complete, [complete.X]))):
        for name, contrast in CONTRASTS.items():
            effect = estimates.effect(np.r_[np.zeros(estimates.likelihoods[0].intercepts), contrast])
            checks += checked(name + suffix, effect and (effect.estimate, effect.low, effect.high), contrast @ true)
    return checks
