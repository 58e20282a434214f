"""Drawings that more than one notebook makes. None shows an individual patient."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import EngFormatter, MaxNLocator

from ..stats.metrics import Truth
from . import histograms
from .show import PALETTE, wrap

GUIDE: dict[str, Any] = {"color": "0.55", "linestyle": "--", "linewidth": 0.8}
Risks = dict[str, np.ndarray]


def legend_below(ax: Axes, columns: int = 4) -> None:
    """One legend for the whole figure, from the labels on one of its panels."""
    ax.figure.legend(*ax.get_legend_handles_labels(), loc="outside lower center", ncols=columns)


def distribution(ax: Axes, groups: dict[str, pd.Series], label: str) -> None:
    """Each group's values as percentages: a histogram for a number, and bars for a category."""
    groups = {name: values.dropna() for name, values in groups.items()}
    pooled = pd.concat([values for values in groups.values() if len(values)])
    if pooled.dtype == "category":
        levels = pooled.cat.categories[
            pooled.cat.categories.isin(pooled.value_counts().index[:8]) & pooled.cat.categories.isin(pooled)
        ]
        for k, (name, values) in enumerate(groups.items()):
            percent = 100 * values.value_counts()[levels] / max(len(values), 1)
            ax.barh(
                np.arange(len(levels)) + (k + 0.5) * 0.8 / len(groups) - 0.4,
                percent,
                0.8 / len(groups),
                label=name,
                lw=0,
            )
        ax.set_yticks(range(len(levels)), [wrap(level, 14, 2 if len(levels) < 5 else 1) for level in levels], size=7)
        ax.set(xlabel="%", ylim=(len(levels) - 0.5, -0.5))
    else:
        edges = histograms.shared_edges(pooled.to_numpy())
        for color, (name, values) in zip(PALETTE, groups.items()):
            histograms.draw(ax, values.to_numpy(), edges, color=color, label=name)
        ax.set_ylabel("%")
        number_axis(ax)
    ax.set_title(wrap(label, 26))


def number_axis(ax: Axes) -> None:
    large = np.abs(ax.get_xlim()).max() > 1e4
    ax.xaxis.set_major_locator(MaxNLocator(3 if large else 4))
    if large:
        ax.xaxis.set_major_formatter(EngFormatter(sep=""))


def bars(ax: Axes, values: pd.Series, labels: Sequence[str], spread: Any = None, marked: Any = False) -> None:
    """Horizontal bars from the top down. Those ``marked`` take the second colour."""
    colors = np.where(np.broadcast_to(marked, len(values)), PALETTE[1], PALETTE[0]).tolist()
    ax.barh(range(len(values)), values, xerr=spread, color=colors, error_kw={"ecolor": "0.3", "lw": 0.8})
    ax.set_yticks(range(len(values)), [wrap(label, 36, 1) for label in labels])
    ax.set_ylim(len(values) - 0.4, -0.6)


def boxes(ax: Axes, groups: dict[str, pd.Series], colors: Sequence[Any]) -> None:
    """Quartiles with whiskers at 5% and 95%. Groups of under five, which would show patients, are left blank."""
    for row, (values, color) in enumerate(zip(groups.values(), colors)):
        if len(values) >= 5:
            low, lower, median, upper, high = values.quantile([0.05, 0.25, 0.5, 0.75, 0.95])
            ax.plot([low, high], [row, row], color="0.3", lw=0.8, zorder=0)
            ax.barh(row, [median - lower, upper - median], 0.55, [lower, median], color=color, edgecolor="0.2")
    ax.set_yticks(range(len(groups)), groups)
    ax.set(xlim=(0, None), ylim=(len(groups) - 0.5, -0.5))


def intervals(ax: Axes, metrics: dict[str, Any], guide: float, marked: str | None = None) -> None:
    """A forest plot of (estimate, low, high) values."""
    ax.axvline(guide, **GUIDE)
    for row, (name, (estimate, low, high)) in enumerate(metrics.items()):
        color = PALETTE[name == marked]
        ax.plot([low, high], [row, row], color=color)
        ax.plot(estimate, row, "o", color=color)
    ax.set_yticks(range(len(metrics)), [wrap(name, 44) for name in metrics])
    ax.set_ylim(len(metrics) - 0.5, -0.5)


def band(ax: Axes, x: Any, middle: Any, low: Any, high: Any, **style: Any) -> None:
    (line,) = ax.plot(x, middle, **style)
    step = "post" if style.get("drawstyle") else None
    ax.fill_between(x, low, high, color=line.get_color(), alpha=0.15, lw=0, step=step)  # type: ignore[arg-type]


def calibration(ax: Axes, truth: Truth, risks: Risks) -> None:
    ax.plot([0, 1], [0, 1], **GUIDE)
    for name, risk in risks.items():
        predicted, observed = truth.calibration_curve(risk)
        band(ax, predicted, *observed, label=name)
    ax.set(xlim=(0, 1), ylim=(0, 1), xlabel="Predicted risk", ylabel="Observed proportion")


def decision_curve(ax: Axes, truth: Truth, risks: Risks) -> None:
    thresholds, prevalence = np.arange(1, 48) / 50, truth.mean(truth.y).estimate
    for name, risk in risks.items():
        ax.plot(thresholds, truth.net_benefit(risk, thresholds), label=name)
    ax.plot(thresholds, truth.net_benefit(np.ones(len(truth.y)), thresholds), label="Act for everyone", **GUIDE)
    ax.axhline(0, color="0.3", lw=0.8, label="Act for no one")
    ax.set(xlim=(0, 1), ylim=(-0.15 * prevalence, 1.1 * prevalence), xlabel="Risk threshold", ylabel="Net benefit")


def risk_by_outcome(ax: Axes, truth: Truth, risk: np.ndarray) -> None:
    risk = np.atleast_2d(risk)
    edges = histograms.shared_edges(risk.ravel(), fewest=histograms.FEWEST * len(risk))
    for side, name in enumerate(("Without the outcome", "With the outcome")):
        if np.any(truth.y == side):
            histograms.draw(ax, risk[:, truth.y == side].ravel(), edges, color=PALETTE[side], label=name)
    ax.set(xlim=(0, 1), xlabel="Predicted risk", ylabel="% of patients")
