"""The methods on the aim, the patients, and what was recorded about them."""

from ...disclosure import rule
from ..facts import Facts, Outcome
from ..sizes import sentence as size_sentence
from ..words import count, listing
from .sources import Citations


def aim(facts: Facts, cite: Citations) -> list[str]:
    if not facts.validations:
        return []
    outcomes = listing(each.outcome for each in facts.validations)
    scored = [name for name, (_, was_scored) in facts.external.items() if was_scored]
    where = "in held-out patients of the same cohort"
    if scored:
        where += f", and externally in {listing(scored)}"
    return [f"The aim was to develop models that predict {outcomes}, and to evaluate them {where}."]


def patients(facts: Facts, cite: Citations) -> list[str]:
    cohort = facts.patients
    who = cohort.headcount
    if cohort.simulated:
        who += ", who were simulated"
    if cohort.excluded:
        who += f", after leaving out {count(cohort.excluded, 'patient')} for the reasons in the patient flow"
    return [
        f"We analysed {who}.",
        "Values were read by one codebook for all patients, and checked for repeated patients, for codes that stand "
        "for a missing value, and for predictors that give the outcome away.",
    ]


def outcomes(facts: Facts, cite: Citations) -> list[str]:
    return [sentence for outcome in facts.outcomes for sentence in _outcome(outcome)]


def _outcome(outcome: Outcome) -> list[str]:
    if not outcome.timed:
        return [f"The binary outcome was {outcome.label}."]
    predicted = "no horizon could be modelled"
    if outcome.horizons:
        earlier = [f"{years:g}" for years in outcome.horizons[:-1]]
        predicted = f"the models predicted its risk by {listing([*earlier, count(outcome.horizons[-1], 'year')])}"
    sentences = [f"Time to {outcome.label} was an outcome, and {predicted}."]
    if outcome.composite:
        sentences.append("Its event was the first of recurrence or death.")
    if outcome.ends_at:
        sentences.append(f"Follow-up for {outcome.label} was cut at {count(outcome.ends_at, 'year')}.")
    return sentences


def predictors(facts: Facts, cite: Citations) -> list[str]:
    cohort = facts.patients
    sentences = [f"The analysis had {count(len(cohort.predictors), 'candidate predictor')}, named in the study file."]
    for label, why in cohort.unused.items():
        sentences.append(f"{label} is named there too, but was no candidate, because it {why}.")
    if cohort.late and facts.validations:
        sentences.append(f"The candidates included what is known only later: {listing(cohort.late)}.")
    if facts.validations:
        sentences.append("Any selection among the candidates was part of a model, and was repeated in each fold.")
    return sentences


def sample_size(facts: Facts, cite: Citations) -> list[str]:
    if not facts.validations:
        return []
    sentences = [
        f"The number of patients was compared with Riley's criteria {cite('riley')}, assuming 15% of the largest "
        "possible Cox-Snell R²."
    ]
    for each in facts.validations:
        if each.timed:
            model = "a Cox model" if each.size.formula == "survival" else "a model of one horizon"
            sentences.append(f"For {each.outcome} we used the {each.size.formula} formula, which suits {model}.")
        sentences.append(size_sentence(each.size))
    if any(each.size.parameters and not each.size.of_final_model for each in facts.validations):
        sentences.append(
            "In that regression a number or an ordered category counted as one parameter. Bends and indicators of a "
            "missing value were not counted, so it gives a floor."
        )
    return sentences


def missing_values(facts: Facts, cite: Citations) -> list[str]:
    gaps = facts.gaps
    if not gaps:
        return []
    sentences = ["In the files as supplied, no candidate predictor had a missing value in the development patients."]
    imputed = list(gaps.imputed_in)
    if gaps.cells:
        cells = "" if rule().applies else f" ({count(gaps.cells, 'value')} in all)"
        sentences = [
            f"Of the development patients, {rule().roughly(gaps.incomplete)} lacked a candidate predictor{cells}, "
            "and none was left out of a prediction model for that."
        ]
        imputed.insert(0, "the development patients")
    if imputed:
        package = "MIDASpy; " if gaps.package == "midaspy" else ""
        sentences.append(
            f"For prediction, gaps in {listing(imputed)} were filled by a denoising autoencoder, MIDAS {cite('midas')} "
            f"({package}{count(gaps.epochs, 'epoch')}, {gaps.draws} draws merged), trained on each model's training "
            "patients and without the outcome."
        )
    if gaps.flagged:
        flagging = facts.ran("logistic", "lasso", "cox")
        sentences.append(
            f"In {listing(each.label for each in flagging)}, a predictor that at least ten training patients lacked, "
            f"and ten had, also got an indicator of being missing; in the fit to all patients, these were "
            f"{listing(gaps.flagged)}."
        )
    if gaps.zeroed_in:
        sentences.append(f"Gaps in {listing(gaps.zeroed_in)} were set to zero, or to a category's first level.")
    return sentences
