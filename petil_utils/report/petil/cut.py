"""The figure of the step from the SVM's margin to a risk and a call."""

from matplotlib.figure import Figure

from ...disclosure import rule
from ...models.threshold import MCCThreshold
from .. import plots
from ..show import panels, wrap


def curve_figure(model: MCCThreshold, outcome_label: str) -> Figure:
    """The risk at each margin, and the MCC at each threshold, with the chosen cut on both."""
    curve = model.curve_
    fig, (left, right) = panels(2, height=2.7)
    left.plot(curve["cut"], curve["threshold"])
    left.axvline(model.cut_, **plots.GUIDE)
    left.set(xlabel="SVM margin", ylabel=f"Risk of {wrap(outcome_label)}", ylim=(0, 1))
    if rule().applies:  # it moves patient by patient
        plots.say_withheld(right, "MCC at each threshold")
        return fig
    right.plot(curve["threshold"], curve["mcc"])
    right.axvline(model.threshold_, **plots.GUIDE)
    right.set(xlabel="Risk threshold", ylabel="MCC")
    return fig
