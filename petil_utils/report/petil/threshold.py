"""The words for the step from the SVM's margin to a risk and a call."""

from ...models.threshold import MCCThreshold


def kind_of_margins(model: MCCThreshold) -> str:
    """Which margins were calibrated and cut: 'held-out' or 'training'."""
    if model.cv:
        return "held-out"
    return "training"


def curve_caption(model: MCCThreshold, patients: int) -> str:
    """The caption of the calibration and MCC curves."""
    return (
        f"Calibration of the margin, and MCC at every threshold, from the {kind_of_margins(model)} margins of"
        f" {patients:,} training patients. The dashed line is the chosen cut."
    )


def optimism_sentence(model: MCCThreshold) -> str:
    """Why the highest MCC flatters the model."""
    if model.cv:
        return "That peak was picked on these patients, so expect less in new ones."
    return "The SVM was fitted to these same patients, so that figure says little about new ones."
