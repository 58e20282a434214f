"""The one reader: a file as named columns on its patient rows."""

import difflib
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from ..errors import InputError
from ..parsing import parse
from ..schema import Source
from . import layout
from .columns import Column
from .files import read_grids
from .layout import plain_name
from .numbers import usual_decimal
from .sources import locate


class Entry(NamedTuple):
    """A column that has not been unpacked. A large file has many that no study uses."""

    name: str
    fetch: Callable[[], Column]


@dataclass
class Table:
    """A file's columns, on its patient rows. The index is the row number that the user sees."""

    name: str
    entries: list[Entry]
    index: pd.Index
    skipped: int
    wanted: set[str]

    def __iter__(self) -> Iterator[Column]:
        return (entry.fetch().at(self.index) for entry in self.entries)

    def __contains__(self, name: str | None) -> bool:
        return bool(name and self.matches(name))

    def matches(self, name: str) -> list[Entry]:
        """Columns of exactly this name or, failing that, of this name in another case or spacing."""
        exact = [entry for entry in self.entries if entry.name == name]
        return exact or [entry for entry in self.entries if plain_name(entry.name) == plain_name(name)]

    def require(self, name: str) -> None:
        if name not in self:
            raise InputError(f"{self.name} has no column '{name}'. {self._advice(name)}")

    def __getitem__(self, name: str) -> Column:
        self.require(name)
        found = [entry.fetch() for entry in self.matches(name)]
        if len(found) > 1:
            raise InputError(
                f"{found[1].file} repeats the column name '{name}' (duplicate column {found[1].position}). Tell "
                f"them apart with `rename: {{{found[1].position}: another_name}}` in the file's settings."
            )
        return found[0].at(self.index)

    def _advice(self, name: str) -> str:
        if len(self.entries) == 1:
            return "It reads as one column; set `separator` in the file's settings."
        unclaimed = [entry.name for entry in self.entries if plain_name(entry.name) not in self.wanted]
        close = difflib.get_close_matches(name, unclaimed, 1, cutoff=0.8)
        return f"Did you mean '{close[0]}'?" if close else "Add the column, or correct its name."

    def take(self, rows: pd.Index) -> Table:
        return replace(self, index=rows)

    def where(self, name: str, allowed: list[str]) -> Table:
        """The rows that have one of these values in a column."""
        column = self[name]
        return self.take(self.index[column.cells.isin(column.among(allowed))])


def read_table(path: Path, source: Source, wanted: Iterable[str] = ()) -> Table:
    """Read a file. Column names that the caller expects help to find the sheet and the header."""
    expected = {plain_name(name) for name in wanted}
    grid = layout.choose_sheet(read_grids(path, source), expected, path.name)
    kept = np.flatnonzero(~np.isin(grid.numbers, source.skip_rows))
    if not len(kept):
        raise InputError(f"{path.name} has no rows besides those under `skip_rows`.")

    if grid.self_describing:
        header = 0
    elif source.columns or source.header_row:
        header = source.header_row or 0
    else:
        header = layout.find_header(grid.rows(kept[:100]), expected, path.name)
    names = grid.rows(np.flatnonzero(grid.numbers == header)).get(header, [])
    if source.columns and not grid.self_describing:
        names = source.columns
    body = kept[grid.numbers[kept] > header]
    if not len(body) or not any(names):
        raise InputError(f"{path.name} has no rows under its header. Check the file, or set `header_row`.")

    width = max(len(names), *source.rename, 0) if grid.separator else max(len(names), grid.widths[body].max())
    names = names + [""] * (width - len(names))
    layout.refuse_long_rows(grid, body, width, path.name)
    if not grid.self_describing:
        layout.refuse_non_patients(grid, body, names, path.name)
    if grid.separator and not source.fill:
        layout.refuse_short_rows(grid, body, names, path.name)

    index = pd.Index(grid.numbers[body])
    sample = [cell for row in grid.rows(body[:300]).values() for cell in row]
    decimal = usual_decimal(sample, grid.separator)

    def fetch(j: int, name: str) -> Column:
        return Column(
            name=name,
            file=path.name,
            position=j + 1,
            cells=pd.Series(grid.column(j)[body], index),
            rows=index.to_series(),
            source=source,
            usual_decimal=decimal,
            label=grid.labels.get(names[j]),
            value_labels=grid.value_labels.get(names[j], {}),
        )

    renamed = [source.rename.get(position, name) for position, name in enumerate(names, 1)]
    entries = [Entry(name, partial(fetch, j, name)) for j, name in enumerate(renamed) if name]
    return Table(path.name, entries, index, len(grid.numbers) - len(kept), expected)


def open_table(path: Path, settings: Iterable[str], wanted: Iterable[str]) -> tuple[Table, Source]:
    """Read a table named on the command line, whose settings come as KEY=VALUE."""
    source = parse(Source, "path: .", settings, "--set").model_copy(update={"path": str(path)})
    return read_table(locate(source, Path()), source, wanted), source
