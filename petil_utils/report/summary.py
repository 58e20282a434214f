"""The findings on a report's first page. Every one is about an outcome's final model."""

from __future__ import annotations

from dataclasses import dataclass, field

from ..analysis import Analysis
from ..stats.metrics import Truth
from ..stats.pooling import pool_centres
from ..validation.targets import Target
from . import centres, comparisons, findings, sizes
from .words import interval

FEWEST_TO_HEADLINE = 10


@dataclass
class ExternalFindings:
    headlines: list[str] = field(default_factory=list)  # of cohorts with enough patients on both sides of an outcome
    others: list[str] = field(default_factory=list)
    cohort: str = ""  # the largest such cohort, with its evidence for the main figure
    evidence: dict[Target, comparisons.Evidence] = field(default_factory=dict)


def external_findings(analysis: Analysis) -> ExternalFindings:
    found = ExternalFindings()
    for cohort in sorted(analysis.data.external, key=lambda name: -len(analysis.data.external[name])):
        for target, scored in findings.longest_scored(analysis.external_scores(cohort)).items():
            sentence = findings.external_verdict(analysis, cohort, target, scored)
            if scored.truth.fewer_class < FEWEST_TO_HEADLINE:
                found.others.append(sentence)
                continue
            found.headlines.append(sentence)
            if not found.evidence:
                found.cohort = cohort
                found.evidence = comparisons.external_evidence(analysis, {target: scored})
        found.others += findings.not_scored(analysis, cohort)
    return found


def outcome_findings(analysis: Analysis, outcome: str) -> list[str]:
    """One paragraph on the development patients: who they were, the verdict, and whether they were enough."""
    sentences = [findings.cohort_sentence(analysis, outcome)]
    if outcome not in analysis.outcomes:
        return sentences
    comparison = analysis.comparison(outcome)
    sentences += findings.verdict(analysis, outcome)
    if "petil" in comparison.models:
        sentences.append(_single_split(analysis))
    sentences.append(findings.calibration_sentence(analysis, outcome))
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
        f"On one test set of {len(test.y):,} patients, as in the PETIL paper, the AUC of PETIL's SVM was "
        f"{interval(auc, 3, named=True)}; one split is the less reliable guide."
    )
