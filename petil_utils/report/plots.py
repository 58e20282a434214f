"""Drawings that more than one notebook makes. None shows an individual patient."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, MaxNLocator

from ..disclosure import WITHHELD, rule
from ..stats.metrics import Truth
from . import histograms
from .show import BY_OUTCOME, MARK, PALETTE, panels, wrap

GUIDE: dict[str, Any] = {"color": "0.55", "linestyle": "--", "linewidth": 0.8}
THRESHOLDS = np.arange(1, 48) / 50
Risks = dict[str, np.ndarray]
Colours = dict[str, str]


def legend_below(ax: Axes, columns: int = 4) -> None:
    """One legend for the whole figure, from the labels on one of its panels."""
    ax.figure.legend(*ax.get_legend_handles_labels(), loc="outside lower center", ncols=columns)


def steps() -> dict[str, Any]:
    """How to draw a survival curve. Under `min_cell` it has few points, and steps between them would misstate it."""
    return {} if rule().applies else {"drawstyle": "steps-post"}


def say_withheld(ax: Axes, what: str) -> None:
    """In place of a drawing that would give away small counts."""
    ax.text(0.5, 0.5, wrap(f"{what}: {WITHHELD}", 28, 3), ha="center", va="center", size=8, transform=ax.transAxes)
    ax.set_axis_off()


def withheld_figure(what: str) -> Figure:
    fig, (ax,) = panels(height=0.9)
    say_withheld(ax, what)
    fig.set_label(WITHHELD)
    return fig


def distribution(ax: Axes, groups: dict[str, pd.Series], label: str, by_outcome: bool = False) -> None:
    """Each group's values as percentages: a histogram for a number, and bars for a category."""
    colors = BY_OUTCOME if by_outcome else PALETTE
    groups = {name: values.dropna() for name, values in groups.items()}
    pooled = pd.concat([values for values in groups.values() if len(values)])
    if pooled.dtype == "category":
        _level_bars(ax, groups, pooled, colors)
    else:
        arrays = {name: values.to_numpy() for name, values in groups.items()}
        edges = histograms.shared_edges(list(arrays.values()))
        for color, (name, values) in zip(colors, arrays.items()):
            histograms.draw(ax, values, edges, color=color, label=name)
        ax.set_ylabel("%")
        number_axis(ax)
    ax.set_title(wrap(label, 26))


def _level_bars(ax: Axes, groups: dict[str, pd.Series], pooled: pd.Series, colors: list[str]) -> None:
    """The eight commonest levels, in their own order."""
    counts = pooled.value_counts()
    commonest = counts[counts > 0].index[:8]
    levels = [level for level in pooled.cat.categories if level in commonest]
    thickness = 0.8 / len(groups)
    for position, (name, values) in enumerate(groups.items()):
        percent = rule().percent(values.value_counts()[levels], len(values))
        offset = (position + 0.5) * thickness - 0.4
        ax.barh(np.arange(len(levels)) + offset, percent, thickness, label=name, lw=0, color=colors[position])
        for row in np.flatnonzero(values.value_counts()[levels].map(rule().any_small)):
            ax.text(0, row + offset, f" <{rule().least}", va="center", size=5, color=colors[position])
    lines = 2 if len(levels) < 5 else 1
    ax.set_yticks(range(len(levels)), [wrap(level, 14, lines) for level in levels], size=7)
    ax.set(xlabel="%", ylim=(len(levels) - 0.5, -0.5))


def number_axis(ax: Axes) -> None:
    """Few ticks, and 2M for two million."""
    large = np.abs(ax.get_xlim()).max() > 1e4
    ax.xaxis.set_major_locator(MaxNLocator(3 if large else 4))
    if large:
        ax.xaxis.set_major_formatter(EngFormatter(sep=""))


def bars(ax: Axes, values: pd.Series, labels: Sequence[str], spread: Any = None, marked: Any = False) -> None:
    """Horizontal bars from the top down. Those ``marked`` are dark."""
    colors = np.where(np.broadcast_to(marked, len(values)), MARK, PALETTE[0]).tolist()
    ax.barh(range(len(values)), values, xerr=spread, color=colors, error_kw={"ecolor": "0.3", "lw": 0.8})
    ax.set_yticks(range(len(values)), [wrap(label, 36, 1) for label in labels])
    ax.set_ylim(len(values) - 0.4, -0.6)


