"""Updating a saved model for another hospital: the comparison of the updates, and the model that is saved."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from ..analysis import Analysis
from ..appraisal import Appraisal
from ..carried import Carried
from ..disclosure import rule
from ..errors import InputError
from ..models.formula import Formula
from ..models.records import Origin
from ..models.saved import Part, SavedModel
from ..travel import models_used
from ..validation.choice import Comparison, compare
from ..validation.folds import Fold, everyone, repeated_folds
from ..validation.plan import why_folds_fail
from ..validation.refit import Fitted, Refit
from ..validation.targets import Sample
from ..validation.updates import UPDATES, Original, fit_updates, keeps_its_terms, simplest_good_update
from . import plots
from .equation import in_words
from .evaluation import METRICS, measures_table
from .final.saving import kept, recording_of, saved_model
from .findings import ranks_backwards
from .names import colour, model_name, random_scheme, target_name, target_title
from .show import panels, wrap
from .words import capital, count, fixed, listing, precise

FEWEST_EACH = 10  # patients with the outcome, and known to be without it
FEWEST_OF_A_LEVEL = 5  # patients, for a refit
HOME = "the hospital that updated it"
MEASURES = {key: METRICS[key] for key in ("auc", "scaled_brier", "observed_expected", "calibration_slope")}


def as_carried(analysis: Appraisal) -> Carried:
    """A model file with its table; or a study's own models, with its first external cohort."""
    if isinstance(analysis, Carried):
        return analysis
    assert isinstance(analysis, Analysis)
    if not analysis.data.external or not analysis.outcomes:
        raise InputError("An update needs a model and an external cohort. Name one under `validation`.")
    model = saved_model(analysis)
    return Carried(model, models_used(model), analysis.data, analysis.work)


@dataclass(repr=False)
class Updating:
    """One outcome's model, and the patients to update it on."""

    carried: Carried
    outcome: str
    original: Original

    @cached_property
    def repeats(self) -> list[list[Fold]]:
        return repeated_folds(self.original.sample)

    @property
    def folds(self) -> list[Fold]:
        return [fold for repeat in self.repeats for fold in repeat]

    def _fit(self, folds: list[Fold]) -> list[Refit]:
        return self.carried.work.map(fit_updates, self.original, folds, f"Updates for {self.outcome}")

    def refits(self) -> list[Refit]:
        """Every update, learned anew in each fold."""
        return self._fit(self.folds)

    @cached_property
    def comparison(self) -> Comparison:
        """Their held-out performance."""
        return compare(self.original.sample, self.refits(), dict.fromkeys(self.original.updates, 0))

    @property
    def chosen(self) -> str:
        return simplest_good_update(self.comparison)

    @cached_property
    def final(self) -> dict[str, Fitted]:
        """Every update, learned from all the patients."""
        (refit,) = self._fit([everyone(self.original.sample)])
        return refit.models


def updatings(carried: Carried) -> tuple[list[Updating], list[str]]:
    """The outcomes that have enough patients to be updated, and a sentence on each target that has not."""
    found = []
    obstacles = []
    for outcome in dict.fromkeys(target.outcome for target in carried.external_scores(carried.name)):
        sample = carried.sample(outcome)
        if ranks_backwards(carried.external_scores(carried.name)[sample.targets[-1]], carried.used[outcome]):
            label = carried.study.event_label(outcome)
            obstacles.append(f"For {label}, the model ranks these patients the wrong way round. Check how it is coded.")
            continue
        possible = [target for target in sample.targets if sample.truth(target).fewer_class >= FEWEST_EACH]
        if possible:
            folds = [fold for repeat in repeated_folds(sample) for fold in repeat]
            possible = [target for target in possible if not why_folds_fail(sample, target, folds, blocks=False)]
        obstacles += [
            f"The risk of {target_name(carried, target)} cannot be updated: that needs {FEWEST_EACH} patients with the "
            f"outcome and {FEWEST_EACH} known to be without it."
            for target in sample.targets
            if target not in possible
        ]
        if possible:
            found.append(
                Updating(carried, outcome, _original(carried, outcome, replace(sample, targets=tuple(possible))))
            )
    return found, obstacles


