"""Risks for new patients, from a saved model."""

from __future__ import annotations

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
from ..cohort.joins import ids_of
from ..cohort.tables import Table, open_table
from ..errors import InputError, Problems
from ..models.gaps import DRAWS
from ..models.layers import Layer
from ..models.saved import Part, SavedModel
from ..schema import Variable
from ..stats.association import codes
from .risk_files import id_heading


def predict(model: SavedModel, table: str | Path, use: str | None = None, settings: Iterable[str] = ()) -> pd.DataFrame:
    """One row for each patient in a table file. ``use`` names a model other than the default."""
    offered = dict.fromkeys(name for part in model.parts for name in part.models)
    if use and use not in offered:
        raise InputError(f"This file has no model '{use}'. Choose from: {', '.join(offered)}.")
    variables = {name: Variable(**entry) for name, entry in model.variables.items()}
    patients, values = _read(model, variables, Path(table), settings)

    out = _identities(model, patients)
    no_predictor = np.isnan(values).all(axis=1)
    blocks = np.array_split(values, -(-values.size // 50_000))
    for part in model.parts:
        layer = part.models.get(use or "", part.models[part.default])
        with threadpool_limits(1), ThreadPoolExecutor(os.cpu_count()) as pool:
            outputs = np.concatenate(list(pool.map(partial(_with_range, part, layer), blocks)))
        outputs[no_predictor] = np.nan
        for target, (risk, called, low, high) in zip(part.targets, outputs.transpose(1, 2, 0)):
            out[f"risk{target}"] = risk
            out[f"class{target}"] = pd.array(called, "Int64") if no_predictor.any() else called.astype(int)
            out[f"risk{target}_low"] = low
            out[f"risk{target}_high"] = high

    names = np.array(list(variables), object)
    out["imputed"] = ["; ".join(names[row]) for row in np.isnan(values)]
    out["out_of_range"] = ["; ".join(names[row]) for row in _unusual(values, model, variables)]
    if model.simulated:
        out["simulated_model"] = 1
    if no_predictor.any():
        warnings.warn(f"{no_predictor.sum():,} of the rows have no predictor at all, and get no risk.", stacklevel=2)
    return out.reset_index(drop=True)


def _read(
    model: SavedModel, variables: dict[str, Variable], path: Path, settings: Iterable[str]
) -> tuple[Table, np.ndarray]:
    problems = Problems()
    for variable in variables.values():
        declared = {code for codes_of_level in variable.levels.values() for code in codes_of_level}
        variable.missing += [code for code in model.missing if code not in declared]
    patients, _ = open_table(path, settings, [variable.column or name for name, variable in variables.items()])
    values = read_values(patients, variables, problems)
    problems.stop_if_any()
    return patients, codes(values)


def _identities(model: SavedModel, patients: Table) -> pd.DataFrame:
    out = pd.DataFrame({"row": patients.index}, patients.index)
    if model.id and model.id in patients:
        out[id_heading(model.id)] = ids_of(patients[model.id])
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
    for column, seen, variable in zip(values.T, model.parts[0].imputation.admissible, variables.values()):
        if variable.type == "numeric":
            flags.append((column < seen[0]) | (column > seen[-1]))
        else:
            flags.append(~np.isin(column, seen) & ~np.isnan(column))
    return np.transpose(flags)


def _with_range(part: Part, layer: Layer, values: np.ndarray) -> np.ndarray:
    """(row, target, [risk, call, lowest, highest]), the last two over plausible values for the gaps."""
    outputs = layer(part.imputation(values)).reshape(len(values), -1, 2)
    risk = outputs[:, :, 0]
    low = risk.copy()
    high = risk.copy()
    incomplete = np.isnan(values).any(axis=1)
    if incomplete.any():
        drawn = part.gaps.draws(values[incomplete]).reshape(-1, values.shape[1])
        # A gap in a category has few possible values, and each is worked out once.
        fingerprints = pd.util.hash_pandas_object(pd.DataFrame(drawn), index=False)
        _, first, same_as = np.unique(fingerprints, return_index=True, return_inverse=True)
        risks = layer(drawn[first])[same_as, ::2].reshape(incomplete.sum(), DRAWS, -1)
        low[incomplete] = np.minimum(risk[incomplete], risks.min(axis=1))
        high[incomplete] = np.maximum(risk[incomplete], risks.max(axis=1))
    return np.dstack([outputs, low, high])
