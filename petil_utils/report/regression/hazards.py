"""Showing whether a Cox model's hazards are proportional."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from ...stats.metrics import Z95
from ...stats.proportional import coefficients_over_time
from ...stats.rubin import ChiSquared
from .. import plots
from ..show import PALETTE, panels, wrap
from ..words import count, listing, p_equals
from .fitted import Regression
from .tables import pooled_tests, test_cells

GLOBAL = "Global test"
EVENTS_PER_POINT = 10
MOST_POINTS = 12
MOST_PANELS = 12


class Drift(NamedTuple):
    """The tests of one model: of each term, by its label, and of all together."""

    by_term: dict[str, ChiSquared]
    overall: ChiSquared


def columns_by_term(fit: Regression) -> dict[str, np.ndarray]:
    """By each term's label, what the fitted columns are multiplied by to give that term's own."""
    from_fitted = np.linalg.inv(fit.basis.to_equation)
    label = fit.model.data.label
    return {
        " × ".join(map(label, each.term.variables)): from_fitted[:, fit.basis.owners == number]
        for number, each in enumerate(fit.coded)
        if each.names
    }


def drift_table(fit: Regression, drift: Drift) -> tuple[pd.DataFrame, str]:
    tests = [*drift.by_term.items(), (GLOBAL, drift.overall)]
    rows = [(label, *test_cells(test)) for label, test in tests]
    caption = f"Score tests of proportional hazards in the {fit.model.label}, for {fit.model.response.label}."
    return pd.DataFrame(rows, columns=["Variable", "Chi-squared", "Degrees of freedom", "P"]), caption + pooled_tests(
        fit
    )


def drift_sentence(drift: Drift) -> str:
    overall = f"global test, {p_equals(drift.overall.p)}"
    if drifting := [label for label, test in drift.by_term.items() if test.p < 0.05]:
        return f"The hazard ratio may change over time for {listing(drifting)} ({overall}); read it as an average."
    if drift.overall.p < 0.05:
        return f"The hazard ratios together may change over time ({overall}), though no one variable stands out."
    return f"No variable shows evidence against proportional hazards ({overall})."


def can_draw(fit: Regression) -> bool:
    return fit.model.events >= 3 * EVENTS_PER_POINT


def _residuals(fit: Regression) -> tuple[np.ndarray, np.ndarray]:
    """(event, term) scaled Schoenfeld residuals, averaged over imputations, and each term's fitted value.

    As in R, a term of several columns is first reduced to its share of the linear predictor, whose coefficient is one.
    """
    coef = iter(fit.basis.to_equation @ fit.estimates.coef)
    combinations = []
    fitted = []
    for columns in columns_by_term(fit).values():
        own = np.fromiter(coef, float, count=columns.shape[1])
        combinations.append(columns.ravel() if len(own) == 1 else columns @ own)
        fitted.append(own.item() if len(own) == 1 else 1.0)
    weights = np.column_stack(combinations)
    residuals = [coefficients_over_time(cox.on(cox.Z @ weights), np.array(fitted)) for cox in fit.partial_likelihoods]
    return np.mean(residuals, axis=0), np.array(fitted)


def residual_figure(fit: Regression, drift: Drift) -> tuple[Figure, str]:
    """Events are grouped by time, since a point for each would show patients."""
    residuals, fitted = _residuals(fit)
    sets = fit.partial_likelihoods[0].sets
    times = sets.times[sets.step]
    groups = np.array_split(np.arange(len(times)), min(len(times) // EVENTS_PER_POINT, MOST_POINTS))
    when = [times[group].mean() for group in groups]
    means = np.array([residuals[group].mean(axis=0) for group in groups])
    errors = np.array([residuals[group].std(axis=0, ddof=1) / np.sqrt(len(group)) for group in groups])

    terms = list(columns_by_term(fit).items())
    least_likely = np.argsort([test.p for test in drift.by_term.values()], kind="stable")[:MOST_PANELS]
    fig, axes = panels(len(least_likely), 3, 2.2)
    for ax, term in zip(axes, np.sort(least_likely)):
        label, columns = terms[term]
        ax.axhline(0, color="0.3", lw=0.6)
        ax.axhline(fitted[term], **plots.GUIDE)
        ax.errorbar(when, means[:, term], Z95 * errors[:, term], fmt="o", color=PALETTE[0], ms=3, lw=0.9)
        scale = "Coefficient" if columns.shape[1] == 1 else "Multiple of the fitted effect"
        ax.set(title=f"{wrap(label, 22)}\n{p_equals(drift.by_term[label].p)}", ylabel=wrap(scale, 16), xlim=(0, None))
    fig.supxlabel("Years", size=8.5)
    caption = (
        f"Scaled Schoenfeld residuals of the {fit.model.label} for {fit.model.response.label}, as means with 95% "
        f"intervals in {len(groups)} successive groups of its {count(len(times), 'event')}. Under proportional hazards "
        "they stay about the dashed line, which is the fitted effect; at zero the variable has none."
    )
    if len(least_likely) < len(terms):
        caption += f" These are the {len(least_likely)} variables with the smallest P values."
    return fig, caption
