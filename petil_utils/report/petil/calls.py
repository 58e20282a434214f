"""The figure of a cohort's calls: the confusion matrix, with the ROC and precision-recall curves."""

from typing import Any

import numpy as np
import seaborn as sns
from matplotlib.axes import Axes

from ...disclosure import rule
from ...stats.metrics import Truth
from .. import histograms, plots
from ..show import wrap
from ..words import count, fixed
from .scoring import Scored


def draw_confusion(ax: Axes, result: dict[str, Any], outcome_label: str) -> None:
    """The two-by-two table, with the observed outcome in rows and the call in columns."""
    if result["tp"] is None:
        plots.say_withheld(ax, "Counts")
        return
    counts = [[result["tp"], result["fn"]], [result["fp"], result["tn"]]]
    sides = ["Yes", "No"]
    sns.heatmap(
        counts, ax=ax, annot=True, fmt="d", cmap="Blues", cbar=False, linewidths=1, xticklabels=sides, yticklabels=sides
    )
    ax.set(xlabel="Called", ylabel=wrap(f"Observed {outcome_label}", 30))


def draw_roc(ax: Axes, false_positive_rate: np.ndarray, sensitivity: np.ndarray, auc: float) -> None:
    """The ROC curve, with its area and the diagonal of chance."""
    if rule().applies:  # its steps are single patients
        plots.say_withheld(ax, f"ROC curve, with an AUC of {fixed(auc, 3)}")
        return
    ax.plot(false_positive_rate, sensitivity)
    ax.plot([0, 1], [0, 1], **plots.GUIDE)
    ax.set(xlabel="1 − specificity", ylabel="Sensitivity")
    ax.text(0.97, 0.03, f"AUC {fixed(auc, 3)}", ha="right", size=8)


def draw_precision_recall(ax: Axes, recall: np.ndarray, precision: np.ndarray, prevalence: float) -> None:
    """The precision-recall curve, with the prevalence, which is what chance would give."""
    if rule().applies:
        plots.say_withheld(ax, "Precision-recall curve")
        return
    ax.step(recall, precision, where="post")
    ax.axhline(prevalence, **plots.GUIDE)
    ax.set(xlabel="Recall (sensitivity)", ylabel="Precision (PPV)", ylim=(0, 1.03))


def draw_risks_instead(axes: list[Axes], patients: Scored, threshold: float) -> None:
    """Where all had one outcome there are no curves, so their two panels give way to a histogram of the risks."""
    plots.risk_by_outcome(axes[0], patients.truth, patients.risk)
    axes[0].axvline(threshold, **plots.GUIDE)
    axes[1].set_axis_off()


def caption(name: str, truth: Truth) -> str:
    """The caption of the whole figure."""
    patients = count(len(truth.y), "patient")
    if truth.both_classes and rule().applies:
        return (
            f"{name}: confusion matrix and AUC ({patients}). The curves, whose steps are single patients, are withheld."
        )
    if truth.both_classes:
        return f"{name}: confusion matrix, ROC curve and precision-recall curve ({patients}). Dashed lines are chance."
    return (
        f"{name}: the calls and the predicted risks ({patients}, all with one outcome). The dashed line is the"
        f" threshold. {histograms.NOTE}"
    )
