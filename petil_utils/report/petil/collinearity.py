"""The figures and sentences of the collinearity filter."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
import seaborn as sns
from matplotlib.figure import Figure

from ...models.collinearity import INFORMATION_ROWS, CollinearityFilter, first_member_loses
from ...stats.association import is_nominal, level_counts
from .. import plots
from ..show import panels, wrap
from ..words import count, fixed, listing, some_of

MOST_RANKED = 25
PAIRS_CAPTION = (
    "Collinear pairs in the order in which they were settled, with each member's mutual information (mean ± SD) in"
    " brackets. The member with less information goes, or in a close call the one that is in more pairs. A pair that"
    " has already lost a member loses nothing more."
)


def most_correlated(correlation: pd.DataFrame, most: int) -> pd.DataFrame:
    """The part of a correlation matrix for the predictors that come closest to another, in their own order."""
    diagonal = np.eye(len(correlation), dtype=bool)
    closest = correlation.abs().mask(diagonal, 0).max().round(10)
    shown = correlation.columns.isin(closest.nlargest(most).index)
    return correlation.loc[shown, shown]


def correlation_figure(correlation: pd.DataFrame, threshold: float, label: Callable[[str], str]) -> Figure:
    """The lower triangle of a correlation matrix, with a box round each cell that reaches the threshold."""
    fig, (ax,) = panels(height=min(7.0, 2.5 + 0.26 * len(correlation)))
    names = [wrap(label(name), 28, 1) for name in correlation]
    sns.heatmap(
        correlation.round(2) + 0.0,  # adding zero turns -0.00 into 0.00
        ax=ax,
        mask=np.triu(np.ones(correlation.shape, dtype=bool), 1),
        cmap="vlag",
        vmin=-1,
        vmax=1,
        annot=len(correlation) <= 16,
        fmt=".2f",
        annot_kws={"size": 6},
        xticklabels=names,
        yticklabels=names,
        cbar_kws={"label": "Correlation", "shrink": 0.6},
    )
    for row, column in np.argwhere(np.tril(correlation.abs() >= threshold, -1)):
        corners_x = column + np.array([0, 1, 1, 0])
        corners_y = row + np.array([0, 0, 1, 1])
        ax.fill(corners_x, corners_y, fill=False, edgecolor="black", lw=1.3)
    return fig


def correlation_caption(fitted: CollinearityFilter, shown: pd.DataFrame) -> str:
    """The caption of ``correlation_figure``, given the training set's columns that it shows."""
    total = len(fitted.correlation_)
    text = f"Correlations among {some_of(shown.shape[1], total, 'predictor')} in {len(shown):,} training patients."
    if shown.shape[1] < total:
        text += " Those shown come closest to another predictor."
    if is_nominal(shown).any():
        text += " For an unordered category the cell holds the correlation ratio or Cramér's V."
    return f"{text} Boxes mark an absolute value of {fitted.threshold:g} or more."


def information_figure(information: pd.DataFrame, dropped: list[str], label: Callable[[str], str]) -> Figure:
    """The most informative predictors, from a table with a row for each fold. Those dropped are marked."""
    top = information.mean().round(10).nlargest(MOST_RANKED).index
    fig, (ax,) = panels(height=1 + 0.19 * len(top))
    names = [label(name) for name in top]
    plots.bars(ax, information[top].mean(), names, spread=information[top].std(), marked=top.isin(dropped))
    ax.set(xlabel=f"Mutual information with {label('outcome')} (nats)", xlim=(0, None))
    return fig


def estimators(X: pd.DataFrame) -> str:
    """How mutual information is estimated for these columns."""
    categories = int(np.count_nonzero(level_counts(X)))
    numbers = X.shape[1] - categories
    if not categories:
        return "It is estimated from nearest neighbours, with every predictor taken as a number."
    if not numbers:
        return "It is counted, since every predictor is a category."
    return (
        f"It is counted for {count(categories, 'categorical predictor')}, and estimated from nearest neighbours for"
        f" {count(numbers, 'numeric one')}."
    )


