"""``petil init``: a first study file for a table."""

from __future__ import annotations

import json
import os
import re
import shutil
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from ..errors import InputError, Problems
from ..study import HOME, Study, parse
from .cells import key
from .columns import NO, YES, Column
from .infer import IDENTIFIER, infer, words
from .load import load_data
from .tables import Table, open_table

UNITS = {
    "days": r"\b(days?|d)\b",
    "weeks": r"\b(weeks?|wks?)\b",
    "months": r"\b(months?|mos?|mths?)\b",
    "years": r"\b(years?|yrs?)\b",
}
PATIENT = re.compile(r"^id$|\b(pid|mrn|patient|u?subj\w*|participant)\b")
LIKELY_OUTCOME = re.compile(r"outcome|target|label|class|y|response|event")


class Wanted(NamedTuple):
    """The outcome options of the command line."""

    outcome: str | None
    positive: str | None
    time: str | None
    event: str | None
    event_positive: str | None
    unit: str | None


def _yaml(value: Any) -> str:
    """One line of YAML, in which a user's text can never become structure."""
    if isinstance(value, dict):
        return "{" + ", ".join(f"{_yaml(k)}: {_yaml(v)}" for k, v in value.items()) + "}"
    if isinstance(value, list):
        return f"[{', '.join(map(_yaml, value))}]"
    plain = re.fullmatch(r"\w[\w./-]*( [\w./-]+)*", str(value)) and value != "null"
    return (
        str(value)
        if plain
        else "".join(c if c.isprintable() else ascii(c)[1:-1] for c in json.dumps(value, ensure_ascii=False))
    )


def _event(column: Column, positive: str | None, option: str) -> dict[str, Any]:
    """The setting that says which value is the event, where it can be told."""
    values = {key(column.value_labels.get(c, c)): column.value_labels.get(c, c) for c in column.present()}
    reversed_ = re.search(r"cens|cnsr|alive|surviv|free", words(column.name)) and set(values) & {"1", "yes"}
    if positive is None and (reversed_ or not set(values) <= YES | NO):
        raise InputError(
            f"{column.file}, column '{column.name}' holds {', '.join(list(values.values())[:6])}. "
            f"Say which value is the event with {option}."
        )
    chosen = [positive] if positive else [value for k, value in values.items() if k in YES]
    return {"positive": chosen[0]} if len(chosen) == 1 else {}


def _unit(column: Column, times: pd.Series) -> str:
    named = [
        unit for unit, pattern in UNITS.items() if re.search(pattern, words(f"{column.name} {column.label or ''}"))
    ]
    if len(named) != 1 and not times.max() > 1_000:  # a thousand weeks is twenty years
        raise InputError(f"{column.file}, column '{column.name}': say with --unit whether it is in {', '.join(UNITS)}.")
    return named[0] if len(named) == 1 else "days"


def _guess_outcome(table: Table) -> str:
    binary = [column.name for column in table.columns if len(set(map(key, column.present()))) == 2]
    likely = [name for name in binary if LIKELY_OUTCOME.fullmatch(words(name))]
    if len(likely) != 1:
        raise InputError(
            f"Say what to predict in {table.name}: --outcome COL --positive VALUE, or --time COL --event COL. "
            f"Columns with two values: {', '.join(binary) or 'none'}."
        )
    return likely[0]


def _known(column: Column, entry: dict[str, Any]) -> pd.Series:
    """The events, for spotting columns that give them away. An odd value is reported later, with its fix."""
    positive = {key(entry["positive"])} if entry.get("positive") else YES
    return column.cells.map({cell: bool(positive & column.spellings(cell)) for cell in column.present()}).astype(float)


