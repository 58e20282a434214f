"""The methods on the finished models: what they give, how they are applied, and what limits them."""

from ..facts import Facts
from ..words import listing
from .sources import Citations

SETTINGS = {
    "permutations": "the permutations of the binary outcome",
    "outer_permutations": "the permutations of follow-up",
    "splits": "the single splits",
    "epochs": "the imputer's epochs",
    "repeats": "the rounds of cross-validation",
    "selection_folds": "the folds of forward selection",
    "trees": "the trees in a forest",
    "bootstraps": "the bootstrap resamples",
    "most_imputations": "the limit on imputations",
    "outer_folds": "the folds",
    "inner_folds": "the inner folds",
    "kernel_rows": "the limit on a kernel model's patients",
}


def predictions(facts: Facts, cite: Citations) -> list[str]:
    if not facts.validations:
        return []
    sentences = [
        "A held-out risk came from the model of that patient's fold. The saved models, which 'petil predict' applies, "
        "were made in the same way from all the development patients."
    ]
    if facts.external:
        cohorts = listing(f"{name} ({patients})" for name, (patients, _) in facts.external.items())
        sentences.append(f"They were applied unchanged to {cohorts}.")
    if unscored := [name for name, (_, scored) in facts.external.items() if not scored]:
        sentences.append(f"No outcome could be scored in {listing(unscored)}.")
    sentences.append("No model was updated or recalibrated after its evaluation.")
    return sentences


def output(facts: Facts, cite: Citations) -> list[str]:
    if not facts.validations:
        return []
    sentences = _own_calls(facts)
    if facts.thresholds:
        sentences = [
            f"Each model gives a risk, and calls a patient positive at {facts.thresholds[0]:g} or more, the threshold "
            "that the study file states."
        ]
    if facts.risk_cuts:
        sentences.append(f"The study file cuts the risk groups at {listing(f'{cut:g}' for cut in facts.risk_cuts)}.")
    return sentences


def _own_calls(facts: Facts) -> list[str]:
    text = "Each model gives a risk, and calls a patient positive above the average risk of its training patients"
    exceptions = []
    if facts.petil:
        exceptions.append("PETIL's SVM uses the threshold of highest Matthews correlation")
    if facts.meta:
        exceptions.append("the meta-classifier uses its vote")
    if exceptions:
        text += f", except that {listing(exceptions)}"
    return [f"{text}.", "These thresholds come from the data, and not from the clinical costs of a wrong call."]


def new_patients(facts: Facts, cite: Citations) -> list[str]:
    if not facts.validations:
        return []
    sentences = [
        "All the models are saved in a private file, which is kept apart from this report.",
        "For a new patient, 'petil predict' fills any missing predictor from the others, lists what it filled, and "
        "gives the range of risks that the missing values allow. It also lists any value outside the range of the "
        "development patients, and gives no risk to a patient with no predictor.",
    ]
    if facts.handed_on:
        sentences.append(
            f"The report gives {listing(facts.handed_on)} in full, as a calculator, and in a model file that holds no "
            "patient's data. In those two, a missing predictor takes its median or commonest level."
        )
    return sentences


def computation(facts: Facts, cite: Citations) -> list[str]:
    if not facts.lowered:
        return []
    changes = [
        f"{SETTINGS.get(name, name)} from {usual:,} to {lowered:,}" for name, (usual, lowered) in facts.lowered.items()
    ]
    return [f"For a cohort of this size, the software's stated rule lowered {listing(changes)}."]


def limits(facts: Facts, cite: Citations) -> list[str]:
    if not facts.validations:
        return []
    sentences = []
    if small := [each.outcome for each in facts.validations if not each.size.met]:
        sentences.append(f"For {listing(small)}, there were fewer patients than Riley's criteria ask for.")
    if doubtful := [each.targets[-1] for each in facts.validations if not each.supported]:
        sentences.append(f"For {listing(doubtful)}, prediction was not shown to be better than chance.")
    if not any(scored for _, scored in facts.external.values()):
        sentences.append("No model was scored in an external cohort.")
    if facts.gaps and facts.gaps.cells:
        sentences.append("Imputation assumes that what was recorded explains why a value is missing.")
    if facts.gaps and facts.gaps.cells and facts.handed_on:
        sentences.append(
            "Performance was measured with imputation, and not with the usual values that the calculator puts in a gap."
        )
    if any(each.censoring for each in facts.validations):
        sentences.append("Censoring was assumed to be unrelated to prognosis.")
    if facts.patients.late:
        sentences.append("Some predictors are known only later, which can flatter a model that is to be used sooner.")
    return sentences
