"""HTML pages that need no network and run no script."""

from __future__ import annotations

import re
from functools import cache
from pathlib import Path
from typing import Any

import mistune
from jinja2 import Environment, PackageLoader
from markupsafe import Markup
from pygments import highlight
from pygments.formatters.html import HtmlFormatter
from pygments.lexers.python import PythonLexer

from ..chapters import SUMMARY
from ..words import SIMULATED
from .content import Chapter, as_supplement

_environment = Environment(loader=PackageLoader(__package__), autoescape=True, trim_blocks=True, lstrip_blocks=True)
_environment.filters["markdown"] = lambda text: Markup(mistune.create_markdown(plugins=["table"])(text))
_environment.filters["python"] = cache(lambda code: Markup(highlight(code, PythonLexer(), HtmlFormatter())))
_environment.tests["short"] = lambda cell: bool(re.fullmatch(r"[-<\d][^a-z]*( to [^a-z]*)?", cell)) and len(cell) < 28


def render(template: str, path: Path, **context: Any) -> None:
    code_style = Markup("\n".join(HtmlFormatter().get_token_style_defs(".highlight")))
    page = _environment.get_template(template).render(code_style=code_style, simulated_note=SIMULATED, **context)
    path.write_text(page, encoding="utf-8")


def write_pages(chapters: list[Chapter], folder: Path, title: str, simulated: bool) -> None:
    """A page for each chapter, the summary as index.html, and everything again as supplement.html."""
    files = {c.name: "index.html" if c.number == SUMMARY else f"{c.name}.html" for c in chapters}
    common = {"title": title, "simulated": simulated, "chapters": chapters}
    for chapter, following in zip(chapters, [*chapters[1:], None]):
        render("report.html", folder / files[chapter.name], shown=[chapter], following=following, links=files, **common)
    anchors = {c.name: f"#{c.name}" for c in chapters}
    render(
        "report.html", folder / "supplement.html", shown=as_supplement(chapters), whole=True, links=anchors, **common
    )
