"""What a run writes with patients' ids: each one's risks."""

from functools import reduce
from pathlib import Path

import pandas as pd

from ..analysis import Analysis
from ..appraisal import Appraisal
from ..report.risk_files import write_csv


def write_risks(analysis: Analysis, folder: Path) -> None:
    if "outcome" in analysis.outcomes:
        write_csv(analysis.held_out("outcome"), folder / "held_out.csv")
    if timed := [outcome for outcome in analysis.outcomes if outcome != "outcome"]:
        write_csv(_held_out_horizons(analysis, timed), folder / "held_out_horizons.csv")
    write_external_risks(analysis, folder)


def write_external_risks(analysis: Appraisal, folder: Path) -> None:
    for number, name in enumerate(analysis.data.external, 1):
        write_csv(_external_risks(analysis, name), folder / f"external_{number}.csv")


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


def _external_risks(analysis: Appraisal, name: str) -> pd.DataFrame:
    """Every candidate's risk and class for each patient, the final model's first."""
    cohort = analysis.data.external[name]
    columns = {}
    for outcome in analysis.outcomes:
        predictions = analysis.external_predictions(name, outcome)
        final = analysis.final_name(outcome)
        for model in sorted(predictions, key=lambda each: each != final):
            for target, prediction in predictions[model].items():
                columns[f"risk{target.suffix}_{model}"] = prediction.risk
                columns[f"class{target.suffix}_{model}"] = prediction.called
    return pd.concat([cohort.private[["row", "id"]], cohort.outcomes, pd.DataFrame(columns)], axis=1)
