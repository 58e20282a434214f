"""A notebook's sentences, tables and figures.

Each is displayed as escaped HTML, and carries its content as metadata, from which every export is made.
"""

import base64
import html
import json
import math
import re
import textwrap
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import seaborn as sns
from IPython.display import publish_display_data
from matplotlib.figure import Figure
from matplotlib.text import Text

from ..appraisal import Appraisal
from ..disclosure import WITHHELD, adopt, rule
from ..errors import InputError
from ..run_context import RunContext
from ..stats.metrics import Metric
from . import anchors, drawing
from .chapters import declaration, released
from .words import SIMULATED, listing

WIDTH = 7.5  # inches, a journal's full page
PALETTE = ["#0173b2", "#882255", "#029e73", "#cc78bc", "#999933", "#56b4e9", "#332288", "#555555"]
WITH_OUTCOME = "#d55e00"  # orange is for patients who had the outcome, and for nothing else
BY_OUTCOME = [PALETTE[0], WITH_OUTCOME]  # those without it, and those with it
MARK = "#1c2329"  # whatever a figure picks out
HELD_BACK = re.compile(rf"{WITHHELD}|^<\d+$|about \d|fewer than \d")
COUNTS = {
    "n",
    "events",
    "patients",
    "competing_events",
    "called_positive",
    "available",
    "split",
}  # keys of results.json
STYLE = {
    "figure.constrained_layout.use": True,
    "text.parse_math": False,  # a label such as $x$ is text
    "pdf.fonttype": 42,
    "font.family": "DejaVu Sans",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
    "axes.titley": 1.0,  # or every title would measure its axes again at every draw
    "axes.titlesize": 9,
    "axes.labelsize": 8.5,
    "xtick.labelsize": 8,
    "ytick.labelsize": 8,
    "legend.fontsize": 8,
    "legend.title_fontsize": 8,
}


@dataclass
class _Page:
    chapter: int = 0
    simulated: bool = False
    export: Path | None = None
    shown: dict[str, list[str]] = field(default_factory=dict)  # the names of its figures and of its tables


_page = _Page()


def begin(analysis: Appraisal, chapter: int) -> None:
    """Start a chapter: set the theme, and say whose data this is. Figures and tables are numbered within it."""
    global _page
    study = analysis.study
    path = released().get(chapter)
    if path and (unmet := declaration(path).unmet(study)):
        raise InputError(
            f"Notebook {chapter:02} needs {listing(unmet)}, which '{study.name}' lacks; see `petil check`."
        )
    adopt(analysis.data)
    _page = _Page(chapter, study.simulated, RunContext.current().export)
    sns.set_theme("paper", "ticks", PALETTE, rc=STYLE)
    text = f"Study: {study.title or study.name}."
    if study.simulated:
        text += f" {SIMULATED}"
    _publish(f"<p><em>{html.escape(text)}</em></p>", {"kind": "skip"})


def _publish(markup: str, content: dict[str, Any]) -> None:
    publish_display_data(
        {"text/html": f'<div class="tex2jax_ignore mathjax_ignore">{markup}</div>'}, {"petil": content}
    )


def _smoothed(text: str) -> str:
    """Under `min_cell`, 'all 131 patients' may have become 'all about 130 patients'."""
    if not rule().applies:
        return text
    return re.sub(r"\b(?:all|the|its) about (?=\d)", "about ", text).replace("n=about", "about")


def _numbered(kind: str, name: str, caption: str) -> dict[str, Any]:
    caption = _smoothed(caption)
    names = _page.shown.setdefault(kind, [])
    if name not in names:
        names.append(name)
    if _page.simulated:
        caption += " Simulated data."
    number = f"{_page.chapter}.{names.index(name) + 1}"
    name = f"{_page.chapter:02}_{name}"
    return {"kind": kind, "name": name, "id": anchors.of_exhibit(kind, name), "number": number, "caption": caption}


def _caption(item: dict[str, Any]) -> str:
    return f"<p><b>{item['kind']} {item['number']}.</b> {html.escape(item['caption'])}</p>"


def say(*sentences: str, key: bool = False) -> None:
    """Show a computed paragraph. Empty sentences are dropped, and ``key`` marks a finding."""
    text = _smoothed(" ".join(filter(None, sentences)))
    if text:
        _publish(f"<p>{html.escape(text)}</p>", {"kind": "finding" if key else "say", "text": text})


def paragraph(title: str, text: str) -> None:
    """Show a paragraph that opens with its title, and that a table can link to."""
    text = _smoothed(text)
    content = {"kind": "paragraph", "id": anchors.of_paragraph(_page.chapter, title), "title": title, "text": text}
    _publish(f"<p><b>{html.escape(title)}.</b> {html.escape(text)}</p>", content)


