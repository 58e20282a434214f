"""lifelines' table of the numbers at risk, fitted under a figure of curves."""

from __future__ import annotations

import re

import pandas as pd
from lifelines import KaplanMeierFitter
from lifelines.plotting import add_at_risk_counts
from matplotlib.axes import Axes

from ...disclosure import rule
from ..show import wrap

INSTANT = 1e-9  # years
DROP = 22  # points from the time axis down to the table
TEXT_SIZE = 7.5


def add_numbers_at_risk(ax: Axes, years: dict[str, pd.Series]) -> None:
    """Under each tick, show how many of each group were followed for at least that long, as R does."""
    # lifelines counts those followed beyond a tick, which is nobody where follow-up was cut there. Its option
    # to count from the start of the period takes in patients who left before the tick. So times move instead.
    fitters = [KaplanMeierFitter().fit(times + INSTANT) for times in years.values()]
    labels = [_literal(wrap(level, 22, 1)) for level in years]
    add_at_risk_counts(*fitters, labels=labels, rows_to_show=["At risk"], ax=ax, fig=ax.figure)
    _arrange(ax.figure.axes[-1])


def _arrange(counts: Axes) -> None:
    """Hold the table a fixed distance under the curves, with each column under its tick and the names to the left."""
    counts.spines["bottom"].set_position(("outward", DROP))
    columns = counts.get_xticklabels()
    if rule().applies:
        counts.set_xticks(counts.get_xticks(), [_rounded(column.get_text()) for column in columns])
    for column in columns:
        column.set(size=TEXT_SIZE, linespacing=1.4, horizontalalignment="center", multialignment="right")
    columns[0].set_horizontalalignment("right")


def _rounded(column: str) -> str:
    """A column of the table, each of whose lines ends with a count."""

    def rounded(found: re.Match[str]) -> str:
        return rule().roughly(int(found[0])).removeprefix("about ")

    return re.sub(r"(?m)\d+(?= *$)", rounded, column)


def _literal(label: str) -> str:
    """lifelines passes its labels through ``str.format``, where a brace would begin a field."""
    return label.replace("{", "{{").replace("}", "}}")
