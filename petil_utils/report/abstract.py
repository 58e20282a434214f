"""The structured abstract that opens a report, with its limits and its next step."""

from ..analysis import Analysis
from ..stats.sample_size import VALIDATION_EVENTS
from . import claims, findings, next_step
from .facts import Facts
from .methods import cohort
from .methods.sources import Citations
from .names import headcount, target_name
from .next_step import Standing
from .words import capital, count, fixed, interval, listing

HEADINGS = ["Aim", "Patients", "Methods", "Results", "Conclusion"]
LIMITS = "Limits of the analysis"  # the title of a paragraph of the methods
NEXT_STEP = "The next step"


def aim(facts: Facts) -> list[str]:
    """What was to be predicted, and where the models were tested."""
    if facts.validations:
        return cohort.aim(facts, Citations())
    return [f"The aim was to develop models that predict {listing(each.label for each in facts.outcomes)}."]


def patients(analysis: Analysis, facts: Facts) -> list[str]:
    """The development patients and their outcomes, and then any external cohorts."""
    sentences = [findings.cohort_sentence(analysis, outcome) for outcome in analysis.plans]
    external = [f"{name} ({headcount(each)})" for name, each in analysis.data.external.items()]
    if external:
        sentences.append(f"No model learned from {listing(external)}.")
    if facts.patients.simulated:
        sentences.append("All the patients were simulated.")
    return sentences


def methods(facts: Facts) -> list[str]:
    """How the models were compared, and how the final one was settled. Outcomes with one design share a sentence."""
    if not facts.validations:
        return ["The cohort was described, and no prediction model was fitted."]
    outcomes_by_design: dict[str, list[str]] = {}
    for each in facts.validations:
        settled = "fixed in advance" if each.fixed else "chosen by a stated rule"
        design = f"we scored {count(len(each.candidates), 'model')} in {each.scheme}, and the final one was {settled}"
        outcomes_by_design.setdefault(design, []).append(each.outcome)
    sentences = [f"The study had {count(len(facts.patients.predictors), 'candidate predictor')}."]
    sentences += [f"For {listing(outcomes)}, {design}." for design, outcomes in outcomes_by_design.items()]
    if scored := [name for name, (_, was_scored) in facts.external.items() if was_scored]:
        sentences.append(f"The models were then applied, unchanged, to {listing(scored)}.")
    return sentences


def results(analysis: Analysis, outcome: str, standing: Standing) -> list[str]:
    """One outcome's final model and how it did. An external cohort is the sterner test, so it comes first."""
    comparison = analysis.comparison(outcome)
    target = target_name(analysis, comparison.main)
    sentences = [f"For {target}, the final model was {findings.final_model_name(analysis, outcome)}."]
    for trial in standing.trials:
        where = f"In {trial.cohort}"
        if trial.target != target:
            where += f", for {trial.target}"
        sentences.append(
            f"{where}, its AUC was {interval(trial.auc, 3, named=True)}, observed over expected risk "
            f"{interval(trial.observed_expected)} and the calibration slope {interval(trial.slope)}."
        )
    return [*sentences, _held_out(analysis, outcome, standing.evidence), _set_aside(analysis, outcome, standing)]


def _held_out(analysis: Analysis, outcome: str, evidence: claims.Evidence) -> str:
    comparison = analysis.comparison(outcome)
    opening = f"In held-out development patients, its AUC was {interval(evidence.auc, 3, named=True)}"
    if not evidence.uses_predictors:
        return f"{opening}."
    if not evidence.fixed:
        opening += ", allowing for its having been chosen,"
    slope = comparison.performance(comparison.main)[comparison.recommended]["calibration_slope"]
    if slope is None:
        return f"{opening} and its calibration slope could not be usefully estimated."
    return f"{opening} and its calibration slope {interval(slope)}, {claims.slope_reading(slope)}."


def _set_aside(analysis: Analysis, outcome: str, standing: Standing) -> str:
    """The external cohorts in which an outcome was scored, but which were too small for the abstract."""
    tried = {trial.cohort for trial in standing.trials}
    sentences = []
    for name in (each for each in analysis.data.external if each not in tried):
        for target, scored in findings.longest_scored(analysis.external_scores(name)).items():
            if target.outcome != outcome:
                continue
            if scored.truth.both_classes:
                sentences.append(
                    f"{capital(name)} had too few patients with the outcome, or without it, for a reliable test."
                )
                continue
            who = "all" if scored.truth.y.any() else "none of the"
            risk = fixed(scored.predictions[analysis.final_name(outcome)].risk.mean())
            sentences.append(
                f"In {name}, {who} {headcount(scored.cohort)} had the outcome, so there is no AUC; their mean "
                f"predicted risk was {risk}."
            )
    return " ".join(sentences)


def conclusion(standings: dict[str, Standing]) -> list[str]:
    """What may be claimed for each outcome, and whether that held elsewhere."""
    if not standings:
        return ["These data allow no conclusion about prediction."]
    sentences = []
    for standing in standings.values():
        sentences.append(claims.claim(standing.evidence))
        if not standing.evidence.supported and any(trial.discriminates for trial in standing.trials):
            sentences.append("That verdict rests on the development patients alone.")
        if standing.evidence.uses_predictors:
            sentences += map(next_step.reading, standing.trials)
    if not any(standing.trials for standing in standings.values()):
        sentences.append("Performance in other cohorts has not been established.")
    return sentences


def limits(analysis: Analysis, of_methods: str) -> str:
    """The limits that the methods state, followed by those of the cohorts."""
    sentences = [of_methods]
    if analysis.study.simulated:
        sentences.append("The data are simulated, so nothing here is evidence about real patients.")
    for name in analysis.data.external:
        scored = findings.longest_scored(analysis.external_scores(name))
        small = [target for target, each in scored.items() if each.truth.fewer_class < VALIDATION_EVENTS]
        if small:
            sentences.append(
                f"For {listing(target_name(analysis, target) for target in small)}, {name} falls short of the rule of "
                f"thumb of {VALIDATION_EVENTS} patients with the outcome and {VALIDATION_EVENTS} without."
            )
        if note := findings.zero_filled(analysis, name):
            sentences.append(note.strip())
    sentences.append("The analysis cannot detect bias in how patients were selected, or in how they were measured.")
    return " ".join(filter(None, sentences))


def next_steps(analysis: Analysis, standings: dict[str, Standing]) -> str:
    """A step for each outcome, whether or not it could be modelled."""
    sentences = []
    if analysis.data.cautions:
        sentences.append("First check the data against the caution, since every result rests on them.")
    for outcome in analysis.plans:
        if outcome in standings:
            sentences.append(next_step.advice(standings[outcome]))
        else:
            sentences.append(
                f"For {analysis.study.event_label(outcome)}, choose a horizon that these data can estimate, or gather "
                "more patients and follow-up."
            )
    return " ".join(sentences)