def write_study(path: Path, out: Path, settings: list[str], wanted: Wanted) -> str:
    """Write a study file, see that it loads, and return an account of it."""
    outcome, time, event = wanted.outcome, wanted.time, wanted.event
    if out.exists():
        raise InputError(f"{out} exists, and init never overwrites. Choose another name with --out.")
    if bool(time) != bool(event):
        raise InputError("Give --time and --event together.")
    table, source = open_table(path, settings, filter(None, [outcome, time, event]))
    outcome = outcome or (None if event else _guess_outcome(table))
    entries: dict[str, Any] = {}
    events, times, problems = [], None, Problems()
    if outcome:
        entries["outcome"] = {"column": table[outcome].name, **_event(table[outcome], wanted.positive, "--positive")}
        events.append(_known(table[outcome], entries["outcome"]))
    if time and event:
        times = table[time].cells.map(table[time].number).astype(float)
        given = wanted.event_positive or (None if outcome else wanted.positive)
        meaning = _event(table[event], given, "--event-positive" if outcome else "--positive")
        unit = wanted.unit or _unit(table[time], times)
        entries["survival"] = {"time": table[time].name, "event": table[event].name, "unit": unit, **meaning}
        events.append(_known(table[event], meaning))

    kept, left_out = {}, {}
    used = {table[name].name for name in (outcome, time, event) if name}
    for name in dict.fromkeys(column.name for column in table.columns if column.name not in used):
        with problems.noted():
            found = infer(table[name], events, times)
            if isinstance(found, str):
                left_out[name] = found
            else:
                kept[name] = found
    problems.stop_if_any()
    if not kept:
        reasons = "; ".join(f"'{name}' {why}" for name, why in left_out.items())
        raise InputError(f"{table.name} has no column that could be a predictor: {reasons}.")
    ids = [name for name, why in left_out.items() if why == IDENTIFIER and _is_patient_id(table[name])]
    ids.sort(key=lambda name: not PATIENT.search(words(name)))

    reading = source.model_dump(exclude_defaults=True) | {
        "path": Path(os.path.relpath(path.resolve(), out.resolve().parent)).as_posix()
    }
    lines = [
        "# A PETIL study. Run `petil check` on this file after editing it; docs/study-file.md lists every key.",
        f"title: {_yaml(path.stem)}",
        f"data: {_yaml(reading if len(reading) > 1 else reading['path'])}",
        *(f"id: {_yaml(name)}  # never shown in a report" for name in ids[:1]),
        *(f"{section}: {_yaml(entry)}" for section, entry in entries.items()),
        *(["horizons: [1, 3, 5]  # years; check the unit above"] if time else []),
        "",
        "# Check each type and order. Codes that stand for unordered groups should be nominal.",
        "# Remove whatever is not yet known when you would predict, or give it `timing: after`.",
        "predictors:",
        *(f"  {_yaml(name)}: {_yaml(entry if len(entry) > 1 else entry['type'])}" for name, entry in kept.items()),
        *(["", "# Left out. To use one after all, add it to the predictors above."] if left_out else []),
        *(f"#   {_yaml(name)} {why}" for name, why in left_out.items()),
        "",
        "protocol: {preset: standard}  # or quick, for a first look",
        "seed: 42",
    ]
    text = "\n".join(lines) + "\n"
    study, needs = parse(Study, text, [], out.name), Problems()
    study._path = out.resolve()
    out.parent.mkdir(parents=True, exist_ok=True)
    with out.open("x", encoding="utf-8") as file:
        file.write(text)
    with needs.noted():
        load_data(study)
    account = [
        f"Wrote {out} with {len(kept)} predictors.",
        *(f"  Left out: '{n}' {why}." for n, why in left_out.items()),
    ]
    if needs:
        raise InputError("\n".join([*account, "It will not run until this is settled:", *needs]))
    return "\n".join(account)


def _is_patient_id(column: Column) -> bool:
    """Of the identifying columns, those that could tell patients apart; not a postcode, say."""
    distinct = len(column.present()) / len(column.cells)
    return distinct > (0.05 if PATIENT.search(words(column.name)) else 0.9)


def copy_notebooks(folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for path in (HOME / "notebooks").glob("*.ipynb"):
        shutil.copyfile(path, folder / path.name)
