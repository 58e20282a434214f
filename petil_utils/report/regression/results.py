"""Where the regressions' numbers go in results.json."""

from typing import Any

from ...stats.estimates import Effect
from ...stats.rubin import ChiSquared
from ..show import record
from .added import Extension, Gains
from .figures import splines
from .fitted import Regression
from .hazards import Drift
from .linearity import Bend
from .penalised import Shrunken
from .ratios import ADJUSTED, Line
from .specification import Model


def _record(outcome: str, name: str, competing: bool, entries: dict[str, Any]) -> None:
    record(regression={outcome: {name: {"competing": entries} if competing else entries}})


def record_model(model: Model, **entries: Any) -> None:
    """Add to `regression.<outcome>.<model>`, or to its `competing`."""
    _record(model.response.outcome, model.name, model.response.competing, entries)


def _term(effect: Effect | None) -> dict[str, float | None]:
    if effect is None:
        return {"coefficient": None, "se": None}
    return {"coefficient": effect.estimate, "se": effect.error}


def _fit(fit: Regression) -> dict[str, Any]:
    return {
        "terms": {name: _term(effect) for name, effect in fit.coefficients().items()},
        "patients": fit.rows.sum(),
        "events": fit.model.response.event[fit.rows].sum(),
        "firth": fit.estimates.firth,
    }


def record_fit(fit: Regression, lines: list[Line], complete: Regression | None, horizons: list[float]) -> None:
    model = fit.model
    ratios = {
        line.key: {kind: effect and effect.ratio for kind, effect in line.effects.items()} for line in lines if line.key
    }
    record_model(
        model,
        **_fit(fit),
        imputations=fit.imputations if model.has_gaps else 0,
        complete_case=complete and _fit(complete),
        ratios=ratios,
        variables={name: fit.test(name)._asdict() for name in model.variables},
        non_linearity={each.term.variable: fit.test_bend(each.term.variable)._asdict() for each in splines(fit)},
        knots={each.term.variable: each.layer.knots for each in fit.coded if hasattr(each.layer, "knots")},
        apparent_c=fit.apparent_c(),
    )
    if model.response.timed and not model.response.competitor:
        record_model(model, baseline_survival={f"{years:g}": fit.baseline_survival(years) for years in horizons})


def record_hazard_ratios(lines: dict[Model, list[Line]]) -> None:
    """The first Cox model of each kind of event goes under `time_to_event`, and the very first under `cox` too."""
    firsts: dict[tuple[str, bool], Model] = {}
    for model in (each for each in lines if each.response.timed):
        firsts.setdefault((model.response.outcome, model.response.competing), model)
    for (outcome, competing), model in firsts.items():
        ratios = {line.key: effect.ratio for line in lines[model] if (effect := line.effects.get(ADJUSTED))}
        record(time_to_event={outcome: {"cox_competing" if competing else "cox": ratios}})
        if (outcome, competing) == (next(iter(model.data.study.endpoints)), False):
            record(cox=ratios)


def record_drift(model: Model, drift: Drift) -> None:
    by_variable = {label: test._asdict() for label, test in drift.by_term.items()}
    record_model(model, proportional=drift.overall._asdict(), proportional_by_variable=by_variable)


def record_bends(model: Model, bends: list[Bend]) -> None:
    record_model(model, linearity={bend.term.term.variable: bend.test._asdict() for bend in bends})


def record_added(model: Model, test: ChiSquared) -> None:
    record_model(model, added=test._asdict())


def record_gains(extension: Extension, gains: list[Gains]) -> None:
    for each in gains:
        benefits = {f"{threshold:g}": gain._asdict() for threshold, gain in each.net_benefit.items()}
        measures: dict[str, Any] = {"auc": each.auc._asdict(), "brier": each.brier._asdict(), "net_benefit": benefits}
        where = {"external": {each.cohort: measures}} if each.cohort else {"held_out": measures}
        _record(extension.outcome, extension.larger.name, False, {"gains": {each.target.name: where}})


def record_shrunken(shrunken: Shrunken) -> None:
    for competing, equation in enumerate(shrunken.equations):
        coefficients = dict(zip(shrunken.names, equation.coef))
        if shrunken.outcome == "outcome":
            coefficients = {"Intercept": equation.intercept} | coefficients
        terms = {name: {"coefficient": value, "se": None} for name, value in coefficients.items()}
        _record(shrunken.outcome, shrunken.model.name, bool(competing), {"terms": terms, "penalty": equation.penalty})
