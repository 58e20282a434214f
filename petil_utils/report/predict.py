"""Risks for new patients, from a saved model."""

from __future__ import annotations

import math
import os
import warnings
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from ..cohort.codebook import read_values
from ..cohort.codes import codes_beyond
from ..cohort.joins import ids_of
from ..cohort.tables import Table, open_table
from ..errors import InputError, Problems
from ..models.gaps import DRAWS
from ..models.layers import Layer
from ..models.saved import Part, SavedModel, named_outputs
from ..schema import Variable
from ..stats.association import codes
from .risk_files import id_heading


def models_used(model: SavedModel, use: str | None = None, outcome: str | None = None) -> dict[str, str]:
    """The model for each outcome: the one asked for, which must have run for it, or else its final model."""
    parts = {name: part for part in model.parts for name in part.outcomes.values()}
    if outcome and outcome not in parts:
        raise InputError(f"This file has no outcome '{outcome}'. Choose from: {', '.join(parts)}.")
    if outcome:
        parts = {outcome: parts[outcome]}
    served = [name for name, part in parts.items() if use in part.models]
    for name, part in parts.items():
        if use and name not in served:
            advice = f" Or add --outcome {served[0]}, for which it did run." if served else ""
            raise InputError(f"No model '{use}' ran for '{name}'. Choose from: {', '.join(part.models)}.{advice}")
    return {name: use or part.default for name, part in parts.items()}


def predict(
    model: SavedModel,
    table: str | Path,
    use: str | None = None,
    settings: Iterable[str] = (),
    outcome: str | None = None,
) -> pd.DataFrame:
    """One row of risks for each patient in a table file.

    ``use`` names a candidate other than the final model, ``settings`` say how to read the file, as in
    ``["sheet=Data"]``, and ``outcome`` keeps to one of 'outcome', 'death' and 'recurrence'.
    """
    used = models_used(model, use, outcome)
    variables = {name: Variable(**entry) for name, entry in model.variables.items()}
    parts = {name: part for part in model.parts for name in part.outcomes.values() if name in used}
    needed = np.zeros(len(variables), bool)
    for name, part in parts.items():
        needed[part.columns_used(used[name])] = True
    patients, values = _read(model, variables, needed, Path(table), settings)

    out = _identities(model, patients)
    without_risk = np.zeros(len(values), bool)
    for part in model.parts:
        targets = {target: used[name] for target, name in part.outcomes.items() if name in used}
        if targets:
            name = next(iter(targets.values()))
            risks = _in_parallel(part, part.models[name], list(targets), values)
            unknowable = _nothing_to_go_on(part, name, values)
            risks[unknowable] = np.nan
            without_risk |= unknowable
            out = pd.concat([out, _with_whole_classes(risks)], axis=1)

    names = np.array(list(variables), object)
    out["imputed"] = ["; ".join(names[row]) for row in np.isnan(values) & needed]
    out["out_of_range"] = ["; ".join(names[row]) for row in _unusual(values, model, variables) & needed]
    if model.simulated:
        out["simulated_model"] = 1
    if without_risk.any():
        lack = "no predictor at all"
        if any(part.scores for part in model.parts):
            lack += ", or lack the existing score"
        warnings.warn(f"{without_risk.sum():,} of the rows have {lack}, and get no risk.", stacklevel=2)
    return out


def _nothing_to_go_on(part: Part, name: str, values: np.ndarray) -> np.ndarray:
    """The rows that lack an existing score that the model takes, or else have no predictor at all."""
    used = part.columns_used(name)
    scores = used[used >= part.predictors]
    if len(scores):
        return np.isnan(values[:, scores]).any(axis=1)
    return np.isnan(values[:, : part.predictors]).all(axis=1)


