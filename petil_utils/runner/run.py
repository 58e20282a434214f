"""One study from start to finish: notebooks, pages, supplement, saved model."""

from __future__ import annotations

import json
import os
import re
import shutil
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import nbformat

from ..cohort.data import Data
from ..cohort.load import load_data
from ..report import plan
from ..report.exports.content import read_chapter
from ..report.exports.pages import write_pages
from ..report.exports.supplement import write_tables, write_word
from ..report.words import duration
from ..study import bundled_studies, load_study
from ..work import Work, digest
from .execute import NotebookError, execute
from .leaks import refuse_ids
from .notebooks import read_released
from .publish import Destination

CACHE_LIMIT = "4G"


@dataclass
class Options:
    jobs: int = 1
    scheduler: str | None = None
    notebooks: Path | None = None


def run_study(
    study: str, settings: list[str], out: Path, options: Options, private: Path | None = None
) -> dict[str, Any]:
    """Write a study's report to ``out``, and its model and predictions beside it. Returns the results."""
    data, destination = load_data(load_study(study, settings)), Destination(out, private)
    notebooks = plan.notebooks(data.study, options.notebooks)
    with destination.claimed():
        work = Work(destination.private / "cache", options.jobs, options.scheduler)
        try:
            folders = _execute_all(study, settings, data, notebooks, work, options)
        except NotebookError as error:
            (destination.private / "error.txt").write_text(str(error), encoding="utf-8")
            summary = str(error).partition("\n")[0]
            raise NotebookError(f"{summary}. The trace is in {destination.private / 'error.txt'}.") from None
        results = _export(data, folders, destination.staged_public)
        refuse_ids(destination.staged_public, data)

        from .private import write_private  # loads scikit-learn

        write_private(data, work, results, destination.staged_private)
        destination.publish()
        (destination.private / "error.txt").unlink(missing_ok=True)
        stale = [*work.folder.parent.iterdir(), *(work.folder / "chapters").iterdir()]
        for folder in set(stale) - {work.folder, *folders.values()}:
            shutil.rmtree(folder, ignore_errors=True)
        work.memory.reduce_size(CACHE_LIMIT)
    return results


def _execute_all(
    study: str, settings: list[str], data: Data, notebooks: dict[int, Path], work: Work, options: Options
) -> dict[str, Path]:
    """Each notebook's folder of outputs, summary first. A folder is reused while nothing it depends on changes."""
    # An executed notebook is shared, and a path can say too much, so paths travel in the environment.
    named = study if study in bundled_studies() else data.study.path.name
    parameters = {"study": named, "settings": [setting for setting in settings if not re.search(r"[/\\]", setting)]}
    inputs = digest((named, settings, data.fingerprint, data.study.path.read_bytes()))
    environment = {
        "PETIL_CACHE": str(work.folder.parent),
        "PETIL_JOBS": str(options.jobs),
        "PETIL_SCHEDULER": options.scheduler or "",
        "PETIL_STUDY_FOLDER": str(data.study.path.parent),
        "PETIL_SETTINGS": json.dumps(settings),
        "PETIL_EXPECT": data.fingerprint,
    }
    own = options.notebooks
    sources = {
        chapter: nbformat.read(path, 4) if own and path.parent == own else read_released(path)
        for chapter, path in notebooks.items()
    }
    for caution in data.cautions:
        print(f"Caution: {caution}", file=sys.stderr)
    (chapters := work.folder / "chapters").mkdir(exist_ok=True)
    left = {chapter: plan.seconds(chapter, data, options.jobs) for chapter in notebooks}
    print(
        f"{data.study.name}: {len(data.cohort):,} patients, {len(notebooks)} notebooks, about"
        f" {duration(sum(left.values()))}",
        file=sys.stderr,
    )

    def one(chapter: int) -> Path:
        path, start = notebooks[chapter], time.monotonic()
        edited = os.urandom(8) if options.notebooks else b""  # a copy may read files that we cannot see
        folder = chapters / digest((inputs, path.name, [cell.source for cell in sources[chapter].cells], edited))
        if not (unchanged := folder.is_dir()):
            draft = Path(tempfile.mkdtemp(dir=chapters))
            executed = execute(sources[chapter], path.name, parameters, environment | {"PETIL_EXPORT": str(draft)})
            nbformat.write(executed, draft / path.name)
            draft.rename(folder)
        del left[chapter]
        outlook = f", about {duration(sum(list(left.values())))} left" * bool(left)
        status = "unchanged" if unchanged else duration(time.monotonic() - start) + outlook
        print(f"  {path.stem}: {status}", file=sys.stderr, flush=True)
        return folder

    light = [chapter for chapter in notebooks if chapter not in (*plan.PARALLEL_CHAPTERS, plan.SUMMARY)]
    with ThreadPoolExecutor(options.jobs) as pool:
        folders = dict(zip(light, pool.map(one, light)))
    folders |= {chapter: one(chapter) for chapter in notebooks if chapter not in light}
    return {notebooks[c].stem: folders[c] for c in sorted(folders, key=lambda c: (c != plan.SUMMARY, c))}


def _export(data: Data, folders: dict[str, Path], public: Path) -> dict[str, Any]:
    title, simulated = data.study.title or data.study.name, data.study.simulated
    results, chapters = {"title": title, "simulated": simulated, "cautions": data.cautions}, []
    for part in ("figures", "notebooks"):
        (public / part).mkdir()
    for name, folder in folders.items():
        chapters.append(read_chapter(name, nbformat.read(folder / f"{name}.ipynb", 4)))
        for path in sorted(folder.iterdir()):
            if path.suffix == ".jsonl":
                for line in path.read_text(encoding="utf-8").splitlines():
                    results |= json.loads(line)
            else:
                shutil.copyfile(path, public / ("notebooks" if path.suffix == ".ipynb" else "figures") / path.name)
    (public / "results.json").write_text(json.dumps(results, indent=1) + "\n", encoding="utf-8")
    write_pages(chapters, public, title, simulated)
    write_tables(chapters, public)
    write_word(chapters, public / "supplement.docx", title, simulated)
    return results
