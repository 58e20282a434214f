"""Numbers and lists as text. Everything shown passes through here, so a number reads the same everywhere."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence

SIMULATED = "Simulated data: no row is a real patient."
NOT_ESTIMABLE = "not estimable"
MODELS = {
    "prevalence": "prevalence only",
    "single": "best single predictor",
    "logistic": "penalised logistic regression",
    "forest": "random forest",
    "petil": "PETIL's SVM",
    "meta": "meta-classifier",
    "cox": "penalised Cox regression",
}


def fixed(value: float, digits: int = 2) -> str:
    return f"{round(float(value), digits) + 0.0:.{digits}f}" if math.isfinite(value) else NOT_ESTIMABLE


def figures(value: float) -> str:
    """Three significant figures, in plain notation where that is short."""
    value = float(f"{value:.3g}")
    return f"{value:,.0f}" if 1e3 <= abs(value) < 1e9 else f"{value + 0.0:g}" if math.isfinite(value) else "–"


def interval(metric: Sequence[float] | None, digits: int = 2, named: bool = False) -> str:
    """An estimate with its interval. ``named`` says '95% CI', for use in a sentence."""
    if metric is None:
        return NOT_ESTIMABLE
    estimate, low, high = (fixed(value, digits) for value in metric)
    return f"{estimate} ({'95% CI ' * named}{low} to {high})"


def p_value(p: float) -> str:
    return "<0.001" if p < 0.001 else fixed(p, 3)


def p_equals(p: float) -> str:
    return "P < 0.001" if p < 0.001 else f"P {'= ' * math.isfinite(p)}{p_value(p)}"


def count(n: float, noun: str) -> str:
    return f"{n:,g} {noun}{'' if n == 1 else 's'}"


def some_of(shown: int, total: int, noun: str) -> str:
    return f"{shown} of the {count(total, noun)}" if shown < total else f"the {count(total, noun)}"


def share(part: int, whole: int) -> str:
    return f"{part:,} ({part / whole:.1%})" if whole else "0"


def listing(items: Iterable[object], most: int = 12) -> str:
    names = list(map(str, items))
    names = [*names[:most], f"{len(names) - most} more"] if len(names) > most + 1 else names
    joint = "; " if any("," in name for name in names) else ", "
    return f"{joint.join(names[:-1])} and {names[-1]}" if len(names) > 1 else "".join(names) or "none"


def capital(text: str) -> str:
    return text[:1].upper() + text[1:]
