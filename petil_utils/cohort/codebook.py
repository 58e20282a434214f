"""Completing the study's codebook from the data, and reading a table by it."""

from __future__ import annotations

from dataclasses import replace

import pandas as pd

from ..errors import InputError, Problems
from ..study import Study, Variable
from .tables import Table


def complete_codebook(study: Study, tables: list[Table], problems: Problems) -> dict[str, Variable]:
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
