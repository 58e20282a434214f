"""calculator.html: the shareable regressions as one page that works offline."""

import base64
import hashlib
from dataclasses import is_dataclass
from importlib.resources import files
from pathlib import Path
from typing import Any

import numpy as np
from markupsafe import Markup

from ...models.contributions import orders_of
from ...models.formula import NUDGE
from ...models.saved import Part, SavedModel
from ...stats.metrics import Z95
from .. import meanings
from ..evaluation import metric_text
from ..final.regression import FinalRegression
from ..names import target_name, target_title
from ..words import capital, count
from .pages import render

MEASURES = {"auc": "AUC", "observed_expected": "Observed over expected", "calibration_slope": "Calibration slope"}


def write_calculator(model: SavedModel, regressions: list[FinalRegression], path: Path) -> None:
    """``model`` is the shareable one, and ``regressions`` are its defaults."""
    first = regressions[0]
    taken = {name for each in regressions for name in each.variables}
    fields = [
        _field(first, name, position, seen)
        for position, (name, seen) in enumerate(zip(model.variables, model.parts[0].seen))
        if name in taken
    ]
    numbers = {
        "fields": fields,
        "outcomes": [_arithmetic(each, model.by_outcome[each.outcome]) for each in regressions],
        "threshold": meanings.threshold(model),
        "groups": model.origin and model.origin.study.get("risk_groups"),
        "z": Z95,
        "nudge": NUDGE,
    }
    templates = files(__package__) / "templates"
    script = "\n".join((templates / name).read_text(encoding="utf-8") for name in ("risks.js", "calculator.js"))
    render(
        "calculator.html",
        path,
        title=model.title,
        simulated=model.simulated,
        notice=f"{meanings.RESEARCH_USE} {meanings.whom_it_is_for(model)}".strip(),
        fields=fields,
        outcomes=[_account(model, each) for each in regressions],
        numbers=_plain(numbers),
        script=Markup(script),
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )


def _field(regression: FinalRegression, name: str, position: int, seen: np.ndarray) -> dict[str, Any]:
    analysis = regression.analysis
    return {
        "name": name,
        "position": position,
        "label": analysis.label(name),
        "unit": analysis.data.variables[name].unit or "",
        "levels": regression.levels(name),
        "seen": seen,
        "range": " to ".join(regression.shown(name, value) for value in seen),
        "is_score": name in analysis.data.scores,
    }


def _arithmetic(regression: FinalRegression, part: Part) -> dict[str, Any]:
    """All that risks.js needs for one outcome. Variables go by their positions in the codebook."""
    formula = regression.formula
    used = part.columns_used(regression.name)
    return {
        "targets": [target_name(regression.analysis, target) for target in regression.targets],
        "usual": part.usual,
        "taken": part.columns_taken(regression.name),
        "flagged": formula.inputs.flagged - part.predictors,
        "used": used,
        "orders": used[orders_of(len(used))],
        "sums": [each._asdict() for each in formula.sums],
        "incidence": formula.incidence,
        "uncertainties": [each._asdict() for each in regression.uncertainties],
    }


def _plain(value: Any) -> Any:
    """As JSON has it. A layer becomes its fields and its kind, and an infinite cap becomes null."""
    if is_dataclass(value):
        value = {"kind": type(value).__name__, **vars(value)}
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    if isinstance(value, float) and not np.isfinite(value):
        return None
    return value


def _account(model: SavedModel, regression: FinalRegression) -> dict[str, Any]:
    """What the page says of one outcome's model."""
    analysis = regression.analysis
    record = model.by_outcome[regression.outcome].record
    assert record
    longest = regression.targets[-1]
    truth = analysis.comparison(regression.outcome).scores[longest].truth
    with_events = f"with {count(truth.y.sum(), 'event')}"
    if longest.years:
        with_events += f" by {count(longest.years, 'year')}"
    rows = []
    for where, by_target in [("Held-out development patients", record.performance), *record.external.items()]:
        for target in regression.targets:
            if measured := by_target.get(target.name, {}).get(regression.name):
                cells = [metric_text(key, measured[key]) for key in MEASURES]
                rows.append([f"{where}: {target_name(analysis, target)}", *cells])
    return {
        "title": capital(analysis.study.event_label(regression.outcome)),
        "targets": [target_title(analysis, target) for target in regression.targets],
        "standing": regression.standing(),
        "cautions": meanings.cautions(model, {regression.outcome: regression.name}),
        "origin": f"It was validated by {record.scheme} in {count(len(truth.y), 'patient')}, {with_events}.",
        "has_intervals": bool(regression.uncertainties),
        "header": ["Patients and outcome", *MEASURES.values()],
        "rows": rows,
    }
