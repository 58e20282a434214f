"""The methods on how the intervals of performance were made."""

from ..facts import Facts
from .sources import Citations


def how_made(facts: Facts, cite: Citations) -> list[str]:
    if not facts.validations:
        return []
    sentences = ["The 95% intervals of performance came from each patient's influence on the estimate."]
    if any(each.censoring == "weight" for each in facts.validations):
        sentences.append("They allowed for the censoring weights having been estimated.")
    if any(each.folds != "time" for each in facts.validations):
        sentences.append(
            "In cross-validation they are for the mean performance of the folds' models in new patients, and were "
            "widened for each patient's part in training, by how much those models disagreed."
        )
    return sentences