def _read(
    model: SavedModel, variables: dict[str, Variable], needed: np.ndarray, path: Path, settings: Iterable[str]
) -> tuple[Table, np.ndarray]:
    """A column that the models in use do not take may be absent. If it is there, it helps to impute the others."""
    problems = Problems()
    for variable in variables.values():
        declared = {code for codes_of_level in variable.levels.values() for code in codes_of_level}
        variable.missing += [code for code in model.missing if code not in declared]
    patients, _ = open_table(path, settings, [variable.column or name for name, variable in variables.items()])
    wanted = {
        name: variable
        for (name, variable), is_needed in zip(variables.items(), needed)
        if is_needed or (variable.column or name) in patients
    }
    values = read_values(patients, wanted, problems).reindex(columns=list(variables))
    problems.stop_if_any()

    for (name, variable), seen in zip(variables.items(), model.parts[0].imputation.admissible):
        if variable.type == "numeric" and (found := codes_beyond(values[name], seen)):
            where = patients[variable.column or name].where(values[name].isin(found))
            problems.append(
                f"{where}: {found[0]:.10g} looks like a code for a missing value, and is far from any value in the "
                "development patients. Correct it, or list it under `missing`."
            )
    problems.stop_if_any()
    return patients, codes(values)


def _identities(model: SavedModel, patients: Table) -> pd.DataFrame:
    out = pd.DataFrame({"row": patients.index})
    if model.id and model.id in patients:
        out[id_heading(model.id)] = ids_of(patients[model.id]).to_numpy()
    elif model.id:
        warnings.warn(
            f"{patients.name} has no column '{model.id}', so the risks carry no id. Match them by `row`, or give your "
            "id column that name.",
            stacklevel=3,
        )
    return out


def _unusual(values: np.ndarray, model: SavedModel, variables: dict[str, Variable]) -> np.ndarray:
    """Which cells lie beyond anything in the development patients."""
    flags = []
    for column, seen, variable in zip(values.T, model.parts[0].seen, variables.values()):
        if variable.type == "numeric":
            flags.append((column < seen[0]) | (column > seen[-1]))
        else:
            flags.append(~np.isin(column, seen) & ~np.isnan(column))
    return np.transpose(flags)


def _with_whole_classes(risks: pd.DataFrame) -> pd.DataFrame:
    whole = "Int64" if risks.isna().any(axis=None) else int
    return risks.astype({name: whole for name in risks if name.startswith("class")})


def _in_parallel(part: Part, layer: Layer, targets: list[str], values: np.ndarray) -> pd.DataFrame:
    blocks = np.array_split(values, math.ceil(values.size / 50_000))
    with threadpool_limits(1), ThreadPoolExecutor(os.cpu_count()) as pool:
        return pd.concat(pool.map(partial(_with_range, part, layer, targets), blocks), ignore_index=True)


def _with_range(part: Part, layer: Layer, targets: list[str], values: np.ndarray) -> pd.DataFrame:
    """Each target's risk and class, and its lowest and highest risk over plausible values for the gaps."""
    best_guess = named_outputs(layer(part.inputs(values)), part.targets)
    predictors, scores = np.hsplit(values, [part.predictors])
    incomplete = np.isnan(predictors).any(axis=1)
    plausible = {}
    if incomplete.any():
        drawn = part.gaps.draws(predictors[incomplete]).reshape(-1, part.predictors)
        drawn = np.hstack([drawn, np.repeat(scores[incomplete], DRAWS, axis=0)])
        # A gap in a category has few possible values, and each is worked out once.
        fingerprints = pd.util.hash_pandas_object(pd.DataFrame(drawn), index=False)
        _, first, same_as = np.unique(fingerprints, return_index=True, return_inverse=True)
        plausible = named_outputs(layer(part.inputs(drawn[first]))[same_as], part.targets)

    columns: dict[str, np.ndarray] = {}
    for target in targets:
        risk, called = best_guess[target]
        low = risk.copy()
        high = risk.copy()
        if plausible:
            risks = plausible[target].risk.reshape(-1, DRAWS)
            low[incomplete] = np.minimum(risk[incomplete], risks.min(axis=1))
            high[incomplete] = np.maximum(risk[incomplete], risks.max(axis=1))
        columns |= {
            f"risk{target}": risk,
            f"class{target}": called,
            f"risk{target}_low": low,
            f"risk{target}_high": high,
        }
    return pd.DataFrame(columns)
