"""Tables and figures that set the candidates side by side, in held-out patients or in an external cohort."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from ..analysis import Analysis
from ..appraisal import Appraisal, Scored
from ..disclosure import WITHHELD, rule
from ..stats.metrics import Truth
from ..validation.candidates import Candidate
from ..validation.permutation import PermutationTest
from ..validation.targets import Target
from . import findings, plots
from .evaluation import CALLS, DISCRIMINATION, FEWEST_EACH, RISKS, Metrics, measures_table
from .names import colour, model_name, model_title, target_name, target_title
from .show import MARK, panels, wrap
from .words import capital, count, fixed, interval, listing, p_equals, tally

RANKS = ["No predictors", "The study's own", "Default regression", "Other regression", "Forest", "Most complex"]


class Evidence(NamedTuple):
    """One target's outcomes, with each model's risks and measures."""

    truth: Truth
    risks: dict[str, np.ndarray]
    performance: dict[str, Metrics]
    final: str
    instability: dict[str, float] = {}  # of each model, in cross-validation

    def truth_for(self, model: str) -> Truth:
        """The outcomes as they score one model."""
        return replace(self.truth, instability=self.instability.get(model, 0.0))


def held_out_evidence(analysis: Analysis) -> dict[Target, Evidence]:
    """For every target. Each model's measures gain `gap`, its AUC less the final model's."""
    found = {}
    for outcome in analysis.outcomes:
        comparison = analysis.comparison(outcome)
        final = comparison.recommended
        for target, scores in comparison.scores.items():
            performance = {model: dict(metrics) for model, metrics in comparison.performance(target).items()}
            for model in set(performance) - {final}:
                performance[model]["gap"] = findings.auc_gap(scores, model, final)
            risks = {model: scores.risk(model) for model in scores.models}
            instability = {model: scores.instability(model) for model in scores.models}
            found[target] = Evidence(scores.truth, risks, performance, final, instability)
    return found


def external_evidence(analysis: Appraisal, scored: dict[Target, Scored]) -> dict[Target, Evidence]:
    found = {}
    for target, each in scored.items():
        risks = {model: prediction.risk for model, prediction in each.predictions.items()}
        found[target] = Evidence(each.truth, risks, each.performance(), analysis.final_name(target.outcome))
    return found


def only(evidence: dict[Target, Evidence], *models: str) -> dict[Target, Evidence]:
    """The targets that the first of these models served, with just these models and the final one."""
    kept = {}
    for target, each in evidence.items():
        if models[0] in each.risks:
            names = [name for name in each.risks if name in (*models, each.final)]
            risks = {name: each.risks[name] for name in names}
            kept[target] = each._replace(risks=risks, performance={name: each.performance[name] for name in names})
    return kept


def measures(analysis: Appraisal, evidence: dict[Target, Evidence], wanted: dict[str, str]) -> pd.DataFrame:
    """A row for each target and model, with the final model starred."""
    performances = {}
    for target, each in evidence.items():
        titles = {model: model_title(analysis, model) for model in each.performance}
        titles[each.final] += " *"
        performances[target_title(analysis, target)] = dict(zip(titles.values(), each.performance.values()))
    return measures_table(performances, wanted)


def candidates_table(analysis: Analysis) -> pd.DataFrame:
    serves: dict[str, list[str]] = {}
    candidates: dict[str, Candidate] = {}
    for outcome in analysis.outcomes:
        candidates |= analysis.candidates(outcome)
        for name in analysis.candidates(outcome):
            serves.setdefault(name, []).append(analysis.study.event_label(outcome))
    rows = [
        (name, capital(each.label), RANKS[each.rank], listing(serves[name]), capital(each.how))
        for name, each in sorted(candidates.items(), key=lambda pair: pair[1].rank)
    ]
    return pd.DataFrame(rows, columns=["Name", "Model", "Kind", "Outcomes", "Notes"])


def horizons_table(analysis: Analysis) -> pd.DataFrame:
    """Each horizon's events, its observed risk, and what dropping the censored would make of that."""
    rows = []
    for outcome in analysis.study.endpoints:
        plan = analysis.plans[outcome]
        for target in (Target(outcome, years) for years in analysis.study.horizons):
            truth = plan.sample.truth(target)
            known = truth.y[truth.weight > 0]
            observed = findings.observed_risk(analysis, target)
            row = {
                "Outcome": target_title(analysis, target),
                "Patients": tally(len(truth.y)),
                "Events": tally(known.sum()),
                "Censored earlier": rule().roughly(len(truth.y) - len(known)),
                "Observed risk (95% CI)": interval(observed, 3),
            }
            if target in plan.targets:
                is_telling = rule().any_small(known.sum(), len(known) - known.sum())
                row["Risk if the censored are dropped"] = WITHHELD if is_telling else fixed(known.mean(), 3)
                row["Patients needed"] = f"{findings.patients_needed(analysis, target):,}"
            rows.append(row)
    return pd.DataFrame(rows)


