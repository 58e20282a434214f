"""The one list of candidates. A new one is an estimator and an entry here; every table and export then has it."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

from ..cohort.data import Data
from ..errors import InputError
from ..models.comparators import LassoLogistic, RidgeLogistic
from ..models.cox import CoxRisk
from ..models.existing import ExistingRisk, PublishedEquation
from ..models.forest import FastForest
from ..models.meta import MetaClassifier
from ..models.regression import LogisticRisk
from ..study import Study
from .declared import Declared
from .recipes import PetilModel
from .targets import Sample

NO_PREDICTORS, OWN, DEFAULT, RIVAL, FOREST, ENSEMBLE = range(6)  # ranks, in the order that the rule prefers
MOST_TERMS_NAMED = 12
RELEVANCE = {"death": 0.003, "recurrence": 0.006}  # the cystectomy paper's limits on mutual information


def _nothing(estimator: Any) -> dict[str, Any]:
    return {}


def _equations(estimator: Any) -> dict[str, Any]:
    return {"equations": getattr(estimator, "equations_", None) or [estimator.equation_]}


@dataclass(frozen=True)
class Candidate:
    """A way to predict an outcome.

    ``build`` takes the training patients and gives an unfitted estimator, whose ``fit`` leaves a layer in
    ``model_``. A classifier serves a time-to-event outcome by being fitted at each horizon, weighted for censoring.
    """

    name: str
    label: str
    rank: int  # the rule prefers the lower
    build: Callable[[Sample], Any]
    how: str = ""  # for the methods text
    binary: bool = True  # whether it serves a binary outcome
    timed: bool = True  # and a time-to-event one
    uses_follow_up: bool = False  # it is fitted once, to years and status
    slow: bool = False  # too slow to refit in a permutation test, unless it is the final model
    details: Callable[[Any], dict[str, Any]] = _nothing  # what a chapter tells of each fit
    uses: tuple[str, ...] | None = None  # its columns, where they are not all the predictors
    flags_gaps: bool = False  # it is also told which predictors were missing
    declared: Declared | None = None

    @property
    def key(self) -> str | Declared:
        """All that decides its fit, without its label."""
        return self.declared or self.name


def _forest(train: Sample) -> FastForest:
    leaf = max(5, int(len(train.y) ** 0.5 / 2))  # a risk needs larger leaves than a class does
    return FastForest(train.protocol.trees, leaf, cut=None, random_state=train.seed)


def _meta(train: Sample) -> MetaClassifier:
    protocol = train.protocol
    return MetaClassifier(
        cv=protocol.inner_folds,
        relevance=RELEVANCE[train.targets[0].outcome],
        redundancy=protocol.redundancy,
        rank_by=protocol.rank_by,
        kernel_rows=protocol.kernel_rows,
        random_state=train.seed,
    )


CANDIDATES = [
    Candidate("prevalence", "prevalence only", NO_PREDICTORS, lambda train: RidgeLogistic("none"), details=_equations),
    Candidate(
        "single",
        "best single predictor",
        RIVAL,
        lambda train: RidgeLogistic("best"),
        how="chosen in each fold",
        details=lambda fitted: {"predictor": fitted.used_} | _equations(fitted),
    ),
    Candidate(
        "logistic",
        "penalised logistic regression",
        DEFAULT,
        lambda train: RidgeLogistic(flags=train.flags),
        how="linear splines; ridge penalties by marginal likelihood",
        details=_equations,
        flags_gaps=True,
    ),
    Candidate(
        "lasso",
        "lasso logistic regression",
        RIVAL,
        lambda train: LassoLogistic(train.flags),
        how="linear splines; penalty by corrected AIC",
        details=_equations,
        flags_gaps=True,
    ),
    Candidate(
        "cox",
        "penalised Cox regression",
        DEFAULT,
        lambda train: CoxRisk([target.years or 0 for target in train.targets], flags=train.flags),
        how="a model for each cause, if events compete; linear splines; ridge penalties by marginal likelihood",
        details=_equations,
        flags_gaps=True,
        binary=False,
        uses_follow_up=True,
    ),
    Candidate("forest", "random forest", FOREST, _forest),
    Candidate(
        "petil",
        "PETIL's SVM",
        ENSEMBLE,
        PetilModel,
        timed=False,
        details=lambda fitted: {"selected": fitted.selected_},
    ),
    Candidate(
        "meta",
        "meta-classifier",
        ENSEMBLE,
        _meta,
        binary=False,
        slow=True,
        details=lambda fitted: {"predictors": len(fitted.selected_), **fitted.triplet_},
    ),
]


Key = str | Declared | Candidate  # what a worker is sent, and the cache knows a candidate by


def baseline(predictor: str) -> Candidate:
    """A logistic model of one predictor that the study names under `baselines`."""
    return Candidate(
        f"only {predictor}",
        f"{predictor} alone",
        RIVAL,
        lambda train: RidgeLogistic(),
        details=_equations,
        uses=(predictor,),
    )


def own_model(model: Declared) -> Candidate:
    """One of the study's `models`, as it serves one outcome."""
    timed = model.outcomes != ("outcome",)

    def build(train: Sample) -> Any:
        horizons = [target.years for target in train.targets if target.years]
        if model.kind == "risk":
            return ExistingRisk([model.risks[target.years] for target in train.targets])
        if model.kind == "equation":
            survival = [model.survival[years] for years in horizons]
            return PublishedEquation(model.terms, model.coefficients, model.intercept, survival)
        if timed:
            return CoxRisk(horizons, model.terms, model.penalty)
        return LogisticRisk(model.terms, model.penalty)

    return Candidate(
        model.name,
        model.name,
        OWN,
        build,
        uses_follow_up=not model.is_fitted or timed,
        details=_equations if model.is_fitted else _nothing,
        uses=tuple(model.variables),
        declared=model,
    )


