"""One study from start to finish: fitting, notebooks, pages, supplement, saved model."""

from __future__ import annotations

import json
import os
import re
import shutil
import sys
import tempfile
import time
import traceback
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import nbformat

from ..analysis import Analysis
from ..cohort.load import load_data
from ..errors import InputError
from ..report.chapters import SUMMARY, notebooks_for, serves
from ..report.exports.content import read_chapter
from ..report.exports.pages import write_pages
from ..report.exports.supplement import write_tables, write_word
from ..run_context import RunContext
from ..study import Study, bundled_studies, load_study
from ..validation.plan import make_plans
from ..work import Work, digest, duration
from .execute import NotebookError, execute, with_parameters_shown
from .leaks import refuse_ids
from .notebooks import read_released
from .private import write_private
from .publish import Destination

CACHE_LIMIT = "4G"


@dataclass
class Options:
    jobs: int = 1
    scheduler: str | None = None
    notebooks: Path | None = None  # a folder of the user's own copies


def run_study(
    study: str, settings: list[str], out: Path, options: Options, private: Path | None = None
) -> dict[str, Any]:
    """Write a study's report to ``out``, and its model and predictions beside it. Returns the results."""
    data = load_data(load_study(study, settings))
    make_plans(data)  # its mistakes are told before any folder is made
    sources = _sources(data.study, options.notebooks)
    destination = Destination(out, private)
    with destination.claimed():
        _tell(f"{data.study.name}: {len(data.cohort):,} patients, {len(sources)} notebooks")
        for caution in data.cautions:
            _tell(f"Caution: {caution}")
        analysis = Analysis(data, Work(destination.private / "cache", options.jobs, options.scheduler))
        try:
            _fit(analysis)
            folders = _execute_all(study, settings, analysis, sources, options)
        except NotebookError as error:
            trace = destination.private / "error.txt"
            trace.write_text(str(error), encoding="utf-8")
            raise NotebookError(f"{str(error).splitlines()[0]}. The trace is in {trace}.") from None

        results = _export(analysis, folders, destination.staged_public)
        refuse_ids(destination.staged_public, data)
        write_private(analysis, destination.staged_private)
        destination.publish()
        (destination.private / "error.txt").unlink(missing_ok=True)
        _prune(analysis.work, folders)
    return results


def _tell(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


def _sources(study: Study, own: Path | None) -> dict[str, Any]:
    """The notebooks to run, by name, with the summary first."""
    paths = notebooks_for(study, own)
    sources = {}
    for chapter in sorted(paths, key=lambda chapter: (chapter != SUMMARY, chapter)):
        path = paths[chapter]
        notebook = nbformat.read(path, 4) if path.parent == own else read_released(path)
        notebook.cells = [cell for cell in notebook.cells if serves(cell, study)]
        sources[path.stem] = notebook
    return sources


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
        _tell(f"  Models for {outcome}: {duration(time.monotonic() - start)}")


def _execute_all(
    study: str, settings: list[str], analysis: Analysis, sources: dict[str, Any], options: Options
) -> dict[str, Path]:
    """Each notebook's folder of outputs. A folder is reused while nothing that it depends on changes."""
    path = analysis.study.path
    bundled = study in bundled_studies()
    parameters = {"study": study if bundled else str(path), "settings": settings}
    # An executed notebook is shared, and a path can say too much.
    shown = {
        "study": study if bundled else path.name,
        "settings": [setting for setting in settings if not re.search(r"[/\\]", setting)],
    }
    inputs = digest((shown["study"], settings, analysis.data.fingerprint, path.read_bytes()))
    chapters = analysis.work.folder / "chapters"
    chapters.mkdir(exist_ok=True)

    def one(name: str) -> Path:
        edited = os.urandom(8) if options.notebooks else b""  # a copy may read files that we cannot see
        folder = chapters / digest((inputs, name, [cell.source for cell in sources[name].cells], edited))
        if folder.is_dir():
            _tell(f"  {name}: unchanged")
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
        _tell(f"  {name}: {duration(time.monotonic() - start)}")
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


def _export(analysis: Analysis, folders: dict[str, Path], public: Path) -> dict[str, Any]:
    study = analysis.study
    title = study.title or study.name
    results = {"title": title, "simulated": study.simulated, "cautions": analysis.data.cautions}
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
    write_pages(chapters, public, title, study.simulated)
    write_tables(chapters, public)
    write_word(chapters, public / "supplement.docx", title, study.simulated)
    return results


def _prune(work: Work, in_use: dict[str, Path]) -> None:
    """Remove what other versions of the code or of the study left in the cache."""
    everything = {*work.folder.parent.iterdir(), *(work.folder / "chapters").iterdir()}
    for folder in everything - {work.folder, *in_use.values()}:
        shutil.rmtree(folder, ignore_errors=True)
    work.memory.reduce_size(CACHE_LIMIT)