def _target_panels(analysis: Appraisal, targets: list[Target], height: float, **options: object) -> tuple[Figure, list]:
    fig, axes = panels(len(targets), 3, height, **options)
    for ax, target in zip(axes, targets):
        ax.set_title(wrap(target_title(analysis, target), 72 // min(len(targets), 3)))
    return fig, axes


def _styled(analysis: Appraisal, risks: dict[str, np.ndarray]) -> tuple[plots.Risks, plots.Colours]:
    titled = {model_title(analysis, model): risk for model, risk in risks.items()}
    return titled, {model_title(analysis, model): colour(analysis, model) for model in risks}


def auc_figure(analysis: Analysis, outcome: str) -> tuple[Figure, str]:
    """Every candidate's held-out AUC for each target of an outcome, and the final model's as it is reported."""
    comparison = analysis.comparison(outcome)
    final = comparison.recommended
    reported = "Fixed in advance" if comparison.fixed else "Recommended, corrected for the choice"
    colours = {model_title(analysis, model): colour(analysis, model) for model in comparison.models}
    colours[reported] = colour(analysis, final)
    height = 1.0 + 0.22 * len(colours)
    fig, axes = _target_panels(analysis, list(comparison.scores), height, sharex=True, sharey=True)
    for ax, (target, scores) in zip(axes, comparison.scores.items()):
        aucs = {model_title(analysis, model): scores.auc(model) for model in comparison.models}
        plots.intervals(ax, aucs | {reported: comparison.reported_auc[target]}, 0.5, reported, colours)
    axes[0].set_xlim(min(axes[0].get_xlim()[0], 0.4), 1)
    fig.supxlabel("AUC in held-out patients", size=8.5)
    patients = count(len(comparison.scores[comparison.main].scored), "patient")
    caption = (
        f"AUC for {analysis.study.event_label(outcome)} of each model in the folds that it did not learn from "
        f"({patients}), with 95% intervals. The "
        f"dashed line is chance. The diamond is the final model: {model_name(analysis, final)}."
    )
    return fig, caption


def final_model_figure(analysis: Appraisal, evidence: dict[Target, Evidence], where: str) -> tuple[Figure, str]:
    """The final model's calibration and decision curve, for each target of one outcome."""
    several = len(evidence) > 1
    fig, axes = panels(2 * len(evidence), 2, 2.3 if several else 3.0)
    for left, right, (target, each) in zip(axes[::2], axes[1::2], evidence.items()):
        plots.calibration(left, each.truth_for(each.final), *_styled(analysis, {each.final: each.risks[each.final]}))
        rivals = {model: risk for model, risk in each.risks.items() if model != "prevalence" or model == each.final}
        plots.decision_curve(right, each.truth, *_styled(analysis, rivals), bold=model_title(analysis, each.final))
        for threshold in analysis.study.threshold:
            right.axvline(threshold, color="0.3", lw=0.6, linestyle=":")
        for ax in (left, right):
            ax.set_title(wrap(target_title(analysis, target), 40))
    plots.legend_below(axes[1], 3)
    caption = (
        f"The final model for {analysis.study.event_label(target.outcome)}, {model_name(analysis, each.final)}, "
        f"{where} ({count(len(each.truth.y), 'patient')}). Left: "
        "its calibration, as a spline with a 95% band; the dashed diagonal is perfect. Right: its decision curve, in "
        "bold, beside any other candidates'. A model helps at a threshold where it is above acting "
        "for everyone and for no one."
    )
    if analysis.study.threshold:
        caption += " A dotted line marks each threshold that the study states."
    return fig, caption


def calibration_figure(analysis: Analysis, target: Target, evidence: Evidence) -> tuple[Figure, str]:
    """Every candidate's calibration for one target."""
    models = [model for model in evidence.risks if model != "prevalence"]
    fig, axes = panels(len(models), 4, 2.0 if len(models) > 2 else 3.0, sharex=True, sharey=True)
    for ax, model in zip(axes, models):
        plots.calibration(ax, evidence.truth_for(model), *_styled(analysis, {model: evidence.risks[model]}))
        ax.set(title=wrap(model_title(analysis, model), 22), xlabel="", ylabel="")
    fig.supxlabel("Predicted risk", size=8.5)
    fig.supylabel("Observed risk", size=8.5)
    caption = (
        f"Calibration of each model's held-out risks of {target_name(analysis, target)} "
        f"({count(len(evidence.truth.y), 'patient')}), as splines with 95% bands. The dashed diagonal is perfect."
    )
    return fig, caption


def permutation_figure(analysis: Analysis, tests: dict[str, PermutationTest]) -> tuple[Figure, str]:
    """For each outcome, the best AUC after each shuffle and on the real outcome."""
    fig, axes = panels(len(tests), 3, 2.4, sharey=True)
    accounts = []
    for ax, (outcome, test) in zip(axes, tests.items()):
        target = analysis.plans[outcome].targets[-1]
        ax.hist(test.shuffled["best"].dropna(), bins=15, color="0.7")
        ax.axvline(test.observed["best"], color=MARK, lw=2)
        ax.set(title=f"{wrap(target_title(analysis, target), 28)}\n{p_equals(test.p['best'])}", xlabel="Best AUC")
        accounts.append(
            f"For {target_name(analysis, target)}: {count(len(test.shuffled), 'shuffle')} of "
            f"{tally(test.patients)} patients, "
            f"refitting {listing(model_name(analysis, model) for model in test.models)}; the smallest possible P is "
            f"{fixed(1 / (len(test.shuffled) + 1), 3)}."
        )
    axes[0].set_ylabel("Shuffles")
    caption = (
        "The best AUC after each shuffle of the outcome (grey) and on the real outcome "
        "(the dark line). The test refits on one "
        "round of folds, and over time at the longest horizon alone, so that line can differ from the AUC in the "
        "tables. "
    )
    return fig, caption + " ".join(accounts)


def exhibit(name: str, outcome: str) -> str:
    """The name of a figure or table that each outcome has its own of."""
    return name if outcome == "outcome" else f"{name}_{outcome}"


def horizons_figure(analysis: Analysis, evidence: dict[Target, Evidence]) -> tuple[Figure, str]:
    """The calibration of a few models, for each target."""
    fig, axes = _target_panels(analysis, list(evidence), 2.4 if len(evidence) > 3 else 2.9)
    lines: dict[str, Any] = {}
    for ax, each in zip(axes, evidence.values()):
        for model, risk in each.risks.items():
            plots.calibration(ax, each.truth_for(model), *_styled(analysis, {model: risk}))
        handles, labels = ax.get_legend_handles_labels()
        lines |= dict(zip(labels, handles))
    fig.legend(list(lines.values()), list(lines), loc="outside lower center", ncols=3)
    return fig, "Smoothed calibration of the held-out risks, with 95% bands. The dashed diagonal is perfect."


def drawable(evidence: dict[Target, Evidence]) -> dict[str, dict[Target, Evidence]]:
    """By outcome, the targets with enough patients on both sides to draw curves."""
    found: dict[str, dict[Target, Evidence]] = {}
    for target, each in evidence.items():
        if each.truth.fewer_class >= FEWEST_EACH:
            found.setdefault(target.outcome, {})[target] = each
    return found


def external_tables(
    analysis: Appraisal, cohort: str, evidence: dict[Target, Evidence]
) -> Iterator[tuple[str, pd.DataFrame, str]]:
    """The name, rows and caption of each table of an external cohort, without columns that are all unknown."""
    groups = {"discrimination": DISCRIMINATION, "risks": {"mean_risk": "Mean risk"} | RISKS, "calls": CALLS}
    titles = {"discrimination": "Discrimination", "risks": "Quality of the risks", "calls": "Calls"}
    performances = [metrics for each in evidence.values() for metrics in each.performance.values()]
    for name, group in groups.items():
        wanted = {key: title for key, title in group.items() if any(metrics.get(key) for metrics in performances)}
        if wanted:
            caption = f"{titles[name]} in {cohort}, with 95% intervals. A star marks the final model."
            yield name, measures(analysis, evidence, wanted), caption + findings.zero_filled(analysis)
