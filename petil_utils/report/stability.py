"""Figures and sentences on how much PETIL's results move from one refit to the next."""

import pandas as pd
from matplotlib.figure import Figure

from ..analysis import Analysis
from . import plots
from .names import colour, model_name, model_title
from .show import panels
from .words import fixed, some_of


def selection_figure(analysis: Analysis, selected: pd.DataFrame, on_the_split: list[str]) -> tuple[Figure, str]:
    """``selected`` is (refit, predictor)."""
    frequency = selected.mean().sort_values(ascending=False, kind="stable")
    ever = frequency[frequency > 0]
    frequency = ever[:20]
    fig, (ax,) = panels(height=1 + 0.19 * len(frequency))
    labels = [analysis.label(name) for name in frequency.index]
    plots.bars(ax, 100 * frequency, labels, marked=frequency.index.isin(on_the_split))
    ax.set(xlabel="Refits in which it was selected (%)", xlim=(0, 100))
    caption = (
        f"How often PETIL selected a predictor in {len(selected)} refits, for"
        f" {some_of(len(frequency), len(ever), 'predictor')} that it ever selected. Those selected on the single"
        " training set are dark."
    )
    return fig, caption


def stability_figure(
    analysis: Analysis, aucs: pd.DataFrame, this_split: float, movement: pd.DataFrame
) -> tuple[Figure, str]:
    """``aucs`` is (split, model), and ``movement`` (patient, model)."""
    fig, (left, right) = panels(2, height=1.2 + 0.3 * aucs.shape[1], sharey=True)
    for row, model in enumerate(aucs):
        left.plot(aucs[model], [row] * len(aucs), "o", alpha=0.45, color=colour(analysis, model))
    left.plot(this_split, aucs.columns.get_loc("petil"), "D", color="0.1")
    left.axvline(0.5, **plots.GUIDE)
    left.set_xlabel("AUC on a single test set")
    in_points = {model_title(analysis, model): 100 * movement[model] for model in aucs}
    plots.boxes(right, in_points, [colour(analysis, model) for model in aucs])
    right.set_xlabel("SD of a patient's risk (points)")
    caption = (
        f"Variation between refits. Left: the AUC on each of {len(aucs)} random splits; the diamond is the split that"
        " gave the single test set. Right: how far each patient's held-out risk moves; boxes are quartiles over"
        " patients, and whiskers the 5th and 95th percentiles."
    )
    return fig, caption


def movement_sentences(analysis: Analysis, aucs: pd.DataFrame, movement: pd.DataFrame) -> list[str]:
    """The reading of ``stability_figure``. If another model is steadier than PETIL's, the steadiest gives the scale."""
    typical = 100 * movement[list(aucs)].median()
    steadiest = typical.idxmin()
    petil = aucs["petil"]
    sentences = [
        f"Depending on the split, PETIL's test AUC ran from {fixed(petil.min())} to {fixed(petil.max())}.",
        f"Between refits, the median patient's risk had an SD of {fixed(typical['petil'], 1)} percentage points.",
    ]
    if steadiest != "petil":
        sentences.append(f"With {model_name(analysis, steadiest)}, it was {fixed(typical[steadiest], 1)}.")
    return sentences
