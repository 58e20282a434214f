"""The lines of a table of ratios: which two patients each one compares, and what each fit says of them."""

from dataclasses import dataclass, field
from itertools import product
from typing import NamedTuple

import numpy as np

from ...disclosure import MISSING, rule
from ...models.term_layers import Levels, Spline
from ...models.terms import Coded
from ...stats.estimates import Effect
from ...stats.rubin import ChiSquared
from ..words import figures
from .fitted import Regression, Setting, recorded, usual_value
from .specification import Model

UNADJUSTED, ADJUSTED, COMPLETE = "unadjusted", "adjusted", "complete"


class Step(NamedTuple):
    """A change in one variable."""

    text: str
    before: float
    after: float


@dataclass
class Line:
    """One line of the table. ``effects`` and ``tests`` are by fit; an effect that cannot be estimated is None."""

    variable: str  # its label
    text: str
    key: str = ""  # in results.json, if it has a ratio
    patients: int | None = None
    events: int | None = None
    withheld: bool = False  # its counts, under `min_cell`
    ratio_withheld: bool = False  # its unadjusted one
    reference: bool = False
    effects: dict[str, Effect | None] = field(default_factory=dict)
    tests: dict[str, ChiSquared] = field(default_factory=dict)


def ratio_lines(
    model: Model, alone: dict[str, Regression], adjusted: Regression | None = None, complete: Regression | None = None
) -> list[Line]:
    """``alone`` has each variable's unadjusted fit, and ``complete`` is the fit to the complete cases."""
    whole = {name: fit for name, fit in ((ADJUSTED, adjusted), (COMPLETE, complete)) if fit}
    lines = []
    for term in (each for each in model.main_terms if each.names):
        lines += _variable_lines(model, term, {UNADJUSTED: alone[term.term.variable]}, whole)
    for term in (each for each in model.coded if each.term.other):
        tests = {name: fit.test_term(term) for name, fit in whole.items()}
        lines.append(Line(" × ".join(map(model.data.label, term.term.variables)), "Interaction", tests=tests))
    return lines


def _variable_lines(
    model: Model, term: Coded, alone: dict[str, Regression], whole: dict[str, Regression]
) -> list[Line]:
    """A variable that interacts has no single adjusted ratio, so it gets one for each setting of its partners."""
    name = term.term.variable
    label = model.data.label(name, unit=isinstance(term.layer, Levels))
    fits = alone | whole
    settings = partner_settings(model, name)
    column = model.values[name]

    lines = []
    if isinstance(term.layer, Levels):
        reference = int(usual_value(model, term))
        level = column.cat.categories[reference]
        lines.append(Line(label, str(level), reference=True, **_counts(model, column == level)))
    for step in steps(model, term):
        line = Line(label, step.text, _key(model, term, step), **_counts(model, _concerned(model, term, step)))
        for kind, fit in (alone if settings else fits).items():
            line.effects[kind] = fit.effect({name: step.before}, {name: step.after})
        lines.append(line)
        for when, setting in settings.items():
            within = Line(label, f"…with {when}", f"{line.key}, with {when}")
            for kind, fit in whole.items():
                within.effects[kind] = fit.effect(setting | {name: step.before}, setting | {name: step.after})
            lines.append(within)
    lines[0].tests = {kind: fit.test(name) for kind, fit in fits.items()}

    if isinstance(term.layer, Spline):
        tests = {kind: fit.test_bend(name) for kind, fit in fits.items()}
        lines.append(Line(label, "Non-linearity", tests=tests))
    if whole and column[model.rows].isna().any():
        lines.append(Line(label, "Missing", **_counts(model, column.isna())))
    if rule().applies:
        _withhold(model, name, lines, by_level=isinstance(term.layer, Levels))
    return lines


