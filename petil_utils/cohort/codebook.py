"""Completing the study's codebook from the data, and reading a table by it."""

from dataclasses import replace

import pandas as pd

from ..errors import InputError, Problems
from ..schema import Variable
from ..study import Study
from .categories import find_levels, read_categories
from .columns import Column, band
from .spellings import plain_number
from .tables import Table


def complete_codebook(study: Study, tables: list[Table], problems: Problems) -> dict[str, Variable]:
    """Each variable with its column, label and levels filled in from the data."""
    variables: dict[str, Variable] = {}
    for name, variable in study.variables.items():
        with problems.noted():
            column = variable.column or name
            _refuse_other_roles(name, column, study, tables[0])
            refuse_shared_codes(name, variable, study.path.name)
            levels = variable.levels
            if variable.type != "numeric" and not levels and not variable.bins:
                columns = [table[column].replaced(variable.replace) for table in tables]
                levels = find_levels(_stacked(columns), variable)
            if variable.type == "binary" and len(levels) > 2:
                raise InputError(
                    f"{tables[0].name}, column '{name}' is declared binary but holds {', '.join(levels)}. "
                    "Correct it, list the odd value under `missing`, or make it nominal."
                )
            label = variable.label or tables[0][column].label or name
            if any(label == other.label for other in variables.values()):
                label = f"{label} ({name})"
            variables[name] = variable.model_copy(update={"column": column, "label": label, "levels": levels})
    return variables


def _stacked(columns: list[Column]) -> Column:
    cells = pd.concat([column.cells for column in columns], ignore_index=True)
    rows = pd.concat([column.rows for column in columns], ignore_index=True)
    return replace(columns[0], cells=cells, rows=rows)


def _refuse_other_roles(name: str, column: str, study: Study, table: Table) -> None:
    found = table.matches(column)
    if found and study.id and found == table.matches(study.id):
        raise InputError(f"{study.path.name}: '{name}' is the id, so remove it from the variables.")
    modelled = name in study.predictors or name in study.score_columns
    if found and modelled and any(found == table.matches(other) for other in study.outcome_columns):
        raise InputError(f"{study.path.name}: '{name}' is an outcome, so remove it from the variables.")


def refuse_shared_codes(name: str, variable: Variable, origin: str) -> None:
    owner: dict[str, str] = {}
    for level, codes in variable.levels.items():
        for code in codes:
            value = plain_number(code)
            if owner.setdefault(value, level) != level:
                raise InputError(
                    f"{origin}: under the `levels` of '{name}', the code {code} belongs to both "
                    f"'{owner[value]}' and '{level}'. Keep it in one."
                )


def read_variable(column: Column, variable: Variable) -> pd.Series:
    """A column as numbers, or as categories with the variable's levels."""
    column = column.replaced(variable.replace)
    if variable.bins:
        named = len(variable.levels) == len(variable.bins) + 1
        bands = band(
            column.numbers(variable.missing) * variable.multiply,
            variable.bins,
            list(variable.levels) if named else None,
        )
        return bands if variable.type == "ordinal" or not named else bands.cat.as_unordered()
    if variable.type == "numeric":
        return column.numbers(variable.missing) * variable.multiply
    return read_categories(column, variable)


def read_values(table: Table, variables: dict[str, Variable], problems: Problems) -> pd.DataFrame:
    values = {}
    for name, variable in variables.items():
        with problems.noted():
            values[name] = read_variable(table[variable.column or name], variable)
    return pd.DataFrame(values, table.index, copy=False)
