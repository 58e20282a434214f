"""What acting on a final model would do to 100 patients, and how its risk groups fare."""

from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from ..appraisal import Appraisal
from ..disclosure import WITHHELD, rule
from ..stats.censored_truth import CensoredTruth
from ..stats.censoring import cumulative_incidence
from ..stats.metrics import Metric, Truth
from ..validation.targets import Target
from . import plots
from .comparisons import Evidence
from .names import target_name, target_title
from .show import figure, panels, say, table, wrap
from .survival.at_risk import add_numbers_at_risk
from .survival.curves import merged_steps
from .words import count, fixed, interval, listing, tally, with_percent

FEWEST_DRAWN = 5  # patients in a group
SHADES = ["#7fb8d8", "#3f8fc0", "#22629c", "#233a73", "#111111"]  # darker for a higher risk
COLUMNS = {
    "treated": "Treated",
    "rightly": "Treated, and would have the outcome",
    "needlessly": "Treated needlessly",
    "missed": "Missed",
    "spared": "Rightly spared",
    "net_benefit": "Net benefit",
}
Counts = dict[str, float]


def show(analysis: Appraisal, name: str, target: Target, evidence: Evidence, where: str) -> dict[str, Any]:
    """Show the decisions at each threshold and any risk groups, and return their numbers."""
    truth = evidence.truth
    risk = evidence.risks[evidence.final]
    if evidence.final == "prevalence":
        say(f"Everyone has the same risk of {target_name(analysis, target)}, so no threshold can tell them apart.")
        return {}
    if not truth.both_classes:
        say(f"All the patients {where} had the same outcome, so no decisions are counted.")
        return {}
    wanted = thresholds(analysis, evidence)
    counts = counts_at(truth, risk, wanted)
    if counts:
        say(decision_sentence(analysis, target, truth, counts, where))
        table(f"{name}_decisions", *decisions_table(analysis, target, truth, counts, where))
    if withheld := [f"{threshold:g}" for threshold in wanted if threshold not in counts]:
        say(
            f"For {target_name(analysis, target)} in patients {where}, the decisions at {listing(withheld)} are "
            "withheld, since they would give away a small count."
        )
    numbers: dict[str, Any] = {"decisions": {f"{threshold:g}": own for threshold, own in counts.items()}}
    if not analysis.study.risk_groups:
        return numbers

    groups = group_rows(analysis, risk)
    table(f"{name}_groups", *groups_table(analysis, target, evidence, groups, where))
    shown = {group: rows for group, rows in groups.items() if group not in _hidden(truth, groups)}
    if isinstance(truth, CensoredTruth) and any(inside.sum() >= FEWEST_DRAWN for inside in shown.values()):
        figure(f"{name}_groups", *groups_figure(analysis, target, truth, shown, where))
    by_group = {group: {"n": rows.sum(), "observed_risk": observed_in(truth, rows)} for group, rows in shown.items()}
    return numbers | {"risk_groups": by_group}


def thresholds(analysis: Appraisal, evidence: Evidence) -> list[float]:
    """The study's own or, for want of one, the observed risk."""
    return analysis.study.threshold or [float(np.clip(float(f"{evidence.truth.observed:.2g}"), 0.001, 0.99))]


def counts_at(truth: Truth, risk: np.ndarray, thresholds: list[float]) -> dict[float, Counts]:
    """At those thresholds whose counts may be shown."""
    shown = rule().shown_thresholds(truth, risk, thresholds)
    return {threshold: per_hundred(truth, risk, threshold) for threshold in shown}


def per_hundred(truth: Truth, risk: np.ndarray, threshold: float) -> Counts:
    """What would become of 100 patients if those at this risk or above were treated."""
    rightly, needlessly = 100 * truth.outcomes_among(risk >= threshold)
    missed, spared = 100 * truth.outcomes_among(risk < threshold)
    (benefit,) = 100 * truth.net_benefit(risk, np.array([threshold]))
    return dict(zip(COLUMNS, (rightly + needlessly, rightly, needlessly, missed, spared, benefit)))


def decisions_table(
    analysis: Appraisal, target: Target, truth: Truth, counts: dict[float, Counts], where: str
) -> tuple[pd.DataFrame, str]:
    """The model at each threshold, beside treating everyone."""
    rows = []
    for threshold, own in counts.items():
        everyone = per_hundred(truth, np.ones(len(truth.y)), threshold)
        for who, each in (("By the final model", own), ("Everyone", everyone)):
            cells = {title: fixed(each[key], 1) for key, title in COLUMNS.items()}
            rows.append({"Threshold": f"{threshold:g}", "Who is treated": who} | cells)
    caption = (
        f"Decisions per 100 patients {where} (n={tally(len(truth.y))}), for {target_name(analysis, target)}. "
        "To treat is to act on a risk at or above the threshold. A patient who is missed has the outcome and is not "
        "treated; one who is treated needlessly would not have had it. Net benefit is the rightly treated, less the "
        "needlessly treated times the odds of the threshold; for treating no one it is zero."
    )
    if isinstance(truth, CensoredTruth) and truth.weighted:
        caption += " Outcomes are estimated within the treated and within the rest, allowing for censoring."
    return pd.DataFrame(rows), caption


