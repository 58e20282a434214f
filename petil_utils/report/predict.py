"""Risks for new patients, from a saved model."""

from __future__ import annotations

import os
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from ..cohort.cells import inert
from ..cohort.codebook import read_values
from ..cohort.load import identify
from ..cohort.tables import open_table
from ..errors import InputError, Problems
from ..models.layers import Layer
from ..models.saved import Part, SavedModel
from ..stats.association import codes
from ..study import Variable


def predict(model: SavedModel, table: str | Path, use: str | None = None, settings: Iterable[str] = ()) -> pd.DataFrame:
    """One row for each patient in a table file. ``use`` names a model other than the default."""
    offered = dict.fromkeys(name for part in model.parts for name in part.models)
    if use and use not in offered:
        raise InputError(f"This file has no model '{use}'. Choose from: {', '.join(offered)}.")
    variables, problems = {name: Variable(**entry) for name, entry in model.variables.items()}, Problems()
    for variable in variables.values():
        variable.missing += model.missing
    patients, _ = open_table(Path(table), settings, [v.column or name for name, v in variables.items()])
    values = codes(read_values(patients, variables, problems))
    problems.stop_if_any()

    out = identify(patients, model.id).rename(columns={"id": model.id})
    out = out if model.id and patients.matches(model.id) else out.iloc[:, :1]
    blocks = np.array_split(values, -(-len(values) // 2_000))
    for part in model.parts:
        layer = part.models.get(use or "", part.models[part.default])
        with threadpool_limits(1), ThreadPoolExecutor(os.cpu_count()) as pool:
            outputs = np.concatenate(list(pool.map(partial(_with_range, part, layer), blocks)))
        for target, (risk, called, low, high) in zip(part.targets, outputs.transpose(1, 2, 0)):
            out[f"risk{target}"], out[f"class{target}"] = risk, called.astype(int)
            out[f"risk{target}_low"], out[f"risk{target}_high"] = low, high

    unusual = [
        (column < seen[0]) | (column > seen[-1]) if v.type == "numeric" else ~np.isin(column, seen) & ~np.isnan(column)
        for column, seen, v in zip(values.T, model.parts[0].imputation.admissible, variables.values())
    ]
    names = np.array(list(variables), object)
    for flag, cells in (("imputed", np.isnan(values)), ("out_of_range", np.transpose(unusual))):
        out[flag] = ["; ".join(names[row]) for row in cells]
    return out.assign(**{"simulated_model": 1} if model.simulated else {}).reset_index(drop=True)


def _with_range(part: Part, layer: Layer, values: np.ndarray) -> np.ndarray:
    """(row, target, [risk, call, lowest, highest]), the last two over the draws of the missing values."""
    incomplete, values = np.isnan(values).any(axis=1), values.copy()
    tables = part.imputation.multiple(values[incomplete])
    values[incomplete] = tables[:, 0]
    outputs = layer(values).reshape(len(values), -1, 2)
    low, high = outputs[:, :, 0].copy(), outputs[:, :, 0].copy()

    def risks(model: Layer) -> np.ndarray:
        return model(tables.reshape(-1, values.shape[1]))[:, ::2].reshape(*tables.shape[:2], -1)

    if incomplete.any():
        if layer is part.models.get("meta"):  # too slow for every draw, so the regression picks the two extremes
            ranked = risks(part.models["logistic"]).mean(axis=2).round(12).argsort(axis=1, kind="stable")
            tables = np.take_along_axis(tables, ranked[:, [0, -1], None], 1)
        drawn = np.concatenate([outputs[incomplete, None, :, 0], risks(layer)], axis=1)
        low[incomplete], high[incomplete] = drawn.min(axis=1), drawn.max(axis=1)
    return np.dstack([outputs, low, high])


def refuse_to_overwrite(out: Path, table: Path) -> None:
    """Only an earlier file of risks may be replaced."""
    if out.suffix.lower() != ".csv":
        raise InputError(f"The risks are written as CSV, so {out} should end in .csv.")
    if out.is_file() and out.stat().st_size:
        with out.open("rb") as file:
            ours = b"imputed,out_of_range" in file.readline()
        if not ours or out.resolve() == table.resolve():
            raise InputError(f"--out would overwrite {out}, which is not an earlier result. Choose another name.")


def write_csv(frame: pd.DataFrame, path: Path) -> None:
    """Write whole or not at all, with no cell that a spreadsheet would run."""
    frame = frame.round(6).rename(columns=inert)
    for name in frame.select_dtypes(object):
        frame[name] = frame[name].map({cell: inert(cell) for cell in frame[name].unique()})
    draft = path.with_name(f".{path.name}.{os.getpid()}")
    path.parent.mkdir(parents=True, exist_ok=True)
    try:
        frame.to_csv(draft, index=False)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
