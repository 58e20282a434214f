"""A linear predictor as points: the arithmetic of a nomogram, and its tables."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np
import pandas as pd
from matplotlib.ticker import MaxNLocator
from scipy.special import expit

from ...models.formula import Sum, by_term, leaves
from ...models.layers import Layer
from ...models.term_layers import Levels, Number, Segments
from ..names import target_title
from ..words import fixed
from .in_full import Table
from .regression import FinalRegression, Patient

MOST_LINES = 26  # of predictors, which fill a page
MOST_CONDITIONS = 8  # lines for one interaction
SMALLEST_TURN = 3  # points. A curve that turns back by less stays on one line
LABEL_GAP = 7  # points between the values that are marked on a line
INTERPOLATION_ERROR = 0.5  # points

Part = list[tuple[Layer, np.ndarray]]  # some terms, with their coefficients


@dataclass
class Line:
    """One predictor's points, perhaps for one value of another, along a stretch over which they rise or fall."""

    variable: str
    condition: str  # as in 'if Grade is 3'
    labels: list[str]
    values: np.ndarray
    points: np.ndarray
    if_missing: float | None = None

    def at(self, positions: list[int]) -> Line:
        """With only some of its values."""
        labels = [self.labels[position] for position in positions]
        return replace(self, labels=labels, values=self.values[positions], points=self.points[positions])


@dataclass(repr=False)
class Points:
    """The sum is ``at_zero`` plus ``per_point`` times the total points."""

    lines: list[Line]  # as they are drawn
    listed: list[Line]  # as they are tabled
    left_out: list[str]  # predictors that are taken at their usual values
    at_zero: float
    per_point: float
    most: float  # the greatest total

    def sums(self, totals: np.ndarray) -> np.ndarray:
        return self.at_zero + self.per_point * totals


def points_of(model: FinalRegression, total: Sum) -> Points:
    """The predictor that can move the sum most spans 100 points."""
    parts = _parts(model, total)
    scales = {names: _lines(model, names, part) for names, part in parts.items()}
    lowest = {names: min(line.points.min() for line in lines) for names, lines in scales.items()}
    spans = {names: max(line.points.max() for line in lines) - lowest[names] for names, lines in scales.items()}
    per_point = max(spans.values(), default=0) / 100 or 1.0

    drawn: dict[tuple[str, ...], list[Line]] = {}
    for names in sorted(scales, key=lambda names: -round(spans[names], 9)):
        scales[names] = [_scaled(line, lowest[names], per_point) for line in scales[names]]
        lines = [each for line in scales[names] for each in _marked(model, line)]
        if spans[names] > 1e-9 and (not drawn or len(lines) + sum(map(len, drawn.values())) <= MOST_LINES):
            drawn[names] = lines

    usual = model.columns([{}])
    held = [names for names in parts if names not in drawn]
    at_zero = total.intercept + sum(lowest[names] for names in drawn)
    at_zero += sum(_value(parts[names], usual).item() for names in held)
    left_out = dict.fromkeys(name for names in held for name in names if spans[names] > 1e-9)
    lines = [line for names in scales for line in drawn.get(names, [])]
    listed = [_tabled(model, line) for names in scales if names in drawn for line in scales[names]]
    return Points(lines, listed, list(left_out), at_zero, per_point, sum(spans[names] for names in drawn) / per_point)


def _parts(model: FinalRegression, total: Sum) -> dict[tuple[str, ...], Part]:
    """The terms, under the one or two variables that give their points.

    The first interaction that a variable is in takes that variable's own terms too, as ``rms::nomogram`` does.
    """
    own: dict[tuple[str, ...], Part] = {}
    for term, coef in by_term(total.terms, total.coef):
        names = tuple(model.variable_of(leaf.source) for leaf in leaves(term))
        own.setdefault(names, []).append((term, coef))
    for pair in [names for names in own if len(names) == 2]:
        for name in pair:
            own[pair] += own.pop((name,), [])
    return own


def _value(part: Part, columns: np.ndarray) -> np.ndarray:
    return np.sum([term(columns) @ coef for term, coef in part], axis=0)


