"""The methods on survival curves, and on odds and hazard ratios."""

from ..facts import Facts
from ..regression.gaps import MOST_HELPERS
from ..words import count, listing
from .sources import Citations


def survival(facts: Facts, cite: Citations) -> list[str]:
    sentences = []
    for outcome in facts.outcomes:
        if not outcome.timed:
            continue
        text = f"Time to {outcome.label} was described by Kaplan-Meier estimates"
        test = "log-rank tests"
        if outcome.competitor:
            text = f"The risk of {outcome.label} was described by its cumulative incidence"
            text += f", allowing for {outcome.competitor}"
            test = "Gray's tests"
        if outcome.compared_groups:
            text += f", and groups were compared by {test}"
        if outcome.compared_pairs:
            text += ", with Holm's adjustment for the pairs of groups within a variable"
        sentences.append(f"{text}.")
        if outcome.landmark:
            sentences.append(
                "Groups that are known only later were compared in the patients still followed at "
                f"{count(outcome.landmark, 'year')}."
            )
    return sentences


def ratios(facts: Facts, cite: Citations) -> list[str]:
    fits = facts.ratios
    sentences = []
    if fits.logistic:
        sentences.append("Odds ratios came from logistic regression.")
    if fits.cox:
        each_cause = ", with a model for each cause where events competed" if fits.by_cause else ""
        sentences.append(
            f"Hazard ratios came from Cox regression with Efron's ties{each_cause}, and proportional hazards were "
            "checked by score tests against Kaplan-Meier time."
        )
    if fits.landmark:
        sentences.append(f"A model with a predictor known only later started at {count(fits.landmark, 'year')}.")
    if fits.categories:
        sentences.append(
            "A category, ordered or not, had an indicator for each level but its reference, unless its term is stated "
            "to be linear."
        )
    if fits.splines:
        sentences.append("Splines were restricted cubic ones.")
    if fits.linearity_tested:
        sentences.append("Linear terms were tested against restricted cubic splines where the data allowed.")
    if fits.logistic or fits.cox:
        sentences.append("Each fit was checked for separation, for which the remedy was Firth's correction.")
    for label, (times, timed) in fits.imputations.items():
        outcome = f"the event and the cumulative hazard {cite('white')}" if timed else "the outcome"
        sentences.append(
            f"For the ratios of {label}, missing values were imputed {times} times by chained equations and predictive "
            f"mean matching, using {outcome}, the models' variables and any other predictors that best told of "
            f"the gaps (at most {MOST_HELPERS}), and pooled by Rubin's rules with Barnard and Rubin's degrees of "
            "freedom."
        )
    for smaller, larger, tested, scored in fits.extensions:
        ways = []
        if tested:
            ways.append("by a test of its new terms")
        if scored:
            at = "the smaller one's quartiles of risk"
            if facts.thresholds:
                at = listing(f"{each:g}" for each in facts.thresholds)
            ways.append(f"by paired differences in AUC, Brier score and net benefit at {at}")
        if ways:
            sentences.append(f"The {larger} was compared with the {smaller}, which it extends, {' and '.join(ways)}.")
    return sentences
