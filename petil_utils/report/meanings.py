"""What a saved model's numbers mean and how far to trust them, in words that go wherever those numbers go."""

from typing import Any

from ..models.saved import SavedModel
from ..models.use_layers import Decision
from ..schema import RiskGroups
from ..study import SECTIONS, Study
from ..validation.targets import Target
from .words import count, interval

RESEARCH_USE = "For research use only. This is not a medical device, and must not be the basis of a patient's care."


def _stated(model: SavedModel, key: str) -> Any:
    return model.origin.study.get(key) if model.origin else None


def threshold(model: SavedModel) -> float | None:
    """The risk at which the models make their calls, if one was stated."""
    part = model.parts[0]
    last = part.models[part.default].layers[-1]
    return last.threshold if isinstance(last, Decision) else None


def whom_it_is_for(model: SavedModel) -> str:
    if not model.origin or not model.origin.selection:
        return ""
    return f"The model was developed only in patients for whom {model.origin.selection}."


def risk_groups(model: SavedModel) -> RiskGroups | None:
    stated = _stated(model, "risk_groups")
    return RiskGroups(**stated) if stated else None


def event_label(model: SavedModel, outcome: str) -> str:
    """What the study called an outcome. Format 1 does not say."""
    if not model.origin:
        return "the outcome" if outcome == "outcome" else outcome
    outcomes = {section: _stated(model, section) for section in SECTIONS.values()}
    return Study.model_validate({"data": ".", "predictors": {"any": "numeric"}} | outcomes).event_label(outcome)


def target_label(model: SavedModel, suffix: str) -> str:
    """As in 'progression by 5 years', for '_death_5y'."""
    target = Target.of_suffix(suffix)
    if target.years is None:
        return event_label(model, target.outcome)
    return f"{event_label(model, target.outcome)} by {count(target.years, 'year')}"


def model_label(model: SavedModel, outcome: str, name: str) -> str:
    record = model.by_outcome[outcome].record
    if not record:
        return f"model '{name}'"
    if record.final not in model.by_outcome[outcome].models:
        return f"{record.labels[name]}, in place of the study's final model, {record.labels[record.final]}"
    return record.labels[name]


def columns_meaning(model: SavedModel, used: dict[str, str]) -> str:
    """What the columns of `petil predict` are the risks of, by which model, and what their classes mean."""
    sentences = []
    for outcome, name in used.items():
        heading = "risk" if outcome == "outcome" else f"risk_{outcome}"
        label = event_label(model, outcome)
        sentences.append(f"{heading}: {label}, from {model_label(model, outcome, name)}")
    cut = "above the average risk"
    if {"petil", "meta"} & set(used.values()):
        cut = "by the model's own threshold or vote"
    if stated := threshold(model):
        cut = f"at a risk of {stated:g} or more"
    return f"{'; '.join(sentences)}; class: 1 {cut}"


def cautions(model: SavedModel, used: dict[str, str]) -> list[str]:
    """Wherever validation did not show a model in use to be better than chance."""
    if not model.origin:
        return [model.caution] if model.caution else []
    return [caution for outcome, name in used.items() if (caution := _caution(model, outcome, name))]


def _caution(model: SavedModel, outcome: str, name: str) -> str:
    part = model.by_outcome[outcome]
    assert part.record
    label = event_label(model, outcome)
    if name == "prevalence":
        return f"This model uses no predictor: it gives everyone the same risk of {label}, and so the same class."
    target = target_label(model, part.targets[-1])
    *_, longest = part.record.performance.values()
    auc = longest[name]["auc"]
    if auc and auc[1] > 0.5:
        return part.record.doubt
    return (
        f"Validation did not show that this model predicts {target} better than chance; its AUC was "
        f"{interval(auc, 2, named=True)}. Do not act on differences between its risks, or on its classes."
    )