def _original(carried: Carried, outcome: str, sample: Sample) -> Original:
    part = carried.model.by_outcome[outcome]
    name = carried.used[outcome]
    variables = list(carried.model.variables)
    takes = [variables[column] for column in part.columns_taken(name)]
    fitted = Fitted(part.models[name], takes, carried.targets_of(outcome), {})
    penalised = bool(part.record and name in part.record.penalised)
    return Original(sample, fitted, tuple(takes), penalised, tuple(_unseen(carried, part, sample, takes)))


def _unseen(carried: Carried, part: Part, sample: Sample, takes: list[str]) -> Iterator[str]:
    """The model's levels that few of these patients have, and its numbers that hardly vary among them."""
    seen = dict(zip(carried.model.variables, part.seen))
    for name in takes:
        counts = sample.as_recorded[name].value_counts(sort=False)
        if sample.as_recorded[name].dtype == "category":
            known = counts.iloc[seen[name].astype(int)]
            yield from (f"{carried.label(name)} = {level}" for level in known.index[known < FEWEST_OF_A_LEVEL])
        elif counts.sum() - max(counts, default=0) < FEWEST_OF_A_LEVEL:
            yield carried.label(name)


def what_is_refitted(updating: Updating) -> str:
    """Which regression the last update is."""
    label = updating.carried.study.event_label(updating.outcome)
    if unseen := updating.original.unseen:
        if rule().applies:
            unseen = ("some of its terms",)
        return f"For {label}, no refit is tried, since too few patients here could teach it about {listing(unseen)}."
    formula = Formula.of(updating.original.model.layer)
    if formula and keeps_its_terms(formula):
        penalty = "a ridge penalty" if updating.original.penalised else "no penalty"
        return f"For {label}, the refit keeps the model's terms, knots and caps, with {penalty}."
    kind = "logistic" if updating.outcome == "outcome" else "Cox"
    return f"For {label}, the refit is a penalised {kind} regression on the model's predictors."


def updates_table(updating: Updating) -> tuple[pd.DataFrame, str]:
    performances = {}
    for target, scores in updating.comparison.scores.items():
        titles = [capital(UPDATES[name]) + (" *" if name == updating.chosen else "") for name in scores.models]
        performances[target_title(updating.carried, target)] = dict(zip(titles, scores.performance.values()))
    caption = (
        f"Each update in {random_scheme(updating.repeats)} of {count(len(updating.original.sample.y), 'patient')}, "
        "with 95% intervals. A star marks the one chosen. AUCs count pairs within a fold, and "
        "slopes are centred within "
        "one, so those of the unchanged model can differ a little from its validation's."
    )
    return measures_table(performances, MEASURES).rename(columns={"Model": "Update"}), caption


def calibration_figure(updating: Updating) -> tuple[Figure, str]:
    carried = updating.carried
    target = updating.comparison.main
    scores = updating.comparison.scores[target]
    fig, axes = panels(len(scores.models), 4, 2.4, sharex=True, sharey=True)
    for ax, name in zip(axes, scores.models):
        own = {name: colour(carried, carried.used[updating.outcome])}
        plots.calibration(ax, scores.truth_for(name), {name: scores.risk(name)}, own)
        ax.set(title=wrap(capital(UPDATES[name]), 22, 3), xlabel="", ylabel="")
    fig.supxlabel("Predicted risk", size=8.5)
    fig.supylabel("Observed risk", size=8.5)
    caption = (
        f"Calibration of each update's held-out risks of {target_name(carried, target)} "
        f"({count(len(scores.scored), 'patient')}), as splines with 95% bands. The dashed diagonal is perfect."
    )
    return fig, caption


def choice_sentence(updating: Updating) -> str:
    carried = updating.carried
    briers = np.mean([scores.scaled_briers for scores in updating.comparison.scores.values()], axis=0)
    by_name = dict(zip(UPDATES, (fixed(brier, 3) for brier in briers)))
    opening = f"For {carried.study.event_label(updating.outcome)}"
    measure = "scaled Brier score" if len(updating.comparison.scores) == 1 else "mean scaled Brier score"
    if updating.chosen == "unchanged":
        return (
            f"{opening}, no update did clearly better than the model as it is, whose {measure} was "
            f"{by_name['unchanged']}. It is saved unchanged."
        )
    return (
        f"{opening}, the model is saved with {UPDATES[updating.chosen]}. That took its held-out {measure} from "
        f"{by_name['unchanged']} to {by_name[updating.chosen]}, which may flatter it a little, since it was chosen."
    )