def heading(text: str) -> None:
    """Show a computed subheading, as for each of several outcomes."""
    _publish(f"<h3>{html.escape(text)}</h3>", {"kind": "heading", "text": text})


def caution(cautions: list[str]) -> None:
    """Show what the checks of the cohort found doubtful. It belongs beside a verdict."""
    if cautions:
        text = " ".join(["Caution.", *cautions])
        _publish(f"<p><strong>{html.escape(text)}</strong></p>", {"kind": "caution", "text": text})


def table(name: str, frame: pd.DataFrame, caption: str, links: str | None = None) -> None:
    """Show a table of formatted cells, without its index. ``links`` names a column of notebook names or ids."""
    cells = frame.astype(object).where(frame.notna(), "")
    if rule().applies and cells.astype(str).map(lambda cell: bool(HELD_BACK.search(cell))).any(axis=None):
        caption += f" Counts under {rule().least}, and figures that would give them away, are withheld or approximate."
    header = [str(title) for title in cells.columns]
    rows = [[str(cell) for cell in row] for row in cells.to_numpy()]
    item = _numbered("Table", name, caption) | {"header": header, "rows": rows, "links": links}
    body = "".join(_row(row, "td") for row in rows)
    _publish(f"{_caption(item)}<table>{_row(header, 'th')}{body}</table>", item)


def _row(cells: list[str], tag: str) -> str:
    return "<tr>" + "".join(f"<{tag}>{html.escape(cell)}</{tag}>" for cell in cells) + "</tr>"


def figure(name: str, fig: Figure, caption: str) -> None:
    """Show a figure. Under ``petil run`` it is also saved as a PDF and a 300 dpi PNG."""
    if fig.get_label() == WITHHELD:
        caption = f"This figure is withheld, since it would give away a count under {rule().least}."
    elif rule().has_rounded:
        caption += (
            f" Counts are rounded to multiples of {rule().least}, and what fewer patients would show is left out."
        )
    item = _numbered("Figure", name, caption)
    if _page.simulated:
        fig.suptitle("Simulated data", x=0.995, ha="right", size=7, color="0.45")
    image = drawing.laid_out(fig)
    if _page.export:
        item["words"] = sorted({text.get_text() for text in fig.findobj(Text)})  # to be scanned for ids
        drawing.save(fig, image, _page.export, item["name"])

    data = {"image/png": base64.b64encode(drawing.thumbnail(image)).decode(), "text/plain": f"Figure {item['number']}"}
    publish_display_data(data, {"petil": item, "image/png": {"width": image.width // 3}})
    _publish(_caption(item), {"kind": "skip"})


def panels(count: int = 1, columns: int = 2, height: float = 3.0, **options: Any) -> tuple[Figure, list[Any]]:
    """A page-wide figure with ``count`` axes in rows of ``height`` inches."""
    rule().has_rounded = False
    columns = min(columns, count)
    rows = math.ceil(count / columns)
    fig, axes = plt.subplots(rows, columns, figsize=(WIDTH, round(height * rows, 1)), squeeze=False, **options)
    plt.close(fig)  # or the notebook would show it a second time
    for spare in axes.flat[count:]:
        spare.remove()
    return fig, list(axes.flat[:count])


def wrap(text: object, width: int = 24, lines: int = 2) -> str:
    """A label that fits a figure."""
    longest = max(map(len, str(text).split()), default=0)
    wrapped = textwrap.wrap(str(text), max(width, min(longest, 2 * width)))  # a long word is better left whole
    if len(wrapped) > lines:
        last = " ".join(wrapped[lines - 1 :])
        wrapped[lines - 1 :] = [last[: max(width, len(wrapped[lines - 1]))].rstrip() + "…"]
    return "\n".join(wrapped)


def _plain(value: Any, is_count: bool = False) -> Any:
    if is_count and isinstance(value, int | np.integer):
        return rule().number(int(value))
    if isinstance(value, Metric):
        value = value._asdict()
    if isinstance(value, dict):
        return {str(key): _plain(item, is_count or key in COUNTS) for key, item in value.items()}
    if isinstance(value, list | tuple | np.ndarray):
        return [_plain(item) for item in value]
    if isinstance(value, float | np.floating):
        return float(f"{value:.8g}") if math.isfinite(value) else None
    if isinstance(value, np.generic):
        return value.item()
    return value


def record(**results: Any) -> None:
    """Add entries to results.json, when run by ``petil run``. Mappings from several chapters are merged."""
    if _page.export:
        with (_page.export / "results.jsonl").open("a", encoding="utf-8") as file:
            print(json.dumps(_plain(results)), file=file)