def _lines(model: FinalRegression, names: tuple[str, ...], part: Part) -> list[Line]:
    """On the scale of the sum. Of an interaction's variables, the one with more values runs along the lines."""
    grids = {name: _grid(model, name, part) for name in names}
    along, *others = sorted(names, key=lambda name: -len(grids[name]))
    conditions: dict[str, Patient] = {"": {}}
    for other in others:
        values = list(grids[other].values())
        if len(values) > MOST_CONDITIONS and not model.levels(other):
            values = list(np.unique(model.spreads[other].percentiles))
        label = model.analysis.label(other)
        conditions = {f"if {label} is {model.shown(other, each)}": {other: each} for each in values[:MOST_CONDITIONS]}

    lines = []
    for condition, held in conditions.items():
        patients = [held | {along: value} for value in grids[along].values()]
        line = Line(
            along,
            condition,
            list(grids[along]),
            np.array(list(grids[along].values())),
            _value(part, model.columns(patients)),
        )
        if any(model.fitted.columns[leaf.source] not in names for term, _ in part for leaf in leaves(term)):
            line.if_missing = _value(part, model.columns([held | {along: np.nan}])).item()
        lines.append(line)
    return lines


def _grid(model: FinalRegression, name: str, part: Part) -> dict[str, float]:
    """A category's levels. For a number, round values between its caps, or else over the middle 95% of patients."""
    spread = model.spreads[name]
    if model.levels(name):
        return {model.shown(name, level): level for level in spread.span}
    own = [leaf for term, _ in part for leaf in leaves(term) if model.fitted.columns[leaf.source] == name]
    floor, cap = _caps(own[0])
    low, high = spread.percentiles[[0, -1]]
    if low == high:
        low, high = spread.span
    if floor >= spread.span[0]:
        low = floor
    if cap <= spread.span[-1]:
        high = cap
    low, high = sorted(np.clip([low, high], floor, cap))

    # Steps are finer below the median and the quartiles, since a skewed number does most of its work there.
    ends = [high, *(value for value in spread.percentiles[1:-1] if low < value < low + (high - low) / 5)]
    locators = [MaxNLocator(steps, steps=[1, 5, 10], integer=spread.whole) for steps in (12, 50)]
    values = np.concatenate([np.asarray(locator.tick_values(low, end)) for locator in locators for end in ends])
    values = np.unique([float(f"{value:.10g}") + 0.0 for value in (low, high, *values) if low <= value <= high])
    labels = [f"{value:.12g}" for value in values]
    if floor == low > spread.span[0]:
        labels[0] = f"≤{labels[0]}"
    if cap == high < spread.span[-1]:
        labels[-1] = f"≥{labels[-1]}"
    return dict(zip(labels, values))


def _caps(leaf: Number | Segments | Levels) -> tuple[float, float]:
    if isinstance(leaf, Segments):
        return leaf.knots[0], leaf.knots[-1]
    assert isinstance(leaf, Number)
    return leaf.low, leaf.high


def _scaled(line: Line, lowest: float, per_point: float) -> Line:
    if_missing = None if line.if_missing is None else (line.if_missing - lowest) / per_point
    return replace(line, points=(line.points - lowest) / per_point, if_missing=if_missing)


def _marked(model: FinalRegression, line: Line) -> Iterator[Line]:
    """A number's line, cut where it turns back, with as many values as there is room for."""
    if model.levels(line.variable):
        yield line
        return
    for start, end in pairwise(_turns(line.points)):
        kept = [start, end]
        for position in sorted(range(start + 1, end), key=lambda position: _roughness(line.labels[position])):
            room = max(LABEL_GAP, len(line.labels[position]) + 2)
            if np.abs(line.points[kept] - line.points[position]).min() >= room:
                kept.append(position)
        yield line.at(_with_sharpest_bend(line, sorted(kept)))


def _with_sharpest_bend(line: Line, kept: list[int]) -> list[int]:
    """The marks, and one more where a reader who interpolated between them would go furthest wrong."""
    stretch = np.arange(kept[0], kept[-1] + 1)
    errors = np.abs(np.interp(line.values[stretch], line.values[kept], line.points[kept]) - line.points[stretch])
    if errors.max() <= SMALLEST_TURN:
        return kept
    return sorted([*kept, int(stretch[errors.argmax()])])


