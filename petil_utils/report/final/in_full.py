"""A regression printed in full, so that its risks can be worked out from the page, and a worked example."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

from ...models.formula import by_term, leaves
from ...models.term_layers import Segments
from ..equation import in_words
from ..names import target_name
from ..words import capital, count, fixed, interval, listing
from .regression import FinalRegression, Patient

FARTHEST_BASELINE = 3  # in log hazards from the average patient. Beyond this a constant stays in the sum
DEFINITIONS = {
    "held between": "A number 'held between' two values is that number, or the nearer of the two if it lies outside.",
    "Cubic part": (
        "With knots t₁ to tₖ, and C(t) = max(number − t, 0)³, cubic part j is [C(tⱼ) − C(tₖ₋₁) "
        "(tₖ − tⱼ) / (tₖ − tₖ₋₁) + "
        "C(tₖ) (tₖ₋₁ − tⱼ) / (tₖ − tₖ₋₁)] / (tₖ − t₁)²."
    ),
    "1 if missing": "A missing predictor gets its term for being missing, and also its usual value in its other terms.",
}


class Table(NamedTuple):
    name: str
    rows: pd.DataFrame
    caption: str


def _digits(value: float) -> str:
    return f"{value + 0.0:.10g}"


def sum_names(model: FinalRegression) -> dict[str, str]:
    """What each linear predictor is called in a table's name, and in words."""
    label = model.analysis.study.event_label(model.outcome)
    if model.formula.competes:
        return {"": f"x, for {label}", "_competing": "z, for the competing event"}
    if len(model.formula.sums) == 1:
        return {"": "x"}
    return {f"_{target.years:g}y": f"x at {count(target.years or 0, 'year')}" for target in model.targets}


def _worded(model: FinalRegression) -> list[dict[str, float]]:
    return [in_words(each, model.analysis.data, model.fitted.columns) for each in model.formula.sums]


def _shifts(model: FinalRegression) -> np.ndarray:
    """What moves from each sum into a Cox model's baseline, which is then that of a patient whose terms are zero."""
    constants = np.array([terms["Intercept"] for terms in _worded(model)])
    is_moved = (np.abs(constants) < FARTHEST_BASELINE) & (model.formula.incidence is not None)
    return np.where(is_moved, constants, 0.0)


def equation_tables(model: FinalRegression) -> Iterator[Table]:
    """The coefficients of each sum and, for a Cox model, its baseline."""
    for (suffix, called), terms, shift in zip(sum_names(model).items(), _worded(model), _shifts(model)):
        terms["Intercept"] -= shift
        if model.formula.incidence and not terms["Intercept"] and len(terms) > 1:
            del terms["Intercept"]
        rows = pd.DataFrame({"Term": terms.keys(), "Coefficient": map(_digits, terms.values())})
        caption = f"The equation of {model.title}. Multiply each term by its coefficient, and add, to get {called}."
        yield Table(model.exhibit("equation") + suffix, rows, " ".join([caption, *_definitions(terms)]))
    if model.formula.competes:
        yield _periods(model)
    elif model.formula.incidence:
        yield _baseline(model)


def _definitions(terms: Iterable[str]) -> list[str]:
    """Of the kinds of term that an equation has."""
    return [definition for words, definition in DEFINITIONS.items() if any(words in term for term in terms)]


def _baseline(model: FinalRegression) -> Table:
    assert model.formula.incidence
    (risks,) = model.formula.incidence(_shifts(model)[None])
    columns = {
        "Years": [f"{target.years:g}" for target in model.targets],
        "Baseline survival": map(_digits, 1 - risks),
        "Baseline risk": map(_digits, risks),
    }
    caption = f"The baseline of {model.title}, for x = 0. A patient's risk is 1 − (baseline survival) ^ exp(x)."
    return Table(model.exhibit("baseline"), pd.DataFrame(columns), caption)


def _periods(model: FinalRegression) -> Table:
    incidence = model.formula.incidence
    assert incidence
    event, competing = incidence.hazards * np.exp(_shifts(model))[:, None]
    periods = np.arange(len(event)) + 1
    horizons = {end: f"{target.years:g}" for end, target in zip(incidence.ends, model.targets)}
    columns = {
        "Period": periods,
        "Steps, m": incidence.steps,
        "Hazard of the event, a": map(_digits, event),
        "Hazard of the competing event, b": map(_digits, competing),
        "Ends at, years": [horizons.get(period, "") for period in periods],
    }
    caption = (
        f"The baseline hazards of {model.title}. Begin with a risk of 0 and S = 1. In each period let A = a exp(x), "
        "B = b exp(z) and K = (1 − (A + B) / m) ^ m, or 0 if the bracket is negative. Add S (1 − K) A / (A + B) to the "
        "risk, and then multiply S by K. Stop at the period that ends at the horizon."
    )
    return Table(model.exhibit("baseline"), pd.DataFrame(columns), caption)


