"""Assembling a study's cohorts: joins, codebook, exclusions and the checks made before any analysis."""

from __future__ import annotations

import hashlib
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from ..errors import InputError, Problems
from ..protocol import Protocol
from ..study import Source, Study, Variable
from .blocks import block_folds
from .cells import fold, key
from .columns import Column, dates
from .outcomes import read_outcomes
from .sources import locate, sha256
from .tables import Table, read_table

MIN_PATIENTS, MAX_PATIENTS, MIN_CLASS = 20, 100_000, 8


@dataclass
class Cohort:
    """Patients, indexed from zero. ``private`` holds the file row and id, which no report may show."""

    values: pd.DataFrame
    outcomes: pd.DataFrame
    private: pd.DataFrame

    def __len__(self) -> int:
        return len(self.values)

    def __repr__(self) -> str:
        return f"Cohort of {len(self)} patients"

    def take(self, rows: np.ndarray | pd.Series) -> Cohort:
        frames = (self.values, self.outcomes, self.private)
        return Cohort(*(frame.iloc[np.asarray(rows)].reset_index(drop=True) for frame in frames))

    def having(self, outcome: str) -> Cohort:
        return self.take(self.outcomes[outcome].notna())

    @property
    def y(self) -> np.ndarray:
        return self.outcomes["outcome"].to_numpy().astype(int)

    @property
    def groups(self) -> np.ndarray | None:
        """A number per patient where rows share an id, and None where every row is its own patient."""
        patient = self.private["patient"]
        return patient.to_numpy() if patient.duplicated().any() else None


@dataclass(repr=False)
class Data:
    """A study with its patients. ``cohort`` is all development patients, a fixed test set included."""

    study: Study
    protocol: Protocol
    lowered: dict[str, tuple[int, int]]
    variables: dict[str, Variable]
    cohort: Cohort
    external: dict[str, Cohort]
    flow: list[tuple[str, int]]
    unused: dict[str, str]
    hashes: dict[str, str] = field(default_factory=dict)

    @property
    def predictors(self) -> list[str]:
        """The columns that models may use."""
        return [name for name in self.study.predictors if name not in self.unused]

    @property
    def fingerprint(self) -> str:
        """A hash of the files and the settings."""
        stated = self.study.model_dump_json() + self.protocol.model_dump_json() + str(self.hashes)
        return hashlib.sha256(stated.encode()).hexdigest()

    def label(self, name: str, unit: bool = False) -> str:
        """The codebook's name for a variable, or the study's name for an outcome."""
        if name not in self.variables:
            return self.event_label(name)
        variable = self.variables[name]
        return f"{variable.label} ({variable.unit})" if unit and variable.unit else str(variable.label)

    def block_folds(self) -> list[tuple[np.ndarray, np.ndarray]]:
        """The folds that ``validate_by`` asks for, if it is set."""
        by, known = self.study.validate_by, self.cohort.having("outcome")
        if not by:
            return []
        return block_folds(
            known.private["block"], known.private["patient"], known.y, bool(by.time), self.protocol.folds
        )

    def stage_order(self) -> list[str]:
        """The levels of the clinical and pathological stages in one order, so that they can be compared."""
        if not (staging := self.study.staging):
            return []
        both = [list(self.variables[name].levels) for name in (staging.clinical, staging.pathological)]
        order = max(both, key=len)
        if (
            not set(order) >= {*both[0], *both[1]}
            or not all(both)
            or (staging.year and self.variables[staging.year].type != "numeric")
        ):
            raise InputError("`staging` needs two ordinal variables with the same `levels`, and a numeric `year`.")
        return order

    def event_label(self, name: str = "outcome") -> str:
        outcome = self.study.outcome
        if name == "outcome" and outcome:
            return outcome.label or f"{outcome.column} = {' or '.join(outcome.positive) or 'yes'}"
        return self.study.endpoints[name].label or name


def load_data(study: Study) -> Data:
    """Read and check everything that a study names. One InputError lists all the problems found."""
    problems, hashes = Problems(), dict[str, str]()
    table = read_joined(study, hashes)
    flow = [("Rows in the data file", len(table.index) + table.skipped), ("Not patients", -table.skipped)]
    tables = [table, _read(study.test, study, hashes)] if study.test else [table]
    flow.append(("Rows in the fixed test file", sum(len(t.index) for t in tables[1:])))
    for name, allowed in study.where.items():
        before = sum(len(t.index) for t in tables)
        tables = [t.take(t.index[t[name].cells.map(_among(t[name], allowed))]) for t in tables]
        flow.append((f"Outside the selection on {name}", sum(len(t.index) for t in tables) - before))
    if not MIN_PATIENTS <= (size := sum(len(t.index) for t in tables)) <= MAX_PATIENTS:
        raise InputError(f"{table.name} gives {size:,} rows; a study needs {MIN_PATIENTS} to {MAX_PATIENTS:,}.")

    variables = _codebook(study, tables, problems)
    parts = [_cohort(t, study, variables, problems, fixed_test=i > 0) for i, t in enumerate(tables)]
    external = {}
    for name, source in study.validation.items():
        with problems.noted():
            external[name] = _external(_read(source, study, hashes), study, variables, problems)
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
    cohort.private["patient"] = pd.factorize(ids.mask(ids == "", "\0" + ids.index.astype(str)))[0]

    protocol, lowered = study.protocol.resolved(len(cohort))
    unused = {name: "has no values" for name, c in cohort.values.items() if c.isna().all()}
    unused |= {name: "has one value only" for name, c in cohort.values.items() if c.nunique() == 1}
    if not protocol.late_predictors:
        unused |= {name: "is known only later" for name, v in study.predictors.items() if v.timing == "after"}
    data = Data(study, protocol, lowered, variables, cohort, external, flow, unused, hashes)
    _check_analysable(data, table.name)
    return data


