"""The supplement for a journal: every chapter's results in one Word document, without the code or the teaching.

Pages are numbered within chapters, as in 3-1. Only a word processor can tell where a page ends, and in this way the
contents are right without one.
"""

import base64
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import mistune
from docx.enum.text import WD_TAB_ALIGNMENT, WD_TAB_LEADER
from docx.shared import Pt

from .content import Block, Chapter
from .links import linked
from .numbering import as_supplement
from .typesetting import PORTRAIT, typeset
from .word import WordFile, element

KEPT = "supplement"  # the tag of a Markdown cell whose prose a journal should have
COMPUTED_LEVEL = 3  # of a heading that a notebook's code shows


def write_supplement(chapters: list[Chapter], path: Path, title: str, simulated: bool) -> None:
    """Write the chapters that show anything. Figures are read from figures/ beside ``path``."""
    chapters = [replace(chapter, blocks=for_a_journal(chapter.blocks)) for chapter in linked(as_supplement(chapters))]
    chapters = [chapter for chapter in chapters if chapter.blocks]
    word = WordFile(path, f"Supplement: {title}", simulated)
    _add_contents(word, chapters)
    for chapter in chapters:
        _start_chapter(word, chapter)
        for block in chapter.blocks:
            _add_block(word, block)
    word.save()


# What is kept


def for_a_journal(blocks: list[Block]) -> list[Block]:
    """The outputs, any prose that is tagged for the supplement, and the headings that have something under them."""
    kept = []
    waiting: list[Block] = []
    for block in _without_teaching(blocks):
        if block["kind"] == "heading":
            waiting = [each for each in waiting if each["level"] < block["level"]]
            waiting.append(block)
        else:
            kept += [*waiting, block]
            waiting = []
    return kept


def _without_teaching(blocks: list[Block]) -> Iterator[Block]:
    """Markdown becomes headings and parsed 'prose'. A computed heading ranks below the written one before it."""
    parse: Any = mistune.create_markdown(renderer=None)
    level = 1
    for block in blocks:
        if block["kind"] == "markdown":
            for node in parse(block["text"]):
                if node["type"] == "heading":
                    level = max(node["attrs"]["level"], 2)
                    text = "".join(text for text, _ in _runs(node["children"]))
                    yield {"kind": "heading", "text": text, "level": level}
                elif KEPT in block.get("tags", []) and "children" in node:
                    yield {"kind": "prose", "node": node}
        elif block["kind"] == "heading":
            yield block | {"level": max(COMPUTED_LEVEL, level + 1)}
        elif block["kind"] != "code":
            yield block


# Chapters and their contents


def _title(chapter: Chapter) -> str:
    if not chapter.place:
        return chapter.title
    return f"{chapter.place}. {chapter.title}"


def _bookmark(chapter: Chapter) -> str:
    return f"chapter_{chapter.place}"


def _start_chapter(word: WordFile, chapter: Chapter) -> None:
    word.new_page()
    if chapter.place:
        word.number_pages(prefix=f"{chapter.place}-")
    else:
        word.number_pages(numerals="lowerRoman")
    heading = word.heading(_title(chapter), 1)
    heading._p.append(element("bookmarkStart", id=str(chapter.place), name=_bookmark(chapter)))
    heading._p.append(element("bookmarkEnd", id=str(chapter.place)))


def _add_contents(word: WordFile, chapters: list[Chapter]) -> None:
    word.heading("Contents", 1)
    for chapter in chapters:
        first_page = f"{chapter.place}-1" if chapter.place else "i"
        entry = word.paragraph()
        entry.paragraph_format.tab_stops.add_tab_stop(Pt(PORTRAIT), WD_TAB_ALIGNMENT.RIGHT, WD_TAB_LEADER.DOTS)
        link = element("hyperlink", anchor=_bookmark(chapter))
        link.append(entry.add_run(typeset(_title(chapter)))._r)
        entry._p.append(link)
        spans = [_span(chapter, kind) for kind in ("Table", "Figure") if chapter.exhibits(kind)]
        if spans:
            entry.add_run(f" ({'; '.join(spans)})").font.size = Pt(8)
        entry.add_run(f"\t{first_page}")


def _span(chapter: Chapter, kind: str) -> str:
    """As in 'Tables S4 to S9'."""
    numbers = [block["number"] for block in chapter.exhibits(kind)]
    if len(numbers) == 1:
        return f"{kind} {numbers[0]}"
    return f"{kind}s {numbers[0]} to {numbers[-1]}"


# Blocks


def _add_block(word: WordFile, block: Block) -> None:
    kind = block["kind"]
    if kind == "heading":
        word.heading(block["text"], block["level"])
    elif kind == "prose":
        _add_prose(word, block["node"])
    elif kind in ("say", "finding"):
        word.paragraph(block["text"])
    elif kind == "caution":
        word.paragraph().add_run(typeset(block["text"])).bold = True
    elif kind == "paragraph":
        word.titled(block["title"], block["text"])
    elif kind == "text":
        lines = map(typeset, block["text"].splitlines())
        word.paragraph(style="Output").add_run("\n".join(lines))
    elif kind == "Figure":
        word.figure(block)
    elif kind == "image":
        word.picture(base64.b64decode(block["png"]), "Figure without a caption")
    elif kind == "Table":
        word.table(block)


def _add_prose(word: WordFile, node: Any, style: str = "Normal") -> None:
    """Add parsed Markdown as bullets and paragraphs."""
    if node["type"] in ("list", "list_item"):
        for child in node["children"]:
            _add_prose(word, child, "List Bullet")
    elif "children" in node:
        paragraph = word.paragraph(style=style)
        for text, within in _runs(node["children"]):
            run = paragraph.add_run(typeset(text))
            run.bold = "strong" in within
            run.italic = "emphasis" in within


def _runs(nodes: Any, within: tuple[str, ...] = ()) -> Iterator[tuple[str, tuple[str, ...]]]:
    """Each piece of text, with the types of the nodes that enclose it."""
    for node in nodes:
        if "children" in node:
            yield from _runs(node["children"], (*within, node["type"]))
        else:
            yield node.get("raw", " "), within
