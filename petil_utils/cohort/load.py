"""Assembling a study's cohorts, with every exclusion accounted for."""

import re

import numpy as np
import pandas as pd

from ..errors import InputError, Problems
from ..study import Study
from .checks import check_reading
from .checks.analysable import MAX_PATIENTS, MIN_PATIENTS, check_analysable
from .checks.identifiers import refuse_identifiers
from .checks.repeats import refuse_shared_patients
from .codebook import complete_codebook
from .columns import Column
from .data import Cohort, Data, Reading
from .dates import read_dates
from .external import ExternalReading, read_external
from .joins import read_joined, read_source
from .outcomes import Statuses, codings, settle_outcomes
from .reading import read_rows
from .sources import sha256
from .spellings import fold, keys
from .tables import Table

Flow = list[tuple[str, int]]


def load_data(study: Study) -> Data:
    """Read and check everything that a study names. One InputError lists all the problems found."""
    problems = Problems()
    hashes: dict[str, str] = {}
    tables, flow = _development_tables(study, hashes)
    refuse_identifiers(tables[0], study)
    variables = complete_codebook(study, tables, problems)
    statuses = settle_outcomes(tables[0], codings(study), problems)
    parts = [read_rows(table, study, variables, statuses, problems) for table in tables]
    for number, part in enumerate(parts):
        part.private["fixed_test"] = number > 0
        with problems.noted():
            _add_blocks(part, study)
    for name in study.score_columns:
        if name not in study.predictors and any(f"column '{name}'" in problem for problem in problems):
            problems.append(
                f"If the score '{name}' holds classes, list it under `describe` as ordinal, with its `levels`."
            )
    problems.stop_if_any()

    cautions = check_reading(parts[0], study, variables, problems)
    for part in parts[1:]:
        cautions += [f"In the test set: {caution}" for caution in check_reading(part, study, variables, problems)]
        with problems.noted():
            refuse_shared_patients(parts[0], part, "test", study)
    cohort, exclusions = _analysed(parts, study)
    external = {}
    for name in study.validation:
        with problems.noted():
            other = read_external(name, study, variables, statuses, hashes)
            cautions += [f"In {name}: {caution}" for caution in _checked(other, problems)]
            refuse_shared_patients(parts[0], other.reading, name, study)
            external[name] = _external_cohort(other.reading, study)
    problems.stop_if_any()

    protocol, lowered = study.protocol.resolved(len(cohort))
    unused = _unusable(cohort.values)
    if not protocol.late_predictors:
        unused |= {name: "is known only later" for name, entry in study.predictors.items() if entry.timing == "after"}
    for name in study.baselines:
        if name in unused:
            cautions.append(f"The baseline {variables[name].label} was not fitted, because it {unused[name]}.")
    cautions = _as_shown(cautions, study)
    data = Data(
        study, protocol, lowered, variables, cohort, external, flow + exclusions, unused, cautions, hashes, statuses
    )
    data.study_hash = sha256(study.path)
    check_analysable(data, tables[0].name)
    return data


def load_elsewhere(study: Study, statuses: Statuses) -> Data:
    """Read and check a saved model's one external cohort. With no development patients, it is also ``cohort``."""
    (name,) = study.validation
    hashes: dict[str, str] = {}
    variables = {
        each: entry.model_copy(update={"column": entry.column or each, "label": entry.label or each})
        for each, entry in study.variables.items()
    }
    other = read_external(name, study, variables, statuses, hashes, alone=True)
    table = other.reading.table
    if not 0 < len(table.index) <= MAX_PATIENTS:
        raise InputError(f"{table.name} gives {len(table.index):,} rows; a validation needs 1 to {MAX_PATIENTS:,}.")
    refuse_identifiers(table, other.study.model_copy(update={"predictors": other.variables, "describe": {}}))
    problems = Problems()
    cautions = _as_shown(_checked(other, problems), study)
    problems.stop_if_any()
    cohort = _external_cohort(other.reading, study)
    protocol, lowered = study.protocol.resolved(len(cohort))
    return Data(study, protocol, lowered, variables, cohort, {name: cohort}, [], {}, cautions, hashes, statuses)


def _as_shown(cautions: list[str], study: Study) -> list[str]:
    """Cautions go into the report. Their counts are all of the form '3 of the rows', which `min_cell` leaves vague."""
    if study.min_cell < 2:
        return cautions
    vague = [re.sub(r"\d[\d,]* of (the )?(\d[\d,]* )?", "some of the ", caution) for caution in cautions]
    return [re.sub(r"^some", "Some", caution) for caution in vague]


def _checked(other: ExternalReading, problems: Problems) -> list[str]:
    return other.cautions + check_reading(other.reading, other.study, other.variables, problems)


