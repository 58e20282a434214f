"""Riley's minimum sample size, by the formula and the parameters that suit an outcome's final model."""

from typing import NamedTuple

import numpy as np

from ..analysis import Analysis
from ..stats.association import is_nominal
from ..stats.sample_size import riley_binary, riley_survival
from ..validation.candidates import Candidate
from ..validation.targets import Sample, Target
from .equation import equations_of
from .names import target_name
from .words import count, tally


class Size(NamedTuple):
    """What Riley's criteria ask for one target, and what there is."""

    target: str  # in words
    needed: int
    available: int
    parameters: int
    of_final_model: bool  # or else the parameters are those of a regression on all the candidate predictors
    formula: str  # 'binary' or 'survival'
    censored: int  # patients whom the binary formula does not count, since their outcome at the horizon is unknown

    @property
    def met(self) -> bool:
        return self.available >= self.needed


def size_for(analysis: Analysis, target: Target) -> Size:
    """A Cox model takes the survival formula. A model of a binary outcome, or of one horizon, takes the binary one."""
    comparison = analysis.comparison(target.outcome)
    final = analysis.candidates(target.outcome)[comparison.recommended]
    sample = analysis.plans[target.outcome].sample
    name = target_name(analysis, target)
    patients = len(sample.y)

    # A model that the rule chose has drawn on all the candidate predictors, and may have more coefficients still.
    parameters = analysis.parameters
    of_final_model = False
    own = _own_parameters(analysis, target.outcome, final)
    if own is not None and (comparison.fixed or own > parameters):
        parameters = own
        of_final_model = True

    if final.uses_follow_up and parameters:
        needed = _for_cox(sample, target, parameters, cut_at_last_horizon=final.declared is None)
        return Size(name, needed, patients, parameters, of_final_model, "survival", 0)
    truth = sample.truth(target)
    risk = float(np.average(truth.y, weights=truth.weight))
    known = int(np.count_nonzero(truth.weight))
    needed = max(riley_binary(parameters, risk).values())
    return Size(name, needed, known, parameters, of_final_model, "binary", patients - known)


def hardest_size(analysis: Analysis, outcome: str) -> Size:
    """Of an outcome's targets, the one that is furthest from having enough patients; of equals, the longest."""
    sizes = [size_for(analysis, target) for target in reversed(analysis.plans[outcome].targets)]
    return max(sizes, key=lambda size: size.needed / size.available)


def _own_parameters(analysis: Analysis, outcome: str, final: Candidate) -> int | None:
    """How many coefficients a model estimates. None if it draws on all the predictors in a way of its own."""
    if final.name == "prevalence":
        return 0
    if final.declared:
        if not final.declared.is_fitted:
            return 0
        return len(equations_of(analysis, outcome, final.name)[0].coef)
    if final.uses:
        X = analysis.plans[outcome].sample.X[list(final.uses)]
        return int(np.where(is_nominal(X), X.nunique() - 1, 1).sum())
    return None


def _for_cox(sample: Sample, target: Target, parameters: int, cut_at_last_horizon: bool) -> int:
    """The rate and the mean follow-up are of as much follow-up as the model is fitted to."""
    assert sample.years is not None and target.years is not None
    end = np.inf
    if cut_at_last_horizon:
        end = sample.targets[-1].years or np.inf
    years = np.minimum(sample.years, end)
    events = np.sum((sample.y == 1) & (sample.years <= end))
    return max(riley_survival(parameters, events / years.sum(), target.years, years.mean()).values())


def purpose(size: Size) -> str:
    """What the patients are needed for."""
    parameters = count(size.parameters, "parameter")
    if not size.parameters:
        return "to estimate the overall risk, since the final model fits no predictor's coefficient"
    if size.of_final_model:
        return f"to fit the final model's {parameters}"
    return f"to fit a regression on all the candidate predictors, with {parameters}"


def sentence(size: Size) -> str:
    """How many patients are needed, and whether there are so many."""
    who = "patients"
    if size.censored:
        who = "patients whose outcome by then is known"
    reading = "which is too few, so expect the results to change as more are added"
    if size.met:
        reading = "which meets them"
    return (
        f"For {size.target}, Riley's criteria ask for {size.needed:,} {who} {purpose(size)}. "
        f"There are {tally(size.available)}, {reading}."
    )


def horizons_caption(analysis: Analysis) -> str:
    """The caption of the table of horizons, whose last column is the patients needed."""
    sentences = ["The horizons."]
    for outcome in analysis.outcomes:
        if outcome not in analysis.study.endpoints:
            continue
        size = hardest_size(analysis, outcome)
        sentences.append(
            f"For {analysis.study.event_label(outcome)}, the patients needed are Riley's minimum {purpose(size)}, "
            f"by the {size.formula} formula."
        )
        if size.formula == "binary":
            sentences.append("It counts only those who were not censored earlier.")
    return " ".join(sentences)