def boxes(ax: Axes, groups: dict[str, pd.Series], colors: Sequence[Any]) -> None:
    """Quartiles with whiskers at 5% and 95%. Groups of under five, which would show patients, are left blank."""
    for row, (values, color) in enumerate(zip(groups.values(), colors)):
        if len(values) >= max(5, rule().least):
            low, lower, median, upper, high = values.quantile([0.05, 0.25, 0.5, 0.75, 0.95])
            ax.plot([low, high], [row, row], color="0.3", lw=0.8, zorder=0)
            ax.barh(row, [median - lower, upper - median], 0.55, [lower, median], color=color, edgecolor="0.2")
    ax.set_yticks(range(len(groups)), groups)
    ax.set(xlim=(0, None), ylim=(len(groups) - 0.5, -0.5))


def intervals(
    ax: Axes, metrics: dict[str, Any], guide: float, marked: str | None = None, colours: Colours | None = None
) -> None:
    """A forest plot of (estimate, low, high) values, with a diamond for the one ``marked``. None leaves a gap."""
    ax.axvline(guide, **GUIDE)
    for row, (name, metric) in enumerate(metrics.items()):
        if metric is not None:
            estimate, low, high = metric
            color = (colours or {}).get(name, PALETTE[0])
            ax.plot([low, high], [row, row], color=color)
            ax.plot(estimate, row, "D" if name == marked else "o", color=color)
    ax.set_yticks(range(len(metrics)), [wrap(name, 44) for name in metrics])
    ax.set_ylim(len(metrics) - 0.5, -0.5)


def band(ax: Axes, x: Any, middle: Any, low: Any, high: Any, **style: Any) -> None:
    """A line with a shaded band of its own colour."""
    (line,) = ax.plot(x, middle, **style)
    step = "post" if style.get("drawstyle") else None
    ax.fill_between(x, low, high, color=line.get_color(), alpha=0.15, lw=0, step=step)  # type: ignore[arg-type]


def calibration(ax: Axes, truth: Truth, risks: Risks, colours: Colours | None = None) -> None:
    """Smoothed observed risk against predicted risk. A model that gives everyone about one risk is a point."""
    ax.plot([0, 1], [0, 1], **GUIDE)
    for name, risk in risks.items():
        color = (colours or {}).get(name)
        if np.ptp(risk) < 0.02:
            ax.plot(risk.mean(), truth.observed, "o", label=name, color=color)
        else:
            predicted, observed = truth.calibration_curve(risk)
            band(ax, predicted, *observed, label=name, color=color)
    ax.set(xlim=(0, 1), ylim=(0, 1), xlabel="Predicted risk", ylabel="Observed risk")


def decision_curve(ax: Axes, truth: Truth, risks: Risks, colours: Colours | None = None, bold: str = "") -> None:
    """Net benefit at each threshold, beside acting for everyone and for no one."""
    for name, risk in risks.items():
        width = 1.0 if bold and name != bold else 1.8
        benefit = truth.net_benefit(risk, THRESHOLDS)
        is_shown = np.isin(THRESHOLDS, rule().shown_thresholds(truth, risk, THRESHOLDS))
        rule().has_rounded |= not is_shown.all()
        style: dict[str, Any] = {
            "label": name,
            "color": (colours or {}).get(name),
            "lw": width,
            "marker": "" if is_shown.all() else ".",
        }
        ax.plot(THRESHOLDS, np.where(is_shown, benefit, np.nan), **style)
    ax.plot(THRESHOLDS, truth.net_benefit(np.ones(len(truth.y)), THRESHOLDS), label="Act for everyone", **GUIDE)
    ax.axhline(0, color="0.3", lw=0.8, label="Act for no one")
    observed = truth.observed
    ax.set(xlim=(0, 1), ylim=(-0.15 * observed, 1.1 * observed), xlabel="Risk threshold", ylabel="Net benefit")


def risk_by_outcome(ax: Axes, truth: Truth, risk: np.ndarray) -> None:
    """Histograms of each patient's mean risk, for those known to be without the outcome and with it."""
    risk = np.atleast_2d(risk).mean(axis=0)
    known = truth.weight > 0
    groups = {"Without the outcome": risk[known & (truth.y == 0)], "With the outcome": risk[known & (truth.y == 1)]}
    edges = histograms.shared_edges(list(groups.values()), np.linspace(0, 1, 21))
    for color, (name, values) in zip(BY_OUTCOME, groups.items()):
        if len(values):
            histograms.draw(ax, values, edges, color=color, label=name)
    ax.set(xlim=(0, 1), xlabel="Predicted risk", ylabel="% of patients per unmerged bar")
