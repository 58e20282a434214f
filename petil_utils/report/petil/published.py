"""This run's figures beside those that a study file quotes from a paper."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from ...analysis import Analysis
from ...disclosure import WITHHELD, WITHHELD_METRIC
from ...models.collinearity import CollinearityFilter
from ...models.selection import ForwardSelector
from ...models.threshold import MCCThreshold
from ...stats.association import codes
from ...validation.recipes import Sample
from ..words import NOT_ESTIMABLE, capital, figures, fixed, listing

CAPTION = (
    "This run beside the published figures. A blank means that the paper's text gives none. "
    "Correlations, the selection "
    "and the search are of the training set, so the correlations can differ from the whole cohort's."
)
MEASURES = {"accuracy": "accuracy", "sensitivity": "sensitivity", "specificity": "specificity", "auc": "AUC"}


def our_figures(analysis: Analysis, test: dict[str, Any], external: dict[str, Any] | None) -> dict[str, str]:
    """Every quantity that a study file can quote, given the results in the test set and first external cohort."""
    pipeline, _ = analysis.fitted()
    _, imputed = analysis.fitted(before="collinearity")
    ours = _outcome_correlations(imputed)
    ours |= _collinearity(pipeline["collinearity"], analysis.label)
    ours |= _selection(pipeline["select"], analysis.label)
    ours |= _svm(pipeline["svm"])
    ours["test counts"] = ", ".join(f"{cell.upper()} {test[cell]}" for cell in ("tp", "fn", "tn", "fp"))
    if test["tp"] is None:
        ours["test counts"] = WITHHELD
    ours |= _performance("test", test)
    if external:
        ours |= _performance("external", external)
    return ours


def _outcome_correlations(imputed: Sample) -> dict[str, str]:
    """The range of the predictors' correlations with the outcome."""
    with_outcome = np.corrcoef(codes(imputed.X).T, imputed.y)[-1, :-1]
    return {
        "lowest correlation with the outcome": fixed(with_outcome.min(), 5),
        "highest correlation with the outcome": fixed(with_outcome.max(), 5),
    }


def _collinearity(fitted: CollinearityFilter, label: Callable[[str], str]) -> dict[str, str]:
    """The collinear pairs with the next strongest, and what was dropped."""
    above_diagonal = np.triu(np.ones(fitted.correlation_.shape, dtype=bool), 1)
    pairs = fitted.correlation_.where(above_diagonal).stack().dropna()
    strongest = pairs.sort_values(key=abs, ascending=False).head(len(fitted.pairs_) + 1)
    described = [f"{label(first)} with {label(second)}: {fixed(r, 3)}" for (first, second), r in strongest.items()]
    return {
        "collinear pairs": str(len(fitted.pairs_)),
        "strongest correlations": "; ".join(described),
        "predictors dropped": ", ".join(map(label, fitted.dropped_)),
    }


def _selection(selector: ForwardSelector, label: Callable[[str], str]) -> dict[str, str]:
    """The selection, up to the first predictor that it passed over."""
    shown = len(selector.selected_) + 1
    importance = selector.importances_.mean().head(shown)
    running_max = selector.running_max_.mean().head(shown)
    return {
        "importance": "; ".join(f"{label(name)}: {fixed(value, 4)}" for name, value in importance.items()),
        "running-maximum accuracy": ", ".join(fixed(value, 4) for value in running_max),
        "features selected": str(len(selector.selected_)),
        "selected features": ", ".join(sorted(map(label, selector.selected_), key=str.casefold)),
    }


def _svm(model: MCCThreshold) -> dict[str, str]:
    """The search's choice and the threshold."""
    search = model.estimator_
    return {
        "C": figures(search.best_params_["C"]),
        "gamma": figures(search.best_params_["gamma"]),
        "held-out accuracy in the search": fixed(search.best_score_, 4),
        "threshold": fixed(model.threshold_, 3),
        "MCC at the threshold": fixed(model.mcc_, 3),
    }


def _performance(cohort: str, result: dict[str, Any]) -> dict[str, str]:
    """The measures in one cohort. A blinded cohort has none."""
    ours = {f"{cohort} correct": NOT_ESTIMABLE}
    if result["tp"] is not None:
        ours[f"{cohort} correct"] = str(result["tp"] + result["tn"])
    for key, measure in MEASURES.items():
        ours[f"{cohort} {measure}"] = NOT_ESTIMABLE
        if result[key] == WITHHELD_METRIC:
            ours[f"{cohort} {measure}"] = WITHHELD
        elif result[key]:
            ours[f"{cohort} {measure}"] = fixed(result[key].estimate, 3)
    return ours


def side_by_side(ours: dict[str, str], quoted: dict[str, str]) -> pd.DataFrame:
    """A row for each quantity. A quoted figure may be followed by a bar and a note on why it differs."""
    rows = []
    for quantity in ours | quoted:
        value = ours.get(quantity, "not computed")
        theirs, _, note = quoted.get(quantity, "").partition("|")
        rows.append((capital(quantity), value, theirs.strip(), _agreement(value, theirs.strip(), note.strip())))
    return pd.DataFrame(rows, columns=["Quantity", "This run", "Published", "Agreement"])


def _agreement(value: str, theirs: str, note: str) -> str:
    """Whether two figures read the same. It is empty where the paper gives none."""
    if not theirs:
        return ""
    if value == theirs:
        return "Same."
    return f"Differs. {note}"


def verdict(comparison: pd.DataFrame, quoted: int) -> str:
    """How many of the quoted figures are reproduced, and which are not."""
    same = comparison["Agreement"].str.startswith("Same")
    differs = comparison["Agreement"].str.startswith("Differs")
    text = f"{same.sum()} of the {quoted} published figures are reproduced exactly."
    if differs.any():
        text += f" These differ: {listing(comparison['Quantity'][differs])}."
    return text
