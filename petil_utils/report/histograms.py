"""Histograms that single nobody out: round edges, open ends, and no bar for a handful of patients."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from ..disclosure import rule

FEWEST = 5  # patients in a bin
FEWEST_OF_A_GROUP = 3  # in its own bar, unless it has none there
NOTE = (
    "Bars of very few patients are merged, and a merged bar is as much lower as it is wider, so its area gives its "
    "share. The end bars take in all values beyond them."
)


def shared_edges(groups: list[np.ndarray], grid: np.ndarray | None = None) -> np.ndarray:
    """Edges for the histograms of some groups of patients: those of a grid that leave no bar too small."""
    if grid is None:
        grid = _round_grid(np.sort(np.concatenate(groups)))
    tallies = np.array([counts(values, grid) for values in groups])
    tallies = tallies[tallies.sum(axis=1) >= max(FEWEST_OF_A_GROUP, rule().least)]  # the others are not drawn
    edges = [grid[0]]
    start = 0
    for end in range(1, len(grid) - 1):
        if _can_stand(tallies[:, start:end].sum(axis=1)) and _can_stand(tallies[:, end:].sum(axis=1)):
            edges.append(grid[end])
            start = end
    return np.array([*edges, grid[-1]])


def _can_stand(by_group: np.ndarray) -> bool:
    too_few = 0 < by_group.sum() < FEWEST or rule().any_small(by_group)
    return not too_few and not np.any((by_group > 0) & (by_group < FEWEST_OF_A_GROUP))


def _round_grid(ordered: np.ndarray) -> np.ndarray:
    """Round numbers that span all but the few most extreme values."""
    inner = min(max(FEWEST, rule().least) - 1, (len(ordered) - 1) // 2)
    low = ordered[inner]
    high = ordered[-1 - inner]
    if high - low < 1e-9 * max(abs(low), 1):
        low = float(f"{low:.1g}") - 0.5 * max(abs(float(f"{low:.1g}")), 1)
        high = low + 1.5 * max(abs(low), 1)
    whole = not np.any(ordered % 1)
    grid = np.asarray(MaxNLocator(12, steps=[1, 2, 5, 10], integer=whole).tick_values(low, high))
    if grid[-1] <= high:  # so that the highest whole number has a bar of its own
        grid = np.append(grid, 2 * grid[-1] - grid[-2])
    return grid


def counts(values: np.ndarray, edges: np.ndarray) -> np.ndarray:
    tally, _ = np.histogram(np.clip(values, edges[0], edges[-1]), edges)
    return tally


def draw(ax: Axes, values: np.ndarray, edges: np.ndarray, **style: Any) -> None:
    """One group's percentages, unless it is too small to show. A merged bar is as much lower as it is wider."""
    widths = np.diff(edges)
    percent = np.zeros(len(widths))
    if len(values) >= max(FEWEST_OF_A_GROUP, rule().least):
        percent = rule().percent(counts(values, edges), len(values))
    ax.stairs(percent * widths.min() / widths, edges, fill=True, alpha=0.5, lw=0, **style)
