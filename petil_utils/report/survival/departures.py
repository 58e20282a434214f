"""Where a run departs from the cystectomy paper. A row is written only if the settings and data call for it."""

import pandas as pd

from ...analysis import Analysis
from ...cohort.events import COMPETING
from ...protocol import Protocol
from ..committee import is_of_one_predictor
from ..departures import Departure, as_table
from ..words import capital, count, listing
from .follow_up import FollowUp
from .groupings import NEVER_FREE, by_disease_status, known_later
from .sentences import name_of_test

CURVES_CAPTION = "Where this chapter departs from the cystectomy paper."
COMMITTEE_CAPTION = "Where the meta-classifier and its scoring depart from the cystectomy paper."
PUBLISHED_FOLDS = (10, 5)  # outer and inner


def of_curves(outcomes: list[FollowUp]) -> pd.DataFrame:
    """The departures of chapter 9."""
    tests = capital(
        listing(dict.fromkeys(f"{name_of_test(patients)} tests".replace("Gray", "Gray's") for patients in outcomes))
    )
    found = [
        Departure(
            "Intervals",
            "The main text names no method. Its printed limits are about symmetric on the log scale.",
            "Log-log intervals, which stay between 0 and 1.",
        ),
        Departure("Tests", "The main text names none.", f"{tests}, with Holm's adjustment between pairs of groups."),
        Departure(
            "Mean survival",
            "A mean and standard deviation, with no mention of censoring.",
            "The same for the observed times, which understate the time to the event if anyone is censored.",
        ),
    ]
    if contested := [patients.label for patients in outcomes if patients.competitor]:
        paper = "Only Kaplan-Meier curves of survival are drawn."
        here = f"Cumulative incidences are drawn for {listing(contested)}."
        found.append(Departure("Competing events", paper, here))
    if disease_status := by_disease_status(outcomes[0]):
        never_free = (disease_status.groups == NEVER_FREE).sum()
        paper = "Patients who were never free of disease are a group apart from those who recurred."
        here = (
            f"That group is those with a recurrence recorded at time zero: {count(never_free, 'patient')} here."
            " Every other analysis counts such an event as a recurrence."
        )
        found.append(Departure("Never disease-free", paper, here))
    return as_table(found)


def of_committee(analysis: Analysis, outcomes: list[str]) -> pd.DataFrame:
    """The departures of chapter 11, for the outcomes that have a meta-classifier."""
    found = [
        *_patients(analysis, outcomes),
        *_predictors(analysis, outcomes),
        *_models(analysis, outcomes),
        *_validation(analysis, outcomes),
    ]
    return as_table(found)


def _patients(analysis: Analysis, outcomes: list[str]) -> list[Departure]:
    plans = {outcome: analysis.plans[outcome] for outcome in outcomes}
    found = []
    if analysis.protocol.censoring == "weight":
        here = "Those who stayed are weighted to stand in for them."
        found.append(Departure("Censoring", "Patients who leave before a horizon are dropped.", here))
    for outcome, plan in plans.items():
        if not (plan.cohort.outcomes[outcome] == COMPETING).any():
            continue
        label = analysis.label(outcome)
        if (plan.sample.y == COMPETING).any():
            here = f"A patient who has one counts as never having {label}."
        else:
            here = f"A death without {label} counts as leaving the study."
        found.append(Departure(f"Competing events, for {label}", "They are not addressed.", here))
    return found


def _predictors(analysis: Analysis, outcomes: list[str]) -> list[Departure]:
    data = analysis.data
    found = []
    late = [name for name in known_later(data) if name in data.study.predictors]
    if late and not analysis.protocol.late_predictors:
        here = f"What is known only later is left out: {listing(map(data.label, late))}."
        found.append(Departure("Predictors", "Adjuvant therapy is a predictor.", here))
    if any(analysis.plans[outcome].sample.X.isna().any(axis=None) for outcome in outcomes):
        paper = "The main text does not say how missing predictors are handled."
        found.append(Departure("Missing values", paper, "MIDAS imputes them, learning from each training fold."))

    clusters = "Only predictors that share 70% of their information are merged."
    if analysis.protocol.redundancy == "published":
        clusters = "The clusters number 60 for every 73 predictors."
    filters = Departure(
        "Filters",
        "The 73 predictors form 60 clusters. The filters appear to be run once, on all patients.",
        f"{clusters} The filters are run in each training fold, with numbers cut at their quantiles, and always keep"
        " the most relevant predictor.",
    )
    return [*found, filters]


