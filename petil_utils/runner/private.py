"""What a run writes that holds patient rows: the final models and each patient's risks."""

from __future__ import annotations

from functools import reduce
from pathlib import Path

import numpy as np
import pandas as pd

from ..analysis import Analysis
from ..models.gaps import Copula
from ..models.saved import Part, SavedModel, save_model
from ..report.findings import is_supported
from ..report.risk_files import write_csv
from ..report.words import listing
from ..stats.association import codes, values_seen


def write_private(analysis: Analysis, folder: Path) -> None:
    if not analysis.outcomes:
        return
    save_model(saved_model(analysis), folder / "model.petil")
    if "outcome" in analysis.outcomes:
        write_csv(analysis.held_out("outcome"), folder / "held_out.csv")
    if timed := [outcome for outcome in analysis.outcomes if outcome != "outcome"]:
        write_csv(_held_out_horizons(analysis, timed), folder / "held_out_horizons.csv")
    for number, name in enumerate(analysis.data.external, 1):
        write_csv(_external_risks(analysis, name), folder / f"external_{number}.csv")


def saved_model(analysis: Analysis) -> SavedModel:
    """Every candidate fitted to all patients, with each outcome's final model as its default."""
    data = analysis.data
    study = analysis.study
    parts = [_part(analysis, outcome) for outcome in analysis.outcomes]
    columns = [*data.predictors, *data.scores]
    codebook = {name: data.variables[name].model_dump(exclude_defaults=True) for name in columns}
    missing = [code for source in (study.data, *study.join) for code in source.missing]
    doubtful = [study.event_label(outcome) for outcome in analysis.outcomes if not is_supported(analysis, outcome)]
    caution = None
    if doubtful:
        caution = (
            f"Validation did not show that this model predicts {listing(doubtful)} better than chance; see its report."
        )
    return SavedModel(study.title or study.name, study.simulated, study.id, codebook, missing, parts, caution)


def _part(analysis: Analysis, outcome: str) -> Part:
    final = analysis.final(outcome)
    sample = analysis.plans[outcome].sample
    assert final.imputation  # a final model always has one
    return Part(
        targets=[target.suffix for target in sample.targets],
        imputation=final.imputation,
        models={name: model.layer for name, model in final.models.items()},
        default=analysis.comparison(outcome).recommended,
        gaps=Copula.fit(codes(sample.X)),
        scores=[_range_or_levels(sample.as_recorded[name]) for name in analysis.data.scores],
    )


def _range_or_levels(column: pd.Series) -> np.ndarray:
    (seen,) = values_seen(codes(column.to_frame()))
    return seen if column.dtype == "category" else seen[[0, -1]]


def _held_out_horizons(analysis: Analysis, outcomes: list[str]) -> pd.DataFrame:
    """The final model's risks, as in `risk_death_5y`, and every candidate's, as in `risk_death_5y_cox`."""
    everyone = analysis.data.cohort
    known = everyone.outcomes[outcomes].notna().any(axis=1)
    frames = [pd.concat([everyone.private[["row", "id"]], everyone.outcomes], axis=1)[known]]
    for outcome in outcomes:
        comparison = analysis.comparison(outcome)
        risks = analysis.held_out(outcome).filter(regex="^risk_")
        final = {
            f"risk{each.suffix}": risks[f"risk{each.suffix}_{comparison.recommended}"] for each in comparison.scores
        }
        rows = everyone.outcomes.index[everyone.outcomes[outcome].notna()]
        frames.append(pd.concat([pd.DataFrame(final), risks], axis=1).set_axis(rows))
    return reduce(pd.DataFrame.join, frames)


def _external_risks(analysis: Analysis, name: str) -> pd.DataFrame:
    """Every candidate's risk and class for each patient, the final model's first."""
    cohort = analysis.data.external[name]
    columns = {}
    for outcome in analysis.outcomes:
        predictions = analysis.external_predictions(name, outcome)
        final = analysis.comparison(outcome).recommended
        for model in sorted(predictions, key=lambda each: each != final):
            for target, prediction in predictions[model].items():
                columns[f"risk{target.suffix}_{model}"] = prediction.risk
                columns[f"class{target.suffix}_{model}"] = prediction.called
    return pd.concat([cohort.private[["row", "id"]], cohort.outcomes, pd.DataFrame(columns)], axis=1)
