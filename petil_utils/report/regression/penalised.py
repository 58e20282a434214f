"""Showing the penalised regressions, as they were fitted to all patients for prediction."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from ...analysis import Analysis
from ...models.formula import by_term
from ...models.regression import Equation
from ...models.term_layers import Segments
from ...models.terms import code_terms, column_names
from ...validation.candidates import own_label
from ...validation.declared import Declared
from .. import plots
from ..equation import column_meanings, equations_of
from ..names import colour, model_name
from ..show import panels, wrap
from ..words import capital, count, figures, fixed, listing, precise
from .figures import ratio_axis
from .specification import responses

MOST_PANELS = 9


class Shrunken(NamedTuple):
    """One of the study's penalised models, with an equation for the event and then for any competing one."""

    outcome: str
    model: Declared
    names: list[str]
    equations: list[Equation]


def own_penalised(analysis: Analysis) -> list[Shrunken]:
    """Those that ran as candidates."""
    found = []
    for outcome in analysis.outcomes:
        for name, candidate in analysis.candidates(outcome).items():
            model = candidate.declared
            if model and model.is_fitted and not model.has_tables:
                final = analysis.final(outcome)
                values = analysis.plans[outcome].sample.as_recorded.assign(**final.completed)
                names = column_names(code_terms(model.terms, values))
                found.append(Shrunken(outcome, model, names, equations_of(analysis, outcome, name)))
    return found


def shrunken_table(analysis: Analysis, shrunken: Shrunken) -> tuple[pd.DataFrame, str]:
    model = shrunken.model
    first, *competing = shrunken.equations
    rows = pd.DataFrame(
        {"Term": shrunken.names, "Meaning": column_meanings(first.terms, analysis.data, model.variables)}
    )
    for title, equation in zip(["Coefficient", "For the competing event"], shrunken.equations):
        rows[title] = [precise(value) if value else "0" for value in equation.coef]
    if shrunken.outcome == "outcome":
        rows.loc[-1] = ["Intercept", "", precise(first.intercept)]
    caption = (
        f"The coefficients of the {own_label(analysis.data, model)} for "
        f"{analysis.study.event_label(shrunken.outcome)}, "
        f"under a {model.penalty} penalty of {figures(first.penalty)} on standardised terms, which leaves "
        f"{fixed(first.freedom.sum(), 1)} degrees of freedom of {len(first.coef)}."
    )
    if free := [" × ".join(map(analysis.label, term.variables)) for term in model.terms if not term.penalised]:
        if first.separated or any(each.separated for each in competing):
            caption += f" There is separation in {listing(free)}, so the penalty had to apply there too."
        else:
            caption += f" Not penalised: {listing(free)}."
    return rows.sort_index(), caption


def default_name(outcome: str) -> str:
    """The regression that needs no specifying."""
    return "logistic" if outcome == "outcome" else "cox"


def default_curves(analysis: Analysis, outcome: str) -> dict[str, pd.Series]:
    """The log ratio at each knot of each number in the default regression, with the strongest first."""
    name = default_name(outcome)
    if name not in analysis.candidates(outcome):
        return {}
    recorded = analysis.plans[outcome].sample.X
    curves = {}
    equation, *_ = equations_of(analysis, outcome, name)
    for layer, coef in by_term(equation.terms, equation.coef):
        if isinstance(layer, Segments) and len(coef) > 1 and recorded.dtypes.iloc[layer.source] != "category":
            column = recorded.iloc[:, layer.source]
            heights = np.r_[0, np.cumsum(coef * np.diff(layer.knots))]
            curves[column.name] = pd.Series(heights - np.interp(column.median(), layer.knots, heights), layer.knots)
    return dict(sorted(curves.items(), key=lambda curve: -round(np.ptp(curve[1]), 9)))


def curves_figure(analysis: Analysis, outcome: str, curves: dict[str, pd.Series]) -> tuple[Figure, str]:
    name = default_name(outcome)
    shown = list(curves)[:MOST_PANELS]
    fig, axes = panels(len(shown), 3, 2.0 if len(shown) > 3 else 2.4, sharey=True)
    for ax, predictor in zip(axes, shown):
        ax.axhline(1, **plots.GUIDE)
        ax.plot(np.exp(curves[predictor]), "o-", ms=2.5, color=colour(analysis, name))
        plots.number_axis(ax)
        ax.set_xlabel(wrap(analysis.label(predictor, unit=True), 30))
    ratio_axis(axes[0], "y")
    ratio = responses(analysis, outcome)[0].ratio
    fig.supylabel(capital(ratio), size=8.5)
    caption = (
        f"The shapes that {model_name(analysis, name)} learned for {analysis.study.event_label(outcome)} from all "
        f"{count(len(analysis.plans[outcome].cohort), 'patient')}, as {ratio}s against the median. The points are the "
        "knots, and beyond the outer ones a curve is level. They are shrunk on purpose, and so have no bands."
    )
    if len(shown) < len(curves):
        caption += f" These are the {len(shown)} strongest of {len(curves)} numbers."
    return fig, caption


def separation_in_folds(analysis: Analysis) -> list[str]:
    """A sentence for each of the study's unpenalised candidates that met separation while it was validated."""
    sentences = []
    for outcome in analysis.outcomes:
        for name, candidate in analysis.candidates(outcome).items():
            if not (candidate.declared and candidate.declared.has_tables):
                continue
            refits = analysis.refits(outcome)
            fits = [next(iter(refit.models[name].details.values()))["equations"] for refit in refits]
            for cause, response in enumerate(responses(analysis, outcome)):
                if folds := sum(each[cause].separated for each in fits if cause < len(each)):
                    sentences.append(
                        f"As a candidate, the {candidate.label} for {response.label} met separation in {folds} of "
                        f"{len(refits)} folds, and had Firth's correction in those."
                    )
    return sentences
