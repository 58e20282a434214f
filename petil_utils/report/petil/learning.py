"""The figure, tables and reading of the learning curves and the sample size."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from .. import plots
from ..show import panels
from ..words import count, fixed, listing, tally

GAIN = "Gain from the second half of the patients"
WORTH_MORE = 0.02  # the gain in accuracy above which more patients are said to have helped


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


def curves_caption(used: int, training: int, folds: int) -> str:
    """The caption of ``curves_figure``. In a large cohort the patients ``used`` are a sample of the training set."""
    patients = f"{training:,} training patients"
    if used < training:
        patients = f"a sample of {used:,} of the {patients}"
    return (
        f"Learning curves on {patients}. Lines are means over {folds} stratified folds. Bands are one standard"
        " deviation over those folds, which overlap, and are not confidence intervals. The earlier steps were fitted"
        " once, on the whole training set."
    )


def summary_table(summary: pd.DataFrame) -> pd.DataFrame:
    """The end of each classifier's curve, as text."""
    return summary.map(fixed).rename(columns={"Gain": GAIN}).reset_index(names="Classifier")


def verdict(summary: pd.DataFrame, majority: float) -> list[str]:
    """Which classifier leads, whether that means anything, and whether more patients would help it."""
    accuracy = summary["Held out"]
    spread = summary["SD over folds"]
    leaders = accuracy.index[accuracy == accuracy.max()]
    best = leaders[0]
    sentences = [
        f"At the end of the curves, the highest held-out accuracy is {fixed(accuracy[best])} ({listing(leaders)}),"
        f" against {fixed(majority)} for always guessing the commoner outcome."
    ]
    lead = accuracy[best] - majority
    if lead < 1e-9:
        sentences.append("So no classifier beats that guess.")
    elif lead < spread[best]:
        sentences.append("That lead is less than one standard deviation over folds.")
    if np.ptp(accuracy) < spread.mean():
        sentences.append("The classifiers differ by less than the folds do, so these curves cannot rank them.")
    sentences.append(_second_half(best, summary.loc[best, "Gain"], spread[best]))
    return sentences


def _second_half(classifier: str, gain: float, spread: float) -> str:
    change = f"{classifier}'s held-out accuracy changed by {fixed(gain)} with the second half of the patients"
    if WORTH_MORE < gain < spread:
        return f"{change}, which is less than the folds vary by, so the curve cannot show whether more would help."
    if gain > WORTH_MORE:
        return f"{change}, so more may help."
    return f"{change}, which gives little sign that more would help."


def size_table(sizes: dict[str, int], available: int) -> pd.DataFrame:
    """The patients that each of Riley's criteria asks for, and whether there are so many."""
    rows = []
    for criterion, needed in sizes.items():
        met = "Yes" if available >= needed else "No"
        rows.append((criterion, f"{needed:,}", tally(available), met))
    return pd.DataFrame(rows, columns=["Criterion", "Patients needed", "Patients available", "Met"])


def size_caption(parameters: int, prevalence: float) -> str:
    """The caption of ``size_table``."""
    return (
        f"Riley's minimum sample size for {count(parameters, 'parameter')} and a prevalence of"
        f" {prevalence:.0%}. The available patients are the training and test sets together."
    )
