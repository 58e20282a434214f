"""From a report's executed notebooks to its pages, Word files, tables and results.json."""

import json
import shutil
from pathlib import Path
from typing import Any

import nbformat

from .. import workers
from ..analysis import Analysis
from ..appraisal import Appraisal
from ..report.exports.content import read_chapter
from ..report.exports.manuscript import write_manuscript
from ..report.exports.pages import write_pages
from ..report.exports.spreadsheets import write_tables
from ..report.exports.supplement import write_supplement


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

    pool = workers.pool(analysis.work.jobs)
    supplement = pool.submit(write_supplement, chapters, public / "supplement.docx", title, study.simulated)
    tables = pool.submit(write_tables, chapters, public)
    if isinstance(analysis, Analysis):
        finals = {outcome: analysis.final_name(outcome) for outcome in analysis.outcomes}
        write_manuscript(chapters, public / "manuscript.docx", study, finals, _own_words(analysis))
    write_pages(chapters, public, title, study.simulated, in_batch)
    tables.result()
    supplement.result()
    return results


def _own_words(analysis: Analysis) -> list[str]:
    """The names that the study gave to its variables, outcomes, cohorts and models."""
    labels = map(analysis.label, [*analysis.data.variables, *analysis.plans])
    return [*labels, *analysis.data.external, *analysis.model_labels.values()]
