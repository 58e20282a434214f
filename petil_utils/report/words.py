"""Numbers and lists as text. Everything shown passes through here, so a number reads the same everywhere."""

import math
from collections.abc import Callable, Iterable, Sequence

import numpy as np

from ..disclosure import WITHHELD, rule
from ..stats.metrics import Metric

SIMULATED = "Simulated data: no row is a real patient."
NOT_ESTIMABLE = "not estimable"
OF_PATIENTS = {"patient", "row", "event", "value", "complete case", "training cell"}  # what `min_cell` applies to


def fixed(value: float, digits: int = 2) -> str:
    """A number to so many decimals, never as -0.00."""
    if not math.isfinite(value):
        return NOT_ESTIMABLE
    return f"{round(float(value), digits) + 0.0:.{digits}f}"


def figures(value: float) -> str:
    """Three significant figures, in plain notation where that is short."""
    value = float(f"{value:.3g}")
    if not math.isfinite(value):
        return "–"
    if 1e3 <= abs(value) < 1e9:
        return f"{value:,.0f}"
    return f"{value + 0.0:g}"


def interval(metric: Sequence[float] | None, digits: int = 2, named: bool = False) -> str:
    """An estimate with its interval. ``named`` says '95% CI', for use in a sentence."""
    if metric is None:
        return NOT_ESTIMABLE
    if metric[0] == metric[1] == math.inf:
        return WITHHELD
    estimate, low, high = (fixed(value, digits) for value in metric)
    if named:
        return f"{estimate} (95% CI {low} to {high})"
    return f"{estimate} ({low} to {high})"


def precise(value: float) -> str:
    """A coefficient: six decimals, or four significant figures if it is smaller than those would show."""
    if 0 < abs(value) < 1e-4:
        return f"{value:.3e}"
    return fixed(value, 6)


def as_shown(after: float, before: float, gap: Sequence[float], digits: int = 3) -> Metric:
    """A difference whose estimate is that of the two numbers as shown, so that a reader can check it."""
    shown = round(float(after), digits) - round(float(before), digits)
    _, low, high = gap
    return Metric(shown, min(low, shown), max(high, shown))


def difference(after: float, before: float, gap: Sequence[float], digits: int = 3) -> str:
    """``as_shown``, as text."""
    return interval(as_shown(after, before, gap, digits), digits)


def p_value(p: float) -> str:
    """A P value for a table."""
    return "<0.001" if p < 0.001 else fixed(p, 3)


def p_equals(p: float) -> str:
    """A P value for a sentence."""
    if not math.isfinite(p):
        return f"P {NOT_ESTIMABLE}"
    return "P < 0.001" if p < 0.001 else f"P = {p_value(p)}"


def tally(n: float | np.integer) -> str:
    """A count of patients, as far as `min_cell` lets it be shown."""
    return rule().tally(int(n))


def count(n: float, noun: str) -> str:
    """'1 patient', or '2 patients'."""
    if noun in OF_PATIENTS and not rule().is_exact(n):
        return f"{tally(n).replace('<', 'fewer than ')} {noun}s"
    plural = "" if n == 1 else "s"
    if n == int(n):
        return f"{int(n):,} {noun}{plural}"
    return f"{n:,g} {noun}{plural}"


def span(values: Iterable[int], text: Callable[[int], str] = "{:,}".format) -> str:
    """'84 to 85', or '85' where all are the same."""
    ordered = sorted(values)
    return " to ".join(dict.fromkeys([text(ordered[0]), text(ordered[-1])])).replace("to about", "to")


def some_of(shown: int, total: int, noun: str) -> str:
    """'3 of the 9 predictors', or 'the 9 predictors'."""
    if shown < total:
        return f"{shown} of the {count(total, noun)}"
    return f"the {count(total, noun)}"


def share(part: int, whole: int) -> str:
    """A count of patients with its percentage, unless that would give away one that is not shown."""
    if rule().any_small(whole - part) and rule().is_exact(part):
        return rule().roughly(part)
    if not (rule().is_exact(part) and rule().is_exact(whole)):
        return tally(part)
    return with_percent(part, whole)


def with_percent(part: int, whole: int) -> str:
    return f"{part:,} ({part / whole:.1%})" if whole else "0"


def listing(items: Iterable[object], most: int = 12) -> str:
    """'a, b and c', cut short after ``most``."""
    names = list(map(str, items))
    if len(names) > most + 1:
        names = [*names[:most], f"{len(names) - most} more"]
    if len(names) < 2:
        return "".join(names) or "none"
    joint = "; " if any("," in name for name in names) else ", "
    return f"{joint.join(names[:-1])} and {names[-1]}"


def capital(text: str) -> str:
    """With its first letter in upper case, and the rest untouched. A name such as pT or eGFR is left as it is."""
    if text[1:2].isupper():
        return text
    return text[:1].upper() + text[1:]
