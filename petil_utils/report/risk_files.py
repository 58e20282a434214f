"""Writing patients' risks as CSV: privately, whole or not at all, and never over someone's work."""

from __future__ import annotations

import csv
import re
import tempfile
from pathlib import Path

import pandas as pd

from ..cohort.cells import NUMBER, inert
from ..errors import InputError

NUMBER_HEADING = re.compile(r"row|simulated_model|(risk|class)(_(death|recurrence)_[\d.]+y)?(_low|_high)?")
FLAGS = ["imputed", "out_of_range"]


def id_heading(name: str) -> str:
    """The id's own name, unless a column of the result has it."""
    if NUMBER_HEADING.fullmatch(name) or name in FLAGS:
        return f"id_{name}"
    return name


def refuse_to_overwrite(out: Path, table: Path, id_name: str | None) -> None:
    """Only an earlier file of risks, to which nothing has been added, may be replaced."""
    if out.suffix.lower() != ".csv":
        raise InputError(f"The risks are written as CSV, so {out} should end in .csv.")
    if not out.is_file() or not out.stat().st_size:
        return
    if out.resolve() == table.resolve() or not _is_untouched_result(out, id_name):
        raise InputError(
            f"--out would overwrite {out}, which is not an earlier result or has been added to. Choose another name."
        )


def _is_untouched_result(path: Path, id_name: str | None) -> bool:
    with path.open(newline="", encoding="utf-8", errors="replace") as file:
        rows = csv.reader(line.replace("\0", "") for line in file)
        header = next(rows)
        numbers = [position for position, name in enumerate(header) if NUMBER_HEADING.fullmatch(name)]
        others = [name for name in header if not NUMBER_HEADING.fullmatch(name)]
        if others not in (FLAGS, [inert(id_heading(id_name or "")), *FLAGS]) or len(set(header)) < len(header):
            return False
        return all(
            len(row) == len(header) and row[0] and all(not row[j] or NUMBER.fullmatch(row[j]) for j in numbers)
            for row in rows
        )


def write_csv(frame: pd.DataFrame, path: Path) -> None:
    """Write a file that its owner alone can read, with no cell that a spreadsheet would run."""
    frame = frame.round(6).rename(columns=inert)
    for name in frame.select_dtypes(object):
        frame[name] = frame[name].map({cell: inert(cell) for cell in frame[name].unique()})
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=path.parent, prefix=".") as folder:
        draft = Path(folder, path.name)
        draft.touch(0o600)
        frame.to_csv(draft, index=False)
        draft.replace(path)
