"""The one reader: finds the header and the patients in a grid, and refuses to guess at the rest."""

from __future__ import annotations

import difflib
import re
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from ..errors import InputError, Problems
from ..study import Source, parse
from .cells import MISSING, NO_ANSWER, NUMBER, NUMERAL, fold
from .columns import Column
from .files import read_grid
from .sources import locate

SUMMARY = re.compile(r"((grand|sub) ?)?(totals?|sum|mean|average|median|count|summe|gesamt)\b.*")
Rows = dict[int, list[str]]


@dataclass
class Table:
    """A file's columns, on its patient rows. The index is the row number that the user sees."""

    name: str
    columns: list[Column]
    index: pd.Index
    skipped: int

    def matches(self, name: str) -> list[Column]:
        """Columns of exactly this name or, failing that, of this name in another case or spacing."""
        exact = [column for column in self.columns if column.name == name]
        return exact or [column for column in self.columns if _plain(column.name) == _plain(name)]

    def __getitem__(self, name: str) -> Column:
        found = self.matches(name)
        if not found:
            close = difflib.get_close_matches(name, [column.name for column in self.columns], 1)
            fix = f"Did you mean '{close[0]}'?" if close else "Add the column, or correct its name."
            fix = fix if len(self.columns) > 1 else "It reads as one column; set `separator` in the file's settings."
            raise InputError(f"{self.name} has no column '{name}'. {fix}")
        if len(found) > 1:
            raise InputError(
                f"{found[1].file} repeats the column name '{name}' (duplicate column {found[1].position}). Tell "
                f"them apart with `rename: {{{found[1].position}: another_name}}` in the file's settings."
            )
        return found[0]

    def take(self, rows: pd.Index) -> Table:
        return Table(self.name, [column.take(rows, rows) for column in self.columns], rows, self.skipped)


def _plain(name: str) -> str:
    return fold(name.replace("_", " "))


def read_table(path: Path, source: Source, wanted: Iterable[str] = ()) -> Table:
    """Read a file. Column names that the caller expects help to tell the header from lines above it."""
    grid = read_grid(path, source)
    rows = {number: row for number, row in grid.rows.items() if any(row)}
    skipped = [rows.pop(number) for number in set(source.skip_rows) if number in rows]
    if not rows:
        raise InputError(f"{path.name} is empty.")
    if grid.self_describing:
        start, names = 0, rows[0]
    elif source.columns:
        start, names = source.header_row or 0, source.columns
    else:
        start = source.header_row or _find_header(rows, {_plain(name) for name in wanted}, path.name)
        names = rows.get(start, [])
    names = [source.rename.get(position, name) for position, name in enumerate(names, 1)]
    body = {number: row for number, row in rows.items() if number > start}
    if not body or not names:
        raise InputError(f"{path.name} has no rows under its header. Check the file, or set `header_row`.")
    for number, row in body.items():
        if len(row) != len(names):
            if any(row[len(names) :]):
                raise InputError(
                    f"{path.name}, row {number}: {len(row)} cells under {len(names)} column names. Quote any "
                    f"cell that holds the separator, set `header_row`, or set `skip_rows: [{number}]`."
                )
            body[number] = (row + [""] * len(names))[: len(names)]
    if not grid.self_describing:
        _refuse_non_patients(body, names, path.name)

    index, cells = pd.Index(list(body)), np.array(list(body.values()), dtype=object)
    source = _with_number_marks(source, cells[:2000], grid.continental)
    columns = [
        Column(
            name,
            path.name,
            j + 1,
            pd.Series(cells[:, j], index),
            index.to_series(),
            source,
            grid.labels.get(name),
            grid.value_labels.get(name, {}),
        )
        for j, name in enumerate(names)
        if name
    ]
    return Table(path.name, columns, index, len(skipped))


def open_table(path: Path, settings: Iterable[str], wanted: Iterable[str]) -> tuple[Table, Source]:
    """Read a table named on the command line, whose settings come as KEY=VALUE."""
    source = parse(Source, "path: .", settings, "--set").model_copy(update={"path": str(path)})
    return read_table(locate(source, Path()), source, wanted), source


