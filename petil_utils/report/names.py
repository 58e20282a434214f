"""What a report calls its models, targets and folds, and the colour that each model keeps throughout."""

from ..analysis import Analysis
from ..appraisal import Appraisal
from ..cohort.data import Cohort
from ..validation.candidates import CANDIDATES
from ..validation.folds import Fold
from ..validation.targets import Target
from .words import capital, count, tally

COLOURS = ["#555555", "#56b4e9", "#0173b2", "#332288", "#029e73", "#999933", "#cc78bc", "#882255"]
SPARE_COLOURS = ["#44aa99", "#aa4499", "#661100", "#111111"]  # for baselines, and a user's own candidates


def model_name(analysis: Appraisal, model: str) -> str:
    """As in 'penalised Cox regression'."""
    return analysis.model_labels[model]


def model_title(analysis: Appraisal, model: str) -> str:
    """As in 'Penalised Cox regression'."""
    return capital(model_name(analysis, model))


def colour(analysis: Appraisal, model: str) -> str:
    listed = dict(zip((each.name for each in CANDIDATES), COLOURS))
    others = [name for name in analysis.model_labels if name not in listed]
    return listed.get(model) or SPARE_COLOURS[others.index(model) % len(SPARE_COLOURS)]


def target_name(analysis: Appraisal, target: Target) -> str:
    """As in 'death by 5 years'."""
    label = analysis.study.event_label(target.outcome)
    if target.years is None:
        return label
    return f"{label} by {count(target.years, 'year')}"


def target_title(analysis: Appraisal, target: Target) -> str:
    return capital(target_name(analysis, target))


def headcount(cohort: Cohort) -> str:
    """As in '106 patients', or '120 rows from 106 patients' where some are there twice."""
    if cohort.groups is None:
        return count(len(cohort), "patient")
    return f"{tally(len(cohort))} rows from {count(len(set(cohort.groups)), 'patient')}"


def scheme(analysis: Analysis, outcome: str) -> str:
    """How an outcome's patients were held out."""
    by = analysis.study.validate_by
    repeats = analysis.plans[outcome].repeats
    folds = len(repeats[0])
    if by and by.centre:
        return f"validation by centre ({count(folds, 'fold')}, each leaving whole centres out)"
    if by:
        return f"validation by time ({count(folds, 'period')}, each predicted from earlier patients)"
    return random_scheme(repeats)


def random_scheme(repeats: list[list[Fold]]) -> str:
    name = f"{len(repeats[0])}-fold cross-validation"
    return f"{len(repeats)} rounds of {name}" if len(repeats) > 1 else name
