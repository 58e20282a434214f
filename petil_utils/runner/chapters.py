"""Running some notebooks as the chapters of one report, and exporting what they show."""

from __future__ import annotations

import json
import os
import re
import shutil
import sys
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import nbformat

from ..analysis import Analysis
from ..appraisal import Appraisal
from ..errors import NotebookError
from ..report.chapters import serves
from ..report.exports.content import read_chapter
from ..report.exports.manuscript import write_manuscript
from ..report.exports.pages import write_pages
from ..report.exports.spreadsheets import write_tables
from ..report.exports.supplement import write_supplement
from ..run_context import RunContext
from ..study import Study
from ..work import Work, digest, duration
from .execute import execute, with_parameters_shown
from .notebooks import read_released
from .publish import Destination

CACHE_LIMIT = "4G"


@dataclass
class Options:
    jobs: int = 1
    scheduler: str | None = None
    notebooks: Path | None = None  # a folder of the user's own copies


class Inputs(NamedTuple):
    """What every notebook is told to open."""

    study: str
    shown_as: str  # an executed notebook is shared, and a path can say too much
    settings: list[str]
    content: str  # a hash of that file


def tell(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


@contextmanager
def failures_traced(destination: Destination) -> Iterator[None]:
    """A notebook's trace may quote patient data, so it goes to the private folder."""
    trace = destination.private / "error.txt"
    try:
        yield
    except NotebookError as error:
        trace.write_text(str(error), encoding="utf-8")
        raise NotebookError(f"{str(error).splitlines()[0]}. The trace is in {trace}.") from None
    trace.unlink(missing_ok=True)


def read_sources(paths: list[Path], study: Study, own: Path | None = None) -> dict[str, Any]:
    """The notebooks by name, without the cells that do not serve this study. The first becomes index.html."""
    sources = {}
    for path in paths:
        notebook = nbformat.read(path, 4) if path.parent == own else read_released(path)
        notebook.cells = [cell for cell in notebook.cells if serves(cell, study)]
        sources[path.stem] = notebook
    return sources


def execute_all(given: Inputs, analysis: Appraisal, sources: dict[str, Any], options: Options) -> dict[str, Path]:
    """Each notebook's folder of outputs. A folder is reused while nothing that it depends on changes."""
    parameters = {"study": given.study, "settings": given.settings}
    without_paths = [setting for setting in given.settings if not re.search(r"[/\\]", setting)]
    shown = {"study": given.shown_as, "settings": without_paths}
    inputs = digest((given.shown_as, given.settings, analysis.data.fingerprint, given.content))
    chapters = analysis.work.folder / "chapters"
    chapters.mkdir(exist_ok=True)

    def one(name: str) -> Path:
        edited = os.urandom(8) if options.notebooks else b""  # a copy may read files that we cannot see
        folder = chapters / digest((inputs, name, [cell.source for cell in sources[name].cells], edited))
        if folder.is_dir():
            tell(f"  {name}: unchanged")
            return folder
        start = time.monotonic()
        draft = Path(tempfile.mkdtemp(dir=chapters))
        context = RunContext(
            cache=analysis.work.folder.parent,
            export=draft,
            jobs=options.jobs,
            scheduler=options.scheduler,
            fingerprint=analysis.data.fingerprint,
        )
        executed = execute(sources[name], f"{name}.ipynb", parameters, context)
        nbformat.write(with_parameters_shown(executed, shown), draft / f"{name}.ipynb")
        draft.rename(folder)
        tell(f"  {name}: {duration(time.monotonic() - start)}")
        return folder

    in_order = sorted(sources)
    with ThreadPoolExecutor(options.jobs) as pool:
        folders = dict(zip(in_order, pool.map(one, in_order)))
    return {name: folders[name] for name in sources}


def merge(results: dict[str, Any], entries: dict[str, Any]) -> None:
    """Add entries to the results, going into any mapping that both have."""
    for key, value in entries.items():
        if isinstance(value, dict) and isinstance(results.get(key), dict):
            merge(results[key], value)
        else:
            results[key] = value


def export(
    analysis: Appraisal, folders: dict[str, Path], public: Path, in_batch: bool = False, **entries: Any
) -> dict[str, Any]:
    """Write the pages, the Word files and results.json, which gains any ``entries``."""
    study = analysis.study
    title = study.title or study.name
    results = {"title": title, "simulated": study.simulated, "cautions": analysis.data.cautions} | entries
    chapters = []
    for part in ("figures", "notebooks"):
        (public / part).mkdir()
    for name, folder in folders.items():
        chapters.append(read_chapter(name, nbformat.read(folder / f"{name}.ipynb", 4)))
        for path in sorted(folder.iterdir()):
            if path.suffix == ".jsonl":
                for line in path.read_text(encoding="utf-8").splitlines():
                    merge(results, json.loads(line))
            else:
                part = "notebooks" if path.suffix == ".ipynb" else "figures"
                shutil.copyfile(path, public / part / path.name)
    (public / "results.json").write_text(json.dumps(results, indent=1) + "\n", encoding="utf-8")
    if isinstance(analysis, Analysis):
        finals = {outcome: analysis.final_name(outcome) for outcome in analysis.outcomes}
        write_manuscript(chapters, public / "manuscript.docx", study, finals, _own_words(analysis))
    write_pages(chapters, public, title, study.simulated, in_batch)
    write_tables(chapters, public)
    write_supplement(chapters, public / "supplement.docx", title, study.simulated)
    return results


def _own_words(analysis: Analysis) -> list[str]:
    """The names that the study gave to its variables, outcomes, cohorts and models."""
    labels = map(analysis.label, [*analysis.data.variables, *analysis.plans])
    return [*labels, *analysis.data.external, *analysis.model_labels.values()]


def prune(work: Work, in_use: dict[str, Path]) -> None:
    """Remove what other versions of the code or of the study left in the cache."""
    everything = {*work.folder.parent.iterdir(), *(work.folder / "chapters").iterdir()}
    for folder in everything - {work.folder, *in_use.values()}:
        shutil.rmtree(folder, ignore_errors=True)
    work.memory.reduce_size(CACHE_LIMIT)
