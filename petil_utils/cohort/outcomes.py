"""A table's outcomes: the binary one, and follow-up in years to death and to recurrence."""

from __future__ import annotations

import numpy as np
import pandas as pd

from ..errors import Problems
from ..study import YEARS_PER, Endpoint, Study
from .columns import dates
from .tables import Table

CENSORED, EVENT, COMPETING = 0, 1, 2


def read_outcomes(table: Table, study: Study, problems: Problems) -> tuple[pd.DataFrame, dict[str, pd.Series]]:
    """The columns ``outcome``, ``<endpoint>`` and ``<endpoint>_years``, and why any row lacks each."""
    values, lacking = pd.DataFrame(index=table.index), {}
    if study.outcome:
        with problems.noted():
            values["outcome"] = table[study.outcome.column].events(study.outcome)
            lacking["outcome"] = _because(values["outcome"].isna(), "Outcome not recorded")
    for name, endpoint in study.endpoints.items():
        with problems.noted():
            values[name] = table[endpoint.event].events(endpoint)
        with problems.noted():
            years = _years(table, endpoint)
            faults = {"Negative follow-up time": years < 0}
            if name == "recurrence" and name in values and "death_years" in values:
                # Follow-up kept in two units may differ by the rounding of the coarser one.
                units = {e.unit or "days" for e in study.endpoints.values()}
                slack = max(YEARS_PER[unit] for unit in units) / 2 if len(units) > 1 else 1e-9
                died = values["death"] == EVENT
                late = years > values["death_years"] + slack
                faults["Recurrence after death"] = died & late & (values[name] == EVENT)
                competing = died & (values[name] == CENSORED) & (years >= values["death_years"] - slack)
                years = years.mask(competing, values["death_years"])
                values[name] = values[name].mask(competing, COMPETING)
            why = _because(years.isna() | values.get(name, years).isna(), f"Follow-up for {name} not recorded")
            for fault, bad in faults.items():
                why = why.mask(bad, fault)
                if bad.any() and endpoint.impossible == "stop":
                    section = "survival" if name == "death" else name
                    fix = f"{fault.lower()}. Correct it, or set `impossible: exclude` under `{section}`."
                    problems.append(str(table[endpoint.time or endpoint.end[0]].error(bad, fix)))
            values[f"{name}_years"], lacking[name] = years.where(why.isna()), why
            values[name] = values.get(name, years).where(why.isna())
    return values, lacking


def _because(lacks: pd.Series, reason: str) -> pd.Series:
    return pd.Series(np.where(lacks, reason, None), lacks.index)  # type: ignore[call-overload]


def _years(table: Table, endpoint: Endpoint) -> pd.Series:
    if endpoint.time and endpoint.unit:
        return table[endpoint.time].numbers(endpoint.missing) * YEARS_PER[endpoint.unit]
    start, end, *later = dates([table[name] for name in endpoint.columns[1:]], endpoint.missing)
    for fallback in later:  # such as the date of death, or else of last contact
        end = end.fillna(fallback)
    return (end - start).dt.days * YEARS_PER["days"]
