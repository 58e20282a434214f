"""Risks for new patients, from a saved model."""

import math
import os
import warnings
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from ..models import contributions as shapley
from ..models.gaps import DRAWS
from ..models.layers import Layer, in_blocks
from ..models.saved import Part, SavedModel, named_outputs
from ..travel import columns_needed, models_used, out_of_range
from . import meanings
from .new_patients import read_patients
from .risk_files import id_heading

CELLS_IN_TASK = 150_000
ROWS_AT_ONCE = 2_048


def predict(
    model: SavedModel,
    table: str | Path,
    use: str | None = None,
    settings: Iterable[str] = (),
    outcome: str | None = None,
    contributions: bool = False,
) -> pd.DataFrame:
    """One row of risks for each patient in a table file.

    ``use`` names a candidate other than the final model, ``settings`` say how to read the file, as in
    ``["sheet=Data"]``, and ``outcome`` keeps to one of 'outcome', 'death' and 'recurrence'. ``contributions`` adds
    what each predictor does to each patient's risk.
    """
    used = models_used(model, use, outcome)
    needed = columns_needed(model, used)
    identities, values = read_patients(model, needed, Path(table), settings)

    risks = []
    extras = []
    without_risk = np.zeros(len(values), bool)
    for each, name in used.items():
        part = model.by_outcome[each]
        targets = [target for target in part.targets if part.outcomes[target] == each]
        unknowable = _nothing_to_go_on(part, name, values)
        without_risk |= unknowable
        own = _in_parallel(partial(_with_range, part, part.models[name], targets), values)
        own[unknowable] = np.nan
        risks.append(_with_whole_classes(own))
        if groups := meanings.risk_groups(model):
            extras.append(groups.of(own[f"risk{targets[-1]}"]).rename(f"group{targets[-1]}"))
        if contributions:
            shares = _in_parallel(partial(_contributions, model, part, name, targets[-1]), values)
            shares[unknowable] = np.nan
            extras.append(shares)
    if without_risk.any():
        lack = "no predictor at all"
        if any(part.scores for part in model.parts):
            lack += ", or lack the existing score"
        warnings.warn(f"{without_risk.sum():,} of the rows have {lack}, and get no risk.", stacklevel=2)

    out = pd.concat([*risks, _flags(model, needed, values), *extras], axis=1)
    out["meaning"] = meanings.columns_meaning(model, used)
    if cautions := meanings.cautions(model, used):
        out["caution"] = " ".join(cautions)
    identities.columns = pd.Index(["row", *(id_heading(name, out) for name in identities.columns[1:])])
    return pd.concat([identities, out], axis=1)


def _flags(model: SavedModel, needed: list[str], values: np.ndarray) -> pd.DataFrame:
    names = np.array(list(model.variables), object)
    is_needed = np.isin(names, needed)
    flags = pd.DataFrame()
    flags["imputed"] = _listed(names, np.isnan(values) & is_needed)
    flags["out_of_range"] = _listed(names, out_of_range(model, values) & is_needed)
    if model.simulated:
        flags["simulated_model"] = 1
    return flags


def _listed(names: np.ndarray, marked: np.ndarray) -> np.ndarray:
    """For each row, the names of its marked columns."""
    lists = np.full(len(marked), "", object)
    begun = np.zeros(len(marked), bool)
    for name, rows in zip(names, marked.T):
        lists[rows & begun] += "; "
        lists[rows] += name
        begun |= rows
    return lists


def _nothing_to_go_on(part: Part, name: str, values: np.ndarray) -> np.ndarray:
    """The rows that lack an existing score that the model takes, or else have no predictor at all."""
    used = part.columns_used(name)
    scores = used[used >= part.predictors]
    if len(scores):
        return np.isnan(values[:, scores]).any(axis=1)
    return np.isnan(values[:, : part.predictors]).all(axis=1) & bool(len(used))


def _with_whole_classes(risks: pd.DataFrame) -> pd.DataFrame:
    whole = "Int64" if risks.isna().any(axis=None) else int
    return risks.astype({name: whole for name in risks if name.startswith("class")})


def _in_parallel(function: Callable[[np.ndarray], pd.DataFrame], values: np.ndarray) -> pd.DataFrame:
    blocks = np.array_split(values, math.ceil(values.size / CELLS_IN_TASK))
    with threadpool_limits(1), ThreadPoolExecutor(os.cpu_count()) as pool:
        return pd.concat(pool.map(function, blocks), ignore_index=True)


def _contributions(model: SavedModel, part: Part, name: str, target: str, values: np.ndarray) -> pd.DataFrame:
    """The usual patient's risk, and what each of the model's predictors adds to it."""

    def risk_of(inputs: np.ndarray) -> np.ndarray:
        return named_outputs(part.models[name](inputs), part.targets)[target].risk

    columns = part.columns_used(name)
    (usual,) = part.inputs(part.usual[None])
    credit = shapley.contributions(risk_of, part.inputs(values), usual, [part.positions(each) for each in columns])
    names = list(model.variables)
    shares = pd.DataFrame(credit, columns=[f"contribution{target}_{names[each]}" for each in columns])
    shares.insert(0, f"usual_risk{target}", risk_of(usual[None]).item())
    return shares


def _with_range(part: Part, layer: Layer, targets: list[str], values: np.ndarray) -> pd.DataFrame:
    """Each target's risk and class, and its lowest and highest risk over plausible values for the gaps."""
    patients, drawn = _plausible_rows(part, values)
    inputs = part.inputs(np.vstack([values, drawn]))
    outputs = named_outputs(in_blocks(layer, inputs, ROWS_AT_ONCE), part.targets)

    columns: dict[str, np.ndarray] = {}
    for target in targets:
        risk, plausible = np.split(outputs[target].risk, [len(values)])
        low = risk.copy()
        high = risk.copy()
        np.minimum.at(low, patients, plausible)
        np.maximum.at(high, patients, plausible)
        columns |= {
            f"risk{target}": risk,
            f"class{target}": outputs[target].called[: len(values)],
            f"risk{target}_low": low,
            f"risk{target}_high": high,
        }
    return pd.DataFrame(columns)


def _plausible_rows(part: Part, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The patients who have gaps, once for each different way of drawing them, and their values as drawn."""
    predictors, scores = np.hsplit(values, [part.predictors])
    incomplete = np.flatnonzero(np.isnan(predictors).any(axis=1))
    patients = np.repeat(incomplete, DRAWS)
    drawn = part.gaps.draws(predictors[incomplete]).reshape(-1, part.predictors)

    # A gap in a category has few possible values. To find the repeats, only the gaps need comparing.
    is_known = ~np.isnan(predictors)
    most_gaps = part.predictors - is_known.sum(axis=1).min()
    gaps_first = np.argsort(is_known, axis=1, kind="stable")[:, :most_gaps]
    in_gaps = np.take_along_axis(drawn, gaps_first[patients], axis=1)
    is_first = ~pd.DataFrame(np.column_stack([patients, in_gaps])).duplicated().to_numpy()
    return patients[is_first], np.hstack([drawn[is_first], scores[patients[is_first]]])
