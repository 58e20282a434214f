"""Writing patients' risks as CSV: privately, whole or not at all, and never over someone's work."""

import re
import tempfile
from collections.abc import Collection
from pathlib import Path

import pandas as pd
import pyarrow.csv

from ..cohort.cells import NUMBER, inert
from ..errors import InputError

TARGET = r"(_(death|recurrence)_[\d.]+y)?"
NUMBER_HEADING = re.compile(rf"row|simulated_model|(risk|class|usual_risk){TARGET}(_low|_high)?|contribution_.*")
FLAGS = ["imputed", "out_of_range"]


def id_heading(name: str, result: pd.DataFrame) -> str:
    """The id's own name, unless a column of a result has it."""
    if NUMBER_HEADING.fullmatch(name) or name in [*result, "caution"]:
        return f"id_{name}"
    return name


def refuse_to_overwrite(out: Path, table: Path, risks: pd.DataFrame, predictors: Collection[str]) -> None:
    """Only an earlier file of such risks, to which nothing has been added, may be replaced."""
    if out.suffix.lower() != ".csv":
        raise InputError(f"The risks are written as CSV, so {out} should end in .csv.")
    if not out.is_file() or not out.stat().st_size:
        return
    if out.resolve() == table.resolve() or not _is_untouched_result(out, risks, predictors):
        raise InputError(
            f"--out would overwrite {out}, which is not an earlier result or has been added to. Choose another name."
        )


def _is_untouched_result(path: Path, risks: pd.DataFrame, predictors: Collection[str]) -> bool:
    try:
        earlier = pd.read_csv(path, dtype=str, keep_default_na=False)
    except ValueError:
        return False
    on_request = earlier.filter(regex="^(usual_risk|contribution_|caution$)")  # which this result may lack
    if not {"row", *FLAGS} <= set(earlier) <= {*map(inert, risks), *on_request}:
        return False
    if (earlier.filter(["meaning", "caution"]).nunique() > 1).any():
        return False
    for name in risks.select_dtypes("category"):  # the risk groups
        if name in earlier and not set(earlier[name]) <= {"", *map(inert, risks[name].cat.categories)}:
            return False
    numbers = pd.unique(earlier.filter(regex=f"^({NUMBER_HEADING.pattern})$").to_numpy().ravel())
    flagged = {name for flag in FLAGS for cell in earlier[flag].unique() for name in cell.removeprefix("'").split("; ")}
    known = {part for name in predictors for part in name.split("; ")}
    return all(NUMBER.fullmatch(cell) for cell in numbers if cell) and flagged <= {"", *known}


def write_csv(frame: pd.DataFrame, path: Path) -> None:
    """Write a file that its owner alone can read, with no cell that a spreadsheet would run."""
    frame = frame.round(6).rename(columns=inert)
    for name in frame.select_dtypes([object, "str", "category"]):
        frame[name] = frame[name].map({cell: inert(cell) for cell in frame[name].dropna().unique() if cell})
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=path.parent, prefix=".") as folder:
        draft = Path(folder, path.name)
        draft.touch(0o600)
        rows = pyarrow.Table.from_pandas(frame, preserve_index=False)  # Arrow writes ten times as fast as pandas
        with draft.open("wb") as file:
            frame[:0].to_csv(file, index=False, lineterminator="\n")
            pyarrow.csv.write_csv(rows, file, pyarrow.csv.WriteOptions(include_header=False))
        draft.replace(path)
