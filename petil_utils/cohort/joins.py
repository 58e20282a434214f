"""A study's tables, read and joined on their ids."""

from dataclasses import replace
from functools import partial

import pandas as pd

from ..errors import InputError
from ..schema import Source
from ..study import Study
from .columns import Column
from .sources import locate, sha256
from .spellings import fold
from .tables import Entry, Table, read_table


def read_source(source: Source, study: Study, hashes: dict[str, str]) -> Table:
    """One of a study's tables. Its hash is added to ``hashes``."""
    variables = [variable.column or name for name, variable in study.variables.items()]
    keys = [name for name in (study.id, source.key) if name]
    path = locate(source, study.path.parent)
    hashes[source.path] = sha256(path)
    return read_table(path, source, [*variables, *study.outcome_columns, *keys])


def read_joined(study: Study, hashes: dict[str, str]) -> Table:
    """The development table, with the columns of every table under `join`."""
    table = read_source(study.data, study, hashes)
    for source in study.join:
        table = _join(table, read_source(source, study, hashes), source.key or study.id)
    return table


def ids_of(column: Column) -> pd.Series:
    """A column of ids, blank where missing."""
    return column.cells.where(column.cells.isin(column.present()), "")


def _join(table: Table, other: Table, on: str | None) -> Table:
    if not on:
        raise InputError(f"To join {other.name}, name the shared column with `key`, or give the study an `id`.")
    ours = ids_of(table[on]).map(fold)
    theirs = ids_of(other[on]).map(fold)
    theirs = theirs[theirs.isin(ours) & (theirs != "")]
    if theirs.empty:
        raise InputError(f"No value of '{on}' is in both {table.name} and {other.name}. Check `key`.")
    repeated = theirs.duplicated(keep=False)
    if repeated.any():
        bad = repeated.reindex(other.index, fill_value=False)
        raise other[on].error(bad, "duplicate ids make the join ambiguous. Keep one, or use `skip_rows`.")
    their_rows = pd.Index(ours.map(dict(zip(theirs, theirs.index))).fillna(-1).astype(int))

    def aligned(entry: Entry) -> Column:
        column = entry.fetch().at(their_rows)
        return replace(column, cells=column.cells.set_axis(table.index), rows=column.rows.set_axis(table.index))

    added = [Entry(entry.name, partial(aligned, entry)) for entry in other.entries if entry.name not in table]
    return replace(table, entries=table.entries + added)
