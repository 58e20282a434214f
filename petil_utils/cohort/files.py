"""From a file of any supported format to a grid of text cells."""

import csv
import itertools
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
lazy import pyreadstat
lazy from bs4.dammit import UnicodeDammit
lazy from pyarrow.parquet import read_metadata
lazy from python_calamine import load_workbook

from ..errors import InputError
from ..schema import Source
from .grid import MAX_ROWS, SPARE_ROWS, Grid, NumberedRows, check_size, gather
from .spellings import fold

MAX_BYTES = 200 * 2**20
WORKBOOKS = {".xlsx", ".xlsm", ".xls", ".xlsb", ".ods"}
LABELLED = {".sav": "sav", ".zsav": "sav", ".dta": "dta", ".sas7bdat": "sas7bdat", ".xpt": "xport"}
DURATION_FORMAT = re.compile(r"([DM]?TIME|HHMM)[\d.]*")  # of SPSS and SAS


def read_grids(path: Path, source: Source) -> dict[str, Grid]:
    """The grids that hold anything: one for each sheet of a workbook, and one for any other file."""
    if path.stat().st_size > MAX_BYTES:
        raise InputError(f"{path.name} is over the limit of {MAX_BYTES >> 20} MB. Keep only the columns you need.")
    suffix = path.suffix.lower()
    try:
        if suffix in WORKBOOKS:
            grids = _workbook(path, source)
        elif suffix in LABELLED:
            grids = {"": _labelled(path, source)}
        elif suffix in (".parquet", ".pq"):
            grids = {"": _parquet(path)}
        else:
            grids = {"": _delimited(path, source)}
    except InputError, MemoryError:
        raise
    except Exception as error:  # each library has its own errors for a damaged file
        raise InputError(f"{path.name} cannot be read as a {suffix} file ({error}). Save it again.") from None
    return {name: grid for name, grid in grids.items() if len(grid.numbers)}


def _delimited(path: Path, source: Source) -> Grid:
    encoding = source.encoding or _encoding(path)
    try:
        with path.open(encoding=encoding, newline="") as file:
            top = [line.removeprefix("\ufeff") for line in itertools.islice(file, 200)]
            if any("\0" in line for line in top):
                raise InputError(f"{path.name} is not plain text. Give it its true extension, or set `encoding`.")
            if top and top[0].startswith("\xef\xbb\xbf"):  # the byte-order mark of UTF-8
                raise UnicodeError("it is marked as UTF-8")
            separator = source.separator or max("\t;,|", key=lambda mark: _regularity(top, mark))
            grid = gather(_records(itertools.chain(top, file), separator, path.name), path.name)
    except (UnicodeError, LookupError) as error:
        raise InputError(
            f"{path.name} cannot be read as {encoding} ({error}). Correct `encoding` in the file's settings."
        ) from None
    return replace(grid, separator=separator)


def _encoding(path: Path) -> str:
    encoding = UnicodeDammit(path.read_bytes() or b" ", user_encodings=["utf-8", "cp1252"]).original_encoding
    if encoding is None:  # any bytes can be read as Windows-1252, given the memory
        raise MemoryError
    return encoding


def _regularity(lines: list[str], separator: str) -> tuple[int, int]:
    """How many lines a separator cuts into the same number of cells, and that number."""
    widths = Counter(len(row) for row in csv.reader(lines, delimiter=separator, skipinitialspace=True) if any(row))
    return max(((count, width) for width, count in widths.items() if width > 1), default=(0, 0))


def _records(lines: Iterator[str], separator: str, file: str) -> NumberedRows:
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
    advice = "a quotation mark is out of place, or never closed. Close or remove it."
    number = 1
    try:
        for row in reader:
            # Two stray marks pair up into valid CSV, with whole rows inside one cell.
            if reader.line_num > number and _swallows_rows(row, separator):
                raise InputError(f"{file}, row {number}: {advice}")
            yield number, row
            number = reader.line_num + 1
    except csv.Error:
        raise InputError(f"{file}, row {number}: {advice}") from None


def _swallows_rows(row: list[str], separator: str) -> bool:
    later_lines = separator.join(row).splitlines()[1:]
    return len(row) > 1 and any(line.count(separator) == len(row) - 1 for line in later_lines)


