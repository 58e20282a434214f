"""The table of the numbers at risk, fitted under a figure of curves."""

import pandas as pd
from matplotlib.axes import Axes

from ...disclosure import rule
from ..show import wrap

INSTANT = 1e-9  # years, so that rounding cannot put someone who reached a tick just short of it
DROP = 22  # points from the time axis down to the table
TEXT_SIZE = 7.5


def add_numbers_at_risk(ax: Axes, years: dict[str, pd.Series]) -> None:
    """Under each tick, show how many of each group were followed for at least that long, as R does."""
    earliest, latest = ax.get_xlim()
    ticks = [tick for tick in ax.get_xticks() if earliest <= tick <= latest]
    first, *later = [_counts_at(tick, years) for tick in ticks]

    width = max(map(len, first))
    named = [f"{wrap(level, 22, 1)}   {count:>{width}}" for level, count in zip(years, first)]
    columns = ["\n".join(["At risk", *named])]
    columns += ["\n".join(["", *counts]) for counts in later]

    # The columns are the labels of a second time axis, so that the layout leaves room for them.
    table = ax.secondary_xaxis("bottom")
    table.spines["bottom"].set(position=("outward", DROP), visible=False)
    table.tick_params(length=0)
    table.set_xticks(ticks, columns, size=TEXT_SIZE, linespacing=1.4, multialignment="right")
    table.get_xticklabels()[0].set_horizontalalignment("right")


def _counts_at(tick: float, years: dict[str, pd.Series]) -> list[str]:
    """Each group's number at risk, as it may be shown."""
    counts = [int((times + INSTANT > tick).sum()) for times in years.values()]
    if rule().applies:
        return [rule().roughly(count).removeprefix("about ") for count in counts]
    return [str(count) for count in counts]
