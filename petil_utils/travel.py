"""Reading another table for a saved model, which may name and code things in its own way."""

import shlex
from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from .cohort.sources import locate, sha256
from .cohort.tables import read_table
from .errors import InputError
from .models.records import Origin
from .models.saved import SavedModel
from .parsing import overridden
from .schema import External, Variable
from .study import SECTIONS

CODING = ("variables", *SECTIONS.values())  # the keys that say how a table names and codes its columns
DEVELOPMENT = "development"
NAMING_A_COLUMN = ("column", "event", "time", "start", "end")


class Recorded(NamedTuple):
    """How to read a table."""

    source: External
    like: str | None  # the study's external cohort whose names and codes it has, if any
    learned_from: bool  # the model was fitted or updated on this very file


def models_used(model: SavedModel, use: str | None = None, outcome: str | None = None) -> dict[str, str]:
    """The model for each outcome: the one asked for, which must have run for it, or else its final model."""
    parts = model.by_outcome
    if outcome and outcome not in parts:
        raise InputError(f"This file has no outcome '{outcome}'. Choose from: {', '.join(parts)}.")
    if outcome:
        parts = {outcome: parts[outcome]}
    served = [name for name, part in parts.items() if use in part.models]
    for name, part in parts.items():
        if not use or name in served:
            continue
        if part.record and use in part.record.labels:
            raise InputError(f"'{use}' is only in the study's private model file. This has: {', '.join(part.models)}.")
        advice = f" Or add --outcome {served[0]}, for which it did run." if served else ""
        raise InputError(f"No model '{use}' ran for '{name}'. Choose from: {', '.join(part.models)}.{advice}")
    return {name: use or part.default for name, part in parts.items()}


def columns_needed(model: SavedModel, used: dict[str, str]) -> list[str]:
    """The variables that these models take, in the codebook's order."""
    positions = {int(each) for outcome, name in used.items() for each in model.by_outcome[outcome].columns_used(name)}
    return [name for position, name in enumerate(model.variables) if position in positions]


def out_of_range(model: SavedModel, values: np.ndarray) -> np.ndarray:
    """Which cells lie beyond anything in the development patients."""
    flags = []
    for column, seen, variable in zip(values.T, model.parts[0].seen, model.variables.values()):
        if variable["type"] == "numeric":
            flags.append((column < seen[0]) | (column > seen[-1]))
        else:
            flags.append(~np.isin(column, seen) & ~np.isnan(column))
    return np.transpose(flags)


def codebook(model: SavedModel) -> dict[str, Variable]:
    """The model's variables. The development table's codes for a missing value hold for each."""
    variables = {name: Variable(**entry) for name, entry in model.variables.items()}
    for variable in variables.values():
        declared = {code for codes_of_level in variable.levels.values() for code in codes_of_level}
        variable.missing += [code for code in model.missing if code not in declared]
    return variables


def how_recorded(model: SavedModel, table: Path, settings: Iterable[str]) -> Recorded:
    """A table is read as the model's own was, but for what ``settings`` say.

    It is read as one of the study's external cohorts if it is that very file, if `like=NAME` says so, or if it has that
    cohort's own names for columns and no setting speaks of them.
    """
    settings = list(settings)
    asked = [setting.removeprefix("like=") for setting in settings if setting.startswith("like=")]
    settings = [setting for setting in settings if not setting.startswith("like=")]
    source = _source({}, table, settings)
    origin = model.origin
    if not origin:
        return Recorded(source, None, learned_from=False)
    digest = sha256(locate(source, Path()))
    learned_from = digest in origin.learned_from

    if asked:
        like = "" if asked[-1] == DEVELOPMENT else asked[-1]
        if like and like not in origin.recordings:
            raise InputError(f"--set like: choose from {', '.join([DEVELOPMENT, *origin.recordings])}.")
    elif digest in origin.tables:
        like = origin.tables[digest]
    elif origin.home or source.model_fields_set & set(CODING):
        like = origin.home
    else:
        like = _laid_out_like(model, origin, source)
    if not like:
        return Recorded(source, None, learned_from)
    recording = origin.recordings[like]
    if origin.tables.get(digest) != like:  # another file has its own sheets and rows
        recording = {key: value for key, value in recording.items() if key in (*CODING, "id", "missing")}
    return Recorded(_source(recording, table, settings), like, learned_from)


def _laid_out_like(model: SavedModel, origin: Origin, source: External) -> str:
    """The one external cohort whose own names for columns a table has, in place of the development table's."""
    ours = _named(origin.study) | {entry.get("column", name) for name, entry in model.variables.items()}
    theirs = {name: own for name, recording in origin.recordings.items() if (own := _named(recording) - ours)}
    if not theirs:
        return ""
    table = read_table(locate(source, Path()), source, ours.union(*theirs.values()))
    alike = [name for name, own in theirs.items() if all(column in table for column in own)]
    if len(alike) != 1 or all(column in table for column in ours):
        return ""
    (like,) = alike
    if any(how.get("multiply", 1) != 1 for how in origin.recordings[like].get("variables", {}).values()):
        raise InputError(
            f"{table.name} has the column names of the study's cohort {like}, which had units of its own. If it has "
            f"those too, add --set like={shlex.quote(like)}. If not, say how its columns are named, or add "
            f"--set like={DEVELOPMENT}."
        )
    return like


def how_read(recorded: Recorded) -> str:
    """What follows from a table's being like an external cohort. Empty if it is not."""
    if not recorded.like:
        return ""
    changes = []
    for name, how in recorded.source.variables.items():
        if how.multiply != 1:
            changes.append(f"'{name}' is multiplied by {how.multiply:g}")
        if how.bins:
            changes.append(f"'{name}' is cut at {', '.join(f'{cut:g}' for cut in how.bins)}")
    return "; ".join([f"The table was read with the names and codes of {recorded.like}", *changes]) + "."


def _source(recording: dict[str, Any], table: Path, settings: list[str]) -> External:
    source = overridden(External, recording | {"path": "."}, settings, "--set")
    return source.model_copy(update={"path": str(table), "url": None})


def _named(keys: dict[str, Any]) -> set[str]:
    """The columns that some keys of a study file name, for the outcomes and the variables."""
    entries = [*keys.get("variables", {}).values(), *(keys.get(section) or {} for section in SECTIONS.values())]
    named = set()
    for entry in entries:
        for key in set(entry) & set(NAMING_A_COLUMN):
            named |= set(entry[key]) if isinstance(entry[key], list) else {entry[key]}
    return named
