"""HTML pages that need no network and run no script."""

import re
from functools import cache
from itertools import zip_longest
from pathlib import Path
from typing import Any

import mistune
from jinja2 import Environment, PackageLoader
from markupsafe import Markup
from pygments import highlight
from pygments.formatters.html import HtmlFormatter
from pygments.lexers.python import PythonLexer

from ..words import SIMULATED
from .content import Chapter
from .links import linked
from .numbering import as_supplement, in_order


class _InReport(mistune.HTMLRenderer):
    """A notebook's link to another leads to that chapter. If the report has no such chapter, only its words remain."""

    def __init__(self, chapters: dict[str, str]) -> None:
        super().__init__()
        self.chapters = chapters

    def link(self, text: str, url: str, title: str | None = None) -> str:
        if re.match(r"https?://", url):
            return super().link(text, url, title)
        address = self.chapters.get(url.partition(".ipynb")[0])
        return super().link(text, address) if address else text


def _markdown_as_html(text: str, chapters: dict[str, str]) -> Markup:
    to_html = mistune.create_markdown(renderer=_InReport(chapters), plugins=["table"])
    return Markup(to_html(text))


@cache
def _python_as_html(code: str) -> Markup:
    return Markup(highlight(code, PythonLexer(), HtmlFormatter()))


def _is_short(cell: str) -> bool:
    """Whether a table's cell is a number or an interval that should stay on one line."""
    numeric = re.fullmatch(r"[-<\d][^a-z]*( to [^a-z]*)?", cell)
    return numeric is not None and len(cell) < 28


_environment = Environment(loader=PackageLoader(__package__), autoescape=True, trim_blocks=True, lstrip_blocks=True)
_environment.filters["markdown"] = _markdown_as_html
_environment.filters["python"] = _python_as_html
_environment.tests["short"] = _is_short


def render(template: str, path: Path, **context: Any) -> None:
    """Fill one of the files in templates/ from ``context``, and write the page to ``path``."""
    style_rules = HtmlFormatter().get_token_style_defs(".highlight")
    code_style = Markup("\n".join(style_rules))
    page = _environment.get_template(template).render({"code_style": code_style, "simulated_note": SIMULATED} | context)
    path.write_text(page, encoding="utf-8")


def write_pages(chapters: list[Chapter], folder: Path, title: str, simulated: bool, in_batch: bool = False) -> None:
    """A page for each chapter, the first as index.html, and everything again as supplement.html.

    Pages link to the other files that are in the folder by then and, ``in_batch``, to the page above it.
    """
    chapters = in_order(chapters)
    present = {path.name for path in folder.iterdir()}
    common = {"title": title, "simulated": simulated, "chapters": chapters, "present": present, "in_batch": in_batch}

    files = {chapter.name: f"{chapter.name}.html" for chapter in chapters} | {chapters[0].name: "index.html"}
    pages = linked(chapters)
    for chapter, following in zip_longest(pages, pages[1:]):
        path = folder / files[chapter.name]
        render("report.html", path, shown=[chapter], following=following, links=files, **common)

    anchors = {chapter.name: f"#{chapter.name}" for chapter in chapters}
    supplement = linked(as_supplement(chapters))
    render("report.html", folder / "supplement.html", shown=supplement, whole=True, links=anchors, **common)
