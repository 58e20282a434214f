"""Table 1, from summaries that a model file can carry too."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np
import pandas as pd

from ..cohort.data import Data
from ..models.records import Summary
from .words import figures, fixed, share

FEWEST_SUMMARISED = 5  # the mean and quartiles of fewer values would give patients away
Summaries = dict[str, Summary]


def table_one(data: Data, groups: dict[str, pd.DataFrame]) -> pd.DataFrame:
    """Table 1: the study's variables down the side, and one column for each group of patients."""
    decimals = decimals_for(data.cohort.values)
    columns = {titled(group, len(rows)): summarise(rows, decimals) for group, rows in groups.items()}
    return side_by_side(columns, list(data.cohort.values), data.label)


def titled(group: str, patients: int) -> str:
    return f"{group} (n={patients:,})"


def side_by_side(columns: dict[str, Summaries], names: list[str], label: Callable[..., str]) -> pd.DataFrame:
    """A group's cells are missing where it lacks a variable. A variable that every group lacks is left out."""
    blocks = []
    for name in names:
        cells = {title: _cells(summaries[name]) for title, summaries in columns.items() if name in summaries}
        block = pd.DataFrame(cells)
        block = block.sort_index(key=lambda levels: levels == "(missing)", kind="stable")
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


def summarise(values: pd.DataFrame, decimals: dict[str, int | None]) -> Summaries:
    """Each variable's counts, or its mean, standard deviation, median and quartiles."""
    return {str(name): _summary(column, decimals.get(str(name))) for name, column in values.items()}


def _summary(column: pd.Series, decimals: int | None) -> Summary:
    known = column.dropna()
    missing = len(column) - len(known)
    if column.dtype == "category":
        return Summary(missing, counts={str(level): int(n) for level, n in known.value_counts(sort=False).items()})
    if len(known) < FEWEST_SUMMARISED:
        return Summary(missing, decimals=decimals)
    numbers = [known.mean(), known.std(), *known.quantile([0.5, 0.25, 0.75])]
    if decimals is None:
        return Summary(missing, numbers=[float(f"{number:.3g}") for number in numbers])
    return Summary(missing, numbers=[round(float(number), decimals) for number in numbers], decimals=decimals)


def _cells(summary: Summary) -> dict[str, str]:
    cells = {"Mean ± SD": "too few", "Median (quartiles)": "too few"}
    if summary.counts is not None:
        cells = {level: share(n, sum(summary.counts.values())) for level, n in summary.counts.items()}
    elif summary.numbers:
        mean, sd, median, lower, upper = (_shown(number, summary.decimals) for number in summary.numbers)
        cells = {"Mean ± SD": f"{mean} ± {sd}", "Median (quartiles)": f"{median} ({lower} to {upper})"}
    return cells | {"(missing)": f"{summary.missing:,}"}


def _shown(number: float, decimals: int | None) -> str:
    if decimals is None:
        return figures(number)
    return fixed(number, decimals)
