"""Conclusions in plain words, as the chapters and the summary both give them."""

from __future__ import annotations

from typing import TypeVar

import numpy as np

from ..analysis import Analysis, Scored
from ..stats.censoring import cumulative_incidence
from ..stats.metrics import Metric
from ..stats.sample_size import riley_binary, riley_survival
from ..validation.targets import Target
from .equation import missingness_sentence
from .names import model_name, scheme, target_name
from .words import capital, count, fixed, interval, listing, p_equals, share

Result = TypeVar("Result")
PAPERS_MODELS = {"petil": "PETIL's SVM", "meta": "the meta-classifier"}


def is_supported(analysis: Analysis, outcome: str) -> bool:
    """Whether validation showed that the final model predicts better than chance."""
    comparison = analysis.comparison(outcome)
    if comparison.recommended == "prevalence" or comparison.reported_auc[comparison.main].low <= 0.5:
        return False
    test = analysis.permutation_test(outcome)
    if test is None:
        return True
    level = max(0.05, 1 / (len(test.shuffled) + 1))  # too few shuffles cannot reach 0.05
    return test.p["best"] <= level


def verdict(analysis: Analysis, outcome: str) -> list[str]:
    """Whether the data support a claim, which model is the final one, and how the paper's own did."""
    missingness = missingness_sentence(analysis, outcome, analysis.comparison(outcome).recommended)
    return [_claim(analysis, outcome), _choice(analysis, outcome), missingness, *against_the_papers(analysis, outcome)]


def _claim(analysis: Analysis, outcome: str) -> str:
    comparison = analysis.comparison(outcome)
    auc = comparison.reported_auc[comparison.main]
    name = target_name(analysis, comparison.main)
    test = analysis.permutation_test(outcome)
    evidence = f"permutation test, {p_equals(test.p['best'])}" if test else "no permutation test was run"
    if is_supported(analysis, outcome):
        grade = ("weak", "modest", "moderate", "strong")[np.digitize(auc.estimate, [0.6, 0.7, 0.8])]
        return f"The predictors carry {grade} information about {name} ({evidence})."
    if auc.low <= 0.5:
        evidence = f"the AUC's interval reaches 0.5, which is chance; {evidence}"
    return f"These data cannot support a claim that the predictors predict {name} ({evidence})."


def final_model_name(analysis: Analysis, outcome: str) -> str:
    """The final model's name. For the best single predictor, it says which."""
    comparison = analysis.comparison(outcome)
    name = model_name(analysis, comparison.recommended)
    details = analysis.final(outcome).models[comparison.recommended].details.values()
    predictors = dict.fromkeys(each["predictor"] for each in details if "predictor" in each)
    if predictors:
        return f"{name} ({listing(map(analysis.label, predictors))})"
    return name


def _choice(analysis: Analysis, outcome: str) -> str:
    comparison = analysis.comparison(outcome)
    name = final_model_name(analysis, outcome)
    auc = interval(comparison.reported_auc[comparison.main], 3, named=True)
    if comparison.fixed:
        return f"The final model, fixed in advance, is {name}, with an AUC of {auc} in {scheme(analysis, outcome)}."
    if comparison.recommended == "prevalence":
        return "No model could be told apart from giving everyone the same risk, so the prevalence is recommended."
    doubt = "" if is_supported(analysis, outcome) else ", if one must be used,"
    return (
        f"The recommended model{doubt} is {name}, with an AUC of {auc} in {scheme(analysis, outcome)}, corrected for "
        "having been chosen."
    )


def against_the_papers(analysis: Analysis, outcome: str) -> list[str]:
    """How each paper's own model did beside the final one, if it ran."""
    comparison = analysis.comparison(outcome)
    scores = comparison.scores[comparison.main]
    final = comparison.recommended
    sentences = []
    for model in (name for name in PAPERS_MODELS if name in comparison.models):
        reached = f"{PAPERS_MODELS[model]} reached {interval(scores.auc(model), 3, named=True)}"
        if model == final and not comparison.fixed:
            sentences.append(f"Before that correction, {reached}.")
        elif model != final:
            gap = scores.difference(model, final)
            sentences.append(
                f"{capital(reached)} on the same folds, against {fixed(scores.auc(final).estimate, 3)} for "
                f"{model_name(analysis, final)} with no correction; the difference, "
                f"{interval(gap, 3)}, {_reading(gap)}."
            )
    return sentences


def _reading(gap: Metric) -> str:
    if gap.high < 0:
        return "is clearly against it"
    if gap.low > 0:
        return "is clearly in its favour"
    return "could be chance"


def calibration_sentence(analysis: Analysis, outcome: str) -> str:
    comparison = analysis.comparison(outcome)
    slope = comparison.performance(comparison.main)[comparison.recommended]["calibration_slope"]
    if slope is None:
        return ""
    reading = "which leaves open whether its risks are too extreme or too cautious"
    if slope.low > 0.8 and slope.high < 1.25:
        reading = "which is close to the ideal of 1"
    elif slope.high < 1:
        reading = "so its risks are too extreme"
    elif slope.low > 1:
        reading = "so its risks are too cautious"
    name = target_name(analysis, comparison.main)
    return f"For {name}, the final model's calibration slope is {interval(slope, named=True)}, {reading}."


