"""A study's models as they are saved: all of them in private, and the regressions in a file that can be handed on."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from ...analysis import Analysis
from ...cohort.data import Data
from ...disclosure import rule
from ...models.formula import Formula
from ...models.gaps import Copula
from ...models.records import Measures, Origin, Record
from ...models.saved import Part, SavedModel
from ...models.use_layers import UsualValues
from ...schema import External
from ...stats.association import codes, values_seen
from ...stats.metrics import Metric
from ...study import SECTIONS
from ...validation.candidates import DEFAULT
from ..findings import doubts_about, is_supported
from ..names import scheme, target_name
from ..summaries import decimals_for, summarise
from ..words import listing
from .spread import Spread, spread_of

KEPT = ("auc", "brier", "scaled_brier", "observed_expected", "calibration_slope", "sensitivity", "specificity")
CARRIED = {*SECTIONS.values(), "subgroups", "repeated_ids", "threshold", "risk_groups", "min_cell", "seed"}


def saved_model(analysis: Analysis) -> SavedModel:
    """Every candidate fitted to all patients, with each outcome's final model as its default."""
    data = analysis.data
    study = analysis.study
    parts = [_part(analysis, outcome) for outcome in analysis.outcomes]
    columns = [*data.predictors, *data.scores]
    codebook = {name: data.variables[name].model_dump(exclude_defaults=True) for name in columns}
    missing = [code for source in (study.data, *study.join) for code in source.missing]
    longest = [analysis.comparison(outcome).main for outcome in analysis.outcomes]
    doubtful = [target_name(analysis, target) for target in longest if not is_supported(analysis, target.outcome)]
    caution = None
    if doubtful:
        caution = (
            f"Validation did not show that this model predicts {listing(doubtful)} better than chance; see its report."
        )
    title = study.title or study.name
    return SavedModel(title, study.simulated, study.id, codebook, missing, parts, caution, origin_of(data))


def spreads(analysis: Analysis, outcome: str) -> dict[str, Spread]:
    """Of the predictors and then any scores, in the patients who have an outcome."""
    return {str(name): spread_of(column) for name, column in analysis.plans[outcome].sample.as_recorded.items()}


def _part(analysis: Analysis, outcome: str) -> Part:
    final = analysis.final(outcome)
    sample = analysis.plans[outcome].sample
    assert final.imputation  # a final model always has one
    return Part(
        targets=[target.suffix for target in sample.targets],
        imputation=final.imputation,
        models={name: model.layer for name, model in final.models.items()},
        default=analysis.final_name(outcome),
        gaps=Copula.fit(codes(sample.X)),
        scores=[_range_or_levels(sample.as_recorded[name]) for name in analysis.data.scores],
        usual=np.array([each.usual for each in spreads(analysis, outcome).values()]),
        record=record_of(analysis, outcome),
    )


def _range_or_levels(column: pd.Series) -> np.ndarray:
    (seen,) = values_seen(codes(column.to_frame()))
    return seen if column.dtype == "category" else seen[[0, -1]]


def origin_of(data: Data) -> Origin:
    """What another cohort needs to know of this study."""
    study = data.study
    keys = study.model_dump(include=CARRIED, exclude_defaults=True)
    keys["protocol"] = data.protocol.model_dump(include={"censoring", "competing_death"})
    described = [name for name in data.variables if name not in (*data.predictors, *data.scores)]
    keys["describe"] = {name: _described(data, name) for name in described}

    recordings = {name: recording_of(each) for name, each in study.validation.items()}
    external = {source.path: name for name, source in study.validation.items()}
    tables = {digest: external.get(path, "") for path, digest in data.hashes.items()}
    summaries = summarise(data.cohort.values, decimals_for(data.cohort.values))
    learned_from = [digest for digest, name in tables.items() if not name]
    selection = (
        listing(f"{column} is {' or '.join(values)}" for column, values in study.where.items()) if study.where else ""
    )
    return Origin(keys, data.statuses, len(data.cohort), summaries, recordings, tables, learned_from, selection)


def recording_of(source: External) -> dict[str, Any]:
    """How a table is read, without where it is."""
    return source.model_dump(exclude={"path", "url", "sha256", "key"}, exclude_unset=True)


