"""Conclusions in plain words, as the chapters and the summary both give them."""

from __future__ import annotations

from typing import Any

import numpy as np
from matplotlib.figure import Figure

from ..analysis import Analysis
from ..stats.association import codes
from ..stats.censoring import cumulative_incidence
from ..stats.comparison import Comparison
from ..stats.metrics import Metric, Truth
from ..stats.sample_size import riley_binary, riley_survival
from ..validation.horizons import HorizonFit, Task, follow_up, truth_at
from . import plots
from .show import panels, wrap
from .words import MODELS, capital, count, fixed, interval, listing, p_equals


def model_name(analysis: Analysis, model: str) -> str:
    return MODELS.get(model) or f"{analysis.label(model.removeprefix('only '))} alone"


def task_name(analysis: Analysis, task: Task) -> str:
    return f"{analysis.data.event_label(task[0])} by {count(task[1], 'year')}"


def validation_scheme(analysis: Analysis) -> str:
    by, repeats = analysis.study.validate_by, analysis.repeats
    if by and by.centre:
        return f"validation by centre ({count(len(repeats[0]), 'fold')}, each leaving whole centres out)"
    if by:
        return f"validation by time ({count(len(repeats[0]), 'period')}, each predicted from earlier patients)"
    return f"{len(repeats)} rounds of " * (len(repeats) > 1) + f"{len(repeats[0])}-fold cross-validation"


def is_supported(analysis: Analysis, comparison: Comparison, p: float | None) -> bool:
    level = max(0.05, 1 / (analysis.protocol.permutations + 1))  # too few shuffles cannot reach 0.05
    return comparison.recommended != "prevalence" and comparison.corrected_auc.low > 0.5 and (p or 0) <= level


def verdict(analysis: Analysis, comparison: Comparison, p: float | None) -> list[str]:
    """Whether the data support a claim, which model to take, and how PETIL's own did."""
    best, auc, outcome = comparison.recommended, comparison.corrected_auc, analysis.data.event_label()
    test = "no permutation test was run" if p is None else f"permutation test, {p_equals(p)}"
    if is_supported(analysis, comparison, p):
        grade = ("weak", "modest", "moderate", "strong")[np.digitize(auc.estimate, [0.6, 0.7, 0.8])]
        claim = f"The predictors carry {grade} information about {outcome} ({test})."
    else:
        wide = "the AUC's interval reaches 0.5, which is chance; " * bool(auc.low <= 0.5)
        claim = f"These data cannot support a claim that the predictors predict {outcome} ({wide}{test})."
    if best == "prevalence":
        choice = "No model could be told apart from giving everyone the same risk, so the prevalence is recommended."
    else:
        which = f" ({analysis.label(analysis.final().single)})" if best == "single" else ""
        choice = (
            f"The recommended model{'' if is_supported(analysis, comparison, p) else ', if one must be used,'} is"
            f" {'the ' * (best in ('single', 'forest'))}{MODELS[best]}{which}, with an AUC of {interval(auc, 3, True)}"
            f" in {validation_scheme(analysis)}, corrected for having been chosen."
        )
    own = f"PETIL's SVM reached {interval(comparison.auc('petil'), 3, True)}"
    if best == "petil":
        return [claim, choice, f"Before that correction, {own}."]
    gap = comparison.difference("petil", best)
    told = "is clearly against it" if gap.high < 0 else "is clearly in its favour" if gap.low > 0 else "could be chance"
    return [claim, choice, f"{own} on the same folds; the difference, {interval(gap, 3)}, {told}."]


def external_scores(analysis: Analysis, name: str) -> tuple[Truth, dict[str, np.ndarray]]:
    """An external cohort's known outcomes, and each final model's (patient, [risk, call]) table for them."""
    final, known = analysis.final(), analysis.data.external[name].outcomes["outcome"].notna().to_numpy()
    assert final.imputation
    seen, completed = analysis.data.external[name].take(known), final.imputation(codes(analysis.external(name))[known])
    return Truth.of(seen.y, groups=seen.groups), {model: layer(completed) for model, layer in final.models.items()}


def zero_filled(analysis: Analysis) -> str:
    zero = analysis.protocol.external_missing == "zero" and analysis.data.external
    return " Missing values in external cohorts were set to zero, as in the paper." if zero else ""


def external_verdict(analysis: Analysis, model: str) -> str:
    """How a final model did in each external cohort that has outcomes."""
    parts = []
    for name in analysis.data.external:
        truth, outputs = external_scores(analysis, name)
        if truth.both_classes:
            parts.append(f"had an AUC of {interval(truth.auc(outputs[model][:, 0]), 3, True)} in {name}")
        elif len(truth.y):
            right = int((outputs[model][:, 1] == truth.y).sum())
            mean = fixed(outputs[model][:, 0].mean())
            who = "all" if truth.y[0] else "none"
            parts.append(
                f"called {right} of {len(truth.y)} correctly in {name} (mean risk {mean}, where {who} had the outcome)"
            )
    return (
        f"Refitted on all these patients, the recommended model {listing(parts)}.{zero_filled(analysis)}"
        if parts
        else ""
    )


