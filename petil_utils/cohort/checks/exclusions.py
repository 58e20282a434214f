"""Rows that leave the analysis because of their outcome, which biases every risk."""

import re

import pandas as pd
from scipy.special import ndtr

from ...errors import InputError
from ...parsing import as_yaml
from ...schema import Endpoint, Variable
from ...study import SECTIONS, Study
from ..cells import words
from ..columns import Column
from ..data import Reading
from ..events import EVENT
from ..tables import Table
from .giveaways import share_higher

OR_CONFIRM = "If leaving them out is right, set `confirmed: {exclusions: true}`."
FOLLOW_UP_NAME = re.compile(r"follow|\bfu\b|futime|contact|last|alive|censor|surv|time|days|weeks|months|years|\bos\b")
MANY_UNKNOWN = 0.1


def check_exclusions(reading: Reading, study: Study, variables: dict[str, Variable]) -> list[str]:
    cautions = []
    for name, status in reading.outcomes.recorded.items():
        coding = study.outcomes[str(name)]
        left_out = reading.outcomes.lacking[name].notna()
        if left_out.all():  # a blinded cohort
            continue
        if isinstance(coding, Endpoint):
            no_time = reading.outcomes.values[f"{name}_years"] == 0  # written for 'does not apply'
            cautions += _check_lost_times(reading.table, str(name), status, left_out | no_time, study)
        elif not study.confirmed.exclusions:
            _refuse_censored_blanks(reading.table, coding.status_column, status)
        if left_out.mean() >= MANY_UNKNOWN:
            cautions.append(_many_unknown(str(name), left_out, study))
    return cautions


def _many_unknown(name: str, left_out: pd.Series, study: Study) -> str:
    caution = (
        f"The outcome, {study.event_label(name)}, is unknown for {left_out.sum():,} of {len(left_out):,} patients "
        f"({left_out.mean():.0%}), who are left out. If they differ from the rest, the risks are biased."
    )
    if name == "outcome":
        caution += " If their follow-up was too short to tell, use a time-to-event outcome (`survival`) instead."
    return caution


def _check_lost_times(table: Table, name: str, status: pd.Series, left_out: pd.Series, study: Study) -> list[str]:
    """Compare how often patients with and without the event have no usable time."""
    with_event = left_out[status == EVENT]
    without = left_out[status.notna() & (status != EVENT)]
    pooled = left_out[status.notna()].mean()
    if with_event.empty or without.empty or pooled in (0, 1):
        return []
    gap = abs(with_event.mean() - without.mean())
    error = (pooled * (1 - pooled) * (1 / len(with_event) + 1 / len(without))) ** 0.5
    p = 2 * ndtr(-gap / error)
    account = (
        f"Follow-up time is missing, zero or impossible for {with_event.sum():,} of the "
        f"{len(with_event):,} patients with "
        f"{study.event_label(name)}, and {without.sum():,} of the {len(without):,} without. That biases the risks."
    )
    if p < 0.001 and gap >= 0.2 and not study.confirmed.exclusions:
        advice = _second_column_advice(table, name, study, for_events=with_event.mean() > without.mean())
        raise InputError(f"{table.name}: {account} {advice} {OR_CONFIRM}")
    if p < 0.01 and gap >= 0.05:
        return [account]
    return []


def _second_column_advice(table: Table, name: str, study: Study, for_events: bool) -> str:
    endpoint = study.endpoints[name]
    key = "time" if endpoint.time else "end"
    given = endpoint.time or endpoint.end
    other = complement(table, table[given[0]]) or "THE_OTHER_COLUMN"
    events_first = [other, *given] if for_events else [*given, other]
    return (
        f"If their time is in another column, set `{key}: {as_yaml(events_first)}` under `{SECTIONS[name]}`, with "
        "`missing: 0` if a zero stands for a blank."
    )


def complement(table: Table, time: Column) -> str | None:
    """The one column that is named like follow-up and is filled where ``time`` is blank, if there is one."""
    blank = ~time.cells.isin(time.present())
    found = []
    for entry in table.entries:
        if entry.name != time.name and re.search(
            r"follow|\bfu\b|contact|last|alive|censor|dea(d|th)", words(entry.name)
        ):
            column = entry.fetch().at(table.index)
            filled = column.cells.isin(column.present()) & column.cells.str.contains(r"\d")
            if filled[blank].mean() > 0.8 and column.cells[filled].nunique() > 2:
                found.append(entry.name)
    return found[0] if len(found) == 1 else None


def _refuse_censored_blanks(table: Table, outcome: str, status: pd.Series) -> None:
    """An outcome made from follow-up: one class was followed past some horizon, and the blanks were not."""
    blank = status.isna()
    if blank.sum() < max(5, 0.05 * len(status)) or status.nunique() < 2:
        return
    for entry in table.entries:
        if not FOLLOW_UP_NAME.search(words(entry.name)):
            continue
        time = entry.fetch().at(table.index).parsed
        for followed in (status == 0, status == 1):
            others = ~blank & ~followed
            if _all_longer(time, followed, blank, 0.98) and _all_longer(time, followed, others, 0.9):
                raise InputError(
                    f"{table.name}, column '{outcome}' is blank for {blank.sum():,} patients whose '{entry.name}' "
                    "ended too early to tell. Leaving out the censored keeps all the early events, so the risks "
                    "would be too high. Use a time-to-event outcome in place of `outcome`: "
                    f"`survival: {{time: {entry.name}, event: COLUMN, unit: UNIT}}`, with `horizons`. {OR_CONFIRM}"
                )


def _all_longer(time: pd.Series, longer: pd.Series, shorter: pd.Series, share: float) -> bool:
    rows = (longer | shorter) & time.notna()
    if min((rows & longer).sum(), (rows & shorter).sum()) < 5:
        return False
    return share_higher(time[rows & longer], time[rows & shorter]) >= share
