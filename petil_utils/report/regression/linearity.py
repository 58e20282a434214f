"""Checking that a number which enters as a line, or as a logarithm, may do so."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from ...models.layers import Chain
from ...models.term_layers import Number, Spline
from ...models.terms import Coded
from ...parsing import as_yaml
from ...stats.association import codes
from ...stats.rubin import ChiSquared
from ...stats.splines import default_knots
from .. import plots
from ..show import PALETTE, panels
from ..words import listing, p_equals
from .figures import curve, finish_curves, grid
from .fitted import Regression
from .specification import Model
from .tables import pooled_tests, test_cells

EVENTS_FOR_FOUR_KNOTS = 100
MOST_PANELS = 9


class Bend(NamedTuple):
    """What came of letting one straight term of a model bend."""

    term: Coded
    test: ChiSquared
    curve: np.ndarray  # as ``figures.curve`` gives it

    @staticmethod
    def of(term: Coded, bent: Regression) -> Bend:
        return Bend(term, bent.test_bend(term.term.variable), curve(bent, term, {}))


def straight_terms(model: Model) -> list[Coded]:
    """The numbers that do not have a spline already."""
    numbers = [each for each in model.main_terms if model.values[each.term.variable].dtype != "category"]
    return [each for each in numbers if each.term.form != "spline"]


def with_spline(model: Model, term: Coded) -> list[Coded] | None:
    """The model's terms, with a spline on one's own scale. None if values or events are too few."""
    x = term.layer(codes(model.values[model.rows])).ravel()
    plenty = model.response.information(model.rows) >= EVENTS_FOR_FOUR_KNOTS
    knots = default_knots(x[~np.isnan(x)], 4 if plenty else 3)
    if len(knots) < 3 or not model.can_fit(model.rows, extra=len(knots) - 2):
        return None
    names = [term.names[0] + "'" * primes for primes in range(len(knots) - 1)]
    bent = Coded(term.term, Chain([term.layer, Spline(Number(0), knots)]), names)
    return [bent if each is term else each for each in model.coded]


def _label(model: Model, bend: Bend) -> str:
    return model.data.label(bend.term.term.variable)


def bends_table(fit: Regression, bends: list[Bend]) -> tuple[pd.DataFrame, str]:
    model = fit.model
    rows = [
        (_label(model, bend), "A logarithm" if bend.term.term.form == "log" else "A line", *test_cells(bend.test))
        for bend in bends
    ]
    caption = (
        f"Tests of linearity in the {model.label}, for {model.response.label}. Each adds the cubic parts of a "
        "restricted cubic spline for one number, and tests them." + pooled_tests(fit)
    )
    return pd.DataFrame(rows, columns=["Variable", "Enters as", "Chi-squared", "Degrees of freedom", "P"]), caption


def bends_figure(fit: Regression, bends: list[Bend]) -> tuple[Figure, str]:
    least_likely = np.argsort([bend.test.p for bend in bends], kind="stable")[:MOST_PANELS]
    fig, axes = panels(len(least_likely), 3, 2.3 if len(least_likely) > 3 else 2.6)
    for ax, number in zip(axes, np.sort(least_likely)):
        term, test, bent = bends[number]
        x = grid(fit, term)
        plots.band(ax, x, *bent, color=PALETTE[0], label="Allowed to bend")
        as_fitted, _, _ = curve(fit, term, {})
        ax.plot(x, as_fitted, color="0.15", lw=1, label="As in the model")
        finish_curves(ax, fit, term)
        ax.set_title(p_equals(test.p))
    plots.legend_below(axes[0])
    caption = (
        f"The adjusted {fit.model.response.ratio} for {fit.model.response.label} along each number, as the "
        f"{fit.model.label} has it and as a spline with a 95% band. Each P value tests the difference."
    )
    if len(least_likely) < len(bends):
        caption += f" These are the {len(least_likely)} with the smallest."
    return fig, caption


def bends_sentences(model: Model, bends: list[Bend]) -> list[str]:
    tested = [bend for bend in bends if np.isfinite(bend.test.p)]
    curved = [bend for bend in tested if bend.test.p < 0.05]
    sentences = []
    if curved:
        first = curved[0].term.term
        example = as_yaml({"log": first.variable, "knots": 4} if first.is_logged else {"spline": first.variable})
        sentences.append(
            f"There is evidence of a bend for {listing(_label(model, bend) for bend in curved)}, so one "
            "ratio does not hold over the "
            f"whole range. To fit the curve, give a model in the study file a term such as {example}."
        )
    elif tested:
        sentences.append(f"No evidence of a bend was found. Tested: {listing(_label(model, bend) for bend in tested)}.")
    done = [bend.term.term for bend in tested]
    if untested := [model.data.label(each.term.variable) for each in straight_terms(model) if each.term not in done]:
        sentences.append(f"There are too few distinct values or events to test the linearity of {listing(untested)}.")
    return sentences
