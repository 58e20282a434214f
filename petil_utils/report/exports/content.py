"""An executed notebook as a run of blocks, from which pages and supplements are made."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

Block = dict[str, Any]  # its "kind" says which other keys it has


@dataclass
class Chapter:
    """One executed notebook. ``name`` starts with its two-digit number."""

    name: str
    title: str
    blocks: list[Block]
    place: int = 0  # its number in this report; the first page has none

    def exhibits(self, kind: str) -> list[Block]:
        """The blocks of one kind, such as 'Figure' or 'Table'."""
        return [block for block in self.blocks if block["kind"] == kind]


def read_chapter(name: str, notebook: Any) -> Chapter:
    """A notebook as a chapter. A heading that opens its first Markdown cell is taken out to be the title."""
    chapter = Chapter(name, title=name, blocks=list(_blocks(notebook)))
    prose = chapter.exhibits("markdown")
    if prose:
        opening = prose[0]
        heading = re.match(r"# (?P<title>.*)", opening["text"])
        if heading:
            chapter.title = heading["title"]
            opening["text"] = opening["text"][heading.end() :].strip()
    return chapter


def _blocks(notebook: Any) -> Iterator[Block]:
    code: list[str] = []  # cells that show nothing are folded together with the next that does
    for cell in notebook.cells:
        if cell.cell_type == "markdown":
            yield {"kind": "markdown", "text": cell.source, "tags": cell.metadata.get("tags", [])}
        elif cell.cell_type == "code":
            code.append(cell.source)
            outputs = [_block(output) for output in cell.outputs]
            shown = [block for block in outputs if block["kind"] != "skip"]
            if shown:
                yield from shown
                yield _code_block(code)
                code = []
    if code:
        yield _code_block(code)


def _code_block(sources: list[str]) -> Block:
    return {"kind": "code", "text": "\n\n".join(sources)}


def _block(output: Any) -> Block:
    """One output of a cell: as PETIL described it when showing it, or else as a picture or as text."""
    data = output.get("data", {})
    description = output.get("metadata", {}).get("petil")
    if description:
        return {**description, "png": data.get("image/png")}
    if "image/png" in data:
        return {"kind": "image", "png": data["image/png"]}
    return {"kind": "text", "text": output.get("text") or data.get("text/plain", "")}
