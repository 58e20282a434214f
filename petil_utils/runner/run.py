"""One study from start to finish: fitting, notebooks, pages, supplement, saved models."""

from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from ..analysis import Analysis
from ..cohort.load import load_data
from ..report.chapters import SUMMARY, notebooks_for
from ..study import bundled_studies, load_study
from ..validation.plan import make_plans
from ..work import Work
from .chapters import Inputs, Options, failures_traced, read_sources, tell
from .leaks import refuse_ids
from .notebooks import is_unedited
from .private import write_risks
from .publish import Destination
from .remote import can_travel, write_report_on_cluster
from .report import write_report


def run_study(
    study: str, settings: list[str], out: Path, options: Options, private: Path | None = None, in_batch: bool = False
) -> dict[str, Any]:
    """Write a study's report to ``out``, and its model and predictions beside it. Returns the results."""
    data = load_data(load_study(study, settings))
    plans = make_plans(data)  # its mistakes are told before any folder is made
    paths = notebooks_for(data.study, options.notebooks)
    edited = [path.stem for path in paths.values() if path.parent == options.notebooks and not is_unedited(path)]
    sources = read_sources([paths.pop(SUMMARY), *paths.values()], data.study, edited)
    path = data.study.path
    without_ids = {outcome: replace(plan, cohort=plan.cohort.without_ids()) for outcome, plan in plans.items()}
    opener = partial(Analysis, data.without_ids(), plans=without_ids)
    given = Inputs(sources, str(path), path.name, settings, data.study_hash, opener, edited, in_batch)
    if study in bundled_studies():
        given = given._replace(study=study, shown_as=study)

    destination = Destination(out, private)
    staged = destination.staged_public, destination.staged_private
    with destination.claimed(), failures_traced(destination):
        tell(f"{data.study.name}: {len(data.cohort):,} patients, {len(sources)} notebooks")
        for caution in data.cautions:
            tell(f"Caution: {caution}")
        analysis = Analysis(data, Work(destination.private / "cache", options.jobs, options.scheduler), plans)
        if options.client and can_travel(data.study):
            results = write_report_on_cluster(analysis.work, given, *staged, options)
        else:
            results = write_report(analysis, given, *staged)
        if analysis.outcomes:
            write_risks(analysis, destination.staged_private)
        refuse_ids(destination.staged_public, data)
        destination.publish()
        analysis.work.prune()
    return results
