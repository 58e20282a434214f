"""The figures and table of forward selection."""

from collections.abc import Callable

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from ...cohort.data import Data
from ...models.selection import ForwardSelector
from .. import histograms, plots
from ..show import panels
from ..words import count, fixed, some_of, tally

MOST_RANKED = 25
MOST_PANELS = 12


def importance_figure(importances: pd.DataFrame, selected: list[str], label: Callable[[str], str]) -> Figure:
    """The top of the ranking, from a table with a row for each fold. The selected predictors are marked."""
    top = importances.iloc[:, :MOST_RANKED]
    fig, (ax,) = panels(height=1 + 0.19 * top.shape[1])
    plots.bars(ax, top.mean(), [label(name) for name in top], spread=top.std(), marked=top.columns.isin(selected))
    ax.set_xlabel("Importance")
    return fig


def importance_caption(selector: ForwardSelector, patients: int) -> str:
    """The caption of ``importance_figure``."""
    folds, ranked = selector.importances_.shape
    return (
        f"Forest importance of {some_of(MOST_RANKED, ranked, 'predictor')}, highest first, in {patients:,} training"
        f" patients: the mean and standard deviation over {folds} folds, each with {selector.n_estimators} trees."
        " Dark bars are the predictors selected."
    )


def accuracy_figure(means: pd.DataFrame, sds: pd.DataFrame, stop: int, majority: float) -> Figure:
    """Accuracy against the number of predictors, with a line and a band for each column of ``means``."""
    fig, (ax,) = panels()
    for name, mean in means.items():
        low = (mean - sds[name]).clip(lower=0)
        high = (mean + sds[name]).clip(upper=1)
        plots.band(ax, means.index, mean, low, high, marker="o", label=name)
    ax.axhline(majority, label="Always the commoner outcome", **plots.GUIDE)
    ax.axvline(stop, color="0.2", lw=0.8, label="Stopping point")
    ax.set(xlabel="Predictors included, in rank order", ylabel="Held-out accuracy", xticks=means.index)
    plots.legend_below(ax)
    return fig


def accuracy_caption(patients: int, folds: int) -> str:
    """The caption of ``accuracy_figure``."""
    return (
        f"Accuracy as predictors are added ({patients:,} training patients, {folds} folds). Lines are means. Bands"
        " are one standard deviation over the folds, which overlap, and are not confidence intervals."
    )


def steps_table(selector: ForwardSelector, means: pd.DataFrame, label: Callable[[str], str]) -> pd.DataFrame:
    """The predictors in rank order, up to three past the stop, with the mean accuracies once each is added."""
    stop = len(selector.selected_)
    shown = means.head(min(stop + 3, MOST_RANKED))
    importance = selector.importances_.mean().head(len(shown))
    rows = shown.map(lambda accuracy: fixed(accuracy, 4))
    rows.insert(0, "Predictor added", [label(name) for name in importance.index])
    rows.insert(1, "Importance", [fixed(value, 4) for value in importance])
    rows["Selected"] = np.where(rows.index <= stop, "Yes", "No")
    return rows.reset_index(names="Rank")


def steps_caption(selector: ForwardSelector) -> str:
    """The caption of ``steps_table``."""
    gain = f"less than {selector.min_gain:g} in the running maximum"
    if len(selector.selected_) == selector.importances_.shape[1]:
        return f"The first steps of the selection. No step gains {gain}, so every predictor is kept."
    return f"The first steps of the selection. It stops before the first gain of {gain}."


def sets_figure(data: Data, training: pd.DataFrame, test: pd.DataFrame) -> Figure:
    """A panel for each of the first columns, with its distribution in the training and in the test set."""
    shown = training.columns[:MOST_PANELS]
    height = 2.0
    if len(shown) <= 3:
        height = 2.4
    fig, axes = panels(len(shown), columns=3, height=height)
    for ax, name in zip(axes, shown):
        plots.distribution(ax, {"Training": training[name], "Test": test[name]}, data.label(name, unit=True))
    plots.legend_below(axes[0])
    return fig


def sets_caption(selected: int, training: int, test: int) -> str:
    """The caption of ``sets_figure``, given the number of predictors and the size of each set."""
    predictors = f"The {count(selected, 'selected predictor')}"
    if selected > MOST_PANELS:
        predictors = f"The first {MOST_PANELS} of the {selected} selected predictors"
    return (
        f"{predictors} in {training:,} training and {tally(test)} test patients, with any gaps "
        f"filled. {histograms.NOTE}"
    )
