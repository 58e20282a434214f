"""Showing how the clinical stage agrees with the pathological one."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from ...cohort.data import Data
from ...disclosure import WITHHELD, rule
from .. import plots
from ..show import panels
from ..words import share, tally

PER_PERIOD = 40  # patients
MOST_PERIODS = 8


def with_both_stages(data: Data, values: pd.DataFrame) -> pd.DataFrame:
    """The columns `clinical`, `pathological` and `year` of those who have both stages. It may have no rows."""
    staging = data.study.staging
    if not staging:
        return pd.DataFrame(columns=["clinical", "pathological", "year"])
    staged = pd.DataFrame({"clinical": values[staging.clinical], "pathological": values[staging.pathological]})
    staged["year"] = values[staging.year] if staging.year else float("nan")
    return staged.dropna(subset=["clinical", "pathological"])


def why_none(data: Data) -> str:
    """Why no stages are compared."""
    if data.study.staging:
        return "No patient has both stages."
    return "The study file names no pair of stages under 'staging'."


def _label(data: Data, role: str) -> str:
    return data.label(getattr(data.study.staging, role))


def crossed_table(data: Data, crossed: pd.DataFrame) -> pd.DataFrame:
    """A cross-tabulation with the clinical stage as its first column."""
    if rule().any_small(crossed):  # Table 1 has its margins, which leave even rounded cells too little room
        crossed = crossed.map(lambda _: WITHHELD)
    return crossed.rename(columns=str).rename_axis(columns=None).reset_index(names=_label(data, "clinical"))


def crossed_caption(data: Data, patients: int) -> str:
    """The caption of the cross-tabulation."""
    return (
        f"{_label(data, 'clinical')} (rows) against {_label(data, 'pathological')} (columns) in the {tally(patients)}"
        " patients who have both."
    )


def agreement(direction: pd.DataFrame) -> str:
    """How many are understaged, agree and are overstaged, from a column of truth values for each."""
    shares = {name: share(patients, len(direction)) for name, patients in direction.sum().items()}
    if rule().applies:
        shares = {name: rule().roughly(patients) for name, patients in direction.sum().items()}
    return (
        f"Of the {tally(len(direction))} patients with both, the clinical and pathological stages agree in "
        f"{shares['Agree']}; the clinical stage is lower in {shares['Understaged']} and"
        f" higher in {shares['Overstaged']}."
    )


def shares(direction: pd.DataFrame) -> dict[str, float]:
    """The share of patients in each direction."""
    return (rule().percent(direction.sum(), len(direction)) / 100).to_dict()


def periods(year: pd.Series) -> pd.Series:
    """Years in up to eight runs, with about as many patients in each as ties allow."""
    wanted = min(max(len(year) // PER_PERIOD, 2), MOST_PERIODS)
    return pd.qcut(year, wanted, duplicates="drop")


def over_time(data: Data, shares: pd.DataFrame, year: pd.Series) -> Figure:
    """The share of patients in each direction, by period."""
    fig, (ax,) = panels(height=2.7)
    patients = year.groupby(periods(year), observed=True).size().to_numpy()[:, None]
    counts = (shares.to_numpy() * patients).round()
    percent = 100 * rule().rounded(counts) / np.maximum(rule().rounded(patients), 1)
    ax.plot(np.where((counts > 0) & (percent == 0), np.nan, percent), marker="o", label=shares.columns)
    names = [_period_name(years) for _, years in year.groupby(periods(year), observed=True)]
    ax.set_xticks(range(len(names)), names)
    ax.set(xlabel=_label(data, "year"), ylabel="% of patients", ylim=(0, 100))
    plots.legend_below(ax)
    return fig


def over_time_caption(year: pd.Series) -> str:
    """The caption of the figure by period."""
    return (
        f"Agreement between the two stages over time, in {tally(year.count())} patients. Periods are cut at quantiles."
    )


def _period_name(years: pd.Series) -> str:
    span = f"{years.min():g}"
    if years.max() > years.min():
        span += f"–{years.max():g}"
    return f"{span}\nn = {rule().roughly(len(years))}"
