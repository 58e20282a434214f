"""The figures and sentences of the collinearity filter."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np
import pandas as pd
import seaborn as sns
from matplotlib.figure import Figure

from ...models.collinearity import CollinearityFilter
from .. import plots
from ..show import panels, wrap
from ..words import count, fixed, listing, some_of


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


def correlation_caption(fitted: CollinearityFilter, shown: int, patients: int) -> str:
    """The caption of ``correlation_figure``."""
    return (
        f"Correlations among {some_of(shown, len(fitted.correlation_), 'predictor')} in the imputed training set"
        f" ({patients:,} patients). Boxes mark an absolute value of {fitted.threshold:g} or more."
    )


def information_figure(information: pd.DataFrame, dropped: list[str], label: Callable[[str], str]) -> Figure:
    """The most informative predictors, from a table with a row for each fold. Those dropped are marked."""
    top = information.mean().round(10).nlargest(25).index
    fig, (ax,) = panels(height=1 + 0.19 * len(top))
    names = [label(name) for name in top]
    plots.bars(ax, information[top].mean(), names, spread=information[top].std(), marked=top.isin(dropped))
    ax.set(xlabel=f"Mutual information with {label('outcome')} (nats)", xlim=(0, None))
    return fig


def information_caption(folds: int, patients: int) -> str:
    """The caption of ``information_figure``."""
    return (
        f"Mutual information with the outcome in {patients:,} training patients: the mean and standard deviation over"
        f" {folds} folds. Orange marks a predictor that is dropped."
    )


def with_information(name: str, information: pd.DataFrame, label: Callable[[str], str]) -> str:
    """A predictor's label, followed by the mean and standard deviation of its mutual information."""
    return f"{label(name)} ({fixed(information[name].mean(), 3)} ± {fixed(information[name].std(), 3)})"


def verdict(fitted: CollinearityFilter, label: Callable[[str], str]) -> str:
    """What was dropped, and how many predictors are left."""
    if not fitted.dropped_:
        return f"No pair is correlated at {fitted.threshold:g} or more, so nothing is dropped."
    return f"Dropping {listing(map(label, fitted.dropped_))} leaves {count(len(fitted.kept_), 'predictor')}."
