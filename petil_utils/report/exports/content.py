"""An executed notebook as a run of blocks, from which pages and supplements are made."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

Block = dict[str, Any]


@dataclass
class Chapter:
    name: str
    title: str
    blocks: list[Block]

    @property
    def number(self) -> int:
        return int(self.name[:2])

    def exhibits(self, kind: str) -> list[Block]:
        return [block for block in self.blocks if block["kind"] == kind]


def read_chapter(name: str, notebook: Any) -> Chapter:
    blocks, title = list(_blocks(notebook)), name
    first = next((block for block in blocks if block["kind"] == "markdown"), None)
    if first and (heading := re.match(r"# (.*)", first["text"])):
        title, first["text"] = heading[1], first["text"][heading.end() :].strip()
    return Chapter(name, title, blocks)


def _blocks(notebook: Any) -> Iterator[Block]:
    code: list[str] = []  # cells that show nothing are folded together with the next that does
    for cell in notebook.cells:
        if cell.cell_type == "markdown":
            yield {"kind": "markdown", "text": cell.source}
        elif cell.cell_type == "code":
            code.append(cell.source)
            shown = [block for output in cell.outputs if (block := _block(output))["kind"] != "skip"]
            if shown:
                yield from [*shown, {"kind": "code", "text": "\n\n".join(code)}]
                code = []
    if code:
        yield {"kind": "code", "text": "\n\n".join(code)}


def _block(output: Any) -> Block:
    data = output.get("data", {})
    if own := output.get("metadata", {}).get("petil"):
        return {**own, "png": data.get("image/png")}
    if "image/png" in data:
        return {"kind": "image", "png": data["image/png"]}
    return {"kind": "text", "text": output.get("text") or data.get("text/plain", "")}


def as_supplement(chapters: list[Chapter]) -> list[Chapter]:
    """The same chapters with figures and tables numbered S1, S2 and so on."""
    counts = {"Figure": 0, "Table": 0}

    def renumbered(block: Block) -> Block:
        if block["kind"] not in counts:
            return block
        counts[block["kind"]] += 1
        return block | {"number": f"S{counts[block['kind']]}"}

    return [Chapter(c.name, c.title, [renumbered(block) for block in c.blocks]) for c in chapters]
