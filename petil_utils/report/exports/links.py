"""Giving each exhibit and titled paragraph an id, and turning a table's column of ids into links."""

from dataclasses import replace
from typing import NamedTuple

from .content import Block, Chapter

LOST = "Not in this report"  # the status of a row whose answer a user's own notebooks no longer show


class Link(NamedTuple):
    text: str
    chapter: str
    anchor: str | None = None  # None for the chapter itself


def linked(chapters: list[Chapter]) -> list[Chapter]:
    """The same chapters with unique ids. A table's linking column becomes text, with its links under 'targets'."""
    places = {chapter.name: Link(chapter.title, chapter.name) for chapter in chapters}
    with_ids = []
    for chapter in chapters:
        blocks = []
        for block in chapter.blocks:
            if anchor := block.get("id"):
                while anchor in places:
                    anchor += "-again"
                places[anchor] = Link(_name(block), chapter.name, anchor)
                block = block | {"id": anchor}
            blocks.append(block)
        with_ids.append(replace(chapter, blocks=blocks))
    for chapter in with_ids:
        chapter.blocks = [_resolved(block, places) for block in chapter.blocks]
    return with_ids


def _name(block: Block) -> str:
    if "number" in block:
        return f"{block['kind']} {block['number']}"
    return block["title"]


def _resolved(block: Block, places: dict[str, Link]) -> Block:
    if not block.get("links"):
        return block
    header = block["header"]
    column = header.index(block["links"])
    rows = []
    targets = []
    for row in map(list, block["rows"]):
        wanted = row[column].split()
        if row[column] in places:  # a notebook's name may hold a space
            wanted = [row[column]]
        found = [places[anchor] for anchor in wanted if anchor in places]
        if len(found) < len(wanted) and "Status" in header:
            row[header.index("Status")] = LOST
        row[column] = "; ".join(link.text for link in found)
        rows.append(row)
        targets.append(found)
    return block | {"rows": rows, "targets": targets}
