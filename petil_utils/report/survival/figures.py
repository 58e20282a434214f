"""Figures of survival and cumulative incidence."""

from typing import Any

import seaborn as sns
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FormatStrFormatter, MaxNLocator
from matplotlib.transforms import ScaledTranslation

from .. import histograms, plots
from ..show import PALETTE, WITH_OUTCOME, panels, wrap
from ..words import capital
from .at_risk import DROP, TEXT_SIZE, add_numbers_at_risk
from .curves import Curve
from .follow_up import FollowUp
from .groupings import GroupCurves
from .sentences import quantity


def overall(patients: FollowUp, curve: Curve, horizons: list[float]) -> Figure:
    """The whole cohort's curve, beside a histogram of when and how follow-up ended."""
    fig, (left, right) = panels(2, height=3.0, width_ratios=[2.2, 1])
    end = _last_time_shown(patients, horizons)
    _draw(left, curve.as_shown(patients), end, color=PALETTE[0])
    _frame(left, quantity(patients), [curve], 0, end)
    add_numbers_at_risk(left, {"All patients": patients.years})
    _draw_endings(right, patients)
    return fig


def by_group(compared: GroupCurves, horizons: list[float], start: float = 0.0) -> Figure:
    """Each group's curve from ``start``, beside the paper's box plot of observed times."""
    grouping = compared.grouping
    years = {level: members.years for level, members in grouping.members.items() if level not in grouping.hidden}
    if not years:
        return plots.withheld_figure(grouping.title)
    colors = sns.color_palette(PALETTE, len(years))
    end = max(_last_time_shown(grouping.patients, horizons), 1.5 * start)
    fig, (left, right) = panels(2, height=2.9 + 0.15 * len(years), width_ratios=[2.2, 1])

    for number, level in enumerate(years):
        curve = compared.curves[level]
        linestyle = "-" if number < len(PALETTE) else ":"
        _draw(left, curve.as_shown(grouping.members[level]), end, color=colors[number], linestyle=linestyle)
    _frame(left, quantity(grouping.patients), list(compared.curves.values()), start, end)
    left.set_title(wrap(grouping.title, 55, 1))
    add_numbers_at_risk(left, years)

    plots.boxes(right, years, colors)
    right.set_yticks(range(len(years)), [wrap(level, 12, 2 if len(years) < 7 else 1) for level in years])
    right.set_xlabel("Years observed")
    _key_under(right, list(left.lines), [wrap(level, 22, 1) for level in years])
    return fig


def competing_risks(patients: FollowUp, event: Curve, competing: Curve, naive: Curve, horizons: list[float]) -> Figure:
    """The incidence of the event and of its competitor, and the event's if the competitor is censored."""
    fig, (ax,) = panels()
    end = _last_time_shown(patients, horizons)
    label = capital(wrap(patients.label, 40, 1))
    curves = [event, competing, naive]
    event = event.as_shown(patients)
    competing = competing.as_shown(patients.of_competitor())
    naive = naive.as_shown(patients)
    _draw(ax, event, end, label=label, color=WITH_OUTCOME)
    _draw(ax, competing, end, label=capital(wrap(patients.competitor, 40, 1)), color=PALETTE[2])
    ax.plot(naive.times, 1 - naive.estimate, **plots.steps(), label="With competing events censored", **plots.GUIDE)
    _frame(ax, "Cumulative incidence", curves, 0, end)
    plots.legend_below(ax, 3)
    return fig


def _last_time_shown(patients: FollowUp, horizons: list[float]) -> float:
    """Where a tenth of the patients remain, or the last horizon if that is later and anyone reached it."""
    last_horizon = min(horizons[-1], patients.years.max())
    return max(patients.years.quantile(0.9), last_horizon) or horizons[-1]


def _draw(ax: Axes, curve: Curve, end: float, **style: Any) -> None:
    shown = slice(curve.times.searchsorted(end) + 1)
    style |= plots.steps()
    plots.band(ax, curve.times[shown], curve.estimate[shown], curve.low[shown], curve.high[shown], **style)


def _frame(ax: Axes, ylabel: str, curves: list[Curve], start: float, end: float) -> None:
    """Limits, labels, and round ticks far enough apart for the numbers at risk."""
    round_times = MaxNLocator(6, steps=[1, 2, 5, 10]).tick_values(0, end)
    ticks = [time for time in round_times if start + end / 12 < time <= end]
    ax.set(xlim=(start, end), xticks=[start, *ticks], xlabel="Years")
    top = _top(curves, end)
    ax.set(ylim=(-0.015 * top, top), ylabel=wrap(ylabel, 28))  # or the axis would hide a curve that stays at zero
    ax.xaxis.set_major_formatter(FormatStrFormatter("%g"))


def _top(curves: list[Curve], end: float) -> float:
    """Survival is shown from zero to one, and incidence up to a little over its highest band."""
    if all(curve.is_survival for curve in curves):
        return 1.02
    risks = [curve.risk_at(min(end, curve.times[-1])) for curve in curves]
    highest = max(risk.high for risk in risks if risk)
    return min(max(1.1 * highest, 0.1), 1.02)


def _draw_endings(ax: Axes, patients: FollowUp) -> None:
    endings = [(patients.label, patients.event, WITH_OUTCOME), ("censored", patients.censored, "0.5")]
    if patients.competitor:
        endings.append((patients.competitor, patients.competing, PALETTE[2]))
    edges = histograms.shared_edges([patients.years[ended_so].to_numpy() for _, ended_so, _ in endings])
    for _, ended_so, color in endings:
        histograms.draw(ax, patients.years[ended_so].to_numpy(), edges, color=color)
    ax.set(xlabel="Years observed", ylabel="%")
    _key_under(ax, list(ax.patches), [capital(wrap(name, 28, 1)) for name, _, _ in endings])


def _key_under(ax: Axes, handles: list[Any], labels: list[str]) -> None:
    """A legend in the space beside the numbers at risk."""
    lowered = ax.transAxes + ScaledTranslation(0, -(DROP + 10) / 72, ax.figure.dpi_scale_trans)
    ax.legend(
        handles,
        labels,
        loc="upper left",
        bbox_to_anchor=(0, 0),
        bbox_transform=lowered,
        borderaxespad=0,
        labelspacing=0.35,
        fontsize=TEXT_SIZE,
    )