def cohort_sentence(analysis: Analysis, outcome: str) -> str:
    """How many patients there were, and how many had the outcome."""
    plan = analysis.plans[outcome]
    patients = len(plan.cohort)
    events = int((plan.sample.y == 1).sum())
    label = analysis.study.event_label(outcome)
    if plan.sample.years is None:
        return f"Of {patients:,} patients, {share(events, patients)} had the outcome, {label}."
    sentence = f"Among {patients:,} patients, follow-up recorded {label} in {events:,}"
    if plan.targets:
        target = plan.targets[-1]
        risk = interval(observed_risk(analysis, target), 3, named=True)
        sentence += f", and its risk by {count(target.years or 0, 'year')} was {risk}"
    return sentence + "."


def observed_risk(analysis: Analysis, target: Target) -> Metric | None:
    """Cumulative incidence at the horizon, unless follow-up has ended by then."""
    outcomes = analysis.plans[target.outcome].cohort.outcomes
    time = outcomes[f"{target.outcome}_years"].to_numpy()
    status = outcomes[target.outcome].to_numpy()
    nobody_left = status[time == time.max()].all()
    if time.max() < target.years and not nobody_left:
        return None
    return Metric(*map(float, cumulative_incidence(time, status, np.array(target.years))))


def not_estimable(analysis: Analysis) -> list[str]:
    """A sentence for each target that no model could be fitted to."""
    return [
        f"{capital(target_name(analysis, target))} is not estimable, because of {reason}."
        for plan in analysis.plans.values()
        for target, reason in plan.obstacles.items()
    ]


# External cohorts


def zero_filled(analysis: Analysis) -> str:
    if analysis.protocol.external_missing == "zero" and analysis.data.external:
        return " Missing values in external cohorts were set to zero, as in the paper."
    return ""


def longest_scored(scored: dict[Target, Result]) -> dict[Target, Result]:
    """Of each outcome's targets, the one with the longest horizon."""
    last = {target.outcome: target for target in scored}
    return {target: scored[target] for target in last.values()}


def external_verdict(analysis: Analysis, cohort: str, target: Target, scored: Scored) -> str:
    """How an outcome's final model did in one external cohort."""
    comparison = analysis.comparison(target.outcome)
    risk, called = scored.predictions[comparison.recommended]
    truth = scored.truth
    role = "final" if comparison.fixed else "recommended"
    opening = (
        f"In {cohort} ({count(len(truth.y), 'patient')}), the {role} model for {target_name(analysis, target)}, "
        f"{model_name(analysis, comparison.recommended)},"
    )
    if not truth.both_classes:
        who = "all" if truth.y[0] else "none"
        return (
            f"{opening} called {int((called == truth.y).sum())} correctly (mean risk {fixed(risk.mean())}, where "
            f"{who} had the outcome).{zero_filled(analysis)}"
        )
    return (
        f"{opening} had an AUC of {interval(truth.auc(risk), 3, named=True)}. Observed over expected risk was "
        f"{interval(truth.observed_expected(risk))}, the calibration slope "
        f"{interval(truth.calibration_slope(risk))} and "
        f"the scaled Brier score {interval(truth.scaled_brier(risk), 3)}.{zero_filled(analysis)}"
    )


def not_scored(analysis: Analysis, cohort: str) -> list[str]:
    """A sentence for each reason why some targets cannot be scored in an external cohort."""
    by_reason: dict[str, list[str]] = {}
    for target in analysis.targets:
        if reason := analysis.why_not_scored(cohort, target):
            by_reason.setdefault(reason, []).append(target_name(analysis, target))
    return [f"In {cohort}, {listing(names)} cannot be scored, because of {why}." for why, names in by_reason.items()]


# Sample size


def binary_sizes(analysis: Analysis) -> dict[str, int]:
    """Riley's minimum sizes for the binary outcome, by criterion."""
    return riley_binary(analysis.parameters, analysis.sample.y.mean())


def patients_needed(analysis: Analysis, target: Target) -> int:
    sample = analysis.plans[target.outcome].sample
    if sample.years is None or target.years is None:
        return max(binary_sizes(analysis).values())
    rate = (sample.y == 1).sum() / sample.years.sum()
    return max(riley_survival(analysis.parameters, rate, target.years, sample.years.mean()).values())


def size_sentence(analysis: Analysis, needed: int, have: int) -> str:
    ending = "which is enough" if have >= needed else "so expect the models to change as more are added"
    return (
        f"Riley's criteria ask for {needed:,} patients to fit {count(analysis.parameters, 'parameter')}, and there are "
        f"{have:,}, {ending}."
    )
