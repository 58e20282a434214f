"""A regression's tables, each with its caption."""

import pandas as pd

from ...disclosure import WITHHELD, rule
from ...stats.estimates import Effect
from ...stats.rubin import ChiSquared
from ..equation import column_meanings
from ..words import NOT_ESTIMABLE, capital, count, figures, fixed, listing, p_value, precise, tally
from .fitted import Regression
from .ratios import ADJUSTED, COMPLETE, UNADJUSTED, Line
from .specification import Model

TITLES = {UNADJUSTED: "Unadjusted", ADJUSTED: "Adjusted", COMPLETE: "Complete cases:"}
P_TITLES = {UNADJUSTED: "P (unadj.)", ADJUSTED: "P (adj.)"}


def _ratio(value: float) -> str:
    if 0.05 < value < 100:
        return fixed(value)
    return figures(float(f"{value:.2g}"))


def ratio_text(effect: Effect | None) -> str:
    """To two decimals, or to two figures if it is very small or large."""
    if effect is None:
        return NOT_ESTIMABLE
    estimate, low, high = (_ratio(value) for value in effect.ratio)
    return f"{estimate} ({low} to {high})"


def _cells(model: Model, line: Line, kinds: list[str]) -> dict[str, str]:
    short = "HR" if model.response.timed else "OR"
    cells = {"Variable": line.variable, "Level or step": line.text, "Patients": "", "Events": ""}
    if line.patients is not None:
        cells |= {"Patients": f"{line.patients:,}", "Events": f"{line.events:,}"}
        if rule().is_partial(model.response.outcome) or not model.rows.all():
            cells["Patients"] = rule().roughly(line.patients)
        if not model.rows.all():
            cells["Events"] = rule().roughly(line.events or 0)
    if line.withheld:
        cells |= {"Patients": WITHHELD, "Events": WITHHELD}
    for kind in kinds:
        ratio = ratio_text(line.effects[kind]) if kind in line.effects else ""
        if kind == UNADJUSTED and line.ratio_withheld:
            ratio = WITHHELD
        cells[f"{TITLES[kind]} {short} (95% CI)"] = "Reference" if line.reference else ratio
        if kind in P_TITLES:
            cells[P_TITLES[kind]] = p_value(line.tests[kind].p) if kind in line.tests else ""
    return cells


def _frame(model: Model, lines: list[Line]) -> pd.DataFrame:
    kinds = [kind for kind in (UNADJUSTED, ADJUSTED, COMPLETE) if any(kind in line.effects for line in lines)]
    rows = pd.DataFrame([_cells(model, line, kinds) for line in lines])
    rows["Variable"] = rows["Variable"].mask(rows["Variable"].duplicated(), "")
    return rows


def size(fit: Regression) -> str:
    """Its patients and events, and any pooling."""
    who = count(fit.rows.sum(), "patient")
    if fit.estimates.groups is not None:
        who = f"{count(fit.rows.sum(), 'row')} of {count(len(set(fit.estimates.groups)), 'patient')}"
    text = f"{who}, {count(fit.model.response.event[fit.rows].sum(), 'event')}"
    if fit.imputations > 1:
        text += f", pooled over {fit.imputations} imputations"
    return text


def ratios_table(fit: Regression, lines: list[Line], complete: Regression | None) -> tuple[pd.DataFrame, str]:
    model = fit.model
    caption = (
        f"{capital(model.response.ratio)}s for {model.response.label}, for each variable alone and in the "
        f"{model.label} ({size(fit)}). A variable's P value tests all its terms together"
    )
    if any(term.other for term in model.terms):
        caption += ", its interactions included"
    caption += "."
    if complete:
        caption += f" The last column is the same model in the complete cases ({size(complete)})."
    return _frame(model, lines), caption


def left_out_table(model: Model, lines: list[Line]) -> tuple[pd.DataFrame, str]:
    caption = (
        f"Unadjusted {model.response.ratio}s for {model.response.label}, for predictors outside the default model. "
        "Each uses the patients who have it recorded. Choosing terms by these P values would overstate them."
    )
    return _frame(model, lines), caption


def coefficients_table(fit: Regression) -> tuple[pd.DataFrame, str]:
    model = fit.model
    meanings = column_meanings(fit.basis.layer, model.data, model.variables)
    if not model.response.timed:
        meanings.insert(0, "")
    rows = []
    for (name, effect), meaning in zip(fit.coefficients().items(), meanings):
        numbers = (precise(effect.estimate), precise(effect.error)) if effect else (NOT_ESTIMABLE, "")
        rows.append((name, meaning, *numbers))
    scale = "log hazard" if model.response.timed else "log odds"
    caption = f"The coefficients of the {model.label}, as {scale} of {model.response.label} per unit of each term."
    if any(meaning.startswith("Cubic part") for meaning in meanings):
        caption += " Cubic parts are those of restricted cubic splines, with Harrell's scaling."
    return pd.DataFrame(rows, columns=["Term", "Meaning", "Coefficient", "Standard error"]), caption


def overview(models: list[Model]) -> tuple[pd.DataFrame, str]:
    rows = [
        (
            capital(model.label),
            capital(model.response.label),
            listing((term.text(model.data.label) for term in model.terms), 30),
            model.parameters,
            tally(model.events),
        )
        for model in models
    ]
    columns = ["Model", "Event", "Terms", "Coefficients", "Events"]
    return pd.DataFrame(rows, columns=columns), "The regressions that get tables. An intercept is not counted."


def pooled_tests(fit: Regression) -> str:
    """Why a P value is not that of its statistic in a chi-squared table."""
    if fit.imputations == 1:
        return ""
    return f" They are pooled over {fit.imputations} imputations, so P comes from an F distribution."


def test_cells(test: ChiSquared) -> tuple[str, int, str]:
    """A statistic, its degrees of freedom and its P value."""
    return fixed(test.chi2), test.df, p_value(test.p)
