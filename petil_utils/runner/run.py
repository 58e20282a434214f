"""One study from start to finish: fitting, notebooks, pages, supplement, saved models."""

from __future__ import annotations

import time
import traceback
from pathlib import Path
from typing import Any

from ..analysis import Analysis
from ..cohort.load import load_data
from ..cohort.sources import sha256
from ..errors import InputError, NotebookError
from ..models.saved import save_model
from ..report.chapters import SUMMARY, notebooks_for
from ..report.exports.calculator import write_calculator
from ..report.final.regression import shown_regressions
from ..report.final.saving import saved_model, shareable_model
from ..study import bundled_studies, load_study
from ..validation.plan import make_plans
from ..work import Work, duration
from .chapters import Inputs, Options, execute_all, export, failures_traced, prune, read_sources, tell
from .leaks import refuse_ids
from .private import write_private
from .publish import Destination


def run_study(
    study: str, settings: list[str], out: Path, options: Options, private: Path | None = None, in_batch: bool = False
) -> dict[str, Any]:
    """Write a study's report to ``out``, and its model and predictions beside it. Returns the results."""
    data = load_data(load_study(study, settings))
    make_plans(data)  # its mistakes are told before any folder is made
    paths = notebooks_for(data.study, options.notebooks)
    sources = read_sources([paths.pop(SUMMARY), *paths.values()], data.study, options.notebooks)
    path = data.study.path
    inputs = Inputs(str(path), path.name, settings, sha256(path))
    if study in bundled_studies():
        inputs = inputs._replace(study=study, shown_as=study)

    destination = Destination(out, private)
    with destination.claimed(), failures_traced(destination):
        tell(f"{data.study.name}: {len(data.cohort):,} patients, {len(sources)} notebooks")
        for caution in data.cautions:
            tell(f"Caution: {caution}")
        analysis = Analysis(data, Work(destination.private / "cache", options.jobs, options.scheduler))
        _fit(analysis)
        folders = execute_all(inputs, analysis, sources, options)
        if analysis.outcomes:
            _save_models(analysis, destination)
        results = export(analysis, folders, destination.staged_public, in_batch)
        refuse_ids(destination.staged_public, data)
        destination.publish()
        prune(analysis.work, folders)
    return results


def _fit(analysis: Analysis) -> None:
    """Do the fitting that several notebooks share, on every worker, so that each finds it in the cache."""
    for outcome in analysis.outcomes:
        start = time.monotonic()
        try:
            analysis.comparison(outcome)
            analysis.permutation_test(outcome)
            analysis.final(outcome)
        except (InputError, MemoryError):
            raise
        except Exception as error:  # its message may quote patient data
            raise NotebookError(f"Fitting failed: {type(error).__name__}\n{traceback.format_exc()}") from None
        tell(f"  Models for {outcome}: {duration(time.monotonic() - start)}")


def _save_models(analysis: Analysis, destination: Destination) -> None:
    model = saved_model(analysis)
    write_private(analysis, model, destination.staged_private)
    if shareable := shareable_model(analysis, model):
        save_model(shareable, destination.staged_public / "model.petil", private=False)
        write_calculator(shareable, shown_regressions(analysis), destination.staged_public / "calculator.html")