def _text(value: Any) -> str:
    if value is None:
        return ""
    if isinstance(value, float | np.floating) and value.is_integer():
        return str(int(value))
    if type(value).__name__ == "CellError":
        return value.value
    return str(value)


def _workbook(path: Path, source: Source) -> dict[str, Grid]:
    names = []
    grids = {}
    for name, rows in _sheets(path):
        names.append(name)
        if not source.sheet or fold(name) == fold(source.sheet):
            texts = (_without_blank_end([_text(cell) for cell in row]) for row in rows)
            grids[name] = gather(enumerate(texts, 1), path.name)
    if not grids:
        raise InputError(f"{path.name} has no sheet '{source.sheet}'. Set `sheet` to one of: {', '.join(names)}.")
    return grids


def _without_blank_end(row: list[str]) -> list[str]:
    while row and not row[-1].strip():
        row.pop()
    return row


def _sheets(path: Path) -> Iterator[tuple[str, Iterator[Any]]]:
    """Each sheet's name and its rows from cell A1. Errors such as #REF! are kept."""

    def rows(name: str) -> Iterator[Any]:
        sheet = book.get_sheet_by_name(name, load_merged_cells=False)
        yield from sheet.to_python(skip_empty_area=False, preserve_errors=True)

    with load_workbook(str(path)) as book:
        for name in book.sheet_names:
            yield name, rows(name)


def _typed(frame: pd.DataFrame, file: str, labels: dict[str, str], value_labels: dict[str, dict[Any, Any]]) -> Grid:
    def texts(column: pd.Series) -> list[str]:
        values = column.to_numpy() if column.dtype.kind == "f" else column  # a float32 keeps its own digits
        return ["" if absent else _text(value) for value, absent in zip(values, column.isna())]

    def rows() -> Iterator[list[str]]:
        yield [str(name) for name in frame]
        for start in range(0, len(frame), 2_000):
            columns = [texts(column) for _, column in frame.iloc[start : start + 2_000].items()]
            yield from map(list, zip(*columns))

    return replace(
        gather(enumerate(rows()), file),
        self_describing=True,
        labels={name: label for name, label in labels.items() if label},
        value_labels={
            name: {_text(code).strip(): _text(label).strip() for code, label in pairs.items()}
            for name, pairs in value_labels.items()
        },
    )


def _parquet(path: Path) -> Grid:
    shape = read_metadata(path)
    check_size(path.name, shape.num_rows, shape.num_columns)
    frame = pd.read_parquet(path)
    frame = frame.reset_index([name for name in frame.index.names if name is not None and name not in frame])
    ordered = {
        str(name): {level: level for level in column.cat.categories}
        for name, column in frame.select_dtypes("category").items()
        if column.cat.ordered
    }
    return _typed(frame, path.name, {}, ordered)


def _labelled(path: Path, source: Source) -> Grid:
    read = getattr(pyreadstat, f"read_{LABELLED[path.suffix.lower()]}")
    frame, meta = read(str(path), encoding=source.encoding, row_limit=MAX_ROWS + SPARE_ROWS + 1)
    check_size(path.name, *frame.shape)

    durations = [name for name, style in meta.original_variable_types.items() if DURATION_FORMAT.fullmatch(style or "")]
    if durations:  # as times of day they would wrap at 24 hours, so they stay in seconds
        seconds, _ = read(str(path), encoding=source.encoding, usecols=durations, disable_datetime_conversion=True)
        frame[durations] = seconds[durations]
    for name, storage in meta.readstat_variable_types.items():
        if storage == "float" and frame[name].dtype == float:
            frame[name] = frame[name].astype(np.float32)

    value_labels = meta.variable_value_labels
    catalog = path.with_suffix(".sas7bcat")  # SAS keeps value labels in a file of their own
    if path.suffix.lower() == ".sas7bdat" and catalog.is_file():
        formats = pyreadstat.read_sas7bcat(str(catalog))[1].value_labels
        value_labels = {name: formats[style] for name, style in meta.variable_to_label.items() if style in formats}
    by_code = {name: dict(sorted(pairs.items(), key=_code_order)) for name, pairs in value_labels.items()}
    return _typed(frame, path.name, meta.column_names_to_labels, by_code)


def _code_order(pair: tuple[Any, Any]) -> tuple[bool, Any]:
    """Numbers in order, and then any text, such as Stata's tags for missing values."""
    code, _ = pair
    return isinstance(code, str), code
