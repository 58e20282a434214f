"""Drawing a nomogram."""

import re
import textwrap

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.textpath import TextToPath

from ..names import colour, target_title
from ..show import WIDTH, panels, wrap
from ..words import listing
from .points import MOST_CONDITIONS, Line, Points, risks_at, totals_shown
from .regression import FinalRegression

RISKS = (0.5, 0.1, 0.9, 0.3, 0.7, 0.2, 0.8, 0.4, 0.6, 0.05, 0.95, 0.02, 0.01, 0.99)  # as there is room, in this order
LEFT, RIGHT = -46, 108  # the edges of the drawing, in points
TITLE_WIDTH = 36  # in points
TICK = 0.1  # of the height of a row
SIZE = 7


def nomogram(model: FinalRegression, points: Points, competing: bool = False) -> tuple[Figure, str]:
    """A ruler of points, a line for each predictor, and a ruler of their total with the risks under it."""
    totals = totals_shown(points, 10)
    risks = {}
    if not model.formula.competes:
        fine = np.linspace(0, totals[-1], 500)
        risks = {title: risk.to_numpy() for title, risk in risks_at(model, points.sums(fine)).items()}
    rows = 1 + len(points.lines) + (1 + len(risks)) * bool(risks)
    fig, (ax,) = panels(height=0.35 + rows * (0.34 if rows > 16 else 0.42))
    ax.set(xlim=(LEFT, RIGHT), ylim=(rows - 0.4, -0.7))
    ax.set_axis_off()

    ruler = np.arange(0, 101, 10)
    for x in ruler:
        ax.plot([x, x], [0, len(points.lines) + 0.4], color="0.92", lw=0.5, zorder=0)
    _rule(ax, 0, "Points", ruler, [str(x) for x in ruler], "0.1")
    for row, line in enumerate(points.lines, 1):
        title = _title(model, line)
        _rule(
            ax,
            row,
            title,
            line.points,
            _labels(model, line),
            colour(model.analysis, model.name),
        )
    if risks:
        row = len(points.lines) + 1
        _rule(ax, row, "Total points", totals * 100 / totals[-1], [f"{total:g}" for total in totals], "0.1")
        for below, (title, risk) in enumerate(risks.items(), row + 1):
            _rule(ax, below, _fitted(f"Risk: {title}", 2), *_risk_marks(risk), "0.1")
    return fig, _caption(model, points, competing)


def _labels(model: FinalRegression, line: Line) -> list[str]:
    """Short enough to draw, with 2M for two million."""
    if model.levels(line.variable):
        return [wrap(label, 22, 1) for label in line.labels]
    return [
        re.sub(r"\d{7,}$", lambda found: f"{int(found[0]) / 1e6:g}M", label) if "." not in label else label
        for label in line.labels
    ]


def _title(model: FinalRegression, line: Line) -> str:
    label = model.analysis.label(line.variable, unit=True)
    if line.condition:
        return f"{_fitted(label, 1)}\n{_fitted(line.condition, 1)}"
    return _fitted(label, 2)


def _width(text: str) -> float:
    """In the nomogram's points."""
    width, _, _ = TextToPath().get_text_width_height_descent(text, FontProperties(size=SIZE), ismath=False)
    return width / 72 / (WIDTH - 0.2) * (RIGHT - LEFT)


def _fitted(title: str, lines: int) -> str:
    """A title in the room to the left of its line."""
    for letters in range(40, 10, -2):
        wrapped = textwrap.wrap(title, letters, max_lines=lines, placeholder="…")
        if lines == 1 and len(title) > letters:
            wrapped = [f"{title[: letters // 2]}…{title[-letters // 2 :]}"]  # a condition ends with its value
        if all(_width(line) <= TITLE_WIDTH for line in wrapped):
            break
    return "\n".join(wrapped)


