"""The figures and tables of the search for the SVM's C and gamma."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import QuadMesh
from matplotlib.figure import Figure
from matplotlib.ticker import FormatStrFormatter, NullFormatter

from ...models.folds import subsample
from ...models.svm import SVMGridSearch
from ...models.threshold import MCCThreshold
from ...protocol import Protocol
from ..show import panels
from ..words import figures, fixed, listing
from .threshold import kind_of_margins

RULES = {"holdout": "Best held-out accuracy", "gap": "Smallest gap"}
SCALERS = {"standard": "Standardised", "maxabs": "Divided by the largest"}


def _heat_map(ax: Axes, search: SVMGridSearch, accuracy: np.ndarray, **limits: Any) -> QuadMesh:
    """Accuracy over a search's grid, with a circle at its choice."""
    image = ax.pcolormesh(
        search.Cs_, search.gammas_, accuracy.T, cmap="viridis", shading="nearest", rasterized=True, **limits
    )
    if search.Cs is None:  # the default grid, which is logarithmic
        ax.set(xscale="log", yscale="log", xlim=search.Cs_[[0, -1]], ylim=search.gammas_[[0, -1]])
        for axis in (ax.xaxis, ax.yaxis):
            axis.set(major_formatter=FormatStrFormatter("%g"), minor_formatter=NullFormatter())
    chosen = search.best_params_
    ax.plot(chosen["C"], chosen["gamma"], "o", mfc="white", mec="red", ms=6, mew=1.3, clip_on=False)
    ax.set(xlabel="C", ylabel="gamma")
    return image


def grid_figure(search: SVMGridSearch, accuracies: dict[str, np.ndarray]) -> Figure:
    """A heat map for each (C, gamma) matrix, on its own colour scale."""
    fig, axes = panels(len(accuracies), height=2.8)
    for ax, (title, accuracy) in zip(axes, accuracies.items()):
        fig.colorbar(_heat_map(ax, search, accuracy))
        ax.set_title(title)
    return fig


def grid_caption(search: SVMGridSearch, y: np.ndarray) -> str:
    """The caption of ``grid_figure``. It counts the patients searched, who in a large cohort are a sample."""
    searched = len(subsample(y, search.max_rows))
    return (
        f"Accuracy over {len(search.Cs_)} values of C and {len(search.gammas_)} of gamma, in cross-validation of"
        f" {searched:,} training patients. The circle is the choice. The two panels have their own colour scales."
    )


def by_folds_figure(searches: dict[int, SVMGridSearch]) -> Figure:
    """Held-out accuracy for each number of folds, on one colour scale."""
    grids = [search.holdout_accuracy_ for search in searches.values()]
    fig, axes = panels(len(searches), columns=3, height=1.9, sharex=True, sharey=True)
    for ax, (folds, search) in zip(axes, searches.items()):
        image = _heat_map(ax, search, search.holdout_accuracy_, vmin=np.min(grids), vmax=np.max(grids))
        ax.set_title(f"{folds} folds")
        ax.label_outer()
    fig.colorbar(image, ax=axes, label="Held-out accuracy", shrink=0.6)
    return fig


def cell_text(search: SVMGridSearch, cell: tuple[int, int]) -> str:
    """A position in the grid, written as "C, gamma (held-out accuracy)"."""
    row, column = cell
    accuracy = search.holdout_accuracy_[cell]
    return f"{figures(search.Cs_[row])}, {figures(search.gammas_[column])} ({fixed(accuracy, 3)})"


def by_folds_caption(model: MCCThreshold, protocol: Protocol) -> str:
    """The caption of the table of both rules' choices, given the model that the study uses."""
    return (
        f"C, gamma (held-out accuracy) under both rules. The MCC is on {kind_of_margins(model)} margins, for this"
        f" study's rule: {RULES[protocol.choice].lower()}. The study uses {model.estimator_.n_splits_} folds."
    )


def papers_folds(models: dict[int, MCCThreshold]) -> str:
    """Which numbers of folds the paper's rule would keep."""
    merits = {}
    for folds, model in models.items():
        merits[folds] = (round(model.mcc_, 10), -model.estimator_.best_params_["C"])
    best = [folds for folds, merit in merits.items() if merit == max(merits.values())]
    rule = (
        "The paper's rule keeps the search with the highest MCC, and then the lowest C; the paper itself kept 5 folds."
    )
    if len(best) > 1:
        return f"{rule} On this run's unrounded figures there is a tie between {listing(best)} folds."
    return f"{rule} On this run's unrounded figures it would keep {best[0]} folds."


def one_class_sentence(search: SVMGridSearch) -> str:
    """What to say if the search had no model to choose that tells patients apart. Empty if it had."""
    if not search.constant_.all():
        return ""
    return "Every model in the grid gives all its training patients one class, so this one does too."


def scalers_table(models: dict[str, MCCThreshold], protocol: Protocol) -> pd.DataFrame:
    """What the search chose under each scaling, and which scaling the study uses."""
    rows = []
    for scaler, model in models.items():
        search = model.estimator_
        chosen = cell_text(search, search.choose(protocol.choice))
        used = "Yes" if scaler == protocol.scaler else "No"
        rows.append((SCALERS[scaler], chosen, fixed(model.mcc_, 3), used))
    return pd.DataFrame(rows, columns=["Scaling", "C, gamma (held-out accuracy)", "MCC", "Used"])