def auc_figure(comparison: Comparison) -> tuple[Figure, str]:
    aucs = {capital(MODELS[name]): comparison.auc(name) for name in comparison.models}
    fig, (ax,) = panels(height=2.7)
    chosen = "Recommended, corrected for the choice"
    plots.intervals(ax, aucs | {chosen: comparison.corrected_auc}, 0.5, chosen)
    ax.set(xlabel="AUC in held-out patients", xlim=(min(ax.get_xlim()[0], 0.4), 1))
    return (
        fig,
        (
            f"AUC of each model with every step refitted in each fold ({count(len(comparison.scored), 'patient')}),"
            f" with 95% bootstrap intervals. The dashed line is chance. Recommended: {MODELS[comparison.recommended]}."
        ),
    )


def binary_sizes(analysis: Analysis, parameters: int | None = None) -> dict[str, int]:
    return riley_binary(parameters or analysis.parameters, analysis.sample.y.mean())


def survival_sizes(analysis: Analysis, task: Task) -> dict[str, int]:
    _, time, status = follow_up(analysis.survival, task[0])
    return riley_survival(analysis.parameters, (status == 1).sum() / time.sum(), task[1], time.mean())


def size_sentence(analysis: Analysis, needed: int, have: int) -> str:
    return (
        f"Riley's criteria ask for {needed:,} patients to fit {count(analysis.parameters, 'parameter')}, and there are "
        f"{have:,}"
        + (", which is enough." if have >= needed else ", so expect the models to change as more are added.")
    )


def observed_risk(analysis: Analysis, task: Task) -> Metric | None:
    """Cumulative incidence at the horizon, unless follow-up has ended by then."""
    time, status = analysis.survival.y[[f"{task[0]}_years", task[0]]].dropna().to_numpy().T
    reached = time.max() >= task[1] or status[time == time.max()].all()
    return Metric(*np.ravel(cumulative_incidence(time, status, np.array([task[1]])))) if reached else None


def held_out(analysis: Analysis, fits: list[HorizonFit], task: Task) -> dict[str, np.ndarray]:
    """Each model's (patient, [risk, call]) table for a task, gathered from the outer folds."""
    order, k = np.argsort(np.concatenate([fit.fold.test for fit in fits])), 2 * analysis.tasks.index(task)
    return {name: np.concatenate([fit.outputs[name][:, k : k + 2] for fit in fits])[order] for name in fits[0].outputs}


def horizon_performance(analysis: Analysis, fits: list[HorizonFit], task: Task) -> dict[str, dict[str, Any]]:
    (rows, truth), results = truth_at(analysis.survival, task), {}
    outputs, followed = held_out(analysis, fits, task), follow_up(analysis.survival, task[0])[0]
    for number, fit in enumerate(fits):
        truth.folds[np.isin(rows, fit.fold.test)] = number
    everyone = Truth.of(np.zeros(len(followed)), groups=analysis.survival.patients[followed])
    for name, out in outputs.items():
        results[name] = truth.performance(*out[rows].T) | {
            "mean_risk": everyone.mean(out[followed, 0]),
            "meta_gain": truth.auc_difference(outputs["meta"][rows, 0], out[rows, 0]),
        }
    return results


def best_comparator(results: dict[str, dict[str, Any]]) -> str:
    return max((name for name in results if name != "meta"), key=lambda name: results[name]["auc"].estimate)


def horizon_verdict(analysis: Analysis, task: Task, results: dict[str, dict[str, Any]]) -> str:
    auc = results["meta"]["auc"]
    rival = best_comparator(results)
    gap = results[rival]["meta_gain"]
    told = "better than" if gap.low > 0 else "worse than" if gap.high < 0 else "not clearly different from"
    return (
        f"For {task_name(analysis, task)}, the meta-classifier's AUC was {interval(auc, 3, True)}, {told} the best "
        f"comparator, {model_name(analysis, rival)} ({fixed(results[rival]['auc'].estimate, 3)})"
        + ("." if auc.low > 0.5 else "; the data cannot support a claim that it predicts better than chance.")
    )


def horizon_figure(analysis: Analysis, results: dict[Task, dict[str, dict[str, Any]]]) -> tuple[Figure, str]:
    fig, axes = panels(len(results), 3, 1.9 if len(results) > 3 else 2.3, sharex=True, sharey=True)
    for ax, (task, models) in zip(axes, results.items()):
        aucs = {capital(model_name(analysis, name)): metrics["auc"] for name, metrics in models.items()}
        plots.intervals(ax, aucs, 0.5, capital(MODELS["meta"]))
        ax.set_title(wrap(capital(task_name(analysis, task)), 24))
    fig.supxlabel("AUC in held-out patients", size=8.5)
    weighted = "weighted for censoring" if analysis.protocol.censoring == "weight" else "without those censored earlier"
    return (
        fig,
        (
            f"AUC at each horizon in nested cross-validation of {count(len(analysis.followed), 'patient')}, {weighted},"
            " with 95% intervals. The dashed line is chance."
        ),
    )
