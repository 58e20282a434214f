"""The methods on how the candidates were validated, chosen among, and tested against chance."""

from ...validation.choice import FAVOURED_ABOVE_CHANCE, MARGIN, OTHERS_ABOVE_CHANCE
from ..claims import LEVEL
from ..facts import Facts, Validation
from ..words import count, listing, tally
from .sources import Citations

DISCRIMINATION = {"auc": "the AUC", "harrell_c": "Harrell's C", "uno_c": "Uno's C"}
RISKS = {
    "brier": "the Brier score",
    "scaled_brier": "its scaled form",
    "observed_expected": "observed over expected risk",
    "calibration_intercept": "the calibration intercept",
    "calibration_slope": "the calibration slope",
}
CALLS = {
    "sensitivity": "sensitivity",
    "specificity": "specificity",
    "ppv": "predictive values",
    "mcc": "the Matthews correlation",
}
SLOPES = {"Cox": "a Cox model of the complementary log-log risk", "logistic": "a logistic model of the log odds"}
CENSORING = {
    "weight": (
        "Patients censored before a horizon were accounted for by inverse-probability-of-censoring weights, in scoring "
        "and in fitting any model of one horizon."
    ),
    "drop": "Patients censored before a horizon were left out of its AUC and calibration, and of its classifiers.",
}


def internal(facts: Facts, cite: Citations) -> list[str]:
    if not facts.validations:
        return []
    sentences = []
    for each in facts.validations:
        sentences.append(f"For {each.outcome}, all candidates met the same folds, in {each.scheme}.")
        if each.scored < each.rows:
            sentences.append(
                f"The earliest {tally(each.rows - each.scored)} of {tally(each.rows)} were used only for training."
            )
    if facts.validations[0].folds == "random":
        sentences.append("Folds were stratified by the outcome.")
    if facts.patients.repeated:
        sentences.append("Rows of one patient were kept in one fold.")
    sentences.append("Whatever a candidate learned from the data, it learned anew from each fold's training patients.")
    for each in facts.validations:
        if each.censoring:
            sentences.append(CENSORING[each.censoring])
        if each.competing == "no event":
            sentences.append(f"A patient with a competing event counted as never having {each.outcome}.")
        if each.competing == "censoring":
            sentences.append(f"In the prediction of {each.outcome}, death was treated as censoring.")
    return sentences


def choice(facts: Facts, cite: Citations) -> list[str]:
    sentences = []
    chosen = [each for each in facts.validations if not each.fixed]
    if chosen:
        averaged = ", each averaged over the horizons" if any(len(each.targets) > 1 for each in chosen) else ""
        sentences.append(
            f"A rule chose by the AUC and the scaled Brier score{averaged}. A model was in the running if its AUC was "
            f"above chance by {count(FAVOURED_ABOVE_CHANCE, 'standard error')} (the study's own models and the default "
            f"regression or, without those, the first kind that ran) or by {OTHERS_ABOVE_CHANCE} (the rest). If none "
            "was, the rule took the prevalence. Otherwise, of those whose score was within "
            f"{count(MARGIN, 'standard error')} of the best, it took the first kind in an order set beforehand (the "
            "study's own models, the default regression, other regressions, the forest, a paper's model), and of one "
            "kind the better."
        )
    if corrected := [each for each in chosen if each.corrected]:
        sentences.append(
            f"The AUC of a model so chosen was corrected by repeating the choice in {corrected[0].resamples:,} "
            f"bootstrap resamples {cite('bbc')}, and for the luck of having beaten chance. That could only lower "
            "it, and no other measure was corrected."
        )
    for each in facts.validations:
        if each.fixed:
            sentences.append(f"For {each.outcome}, the final model, {each.final}, was fixed in advance.")
        else:
            sentences.append(f"For {each.outcome}, the rule chose {each.final}.")
    return sentences


def measures(facts: Facts, cite: Citations) -> list[str]:
    if not facts.validations:
        return []
    found = {key for each in facts.validations for key in each.measures}
    sentences = [
        f"Discrimination was measured by {_named(DISCRIMINATION, found)}, counting only pairs of patients who were "
        "held out in the same fold; pooling the risks of different folds would give another value.",
        f"The risks were judged by {_named(RISKS, found)}, and by smoothed calibration curves.",
        "Each candidate's AUC was compared with the final model's by their difference in the same patients.",
    ]
    if any(each.censoring for each in facts.validations):
        sentences.append(
            "Expected risk is the mean over all patients. The intercept is that of a logistic "
            "model with its slope held "
            "at one, in those whose outcome is known, so it and observed over expected risk can "
            "lean opposite ways by chance."
        )
    targets_of: dict[str, list[str]] = {}
    for each in facts.validations:
        for target, kind in each.slopes.items():
            targets_of.setdefault(kind, []).append(target)
    for kind, targets in targets_of.items():
        sentences.append(f"For {listing(targets)}, the slope was that of {SLOPES[kind]}.")
    if targets_of and facts.validations[0].folds == "random":
        sentences.append(
            "The transformed risk was first centred within each fold, so that shifts between refits do not count."
        )
    sentences.append(f"Calls were judged by {_named(CALLS, found)}, and clinical use by decision curves.")
    return sentences


def _named(names: dict[str, str], found: set[str]) -> str:
    return listing(name for key, name in names.items() if key in found)


def permutation(facts: Facts, cite: Citations) -> list[str]:
    sentences = [sentence for each in facts.validations for sentence in _test(each)]
    if not any(each.shuffles for each in facts.validations):
        return sentences
    sentences.append("Outcomes were exchanged between patients within the folds of one round.")
    if facts.gaps and facts.gaps.cells:
        sentences.append("The imputation, which never saw the outcome, was not repeated.")
    sentences.append(f"A claim needed a P of {LEVEL} or less, and an AUC whose interval lay above 0.5.")
    return sentences


def _test(validation: Validation) -> list[str]:
    shuffles = validation.shuffles
    if not shuffles:
        return [f"No permutation test was run for {validation.outcome}."]
    statistic = f"the AUC of {listing(shuffles.refitted)}, which was"
    if len(shuffles.refitted) > 1:
        statistic = f"the highest AUC among {listing(shuffles.refitted)}, which were"
    text = (
        f"For {validation.targets[-1]}, a test against chance had "
        f"{count(shuffles.count, 'permutation')}, and its statistic was "
        f"{statistic} refitted in each"
    )
    if shuffles.rows < validation.rows:
        text += f", on a random {shuffles.rows:,} of the {tally(validation.rows)} patients"
    if shuffles.left_out and not validation.fixed:
        text += f"; it left out the {listing(shuffles.left_out)}"
    return [f"{text}."]


def subgroups(facts: Facts, cite: Citations) -> list[str]:
    if not facts.validations or not facts.patients.subgroups:
        return []
    return [
        "The final model's held-out AUC and mean risk were examined in subgroups by "
        f"{listing(facts.patients.subgroups)}. No model was adjusted to equalise its performance between them."
    ]


def centres(facts: Facts, cite: Citations) -> list[str]:
    if not facts.validations:
        return []
    if facts.validations[0].folds != "centre":
        return ["Validation was not by centre, so heterogeneity between centres was not estimated."]
    return [
        "The final model was scored in each centre that was left out. Where enough centres had enough patients, its "
        "performance was pooled by random effects (Paule-Mandel variance, Hartung-Knapp interval), with a prediction "
        "interval if there were three or more."
    ]
