"""The estimators behind the candidates, for a notebook to show, try and change."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone

from ..analysis import Analysis
from ..models.cox import CoxRisk
from ..models.meta import MetaClassifier
from ..stats.metrics import auc
from ..study import derive_seed
from ..validation.candidates import ENSEMBLE, Candidate
from ..validation.refit import Fitted, Refit, fit_candidate
from ..validation.targets import Sample, Target
from ..work import digest
from .evaluation import FEWEST_EACH
from .names import target_name
from .words import count, figures, fixed, listing

SET_IN_EACH_FOLD = ("flags", "random_state")
TRIAL_FOLDS = 5


@dataclass(frozen=True)
class _Copies:
    """Builds copies of one estimator, each with what depends on its training patients."""

    estimator: Any

    def __call__(self, train: Sample) -> Any:
        copy = clone(self.estimator)
        settings = copy.get_params(deep=False)
        if "flags" in settings:
            copy.set_params(flags=train.flags)
        if "random_state" in settings and settings["random_state"] is None:
            copy.set_params(random_state=train.seed)
        return copy


class _Edited(Candidate):
    """A candidate that is no longer the one of its name, so the cache must know it by its estimator."""

    @property
    def key(self) -> Any:
        return self


def _members(fitted: MetaClassifier) -> dict[str, Any]:
    return {"predictors": len(fitted.selected_), **fitted.triplet_}


def _itself(fitted: Any) -> dict[str, Any]:
    return {"estimator": fitted}


def _is_in_use(analysis: Analysis, outcome: str, classifier: MetaClassifier) -> bool:
    sample = analysis.plans[outcome].sample
    in_use = analysis.candidates(outcome)["meta"].build(sample)
    return digest(_Copies(classifier)(sample)) == digest(in_use)


def with_committees(analysis: Analysis, classifiers: dict[str, MetaClassifier]) -> Analysis:
    """The analysis in which these classifiers, by outcome, are the candidate `meta`.

    If they are so already, it is the same analysis, and shares its fits with the other notebooks.
    """
    if all(_is_in_use(analysis, outcome, each) for outcome, each in classifiers.items()):
        return analysis
    changed = Analysis(analysis.data, analysis.work)
    for outcome, classifier in classifiers.items():
        if _is_in_use(changed, outcome, classifier):
            continue
        usual = changed.candidates(outcome)["meta"]
        edited = replace(_Edited(**vars(usual)), build=_Copies(clone(classifier)), details=_members)
        plan = changed.plans[outcome]
        plan.candidates = [edited if each is usual else each for each in plan.candidates]
    return changed


def edits(analysis: Analysis) -> list[str]:
    """A caution for each outcome whose meta-classifier is not the one that the study's settings give."""
    return [
        f"The meta-classifier for {analysis.study.event_label(outcome)} was edited here. The other chapters, the"
        " account of the methods and the saved model still follow the study's settings."
        for outcome in analysis.outcomes
        if isinstance(analysis.candidates(outcome).get("meta"), _Edited)
    ]


def as_code(estimator: Any) -> str:
    """The call that makes an estimator, less what each fold sets for itself."""
    if not hasattr(estimator, "get_params"):
        return f"{type(estimator).__name__}(...)"
    arguments = []
    for name, value in estimator.get_params(deep=False).items():
        if name in SET_IN_EACH_FOLD:
            continue
        if name == "terms" and value is not None:
            arguments.append(f"{name}=...")
        else:
            arguments.append(f"{name}={value!r}")
    return f"{type(estimator).__name__}({', '.join(arguments)})"


def behind(analysis: Analysis, outcome: str) -> dict[str, Any]:
    """Each candidate's unfitted estimator, as it would be built for all of an outcome's patients."""
    sample = analysis.plans[outcome].sample
    return {name: each.build(sample) for name, each in analysis.candidates(outcome).items()}


def _as_in(refit: Refit, sample: Sample, target: Target) -> Sample:
    """All patients, with one fold's imputation and seed, and with one target."""
    seed = derive_seed(sample.seed, refit.fold.name)
    return replace(sample.imputed(refit.completed), targets=(target,), seed=seed)


def _fit_alone(train: Sample, estimator: Any) -> Fitted:
    alone = Candidate(
        "alone",
        "alone",
        ENSEMBLE,
        _Copies(estimator),
        uses_follow_up=isinstance(estimator, CoxRisk),
        flags_gaps="flags" in estimator.get_params(deep=False),
        details=_itself,
    )
    return fit_candidate(alone, train)


def fit_to_everyone(analysis: Analysis, target: Target, estimator: Any) -> Any:
    """A copy of an estimator, fitted for one target with the final model's imputation, weights and seed."""
    sample = _as_in(analysis.final(target.outcome), analysis.plans[target.outcome].sample, target)
    return analysis.work.once(_fit_alone, sample, estimator).details[target]["estimator"]


def _aucs_in_fold(analysis: Analysis, target: Target, estimator: Any, refit: Refit) -> tuple[float, float]:
    sample = _as_in(refit, analysis.plans[target.outcome].sample, target)
    fitted = analysis.work.once(_fit_alone, sample.take(refit.fold.train), estimator)
    risk = fitted.predict(sample.inputs)[target].risk
    truth = sample.truth(target)

    def auc_among(rows: np.ndarray) -> float:
        known = rows[truth.weight[rows] > 0]
        if np.bincount(truth.y[known].astype(int), minlength=2).min() < FEWEST_EACH:
            return np.nan
        return float(auc(truth.y[known], risk[known], truth.weight[known]))

    return auc_among(refit.fold.train), auc_among(refit.fold.test)


def trial_aucs(analysis: Analysis, target: Target, estimator: Any) -> pd.Series:
    """An estimator's `apparent` and `held_out` AUC, as means over those of the first few folds that can be scored."""
    refits = analysis.refits(target.outcome)[:TRIAL_FOLDS]
    aucs = [_aucs_in_fold(analysis, target, estimator, refit) for refit in refits]
    return pd.DataFrame(aucs, columns=["apparent", "held_out"]).mean()


def optimism(analysis: Analysis, target: Target, estimator: Any, aucs: pd.Series) -> str:
    """The two AUCs of ``trial_aucs``, side by side."""
    apparent, held_out = (fixed(each, 3) for each in aucs)
    return (
        f"{type(estimator).__name__}, for {target_name(analysis, target)}: the AUC is {apparent} in the patients that"
        f" it learned from, and {held_out} in those held out."
    )


def kept(analysis: Analysis, target: Target, selected: list[str]) -> str:
    """The predictors that passed a meta-classifier's filters."""
    names = listing(map(analysis.label, selected))
    return f"For {target_name(analysis, target)}, the filters kept {count(len(selected), 'predictor')}: {names}."


def tuned(settings: dict[str, dict[str, Any]]) -> str:
    """The settings at which each base model did best."""
    models = []
    for model, own in settings.items():
        values = ", ".join(f"{name} = {figures(value)}" for name, value in own.items())
        models.append(f"{model} ({values})")
    return f"The inner folds chose these settings: {listing(models)}."


def voters(triplet: dict[str, str]) -> str:
    """A meta-classifier's three members."""
    return f"The voters are {triplet['base']}; the mixture of {triplet['mixture']}; and the stack, {triplet['stack']}."