def information_caption(information: pd.DataFrame, X: pd.DataFrame) -> str:
    """The caption of ``information_figure``, given the training set's predictors."""
    predictors = some_of(MOST_RANKED, X.shape[1], "predictor")
    patients = f"{len(X):,} training patients"
    if len(X) > INFORMATION_ROWS:
        patients = f"a sample of about {INFORMATION_ROWS:,} of the {patients}"
    return (
        f"Mutual information with the outcome for {predictors}, highest first, in {patients}. {estimators(X)} Bars"
        f" give the mean and standard deviation of {len(information)} estimates, each without one fold. Any predictor"
        " that is dropped is dark."
    )


def weaker_members(fitted: CollinearityFilter) -> list[str]:
    """What the paper's rule would drop: of every pair, the member with less mutual information, or else the later."""
    information = fitted.mutual_information_.mean()
    weaker = []
    for first, second in zip(fitted.pairs_["first"], fitted.pairs_["second"]):
        if information[first] < information[second] - 1e-10:
            weaker.append(first)
        else:
            weaker.append(second)
    return list(dict.fromkeys(weaker))


def with_information(name: str, information: pd.DataFrame, label: Callable[[str], str]) -> str:
    """A predictor's label, followed by the mean and standard deviation of its mutual information."""
    return f"{label(name)} ({fixed(information[name].mean(), 3)} ± {fixed(information[name].std(), 3)})"


def pairs_table(fitted: CollinearityFilter, label: Callable[[str], str]) -> pd.DataFrame:
    """The pairs in the order in which they were settled, each with what it lost and why."""
    information = fitted.mutual_information_
    described = {name: with_information(name, information, label) for name in information}
    rows = []
    unsettled = fitted.pairs_
    for name in fitted.dropped_:
        pair_count = pd.concat([unsettled["first"], unsettled["second"]]).value_counts()
        own = list(unsettled[unsettled["dropped"] == name].itertuples(index=False))
        deciding = next(pair for pair in own if _loser(pair, information, pair_count) == name)
        own.remove(deciding)
        outcomes = [(deciding, label(name), _why_dropped(deciding, information, pair_count))]
        outcomes += [(pair, "Nothing more", f"{label(name)} has already gone.") for pair in own]
        for pair, dropped, why in outcomes:
            rows.append((described[pair.first], described[pair.second], fixed(pair.r, 3), dropped, why))
        unsettled = unsettled[unsettled["dropped"] != name]
    return pd.DataFrame(rows, columns=["Predictor", "Collinear with", "Correlation", "Dropped", "Why"])


def _loser(pair: Any, information: pd.DataFrame, pair_count: pd.Series) -> str:
    """The member that the filter's rule marks, while each predictor is in so many unsettled pairs."""
    lead = information[pair.first] - information[pair.second]
    if first_member_loses(lead.to_numpy(), pair_count[pair.first], pair_count[pair.second]):
        return pair.first
    return pair.second


def _why_dropped(pair: Any, information: pd.DataFrame, pair_count: pd.Series) -> str:
    (partner,) = {pair.first, pair.second} - {pair.dropped}
    lead = information[pair.dropped] - information[partner]
    if lead.mean() < -1e-10:
        return "It has less information."
    if pair_count[pair.dropped] > pair_count[partner]:
        return (
            f"A close call (a difference of {fixed(lead.mean(), 3)} ± {fixed(lead.std(), 3)}), and it is in more"
            f" pairs: {pair_count[pair.dropped]} against {pair_count[partner]}."
        )
    return "The two have equal information, and it is the later column."


def verdict(fitted: CollinearityFilter, label: Callable[[str], str]) -> str:
    """What was dropped, and how many predictors are left."""
    if not fitted.dropped_:
        return f"No pair is correlated at {fitted.threshold:g} or more, so nothing is dropped."
    return f"Dropping {listing(map(label, fitted.dropped_))} leaves {count(len(fitted.kept_), 'predictor')}."
