"""Conclusions in plain words, as the chapters and the summary both give them."""

import numpy as np

from ..analysis import Analysis
from ..appraisal import Appraisal, Scored
from ..cohort.data import Cohort
from ..disclosure import WITHHELD_METRIC, rule
from ..stats.censoring import cumulative_incidence
from ..stats.comparison import Scores
from ..stats.metrics import Metric
from ..stats.sample_size import riley_binary
from ..validation.choice import Comparison
from ..validation.targets import Target
from . import claims, sizes
from .equation import missingness_sentence
from .names import headcount, model_name, scheme, target_name
from .words import as_shown, capital, count, fixed, interval, listing, share, tally

PAPERS_MODELS = {"petil": "PETIL's SVM", "meta": "the meta-classifier"}


def evidence(analysis: Analysis, outcome: str) -> claims.Evidence:
    """What the comparison and the permutation test found."""
    comparison = analysis.comparison(outcome)
    found = claims.Evidence(
        target=target_name(analysis, comparison.main),
        auc=comparison.reported_auc[comparison.main],
        shuffles=0,
        p=None,
        fixed=bool(comparison.fixed),
        uses_predictors=comparison.recommended != "prevalence",
    )
    if test := analysis.permutation_test(outcome):
        return found._replace(shuffles=len(test.shuffled), p=test.p["best"])
    return found


def is_supported(analysis: Analysis, outcome: str) -> bool:
    """Whether validation showed that the final model predicts better than chance."""
    return evidence(analysis, outcome).supported


def doubts_about(analysis: Analysis, outcome: str) -> list[str]:
    """The verdict, if it is one that a user of the model must hear."""
    found = evidence(analysis, outcome)
    return [] if found.supported else [claims.claim(found)]


def verdict(analysis: Analysis, outcome: str) -> list[str]:
    """Whether the data support a claim, which model is the final one, and how the paper's own did."""
    return [
        claims.claim(evidence(analysis, outcome)),
        _choice(analysis, outcome),
        missingness_sentence(analysis, outcome, analysis.comparison(outcome).recommended),
        *against_the_papers(analysis, outcome),
    ]


def final_model_name(analysis: Analysis, outcome: str) -> str:
    """The final model's name. For the best single predictor, it says which."""
    comparison = analysis.comparison(outcome)
    name = model_name(analysis, comparison.recommended)
    details = analysis.final(outcome).models[comparison.recommended].details.values()
    predictors = dict.fromkeys(each["predictor"] for each in details if "predictor" in each)
    if predictors:
        return f"{name} ({listing(map(analysis.label, predictors))})"
    return name


def final_model_sentence(analysis: Analysis, outcome: str) -> str:
    """What the final model is, and what it learned from."""
    final = analysis.final(outcome)
    declared = analysis.candidates(outcome)[analysis.comparison(outcome).recommended].declared
    origin = f"fitted to {headcount(analysis.plans[outcome].cohort)}"
    if declared and not declared.is_fitted:
        origin = "which is used as the study gives it, and was not refitted"
    return (
        f"For {analysis.study.event_label(outcome)}, the final model is {final_model_name(analysis, outcome)}, "
        f"{origin}. The saved names are {listing(final.models, most=len(final.models))}."
    )


def _choice(analysis: Analysis, outcome: str) -> str:
    comparison = analysis.comparison(outcome)
    name = final_model_name(analysis, outcome)
    auc = interval(comparison.reported_auc[comparison.main], 3, named=True)
    if comparison.fixed:
        return f"The final model, fixed in advance, is {name}, with an AUC of {auc} in {scheme(analysis, outcome)}."
    if comparison.recommended == "prevalence":
        return "No AUC was far enough above chance for the rule, so the recommended model gives everyone the same risk."
    doubt = "" if is_supported(analysis, outcome) else ", if one must be used,"
    correction = "which the correction for having been chosen left unchanged"
    if _was_lowered(comparison):
        correction = "corrected for having been chosen"
    return f"The recommended model{doubt} is {name}, with an AUC of {auc} in {scheme(analysis, outcome)}, {correction}."