def _find_header(rows: Rows, wanted: set[str], file: str) -> int:
    top = dict(list(rows.items())[:100])
    hits = {number: len(wanted.intersection(map(_plain, row))) for number, row in top.items()}
    if max(hits.values()):
        return max(hits, key=hits.__getitem__)
    filled = {number: sum(map(bool, row)) for number, row in top.items() if not re.match(r"#.", row[0])}
    width = np.percentile(list(filled.values()) or [0], 75)
    number = next((n for n, count in filled.items() if count > 0.7 * width), next(iter(top)))
    below = [row for n, row in top.items() if n > number]
    repeats = [any(row[j : j + 1] == [cell] for row in below) for j, cell in enumerate(top[number]) if cell]
    if np.mean([bool(NUMERAL.fullmatch(cell)) for cell in top[number] if cell]) > 0.3 or np.mean(repeats) > 0.5:
        raise InputError(
            f"{file}, row {number}: this looks like a patient, so the file has no header. Add one, or list "
            "the names with `columns: [...]` in the file's settings."
        )
    return number


def _refuse_non_patients(body: Rows, names: list[str], file: str) -> None:
    numbers, sample = list(body), list(body.values())[:300]
    numeric = [
        j
        for j in range(len(names))
        if len(cells := [row[j] for row in sample if _is_answer(row[j])]) > 3
        and np.mean([bool(NUMERAL.fullmatch(cell)) for cell in cells]) >= 0.7
    ]

    def is_heading(row: list[str]) -> bool:
        words = [row[j] for j in numeric if _is_answer(row[j]) and re.match(r"[^\d<>=+.\-]", row[j])]
        no_numbers = not any(NUMERAL.fullmatch(cell) for cell in row)
        return no_numbers and len(words) > 0 and (len(numeric) > 1 or sum(map(bool, row)) < len(row))

    def is_footer(number: int) -> bool:
        filled = [cell for cell in body[number] if cell]
        sparse = len(filled) <= len(names) / 2 and bool(re.search(r"[=:*#]|\w+ \w+ \w+", " | ".join(filled)))
        if sparse and any(NUMERAL.fullmatch(cell) for cell in filled) and number - 1 in body:
            sparse = False
        first = body[number].index(filled[0])
        usual = sum(row[first] == filled[0] for row in body.values()) > 1  # such as 'Total gastrectomy'
        return (not usual and (sparse or bool(SUMMARY.fullmatch(fold(filled[0]))))) or is_sum(number)

    def is_sum(number: int) -> bool:
        if number != numbers[-1] or len(numbers) < 10:
            return False
        stated = [j for j in numeric if NUMBER.fullmatch(body[number][j]) and float(body[number][j])]
        sums = [pd.to_numeric([body[n][j] for n in numbers[:-1]], errors="coerce") for j in stated[:5]]
        return sum(np.isclose(np.nansum(s), float(body[number][j]), 1e-3) for j, s in zip(stated, sums)) > 1

    problems = Problems()
    headings = [n for i, n in enumerate(numbers) if body[n] == names or (i < 3 and is_heading(body[n]))]
    footers = [number for number in numbers[-20:] if number not in headings and is_footer(number)]
    for found, what in ((headings, "a second header row"), (footers, "a totals row or a legend")):
        if found:
            problems.append(
                f"{file}, row {found[0]}: this looks like {what}, not a patient. Delete it, or set "
                f"`skip_rows: {sorted(headings + footers)}` in the file's settings."
            )
    problems.stop_if_any()


def _is_answer(cell: str) -> bool:
    return not (MISSING.fullmatch(fold(cell)) or NO_ANSWER.fullmatch(fold(cell)))


def _with_number_marks(source: Source, cells: np.ndarray, continental: bool) -> Source:
    """Take the decimal and thousands marks from numbers that can be read only one way, as '1,234' cannot."""
    text = "\n".join(cells.ravel())

    def seen(pattern: str, mark: str) -> int:
        return len(re.findall(f"(?m)^-?(?:{pattern})$".replace("M", re.escape(mark)), text))

    grouped = [mark for mark in ".," if seen(r"[1-9]\d?\d?(?:M\d{3}){2,}", mark) > 2]
    thousands = source.thousands or (grouped[0] if len(grouped) == 1 else None)
    fractions = {mark: seen(r"\d+M(?:\d\d?|\d{4,})|0M\d+", mark) for mark in ".," if mark != thousands}
    undecided = continental and not thousands and not any(fractions.values())
    commonest = max(fractions, key=fractions.__getitem__)
    decimal = source.decimal or (None if undecided else commonest)
    return source.model_copy(update={"decimal": decimal, "thousands": None if thousands == decimal else thousands})
