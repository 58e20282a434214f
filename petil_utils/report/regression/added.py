"""What a model adds to the one that it extends."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from ...analysis import Analysis
from ...stats.gains import Gain, Pair
from ...stats.rubin import ChiSquared
from ...validation.candidates import own_label
from ...validation.declared import Declared
from ...validation.targets import Target
from ..evaluation import FEWEST_EACH
from ..names import scheme, target_title
from ..words import capital, count, difference, fixed, listing, p_equals
from .fitted import Regression
from .specification import Model

HELD_OUT = "Held-out patients"


class Extension(NamedTuple):
    """Two of the study's models of one outcome, of which the second extends the first."""

    outcome: str
    smaller: Declared
    larger: Declared


class Gains(NamedTuple):
    """For one target, in held-out patients or, if ``cohort`` names one, in an external cohort."""

    target: Target
    cohort: str | None
    auc: Gain
    brier: Gain
    net_benefit: dict[float, Gain]


def extensions(analysis: Analysis) -> list[Extension]:
    found = []
    for outcome, plan in analysis.plans.items():
        by_name = {each.name: each for each in plan.declared}
        found += [Extension(outcome, by_name[each.extends], each) for each in plan.declared if each.extends]
    return found


def nested_fits(extension: Extension, fits: dict[Model, Regression]) -> list[tuple[Regression, Regression]]:
    """The smaller and the larger model's fits for each kind of event, where both were fitted to the same patients."""
    own = {
        (model.name, model.response): fit for model, fit in fits.items() if model.response.outcome == extension.outcome
    }
    found = []
    for (name, response), larger in own.items():
        smaller = own.get((extension.smaller.name, response))
        if name == extension.larger.name and smaller and np.array_equal(smaller.rows, larger.rows):
            found.append((smaller, larger))
    return found


def new_coefficients(smaller: Regression, larger: Regression) -> np.ndarray:
    """The contrasts that pick out what only the larger model has: new terms, and the cubic parts of new splines."""
    inherited = {each.term.variables: each.shape for each in smaller.coded}
    wanted = []
    for each in larger.coded:
        is_new = np.ones(each.shape, bool)
        if each.term.variables in inherited:
            is_new[tuple(map(slice, inherited[each.term.variables]))] = False
        wanted += is_new.ravel().tolist()
    return larger.selector(wanted)


def pairs(analysis: Analysis, extension: Extension) -> dict[tuple[Target, str | None], Pair]:
    """Wherever both models were scored on patients that they had not seen."""
    names = extension.smaller.name, extension.larger.name
    if extension.outcome not in analysis.outcomes or not set(names) <= set(analysis.candidates(extension.outcome)):
        return {}
    found: dict[tuple[Target, str | None], Pair] = {}
    external = {cohort: analysis.external_scores(cohort) for cohort in analysis.data.external}
    for target, scores in analysis.comparison(extension.outcome).scores.items():
        found[target, None] = scores.pair(*names)
        for cohort, targets in external.items():
            scored = targets.get(target)
            if scored and scored.truth.fewer_class >= FEWEST_EACH and set(names) <= set(scored.predictions):
                found[target, cohort] = Pair(scored.truth, *(scored.predictions[name].risk for name in names))
    return found


def thresholds(analysis: Analysis, extension: Extension, target: Target) -> list[float]:
    """The study's, or else the quartiles of the smaller model's held-out risks, rounded."""
    if analysis.study.threshold:
        return analysis.study.threshold
    risk = analysis.comparison(target.outcome).scores[target].risk(extension.smaller.name)
    return np.unique(np.quantile(risk, [0.25, 0.5, 0.75]).round(2).clip(0.01, 0.99)).tolist()


def title(analysis: Analysis, extension: Extension) -> str:
    smaller, larger = (own_label(analysis.data, each) for each in extension[1:])
    return f"{capital(larger)} against {smaller}: {analysis.study.event_label(extension.outcome)}"


def test_sentence(larger: Regression, smaller: Regression, name: str, test: ChiSquared) -> str:
    before = [(term.variables, term.form) for term in smaller.model.terms]
    new = [term for term in larger.model.terms if (term.variables, term.form) not in before]
    additions = [term.text(larger.model.data.label) for term in new]
    pooled = f", pooled over {larger.imputations} imputations," if larger.imputations > 1 else ""
    return (
        f"For {larger.model.response.label}, the {name} for adding {listing(additions)}{pooled} gives a chi-squared "
        f"of {fixed(test.chi2, 3)} on {count(test.df, 'degree')} of freedom ({p_equals(test.p)})."
    )


def omissions(analysis: Analysis, extension: Extension, tested: bool, scored: bool) -> list[str]:
    """Why there is no test, or no held-out differences."""
    sentences = []
    if not (extension.smaller.has_tables and extension.larger.has_tables):
        sentences.append("A likelihood-ratio test does not hold under a penalty, so none is given.")
    elif not tested:
        sentences.append("The two models could not be fitted to the same patients, so there is no test.")
    if not scored and extension.outcome in analysis.outcomes:
        sentences.append("For held-out differences, list both models under 'compare'.")
    return sentences


def gains_table(analysis: Analysis, extension: Extension, gains: list[Gains]) -> tuple[pd.DataFrame, str]:
    rows = []
    for each in gains:
        measures = {"AUC": each.auc, "Brier score": each.brier}
        measures |= {f"Net benefit at {threshold:g}": gain for threshold, gain in each.net_benefit.items()}
        where = [target_title(analysis, each.target), each.cohort or HELD_OUT]
        for measure, gain in measures.items():
            change = difference(gain.after, gain.before, gain.difference, 4)
            rows.append((*where, measure, fixed(gain.before, 4), fixed(gain.after, 4), change))
            where = ["", ""]
    smaller, larger = (own_label(analysis.data, each) for each in extension[1:])
    columns = ["Outcome", "Patients", "Measure", f"Without: {smaller}", f"With: {larger}", "Difference (95% CI)"]
    caption = (
        f"What the {larger} adds to the {smaller}, with paired intervals. Held-out patients are those of "
        f"{scheme(analysis, extension.outcome)}. A lower Brier score is better, and so is a higher AUC or net benefit."
    )
    scores = [name for name in extension.smaller.variables if name in analysis.data.scores]
    if gaps := analysis.plans[extension.outcome].cohort.values[scores].isna().any(axis="columns").sum():
        caption += (
            f" A typical value stands in for the score in {count(gaps, 'patient')}, which may flatter what is added."
        )
    if not analysis.study.threshold:
        caption += " The study states no threshold, so these are the quartiles of the smaller model's risks."
    return pd.DataFrame(rows, columns=columns), caption
