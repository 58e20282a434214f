"""The account of what the imputer filled in."""

import pandas as pd
from matplotlib.figure import Figure

from ...cohort.data import Data
from ...disclosure import rule
from ...models.midas import MidasImputer
from .. import histograms, plots
from ..show import panels
from ..words import count

BACKENDS = {"midas": "MIDAS", "midaspy": "MIDASpy"}
FEWEST_GAPS = 3
MOST_PANELS = 12


def training_sentence(midas: MidasImputer) -> str:
    """How the network was trained and used."""
    return f"{BACKENDS[midas.backend]} trained for {count(midas.epochs, 'epoch')}, and {midas.draws} draws were merged."


def filled_sentence(gaps: pd.Series) -> str:
    """How much was filled, given the number of gaps in each predictor that has any."""
    if gaps.empty:
        return "The training set is complete, so it had nothing to fill there."
    if rule().applies:
        return f"It filled the gaps in {count(len(gaps), 'predictor')}."
    return f"It filled {count(gaps.sum(), 'training cell')} in {count(len(gaps), 'predictor')}."


def worth_drawing(gaps: pd.Series, patients: int) -> list[str]:
    """The first predictors that have some observed values, and enough imputed ones to compare with them."""
    comparable = gaps[(gaps >= FEWEST_GAPS) & (gaps < patients)]
    return list(comparable.index[:MOST_PANELS])


def imputed_figure(data: Data, observed: pd.DataFrame, imputed: pd.DataFrame) -> Figure:
    """A panel for each column, with the distribution of its observed and of its imputed values."""
    height = 1.9
    if observed.shape[1] <= 3:
        height = 2.3
    fig, axes = panels(observed.shape[1], columns=3, height=height)
    for ax, name in zip(axes, observed):
        plots.distribution(ax, {"Observed": observed[name], "Imputed": imputed[name]}, data.label(name, unit=True))
        ax.set_title(f"{ax.get_title()}\n({rule().roughly(imputed[name].count())} imputed)")
    plots.legend_below(axes[0])
    return fig


def imputed_caption(patients: int) -> str:
    """The caption of ``imputed_figure``."""
    return (
        f"Observed and imputed values in the {patients:,} training patients, for up to {MOST_PANELS} predictors with"
        f" {FEWEST_GAPS} or more gaps. Imputed values are best guesses, so they tend to gather near the centre; a shift"
        f" suggests that patients with gaps differ in other respects. {histograms.NOTE}"
    )