def _tabled(model: FinalRegression, line: Line) -> Line:
    """The values that are marked, and as many more as make it safe to interpolate."""
    if model.levels(line.variable):
        return line
    is_kept = np.isin(line.values, np.concatenate([each.values for each in _marked(model, line)]))
    while True:
        errors = np.abs(np.interp(line.values, line.values[is_kept], line.points[is_kept]) - line.points)
        if errors.max() <= INTERPOLATION_ERROR:
            return line.at(np.flatnonzero(is_kept).tolist())
        is_kept[errors.argmax()] = True


def _roughness(label: str) -> tuple[int, int]:
    """What sorts 100 before 50, 50 before 20, and 20 before 25."""
    mantissa, exponent = f"{abs(float(label)):e}".split("e")
    digits = mantissa.replace(".", "").rstrip("0")
    if not digits:
        return -1_000, 0
    return len(digits) - 1 - int(exponent), 0 if digits.endswith("5") else 1 + int(digits) % 2


def _turns(points: np.ndarray) -> list[int]:
    """The positions of the two ends, and of each peak or trough between them that matters."""
    turns = [0]
    direction = 0.0
    furthest = 0
    for position, height in enumerate(points):
        if not direction and abs(height - points[0]) > SMALLEST_TURN:
            direction = np.sign(height - points[0])
            furthest = position
        elif direction * (height - points[furthest]) > 0:
            furthest = position
        elif direction * (points[furthest] - height) > SMALLEST_TURN:
            turns.append(furthest)
            direction = -direction
            furthest = position
    return [*turns, len(points) - 1]


def risks_at(model: FinalRegression, *sums: np.ndarray) -> pd.DataFrame:
    """(value of the sums, target). A model that was fitted at each horizon gives only the longest."""
    titles = [target_title(model.analysis, target) for target in model.targets]
    if model.formula.incidence:
        return pd.DataFrame(model.formula.incidence(np.column_stack(sums)), columns=titles)
    return pd.DataFrame({titles[-1]: expit(*sums)})


def totals_shown(points: Points, steps: int) -> np.ndarray:
    """Round totals, from none to the most."""
    return np.asarray(MaxNLocator(steps, steps=[1, 2, 5, 10]).tick_values(0, max(points.most, 1)))


def points_table(model: FinalRegression, points: Points, suffix: str = "") -> Table:
    """The points of each level, and of enough values of each number."""
    rows: dict[tuple[str, str], float] = {}
    for line in points.listed:
        title = f"{model.analysis.label(line.variable, unit=True)} {line.condition}".strip()
        rows |= {(title, label): value for label, value in zip(line.labels, line.points)}
        if line.if_missing is not None:
            rows[title, "(missing)"] = line.if_missing
    frame = pd.DataFrame([(*key, fixed(value, 1)) for key, value in rows.items()])
    frame.columns = pd.Index(["Predictor", "Value", "Points"])
    frame["Predictor"] = frame["Predictor"].mask(frame["Predictor"].duplicated(), "")
    of_what = "for the competing event, in" if suffix else "of"
    caption = f"The points {of_what} {model.title}. Between two values of a number, interpolate."
    return Table(model.exhibit("points") + suffix, frame, caption)


def totals_table(model: FinalRegression, points: list[Points]) -> Table:
    """From the total points to the risk. Under competing risks there are two totals."""
    event, *competing = points
    totals = totals_shown(event, 20)
    if not competing:
        risks = risks_at(model, event.sums(totals))
        caption = f"The risk for each total of points, by {model.title}."
    else:
        others = totals_shown(competing[0], 8) if competing[0].lines else np.zeros(1)
        columns = {
            f"{other:g} competing": risks_at(model, event.sums(totals), competing[0].sums(totals * 0 + other))
            for other in others
        }
        risks = pd.DataFrame({title: each.iloc[:, -1] for title, each in columns.items()})
        caption = f"{target_title(model.analysis, model.targets[-1])}: the risk for each pair of totals of points."
    frame = risks.map(lambda risk: fixed(risk, 3))
    frame.insert(0, "Total points", [f"{total:g}" for total in totals])
    return Table(model.exhibit("totals"), frame, caption)
