"""From a study's patients to what will be fitted for each outcome: its sample, targets, folds and candidates."""

from dataclasses import dataclass, replace

import numpy as np

from ..cohort.data import Cohort, Data
from ..errors import InputError, Problems
from ..stats.censoring import why_not_estimable
from .candidates import Candidate, candidates_for
from .declared import Declared, declared_models
from .folds import Fold, centre_folds, period_folds, repeated_folds
from .identified import refuse_redundant_cox_terms, refuse_unidentified
from .targets import Sample, Target

FEWEST_TO_TRAIN = 4  # patients on each side of a target, in every training set
OWN_SETTINGS = {
    "forest": {"trees"},
    "petil": {"trees", "selection_folds", "splits"},
    "meta": {"inner_folds", "kernel_rows"},
}


@dataclass(repr=False)
class Plan:
    """Everything about one outcome that is settled before any model is fitted."""

    cohort: Cohort  # the patients for whom it is known
    sample: Sample  # whose targets are those that can be estimated
    obstacles: dict[Target, str]  # why each of the others cannot
    repeats: list[list[Fold]]
    blocks: bool  # whether the folds are centres or periods
    candidates: list[Candidate]
    final: str | None  # fixed in advance
    declared: list[Declared]  # the study's own models of this outcome, whether or not they are compared

    @property
    def targets(self) -> tuple[Target, ...]:
        return self.sample.targets

    @property
    def folds(self) -> list[Fold]:
        return [fold for repeat in self.repeats for fold in repeat]


def make_plans(data: Data) -> dict[str, Plan]:
    """A plan for each of the study's outcomes."""
    problems = Problems()
    declared = declared_models(data)
    plans = {}
    for outcome in data.study.outcomes:
        with problems.noted():
            own = [replace(each, outcomes=(outcome,)) for each in declared if outcome in each.outcomes]
            plans[outcome] = _plan(data, outcome, own)
    with problems.noted():
        refuse_redundant_cox_terms(data)
    problems.stop_if_any()
    return plans


def lowered_in_use(data: Data, plans: dict[str, Plan]) -> dict[str, tuple[int, int]]:
    """Of the settings that the cohort's size lowered, as (from, to), those that some step of these plans reads."""
    used = {setting for plan in plans.values() for setting in _settings_read(plan)}
    has_gaps = data.cohort.values[list(data.study.predictors)].isna().any(axis=None)
    if has_gaps and not data.protocol.imputations:
        used.add("most_imputations")
    if "permutations" in data.study.protocol.model_fields_set:
        used.discard("outer_permutations")  # it follows the study's own number, whatever the size
    return {setting: change for setting, change in data.lowered.items() if setting in used}


def _settings_read(plan: Plan) -> set[str]:
    """Of those that size can lower."""
    if not plan.targets:
        return set()
    settings = {"epochs", "bootstraps"}  # a final model always has an imputer, for new patients
    shuffles, folds = "permutations", "repeats"
    if plan.sample.years is not None:
        shuffles, folds = "outer_permutations", "outer_folds"
    settings.add(shuffles)
    if not plan.blocks:
        settings.add(folds)
    for candidate in plan.candidates:
        settings |= OWN_SETTINGS.get(candidate.name, set())
    return settings


def sample_of(cohort: Cohort, outcome: str, data: Data) -> Sample:
    """Patients who all have an outcome, with every target that the study asks for."""
    status = cohort.outcomes[outcome].to_numpy().astype(int)
    sample = Sample(cohort.values[data.predictors], status, cohort.groups, data.protocol, data.study.seed)
    if data.scores:
        sample = replace(sample, recorded=cohort.values.reindex(columns=[*data.predictors, *data.scores]))
    if outcome not in data.study.endpoints:
        return sample
    if not data.protocol.competing_death and not data.study.endpoints[outcome].competing:
        status = np.where(status == 1, 1, 0)
    targets = tuple(Target(outcome, years) for years in data.study.horizons)
    return replace(sample, y=status, years=cohort.outcomes[f"{outcome}_years"].to_numpy(), targets=targets)


def why_not_scorable(sample: Sample, target: Target) -> str | None:
    """What stands in the way of scoring risks in these patients, if anything does."""
    if not len(sample.y):
        return "no recorded outcome"
    if sample.years is None or target.years is None:
        return None
    return why_not_estimable(sample.years, sample.y, target.years)


def _plan(data: Data, outcome: str, declared: list[Declared]) -> Plan:
    study = data.study
    cohort = data.cohort.having(outcome)
    sample = sample_of(cohort, outcome, data)
    by = study.validate_by
    if not by:
        repeats = repeated_folds(sample)
    elif by.centre:
        repeats = [centre_folds(cohort.private["block"], sample.patients)]
    else:
        repeats = [period_folds(cohort.private["block"], sample.patients, data.protocol.folds)]

    folds = [fold for repeat in repeats for fold in repeat]
    reasons = {target: why_not_scorable(sample, target) for target in sample.targets}
    possible = [target for target, reason in reasons.items() if not reason]
    if by or sample.years is not None:
        reasons |= {target: why_folds_fail(sample, target, folds, bool(by)) for target in possible}
    if by and possible and all(reasons.values()):
        blocks = "later periods" if by.time else "centres"
        raise InputError(
            f"`validate_by` needs two {blocks} that each hold patients with and without {study.event_label(outcome)}, "
            f"and {FEWEST_TO_TRAIN} of each in every training set. Merge them, or remove `validate_by`."
        )

    obstacles = {target: reason for target, reason in reasons.items() if reason}
    sample = replace(sample, targets=tuple(target for target in sample.targets if target not in obstacles))
    refuse_unidentified(data, declared, sample, outcome)
    candidates = candidates_for(data, outcome, declared)
    return Plan(cohort, sample, obstacles, repeats, bool(by), candidates, study.final_for(outcome), declared)


def why_folds_fail(sample: Sample, target: Target, folds: list[Fold], blocks: bool) -> str | None:
    """What stands in the way of learning a target in these folds, if anything does."""
    truth = sample.truth(target)
    if blocks and sum(truth.subgroup(fold.test).both_classes for fold in folds) < 2:
        return "too few centres or periods with patients on both sides of the outcome"
    for fold in folds:
        train = truth.subgroup(fold.train)
        sides = [train.groups[(train.weight > 0) & (train.y == side)] for side in (0, 1)]
        if min(np.count_nonzero(np.bincount(patients)) for patients in sides) < FEWEST_TO_TRAIN:
            return "too few patients on one side of the outcome in a training fold"
    return None
