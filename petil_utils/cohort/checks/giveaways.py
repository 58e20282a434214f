"""Predictors that nearly are the outcome, by their value or by having one at all."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.stats import mannwhitneyu

from ...schema import Variable
from ...study import Study
from ..data import Reading
from ..events import EVENT

# Each is an AUC. A yes or no that agrees with the outcome is a likelier copy than a measurement that ranks it,
# and merely having a value should say nothing at all.
STRONG, COPY_BY_RANK, COPY_BY_FLAG, COPY_BY_PRESENCE = 0.9, 0.98, 0.88, 0.8


class Resemblance(NamedTuple):
    how: str  # completes "The predictor ..."
    near_copy: bool  # more likely the outcome again than a strong predictor of it


def resemblance(values: pd.Series, event: pd.Series, years: pd.Series | None = None) -> Resemblance | None:
    """How a predictor resembles an outcome of zeros and ones, if it does."""
    values = values[event.notna()]
    event = event.dropna()
    known = values.notna()

    presence = _separation(known * 1.0, event)
    if presence >= COPY_BY_PRESENCE or _one_outcome_only(event[known], event):
        return Resemblance("is recorded almost only for patients with one outcome", True)
    if known.sum() < 10 or values.nunique() < 2:
        return None

    is_number = values.dtype == float
    is_flag = values.nunique() == 2
    usual = 0.0 if is_number and not is_flag else values.mode()[0]  # a count of zero says that nothing happened
    flag = _separation((values != usual)[known] * 1.0, event[known])
    if flag >= COPY_BY_FLAG:
        return Resemblance("nearly repeats the outcome", True)

    score = values if is_number else _others_mean(values, event)
    rank = _separation(score[known], event[known])
    if rank >= STRONG:
        return Resemblance(f"separates the outcomes on its own (AUC {rank:.2f})", rank >= COPY_BY_RANK)
    if years is not None and is_number and abs(values.corr(years, method="spearman")) > 0.9:
        return Resemblance("nearly repeats the follow-up time", True)
    return None


def _separation(score: pd.Series, event: pd.Series) -> float:
    """The AUC in whichever direction is higher, or a half if chance could well explain it."""
    events = event.sum()
    others = len(event) - events
    if min(events, others) < 5 or score.min() == score.max():
        return 0.5
    distance = abs(share_higher(score[event == 1], score[event == 0]) - 0.5)
    error = np.sqrt((events + others + 1) / (12 * events * others))
    return 0.5 + distance if distance > 3.5 * error else 0.5


def share_higher(these: pd.Series, those: pd.Series) -> float:
    """The share of pairs in which one of these is higher than one of those, which is the AUC."""
    return mannwhitneyu(these, those, method="asymptotic").statistic / (len(these) * len(those))


def _others_mean(levels: pd.Series, event: pd.Series) -> pd.Series:
    """The share of events in each patient's level. Rare levels, which would fit anything, get the overall share."""
    by_level = event.groupby(levels, observed=True)
    return by_level.transform("mean").where(by_level.transform("size") >= 5, event.mean())


def _one_outcome_only(some: pd.Series, event: pd.Series) -> bool:
    """Whether these patients all had one outcome, as those with a cause of death do."""
    if len(some) < 10 or some.nunique() > 1:
        return False
    return bool((event == some.iloc[0]).mean() ** len(some) < 1e-5)


def check_giveaways(reading: Reading, study: Study, variables: dict[str, Variable]) -> list[str]:
    cautions = []
    outcomes = reading.outcomes.values
    for outcome in reading.outcomes.lacking:
        event = (outcomes[outcome] == EVENT).astype(float).where(outcomes[outcome].notna())
        for name, variable in study.predictors.items():
            if variable.timing == "after":
                continue
            found = resemblance(reading.values[name], event, outcomes.get(f"{outcome}_years"))
            if not found:
                continue
            cautions.append(
                f"For {study.event_label(outcome)}, the predictor {variables[name].label} {found.how}. If it is "
                "recorded with or after the outcome, the models look better than they are."
            )
    if len(cautions) > 4:
        return [*cautions[:3], f"Much the same holds for {len(cautions) - 3} more predictors."]
    return cautions
