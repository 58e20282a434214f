"""``petil init``: a first study file for a table."""

import os
from pathlib import Path

import pandas as pd

from ..errors import InputError, Problems
from ..parsing import as_yaml, parse
from ..schema import Source
from ..study import Study
from .checks.identifiers import names_patients
from .checks.repeats import patient_column
from .infer import IDENTIFIER, Guess, infer
from .load import load_data
from .tables import Table, open_table
from .wanted import Sections, Wanted, outcome_sections


def write_study(path: Path, out: Path, settings: list[str], wanted: Wanted) -> str:
    """Write a study file, see that it loads, and return an account of it."""
    if out.exists():
        raise InputError(f"{out} exists, and init never overwrites. Choose another name with --out.")
    table, source = open_table(path, settings, wanted.columns)
    sections = outcome_sections(table, wanted)
    guesses = _guesses(table, sections)
    identity = _identity(table, guesses)
    if identity:
        guesses[identity["id"]] = Guess(left_out=IDENTIFIER)
    relative = Path(os.path.relpath(path.resolve(), out.resolve().parent)).as_posix()
    text = _study_text(path.stem, source.model_copy(update={"path": relative}), identity, sections, guesses)
    del table  # the study reads it again, and a large one would be held twice
    study = parse(Study, text, [], out.name)
    study._path = out.resolve()
    out.parent.mkdir(parents=True, exist_ok=True)
    with out.open("x", encoding="utf-8") as file:
        file.write(text)

    notes = list(sections.notes)
    if identity.get("repeated_ids"):
        notes.append(f"Rows with the same '{identity['id']}' are one patient, and stay in one fold.")
    for name, guess in guesses.items():
        if guess.codes:
            notes.append(f"In '{name}', declared missing: {', '.join(guess.codes)}.")
        if guess.left_out:
            notes.append(f"Left out: '{name}' {guess.left_out}.")
    account = [f"Wrote {out} with {len(study.predictors)} predictors.", *(f"  {note}" for note in notes)]
    try:
        account += [f"Caution: {caution}" for caution in load_data(study).cautions]
    except InputError as error:
        raise InputError("\n".join([*account, "It will not run until this is settled:", str(error)])) from None
    return "\n".join(account)


def _guesses(table: Table, sections: Sections) -> dict[str, Guess]:
    problems = Problems()
    guesses = {}
    for name in dict.fromkeys(entry.name for entry in table.entries if entry.name not in sections.used):
        with problems.noted():
            guesses[name] = infer(table[name], sections.events, sections.times)
    problems.stop_if_any()
    if all(guess.left_out for guess in guesses.values()):
        reasons = "; ".join(f"'{name}' {guess.left_out}" for name, guess in guesses.items())
        raise InputError(f"{table.name} has no column that could be a predictor: {reasons}.")
    return guesses


def _identity(table: Table, guesses: dict[str, Guess]) -> dict[str, str]:
    """The keys `id` and `repeated_ids`. A patient's id is preferred to a sample's."""
    numeric = [name for name, guess in guesses.items() if guess.entry.get("type") == "numeric"]
    numbers = pd.DataFrame({name: table[name].parsed for name in numeric[:60]}, table.index)
    if column := patient_column(table, numbers):
        whole_rows = pd.concat([each.cells for each in table], axis=1)
        if whole_rows.duplicated().any():  # these are copies, and the checks will say so
            return {"id": column.name}
        return {"id": column.name, "repeated_ids": "true"}
    columns = [table[name] for name, guess in guesses.items() if guess.left_out == IDENTIFIER]
    unique = [column for column in columns if column.cells[column.cells.isin(column.present())].is_unique]
    unique.sort(key=lambda column: not names_patients(column))
    return {"id": unique[0].name} if unique else {}


def _study_text(
    title: str, source: Source, identity: dict[str, str], sections: Sections, guesses: dict[str, Guess]
) -> str:
    reading = source.model_dump(exclude_defaults=True)
    lines = [
        "# A PETIL study. Run `petil check` on this file after editing it; docs/study-file.md lists every key.",
        f"title: {as_yaml(title)}",
        f"data: {as_yaml(reading if len(reading) > 1 else source.path)}",
    ]
    if identity:
        lines.append(f"id: {as_yaml(identity['id'])}  # never shown in a report")
    if "repeated_ids" in identity:
        lines.append("repeated_ids: true  # a patient's rows stay in one fold")
    lines += [f"{section}: {as_yaml(entry)}" for section, entry in sections.entries.items()]
    if set(sections.entries) != {"outcome"}:
        lines.append("horizons: [1, 3, 5]  # years; check the unit above")
    lines += [
        "",
        "# Check each type and order. Codes that stand for unordered groups should be nominal.",
        "# Remove whatever is not yet known when you would predict, or give it `timing: after`.",
        "predictors:",
    ]
    for name, guess in guesses.items():
        if not guess.left_out:
            lines.append(f"  {as_yaml(name)}: {as_yaml(guess.entry if len(guess.entry) > 1 else guess.entry['type'])}")
    left_out = [f"#   {as_yaml(name)} {guess.left_out}" for name, guess in guesses.items() if guess.left_out]
    if left_out:
        lines += ["", "# Left out. To use one after all, add it to the predictors above.", *left_out]
    lines += ["", "protocol: {preset: standard}  # or quick, for a first look", "seed: 42"]
    return "\n".join(lines) + "\n"
