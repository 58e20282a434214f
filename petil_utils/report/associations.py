"""The figures and tables of the cystectomy paper's map of associations."""

import numpy as np
import pandas as pd
import seaborn as sns
from matplotlib.colors import PowerNorm
from matplotlib.figure import Figure
from matplotlib.patches import Ellipse, Rectangle
from scipy.cluster import hierarchy

from ..analysis import Analysis
from ..cohort.data import Cohort
from ..validation.targets import Target
from . import plots
from .names import target_name
from .show import PALETTE, panels, wrap
from .words import capital, count, fixed, listing, p_value, some_of, tally

TIMING = {"before": "Before surgery", "at": "At surgery", "after": "After surgery"}
Tests = dict[Target, pd.DataFrame]  # each with the columns chi2 and p, by predictor


def which_variables(analysis: Analysis, names: list[str]) -> str:
    """How the variables of this chapter relate to the predictors of the models."""
    data = analysis.data
    modelled = [name for name in names if name in data.predictors]
    others = [data.label(name) for name in names if name not in data.predictors]
    text = f"This chapter maps {some_of(len(modelled), len(data.predictors), 'predictor')} that the models may use"
    if others:
        text += f", and {len(others)} that they leave out ({listing(others)}): {count(len(names), 'variable')} in all"
    return f"{text}."


def outcome_codes(analysis: Analysis, cohort: Cohort, target: Target) -> pd.Series:
    """Whether each patient had the event by the horizon: 1, 0, or -1 where that is not known.

    ``cohort`` must hold everyone who was followed for the target's outcome.
    """
    truth = analysis.plans[target.outcome].sample.truth(target)
    followed = cohort.outcomes[target.outcome].notna()
    coded = pd.Series(-1, index=followed.index)
    coded[followed] = np.where(truth.weight > 0, truth.y, -1).astype(int)
    return coded


def network_patients(analysis: Analysis, used: int, followed: int) -> str:
    """Whom the network describes, and whether those are the paper's patients."""
    if used == followed:
        text = f"The network uses all {tally(followed)} patients."
    else:
        text = f"The network uses {tally(used)} of the {tally(followed)} patients."
    has_horizon = any(target.years for target in analysis.targets)
    if analysis.protocol.censoring == "drop" and has_horizon:
        return f"{text} As in the paper, it keeps only those with no unknown outcome at the longest horizon."
    return f"{text} The paper keeps only those whose outcomes are both known at five years."


def network_figure(
    information: pd.DataFrame, tree: np.ndarray, cluster: pd.Series, patients: int, outcomes: int
) -> tuple[Figure, str]:
    """``cluster`` gives each variable's cluster, by position and in the order of the tree's leaves."""
    ordered = information.iloc[cluster.index, cluster.index]
    size = len(ordered)
    fig, (ax, side) = panels(2, height=min(7.5, 2.5 + 0.17 * size), width_ratios=[8, 1])
    ticks = [wrap(name, 30, 1) for name in ordered] if size <= 80 else False
    stretched = PowerNorm(0.5, 0, 1)
    sns.heatmap(
        ordered,
        ax=ax,
        cmap="rocket_r",
        norm=stretched,
        xticklabels=ticks,
        yticklabels=ticks,
        cbar=False,
        rasterized=True,
    )
    ax.tick_params(labelsize=min(8, 380 / size), length=0)
    start = 0
    for members in cluster.value_counts(sort=False):
        ax.add_patch(Rectangle((start, start), members, members, fill=False, edgecolor=PALETTE[0], lw=1.5))
        start += members

    hierarchy.dendrogram(tree, ax=side, orientation="right", no_labels=True, link_color_func=lambda _: "0.3")
    side.set(ylim=(10 * size, 0))
    side.set_axis_off()
    marks = [0, 0.05, 0.25, 0.5, 1]
    fig.colorbar(
        ax.collections[0], ax=side, label="Normalised mutual information", ticks=marks, fraction=0.2, shrink=0.6
    )
    mapped = count(size - outcomes, "variable")
    if outcomes:
        mapped += f" and {count(outcomes, 'outcome')}"
    caption = (
        f"Normalised mutual information among {mapped}, each pair on those of the {tally(patients)} patients who "
        f"have both. Boxes are the {cluster.nunique()} main clusters, numbered from the top. The colour scale is "
        "stretched near zero."
    )
    return fig, caption


