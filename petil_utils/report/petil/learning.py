"""The figure, tables and reading of the learning curves and the sample size."""

from __future__ import annotations

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from .. import plots
from ..show import panels
from ..words import count, fixed

GAIN = "Gain from the second half of the patients"
STILL_RISING = 0.02  # the gain in accuracy above which a curve is said to rise


def curves_figure(means: pd.DataFrame, sds: pd.DataFrame, majority: float) -> Figure:
    """A panel for each classifier. Both tables are indexed by classifier and by the tenths of patients used."""
    classifiers = means.index.unique("classifier")
    fig, axes = panels(len(classifiers), height=2.3, sharex=True, sharey=True)
    for ax, name in zip(axes, classifiers):
        patients = means.loc[name, "patients"]
        for part in ("Training", "Held out"):
            mean = means.loc[name, part]
            sd = sds.loc[name, part]
            plots.band(ax, patients, mean, mean - sd, (mean + sd).clip(upper=1), marker="o", ms=3, label=part)
        ax.axhline(majority, label="Always the commoner outcome", **plots.GUIDE)
        ax.set(title=name, xlabel="Patients trained on", ylabel="Accuracy")
        ax.label_outer()
    plots.legend_below(axes[0])
    return fig


def curves_caption(patients: int, folds: int) -> str:
    """The caption of ``curves_figure``."""
    return (
        f"Learning curves on {patients:,} training patients. Lines are means over {folds} stratified folds, and"
        " bands one standard deviation. Imputation and the collinearity filter were fitted once, on the whole training"
        " set."
    )


def summary_table(summary: pd.DataFrame) -> pd.DataFrame:
    """The end of each classifier's curve, as text."""
    return summary.map(fixed).rename(columns={"Gain": GAIN}).reset_index(names="Classifier")


def verdict(summary: pd.DataFrame, majority: float) -> list[str]:
    """Which classifier leads, whether that means anything, and whether more patients would help it."""
    accuracy = summary["Held out"]
    spread = summary["SD over folds"]
    best = accuracy.idxmax()
    sentences = [
        f"The highest held-out accuracy is {fixed(accuracy[best])} ({best}), against {fixed(majority)} for always"
        " guessing the commoner outcome."
    ]
    if accuracy[best] - majority < spread[best]:
        sentences.append("That margin is within the variation between folds.")
    if np.ptp(accuracy) < spread.mean():
        sentences.append("The four classifiers differ by less than that variation, so these curves cannot rank them.")
    if summary.loc[best, "Gain"] > STILL_RISING:
        sentences.append("The leader's curve is still rising, so more patients should help.")
    else:
        sentences.append("The leader gained little from the second half of the patients.")
    return sentences


def size_table(sizes: dict[str, int], available: int) -> pd.DataFrame:
    """The patients that each of Riley's criteria asks for, and whether there are so many."""
    rows = []
    for criterion, needed in sizes.items():
        met = "Yes" if available >= needed else "No"
        rows.append((criterion, f"{needed:,}", f"{available:,}", met))
    return pd.DataFrame(rows, columns=["Criterion", "Patients needed", "Patients available", "Met"])


def size_caption(parameters: int, prevalence: float) -> str:
    """The caption of ``size_table``."""
    return (
        f"Riley's minimum sample size for {count(parameters, 'parameter')} and a prevalence of"
        f" {prevalence:.0%}. The available patients are the training and test sets together."
    )
