"""The methods section of a report. Every paragraph is written from the record of what ran, and from nothing else."""

from ..facts import Facts
from . import cohort, inference, intervals, models, use, validation
from .sources import Citations

PARAGRAPHS = {
    "Aim": cohort.aim,
    "Patients": cohort.patients,
    "Outcomes": cohort.outcomes,
    "Predictors": cohort.predictors,
    "Sample size": cohort.sample_size,
    "Missing values": cohort.missing_values,
    "Survival": inference.survival,
    "Odds and hazard ratios": inference.ratios,
    "Candidate models": models.candidates,
    "Coding of predictors": models.coding,
    "The PETIL pipeline": models.petil,
    "The meta-classifier": models.meta,
    "Class imbalance": models.imbalance,
    "Internal validation": validation.internal,
    "Choice of model": validation.choice,
    "Measures": validation.measures,
    "Intervals": intervals.how_made,
    "Permutation test": validation.permutation,
    "Subgroups": validation.subgroups,
    "Centres": validation.centres,
    "Predictions": use.predictions,
    "Risks and calls": use.output,
    "Using the model": use.new_patients,
    "Computation": use.computation,
    "Limits of the analysis": use.limits,
}


def paragraphs(facts: Facts, cite: Citations) -> dict[str, str]:
    """Each paragraph by its title. One about a step that did not run is left out."""
    written = {}
    for title, write in PARAGRAPHS.items():
        sentences = dict.fromkeys(write(facts, cite))  # what holds for several outcomes is said once
        if sentences:
            written[title] = " ".join(sentences)
    return written
