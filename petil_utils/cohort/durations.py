"""Reading the length of follow-up, from durations or from dates."""

from typing import NamedTuple

import pandas as pd

from ..errors import InputError
from ..schema import YEARS_PER, Endpoint
from .cells import NUMBER
from .codes import suspect_codes
from .dates import holds_dates, read_dates
from .spellings import match
from .tables import Table

DAY = YEARS_PER["days"]


class Years(NamedTuple):
    years: pd.Series
    borrowed: pd.Series  # taken from a later column, such as last contact, because the first was blank


def read_years(table: Table, endpoint: Endpoint) -> Years:
    """Years of follow-up, from the first filled column of `time` or of `end`."""
    if endpoint.start:
        start, *ends = read_dates([table[name] for name in (endpoint.start, *endpoint.end)], endpoint.missing)
        options = [(end - start).dt.days * DAY for end in ends]
    else:
        options = [_duration(table, name, endpoint) for name in endpoint.time]
    years = pd.concat(options, axis=1).bfill(axis=1).iloc[:, 0]
    return Years(years, options[0].isna() & years.notna())


def _duration(table: Table, name: str, endpoint: Endpoint) -> pd.Series:
    column = table[name]
    if holds_dates(column):
        raise InputError(
            f"{column.file}, column '{column.name}' holds dates, not durations. In place of `time` and `unit`, set "
            f"`start` to the column of dates on which follow-up began, and `end: {column.name}`."
        )
    # An event coded 9 for 'unknown' must not take nine months of follow-up with it.
    of_events = table[endpoint.event].among(endpoint.missing)
    ordinary = column.parsed[~column.parsed.isin(suspect_codes(column.parsed)) & (column.parsed >= 0)]
    spared = {cell for cell in of_events if NUMBER.fullmatch(cell) and (ordinary == float(cell)).any()}
    codes = [code for code in endpoint.missing if not match({code: True}, spared)]
    return column.numbers(codes) * YEARS_PER[str(endpoint.unit)]
