"""A study's tables, read and joined on their ids."""

from __future__ import annotations

from dataclasses import replace

import pandas as pd

from ..errors import InputError
from ..study import Source, Study
from .cells import fold
from .columns import Column
from .sources import locate, sha256
from .tables import Table, read_table


def read_source(source: Source, study: Study, hashes: dict[str, str]) -> Table:
    wanted = [*(v.column or name for name, v in study.variables.items()), *study.outcome_columns]
    path = locate(source, study.path.parent)
    hashes[source.path] = sha256(path)
    return read_table(path, source, [*wanted, *filter(None, [study.id, source.key])])


def read_joined(study: Study, hashes: dict[str, str]) -> Table:
    table = read_source(study.data, study, hashes)
    for source in study.join:
        table = _join(table, read_source(source, study, hashes), source.key or study.id)
    return table


def ids_of(column: Column) -> pd.Series:
    return column.cells.where(column.cells.isin(column.present()), "")


def _join(table: Table, other: Table, on: str | None) -> Table:
    if not on:
        raise InputError(f"To join {other.name}, name the shared column with `key`, or give the study an `id`.")
    ours, theirs = ids_of(table[on]).map(fold), ids_of(other[on]).map(fold)
    theirs = theirs[theirs.isin(ours) & (theirs != "")]
    if theirs.empty:
        raise InputError(f"No value of '{on}' is in both {table.name} and {other.name}. Check `key`.")
    if (repeated := theirs.duplicated(keep=False)).any():
        bad = repeated.reindex(other.index, fill_value=False)
        raise other[on].error(bad, "duplicate ids make the join ambiguous. Keep one, or use `skip_rows`.")
    rows = pd.Index(ours.map(dict(zip(theirs, theirs.index))).fillna(-1).astype(int))
    added = [column.take(rows, table.index) for column in other.columns if not table.matches(column.name)]
    return replace(table, columns=table.columns + added)
