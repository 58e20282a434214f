"""`petil validate`: chapter 14 for a saved model and another hospital's table, and an update if one is asked for."""

from functools import partial
from pathlib import Path
from typing import Any

from ..carried import NAMING, Carried, read_carried
from ..cluster import versions
from ..cohort.sources import sha256
from ..errors import InputError
from ..models.saved import save_model
from ..report import findings
from ..report.chapters import EXTERNAL, UPDATE, released
from ..report.updating import updated_model, updatings
from ..travel import how_read
from ..work import Work
from .chapters import Chapters, Inputs, failures_traced, read_sources, tell
from .export import export
from .leaks import refuse_ids
from .private import write_external_risks
from .publish import Destination

OF_A_STUDY = "01_eda.html"  # every report of `petil run` has it


def validate_model(
    model: Path, table: Path, out: Path, settings: list[str] | None = None, update: bool = False, jobs: int = 1
) -> dict[str, Any]:
    """Write the report to ``out``, and the patients' risks and any updated model beside it. Returns the results."""
    settings = [*(settings or []), f"table={table.expanduser().resolve()}"]
    saved, used, data, recorded = read_carried(model, settings)
    destination = Destination(out)
    _refuse_to_replace(destination, model, table, update)
    with destination.claimed(), failures_traced(destination):
        carried = Carried(saved, used, data, Work(destination.private / "cache", jobs), recorded)
        _refuse_unscorable(carried, table)
        tell(f"{table.name}: {len(data.cohort):,} patients. {how_read(recorded)}".strip())
        for caution in data.cautions:
            tell(f"Caution: {caution}")
        chapters = [EXTERNAL]
        if update:
            chapters.append(UPDATE)
            _update(carried, destination.staged_private / "model.petil")

        made_from = {"model_sha256": sha256(model), "table_sha256": sha256(table.expanduser()), "versions": versions()}
        sources = read_sources([released()[chapter] for chapter in chapters], data.study)
        opener = partial(Carried, saved, used, data.without_ids(), recorded=recorded)
        given = Inputs(sources, str(model.resolve()), model.name, settings, sha256(model), opener)
        with Chapters(given, carried) as running:
            results = export(carried, running.finished(), destination.staged_public, provenance=made_from)
        refuse_ids(destination.staged_public, data)
        write_external_risks(carried, destination.staged_private)
        destination.publish()
        carried.work.prune()
    return results


def _refuse_to_replace(destination: Destination, model: Path, table: Path, update: bool) -> None:
    for path in (model, table):
        if destination.would_replace(path) or path.resolve() == destination.private / "model.petil":
            raise InputError(f"Writing to {destination.public} would replace {path}. Choose another --out.")
    if destination.would_replace(destination.public / OF_A_STUDY):
        raise InputError(
            f"{destination.public} holds a study's report, which this would replace. Choose another --out."
        )
    if not update and (destination.private / "model.petil").exists():
        raise InputError(
            f"{destination.private} holds an updated model. Add --update to replace it, or choose another --out."
        )


def _refuse_unscorable(carried: Carried, table: Path) -> None:
    if carried.external_scores(carried.name):
        return
    sentences = [each.replace(carried.name, table.name) for each in findings.not_scored(carried, carried.name)]
    study = carried.study.as_recorded_in(carried.name)
    outcomes = carried.data.cohort.outcomes
    for outcome in carried.outcomes:
        coding = study.outcomes[outcome]
        if outcomes[outcome].isna().all():
            sentences.append(
                f"Nothing is recorded in '{coding.status_column}'. If your column has another name, "
                f"say so: {NAMING[outcome]}."
            )
        elif outcome in study.endpoints:
            unit = study.endpoints[outcome].unit or "dates"
            longest = outcomes[f"{outcome}_years"].max()
            sentences.append(f"Read as {unit}, the longest follow-up is {longest:.2g} years.")
    raise InputError(" ".join(sentences))


def _update(carried: Carried, path: Path) -> None:
    updates, obstacles = updatings(carried)
    if not updates:
        raise InputError(" ".join([*obstacles, "Run it without --update."]))
    save_model(updated_model(carried, updates), path)
