"""A table's outcomes: the binary one, and follow-up in years to death and to recurrence."""

from __future__ import annotations

import numpy as np
import pandas as pd

from ..errors import Problems
from ..study import YEARS_PER, Endpoint, Study
from .columns import dates
from .tables import Table

CENSORED, EVENT, COMPETING = 0, 1, 2
UNSEEN = 1.0  # years between the last check for recurrence and death, beyond which the patient counts as lost
DAY = YEARS_PER["days"]


def read_outcomes(table: Table, study: Study, problems: Problems) -> tuple[pd.DataFrame, dict[str, pd.Series]]:
    """The columns ``outcome``, ``<endpoint>`` and ``<endpoint>_years``, and why any row lacks each."""
    values, lacking = pd.DataFrame(index=table.index), {}
    if study.outcome:
        with problems.noted():
            values["outcome"] = table[study.outcome.column].events(study.outcome)
            lacking["outcome"] = _because(values["outcome"].isna(), "Outcome not recorded")
    for name, endpoint in study.endpoints.items():
        status = pd.Series(np.nan, table.index)
        with problems.noted():
            status = table[endpoint.event].events(endpoint)
        with problems.noted():
            years, borrowed = _years(table, endpoint)
            faults = {"Negative follow-up time": years < 0, "Event without its date": borrowed & (status == EVENT)}
            if name == "recurrence" and "death" in values:
                # Follow-up kept in two units may differ by the rounding of the coarser one.
                units = {e.unit or "days" for e in study.endpoints.values()}
                slack = max(YEARS_PER[unit] for unit in units) / 2 if len(units) > 1 else 1e-9
                died_at = values["death_years"].where(values["death"] == EVENT)
                faults["Recurrence after death"] = (status == EVENT) & (years > died_at + slack)
                competing = (status == CENSORED) & (years >= died_at - UNSEEN)
                years, status = years.mask(competing, died_at), status.mask(competing, COMPETING)
            for horizon in study.horizons:  # follow-up capped at 1,825 days is meant to reach five years
                if 0 < horizon - years.max() < 3 * DAY:
                    years = years.mask(years == years.max(), horizon)
            why = _because(years.isna() | status.isna(), f"Follow-up for {name} not recorded")
            for fault, bad in faults.items():
                why = why.mask(bad, fault)
                if bad.any() and endpoint.impossible == "stop":
                    section = "survival" if name == "death" else name
                    fix = f"{fault.lower()}. Correct it, or set `impossible: exclude` under `{section}`."
                    problems.append(str(table[endpoint.time or endpoint.end[0]].error(bad, fix)))
            values[name], values[f"{name}_years"], lacking[name] = (
                status.where(why.isna()),
                years.where(why.isna()),
                why,
            )
    return values, lacking


def _because(lacks: pd.Series, reason: str) -> pd.Series:
    return lacks.map({True: reason, False: None})


def _years(table: Table, endpoint: Endpoint) -> tuple[pd.Series, pd.Series]:
    """Follow-up, and which rows ended at a later column of ``end``, such as last contact, than its first."""
    if endpoint.time and endpoint.unit:
        return table[endpoint.time].numbers(endpoint.missing) * YEARS_PER[endpoint.unit], pd.Series(False, table.index)
    start, *ends = dates([table[name] for name in endpoint.columns[1:]], endpoint.missing)
    end = pd.concat(ends, axis=1).bfill(axis=1).iloc[:, 0]
    return (end - start).dt.days * DAY, ends[0].isna() & end.notna()