def from_key(key: Key) -> Candidate:
    """The candidate that ``Candidate.key`` stands for. A notebook's own candidate is its own key."""
    if isinstance(key, Candidate):
        return key
    if isinstance(key, Declared):
        return own_model(key)
    if key.startswith("only "):
        return baseline(key.removeprefix("only "))
    return next(candidate for candidate in CANDIDATES if candidate.name == key)


def is_reserved(name: str) -> bool:
    """Whether a name already means something in a report or its results."""
    return name.lower() in ("best", "default", *(each.name for each in CANDIDATES)) or name.startswith("only ")


def own_label(data: Data, model: Declared) -> str:
    """What a report calls one of the study's models."""
    if label := data.study.models[model.name].label:
        return label
    kinds = {
        "regression": "model",
        "score": "existing score",
        "risk": "existing risk",
        "equation": "published equation",
    }
    return f"{kinds[model.kind]} '{model.name}'"


def _how(data: Data, model: Declared) -> str:
    scores = data.cohort.values[[name for name in model.variables if name in data.scores]]
    if gaps := scores.isna().any(axis="columns").sum():
        return f"{_made_of(data, model)}; a typical value stands in for the {gaps:,} missing"
    return _made_of(data, model)


def _made_of(data: Data, model: Declared) -> str:
    if model.kind == "risk":
        return f"the recorded {', '.join(map(data.label, model.variables))}, not refitted"
    terms = ", ".join(term.in_full(data.label) for term in model.terms)
    if len(model.terms) > MOST_TERMS_NAMED:
        terms = f"{len(model.terms)} terms"
    if model.kind == "equation":
        return f"an equation in {terms}, not refitted"
    penalties = {"none": "", "ridge": "; ridge penalty by marginal likelihood", "lasso": "; lasso by corrected AIC"}
    kind = "logistic" if model.outcomes == ("outcome",) else "Cox"
    return f"{kind} regression on {terms}{penalties[model.penalty]}"


def built_in(timed: bool) -> list[Candidate]:
    """Those of the list that serve a kind of outcome. Over time Cox is the default, and `logistic` its rival."""
    if not timed:
        return [each for each in CANDIDATES if each.binary]
    return [replace(each, rank=RIVAL) if each.name == "logistic" else each for each in CANDIDATES if each.timed]


def candidates_for(data: Data, outcome: str, declared: list[Declared]) -> list[Candidate]:
    """The candidates that run for an outcome, in the rule's order of preference.

    The prevalence always runs, as the yardstick, and so do the study's baselines.
    """
    study = data.study
    serving = built_in(timed=outcome != "outcome")
    serving += [replace(own_model(each), label=own_label(data, each), how=_how(data, each)) for each in declared]
    usable = [name for name in study.baselines if name in data.predictors]
    baselines = [replace(baseline(name), label=f"{data.label(name)} alone") for name in usable]
    _refuse_bad_names(study, [each.name for each in baselines])
    asked = [each for each in serving if not study.compare or each.name in (*study.compare, "prevalence")]
    chosen = sorted(asked + baselines, key=lambda each: each.rank)

    names = [each.name for each in chosen]
    if len(chosen) == 1:
        offered = ", ".join(each.name for each in serving[1:])
        raise InputError(f"{study.path.name}: `compare` has no candidate for '{outcome}'. Add one of: {offered}.")
    final = study.final_for(outcome)
    if final and final not in names:
        raise InputError(
            f"{study.path.name}: `final` is '{final}', which does not run for '{outcome}'. Choose from "
            f"{', '.join(names)}, list it under `compare`, or name a model for each outcome, as in "
            f"`final: {{{outcome}: {names[-1]}}}`."
        )
    return chosen


def _refuse_bad_names(study: Study, baselines: list[str]) -> None:
    lower_case = [name.lower() for name in study.models]  # they name files, and some disks ignore case
    for name in study.models:
        if is_reserved(name) or lower_case.count(name.lower()) > 1:
            raise InputError(f"{study.path.name}: under `models`, the name '{name}' is taken. Choose another.")
    serving = [each.name for each in CANDIDATES if (each.binary and study.outcome) or (each.timed and study.endpoints)]
    serving += study.models
    for name in study.compare:
        if name not in (*serving, *baselines):
            raise InputError(
                f"{study.path.name}: under `compare`, '{name}' is not a candidate for this study's outcomes. "
                f"Choose from: {', '.join(serving)}."
            )
