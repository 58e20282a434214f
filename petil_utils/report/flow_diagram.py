"""The flow of patients as a diagram. It is drawn from the text of the flow table, and so shows no other number."""

from dataclasses import dataclass, field

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle

from ..cohort.data import Data
from .show import MARK, WIDTH, panels, wrap

EXTERNAL = " (validation only)"
LINE = 0.17  # inches, as are the others
PADDING = 0.1
GAP = 0.18
BOX_WIDTH = 3.2
LEFT = 0.3
RIGHT = WIDTH - LEFT - BOX_WIDTH
CHARACTERS = 38  # to a line


@dataclass
class Stage:
    """The entries of one box, and of the box of exclusions that lies before it."""

    kept: list[str] = field(default_factory=list)
    left_out: list[str] = field(default_factory=list)


def steps(data: Data) -> list[tuple[str, int]]:
    """The development cohort's flow, followed by the external cohorts."""
    external = [(name + EXTERNAL, len(cohort)) for name, cohort in data.external.items()]
    return [*data.flow, *external]


def stages(flow: pd.DataFrame) -> tuple[list[Stage], list[str]]:
    """The development cohort's boxes, and the external cohorts'. A count may be hidden, so its sign is not read."""
    supplied = Stage()
    analysed = Stage()
    by_outcome = Stage()
    external = []
    for step, rows in flow.itertuples(index=False):
        entry = f"{wrap(step, CHARACTERS, 8)}: {rows.lstrip('-−')}"
        if not analysed.kept:
            if step == "Analysed":
                analysed.kept.append(entry)
            elif step.startswith("Rows in "):
                supplied.kept.append(entry)
            else:
                analysed.left_out.append(entry)
        elif step.endswith(EXTERNAL):
            external.append(entry)
        elif step.startswith("In the "):
            by_outcome.kept.append(entry)
        else:
            by_outcome.left_out.append(entry)
    return [stage for stage in (supplied, analysed, by_outcome) if stage.kept], external


def flow_figure(flow: pd.DataFrame) -> tuple[Figure, str]:
    """The diagram of ``description.flow_table``, and its caption."""
    development, external = stages(flow)
    has_exclusions = any(stage.left_out for stage in development)
    left = LEFT
    if not has_exclusions and not external:
        left = (WIDTH - BOX_WIDTH) / 2

    fig, (ax,) = panels()
    bottom = _box(ax, left, 0, development[0].kept)
    for stage in development[1:]:
        bottom = _stage(ax, left, bottom, stage)
    if external and has_exclusions:
        bottom = _box(ax, left, bottom + 2 * GAP, external, dashed=True)
    elif external:
        bottom = max(bottom, _box(ax, RIGHT, 0, external, dashed=True))
    ax.set(xlim=(0, WIDTH), ylim=(bottom + PADDING, -PADDING))
    ax.set_axis_off()
    fig.set_figheight(round(bottom + 0.6, 1))

    caption = "The flow of patients from the data file to the analysis, in rows."
    if has_exclusions:
        caption += " Grey boxes give those left out, and why."
    if external:
        caption += " No model learned from a cohort in the dashed box."
    return fig, caption


def _stage(ax: Axes, left: float, start: float, stage: Stage) -> float:
    """Draw an arrow down from ``start`` to a stage's box, past its exclusions. Returns the box's bottom."""
    middle = left + BOX_WIDTH / 2
    top = start + 2 * GAP
    if stage.left_out:
        side_top = start + GAP
        side_bottom = _box(ax, RIGHT, side_top, stage.left_out, fill="0.94")
        level = (side_top + side_bottom) / 2
        _arrow(ax, (middle, level), (RIGHT, level))
        top = side_bottom + GAP
    _arrow(ax, (middle, start), (middle, top))
    return _box(ax, left, top, stage.kept)


def _box(ax: Axes, left: float, top: float, entries: list[str], fill: str = "white", dashed: bool = False) -> float:
    """Draw a box as tall as its text, and return its bottom."""
    lines = "\n".join(entries).splitlines()
    height = LINE * len(lines) + 2 * PADDING
    style = "--" if dashed else "-"
    ax.add_patch(Rectangle((left, top), BOX_WIDTH, height, facecolor=fill, edgecolor=MARK, lw=0.8, linestyle=style))
    for number, line in enumerate(lines):
        level = top + PADDING + LINE * (number + 0.5)
        ax.text(left + BOX_WIDTH / 2, level, line, ha="center", va="center", size=8.5, in_layout=False)
    return top + height


def _arrow(ax: Axes, start: tuple[float, float], end: tuple[float, float]) -> None:
    style = {"arrowstyle": "-|>", "color": MARK, "lw": 0.8, "shrinkA": 0, "shrinkB": 0}
    ax.annotate("", end, start, arrowprops=style)