def _described(data: Data, name: str) -> dict[str, Any]:
    """Levels that the study did not declare are left open, since another hospital's may well differ."""
    entry = data.variables[name].model_copy(update={"levels": data.study.variables[name].levels})
    return entry.model_dump(exclude_defaults=True)


def kept(metrics: dict[str, Metric | None]) -> Measures:
    """The measures that a model file holds, as plain numbers."""
    return {key: metrics[key] and [round(float(value), 6) for value in metrics[key] or ()] for key in KEPT}


def record_of(analysis: Analysis, outcome: str) -> Record:
    """The final model's AUC is the one reported, with any correction for its having been chosen."""
    comparison = analysis.comparison(outcome)
    sample = analysis.plans[outcome].sample
    candidates = analysis.candidates(outcome)
    final = comparison.recommended
    performance = {}
    for target, auc in comparison.reported_auc.items():
        measured = comparison.performance(target)
        measured = measured | {final: measured[final] | {"auc": auc}}
        performance[target.name] = {model: kept(metrics) for model, metrics in measured.items()}
    external = {
        cohort: {
            target.name: {model: kept(metrics) for model, metrics in scored.performance().items()}
            for target, scored in analysis.external_scores(cohort).items()
            if target.outcome == outcome
        }
        for cohort in analysis.data.external
    }
    return Record(
        labels={name: each.label for name, each in candidates.items()},
        final=final,
        scheme=scheme(analysis, outcome),
        patients=rule().number(len(sample.y)),
        events=rule().number(np.sum(sample.y == 1)),
        observed={target.name: round(float(sample.truth(target).observed), 6) for target in sample.targets},
        performance=performance,
        doubt=" ".join(doubts_about(analysis, outcome)),
        external=external,
        penalised=[name for name, each in candidates.items() if each.declared and each.declared.penalty != "none"],
    )


def regressions(analysis: Analysis, outcome: str) -> dict[str, Formula]:
    """Those of an outcome's candidates that are an equation, in the rule's order."""
    formulas = {name: Formula.of(model.layer) for name, model in analysis.final(outcome).models.items()}
    return {name: formula for name, formula in formulas.items() if formula}


def regression_shown(analysis: Analysis, outcome: str) -> str | None:
    """The final model if it is a regression; or else the default regression, or the first other that ran.

    A stand-in is not picked by its performance, which would flatter it.
    """
    names = regressions(analysis, outcome)
    if analysis.final_name(outcome) in names:
        return analysis.final_name(outcome)
    candidates = analysis.candidates(outcome)
    with_predictors = [name for name in names if name != "prevalence"]
    return min(with_predictors, key=lambda name: candidates[name].rank != DEFAULT, default=None)


def _without_small_shares(gaps: Copula, X: pd.DataFrame) -> Copula:
    """A category's quantiles give its counts, so they are made again from rounded ones."""
    columns = []
    for (_, column), quantiles in zip(X.items(), gaps.quantiles):
        if column.dtype == "category":
            counts = rule().rounded(column.value_counts(sort=False).to_numpy())
            quantiles = np.repeat(np.arange(len(counts)) * 1.0, counts)
        columns.append(quantiles)
    return replace(gaps, quantiles=Copula.independent(columns).quantiles)


def shareable_model(analysis: Analysis, private: SavedModel) -> SavedModel | None:
    """The regressions alone, with nothing that holds a patient's values. None if no regression ran."""
    parts = []
    for outcome, part in private.by_outcome.items():
        if shown := regression_shown(analysis, outcome):
            own = list(spreads(analysis, outcome).values())
            predictors = own[: part.predictors]
            percentiles = {column: each.percentiles for column, each in enumerate(predictors) if len(each.percentiles)}
            gaps = part.gaps.smoothed(percentiles)
            if rule().applies:
                gaps = _without_small_shares(gaps, analysis.plans[outcome].sample.X)
            shareable = replace(
                part,
                imputation=UsualValues(part.usual[: part.predictors], [each.span for each in predictors]),
                models={name: part.models[name] for name in regressions(analysis, outcome)},
                default=shown,
                gaps=gaps,
                scores=[each.span for each in own[part.predictors :]],
            )
            parts.append(shareable)
    return replace(private, parts=parts) if parts else None
