"""Where each outcome's numbers go in results.json."""

from typing import Any

from ..analysis import Analysis
from ..validation.targets import Target
from . import findings, sizes
from .names import model_name, scheme
from .show import record

UNKNOWN = dict.fromkeys(["auc", "sensitivity", "specificity", "mean_risk"])


def record_target(target: Target, **entries: Any) -> None:
    """Add to `resampling` for the binary outcome, and to `horizons.<outcome>.<years>` for any other target."""
    if target.years is None:
        record(resampling=entries)
    else:
        record(horizons={target.outcome: {f"{target.years:g}": entries}})


def record_comparison(analysis: Analysis) -> None:
    for outcome in analysis.outcomes:
        _record_outcome(analysis, outcome)
    for outcome in analysis.study.endpoints:
        plan = analysis.plans[outcome]
        for target in (Target(outcome, years) for years in analysis.study.horizons):
            observed = findings.observed_risk(analysis, target)
            reason = plan.obstacles.get(target)
            record_target(target, observed_risk=observed.estimate if observed else None, not_estimable=reason)
            if reason:
                models = {each.name: UNKNOWN for each in plan.candidates}
                record_target(target, models=models, recommended={"name": None, "auc": None})
    if analysis.study.endpoints:
        timed = [outcome for outcome in analysis.outcomes if outcome != "outcome"]
        record(horizon_model=analysis.comparison(timed[0]).recommended if timed else None)


def _record_outcome(analysis: Analysis, outcome: str) -> None:
    comparison = analysis.comparison(outcome)
    test = analysis.permutation_test(outcome)
    verdict = {
        "scheme": scheme(analysis, outcome),
        "supported": findings.is_supported(analysis, outcome),
        "permutation_p": test.p["best"] if test else None,
        "permutation_p_by_model": test.p if test else None,
    }
    final: dict[str, Any] = {
        "name": comparison.recommended,
        "label": model_name(analysis, comparison.recommended),
        "fixed": bool(comparison.fixed),
        "outcome_label": analysis.study.event_label(outcome),
    }
    size = sizes.hardest_size(analysis, outcome)
    final["sample_size"] = {key: getattr(size, key) for key in ("needed", "available", "parameters", "formula")}
    record(final={outcome: final | verdict})
    if outcome == "outcome":
        record(resampling=verdict)
    for target, auc in comparison.reported_auc.items():
        recommended = {"name": comparison.recommended, "auc": auc}
        record_target(target, models=comparison.performance(target), recommended=recommended, external={})