def _risk_marks(risk: np.ndarray) -> tuple[np.ndarray, list[str]]:
    """Where round risks fall along the total, whose values are evenly spaced. A narrow range gets finer ones."""
    marks: dict[str, float] = {}
    for value in (*RISKS, *np.arange(5, 100, 5) / 100, *np.arange(1, 100) / 100, *np.arange(1, 20) / 1_000):
        x = float(np.interp(value, risk, np.linspace(0, 100, len(risk))))
        room = 6 if value in RISKS else 12
        if risk[0] <= value <= risk[-1] and all(abs(x - other) > room for other in marks.values()):
            marks[f"{value:g}"] = x
    if len(marks) < 2:
        marks = {f"{risk[0]:.4f}": 0.0, f"{risk[-1]:.4f} ": 100.0}
    return np.array(list(marks.values())), list(marks)


def _rule(ax: Axes, row: int, title: str, xs: np.ndarray, labels: list[str], color: str) -> None:
    """A line with its marks. A label goes above if it fits, or else below, and is moved along if it must be."""
    ax.text(LEFT, row, title, va="center", size=SIZE, linespacing=1.0)
    ax.plot([xs.min(), xs.max()], [row, row], color=color, lw=1.1, solid_capstyle="projecting")
    taken = dict.fromkeys((-1, 1), LEFT + TITLE_WIDTH + 2.0)  # how far the labels reach, above and below
    for position in np.argsort(xs.round(6), kind="stable"):
        x = xs[position]
        half = _width(labels[position]) / 2
        wanted = min(x, RIGHT - half)
        side = -1 if taken[-1] <= max(wanted - half, taken[1]) else 1
        centre = max(wanted, taken[side] + half)
        if centre + half > RIGHT + 1 or centre - x > 30:  # the table of points has it
            continue
        taken[side] = centre + half + 1
        ax.plot([x, x], [row, row + side * TICK], color=color, lw=0.8)
        if abs(centre - x) > half:
            ax.plot([x, centre - half], [row + side * TICK, row + side * 1.6 * TICK], color="0.6", lw=0.4)
        ax.text(
            centre,
            row + side * 1.3 * TICK,
            labels[position],
            ha="center",
            va="bottom" if side < 0 else "top",
            size=SIZE,
        )


def _caption(model: FinalRegression, points: Points, competing: bool) -> str:
    of_what = "for the competing event, in" if competing else "of"
    sentences = [f"The nomogram {of_what} {model.title}. Read each predictor's points on the top ruler, and add them."]
    if model.formula.competes:
        sentences.append("The chart of the two totals, for the event and for its competitor, then gives the risk.")
    else:
        sentences.append("Under their total is the risk.")
    stretches = [(line.variable, line.condition) for line in points.lines]
    if len(set(stretches)) < len(stretches):
        sentences.append("A number whose points turn back continues on another line; use the one that has its value.")
    if any(line.condition for line in points.lines):
        sentences.append(
            "Of the lines that differ only in their condition, use the one that holds, or interpolate between two. "
            f"At most {MOST_CONDITIONS} are drawn."
        )
    if points.left_out:
        names = listing(map(model.analysis.label, points.left_out))
        sentences.append(f"There is no room for all the terms of {names}, which are taken at their usual values.")
    if any(line.if_missing is not None for line in points.listed):
        sentences.append("Where being missing has points of its own, they are in the table.")
    sentences.append("For a value beyond its line, use the equation.")
    return " ".join(sentences)


def two_totals(model: FinalRegression, event: Points, competing: Points) -> tuple[Figure, str]:
    """Under competing risks, the risk by each horizon as contours over the two totals."""
    across, up = np.meshgrid(np.linspace(0, event.most, 60), np.linspace(0, max(competing.most, 1), 60))
    risks = risks_at(model, event.sums(across.ravel()), competing.sums(up.ravel() * bool(competing.lines)))
    fig, axes = panels(len(model.targets), 3, 2.6, sharex=True, sharey=True)
    for ax, target, (_, risk) in zip(axes, model.targets, risks.items()):
        contours = ax.contour(
            across, up, risk.to_numpy().reshape(across.shape), 8, colors=colour(model.analysis, model.name)
        )
        ax.clabel(contours, fontsize=SIZE, fmt="%g")
        ax.set_title(wrap(target_title(model.analysis, target), 72 // min(len(axes), 3)))
    fig.supxlabel("Total points for the event", size=8.5)
    fig.supylabel("Total for the competing event", size=8.5)
    return fig, f"The risk for each pair of totals of points, by {model.title}. Each line joins equal risks."