def _development_tables(study: Study, hashes: dict[str, str]) -> tuple[list[Table], Flow]:
    """The data file and any fixed test file, on the rows that `where` selects."""
    table = read_joined(study, hashes)
    tables = [table]
    flow = [("Rows in the data file", len(table.index) + table.skipped), ("Not patients", -table.skipped)]
    if study.test:
        tables.append(read_source(study.test, study, hashes))
        flow.append(("Rows in the fixed test file", len(tables[1].index)))
    for name, allowed in study.where.items():
        before = _size(tables)
        tables = [each.where(name, allowed) for each in tables]
        flow.append((f"Outside the selection on {name}", _size(tables) - before))
    if not MIN_PATIENTS <= _size(tables) <= MAX_PATIENTS:
        raise InputError(
            f"{table.name} gives {_size(tables):,} rows; a study needs {MIN_PATIENTS} to {MAX_PATIENTS:,}."
        )
    return tables, [(step, count) for step, count in flow if count]


def _size(tables: list[Table]) -> int:
    return sum(len(table.index) for table in tables)


def _add_blocks(reading: Reading, study: Study) -> None:
    """Add each patient's centre or time, for `validate_by`."""
    if study.id:
        reading.table.require(study.id)
    by = study.validate_by
    if not by:
        return
    column = reading.table[by.centre or by.time or ""]
    absent = ~column.cells.isin(column.present())
    if absent.any():
        raise column.error(absent, "`validate_by` needs a value for every patient. Fill it in.")
    if by.centre:
        reading.private["block"] = _centres(column)
    elif column.parsed.notna().all():
        reading.private["block"] = column.parsed
    else:
        reading.private["block"] = read_dates([column])[0]


def _centres(column: Column) -> pd.Series:
    """Each row's centre, under the first of its spellings in alphabetical order."""
    names = column.cells.map(column.named)
    return names.groupby(names.map(keys(names.unique()))).transform("min")


def _analysed(parts: list[Reading], study: Study) -> tuple[Cohort, Flow]:
    """The development patients who have an outcome, and the count of those who have not."""
    lacking = _stack([part.outcomes.lacking for part in parts])
    primary = [name for name in lacking if name != "recurrence" or not study.survival]
    excluded = lacking[primary].notna().all(axis=1)
    cohort = Cohort(
        _stack([part.values for part in parts]),
        _stack([part.outcomes.values for part in parts]),
        _stack([part.private for part in parts]),
    )
    if excluded.any():
        cohort = cohort.take(~excluded)
    _number_patients(cohort, study)

    flow = [(reason, -count) for reason, count in lacking.loc[excluded, primary[0]].value_counts().items()]
    flow.append(("Analysed", len(cohort)))
    return cohort, flow + _partly_analysed(lacking[~excluded])


def _partly_analysed(lacking: pd.DataFrame) -> Flow:
    """Rows that lack only some outcomes, each counted once, and then how many are left for each outcome."""
    names = {name: name for name in lacking} | {"outcome": "binary-outcome"}
    flow = []
    for reasons, count in lacking.fillna("").value_counts().sort_index(ascending=False).items():
        why = {names[name]: reason.lower() for name, reason in zip(lacking, reasons) if reason}
        if why:
            because = "; ".join(dict.fromkeys(why.values()))
            flow.append((f"Left out of the {' and '.join(why)} analyses only: {because}", -count))
    if flow:
        flow += [(f"In the {names[name]} analyses", int(lacking[name].isna().sum())) for name in lacking]
    return flow


def _stack(frames: list[pd.DataFrame]) -> pd.DataFrame:
    stacked = pd.concat(frames) if frames[1:] else frames[0].copy(deep=False)  # a large table is not copied
    stacked.index = pd.RangeIndex(len(stacked))
    return stacked


def _number_patients(cohort: Cohort, study: Study) -> None:
    if study.confirmed.separate_patients and not study.repeated_ids:
        cohort.private["patient"] = np.arange(len(cohort))
        return
    ids = cohort.private["id"].map(fold)
    own_row = "NO ID " + ids.index.astype(str)
    cohort.private["patient"] = pd.factorize(ids.mask(ids == "", own_row))[0]


def _external_cohort(reading: Reading, study: Study) -> Cohort:
    """Outcomes that it does not record are unknown for all its patients."""
    timed = [column for name in study.endpoints for column in (name, f"{name}_years")]
    binary = ["outcome"] if study.outcome else []
    outcomes = reading.outcomes.values.reindex(columns=[*binary, *timed])
    cohort = Cohort(reading.values, outcomes, reading.private).take(np.arange(len(outcomes)))
    _number_patients(cohort, study)
    return cohort


def _unusable(values: pd.DataFrame) -> dict[str, str]:
    reasons = {0: "has no values", 1: "has one value only"}
    counts = {str(name): column.nunique() for name, column in values.items()}
    return {name: reasons[count] for name, count in counts.items() if count in reasons}