def _was_lowered(comparison: Comparison) -> bool:
    """Whether the correction for the choice shows in the final model's AUC."""
    own = comparison.scores[comparison.main].auc(comparison.recommended)
    return interval(own, 3) != interval(comparison.reported_auc[comparison.main], 3)


def auc_gap(scores: Scores, model: str, other: str) -> Metric:
    """One model's held-out AUC less another's, as a reader would work it out from the two."""
    return as_shown(scores.auc(model).estimate, scores.auc(other).estimate, scores.difference(model, other))


def against_the_papers(analysis: Analysis, outcome: str) -> list[str]:
    """How each paper's own model did beside the final one, if it ran."""
    comparison = analysis.comparison(outcome)
    scores = comparison.scores[comparison.main]
    final = comparison.recommended
    rival = model_name(analysis, final)
    if _was_lowered(comparison):
        rival += " before its correction for having been chosen"
    sentences = []
    for model in (name for name in PAPERS_MODELS if name in comparison.models):
        reached = f"{PAPERS_MODELS[model]} reached an AUC of {interval(scores.auc(model), 3, named=True)}"
        if model != final:
            gap = auc_gap(scores, model, final)
            sentences.append(
                f"On the same folds, {reached}, against {fixed(scores.auc(final).estimate, 3)} for {rival}; the "
                f"difference, {interval(gap, 3)}, {_reading(gap)}."
            )
        elif _was_lowered(comparison):
            sentences.append(f"Before its correction for having been chosen, {reached}.")
    return sentences


def _reading(gap: Metric) -> str:
    if gap.high < 0:
        return "clearly favours the final model"
    if gap.low > 0:
        return "clearly favours the paper's model"
    return "could be chance"


def calibration_sentence(analysis: Analysis, outcome: str) -> str:
    """The final model's slope at the longest horizon, and at any other where it is clearly not 1."""
    comparison = analysis.comparison(outcome)
    if comparison.recommended == "prevalence":
        return ""
    sentences = []
    for target in reversed(comparison.scores):
        slope = comparison.performance(target)[comparison.recommended]["calibration_slope"]
        clearly_off = slope is not None and not slope.low <= 1 <= slope.high
        if target == comparison.main or clearly_off:
            sentences.append(claims.slope_sentence(target_name(analysis, target), slope))
    return " ".join(sentences)


def cohort_sentence(analysis: Analysis, outcome: str) -> str:
    """How many patients there were, and how many had the outcome."""
    plan = analysis.plans[outcome]
    events = int((plan.sample.y == 1).sum())
    label = analysis.study.event_label(outcome)
    if plan.sample.years is None:
        return f"Of {headcount(plan.cohort)}, {share(events, len(plan.cohort))} had the outcome, {label}."
    sentence = f"Among {headcount(plan.cohort)}, follow-up recorded {label} in {tally(events)}"
    if cut_at := analysis.study.endpoints[outcome].censor_at:
        sentence += f" before it was cut at {count(cut_at, 'year')}"
    if plan.targets:
        target = plan.targets[-1]
        risk = interval(observed_risk(analysis, target), 3, named=True)
        sentence += f", and the risk by {count(target.years or 0, 'year')} was {risk}"
    return sentence + "."


def observed_risk(analysis: Analysis, target: Target) -> Metric | None:
    """Cumulative incidence at the horizon, unless follow-up has ended by then."""
    outcomes = analysis.plans[target.outcome].cohort.outcomes
    time = outcomes[f"{target.outcome}_years"].to_numpy()
    status = outcomes[target.outcome].to_numpy()
    nobody_left = status[time == time.max()].all()
    if time.max() < target.years and not nobody_left:
        return None
    if target.years not in rule().shown_times(time, status == 1, analysis.study.horizons):
        return WITHHELD_METRIC
    return Metric(*map(float, cumulative_incidence(time, status, np.array(target.years))))


def not_estimable(analysis: Analysis) -> list[str]:
    """A sentence for each target that no model could be fitted to."""
    return [
        f"{capital(target_name(analysis, target))} is not estimable, because of {reason}."
        for plan in analysis.plans.values()
        for target, reason in plan.obstacles.items()
    ]


# External cohorts


