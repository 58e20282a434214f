"""How many patients and events there were: in each cohort, and in each analysis."""

import numpy as np
import pandas as pd
from lifelines import KaplanMeierFitter

from ..analysis import Analysis
from ..cohort.data import Cohort, Data
from ..disclosure import rule
from ..stats.metrics import Truth
from ..validation.targets import Target
from .description import cut_follow_up, external_title
from .names import target_title
from .summaries import FEWEST_SUMMARISED
from .words import capital, fixed, share, span, tally


def outcomes_table(data: Data) -> tuple[pd.DataFrame, str]:
    """Each outcome in each cohort, with its follow-up."""
    cohorts = {"Development": data.cohort}
    for name, cohort in data.external.items():
        cohorts[external_title(name)] = cohort
    rows = []
    for outcome in data.study.outcomes:
        for name, cohort in cohorts.items():
            rows.append({"Outcome": capital(data.event_label(outcome)), "Cohort": name} | _tallies(cohort, outcome))
    caption = "The outcomes in each cohort. Percentages are of the patients for whom an outcome is recorded."
    if data.study.endpoints:
        caption += (
            " Patients were followed for different times, so a percentage of events is not a risk. Median follow-up is"
            " by the reverse Kaplan-Meier method."
        )
    return pd.DataFrame(rows), " ".join([caption, *cut_follow_up(data)])


def _tallies(cohort: Cohort, outcome: str) -> dict[str, str]:
    known = cohort.having(outcome)
    status = known.outcomes[outcome]
    cells = {"Recorded": tally(len(known)), "Not recorded": tally(len(cohort) - len(known))}
    if not len(known):
        return cells
    cells["With it"] = share(int((status == 1).sum()), len(known))
    cells["Without it"] = tally((status != 1).sum())
    if not rule().is_exact(len(known)) or not rule().is_exact((status == 1).sum()):
        cells["Without it"] = rule().roughly((status != 1).sum())
    if outcome != "outcome":
        cells["Median follow-up (years)"] = _median_follow_up(known.outcomes[f"{outcome}_years"], status)
    if (status == 2).any():
        cells["Of those without, a competing event"] = tally((status == 2).sum())
    return cells


def _median_follow_up(years: pd.Series, status: pd.Series) -> str:
    if len(years) < max(FEWEST_SUMMARISED, rule().least):
        return "too few"
    median = KaplanMeierFitter().fit(years, status == 0).median_survival_time_
    if np.isinf(median):
        return "not reached"
    return fixed(median, 1)


def analyses_table(analysis: Analysis) -> tuple[pd.DataFrame, str]:
    """The patients and events that each target's models learned from, and were scored on."""
    external = {name: analysis.external_scores(name) for name in analysis.data.external}
    rows = []
    for target in analysis.targets:
        parts = _parts(analysis, target)
        for name, scored in external.items():
            if target in scored:
                parts[f"Scoring in {name}"] = [scored[target].truth]
        title = target_title(analysis, target)
        for part, truths in parts.items():
            text = rule().roughly if len(truths) > 1 or "PETIL" in part else tally  # a fold is the rest of a total
            patients = span((len(truth.y) for truth in truths), text)
            events = span((int(truth.y.sum()) for truth in truths), text)
            rows.append((title, part, patients, events))
            title = ""
    caption = (
        "Patients and events in each analysis of prediction. Any tuning used the patients that a model was trained on."
    )
    if analysis.study.endpoints:
        caption += " Events are those by the horizon, and patients include those who were censored before it."
    return pd.DataFrame(rows, columns=["Outcome", "Analysis", "Patients", "Events"]), caption


def _parts(analysis: Analysis, target: Target) -> dict[str, list[Truth]]:
    truth = analysis.plans[target.outcome].sample.truth(target)
    comparison = analysis.comparison(target.outcome)
    parts = {
        "Training the saved models": [truth],
        "Training in each fold": [truth[fold.train] for fold in analysis.plans[target.outcome].folds],
        "Scoring when held out": [truth[comparison.scores[target].scored]],
    }
    if "petil" in comparison.models:
        parts["PETIL's single training set"] = [truth[analysis.split.train]]
        parts["PETIL's single test set"] = [truth[analysis.split.test]]
    return parts
