"""What a run writes that holds patient rows: the final models and each patient's held-out risk."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ..analysis import Analysis
from ..cohort.data import Cohort, Data
from ..models.gaps import Copula
from ..models.saved import Part, SavedModel, save_model
from ..report.risk_files import write_csv
from ..stats.association import codes
from ..validation.resampling import refit
from ..work import Work


def write_private(data: Data, work: Work, results: dict[str, Any], folder: Path) -> None:
    analysis, study, parts, caution = Analysis(data, work), data.study, [], None

    def write(name: str, cohort: Cohort, columns: dict[str, Any]) -> None:
        write_csv(
            pd.concat([cohort.private[["row", "id"]], cohort.outcomes, pd.DataFrame(columns)], axis=1), folder / name
        )

    if study.outcome:
        comparison = analysis.compare(
            work.map(refit, analysis.sample, [f for folds in analysis.repeats for f in folds])
        )
        final = analysis.final()
        assert final.imputation
        parts.append(
            Part([""], final.imputation, final.models, comparison.recommended, Copula.fit(codes(analysis.sample.X)))
        )
        risks = {f"risk_{m}": pd.Series(comparison.risk(m).mean(axis=0), comparison.scored) for m in comparison.models}
        write("held_out.csv", analysis.cohort, risks)
        for number, (name, cohort) in enumerate(data.external.items(), 1):
            completed = final.imputation(codes(analysis.external(name)))
            outputs = {model: final.models[model](completed) for model in (comparison.recommended, "petil")}
            columns = {
                f"{kind}_{m}": out[:, k] for m, out in outputs.items() for k, kind in enumerate(("risk", "class"))
            }
            write(f"external_{number}.csv", cohort, columns)
        if not results.get("resampling", {}).get("supported", True):
            caution = "Validation did not show that this model predicts better than chance; see its report."
    if study.endpoints and (fits := analysis.nested()):
        default = results.get("horizon_model", "meta")
        targets = [f"_{name}_{years:g}y" for name, years in analysis.tasks]
        assert fits[-1].imputation
        parts.append(
            Part(targets, fits[-1].imputation, fits[-1].models, default, Copula.fit(codes(analysis.survival.X)))
        )
        order = np.argsort(np.concatenate([fit.fold.test for fit in fits]))
        held_out = np.concatenate([fit.outputs[default] for fit in fits[:-1]])[order, ::2]
        write("held_out_horizons.csv", analysis.followed, {f"risk{t}": risk for t, risk in zip(targets, held_out.T)})
    if parts:
        codebook = {name: data.variables[name].model_dump(exclude_defaults=True) for name in data.predictors}
        missing = [code for source in (study.data, *study.join) for code in source.missing]
        model = SavedModel(study.title or study.name, study.simulated, study.id, codebook, missing, parts, caution)
        save_model(model, folder / "model.petil")