def how_to_finish(model: FinalRegression) -> str:
    """From the sum to the risk, where no table of the baseline says so."""
    if model.formula.incidence:
        return ""
    text = "The risk is 1 / (1 + exp(−x))."
    if len(model.targets) > 1:
        text += " If it would fall from one horizon to the next, both take their mean, until none falls."
    return text


def predictors_table(model: FinalRegression) -> Table:
    """Each predictor's range, and what the calculator and the shareable model put in a gap."""
    rows = []
    for name in model.variables:
        spread = model.spreads[name]
        span = [model.shown(name, value) for value in spread.span]
        gap = model.shown(name, spread.usual) if name in model.analysis.data.predictors else "No risk is given"
        seen = "; ".join(span) if model.levels(name) else " to ".join(span)
        rows.append((model.analysis.label(name, unit=True), seen, gap))
    caption = (
        f"The predictors of {model.title}. Ranges are widened to round numbers. In the calculator and the shareable "
        "model, the rounded median or the commonest level stands in for a missing value."
    )
    return Table(model.exhibit("predictors"), pd.DataFrame(rows, columns=["Predictor", "Seen", "If missing"]), caption)


def invented_patient(model: FinalRegression) -> Patient:
    """Numbers take their upper and lower quartiles in turn. All categories but one take their commonest level."""
    numbers = [name for name in model.variables if not model.levels(name)]
    categories = [name for name in model.variables if model.levels(name)]
    patient = {name: model.spreads[name].usual for name in model.variables}
    for turn, name in enumerate(numbers):
        _, lower, _, upper, _ = model.spreads[name].percentiles
        patient[name] = float(lower if turn % 2 else upper)
    for name in categories[:1]:
        others = [level for level in model.spreads[name].span if level != patient[name]]
        patient[name] = float(max(others, default=patient[name]))
    return patient


def example_table(model: FinalRegression, patient: Patient) -> Table:
    """What each of the patient's predictors adds to each sum."""
    columns = model.columns([patient])
    rows: dict[tuple[str, ...], dict[str, str]] = {}
    constant = {"Predictor": "Intercept"}
    total = {"Predictor": "Sum"}
    for called, each, shift in zip(sum_names(model).values(), model.formula.sums, _shifts(model)):
        heading = f"Adds to {called}"
        amounts: dict[tuple[str, ...], float] = {}
        for term, coef in by_term(each.terms, each.coef):
            names = tuple(model.variable_of(leaf.source) for leaf in leaves(term))
            if not set(names) <= set(patient):  # a lasso has dropped it
                continue
            (values,) = term(columns)
            if isinstance(term, Segments) and model.levels(names[0]):  # printed as an amount for each level
                values = values - term(np.zeros_like(columns))[0]
            amounts[names] = amounts.get(names, 0.0) + values @ coef
            rows.setdefault(names, _example_row(model, patient, names, values, isinstance(term, Segments)))
        for names, amount in amounts.items():
            rows[names][heading] = fixed(amount, 6)
        printed = each(columns).item() - shift
        constant[heading] = fixed(printed - sum(amounts.values()), 6)
        total[heading] = fixed(printed, 6)
    frame = pd.DataFrame([*rows.values(), constant, total])
    if "Its terms" in frame and not frame["Its terms"].fillna("").any():
        del frame["Its terms"]
    return Table(
        model.exhibit("example"),
        frame,
        f"A worked example of {model.title}, for an invented patient whose values serve only to check the arithmetic.",
    )


def _example_row(
    model: FinalRegression, patient: Patient, names: tuple[str, ...], values: np.ndarray, is_bent: bool
) -> dict[str, str]:
    is_plain = is_bent or (len(names) == 1 and model.levels(names[0]))
    return {
        "Predictor": " × ".join(model.analysis.label(name, unit=True) for name in names),
        "Value": " × ".join(model.shown(name, patient[name]) for name in names),
        "Its terms": "" if is_plain else ", ".join(f"{value + 0.0:.7g}" for value in values),
    }


def example_sentence(model: FinalRegression, patient: Patient) -> str:
    """The invented patient's risks."""
    risks = []
    for target, risk in model.risks(patient).items():
        shown = interval(risk, 4, named=True) if model.uncertainties else fixed(risk.estimate, 4)
        risks.append(f"of {target_name(model.analysis, target)} is {shown}")
    return capital(f"this invented patient's risk {listing(risks)}.")
