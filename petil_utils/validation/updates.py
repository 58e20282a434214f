"""Updating a finished model for another cohort, in ways that learn more and more from it (Steyerberg, 2019)."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ..models.cox import CoxRisk
from ..models.formula import Formula
from ..models.incidence import WithCalls
from ..models.layers import RISK, Chain, Rising
from ..models.regression import LogisticRisk
from ..models.term_layers import Segments
from ..models.use_layers import Recalibration
from ..stats.cox import Cox, RiskSets
from ..stats.firth import finite_fit
from ..stats.logistic import Logistic, fit_logistic
from ..stats.metrics import log_cumulative_hazard, log_odds
from .candidates import DEFAULT, Candidate, built_in
from .choice import Comparison
from .folds import Fold
from .refit import Fitted, Refit, fit_candidate, held_out_by
from .targets import Sample

UPDATES = {  # from the simplest
    "unchanged": "the model unchanged",
    "intercept": "a new intercept or baseline risk",
    "slope": "a new intercept or baseline risk, and slope",
    "refit": "all coefficients refitted",
}
MARGIN = 1  # standard errors by which a larger update must do better


class Original(NamedTuple):
    """A finished model, and the patients to update it on."""

    sample: Sample
    model: Fitted
    takes: tuple[str, ...]  # its columns
    penalised: bool
    unseen: tuple[str, ...] = ()  # what it knows and these patients could not teach a refit

    @property
    def updates(self) -> list[str]:
        """A refit would forget the effect of whatever is unseen, so it is then not offered."""
        return [name for name in UPDATES if name != "refit" or not self.unseen]


def fit_updates(original: Original, fold: Fold) -> Refit:
    """Every update, learned from a fold's training rows, with its predictions for the others."""
    train = original.sample.take(fold.train)
    models = {
        "unchanged": original.model,
        "intercept": recalibrated(original.model, train, new_slope=False),
        "slope": recalibrated(original.model, train, new_slope=True),
    }
    if "refit" in original.updates:
        models["refit"] = fit_candidate(refit_of(original), train)
    return Refit(fold, original.sample.X, None, models, held_out_by(models, original.sample, fold))


def recalibrated(model: Fitted, train: Sample, new_slope: bool) -> Fitted:
    """The model with a new intercept for each target. A new slope is that at the longest horizon, and serves all.

    A time to an event is recalibrated by a Cox model. A binary outcome takes a logistic one, and so do competing risks.
    """
    taken = np.array([model.targets.index(target) for target in train.targets])
    outputs = model.layer(train.inputs)
    on_hazards = train.years is not None and not np.any(train.y == 2)
    scale = log_cumulative_hazard if on_hazards else log_odds
    scores = scale(outputs[:, RISK::2][:, taken])

    slope = _slope(scores[:, -1], train, on_hazards) if new_slope else 1.0
    intercepts = [_intercept(slope * score, train, number, on_hazards) for number, score in enumerate(scores.T)]
    layer = Recalibration(taken, np.array(intercepts), slope, on_hazards)
    inputs, *rest = model.layer.layers
    calls = WithCalls(layer(outputs).mean(axis=0) + 1e-9)
    details = {target: {"recalibration": layer} for target in train.targets}
    return Fitted(Chain([inputs, Chain([*rest, layer, calls, Rising()])]), model.columns, train.targets, details)


def _slope(score: np.ndarray, train: Sample, on_hazards: bool) -> float:
    if score.std() < 1e-9:  # everyone has one risk
        return 1.0
    truth = train.truth(train.targets[-1])
    column = (score - score.mean())[:, None]
    if on_hazards:
        assert train.years is not None
        fit, _ = finite_fit(Cox.of(column, train.years, truth.y))
    else:
        fit, _ = finite_fit(Logistic.of(column, truth.y, truth.weight))
    return float(fit.coef[-1])


def _intercept(score: np.ndarray, train: Sample, target: int, on_hazards: bool) -> float:
    truth = train.truth(train.targets[target])
    centre = score.mean()
    if on_hazards:
        assert train.years is not None
        baseline = RiskSets(train.years, truth.y).baseline(np.exp(score - centre)).sum()
        return np.log(baseline) - centre
    (intercept,) = fit_logistic(np.ones((len(score), 1)), truth.y, truth.weight, offset=score - centre).coef
    return intercept - centre


def refit_of(original: Original) -> Candidate:
    """A specified regression keeps its terms and knots. Any other model gives way to the default regression."""
    timed = original.sample.years is not None
    default = next(each for each in built_in(timed) if each.rank == DEFAULT)
    candidate = replace(default, name="refit", uses=original.takes)
    formula = Formula.of(original.model.layer)
    if not formula or not keeps_its_terms(formula):
        return candidate

    terms = formula.main.terms
    penalty = "ridge" if original.penalised else "none"

    def build(train: Sample) -> CoxRisk | LogisticRisk:
        if timed:
            return CoxRisk([target.years or 0 for target in train.targets], terms, penalty)
        return LogisticRisk(terms, penalty)

    return replace(candidate, build=build, flags_gaps=False)


def keeps_its_terms(formula: Formula) -> bool:
    """Whether its terms were specified. The default regressions shape theirs from the patients."""
    shaped = any(isinstance(term, Segments) for term in formula.main.terms.terms)
    return not shaped and not len(formula.inputs.flagged)


def simplest_good_update(comparison: Comparison) -> str:
    """The first update whose scaled Brier score, as a mean over the horizons, is near the best."""
    scores = comparison.scores.values()
    briers = dict(zip(comparison.models, np.mean([each.scaled_briers for each in scores], axis=0)))
    best = max(briers, key=briers.__getitem__)
    return next(
        name
        for name in briers
        if briers[best] - briers[name] <= MARGIN * comparison.error("scaled_brier", best, name) + 1e-12
    )
