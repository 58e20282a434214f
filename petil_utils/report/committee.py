"""The meta-classifier's members, and how it fared against the other candidates."""

import numpy as np
import pandas as pd

from ..analysis import Analysis
from ..stats.comparison import Scores
from ..validation.targets import Target
from .names import model_name, model_title, target_name, target_title
from .words import fixed, interval

ROLES = {"base": "Base model", "mixture": "Mixture of experts", "stack": "Stack"}
AS_PUBLISHED_CAPTION = (
    "The calls as in the paper's Table 2: means over the held-out folds, ranked by F1 within each outcome. A fold in"
    " which a measure is undefined is left out of its mean. Other tables pool the folds, so they can differ from this."
)


def committee_row(
    analysis: Analysis, target: Target, final: dict[str, object], in_folds: pd.DataFrame
) -> dict[str, str]:
    """The final choices, each with how the folds chose. ``in_folds`` has a row of such choices for each fold."""
    kept = in_folds["predictors"]
    row = {
        "Outcome": target_title(analysis, target),
        "Predictors kept": f"{final['predictors']} ({kept.min()} to {kept.max()})",
    }
    for role, title in ROLES.items():
        alike = (in_folds[role] == final[role]).sum()
        row[title] = f"{final[role]} (in {alike} of {len(in_folds)} folds)"
    return row


def calls_by_fold(scores: Scores, model: str) -> pd.DataFrame:
    """The paper's four measures, with a row for each fold. One whose denominator is zero is missing."""
    rows = []
    for fold in scores.folds:
        y = scores.everyone.y[fold.rows]
        weight = scores.everyone.weight[fold.rows]
        called = fold.predictions[model].called
        cells = np.array([called * y, (1 - called) * y, (1 - called) * (1 - y), called * (1 - y)])
        rows.append(cells @ weight)
    counts = pd.DataFrame(rows, columns=["tp", "fn", "tn", "fp"])
    measures = {
        "Sensitivity": counts["tp"] / (counts["tp"] + counts["fn"]),
        "Specificity": counts["tn"] / (counts["tn"] + counts["fp"]),
        "Precision": counts["tp"] / (counts["tp"] + counts["fp"]),
        "F1": 2 * counts["tp"] / (2 * counts["tp"] + counts["fp"] + counts["fn"]),
    }
    return pd.DataFrame(measures)


def is_of_one_predictor(model: str) -> bool:
    """Whether a candidate is the best single predictor, or one of the study's baselines."""
    return model == "single" or model.startswith("only ")


def as_published(analysis: Analysis, targets: list[Target]) -> pd.DataFrame:
    """The paper's Table 2: the meta-classifier and the models of one predictor, ranked by their mean F1."""
    rows = []
    for target in targets:
        scores = analysis.comparison(target.outcome).scores[target]
        models = [model for model in scores.models if model == "meta" or is_of_one_predictor(model)]
        means = pd.DataFrame({model: calls_by_fold(scores, model).mean() for model in models}).T
        outcome = target_title(analysis, target)
        for model, measures in means.sort_values("F1", ascending=False, kind="stable").iterrows():
            cells = {measure: fixed(value, 3) for measure, value in measures.items()}
            rows.append({"Outcome": outcome, "Model": model_title(analysis, model)} | cells)
            outcome = ""
    return pd.DataFrame(rows)


def against_the_best_rival(analysis: Analysis, target: Target) -> str:
    """The meta-classifier's AUC beside the highest of the other candidates'."""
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
        f"{reading} the highest of the other candidates: {fixed(scores.auc(rival).estimate, 3)}, for "
        f"{model_name(analysis, rival)}."
    )
