"""The meta-classifier's members, and how it fared against the other candidates."""

from __future__ import annotations

import pandas as pd

from ..analysis import Analysis
from ..validation.targets import Target
from .names import model_name, target_name, target_title
from .words import fixed, interval

ROLES = {"base": "Base model", "mixture": "Mixture of experts", "stack": "Stack"}


def committee_row(
    analysis: Analysis, target: Target, final: dict[str, object], in_folds: pd.DataFrame
) -> dict[str, str]:
    """The final choices, each with how the folds chose. ``in_folds`` has a row of such choices for each fold."""
    kept = in_folds["predictors"]
    row = {
        "Outcome": target_title(analysis, target),
        "Predictors kept": f"{final['predictors']} ({kept.min()} to {kept.max()})",
    }
    return row | {title: f"{final[role]} ({(in_folds[role] == final[role]).sum()})" for role, title in ROLES.items()}


def against_the_best_rival(analysis: Analysis, target: Target) -> str:
    scores = analysis.comparison(target.outcome).scores[target]
    rival = max((model for model in scores.models if model != "meta"), key=lambda model: scores.auc(model).estimate)
    gap = scores.difference("meta", rival)
    reading = "not clearly different from"
    if gap.low > 0:
        reading = "better than"
    elif gap.high < 0:
        reading = "worse than"
    return (
        f"For {target_name(analysis, target)}, the meta-classifier's AUC was "
        f"{interval(scores.auc('meta'), 3, named=True)}, "
        f"{reading} the best other candidate, {model_name(analysis, rival)} ({fixed(scores.auc(rival).estimate, 3)})."
    )
