"""The one list of candidates. A new one is an estimator and an entry here; every table and export then has it."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

from ..errors import InputError
from ..models.comparators import RidgeLogistic
from ..models.cox import CoxRisk
from ..models.forest import FastForest
from ..models.lasso import LassoLogistic
from ..models.meta import MetaClassifier
from ..study import Study
from .recipes import PetilModel
from .targets import Sample

NO_PREDICTORS, REGRESSION, FOREST, ENSEMBLE = range(4)  # ranks of simplicity
RELEVANCE = {"death": 0.003, "recurrence": 0.006}  # the cystectomy paper's limits on mutual information


@dataclass(frozen=True)
class Candidate:
    """A way to predict an outcome.

    ``build`` takes the training patients and gives an unfitted estimator, whose ``fit`` leaves a layer in
    ``model_``. A classifier serves a time-to-event outcome by being fitted at each horizon, weighted for censoring.
    """

    name: str
    label: str
    rank: int  # of simplicity: the rule prefers the lower
    build: Callable[[Sample], Any]
    how: str = ""  # for the methods text
    binary: bool = True  # whether it serves a binary outcome
    timed: bool = True  # and a time-to-event one
    uses_follow_up: bool = False  # it is fitted once, to years and status
    slow: bool = False  # too slow to refit in a permutation test, unless it is the final model
    details: Callable[[Any], dict[str, Any]] = lambda estimator: {}  # what a chapter tells of each fit


def _forest(train: Sample) -> FastForest:
    leaf = max(5, len(train.y) // 200)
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
    Candidate("prevalence", "prevalence only", NO_PREDICTORS, lambda train: RidgeLogistic("none")),
    Candidate(
        "single",
        "best single predictor",
        REGRESSION,
        lambda train: RidgeLogistic("best"),
        how="chosen in each fold",
        details=lambda fitted: {"predictor": fitted.feature_names_in_[fitted.design_.source[0]]},
    ),
    Candidate(
        "logistic",
        "penalised logistic regression",
        REGRESSION,
        lambda train: RidgeLogistic(),
        how="ridge penalty by marginal likelihood; skewed predictors logged",
    ),
    Candidate(
        "lasso",
        "lasso logistic regression",
        REGRESSION,
        lambda train: LassoLogistic(),
        how="penalty by corrected AIC; skewed predictors logged",
    ),
    Candidate(
        "cox",
        "penalised Cox regression",
        REGRESSION,
        lambda train: CoxRisk([target.years or 0 for target in train.targets]),
        how="one model for each cause; ridge penalty by marginal likelihood; skewed predictors logged",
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


def baseline(predictor: str) -> Candidate:
    """A logistic model of one predictor that the study names under `baselines`."""
    return Candidate(
        f"only {predictor}",
        f"{predictor} alone",
        REGRESSION,
        lambda train: RidgeLogistic(train.X.columns.get_loc(predictor)),
    )


def by_name(name: str) -> Candidate:
    """A candidate of the list, or a baseline. Workers and the cache know them by name."""
    if name.startswith("only "):
        return baseline(name.removeprefix("only "))
    return next(candidate for candidate in CANDIDATES if candidate.name == name)


def candidates_for(study: Study, outcome: str, labels: dict[str, str]) -> list[Candidate]:
    """The candidates that run for an outcome, simplest first. ``labels`` has each predictor that models may use.

    The prevalence always runs, as the yardstick, and so do the study's baselines.
    """
    serving = [each for each in CANDIDATES if (each.binary if outcome == "outcome" else each.timed)]
    baselines = [replace(baseline(name), label=f"{labels[name]} alone") for name in study.baselines if name in labels]
    _refuse_unknown(study, [each.name for each in baselines])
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


def _refuse_unknown(study: Study, baselines: list[str]) -> None:
    serving = [each.name for each in CANDIDATES if (each.binary and study.outcome) or (each.timed and study.endpoints)]
    for name in study.compare:
        if name not in (*serving, *baselines):
            raise InputError(
                f"{study.path.name}: under `compare`, '{name}' is not a candidate for this study's outcomes. "
                f"Choose from: {', '.join(serving)}."
            )
