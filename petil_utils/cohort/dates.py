"""Reading columns as dates."""

from collections.abc import Iterable

import pandas as pd

from .cells import DATE
from .columns import Column

DATE_FORMATS = [
    *("%Y-%m-%d", "%Y/%m/%d", "%Y.%m.%d", "%d.%m.%Y", "%d.%m.%y"),
    *("%d %b %Y", "%d %B %Y", "%b %d, %Y", "%B %d, %Y", "%d%b%Y", "%d-%b-%Y", "%d-%b-%y"),
    *("%d/%m/%Y", "%m/%d/%Y", "%d/%m/%y", "%m/%d/%y", "%d-%m-%Y", "%m-%d-%Y", "%d-%m-%y", "%m-%d-%y"),
]
YEARS = (1678, 2261)  # outside these, a date is a slip of the hand or a code such as 9999-12-31


def holds_dates(column: Column) -> bool:
    cells = column.present()[:500]
    return sum(bool(DATE.fullmatch(cell)) for cell in cells) > len(cells) / 2


def read_dates(columns: list[Column], missing: Iterable[str] = ()) -> list[pd.Series]:
    """Read columns as dates. One whose day and month could be swapped follows the others, or is refused."""
    readings = [_readings(column, missing) for column in columns]
    certain = {next(iter(options)) for options in readings if len(options) == 1}
    dates = []
    for column, options in zip(columns, readings):
        agreeing = [read for style, read in options.items() if style in certain]
        first, *others = agreeing or options.values()
        for other in others:
            differs = first.ne(other) & first.notna()
            if differs.any():
                raise column.error(
                    differs,
                    f"'{column.cells[differs].iloc[0]}' could be day first or month first. Set `date_format` to "
                    '"%d/%m/%Y" or "%m/%d/%Y" in the file\'s settings.',
                )
        dates.append(first)
    return dates


def _readings(column: Column, missing: Iterable[str]) -> dict[str, pd.Series]:
    """The column under each format that fits all its cells."""
    text = column.cells.where(column.cells.isin(column.present(missing)))
    if column.source.date_format:
        days = text
        formats = [column.source.date_format]
    else:
        days = text.astype("string").str.replace(r"[ T]\d\d?:.*", "", regex=True)
        probe = days.dropna()[:50]
        formats = [style for style in DATE_FORMATS if _as_dates(probe, style).notna().any()]
    tried = {style: _as_dates(days, style) for style in formats or DATE_FORMATS[:1]}
    failed = {style: read.isna() & text.notna() for style, read in tried.items()}
    fitting = {style: read for style, read in tried.items() if not failed[style].any()}
    if not fitting:
        bad = min(failed.values(), key=pd.Series.sum)
        raise column.error(
            bad,
            f"'{text[bad].iloc[0]}' is not a date like the others. Correct it, or set `date_format` "
            '(such as "%d/%m/%Y") in the file\'s settings.',
        )
    return fitting


def _as_dates(text: pd.Series, style: str) -> pd.Series:
    """Missing wherever a cell is not a possible date in this format."""
    dates = pd.to_datetime(text, format=style, errors="coerce")
    return dates.where(dates.dt.year.between(*YEARS))