def _read(source: Source, study: Study, hashes: dict[str, str]) -> Table:
    wanted = [*(v.column or name for name, v in study.variables.items()), *study.outcome_columns]
    path = locate(source, study.path.parent)
    hashes[source.path] = sha256(path)
    return read_table(path, source, [*wanted, *filter(None, [study.id, source.key])])


def read_joined(study: Study, hashes: dict[str, str]) -> Table:
    table = _read(study.data, study, hashes)
    for source in study.join:
        table = _join(table, _read(source, study, hashes), source.key or study.id)
    return table


def _among(column: Column, allowed: list[str]) -> dict[str, bool]:
    return {cell: bool(column.spellings(cell) & set(map(key, allowed))) for cell in column.cells.unique()}


def _ids(column: Column) -> pd.Series:
    return column.cells.where(column.cells.isin(column.present()), "")


def _join(table: Table, other: Table, on: str | None) -> Table:
    if not on:
        raise InputError(f"To join {other.name}, name the shared column with `key`, or give the study an `id`.")
    ours, theirs = _ids(table[on]).map(fold), _ids(other[on]).map(fold)
    theirs = theirs[theirs.isin(ours) & (theirs != "")]
    if theirs.empty:
        raise InputError(f"No value of '{on}' is in both {table.name} and {other.name}. Check `key`.")
    if (repeated := theirs.duplicated(keep=False)).any():
        bad = repeated.reindex(other.index, fill_value=False)
        raise other[on].error(bad, "duplicate ids make the join ambiguous. Keep one, or use `skip_rows`.")
    rows = pd.Index(ours.map(dict(zip(theirs, theirs.index))).fillna(-1).astype(int))
    added = [column.take(rows, table.index) for column in other.columns if not table.matches(column.name)]
    return replace(table, columns=table.columns + added)


def _codebook(study: Study, tables: list[Table], problems: Problems) -> dict[str, Variable]:
    """Each variable with its column, label and levels filled in from the data."""
    variables: dict[str, Variable] = {}
    reserved = {c.name: "an outcome" for name in study.outcome_columns for c in tables[0].matches(name)}
    reserved |= {c.name: "the id" for c in tables[0].matches(study.id or "")}
    for name, variable in study.variables.items():
        with problems.noted():
            columns = [table[variable.column or name].replaced(variable.replace) for table in tables]
            role = reserved.get(columns[0].name)
            if role == "the id" or (role and name in study.predictors):
                raise InputError(f"{study.path.name}: '{name}' is {role}, so remove it from the variables.")
            levels = variable.levels
            if variable.type != "numeric" and not levels and not variable.bins:
                cells = pd.concat([column.cells for column in columns], ignore_index=True)
                levels = replace(columns[0], cells=cells).levels(variable)
            if variable.type == "binary" and len(levels) > 2:
                raise InputError(
                    f"{columns[0].file}, column '{name}' is declared binary but holds {', '.join(levels)}. "
                    "Correct it, list the odd value under `missing`, or make it nominal."
                )
            label = variable.label or columns[0].label or name
            if any(label == other.label for other in variables.values()):
                label = f"{label} ({name})"
            filled = {"column": variable.column or name, "label": label, "levels": levels}
            variables[name] = variable.model_copy(update=filled)
    return variables


def read_values(table: Table, variables: dict[str, Variable], problems: Problems) -> pd.DataFrame:
    values = {}
    for name, variable in variables.items():
        with problems.noted():
            values[name] = table[variable.column or name].read(variable)
    return pd.DataFrame(values, table.index)


def identify(table: Table, id_column: str | None) -> pd.DataFrame:
    known = id_column and table.matches(id_column)
    return pd.DataFrame({"row": table.index, "id": _ids(known[0]) if known else ""}, table.index)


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


def _check_analysable(data: Data, file: str) -> None:
    study, cohort, problems = data.study, data.cohort, Problems()
    with problems.noted():
        data.stage_order()
    if not data.predictors:
        problems.append(f"{file}: no predictor is usable; each is empty, constant or known only later.")
    for name, endpoint in study.endpoints.items():
        if len(known := cohort.having(name)) < MIN_PATIENTS or not (known.outcomes[name] == 1).any():
            problems.append(
                f"{file}, column '{endpoint.event}': {len(known)} patients have follow-up and "
                f"{(known.outcomes[name] == 1).sum()} the event; at least {MIN_PATIENTS} and 1 are needed. "
                "Check `positive`."
            )
    if study.outcome:
        known = cohort.having("outcome")
        tested, patient = known.private["fixed_test"], known.private["patient"]
        events, others = (patient[~tested & (known.y == side)].nunique() for side in (1, 0))
        if min(events, others) < MIN_CLASS or events + others < MIN_PATIENTS:
            problems.append(
                f"{file}, column '{study.outcome.column}': {events} patients have the outcome and {others} do "
                f"not. Too few: cross-validation needs at least {MIN_CLASS} of each and {MIN_PATIENTS} in all. "
                "Check `positive`, or gather more patients."
            )
        with problems.noted():
            data.block_folds()
        if set(patient[tested]) & set(patient[~tested]):
            problems.append(f"{file} and the `test` file share an id. Keep each patient in one of them.")
    for name, other in data.external.items():
        if shared := set(other.private["id"].map(fold)) & set(cohort.private["id"].map(fold)) - {""}:
            same = other.values[data.predictors].assign(id_=other.private["id"])
            if len(same.merge(cohort.values[data.predictors].assign(id_=cohort.private["id"]))):
                problems.append(f"'{name}' shares {len(shared)} ids, and whole rows, with {file}. Remove them.")
    problems.stop_if_any()
