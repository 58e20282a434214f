"""Histograms that single nobody out: round edges, open ends, and no bar of fewer than five patients."""

from __future__ import annotations

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

FEWEST = 5
NOTE = f"Bars of under {FEWEST} patients are merged, and the end bars take in all values beyond them."


def shared_edges(values: np.ndarray, bins: int = 12, fewest: int = FEWEST) -> np.ndarray:
    """Edges for the histograms of these values and of any groups among them."""
    ordered = np.sort(values)
    inner = min(fewest - 1, (len(ordered) - 1) // 2)
    low = ordered[inner]
    high = ordered[-1 - inner]
    if low == high:
        low = float(f"{low:.1g}") - 0.5 * max(abs(float(f"{low:.1g}")), 1)
        high = low + 1.5 * max(abs(low), 1)
    whole = not np.any(ordered % 1)
    grid = np.asarray(MaxNLocator(bins, steps=[1, 2, 5, 10], integer=whole).tick_values(low, high))
    if grid[-1] <= high:  # so that the highest whole number has a bar of its own
        grid = np.append(grid, 2 * grid[-1] - grid[-2])

    edges = [grid[0]]
    gathered = 0
    remaining = len(ordered)
    for edge, count in zip(grid[1:], counts(ordered, grid)):
        gathered += count
        remaining -= count
        if not (0 < gathered < fewest or 0 < remaining < fewest):
            edges.append(edge)
            gathered = 0
    return np.unique([*edges, grid[-1]])


def counts(values: np.ndarray, edges: np.ndarray) -> np.ndarray:
    return np.histogram(np.clip(values, edges[0], edges[-1]), edges)[0]


def draw(ax: Axes, values: np.ndarray, edges: np.ndarray, **style: Any) -> None:
    """One group's percentages. A merged bar is as much lower as it is wider."""
    widths = np.diff(edges)
    percent = 100 * counts(values, edges) / max(len(values), 1)
    ax.stairs(percent * widths.min() / widths, edges, fill=True, alpha=0.5, lw=0, **style)
