"""Table 1, from summaries that a model file can carry too."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
import pandas as pd

from ..cohort.data import Data
from ..disclosure import MISSING, WITHHELD, rule
from ..models.records import Summary
from .words import figures, fixed, tally, with_percent

FEWEST_SUMMARISED = 5  # the mean and quartiles of fewer values would give patients away
Summaries = dict[str, Summary]


def table_one(data: Data, groups: dict[str, pd.DataFrame], divided_by: str | None = None) -> pd.DataFrame:
    """Table 1: the study's variables down the side, and one column for each group of patients.

    The groups are whole cohorts, or else the development patients as they are ``divided_by`` an outcome.
    """
    decimals = decimals_for(data.cohort.values)
    hidden = None
    if divided_by:
        hidden = {
            str(name): rule().hidden_for(column, data.cohort, divided_by) for name, column in data.cohort.values.items()
        }
    columns = {titled(group, len(rows)): summarise(rows, decimals, hidden) for group, rows in groups.items()}
    if divided_by and rule().is_partial(divided_by):  # the columns would add up to Table 1 less those who lack it
        without = next(iter(columns))
        columns[without] = {name: replace(each, is_rough=True) for name, each in columns[without].items()}
    return side_by_side(columns, list(data.cohort.values), data.label)


def titled(group: str, patients: int) -> str:
    return f"{group} (n={tally(patients)})".replace("=<", "<").replace("=about", " about")


def side_by_side(columns: dict[str, Summaries], names: list[str], label: Callable[..., str]) -> pd.DataFrame:
    """A group's cells are missing where it lacks a variable. A variable that every group lacks is left out."""
    blocks = []
    for name in names:
        cells = {title: _cells(summaries[name]) for title, summaries in columns.items() if name in summaries}
        block = pd.DataFrame(cells)
        block = block.sort_index(key=lambda levels: levels == MISSING, kind="stable")
        nobody = block.isin(["0", "0 (0.0%)"]).all(axis="columns")
        block = block[~nobody].reset_index(names="Level or summary")
        if len(block):
            block["Variable"] = ""
            block.loc[0, "Variable"] = label(name, unit=True)
            blocks.append(block)
    header = ["Variable", "Level or summary", *columns]
    if not blocks:
        return pd.DataFrame(columns=header)
    return pd.concat(blocks, ignore_index=True).reindex(columns=header)


def decimals_for(values: pd.DataFrame) -> dict[str, int | None]:
    """As many decimals as suit each number's standard deviation. The largest get three significant figures."""
    return {str(name): _decimals(spread) for name, spread in values.select_dtypes("number").std().items()}


def _decimals(spread: float) -> int | None:
    if spread > 1e4:
        return None
    if spread >= 100:
        return 0
    if 0 < spread < 1:
        return 1 - int(np.floor(np.log10(spread)))
    return 1


def summarise(
    values: pd.DataFrame, decimals: dict[str, int | None], hidden: dict[str, set[str]] | None = None
) -> Summaries:
    """Each variable's counts, or its mean, standard deviation, median and quartiles."""
    summaries = {}
    for name in values:
        withheld = hidden[name] if hidden else rule().hidden_levels(values[name])
        summaries[name] = _summary(values[name], decimals.get(name), withheld)
    return summaries


def _summary(column: pd.Series, decimals: int | None, hidden: set[str]) -> Summary:
    values = column.dropna()
    summary = Summary(missing=len(column) - len(values), known=len(values), decimals=decimals)
    if MISSING in hidden:
        summary.missing = None
    if MISSING in hidden or not rule().is_exact(len(column)):
        summary.known = None
    if column.dtype == "category":
        counts = values.value_counts(sort=False)
        summary.counts = {str(level): None if level in hidden else int(n) for level, n in counts.items()}
    elif len(values) >= max(FEWEST_SUMMARISED, rule().least):
        numbers = [values.mean(), values.std(), *values.quantile([0.5, 0.25, 0.75])]
        summary.numbers = [_rounded(number, decimals) for number in numbers]
    return summary


def _rounded(number: float, decimals: int | None) -> float:
    if decimals is None:
        return float(f"{number:.3g}")
    return round(float(number), decimals)


def _cells(summary: Summary) -> dict[str, str]:
    cells = {"Mean ± SD": "too few", "Median (quartiles)": "too few"}
    if summary.counts is not None:
        cells = {level: _count(summary, n, summary.known) for level, n in summary.counts.items()}
    elif summary.numbers:
        mean, sd, median, lower, upper = (_shown(number, summary.decimals) for number in summary.numbers)
        cells = {"Mean ± SD": f"{mean} ± {sd}", "Median (quartiles)": f"{median} ({lower} to {upper})"}
    return cells | {MISSING: _count(summary, summary.missing)}


def _count(summary: Summary, n: int | None, among: int | None = None) -> str:
    if n is None:
        return WITHHELD
    if summary.is_rough:
        return rule().roughly(n)
    return f"{n:,}" if among is None else with_percent(n, among)


def _shown(number: float, decimals: int | None) -> str:
    if decimals is None:
        return figures(number)
    return fixed(number, decimals)