def cluster_table(information: pd.DataFrame, cluster: pd.Series) -> pd.DataFrame:
    rows = []
    for number, members in enumerate(cluster.groupby(cluster, sort=False).groups.values(), 1):
        block = information.iloc[members, members]
        within = block.to_numpy()[np.triu_indices(len(block), 1)]
        mean = fixed(within.mean(), 3) if len(within) else ""
        rows.append((number, len(block), mean, listing(block.columns, 30)))
    return pd.DataFrame(rows, columns=["Cluster", "Variables", "Mean information within", "Members"])


def ranking_table(analysis: Analysis, tests: Tests, score: pd.Series, most: int) -> tuple[pd.DataFrame, str]:
    """The predictors in order of their score at one horizon."""
    rows = pd.DataFrame({"Rank": range(1, len(score) + 1), "Predictor": map(analysis.label, score.index)}, score.index)
    timings = [TIMING.get(analysis.data.variables[name].timing or "", "") for name in score.index]
    if any(timings):
        rows["Known"] = timings
    known = []
    for target, test in tests.items():
        label = analysis.study.event_label(target.outcome)
        rows[f"χ², {label}"] = test["chi2"].map(lambda statistic: fixed(statistic, 1))
        rows[f"P, {label}"] = test["p"].map(p_value)
        known.append(
            f"{tally(np.count_nonzero(analysis.plans[target.outcome].sample.truth(target).weight))} for {label}"
        )
    rows["Score"] = score.map(fixed)
    which = f"The {count(len(score), 'variable')}"
    if most < len(score):
        which = f"The first {most} of the {len(score)} variables"
    caption = (
        f"{which}, in order of association with the outcome at"
        f" {count(target.years or 0, 'year')}. Patients with a known outcome: {listing(known)}. Each test leaves out"
        " any who lack its variable. P values are not adjusted for multiple testing."
    )
    if analysis.data.cohort.groups is not None:
        caption += " They treat rows of one patient as independent."
    return rows[:most], caption


def chi_squared_figure(analysis: Analysis, tests: Tests, score: pd.Series) -> tuple[Figure, str]:
    """Each predictor's statistic for one outcome against that for the other."""
    (first, across), (second, up) = tests.items()
    points = pd.DataFrame({"across": across["chi2"], "up": up["chi2"]})
    labels = [capital(analysis.study.event_label(target.outcome)) for target in tests]
    kinds = {"Neither": "0.6", f"{labels[0]} only": PALETTE[4], f"{labels[1]} only": PALETTE[0], "Both": PALETTE[1]}
    kind = (across["p"] < 0.05) + 2 * (up["p"] < 0.05)

    fig, (ax,) = panels(height=4)
    for number, (name, color) in enumerate(kinds.items()):
        if (kind == number).any():
            ax.scatter("across", "up", data=points[kind == number], s=22, color=color, label=name, zorder=3)
    for rank, name in enumerate(score.index[:8], 1):
        offset = (4, 3) if rank % 2 else (-8, -9)
        ax.annotate(rank, tuple(points.loc[name]), offset, textcoords="offset points", size=8)

    centre = points.mean().to_numpy()
    _, singular, directions = np.linalg.svd(points - centre, full_matrices=False)
    long, short = singular / np.sqrt(len(points) - 1)
    angle = np.degrees(np.arctan2(directions[0, 1], directions[0, 0]))
    ax.add_patch(Ellipse(tuple(centre), 2 * long, 2 * short, angle=angle, fill=False, color=PALETTE[2]))
    for radius, direction in zip((long, short), directions):
        ax.plot(*(centre + np.outer([-1, 1], radius * direction)).T, color=PALETTE[2], lw=0.8)
    ax.axvline(centre[0], **plots.GUIDE)
    ax.axhline(centre[1], **plots.GUIDE)
    ax.set(xlabel=f"χ² for {target_name(analysis, first)}", ylabel=f"χ² for {target_name(analysis, second)}")
    ax.legend(title="P < 0.05 for", loc="upper left")
    caption = (
        f"Each of {len(points)} variables against both outcomes, the leaders numbered by rank. The ellipse reaches one "
        f"standard deviation along each principal axis ({fixed(long, 1)} and {fixed(short, 1)}); dashed lines are the "
        "means."
    )
    return fig, caption
