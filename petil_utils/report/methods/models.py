"""The methods on the candidates: what they were, and how each was built."""

from ...models.meta import STACK_ROWS
from ...validation.candidates import Candidate
from ..facts import Facts
from ..words import count, listing, tally
from .sources import Citations

SCALING = {"standard": "standardisation", "maxabs": "division by their largest absolute values"}
SEARCH_RULES = {
    "holdout": "the best held-out accuracy",
    "gap": "the smallest gap between training and held-out accuracy",
}
IN_REGRESSIONS = {
    "numeric": (
        "a number entered as a penalised linear spline with knots at its quantiles, or at its common values if it had "
        "nine or fewer, level beyond the outer ones"
    ),
    "ordinal": "an ordered category entered by the rank of its level, as a penalised linear spline",
    "nominal": "an unordered category had an indicator for each level",
    "binary": "a binary predictor was one indicator",
}
IN_THE_OTHERS = {
    "numeric": "a number entered as one column",
    "ordinal": "an ordered category entered by the rank of its level",
    "nominal": "an unordered category had an indicator for each level",
    "binary": "a binary predictor was one indicator",
}


def candidates(facts: Facts, cite: Citations) -> list[str]:
    outcomes_of: dict[str, list[str]] = {}
    for each in facts.validations:
        described = listing(map(_described, each.candidates), most=len(each.candidates))
        outcomes_of.setdefault(described, []).append(each.outcome)
    sentences = [
        f"For {listing(outcomes)}, the candidates were: {described}." for described, outcomes in outcomes_of.items()
    ]
    if facts.forest:
        sentences.append(
            f"The random forest had {facts.forest.n_estimators:,} trees, and was not tuned; its smallest leaf held "
            "half the square root of the number of training patients, and at least five."
        )
    timed = [candidate for each in facts.validations if each.timed for candidate in each.candidates]
    if any(candidate.name == "cox" for candidate in timed):
        sentences.append("Penalised Cox regression used follow-up as far as the last horizon.")
    if classifiers := dict.fromkeys(candidate.label for candidate in timed if not candidate.uses_follow_up):
        sentences.append(f"These were fitted separately to the outcome at each horizon: {listing(classifiers)}.")
    if any(each.timed and len(each.targets) > 1 for each in facts.validations):
        sentences.append("Their risks were kept from falling as the horizon lengthened.")
    return sentences


def _described(candidate: Candidate) -> str:
    if candidate.how:
        return f"{candidate.label} ({candidate.how})"
    return candidate.label


def coding(facts: Facts, cite: Citations) -> list[str]:
    everyone = {candidate.name: candidate for each in facts.validations for candidate in each.candidates}
    kinds = facts.patients.kinds
    sentences = []

    baselines = [each for each in everyone.values() if each.uses and not each.declared]
    if regressions := [*facts.ran("single", "logistic", "lasso", "cox"), *baselines]:
        sentences.append(
            f"For {listing(each.label for each in regressions)}: {_codings(IN_REGRESSIONS, kinds)}. Columns were "
            "scaled before they were penalised."
        )
    others = facts.ran("forest", "meta", "petil")
    if facts.petil and facts.petil.pipeline["encode"].func is not None:
        others = facts.ran("forest", "meta")
        sentences.append(
            "For PETIL's SVM, every predictor was one number, a category entering by its level's position."
        )
    if others:
        sentences.append(f"For {listing(each.label for each in others)}: {_codings(IN_THE_OTHERS, kinds)}.")
    if any(each.declared for each in everyone.values()):
        sentences.append(
            "For the study's own models, a number was linear unless it is stated to be a spline or a logarithm, and a "
            "category, ordered or not, had an indicator for each level but its reference unless declared linear."
        )
    return sentences


def _codings(wording: dict[str, str], kinds: set[str]) -> str:
    return "; ".join(text for kind, text in wording.items() if kind in kinds)


def petil(facts: Facts, cite: Citations) -> list[str]:
    if not facts.petil:
        return []
    pipeline = facts.petil.pipeline
    selector = pipeline["select"]
    svm = pipeline["svm"]
    search = svm.estimator_
    drawn = "fixed in advance" if facts.petil.fixed_split else "a stratified random split"
    margins = "training" if svm.cv is None else "held-out"
    sentences = [
        f"Besides being a candidate, the PETIL pipeline {cite('petil')} was fitted to a training set of "
        f"{facts.petil.trained_on:,} and tested on {tally(facts.petil.tested_on)} ({drawn}).",
        f"In each pair of predictors with an absolute correlation of {pipeline['collinearity'].threshold:g} or more, "
        "the one with less mutual information with the outcome was marked or, if that was unclear, the one in more "
        "pairs. Marked predictors were dropped, those in most pairs first, until no pair was whole.",
        f"The rest were ranked by random-forest importance ({selector.n_estimators} trees, "
        f"{len(selector.accuracy_)} folds) and added until the running maximum of held-out accuracy gained less than "
        f"{selector.min_gain:g}.",
        f"After {SCALING[pipeline['scale'].scaler]}, a radial-basis support vector machine was tuned over "
        f"{len(search.Cs_)} values of C and {len(search.gammas_)} of gamma by {search.n_splits_}-fold "
        f"cross-validation, taking {SEARCH_RULES[search.choice]}.",
        f"Its {margins} margins were calibrated by a rising sigmoid and cut at the highest Matthews correlation.",
    ]
    if selector.forest is not None:
        sentences.append("The forest was scikit-learn's, except in resampling, which used a faster implementation.")
    if facts.petil.sampled_to:
        sentences.append(f"Its SVM learned from a stratified sample of at most {facts.petil.sampled_to:,} patients.")
    return sentences


def meta(facts: Facts, cite: Citations) -> list[str]:
    built = facts.meta
    if not built:
        return []
    sentences = [
        f"The meta-classifier of Hasnain and colleagues {cite('hasnain')} is a vote of the best base model, mixture of "
        "experts and stack, built from a support vector machine, its bagged form, nearest neighbours, AdaBoost, a "
        "random forest and gradient boosting.",
        "It filtered the predictors by mutual information in the training patients, took logarithms of skewed numbers "
        "and scaled them all.",
        f"Its tuning and choice of voters, by {built.rank_by.upper()}, used up to {count(built.cv, 'inner fold')}.",
    ]
    if any(each.timed and each.rows > built.kernel_rows for each in facts.validations):
        sentences.append(
            f"Its kernel and neighbour models learned from a stratified sample of at most {built.kernel_rows:,} "
            "patients."
        )
    if any(each.timed and each.rows > STACK_ROWS for each in facts.validations):
        sentences.append(f"The stack's own support vector machine learned from at most {STACK_ROWS:,} patients.")
    return sentences


def imbalance(facts: Facts, cite: Citations) -> list[str]:
    if not facts.validations:
        return []
    if not facts.meta:
        return ["No model was fitted to resampled or reweighted classes in order to balance them."]
    return [
        "Following its paper, the meta-classifier oversampled the rarer class at random within its training rows. Its "
        "risks were then recalibrated, on out-of-fold scores and at the original prevalence. No other model balanced "
        "the classes."
    ]
