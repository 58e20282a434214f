"""Reading the table that `petil predict` is given."""

import warnings
from collections.abc import Iterable
from pathlib import Path

import numpy as np
import pandas as pd

from ..cohort.codebook import read_values
from ..cohort.codes import codes_beyond
from ..cohort.external import recoded_as
from ..cohort.joins import ids_of
from ..cohort.sources import locate
from ..cohort.tables import Table, read_table
from ..errors import InputError, Problems
from ..models.saved import SavedModel
from ..stats.association import codes
from ..travel import codebook, how_read, how_recorded


def read_patients(
    model: SavedModel, needed: list[str], path: Path, settings: Iterable[str]
) -> tuple[pd.DataFrame, np.ndarray]:
    """Each patient's row and id, and their values in the codebook's order.

    A column that the models in use do not take may be absent. If it is there, it helps to impute the others.
    """
    recorded = how_recorded(model, path, settings)
    source, like, _ = recorded
    if like and source.variables:
        warnings.warn(how_read(recorded), stacklevel=3)
    variables = codebook(model)
    for name, how in source.variables.items():
        if name in variables:
            variables[name] = recoded_as(name, variables[name], how, "--set")
        elif not like:
            raise InputError(f"--set: this model has no variable '{name}'. It has: {', '.join(variables)}.")
    columns = {name: variable.column or name for name, variable in variables.items()}
    patients = read_table(locate(source, Path()), source, columns.values())

    problems = Problems()
    wanted = {name: variable for name, variable in variables.items() if name in needed or columns[name] in patients}
    values = read_values(patients, wanted, problems).reindex(columns=list(variables))
    problems.stop_if_any()

    for (name, variable), seen in zip(variables.items(), model.parts[0].imputation.admissible):
        if variable.type == "numeric" and (found := codes_beyond(values[name], seen)):
            where = patients[columns[name]].where(values[name].isin(found))
            problems.append(
                f"{where}: {found[0]:.10g} looks like a code for a missing value, and is far from any value in the "
                "development patients. Correct it, or list it under `missing`."
            )
    problems.stop_if_any()
    return _identities(source.id or model.id, patients), codes(values)


def _identities(id_column: str | None, patients: Table) -> pd.DataFrame:
    out = pd.DataFrame({"row": patients.index})
    if id_column and id_column in patients:
        out.insert(1, id_column, ids_of(patients[id_column]).to_numpy(), allow_duplicates=True)
    elif id_column:
        warnings.warn(
            f"{patients.name} has no column '{id_column}', so the risks carry no id. Match them by `row`, or name your "
            "id column with --set id=COLUMN.",
            stacklevel=4,
        )
    return out