def recalibration_table(updating: Updating) -> tuple[pd.DataFrame, str]:
    """Both recalibrations, as learned from all the patients."""
    rows = []
    for name in ("intercept", "slope"):
        targets = updating.final[name].targets
        layer = updating.final[name].details[targets[0]]["recalibration"]
        for target, intercept in zip(targets, layer.intercepts):
            title = target_title(updating.carried, target)
            rows.append((capital(UPDATES[name]), title, precise(intercept), precise(layer.slope)))
    scale = "ln(−ln(1 − risk))" if layer.on_hazards else "ln(risk / (1 − risk))"
    caption = f"The recalibrations. On the scale {scale}, the new value is the intercept plus the slope times the old."
    return pd.DataFrame(rows, columns=["Update", "Outcome", "Intercept", "Slope"]), caption


def refit_table(updating: Updating) -> tuple[pd.DataFrame, str]:
    refit = updating.final["refit"]
    formula = Formula.of(refit.layer)
    assert formula
    terms = in_words(formula.main, updating.carried.data, refit.columns)
    rows = pd.DataFrame({"Term": terms.keys(), "Coefficient": [f"{value:.6g}" for value in terms.values()]})
    return rows, f"The refitted coefficients for {updating.carried.study.event_label(updating.outcome)}."


def results(updating: Updating) -> dict[str, Any]:
    """For results.json."""
    comparison = updating.comparison
    return {
        "chosen": updating.chosen,
        "targets": {each.name: comparison.performance(each) for each in comparison.scores},
    }


def updated_model(carried: Carried, updates: list[Updating]) -> SavedModel:
    """The model with each chosen update in place, and with this hospital's threshold, risk groups, names and codes."""
    model = carried.model
    changed = {each.outcome: _updated_part(each) for each in updates if each.chosen != "unchanged"}
    parts = [changed.get(outcome) or part.of_outcome(outcome) for outcome, part in model.by_outcome.items()]
    if carried.study.threshold:
        parts = [part.deciding_at(carried.study.threshold[0]) for part in parts]
    title = f"{model.title} (updated)" if changed else model.title
    origin = model.origin and _origin_here(carried, model.origin, learned=bool(changed))
    return replace(model, title=title, parts=parts, origin=origin)


def _origin_here(carried: Carried, origin: Origin, learned: bool) -> Origin:
    source = carried.study.validation[carried.name]
    digest = carried.data.hashes[source.path]
    stated = carried.study.model_dump(include={"threshold", "risk_groups", "min_cell"}, exclude_defaults=True)
    return replace(
        origin,
        study=origin.study | stated,
        recordings=origin.recordings | {HOME: recording_of(source)},
        tables={known: name for known, name in origin.tables.items() if name != HOME} | {digest: HOME},
        learned_from=[*origin.learned_from, digest] if learned else origin.learned_from,
        home=HOME,
    )


def _updated_part(updating: Updating) -> Part:
    carried = updating.carried
    sample = updating.original.sample
    part = carried.model.by_outcome[updating.outcome]
    name = carried.used[updating.outcome]
    comparison = updating.comparison
    measured = {target: comparison.performance(target)[updating.chosen] for target in sample.targets}
    record = part.record and replace(
        part.record,
        labels={"updated": f"{model_name(carried, name)}, updated with {UPDATES[updating.chosen]}"},
        final="updated",
        scheme=random_scheme(updating.repeats),
        patients=rule().number(len(sample.y)),
        events=rule().number(np.sum(sample.y == 1)),
        observed={target.name: round(float(sample.truth(target).observed), 6) for target in sample.targets},
        performance={target.name: {"updated": kept(metrics)} for target, metrics in measured.items()},
        doubt="",  # these patients took no part in choosing the model, so the interval of its AUC is test enough
        external={},
        penalised=["updated"] if updating.original.penalised else [],
    )
    targets = [target.suffix for target in sample.targets]
    part = replace(part, targets=targets, models={"updated": updating.final[updating.chosen].layer})
    return replace(part, default="updated", record=record)
