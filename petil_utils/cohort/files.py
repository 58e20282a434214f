"""From a file of any supported format to a grid of text cells."""

from __future__ import annotations

import csv
import io
import itertools
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pandas as pd

from ..errors import InputError
from ..study import Source
from .cells import fold

MAX_BYTES, MAX_ROWS, MAX_COLUMNS = 200 * 2**20, 500_000, 5_000
WORKBOOKS = {".xlsx", ".xlsm", ".xls", ".xlsb", ".ods"}
LABELLED = {".sav": "sav", ".zsav": "sav", ".dta": "dta", ".sas7bdat": "sas7bdat", ".xpt": "xport"}


@dataclass
class Grid:
    """Rows by their number in the file, with the labels that the format carries."""

    rows: dict[int, list[str]]
    self_describing: bool = False  # the first row is certainly the header, and all others are data
    labels: dict[str, str] = field(default_factory=dict)
    value_labels: dict[str, dict[str, str]] = field(default_factory=dict)
    continental: bool = False  # semicolons suggest that 1.234 may be a thousand and more


def read_grid(path: Path, source: Source) -> Grid:
    if path.stat().st_size > MAX_BYTES:
        raise InputError(f"{path.name} is over the limit of {MAX_BYTES >> 20} MB. Keep only the columns you need.")
    suffix = path.suffix.lower()
    reader = _workbook if suffix in WORKBOOKS else _labelled if suffix in LABELLED else _delimited
    try:
        return (_parquet if suffix in (".parquet", ".pq") else reader)(path, source)
    except InputError:
        raise
    except Exception as error:  # each library has its own errors for a damaged file
        raise InputError(f"{path.name} cannot be read as a {suffix} file ({error}). Save it again.") from None


def _within_limits(path: Path, rows: int, columns: int) -> None:
    if rows > MAX_ROWS + 100:
        raise InputError(f"{path.name} is over the limit of {MAX_ROWS:,} rows. Split it.")
    if columns > MAX_COLUMNS:
        raise InputError(f"{path.name} is over the limit of {MAX_COLUMNS:,} columns. Keep those you need.")


def _text(value: Any) -> str:
    return str(int(value)) if isinstance(value, float) and value.is_integer() else str(value).strip()


def _delimited(path: Path, source: Source) -> Grid:
    from bs4.dammit import UnicodeDammit

    declared = [source.encoding] if source.encoding else []
    text = UnicodeDammit(path.read_bytes(), declared, user_encodings=["utf-8", "cp1252"]).unicode_markup or ""
    if "\0" in text:
        raise InputError(f"{path.name} is not plain text. Give it its true extension, or set `encoding`.")
    _within_limits(path, text.count("\n"), 0)
    sample = [line for line in itertools.islice(io.StringIO(text, newline=""), 200) if line.strip()]

    def regularity(separator: str) -> tuple[int, int]:
        widths = Counter(len(row) for row in csv.reader(sample, delimiter=separator, skipinitialspace=True))
        return max(((count, width) for width, count in widths.items() if width > 1), default=(0, 0))

    separator = source.separator or max("\t;,|", key=regularity)
    _within_limits(path, 0, regularity(separator)[1])
    lines = csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True)
    rows, start = {}, 1
    for row in lines:
        rows[start] = [cell.strip() for cell in row]
        if lines.line_num > start + 1 and any(cell.count(separator) > 2 * len(row) for cell in row):
            raise InputError(f"{path.name}, row {start}: a quotation mark is never closed. Close or remove it.")
        start = lines.line_num + 1
    return Grid(rows, continental=separator == ";")


def _workbook(path: Path, source: Source) -> Grid:
    from python_calamine import CalamineWorkbook

    with CalamineWorkbook.from_path(str(path)) as book:
        names = [name for name in book.sheet_names if not source.sheet or fold(name) == fold(source.sheet)]
        sheets = [sheet for name in names if (sheet := book.get_sheet_by_name(name)).height]
        if len(sheets) != 1:
            problem = f"no sheet '{source.sheet}' with data" if source.sheet else f"{len(sheets)} sheets with data"
            raise InputError(f"{path.name} has {problem}. Set `sheet` to one of: {', '.join(book.sheet_names)}.")
        _within_limits(path, sheets[0].height, sheets[0].width)
        rows = sheets[0].to_python(skip_empty_area=False)
    return Grid({number: [_text(cell) for cell in row] for number, row in enumerate(rows, 1)})


def _typed(frame: pd.DataFrame, labels: dict[str, str], value_labels: dict[str, dict[Any, Any]]) -> Grid:
    cells = frame.astype(object).where(frame.notna(), "").to_numpy()
    rows = {number: [_text(cell) for cell in row] for number, row in enumerate([frame.columns, *cells])}
    named = {name: {_text(k): _text(v) for k, v in pairs.items()} for name, pairs in value_labels.items()}
    return Grid(rows, True, {name: label for name, label in labels.items() if label}, named)


def _parquet(path: Path, source: Source) -> Grid:
    from pyarrow.parquet import read_metadata

    shape = read_metadata(path)
    _within_limits(path, shape.num_rows, shape.num_columns)
    frame = pd.read_parquet(path)
    frame = frame.reset_index(drop=frame.index.name is None)
    ordered = {name: c.cat.categories for name, c in frame.select_dtypes("category").items() if c.cat.ordered}
    return _typed(frame, {}, {str(name): dict(zip(levels, levels)) for name, levels in ordered.items()})


def _labelled(path: Path, source: Source) -> Grid:
    import pyreadstat

    read = getattr(pyreadstat, f"read_{LABELLED[path.suffix.lower()]}")
    catalog = path.with_suffix(".sas7bcat")  # SAS keeps value labels in a file of their own
    frame, meta = read(str(path), encoding=source.encoding, row_limit=MAX_ROWS + 101)
    _within_limits(path, *frame.shape)
    value_labels = meta.variable_value_labels
    if path.suffix.lower() == ".sas7bdat" and catalog.is_file():
        formats = pyreadstat.read_sas7bcat(str(catalog))[1].value_labels
        value_labels = {name: formats[f] for name, f in meta.variable_to_label.items() if f in formats}
    return _typed(frame, meta.column_names_to_labels, value_labels)