def zero_filled(analysis: Appraisal, cohort: str | None = None) -> str:
    """A note, if gaps were filled without the imputer in this external cohort or, by default, in any."""
    data = analysis.data
    names = list(data.external)
    if cohort is not None:
        names = [cohort]
    filled = [name for name in names if _gaps(data.external[name], data.predictors) > _gaps_left(analysis, name)]
    if not filled:
        return ""
    return f" Missing values in {listing(filled)} were set to zero, or to a category's first level."


def _gaps(cohort: Cohort, predictors: list[str]) -> int:
    return int(cohort.values[predictors].isna().sum().sum())


def _gaps_left(analysis: Appraisal, cohort: str) -> int:
    """In the table that the models were given."""
    return int(analysis.external(cohort).isna().sum().sum())


def longest_scored[Result](scored: dict[Target, Result]) -> dict[Target, Result]:
    """Of each outcome's targets, the one with the longest horizon."""
    last = {target.outcome: target for target in scored}
    return {target: scored[target] for target in last.values()}


def external_verdict(analysis: Appraisal, cohort: str, target: Target, scored: Scored) -> str:
    """How an outcome's final model did in one external cohort."""
    final = analysis.final_name(target.outcome)
    risk, called = scored.predictions[final]
    truth = scored.truth
    role = "recommended" if analysis.is_recommended(target.outcome) else "final"
    opening = (
        f"In {cohort} ({headcount(scored.cohort)}), the {role} model for {target_name(analysis, target)}, "
        f"{model_name(analysis, final)},"
    )
    note = zero_filled(analysis, cohort)
    if not truth.both_classes:
        known = truth.weight > 0
        correct = int((called == truth.y)[known].sum())
        who = "all" if truth.y[known].any() else "none"
        return (
            f"{opening} called {tally(correct)} of {tally(known.sum())} correctly, with a mean risk of "
            f"{fixed(risk.mean())}. Since "
            f"{who} of them had the outcome, there is no AUC, and such a count cannot show that one model is better "
            f"than another.{_other_counts(analysis, cohort, scored)}{note}"
        )
    if ranks_backwards(scored, final):
        note += " It ranks these patients the wrong way round, so check how their outcome is coded."
    return (
        f"{opening} had an AUC of {interval(truth.auc(risk), 3, named=True)}. Observed over expected risk was "
        f"{interval(truth.observed_expected(risk))}, the calibration slope "
        f"{interval(truth.calibration_slope(risk))} and "
        f"the scaled Brier score {interval(truth.scaled_brier(risk), 3)}.{note}"
    )


def ranks_backwards(scored: Scored, model: str) -> bool:
    """Whether a model's AUC is clearly under a half."""
    auc = scored.performance()[model]["auc"]
    return bool(auc and auc.high < 0.5)


def _other_counts(analysis: Appraisal, cohort: str, scored: Scored) -> str:
    """PETIL's SVM is fitted twice, so one cohort has up to three counts in a report. This tells them apart."""
    if "petil" not in scored.predictions or not isinstance(analysis, Analysis) or analysis.study.threshold:
        return ""
    pipeline, train = analysis.fitted()
    known = analysis.data.external[cohort].outcomes["outcome"].notna().to_numpy()
    on_the_split = np.sum(pipeline.predict(analysis.external(cohort))[known] == scored.truth.y)
    on_everyone = np.sum(scored.predictions["petil"].called == scored.truth.y)
    return (
        f" PETIL's SVM, which has a threshold of its own, called {tally(on_the_split)} correctly "
        "when fitted to the training "
        f"set of {len(train.y):,}, and {tally(on_everyone)} when fitted to all {tally(len(analysis.sample.y))}."
    )


def not_scored(analysis: Appraisal, cohort: str) -> list[str]:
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
    """Riley's minimum for a target's final model."""
    return sizes.size_for(analysis, target).needed


def size_sentence(analysis: Analysis, needed: int, have: int) -> str:
    """For the binary outcome and a regression on all the candidate predictors, whatever the final model is."""
    target = target_name(analysis, Target())
    return sizes.sentence(sizes.Size(target, needed, have, analysis.parameters, False, "binary", 0))
