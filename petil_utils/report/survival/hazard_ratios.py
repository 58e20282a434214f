"""Showing a Cox model. ``pooled`` has a row for each term, with the columns `coef`, `low`, `high` and `p`."""

from __future__ import annotations

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import FormatStrFormatter, NullFormatter

from ...stats.metrics import Metric
from .. import plots
from ..show import panels, wrap
from ..words import capital, count, interval, listing, p_value
from .cox_terms import EVENTS_PER_TERM, CoxModel

TICKS = (0.03, 0.1, 0.25, 0.5, 1, 2, 3, 5, 10, 30)
WIDEST = (0.02, 50)
LARGEST_COEFFICIENT = 30  # a term that barely converges would otherwise overflow


def ratios(pooled: pd.DataFrame) -> dict[str, Metric]:
    """Each term's hazard ratio with its 95% interval."""
    bounded = pooled[["coef", "low", "high"]].clip(-LARGEST_COEFFICIENT, LARGEST_COEFFICIENT)
    return {term: Metric(*np.exp(row)) for term, row in bounded.iterrows()}


def title(model: CoxModel) -> str:
    """The heading of a model's part of the chapter."""
    patients = model.patients
    if patients.exchanged:
        return f"{capital(patients.label)}, competing with {patients.competitor}"
    return capital(patients.label)


def specification(model: CoxModel) -> str:
    """A model's events and predictors."""
    predictors = listing(map(model.data.label, model.predictors))
    return f"Predictors of {model.patients.label} ({count(model.events, 'event')}): {predictors}."


def _hazard(model: CoxModel) -> str:
    return "cause-specific hazard" if model.patients.competitor else "hazard"


def forest_plot(model: CoxModel, pooled: pd.DataFrame) -> Figure:
    """The hazard ratios on a logarithmic axis."""
    fig, (ax,) = panels(height=1 + 0.3 * len(pooled))
    plots.intervals(ax, ratios(pooled), 1)
    ax.set(xscale="log", xlabel=wrap(f"{capital(_hazard(model))} ratio for {model.patients.label}", 70))
    low, high = np.clip(ax.get_xlim(), *WIDEST)
    ax.set(xlim=(low, high), xticks=[tick for tick in TICKS if low <= tick <= high])
    ax.xaxis.set(major_formatter=FormatStrFormatter("%g"), minor_formatter=NullFormatter())
    return fig


def forest_caption(model: CoxModel, imputations: int) -> str:
    """The caption of the forest plot."""
    text = (
        f"Adjusted {_hazard(model)} ratios for {model.patients.label}, with 95% intervals"
        f" ({count(model.included.sum(), 'patient')}, {count(model.events, 'event')})"
    )
    if imputations > 1:
        text += f", pooled over {imputations} imputations"
    return f"{text}."


def terms_table(pooled: pd.DataFrame, proportional: pd.Series) -> pd.DataFrame:
    """Each term's hazard ratio, its P value, and the P value of its test of proportional hazards."""
    columns = {
        "Term": list(pooled.index),
        "Hazard ratio (95% CI)": [interval(ratio) for ratio in ratios(pooled).values()],
        "P": [p_value(p) for p in pooled["p"]],
        "Proportional hazards P": [p_value(p) for p in proportional[pooled.index]],
    }
    return pd.DataFrame(columns)


def table_caption(model: CoxModel, checked: int) -> str:
    """The caption of the table, whose last column comes from ``checked`` imputations."""
    text = (
        f"The multivariable Cox model of the {_hazard(model)} of {model.patients.label}. The last column tests each"
        " term's Schoenfeld residuals against time"
    )
    if checked > 1:
        text += f", as the median over {checked} imputations"
    return f"{text}."


def remarks(model: CoxModel, proportional: pd.Series) -> list[str]:
    """What a reader should know of how the model was built, and of its assumption."""
    study = model.data.study
    terms = len(model.terms(model.values).columns)
    said = []
    if not study.cox:
        said.append(
            "The study file names no predictors for it, so the model takes them in the file's order, skipping"
            " near-copies, while there are ten events for each term:"
            f" {len(model.predictors)} of {len(model.data.predictors)}."
        )
    if model.events < EVENTS_PER_TERM * terms:
        said.append(f"With {count(model.events, 'event')} for {count(terms, 'term')}, the estimates may be unstable.")
    if model.starts_at_landmark:
        landmark = count(study.landmark, "year")
        said.append(f"As it includes something known only later, the model starts at the landmark of {landmark}.")
    if model.eventless:
        said.append(f"Adjusted for, but with no events and so no estimate: {listing(model.eventless)}.")
    if model.patients.cohort.groups is not None:
        said.append("Rows of one patient are treated as independent, so the intervals are too narrow.")
    return [*said, _proportionality(proportional)]


def _proportionality(proportional: pd.Series) -> str:
    drifting = proportional.index[proportional < 0.05]
    if len(drifting):
        return f"The hazard ratio may change over time for {listing(drifting)}; read it as an average."
    if proportional.isna().all():
        return "Proportional hazards could not be tested."
    return "No term shows evidence against proportional hazards."


def not_estimable(model: CoxModel) -> str:
    """Why there is no model, and what to do about it."""
    text = f"A Cox model for {model.patients.label} is not estimable from {count(model.events, 'event')}:"
    if model.data.study.cox:
        return f"{text} they are too few for its terms, or the terms repeat one another. Name fewer under 'cox'."
    return f"{text} it takes ten for each term, unless the study file names its predictors under 'cox'."
