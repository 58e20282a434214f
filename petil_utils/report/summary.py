"""The findings on a report's first page. Every one is about an outcome's final model."""

from dataclasses import dataclass, field

import numpy as np
from matplotlib.figure import Figure

from ..analysis import Analysis
from ..appraisal import Scored
from ..stats.metrics import Truth
from ..stats.pooling import pool_centres
from ..stats.sample_size import VALIDATION_EVENTS
from ..validation.targets import Target
from . import centres, comparisons, decisions, findings, sizes
from .names import target_name
from .next_step import Standing, Trial
from .words import interval, tally

FEWEST_TO_HEADLINE = 10
IN_DEVELOPMENT = "In the development patients"  # headings of the findings, by which the manuscript finds them
ELSEWHERE = "In external cohorts"


@dataclass
class ExternalFindings:
    headlines: list[str] = field(default_factory=list)  # of cohorts with enough patients on both sides of an outcome
    others: list[str] = field(default_factory=list)
    cohort: str = ""  # the largest such cohort, with its evidence for the main figure
    evidence: dict[Target, comparisons.Evidence] = field(default_factory=dict)


def external_findings(analysis: Analysis) -> ExternalFindings:
    found = ExternalFindings()
    for cohort in _largest_first(analysis):
        for target, scored in findings.longest_scored(analysis.external_scores(cohort)).items():
            sentence = findings.external_verdict(analysis, cohort, target, scored)
            if scored.truth.fewer_class < FEWEST_TO_HEADLINE:
                found.others.append(sentence)
                continue
            evidence = comparisons.external_evidence(analysis, {target: scored})
            found.headlines += [sentence, *_decision(analysis, target, evidence[target], f"in {cohort}")]
            if not found.evidence:
                found.cohort = cohort
                found.evidence = evidence
        found.others += findings.not_scored(analysis, cohort)
    return found


def _decision(analysis: Analysis, target: Target, evidence: comparisons.Evidence, where: str) -> list[str]:
    """What acting at the study's threshold would do, if it states one."""
    if not analysis.study.threshold or evidence.final == "prevalence":
        return []
    counts = decisions.counts_at(evidence.truth, evidence.risks[evidence.final], analysis.study.threshold[:1])
    if not counts:
        return []
    return [decisions.decision_sentence(analysis, target, evidence.truth, counts, where)]


def _largest_first(analysis: Analysis) -> list[str]:
    cohorts = analysis.data.external
    return sorted(cohorts, key=lambda name: -len(cohorts[name]))


def standing(analysis: Analysis, outcome: str) -> Standing:
    """All that an outcome's conclusion and next step rest on. A cohort too small for a headline has no say."""
    trials = []
    for cohort in _largest_first(analysis):
        for target, scored in findings.longest_scored(analysis.external_scores(cohort)).items():
            if target.outcome == outcome and scored.truth.fewer_class >= FEWEST_TO_HEADLINE:
                trials.append(_trial(analysis, cohort, target, scored))
    return Standing(findings.evidence(analysis, outcome), sizes.hardest_size(analysis, outcome).met, trials)


def _trial(analysis: Analysis, cohort: str, target: Target, scored: Scored) -> Trial:
    truth = scored.truth
    risk = scored.predictions[analysis.final_name(target.outcome)].risk
    return Trial(
        cohort=cohort,
        target=target_name(analysis, target),
        auc=truth.auc(risk),
        observed_expected=truth.observed_expected(risk),
        slope=truth.calibration_slope(risk),
        large=truth.fewer_class >= VALIDATION_EVENTS,
        helps=_helps(truth, risk, analysis.study.threshold),
    )


def _helps(truth: Truth, risk: np.ndarray, thresholds: list[float]) -> bool | None:
    if not thresholds:
        return None
    own = decisions.per_hundred(truth, risk, thresholds[0])["net_benefit"]
    everyone = decisions.per_hundred(truth, np.ones(len(truth.y)), thresholds[0])["net_benefit"]
    return bool(own > max(everyone, 0) + 1e-9)


def key_figure(analysis: Analysis, external: ExternalFindings) -> tuple[Figure, str]:
    """The final model in the largest external cohort that has enough patients, or else every model's held-out AUC."""
    if external.evidence:
        return comparisons.final_model_figure(analysis, external.evidence, f"in {external.cohort}")
    return comparisons.auc_figure(analysis, analysis.outcomes[0])


def outcome_findings(analysis: Analysis, outcome: str) -> list[str]:
    """One paragraph on a modelled outcome: the verdict, and whether the development patients were enough."""
    comparison = analysis.comparison(outcome)
    sentences = findings.verdict(analysis, outcome)
    if "petil" in comparison.models:
        sentences.append(_single_split(analysis))
    sentences.append(findings.calibration_sentence(analysis, outcome))
    held_out = comparisons.held_out_evidence(analysis)[comparison.main]
    sentences += _decision(analysis, comparison.main, held_out, "held out in cross-validation")
    if analysis.study.validate_by and analysis.study.validate_by.centre:
        blocks = centres.by_block(analysis, comparison.main, comparison.recommended)
        pooled = pool_centres("auc", [each["auc"] for each in blocks.values()])
        sentences.append(centres.pooled_sentence(analysis, comparison.main, blocks, pooled))
    return [*sentences, sizes.sentence(sizes.hardest_size(analysis, outcome))]


def _single_split(analysis: Analysis) -> str:
    pipeline, _ = analysis.fitted()
    test = analysis.sample.take(analysis.split.test)
    _, risk = pipeline.predict_proba(test.X).T
    auc = Truth.of(test.y, groups=test.groups).auc(risk)
    return (
        f"On one test set of {tally(len(test.y))} patients, as in the PETIL paper, the AUC of PETIL's SVM was "
        f"{interval(auc, 3, named=True)}; one split is the less reliable guide."
    )