def _models(analysis: Analysis, outcomes: list[str]) -> list[Departure]:
    protocol = analysis.protocol
    tuning = (
        "This software's own implementations and grids. The number of neighbours is tuned too, and the bagged SVM"
        " takes the single SVM's settings."
    )
    if any(_is_sampled(analysis, outcome) for outcome in outcomes):
        tuning += f" The SVMs and the neighbour search learn from at most about {protocol.kernel_rows:,} patients."
    return [
        Departure(
            "Base models",
            "scikit-learn's, with the SVM, forest and two boosters tuned over grids that the main text does not give.",
            tuning,
        ),
        Departure(
            "Oversampling",
            "Patients of the rarer class are copied at random.",
            "A copy is added weight, in training folds only. Each model is then calibrated, and votes yes above the"
            " average risk.",
        ),
        Departure(
            "Mixtures and stacks",
            "The main text gives neither the size of a mixture nor how a stack reduces its inputs.",
            "Mixtures have three or five members, and stacks use one or three principal components.",
        ),
        _ranking(protocol),
    ]


def _is_sampled(analysis: Analysis, outcome: str) -> bool:
    """Whether any horizon has more patients with a known outcome than the kernel models take."""
    plan = analysis.plans[outcome]
    known = [(plan.sample.truth(target).weight > 0).sum() for target in plan.targets]
    return bool(max(known) > analysis.protocol.kernel_rows)


def _ranking(protocol: Protocol) -> Departure:
    return Departure(
        "Ranking",
        "Its Table 2 ranks the finished models by F1. It does not say by what measure the settings and the three"
        " voters are chosen, or whether that is done within the folds.",
        f"They are chosen by {protocol.rank_by.upper()}, on the inner folds of each training set. F1 plays no part in"
        " choosing the report's final model.",
    )


def _validation(analysis: Analysis, outcomes: list[str]) -> list[Departure]:
    protocol = analysis.protocol
    found = []
    paper = "Ten outer folds and five inner ones."
    outer = sorted({len(analysis.plans[outcome].folds) for outcome in outcomes})
    inner = f"up to {protocol.inner_folds} inner ones"
    if analysis.study.validate_by:
        found.append(Departure("Folds", paper, f"Outer folds of whole centres or periods, and {inner}."))
    elif protocol.outer_repeats > 1:
        rounds = count(protocol.outer_repeats, "round")
        found.append(Departure("Folds", paper, f"{rounds} of {protocol.outer_folds} outer folds, and {inner}."))
    elif (*outer, protocol.inner_folds) != PUBLISHED_FOLDS:
        found.append(Departure("Folds", paper, f"{listing(outer)} outer folds, and {inner}."))

    if any(is_of_one_predictor(model) for outcome in outcomes for model in analysis.candidates(outcome)):
        paper = "Logistic regressions on pT stage and on stage subgroup."
        cut = "at the study's threshold" if analysis.study.threshold else "above the average risk"
        here = (
            f"Penalised logistic regressions, without oversampling, that call a patient positive {cut}."
            " The predictor is one of the study's baselines, or the best in each fold."
        )
        found.append(Departure("Models of one predictor", paper, here))

    here = "The calls of all folds are pooled before each measure is taken."
    if protocol.rank_by == "f1":
        here = "The table ranked by F1 does the same. The table with intervals pools the calls of all folds first."
    found.append(Departure("Measures of the calls", "Its Table 2 gives means over the outer folds.", here))
    return found
