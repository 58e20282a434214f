"""A study's shareable report and its saved models. No id is needed for these, so any machine can make them."""

import time
import traceback
from concurrent.futures import BrokenExecutor
from pathlib import Path
from typing import Any

from ..analysis import Analysis
from ..errors import InputError, NotebookError
from ..models.saved import save_model
from ..report.exports.calculator import write_calculator
from ..report.final.regression import shown_regressions
from ..report.final.saving import saved_model, shareable_model
from ..work import duration
from .chapters import Chapters, Inputs, tell
from .export import export


def write_report(analysis: Analysis, given: Inputs, public: Path, private: Path) -> dict[str, Any]:
    """Fill two empty folders, and return the results."""
    with Chapters(given, analysis) as chapters:
        if analysis.work.jobs > 1:
            chapters.start(before_models=True)  # they take up any worker that the fitting leaves idle
        _fit(analysis)
        chapters.start()
        if analysis.outcomes:
            _save_models(analysis, public, private)
        return export(analysis, chapters.finished(), public, given.in_batch)


def _fit(analysis: Analysis) -> None:
    """Do the fitting that several notebooks share, on every worker, so that each finds it in the cache."""
    for outcome in analysis.outcomes:
        start = time.monotonic()
        try:
            analysis.fit_everything(outcome)
        except InputError, MemoryError, BrokenExecutor:
            raise
        except Exception as error:  # its message may quote patient data
            raise NotebookError(f"Fitting failed: {type(error).__name__}\n{traceback.format_exc()}") from None
        tell(f"  Models for {outcome}: {duration(time.monotonic() - start)}")


def _save_models(analysis: Analysis, public: Path, private: Path) -> None:
    model = saved_model(analysis)
    save_model(model, private / "model.petil")
    if shareable := shareable_model(analysis, model):
        save_model(shareable, public / "model.petil", private=False)
        write_calculator(shareable, shown_regressions(analysis), public / "calculator.html")
