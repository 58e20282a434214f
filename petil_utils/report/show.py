"""A notebook's sentences, tables and figures.

Each is displayed as escaped HTML, and carries its content as metadata, from which every export is made.
"""

from __future__ import annotations

import base64
import html
import io
import json
import math
import os
import textwrap
from pathlib import Path
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import seaborn as sns
from IPython.display import publish_display_data
from matplotlib.figure import Figure
from matplotlib.text import Text
from PIL import Image

from ..stats.metrics import Metric
from ..study import Study
from .content import SIMULATED

WIDTH = 7.5  # inches, a journal's full page
PALETTE = ["#0173b2", "#d55e00", "#029e73", "#cc78bc", "#de8f05", "#56b4e9", "#ca9161", "#555555"]
_page: dict[str, Any] = {"chapter": 0, "simulated": False, "Figure": [], "Table": []}


def begin(chapter: int, study: Study) -> None:
    _page.update(chapter=chapter, simulated=study.simulated, Figure=[], Table=[])
    style = {
        "figure.constrained_layout.use": True,
        "text.parse_math": False,  # a label such as $x$ is text
        "pdf.fonttype": 42,
        "font.family": "DejaVu Sans",
        "axes.spines.top": False,
        "axes.spines.right": False,
        "legend.frameon": False,
        "axes.titlesize": 9,
        "axes.labelsize": 8.5,
        "xtick.labelsize": 8,
        "ytick.labelsize": 8,
        "legend.fontsize": 8,
        "legend.title_fontsize": 8,
    }
    sns.set_theme("paper", "ticks", PALETTE, rc=style)
    text = f"Study: {study.title or study.name}." + f" {SIMULATED}" * study.simulated
    _publish(f"<p><em>{html.escape(text)}</em></p>", {"kind": "skip"})


def _publish(markup: str, content: dict[str, Any]) -> None:
    publish_display_data(
        {"text/html": f'<div class="tex2jax_ignore mathjax_ignore">{markup}</div>'}, {"petil": content}
    )


def _numbered(kind: str, name: str, caption: str) -> dict[str, Any]:
    if name not in _page[kind]:
        _page[kind].append(name)
    chapter, number = _page["chapter"], _page[kind].index(name) + 1
    caption += " Simulated data." * _page["simulated"]
    return {"kind": kind, "name": f"{chapter:02}_{name}", "number": f"{chapter}.{number}", "caption": caption}


def _caption(item: dict[str, Any]) -> str:
    return f"<p><b>{item['kind']} {item['number']}.</b> {html.escape(item['caption'])}</p>"


def say(*sentences: str, key: bool = False) -> None:
    """A computed paragraph. Empty sentences are dropped, and ``key`` marks a finding."""
    if text := " ".join(filter(None, sentences)):
        _publish(f"<p>{html.escape(text)}</p>", {"kind": "finding" if key else "say", "text": text})


def caution(cautions: list[str]) -> None:
    """What the checks of the cohort found doubtful, to be shown beside a verdict."""
    if cautions:
        text = " ".join(["Caution.", *cautions])
        _publish(f"<p><strong>{html.escape(text)}</strong></p>", {"kind": "caution", "text": text})


def table(name: str, frame: pd.DataFrame, caption: str, links: str | None = None) -> None:
    """Show a table of formatted cells, without its index. ``links`` names a column of notebook names."""
    frame = frame.astype(object).where(frame.notna(), "")
    header, rows = list(map(str, frame.columns)), [list(map(str, row)) for row in frame.to_numpy()]
    item = _numbered("Table", name, caption) | {"header": header, "rows": rows, "links": links}
    head = "".join(f"<th>{html.escape(cell)}</th>" for cell in header)
    body = "".join("<tr>" + "".join(f"<td>{html.escape(cell)}</td>" for cell in row) + "</tr>" for row in rows)
    _publish(f"{_caption(item)}<table><tr>{head}</tr>{body}</table>", item)


def figure(name: str, fig: Figure, caption: str) -> None:
    """Show a figure. Under ``petil run`` it is also saved as a PDF and a 300 dpi PNG."""
    item, folder = _numbered("Figure", name, caption), os.environ.get("PETIL_EXPORT")
    if _page["simulated"]:
        fig.suptitle("Simulated data", x=0.995, ha="right", size=7, color="0.45")
    pixels, small = io.BytesIO(), io.BytesIO()
    fig.savefig(pixels, format="rgba", dpi=300)
    width = int(fig.get_figwidth() * 300 + 1e-6)
    image = Image.frombytes("RGBA", (width, pixels.tell() // 4 // width), pixels.getvalue()).convert("RGB")
    image.reduce(2).quantize(128, Image.Quantize.MAXCOVERAGE, dither=Image.Dither.NONE).save(small, "png")
    if folder:
        fig.set_layout_engine("none")
        item["words"] = sorted({text.get_text() for text in fig.findobj(Text)})  # to be scanned for ids
        image.save(Path(folder, f"{item['name']}.png"), dpi=(300, 300), compress_level=3)
        fig.savefig(Path(folder, f"{item['name']}.pdf"), metadata={"CreationDate": None})
    data = {"image/png": base64.b64encode(small.getvalue()).decode(), "text/plain": f"Figure {item['number']}"}
    publish_display_data(data, {"petil": item, "image/png": {"width": width // 3}})
    _publish(_caption(item), {"kind": "skip"})


def panels(count: int = 1, columns: int = 2, height: float = 3.0, **options: Any) -> tuple[Figure, list[Any]]:
    """A page-wide figure with ``count`` axes in rows of ``height`` inches."""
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


def _plain(value: Any) -> Any:
    if isinstance(value, Metric):
        value = value._asdict()
    if isinstance(value, dict):
        return {str(key): _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple | np.ndarray):
        return [_plain(item) for item in value]
    if isinstance(value, float | np.floating):
        return float(f"{value:.8g}") if math.isfinite(value) else None
    return value.item() if isinstance(value, np.generic) else value


def record(**results: Any) -> None:
    """Add top-level entries to results.json, when run by ``petil run``."""
    if folder := os.environ.get("PETIL_EXPORT"):
        with Path(folder, "results.jsonl").open("a", encoding="utf-8") as file:
            print(json.dumps(_plain(results)), file=file)
