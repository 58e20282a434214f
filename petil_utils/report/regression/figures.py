"""A regression's forest plot and curves."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.ticker import FixedLocator, FormatStrFormatter, NullLocator

from ...models.term_layers import Spline
from ...models.terms import Coded
from ...stats.estimates import Effect
from .. import plots
from ..show import PALETTE, panels, wrap
from ..words import capital
from .fitted import Regression, Setting, recorded
from .ratios import ADJUSTED, UNADJUSTED, Line, partner_settings, two_values
from .tables import ratio_text, size

WIDEST = (0.01, 100)
MOST_CURVES = 6  # in one panel
MOST_LINES = 45  # in a forest plot that fits a page
TICKS = (  # from sparse to dense
    (0.01, 0.1, 1, 10, 100),
    (0.01, 0.03, 0.1, 0.3, 1, 3, 10, 30, 100),
    (0.05, 0.1, 0.2, 0.5, 1, 2, 5, 10, 20),
    (0.2, 0.3, 0.5, 0.7, 1, 1.5, 2, 3, 5),
    (0.6, 0.7, 0.8, 0.9, 1, 1.1, 1.25, 1.5, 1.75),
)


def ratio_axis(ax: Axes, which: str) -> None:
    """A logarithmic axis with plain ticks, cut off where ratios stop meaning anything."""
    axis: Axis = getattr(ax, f"{which}axis")
    ax.set(**{f"{which}scale": "log"})
    ax.autoscale(axis=which)  # type: ignore[arg-type]
    low, high = np.clip(axis.get_view_interval(), *WIDEST)
    low = min(low, 0.88)
    high = max(high, 1.13)
    within = [[tick for tick in ticks if low <= tick <= high] for ticks in TICKS]
    ticks = next((each for each in within if len(each) >= 4), max(within, key=len))
    ax.set(**{f"{which}lim": (low, high)})
    axis.set(major_locator=FixedLocator(ticks), minor_locator=NullLocator(), major_formatter=FormatStrFormatter("%g"))


def forest_plot(fit: Regression, lines: list[Line]) -> tuple[Figure, str]:
    """Every ratio of the table, with the adjusted ones written out on the right."""
    drawn = [line for line in lines if line.effects or line.reference]
    shown = drawn[:MOST_LINES]
    fig, (ax,) = panels(height=1.1 + 0.21 * (len(shown) + len({line.variable for line in shown})))
    ax.axvline(1, **plots.GUIDE)
    left: list[str] = []
    right: list[str] = []
    headings = []
    for number, line in enumerate(shown):
        if not number or line.variable != shown[number - 1].variable:
            headings.append(len(left))
            left.append(wrap(line.variable, 48, 1))
            right.append("")
        _draw_line(ax, line, len(left))
        left.append(_shortened(line.text))
        right.append(_adjusted_text(line))

    ax.set_yticks(range(len(left)), left)
    ax.set_ylim(len(left) - 0.4, -0.6)
    for row in headings:
        ax.get_yticklabels()[row].set_fontweight("bold")
    numbers = ax.secondary_yaxis("right")
    numbers.set_yticks(range(len(right)), right)
    for side in (ax, numbers):
        side.tick_params(axis="y", length=0)
        side.spines[["left", "right"]].set_visible(False)
    ratio_axis(ax, "x")
    ax.set_xlabel(capital(fit.model.response.ratio))
    ax.plot([], [], "o-", color=PALETTE[0], label="Adjusted")
    ax.plot([], [], "o-", color="0.6", mfc="white", ms=4, lw=0.8, label="Unadjusted")
    plots.legend_below(ax)

    caption = (
        f"{capital(fit.model.response.ratio)}s for {fit.model.response.label} in the {fit.model.label}, with 95% "
        f"intervals ({size(fit)}). The numbers are the adjusted ratios."
    )
    if len(shown) < len(drawn):
        caption += f" These are the first {len(shown)}; the table has them all."
    return fig, caption


def _shortened(text: str) -> str:
    """Without its middle, if it is long. The end is what tells one line from the next."""
    return text if len(text) <= 50 else f"{text[:22]}…{text[-26:]}"


def _adjusted_text(line: Line) -> str:
    if line.reference:
        return "Reference"
    return ratio_text(line.effects[ADJUSTED]) if ADJUSTED in line.effects else ""


def _draw_line(ax: Axes, line: Line, row: int) -> None:
    def draw(effect: Effect | None, height: float, **style: Any) -> None:
        if effect:
            estimate, low, high = effect.ratio
            ax.plot([low, estimate, high], [height] * 3, marker="o", markevery=[1], **style)

    if line.reference:
        ax.plot(1, row, "s", color=PALETTE[0], ms=4)
    draw(line.effects.get(UNADJUSTED), row + 0.3, color="0.6", mfc="white", ms=3.5, lw=0.8)
    draw(line.effects.get(ADJUSTED), row, color=PALETTE[0], ms=4.5)


def grid(fit: Regression, term: Coded) -> np.ndarray:
    """From a number's 2nd to its 98th percentile, or further to take in the values that its ratio is for."""
    ends = [*np.quantile(recorded(fit.model, term), [0.02, 0.98]), *two_values(fit.model, term)]
    return np.linspace(min(ends), max(ends), 80)


def curve(fit: Regression, term: Coded, setting: Setting) -> np.ndarray:
    """The ratio, and its lower and upper limits, along ``grid``; against the first of the term's two values."""
    name = term.term.variable
    start, _ = two_values(fit.model, term)
    contrasts = [fit.contrast(setting | {name: start}, setting | {name: value}) for value in grid(fit, term)]
    ratios = []
    for contrast in contrasts:
        if effect := fit.estimates.wald(contrast):
            ratios.append(tuple(effect.ratio))
        else:
            ratios.append((np.nan if contrast.any() else 1.0,) * 3)
    return np.transpose(ratios)


def finish_curves(ax: Axes, fit: Regression, term: Coded) -> None:
    ax.axhline(1, **plots.GUIDE)
    ratio_axis(ax, "y")
    plots.number_axis(ax)
    start, _ = two_values(fit.model, term)
    ax.set(xlabel=wrap(fit.model.data.label(term.term.variable, unit=True), 34), ylabel=f"Ratio against {start:g}")


def splines(fit: Regression) -> list[Coded]:
    return [each for each in fit.model.main_terms if isinstance(each.layer, Spline)]


def spline_figure(fit: Regression) -> tuple[Figure, str]:
    """Each spline's curve; if it interacts, one for each setting of its partners."""
    fig, axes = panels(len(splines(fit)), 2, 2.6)
    for ax, term in zip(axes, splines(fit)):
        settings = partner_settings(fit.model, term.term.variable)
        x = grid(fit, term)
        for when, setting in list(settings.items() or [("", {})])[:MOST_CURVES]:
            plots.band(ax, x, *curve(fit, term, setting), label=wrap(when, 36))
        assert isinstance(term.layer, Spline)
        knots = term.layer.knots
        if term.term.logged:
            knots = np.exp(knots) - term.term.plus
        knots = knots[(x[0] - 1e-9 <= knots) & (knots <= x[-1] + 1e-9)]
        ax.plot(knots, [0] * len(knots), "^", color="0.3", ms=4, clip_on=False, transform=ax.get_xaxis_transform())
        finish_curves(ax, fit, term)
        if settings:
            ax.legend(fontsize=7)
    caption = (
        f"The adjusted {fit.model.response.ratio} for {fit.model.response.label} along each restricted cubic spline of "
        f"the {fit.model.label}, with 95% bands ({size(fit)}). Triangles mark the knots that are in view."
    )
    return fig, caption