def decision_sentence(
    analysis: Appraisal, target: Target, truth: Truth, counts: dict[float, Counts], where: str
) -> str:
    """The first threshold, which is the study's decision."""
    threshold, own = next(iter(counts.items()))
    treated, needlessly, missed = (fixed(own[key], 0) for key in ("treated", "needlessly", "missed"))
    text = (
        f"Acting on a risk of {target_name(analysis, target)} of {threshold:g} or more would treat {treated} of every "
        f"100 patients {where}, {needlessly} of them needlessly, and would miss {missed} with the outcome."
    )
    everyone = per_hundred(truth, np.ones(len(truth.y)), threshold)["net_benefit"]
    if own["net_benefit"] <= max(everyone, 0) + 1e-9:
        text += f" By net benefit, that is no better than treating {'everyone' if everyone > 0 else 'no one'}."
    if not analysis.study.threshold:
        text += " The study states no threshold, so this one is merely the observed risk, and no clinical judgement."
    return text


def group_rows(analysis: Appraisal, risk: np.ndarray) -> dict[str, np.ndarray]:
    """Which patients are in each of the study's risk groups, by their mean risk over any repeats."""
    groups = analysis.study.risk_groups
    assert groups
    found = groups.of(pd.Series(np.atleast_2d(risk).mean(axis=0)))
    return {name: (found == name).to_numpy() for name in groups.names}


def _hidden(truth: Truth, groups: dict[str, np.ndarray]) -> set[str]:
    names = np.array(list(groups))[np.argmax(list(groups.values()), axis=0)]
    return rule().hidden_levels(pd.Series(names, dtype="category"), truth.y)


def observed_in(truth: Truth, rows: np.ndarray) -> Metric | None:
    """A group's observed risk with its 95% interval, unless it is empty or nobody in it was followed long enough."""
    group = truth.subgroup(rows) if rows.any() else None
    if group is None or not group.weight.any():
        return None
    if isinstance(group, CensoredTruth) and 0 < group.observed < 1:
        return Metric(*map(float, cumulative_incidence(group.years, group.status, np.array(group.horizon))))
    return group.proportion("ppv", np.ones(len(group.y)))


def groups_table(
    analysis: Appraisal, target: Target, evidence: Evidence, groups: dict[str, np.ndarray], where: str
) -> tuple[pd.DataFrame, str]:
    assert analysis.study.risk_groups
    cuts = [f"{cut:g}" for cut in analysis.study.risk_groups.cuts]
    bands = [f"Under {cuts[0]}", *(f"{low} to under {high}" for low, high in pairwise(cuts)), f"{cuts[-1]} or more"]
    risk = evidence.risks[evidence.final]
    rows = []
    for band, (name, inside) in zip(bands, groups.items()):
        row = {"Group": name, "Predicted risk": band, "Patients": with_percent(inside.sum(), len(inside))}
        if inside.any():
            row["Events"] = f"{evidence.truth.y[inside].sum():,.0f}"
            row["Mean predicted risk"] = fixed(risk[..., inside].mean(), 3)
            row["Observed risk (95% CI)"] = interval(observed_in(evidence.truth, inside), 3)
        if not rule().is_exact(len(inside)):
            row["Patients"] = rule().roughly(inside.sum())
        if name in _hidden(evidence.truth, groups):
            row |= dict.fromkeys(list(row)[2:], WITHHELD)
        rows.append(row)
    return pd.DataFrame(
        rows
    ), f"The final model's risk groups, of patients {where}, for {target_name(analysis, target)}."


def groups_figure(
    analysis: Appraisal, target: Target, truth: CensoredTruth, groups: dict[str, np.ndarray], where: str
) -> tuple[Figure, str]:
    """Each group's cumulative incidence up to the horizon."""
    shades = [SHADES[round(place)] for place in np.linspace(0, len(SHADES) - 1, len(groups))]
    fig, (ax,) = panels(height=3.0 + 0.15 * len(groups))
    years = {}
    for shade, (name, inside) in zip(shades, groups.items()):
        if inside.sum() >= FEWEST_DRAWN:
            years[name] = pd.Series(truth.years[inside])
            times = np.linspace(0, min(truth.horizon, years[name].max()), 200)
            if rule().applies:
                times = np.r_[0, merged_steps(truth.years[inside], truth.y[inside] == 1)]
            incidence = cumulative_incidence(truth.years[inside], truth.status[inside], times)
            plots.band(ax, times, *incidence, **plots.steps(), color=shade, label=wrap(name, 24, 1))
    ax.set(xlim=(0, truth.horizon), ylim=(0, 1), xlabel="Years", ylabel="Cumulative incidence")
    ax.set_title(wrap(target_title(analysis, target), 70))
    ax.legend(loc="upper left", reverse=True)
    add_numbers_at_risk(ax, years)
    caption = (
        f"The observed risk of {analysis.study.event_label(target.outcome)} in each risk group, of patients {where} "
        f"({count(len(truth.y), 'patient')}), with 95% bands. A group of under {FEWEST_DRAWN} is not drawn."
    )
    return fig, caption
