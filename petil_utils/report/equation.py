"""A fitted regression's equation in words."""

from itertools import pairwise, product

import numpy as np

from ..analysis import Analysis
from ..cohort.data import Data
from ..models.formula import Sum, by_term
from ..models.layers import Layer
from ..models.regression import Equation
from ..models.term_layers import Levels, Logarithm, Number, Product, Segments, Spline, Terms
from ..validation.inputs import MISSING
from .names import model_name
from .words import fixed, listing

NOTABLE = np.log(1.25)  # the least log ratio for which a missing value is said to count


def equations_of(analysis: Analysis, outcome: str, model: str) -> list[Equation]:
    """A final regression's equations at the longest horizon: the event's, then any competitor's."""
    *_, longest = analysis.final(outcome).models[model].details.values()
    return longest.get("equations", [])


def _number(value: float) -> str:
    return f"{value:.10g}"


def column_meanings(layer: Layer, data: Data, columns: list[str]) -> list[str]:
    """How to work out each column of a term, or of several. ``columns`` names what the model was given."""

    def of(part: Layer) -> list[str]:
        return column_meanings(part, data, columns)

    if isinstance(layer, Terms):
        return [meaning for term in layer.terms for meaning in of(term)]
    if isinstance(layer, Product):
        return [f"({first}) × ({second})" for first, second in product(of(layer.first), of(layer.second))]
    if isinstance(layer, Logarithm):
        plus = f" + {_number(layer.plus)}" if layer.plus else ""
        return [f"ln({of(layer.number)[0]}{plus})"]
    if isinstance(layer, Spline):
        (line,) = of(layer.number)
        knots = ", ".join(map(_number, layer.knots))
        return [line, *(f"Cubic part {k} of {line}, with knots at {knots}" for k in range(1, len(layer.knots) - 1))]
    if isinstance(layer, Segments):
        return [of(Number(layer.source, low, high))[0] for low, high in pairwise(layer.knots)]
    assert isinstance(layer, Number | Levels)
    name = columns[layer.source]
    if name not in data.variables:
        return [f"{data.label(name.removesuffix(MISSING))}: 1 if missing"]
    label = data.label(name, unit=True)
    column = data.cohort.values[name]
    if isinstance(layer, Levels):
        return [f"{label}: 1 if {column.cat.categories[int(level)]}" for level in layer.levels]
    if column.dtype == "category":
        return [f"{label}: " + ", ".join(f"{level} = {number}" for number, level in enumerate(column.cat.categories))]
    return [label + _caps(layer.low, layer.high)]


def _caps(low: float, high: float) -> str:
    if np.isfinite(low) and np.isfinite(high):
        return f", held between {_number(low)} and {_number(high)}"
    if np.isfinite(high):
        return f", capped at {_number(high)}"
    return f", raised to at least {_number(low)}" if np.isfinite(low) else ""


def in_words(equation: Equation | Sum, data: Data, columns: list[str]) -> dict[str, float]:
    """The intercept, and each column's coefficient by its meaning. What a lasso dropped is left out."""
    terms = {"Intercept": equation.intercept}
    for layer, coef in by_term(equation.terms, equation.coef):
        if isinstance(layer, Segments) and data.variables[columns[layer.source]].type != "numeric":
            # A line through an ordered category is easier to use as an amount for each level.
            levels = np.arange(len(data.cohort.values[columns[layer.source]].cat.categories))
            amounts = np.clip(levels[:, None], layer.knots[:-1], layer.knots[1:]) @ coef
            terms["Intercept"] += amounts[0]
            layer = Levels(layer.source, levels[1:])
            coef = amounts[1:] - amounts[0]
        terms |= {meaning: value for meaning, value in zip(column_meanings(layer, data, columns), coef) if value}
    return terms


def logistic_equations(analysis: Analysis) -> dict[str, dict[str, float]]:
    """The binary outcome's equations: of its final model if that has one, and of the default logistic regression."""
    if "outcome" not in analysis.outcomes:
        return {}
    models = analysis.final("outcome").models
    found = {}
    for name in (analysis.comparison("outcome").recommended, "logistic"):
        if name in models and (equations := equations_of(analysis, "outcome", name)):
            found[name] = in_words(equations[0], analysis.data, models[name].columns)
    return found


def missingness_sentence(analysis: Analysis, outcome: str, model: str) -> str:
    """Which predictors a regression reads something into the absence of, if any."""
    columns = analysis.final(outcome).models[model].columns
    ratios = []
    for equation in equations_of(analysis, outcome, model)[:1]:
        for layer, coef in by_term(equation.terms, equation.coef):
            if not isinstance(layer, Levels) or columns[layer.source] in analysis.data.variables:
                continue
            if abs(coef.item()) > NOTABLE:
                label = analysis.label(columns[layer.source].removesuffix(MISSING))
                ratios.append(f"{label} (by {fixed(np.exp(coef.item()))})")
    if not ratios:
        return ""
    measure = "odds" if outcome == "outcome" or model != "cox" else "hazard"
    return (
        f"In {model_name(analysis, model)}, a missing value multiplies the {measure} notably for "
        f"{listing(ratios)}. That holds only where values go missing "
        "for the same reasons, and not because of the outcome."
    )
