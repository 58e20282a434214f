"""Where the patients are in a file: which sheet, which header, and which rows are not patients."""

import re

import numpy as np
import pandas as pd

from ..errors import InputError, Problems
from .cells import NUMBER, NUMERAL, is_answer
from .grid import Grid
from .spellings import fold

SUMMARY = re.compile(r"((grand|sub) ?)?(totals?|sum|mean|average|median|count|summe|gesamt)\b.*")
Rows = dict[int, list[str]]


def plain_name(name: str) -> str:
    """A column's name without its differences of case, spacing and underscores."""
    return fold(name.replace("_", " "))


def choose_sheet(grids: dict[str, Grid], wanted: set[str], file: str) -> Grid:
    """The only sheet with data, or the only one whose header has the wanted names."""
    if not grids:
        raise InputError(f"{file} is empty.")
    found = {name: _names_found(grid, wanted) for name, grid in grids.items()}
    most = max(found.values())
    likely = [name for name in grids if found[name] == most or 2 * found[name] > most]
    if len(likely) > 1:
        raise InputError(
            f"{file} has {len(likely)} sheets that could hold the patients. Set `sheet` to one of: {', '.join(likely)}."
        )
    return grids[likely[0]]


def _names_found(grid: Grid, wanted: set[str]) -> int:
    top = grid.rows(range(min(100, len(grid.numbers))))
    hits = _hits(top, wanted)
    if max(hits.values()) > 1:
        return max(hits.values())
    return hits[_first_full_row(top)]  # a data dictionary lists the names too, but one to a row


def _hits(top: Rows, wanted: set[str]) -> dict[int, int]:
    return {number: len(wanted.intersection(map(plain_name, row))) for number, row in top.items()}


def _first_full_row(top: Rows) -> int:
    filled = {number: sum(map(bool, row)) for number, row in top.items() if not re.match(r"#.", row[0])}
    width = np.percentile(list(filled.values()) or [0], 75)
    return next((number for number, count in filled.items() if count > 0.7 * width), next(iter(top)))


def find_header(top: Rows, wanted: set[str], file: str) -> int:
    """The number of the row that holds most of the wanted names or, failing that, of the first full row."""
    hits = _hits(top, wanted)
    if max(hits.values()):
        return max(hits, key=hits.__getitem__)
    header = _first_full_row(top)
    below = [row for number, row in top.items() if number > header]
    names = {j: cell for j, cell in enumerate(top[header]) if cell}
    numeric = np.mean([bool(NUMERAL.fullmatch(cell)) for cell in names.values()])
    repeated = np.mean([any(row[j : j + 1] == [cell] for row in below) for j, cell in names.items()])
    if numeric > 0.3 or repeated > 0.5:
        raise InputError(
            f"{file}, row {header}: this looks like a patient, so the file has no header. Add one, or list "
            "the names with `columns: [...]` in the file's settings."
        )
    return header


def refuse_non_patients(grid: Grid, body: np.ndarray, names: list[str], file: str) -> None:
    """Stop at a second header, a totals row or a legend. ``body`` gives the positions of the rows under the header."""
    top = _padded(grid.rows(body[:300]), len(names))
    numeric = [j for j in range(len(names)) if _mostly_numbers([row[j] for row in top.values()])]

    headings = [number for number, row in list(top.items())[:3] if _is_heading(row, numeric)]
    first = next(j for j, name in enumerate(names) if name)
    like_header = _padded(grid.rows(body[grid.column(first)[body] == names[first]]), len(names))
    headings = sorted({*headings, *(number for number, row in like_header.items() if row == names)})

    bottom = _padded(grid.rows(body[-20:]), len(names))
    footers = [
        number for number, row in bottom.items() if number not in headings and _is_footer(grid, body, number, row)
    ]
    last = max(bottom)
    if last not in footers and _is_sum(grid, body, bottom[last], numeric):
        footers.append(last)

    problems = Problems()
    for found, what in ((headings, "a second header row"), (footers, "a totals row or a legend")):
        if found:
            problems.append(
                f"{file}, row {found[0]}: this looks like {what}, not a patient. Delete it, or set "
                f"`skip_rows: {sorted(headings + footers)}` in the file's settings."
            )
    problems.stop_if_any()


def _padded(rows: Rows, width: int) -> Rows:
    return {number: (row + [""] * width)[:width] for number, row in rows.items()}


def _mostly_numbers(cells: list[str]) -> bool:
    answers = [cell for cell in cells if is_answer(cell)]
    return len(answers) > 3 and sum(bool(NUMERAL.fullmatch(cell)) for cell in answers) >= 0.7 * len(answers)


def _is_heading(row: list[str], numeric: list[int]) -> bool:
    """No number anywhere, and words where the numbers belong."""
    if any(NUMERAL.fullmatch(cell) for cell in row):
        return False
    has_words = any(is_answer(row[j]) and re.match(r"[^\d<>=+.\-#]", row[j]) for j in numeric)
    return has_words and (len(numeric) > 1 or not all(row))


def _is_footer(grid: Grid, body: np.ndarray, number: int, row: list[str]) -> bool:
    filled = [cell for cell in row if cell]
    is_legend = len(filled) <= len(row) / 2 and bool(re.search(r"[=:*#]|\w+ \w+ \w+", " | ".join(filled)))
    if any(NUMERAL.fullmatch(cell) for cell in filled) and number - 1 in grid.numbers[body]:
        is_legend = False  # a patient with few values and a note
    if not (is_legend or SUMMARY.fullmatch(fold(filled[0]))):
        return False
    alike = grid.column(row.index(filled[0]))[body] == filled[0]
    return alike.sum() == 1  # or it is a value, such as 'Total gastrectomy'


def _is_sum(grid: Grid, body: np.ndarray, row: list[str], numeric: list[int]) -> bool:
    if len(body) < 10:
        return False
    stated = [j for j in numeric if NUMBER.fullmatch(row[j]) and float(row[j])]
    sums = {j: np.nansum(pd.to_numeric(grid.column(j)[body[:-1]], errors="coerce")) for j in stated[:5]}
    return sum(np.isclose(total, float(row[j]), rtol=1e-3) for j, total in sums.items()) > 1


def refuse_long_rows(grid: Grid, body: np.ndarray, width: int, file: str) -> None:
    """Blank cells at the end of most rows are harmless. In a text file, one in a few rows has moved its neighbours."""
    too_long = grid.widths[body] > width
    exceptional = grid.separator and too_long.mean() < 0.5
    for position in body[too_long]:
        ((number, row),) = grid.rows([position]).items()
        if exceptional or any(row[width:]):
            raise InputError(
                f"{file}, row {number}: {len(row)} cells under {width} column names. Quote any "
                f"cell that holds the separator, set `header_row`, or set `skip_rows: [{number}]`."
            )


def refuse_short_rows(grid: Grid, body: np.ndarray, names: list[str], file: str) -> None:
    """In a text file a lost cell moves its neighbours into the wrong columns."""
    width = max(j for j, name in enumerate(names, 1) if name)
    short = body[grid.widths[body] < width]
    if len(short):
        raise InputError(
            f"{file}, row {grid.numbers[short[0]]}: {grid.widths[short[0]]} cells under {width} column names, so "
            f"values may be in the wrong columns ({len(short)} such in all). Put the missing cell back or, if rows "
            "only leave out the blank cells at their end, set `fill: true` in the file's settings."
        )
