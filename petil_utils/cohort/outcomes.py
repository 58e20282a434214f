"""A table's outcomes: the binary one, and follow-up in years to death and to recurrence."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from ..errors import Problems
from ..schema import YEARS_PER, Coding, Endpoint
from ..study import SECTIONS, Study
from .durations import DAY, read_years
from .events import CENSORED, COMPETING, EVENT, read_events, refuse_events_or_blanks, settle
from .tables import Table

UNSEEN = 1.0  # years between the last check for recurrence and death, beyond which the patient counts as lost
LONGEST = 80  # years of follow-up
TOO_LONG = f"Follow-up of over {LONGEST} years"
OR_DEATH = "or_death"  # the deaths of a composite outcome, which are read like an outcome of their own
Statuses = dict[str, dict[str, int]]  # for each outcome, what each value of its column stands for


class Outcomes(NamedTuple):
    values: pd.DataFrame  # `outcome`, and each endpoint's status and `<endpoint>_years`; NaN where a row lacks it
    lacking: pd.DataFrame  # for each outcome, why a row lacks it
    recorded: pd.DataFrame  # for each outcome, the status as the file gives it, even in a row that is left out


@dataclass
class FollowUp:
    """One time-to-event outcome in every row of a table."""

    years: pd.Series
    status: pd.Series
    faults: dict[str, pd.Series]  # the rows with each impossibility

    @property
    def sound(self) -> pd.Series:
        impossible = pd.DataFrame(self.faults).any(axis=1)
        return self.years.notna() & self.status.notna() & ~impossible


def codings(study: Study) -> dict[str, Coding]:
    """Every column that gives a status."""
    if study.composite_death:
        return study.outcomes | {OR_DEATH: study.composite_death}
    return study.outcomes


def settle_outcomes(table: Table, wanted: dict[str, Coding], problems: Problems) -> Statuses:
    """What the values of each outcome mean, from the table whose coding the study describes."""
    statuses = {}
    for name, coding in wanted.items():
        with problems.noted():
            statuses[name] = settle(table[coding.status_column], coding)
    return statuses


def read_outcomes(table: Table, study: Study, statuses: Statuses, problems: Problems) -> Outcomes:
    """The outcomes in ``statuses``, for every row of a table."""
    values, lacking, recorded = (pd.DataFrame(index=table.index) for _ in Outcomes._fields)
    if study.outcome and "outcome" in statuses:
        with problems.noted():
            status = _read_status(table, study.outcome, statuses["outcome"])
            values["outcome"] = recorded["outcome"] = status
            lacking["outcome"] = _because(status.isna(), "Outcome not recorded")

    for name, follow_up in _read_endpoints(table, study, statuses, problems).items():
        endpoint = study.endpoints[name]
        why = _because(follow_up.years.isna() | follow_up.status.isna(), f"Follow-up for {name} not recorded")
        for fault, bad in follow_up.faults.items():
            why = why.mask(bad, fault)
            problems.extend(_complaints(table, name, endpoint, fault, bad))
        years = _reaching_horizons(follow_up.years.where(why.isna()), study.horizons)
        status = follow_up.status.where(why.isna())
        if endpoint.censor_at:
            status = status.mask(years > endpoint.censor_at, CENSORED)
            years = years.clip(upper=endpoint.censor_at)
        values[name] = status
        values[f"{name}_years"] = years
        lacking[name] = why
        recorded[name] = follow_up.status
    return Outcomes(values, lacking, recorded)


def _read_status(table: Table, coding: Coding, statuses: dict[str, int]) -> pd.Series:
    column = table[coding.status_column]
    status = read_events(column, coding, statuses)
    refuse_events_or_blanks(column, coding, status)
    return status


def _because(lacks: pd.Series, reason: str) -> pd.Series:
    return lacks.map({True: reason, False: None})


def _read_endpoints(table: Table, study: Study, statuses: Statuses, problems: Problems) -> dict[str, FollowUp]:
    read = {}
    for name, coding in codings(study).items():
        if isinstance(coding, Endpoint) and name in statuses:
            status = pd.Series(np.nan, table.index)
            with problems.noted():
                status = _read_status(table, coding, statuses[name])
            with problems.noted():
                read[name] = _follow_up(table, coding, status, study)
    composite = read.pop(OR_DEATH, None)
    if "recurrence" in read and composite:
        read["recurrence"] = _first_of(read["recurrence"], composite, _rounding(study))
    elif "recurrence" in read and "death" in read:
        read["recurrence"] = _with_death_competing(read["recurrence"], read["death"], _rounding(study))
    return read


def _follow_up(table: Table, endpoint: Endpoint, status: pd.Series, study: Study) -> FollowUp:
    years, borrowed = read_years(table, endpoint)
    faults = {"Negative follow-up time": years < 0, "Event without its date": borrowed & (status == EVENT)}
    if not study.confirmed.long_follow_up:
        faults[TOO_LONG] = years > LONGEST
    return FollowUp(years, status, faults)


def _after_death(recurrence: FollowUp, death: FollowUp, rounding: float) -> dict[str, pd.Series]:
    died_at = death.years.where(death.sound & (death.status == EVENT))
    return {"Recurrence after death": (recurrence.status == EVENT) & (recurrence.years > died_at + rounding)}


def _with_death_competing(recurrence: FollowUp, death: FollowUp, rounding: float) -> FollowUp:
    """A patient who dies without a recurrence can never have one."""
    died_at = death.years.where(death.sound & (death.status != CENSORED))
    died_first = (recurrence.status == CENSORED) & (recurrence.years >= died_at - UNSEEN)
    return FollowUp(
        years=recurrence.years.mask(died_first, died_at),
        status=recurrence.status.mask(died_first, COMPETING),
        faults=recurrence.faults | _after_death(recurrence, death, rounding),
    )


def _first_of(recurrence: FollowUp, death: FollowUp, rounding: float) -> FollowUp:
    """A patient who died without a recurrence has the event on the day of death."""
    ended = (recurrence.status == CENSORED) & (death.status != CENSORED)  # by death, or by what nobody recorded
    ended |= (recurrence.status == COMPETING) & (death.status == EVENT)  # here death does not compete: it counts
    combined = replace(
        recurrence,
        years=recurrence.years.mask(ended, death.years),
        status=recurrence.status.mask(ended, death.status),
    )
    faults = {fault: bad | (ended & death.faults[fault]) for fault, bad in recurrence.faults.items()}
    return replace(combined, faults=faults | _after_death(recurrence, death, rounding))


def _complaints(table: Table, name: str, endpoint: Endpoint, fault: str, bad: pd.Series) -> list[str]:
    wrong_unit = fault == TOO_LONG and bad.mean() > 0.1  # too many to be slips, so excluding them is no remedy
    if not bad.any() or (endpoint.impossible == "exclude" and not wrong_unit):
        return []
    fix = f"Correct it, or set `impossible: exclude` under `{SECTIONS[name]}`."
    if wrong_unit:
        fix = "Check the `unit`." if endpoint.time else "Check `start` and `end`."
    if fault == TOO_LONG:
        fix += " If it is real, set `confirmed: {long_follow_up: true}`."
    return [f"{table[(endpoint.time or endpoint.end)[0]].where(bad)}: {fault.lower()}. {fix}"]


def _rounding(study: Study) -> float:
    """Follow-up kept in two units may differ by the rounding of the coarser one."""
    units = {coding.unit or "days" for coding in codings(study).values() if isinstance(coding, Endpoint)}
    if len(units) == 1:
        return 1e-9
    return max(YEARS_PER[unit] for unit in units) / 2


def _reaching_horizons(years: pd.Series, horizons: list[float]) -> pd.Series:
    """Follow-up that was capped at 1,825 days is meant to reach five years, and 60 months is exactly five."""
    for horizon in horizons:
        if 0 < horizon - years.max() < 3 * DAY:
            years = years.mask(years == years.max(), horizon)
        years = years.mask((years - horizon).abs() < 1e-9, horizon)
    return years
