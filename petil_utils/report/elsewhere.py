"""A model in other patients: how they differ from its own, how its performance held, and whether they are enough."""

from typing import Any

import numpy as np
import pandas as pd

from ..analysis import Analysis
from ..appraisal import Appraisal, Scored
from ..carried import Carried
from ..disclosure import WITHHELD, rule
from ..models.records import Origin, Record
from ..models.use_layers import UsualValues
from ..stats.sample_size import VALIDATION_EVENTS, VALIDATION_WIDTHS, patients_for_width
from ..travel import how_read as how_table_was_read
from ..validation.targets import Target
from . import decisions
from .comparisons import Evidence
from .evaluation import METRICS, metric_text
from .final.saving import origin_of, record_of
from .meanings import whom_it_is_for
from .names import model_name, target_name, target_title
from .results import record_target
from .show import record
from .summaries import decimals_for, side_by_side, summarise, titled
from .words import capital, count, fixed, listing, tally

COMPARED = ("auc", "scaled_brier", "observed_expected", "calibration_slope")
IN_WORDS = {"auc": "the AUC", "observed_expected": "observed over expected risk", "calibration_slope": "the slope"}


def _origin(analysis: Appraisal) -> Origin | None:
    return analysis.model.origin if isinstance(analysis, Carried) else origin_of(analysis.data)


def _record(analysis: Appraisal, outcome: str) -> Record | None:
    if isinstance(analysis, Carried):
        return analysis.model.by_outcome[outcome].record
    assert isinstance(analysis, Analysis)
    return record_of(analysis, outcome)


def how_read(analysis: Appraisal) -> list[str]:
    """For a model file: where the model came from, and what was done with the table."""
    if not isinstance(analysis, Carried):
        return []
    cohort = analysis.data.external[analysis.name]
    sentences = [
        f"The model is from the study '{analysis.model.title}', and the table has {count(len(cohort), 'row')}."
    ]
    sentences.append(whom_it_is_for(analysis.model))
    sentences += [
        f"Only rows whose {name} is {' or '.join(values)} were used." for name, values in analysis.study.where.items()
    ]
    if analysis.recorded:
        sentences.append(how_table_was_read(analysis.recorded))
    for outcome in analysis.outcomes:
        label = analysis.study.event_label(outcome)
        unknown = int(cohort.outcomes[outcome].isna().sum())
        if 0 < unknown < len(cohort):
            sentences.append(f"For {label}, the {count(unknown, 'row')} with no usable outcome were left out.")
        own = _record(analysis, outcome)
        if own and own.final != analysis.final_name(outcome):
            sentences.append(
                f"For {label}, the findings are about {model_name(analysis, analysis.final_name(outcome))}; that "
                f"study's own final model was {own.labels[own.final]}."
            )
    if gaps := int(analysis.external(analysis.name).isna().any(axis="columns").sum()):
        how = "the model's imputation network"
        if isinstance(analysis.model.parts[0].imputation, UsualValues):
            how = "the development patients' median or commonest level"
        sentences.append(f"In {count(gaps, 'row')}, a missing predictor was filled by {how}.")
    return sentences


def case_mix(analysis: Appraisal) -> tuple[pd.DataFrame, str]:
    """Table 1, with the development patients beside each external cohort."""
    origin = _origin(analysis)
    columns = {}
    decimals = decimals_for(analysis.data.cohort.values)
    caption = "Characteristics of these patients. The model's file does not describe those that it learned from."
    if origin:
        columns[titled("Development patients", origin.patients)] = origin.summaries
        decimals |= {name: each.decimals for name, each in origin.summaries.items()}
        caption = "Characteristics of the development patients and of each external cohort."
    for name, cohort in analysis.data.external.items():
        columns[titled(capital(name), len(cohort))] = summarise(cohort.values, decimals)
    names = [name for summaries in columns.values() for name in summaries if name in analysis.data.variables]
    return side_by_side(columns, list(dict.fromkeys(names)), analysis.label), caption


