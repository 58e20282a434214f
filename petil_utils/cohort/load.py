"""Assembling a study's cohorts, with every exclusion accounted for."""

from __future__ import annotations

import numpy as np
import pandas as pd

from ..errors import InputError, Problems
from ..study import Study, Variable
from .cells import fold, key
from .checks import MAX_PATIENTS, MIN_PATIENTS, check_analysable
from .codebook import complete_codebook, read_values
from .columns import Column, dates
from .data import Cohort, Data
from .joins import ids_of, read_joined, read_source
from .outcomes import read_outcomes
from .tables import Table


def load_data(study: Study) -> Data:
    """Read and check everything that a study names. One InputError lists all the problems found."""
    problems, hashes = Problems(), dict[str, str]()
    table = read_joined(study, hashes)
    flow = [("Rows in the data file", len(table.index) + table.skipped), ("Not patients", -table.skipped)]
    tables = [table, read_source(study.test, study, hashes)] if study.test else [table]
    flow.append(("Rows in the fixed test file", sum(len(t.index) for t in tables[1:])))
    for name, allowed in study.where.items():
        before = sum(len(t.index) for t in tables)
        tables = [t.take(t.index[t[name].cells.map(_among(t[name], allowed))]) for t in tables]
        flow.append((f"Outside the selection on {name}", sum(len(t.index) for t in tables) - before))
    if not MIN_PATIENTS <= (size := sum(len(t.index) for t in tables)) <= MAX_PATIENTS:
        raise InputError(f"{table.name} gives {size:,} rows; a study needs {MIN_PATIENTS} to {MAX_PATIENTS:,}.")

    variables = complete_codebook(study, tables, problems)
    parts = [_cohort(t, study, variables, problems, fixed_test=i > 0) for i, t in enumerate(tables)]
    external = {}
    for name, source in study.validation.items():
        with problems.noted():
            external[name] = _external(read_source(source, study, hashes), study, variables, problems)
    problems.stop_if_any()

    frames = zip(*((part.values, part.outcomes, part.private) for part, _ in parts))
    cohort = Cohort(*(pd.concat(same, ignore_index=True) for same in frames))
    lacking = pd.concat([why for _, why in parts], ignore_index=True)
    primary = [name for name in lacking if name != "recurrence" or not study.survival]
    excluded = lacking[primary].notna().all(axis=1)
    flow += [(reason, -n) for reason, n in lacking.loc[excluded, primary[0]].value_counts().items()]
    cohort = cohort.take(~excluded)
    flow = [*((step, n) for step, n in flow if n), ("Analysed", len(cohort))]
    for name in lacking:
        analyses = "binary-outcome" if name == "outcome" else name
        counts = lacking.loc[~excluded, name].value_counts()
        flow += [(f"Left out of the {analyses} analyses only: {why.lower()}", -n) for why, n in counts.items()]
    ids = cohort.private["id"].map(fold)
    cohort.private["patient"] = pd.factorize(ids.mask(ids == "", "NO ID " + ids.index.astype(str)))[0]

    protocol, lowered = study.protocol.resolved(len(cohort))
    unused = {name: "has no values" for name, c in cohort.values.items() if c.isna().all()}
    unused |= {name: "has one value only" for name, c in cohort.values.items() if c.nunique() == 1}
    if not protocol.late_predictors:
        unused |= {name: "is known only later" for name, v in study.predictors.items() if v.timing == "after"}
    data = Data(study, protocol, lowered, variables, cohort, external, flow, unused, hashes)
    check_analysable(data, table.name)
    return data


def _among(column: Column, allowed: list[str]) -> dict[str, bool]:
    return {cell: bool(column.spellings(cell) & set(map(key, allowed))) for cell in column.cells.unique()}


def identify(table: Table, id_column: str | None) -> pd.DataFrame:
    known = id_column and table.matches(id_column)
    return pd.DataFrame({"row": table.index, "id": ids_of(known[0]) if known else ""}, table.index)


def _cohort(
    table: Table, study: Study, variables: dict[str, Variable], problems: Problems, fixed_test: bool
) -> tuple[Cohort, pd.DataFrame]:
    private = identify(table, study.id).assign(fixed_test=fixed_test)
    with problems.noted():
        repeated = private["id"].map(fold).duplicated(keep=False) & (private["id"] != "")
        if study.id and (column := table[study.id]) and repeated.any() and not study.repeated_ids:
            raise column.error(
                repeated,
                "duplicate ids. Remove the copies or, if a patient really has several rows, set "
                "`repeated_ids: true`, which keeps them in one fold.",
            )
    with problems.noted():
        if study.validate_by:
            private["block"] = _blocks(table, study.validate_by.centre, study.validate_by.time)
    outcomes, lacking = read_outcomes(table, study, problems)
    return Cohort(read_values(table, variables, problems), outcomes, private), pd.DataFrame(lacking)


def _blocks(table: Table, centre: str | None, time: str | None) -> pd.Series:
    column = table[centre or time or ""]
    present = column.present()
    if (absent := ~column.cells.isin(present)).any():
        raise column.error(absent, "`validate_by` needs a value for every patient. Fill it in.")
    if centre:
        return column.cells.map(key)
    return column.numbers() if all(column.number(cell) is not None for cell in present) else dates([column])[0]


def _external(table: Table, study: Study, variables: dict[str, Variable], problems: Problems) -> Cohort:
    """An external cohort needs the predictors. Its outcome and the described columns may be absent."""
    absent = {name for name in study.describe if not table.matches(study.describe[name].column or name)}
    values = read_values(table, {name: v for name, v in variables.items() if name not in absent}, problems)
    outcome = pd.Series(np.nan, table.index)
    if study.outcome and table.matches(study.outcome.column):
        outcome = table[study.outcome.column].events(study.outcome)
    private = identify(table, study.id).assign(patient=np.arange(len(outcome)))
    return Cohort(values, outcome.to_frame("outcome"), private).take(np.arange(len(outcome)))
