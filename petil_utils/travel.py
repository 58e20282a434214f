"""Reading another table for a saved model, which may name and code things in its own way."""

from __future__ import annotations

from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple

from .cohort.sources import locate, sha256
from .cohort.tables import read_table
from .errors import InputError
from .models.saved import SavedModel
from .parsing import overridden
from .schema import External, Variable
from .study import SECTIONS

CODING = ("variables", *SECTIONS.values())  # the keys that say how a table names and codes its columns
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


def codebook(model: SavedModel) -> dict[str, Variable]:
    """The model's variables. The development table's codes for a missing value hold for each."""
    variables = {name: Variable(**entry) for name, entry in model.variables.items()}
    for variable in variables.values():
        declared = {code for codes_of_level in variable.levels.values() for code in codes_of_level}
        variable.missing += [code for code in model.missing if code not in declared]
    return variables


def how_recorded(model: SavedModel, table: Path, settings: Iterable[str]) -> Recorded:
    """A table is read as the development table was, but for what ``settings`` say.

    If they say nothing of its columns, and it is laid out like an external cohort of the study, it is read as that was.
    """
    settings = list(settings)
    source = _source({}, table, settings)
    if not model.origin:
        return Recorded(source, None, learned_from=False)
    recordings = model.origin.recordings
    known_as = model.origin.tables.get(sha256(locate(source, Path())))
    if known_as == "" or not recordings or source.model_fields_set & set(CODING):
        return Recorded(source, None, learned_from=known_as == "")
    if known_as:
        return Recorded(_source(recordings[known_as], table, settings), known_as, learned_from=False)

    ours = _named(model.origin.study) | {entry.get("column", name) for name, entry in model.variables.items()}
    theirs = {name: _named(recording) - ours for name, recording in recordings.items()}
    columns = read_table(table.expanduser(), source, ours.union(*theirs.values()))
    alike = [name for name, own in theirs.items() if own and all(column in columns for column in own)]
    if len(alike) != 1 or all(column in columns for column in ours):
        return Recorded(source, None, learned_from=False)
    (like,) = alike
    coding = {key: value for key, value in recordings[like].items() if key in (*CODING, "id", "missing")}
    return Recorded(_source(coding, table, settings), like, learned_from=False)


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