def then_and_now(analysis: Appraisal, cohort: str, evidence: dict[Target, Evidence]) -> tuple[pd.DataFrame, str]:
    """The final model's main measures in its held-out development patients, and in one external cohort."""
    records = {outcome: _record(analysis, outcome) for outcome in {target.outcome for target in evidence}}
    rows = []
    for target, each in evidence.items():
        found: list[tuple[str, int | None, float, Any]] = []
        if own := records[target.outcome]:
            held_out = own.performance[target.name][each.final]
            found.append(("Development, held out", own.patients, own.observed[target.name], held_out))
        found.append((capital(cohort), len(each.truth.y), each.truth.observed, each.performance[each.final]))
        for position, (place, patients, observed, metrics) in enumerate(found):
            row = {
                "Outcome": "" if position else target_title(analysis, target),
                "Patients": titled(place, patients) if patients else place,
                "Observed risk": WITHHELD if _is_lopsided(observed, patients) else fixed(observed, 3),
            }
            rows.append(row | {METRICS[key]: metric_text(key, metrics[key]) for key in COMPARED})
    return pd.DataFrame(rows), f"The final model in {cohort} and, where known, in development, with 95% intervals."


def _is_lopsided(observed: float, patients: int | None) -> bool:
    """Whether a risk would give away a small count of patients with the outcome, or without it."""
    return rule().any_small(np.rint(np.array([observed, 1 - observed]) * (patients or 0)))


def patients_needed(scored: Scored, final: str) -> dict[str, int | None]:
    """For each measure, how many patients like these would make its interval narrow enough."""
    metrics = scored.performance()[final]
    return {key: patients_for_width(key, metrics[key], len(scored.truth.y)) for key in VALIDATION_WIDTHS}


def size_table(
    analysis: Appraisal, cohort: str, needed: dict[Target, dict[str, int | None]]
) -> tuple[pd.DataFrame, str]:
    rows = []
    for target, by_measure in needed.items():
        available = len(analysis.external_scores(cohort)[target].truth.y)
        for key, patients in by_measure.items():
            row = {
                "Outcome": target_title(analysis, target) if key == next(iter(by_measure)) else "",
                "Measure": METRICS[key],
                "Width aimed for": f"{VALIDATION_WIDTHS[key]:g}",
                "Patients needed": f"{patients:,}" if patients else "not estimable",
                "Patients here": tally(available),
                "Enough": "Yes" if patients and patients <= available else "No",
            }
            rows.append(row)
    caption = (
        f"Whether {cohort} is large enough. The patients needed would narrow the final model's 95% interval there to "
        "the width that Riley and colleagues (Statistics in Medicine, 2021) suggest, if they were like those at hand."
    )
    return pd.DataFrame(rows), caption


def size_sentence(analysis: Appraisal, cohort: str, target: Target, needed: dict[str, int | None]) -> str:
    truth = analysis.external_scores(cohort)[target].truth
    patients = len(truth.y)
    enough = [IN_WORDS[key] for key, each in needed.items() if each and each <= patients]
    short = [IN_WORDS[key] for key, each in needed.items() if not each or each > patients]
    verdicts = [f"large enough to pin down {listing(enough)}"] if enough else []
    if short:
        verdicts.append(f"too small to pin down {listing(short)}")
    standing = "meets" if truth.fewer_class >= VALIDATION_EVENTS else "falls short of"
    without = int(np.sum((truth.y == 0) & (truth.weight > 0)))
    return (
        f"For {target_name(analysis, target)}, {cohort} is {', but '.join(verdicts)}. With "
        f"{count(truth.y.sum(), 'event')} and {rule().roughly(without)} known to be without one, it "
        f"{standing} the rule of thumb of "
        f"{VALIDATION_EVENTS} of each."
    )


def record_cohort(analysis: Appraisal, cohort: str, target: Target, evidence: Evidence) -> None:
    """Add a target's results in one cohort. A model file's are also under `targets`."""
    truth = evidence.truth
    risk = evidence.risks[evidence.final]
    needed = patients_needed(analysis.external_scores(cohort)[target], evidence.final)
    counts = {f"{at:g}": each for at, each in decisions.counts_at(truth, risk, analysis.study.threshold).items()}
    if not isinstance(analysis, Carried):
        record_target(target, external={cohort: evidence.performance}, external_decisions={cohort: counts})
        record_target(target, external_patients_needed={cohort: needed})
        return
    about = {
        "label": capital(target_name(analysis, target)),
        "model": evidence.final,
        "n": len(truth.y),
        "events": int(truth.y.sum()),
        "observed_risk": None if _is_lopsided(truth.observed, len(truth.y)) else truth.observed,
        "net_benefit": {threshold: each["net_benefit"] / 100 for threshold, each in counts.items()},
        "decisions": counts,
        "patients_needed": needed,
        "models": evidence.performance,
    }
    record(targets={target.name: evidence.performance[evidence.final] | about})
