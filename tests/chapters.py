"""Running a chapter's cells in the test's own process."""

import json
import re
import warnings
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory

import nbformat
import pandas as pd
import pytest

from petil_utils.report import show
from petil_utils.run_context import VARIABLE, RunContext
from petil_utils.runner.export import merge
from petil_utils.study import HOME


@dataclass
class Report:
    text: str = ""
    figures: list = field(default_factory=list)
    tables: dict = field(default_factory=dict)
    results: dict = field(default_factory=dict)
    names: dict = field(default_factory=dict)  # the variables that the last chapter left


def run(study, *chapters, settings=()):
    """Execute chapters without drawing their figures."""
    report = Report()

    def published(data, metadata):
        report.text += data.get("text/html", "")
        item = metadata["petil"]
        if item["kind"] == "Table":
            report.tables[item["name"]] = pd.DataFrame(item["rows"], columns=item["header"])

    def figure(name, fig, caption):
        report.figures.append(name)
        in_chapter.append(name)
        report.text += f" {caption} "

    with TemporaryDirectory() as export, pytest.MonkeyPatch.context() as patch, warnings.catch_warnings():
        results = Path(export, "results.jsonl")
        results.touch()
        patch.setenv(VARIABLE, RunContext(export=export, jobs=1, progress=False).model_dump_json())
        warnings.simplefilter("error", RuntimeWarning)
        patch.setattr(show, "publish_display_data", published)
        patch.setattr(show, "figure", figure)
        for chapter in chapters:
            in_chapter = []
            names = {"study": str(study), "settings": list(settings)}
            for cell in nbformat.read(HOME / "notebooks" / f"{chapter}.ipynb", 4).cells:
                if cell.cell_type == "code" and "parameters" not in cell.metadata.get("tags", []):
                    exec(compile(cell.source, f"{chapter} {cell.id}", "exec"), names)
            assert len(set(in_chapter)) == len(in_chapter)
        for line in results.read_text(encoding="utf-8").splitlines():
            merge(report.results, json.loads(line))
    report.names = names
    assert not re.search(r"\b(nan|(of|for|in) None)\b", report.text)
    return report
