"""A table's outcomes: the binary one, and follow-up in years to death and to recurrence."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
import pandas as pd

from ..errors import InputError, Problems
from ..study import SECTIONS, YEARS_PER, Endpoint, Study
from .cells import NUMBER
from .codes import suspect_codes
from .dates import holds_dates, read_dates
from .events import CENSORED, COMPETING, EVENT, read_events, refuse_events_or_blanks, settle
from .spellings import match
from .tables import Table

UNSEEN = 1.0  # years between the last check for recurrence and death, beyond which the patient counts as lost
LONGEST = 80  # years of follow-up
DAY = YEARS_PER["days"]
Statuses = dict[str, dict[str, int]]  # for each outcome, what each value of its column stands for


class Outcomes(NamedTuple):
    values: pd.DataFrame  # `outcome`, and each endpoint's status and `<endpoint>_years`; NaN where a row lacks it
    lacking: pd.DataFrame  # for each outcome, why a row lacks it
    recorded: pd.DataFrame  # for each outcome, the status as the file gives it, even in a row that is left out


class FollowUp(NamedTuple):
    years: pd.Series
    borrowed: pd.Series  # taken from a later column, such as last contact, because the first was blank


def settle_outcomes(table: Table, study: Study, problems: Problems) -> Statuses:
    """What the values of each outcome mean, from the development table."""
    statuses = {}
    for name, coding in study.outcomes.items():
        with problems.noted():
            column = table[coding.status_column]
            statuses[name] = settle(column, coding)
            refuse_events_or_blanks(column, coding, read_events(column, coding, statuses[name]))
    return statuses


def read_outcomes(table: Table, study: Study, statuses: Statuses, problems: Problems) -> Outcomes:
    """The outcomes in ``statuses``, for every row of a table."""
    values, lacking, recorded = (pd.DataFrame(index=table.index) for _ in Outcomes._fields)
    for name in statuses:
        coding = study.outcomes[name]
        recorded[name] = np.nan
        with problems.noted():
            recorded[name] = read_events(table[coding.status_column], coding, statuses[name])
        if not isinstance(coding, Endpoint):
            values[name] = recorded[name]
            lacking[name] = _because(recorded[name].isna(), "Outcome not recorded")
            continue
        with problems.noted():
            follow_up = read_follow_up(table, coding)
            years = _reaching_horizons(follow_up.years, study.horizons)
            status = recorded[name]
            faults = _faults(follow_up, status, study)
            if name == "recurrence" and "death" in values:
                died_at = values["death_years"].where(values["death"] == EVENT)
                faults["Recurrence after death"] = (status == EVENT) & (years > died_at + _rounding(study))
                died_first = (status == CENSORED) & (years >= died_at - UNSEEN)
                years = years.mask(died_first, died_at)
                status = status.mask(died_first, COMPETING)

            why = _because(years.isna() | status.isna(), f"Follow-up for {name} not recorded")
            for fault, bad in faults.items():
                why = why.mask(bad, fault)
                problems.extend(_complaints(table, name, coding, fault, bad))
            values[name] = status.where(why.isna())
            values[f"{name}_years"] = years.where(why.isna())
            lacking[name] = why
    return Outcomes(values, lacking, recorded)


def _because(lacks: pd.Series, reason: str) -> pd.Series:
    return lacks.map({True: reason, False: None})


def read_follow_up(table: Table, endpoint: Endpoint) -> FollowUp:
    """Years of follow-up, from the first filled column of `time` or of `end`."""
    if endpoint.start:
        start, *ends = read_dates([table[name] for name in (endpoint.start, *endpoint.end)], endpoint.missing)
        options = [(end - start).dt.days * DAY for end in ends]
    else:
        options = [_duration(table, name, endpoint) for name in endpoint.time]
    years = pd.concat(options, axis=1).bfill(axis=1).iloc[:, 0]
    return FollowUp(years, options[0].isna() & years.notna())


def _duration(table: Table, name: str, endpoint: Endpoint) -> pd.Series:
    column = table[name]
    if holds_dates(column):
        raise InputError(
            f"{column.file}, column '{column.name}' holds dates, not durations. In place of `time` and `unit`, set "
            f"`start` to the column of dates on which follow-up began, and `end: {column.name}`."
        )
    # An event coded 9 for 'unknown' must not take nine months of follow-up with it.
    of_events = table[endpoint.event].among(endpoint.missing)
    ordinary = column.parsed[~column.parsed.isin(suspect_codes(column.parsed)) & (column.parsed >= 0)]
    spared = {cell for cell in of_events if NUMBER.fullmatch(cell) and (ordinary == float(cell)).any()}
    codes = [code for code in endpoint.missing if not match({code: True}, spared)]
    return column.numbers(codes) * YEARS_PER[str(endpoint.unit)]


def _faults(follow_up: FollowUp, status: pd.Series, study: Study) -> dict[str, pd.Series]:
    faults = {
        "Negative follow-up time": follow_up.years < 0,
        "Event without its date": follow_up.borrowed & (status == EVENT),
    }
    if not study.confirmed.long_follow_up:
        faults[f"Follow-up of over {LONGEST} years"] = follow_up.years > LONGEST
    return faults


def _complaints(table: Table, name: str, endpoint: Endpoint, fault: str, bad: pd.Series) -> list[str]:
    too_long = str(LONGEST) in fault
    wrong_unit = too_long and bad.mean() > 0.1  # too many to be slips, so excluding them is no remedy
    if not bad.any() or (endpoint.impossible == "exclude" and not wrong_unit):
        return []
    fix = f"Correct it, or set `impossible: exclude` under `{SECTIONS[name]}`."
    if wrong_unit:
        fix = "Check the `unit`." if endpoint.time else "Check `start` and `end`."
    if too_long:
        fix += " If it is real, set `confirmed: {long_follow_up: true}`."
    return [f"{table[(endpoint.time or endpoint.end)[0]].where(bad)}: {fault.lower()}. {fix}"]


def _rounding(study: Study) -> float:
    """Follow-up kept in two units may differ by the rounding of the coarser one."""
    units = {endpoint.unit or "days" for endpoint in study.endpoints.values()}
    if len(units) == 1:
        return 1e-9
    return max(YEARS_PER[unit] for unit in units) / 2


def _reaching_horizons(years: pd.Series, horizons: list[float]) -> pd.Series:
    """Follow-up that was capped at 1,825 days is meant to reach five years."""
    for horizon in horizons:
        if 0 < horizon - years.max() < 3 * DAY:
            years = years.mask(years == years.max(), horizon)
    return years