def _withhold(model: Model, name: str, lines: list[Line], by_level: bool) -> None:
    """Follow `min_cell`. An unadjusted ratio between two levels would give their counts away, so it goes with them."""
    cohort = model.data.cohort
    hidden = rule().hidden_for(cohort.values[name], cohort, model.response.outcome)
    for line in lines:
        if line.patients is not None and line.events is not None:
            level = line.text if by_level and line.text != "Missing" else MISSING
            line.withheld = level in hidden or rule().any_small(line.events, line.patients - line.events)
    hides_reference = any(line.reference and line.withheld for line in lines)
    for line in lines:
        if by_level and (line.withheld or hides_reference) and UNADJUSTED in line.effects:
            del line.effects[UNADJUSTED]
            line.ratio_withheld = True


def _counts(model: Model, among: np.ndarray) -> dict:
    rows = model.rows & np.asarray(among)
    return {"patients": int(rows.sum()), "events": int(model.response.event[rows].sum())}


def _concerned(model: Model, term: Coded, step: Step) -> np.ndarray:
    column = model.values[term.term.variable]
    if isinstance(term.layer, Levels):
        return column.cat.codes == step.after
    return column.notna()


def _key(model: Model, term: Coded, step: Step) -> str:
    name = term.term.variable
    if isinstance(term.layer, Levels):
        return f"{model.data.label(name)}: {step.text} against {model.values[name].cat.categories[int(step.before)]}"
    return f"{model.data.label(name)}, {step.text[0].lower()}{step.text[1:]}"


def steps(model: Model, coded: Coded) -> list[Step]:
    """Each level against the reference; a line per a round unit; a logarithm per doubling; a curve between values."""
    term = coded.term
    column = model.values[term.variable]
    usual = usual_value(model, coded)
    if isinstance(coded.layer, Levels):
        return [Step(str(column.cat.categories[int(level)]), usual, level) for level in coded.layer.levels]
    if column.dtype == "category":
        return [Step("Per level", 0, 1)]

    unit = model.data.variables[term.variable].unit or ""
    lowest = recorded(model, coded).min()
    if term.form == "log" and not term.between and not term.plus and 2 * lowest <= term.cap:
        return [Step("Per doubling", lowest, 2 * lowest)]
    if term.form in ("plain", "linear") and not term.between:
        per = term.per or 10 ** np.round(np.log10(recorded(model, coded).std(ddof=1) or 1))
        if lowest + per <= term.cap:
            return [Step(f"Per {figures(per)} {unit}".strip(), lowest, lowest + per)]
    before, after = two_values(model, coded)
    return [Step(f"{after:g} against {before:g} {unit}".strip(), before, after)]


def two_values(model: Model, coded: Coded) -> tuple[float, ...]:
    """Those under `between`, or else the quartiles to three figures; where those are equal, wider ones."""
    if coded.term.between:
        return coded.term.between
    values = recorded(model, coded)
    for tail, digits in product((0.25, 0.1, 0.02, 0), (3, 4, 6)):
        quantiles = np.quantile(values, [tail, 1 - tail], method="inverted_cdf")  # so that a count stays whole
        low, high = (float(f"{value:.{digits}g}") for value in quantiles)
        if high - low > 0.8 * np.ptp(quantiles):
            break
    return low, high


def partner_settings(model: Model, name: str) -> dict[str, Setting]:
    """Each combination of the levels, or two values, of the variables that one interacts with; by its description."""
    partners = {other for term in model.terms if name in term.variables for other in term.variables} - {name}
    choices = [_choices(model, each) for each in model.main_terms if each.term.variable in partners]
    if not choices:
        return {}
    settings = {}
    for combination in product(*choices):
        description = " and ".join(text for text, _, _ in combination)
        settings[description] = {variable: value for _, variable, value in combination}
    return settings


def _choices(model: Model, coded: Coded) -> list[tuple[str, str, float]]:
    name = coded.term.variable
    label = model.data.label(name)
    column = model.values[name]
    if column.dtype == "category":
        return [(f"{label} = {column.cat.categories[code]}", name, code) for code in np.unique(recorded(model, coded))]
    return [(f"{label} = {value:g}", name, value) for value in two_values(model, coded)]
