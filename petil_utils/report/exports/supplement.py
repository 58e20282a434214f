"""The supplement for a journal: a Word document, and every table as CSV and in one workbook."""

from __future__ import annotations

import base64
import csv
import io
import re
from pathlib import Path
from typing import Any

import docx
import mistune
import xlsxwriter
from docx.enum.style import WD_STYLE_TYPE
from docx.oxml import OxmlElement
from docx.shared import Inches, Pt

from ...cohort.cells import NUMBER, inert
from ..words import SIMULATED
from .content import Block, Chapter, as_supplement


def write_tables(chapters: list[Chapter], folder: Path) -> None:
    (folder / "tables").mkdir()
    with xlsxwriter.Workbook(folder / "tables.xlsx") as book:
        bold, formats = book.add_format({"bold": True}), {}
        for table in (t for chapter in as_supplement(chapters) for t in chapter.exhibits("Table")):
            rows = [table["header"], *table["rows"]]
            with (folder / "tables" / f"{table['name']}.csv").open("w", newline="", encoding="utf-8-sig") as file:
                csv.writer(file).writerows(map(inert, row) for row in rows)
            sheet = book.add_worksheet(f"{table['number']} {table['name'][3:]}"[:31])
            for r, row in enumerate(rows, 2):
                for c, cell in enumerate(row):
                    if r > 2 and NUMBER.fullmatch(cell) and "e" not in cell.lower():
                        pattern = re.sub(r"\d", "0", re.sub(r"^[+-]?\d*", "0", cell))  # the digits shown elsewhere
                        if pattern not in formats:
                            formats[pattern] = book.add_format({"num_format": pattern, "align": "left"})
                        sheet.write_number(r, c, float(cell), formats[pattern])
                    else:
                        sheet.write_string(r, c, cell, bold if r == 2 else None)
            sheet.autofit()
            sheet.write_string(0, 0, f"Table {table['number']}. {table['caption']}")


def write_word(chapters: list[Chapter], path: Path, title: str, simulated: bool) -> None:
    document = docx.Document()
    document.core_properties.author = document.core_properties.comments = ""
    section, cells = (
        document.sections[0],
        document.styles.add_style("Table text", WD_STYLE_TYPE.PARAGRAPH),
    )
    section.left_margin = section.right_margin = Inches(1)
    section.header.paragraphs[0].text = SIMULATED * simulated
    cells.font.size = Pt(8)
    cells.paragraph_format.space_after = Pt(1)
    document.add_heading(_printable(f"Supplement: {title}"), 0)
    titles = {chapter.name: chapter.title for chapter in chapters}
    for chapter in as_supplement(chapters):
        document.add_heading(_printable(chapter.title), 1)
        for block in chapter.blocks:
            if block["kind"] == "markdown":
                _add_markdown(document, mistune.create_markdown(renderer=None)(block["text"]))
            elif block["kind"] in ("say", "finding", "caution", "text"):
                document.add_paragraph(_printable(block["text"]))
            elif block["kind"] == "heading":
                document.add_heading(_printable(block["text"]), 3)
            elif block["kind"] == "Figure":
                picture = document.add_picture(str(path.parent / "figures" / f"{block['name']}.png"), Inches(6.5))
                picture._inline.docPr.set("descr", _printable(block["caption"]))
                document.paragraphs[-1].paragraph_format.keep_with_next = True
                _add_caption(document, block)
            elif block["kind"] == "image":
                document.add_picture(io.BytesIO(base64.b64decode(block["png"])), Inches(6.5))
            elif block["kind"] == "Table":
                _add_caption(document, block).paragraph_format.keep_with_next = True
                _add_table(document, block, cells.style_id, titles if block["links"] else {})
    document.save(str(path))


def _printable(text: str) -> str:
    """XML cannot hold control characters, lone surrogates or the two non-characters."""
    return re.sub(r"[\x00-\x1f\ud800-\udfff\ufffe\uffff]", " ", text)


def _add_caption(document: Any, block: Block) -> Any:
    paragraph = document.add_paragraph()
    paragraph.add_run(f"{block['kind']} {block['number']}. ").bold = True
    paragraph.add_run(_printable(block["caption"]))
    return paragraph


def _add_table(document: Any, block: Block, style: str, titles: dict[str, str]) -> None:
    rows = [block["header"], *block["rows"]]
    table = document.add_table(len(rows), len(rows[0]), "Table Grid")
    for row, element in zip(rows, table._tbl.tr_lst):  # the public cell lookup is quadratic
        for text, cell in zip(row, element.tc_lst):
            cell.p_lst[0].style = style
            cell.p_lst[0].add_r().text = _printable(titles.get(text, text))
    table._tbl.tr_lst[0].get_or_add_trPr().append(OxmlElement("w:tblHeader"))
    for cell in table.rows[0].cells:
        cell.paragraphs[0].runs[0].bold = True
    document.add_paragraph()


def _add_markdown(document: Any, nodes: Any, style: str | None = None) -> None:
    for node in nodes:
        if node["type"] in ("list", "list_item"):
            _add_markdown(document, node["children"], "List Bullet")
        elif "children" in node:
            heading = node["type"] == "heading" and f"Heading {node['attrs']['level']}"
            _add_runs(document.add_paragraph(style=heading or style), node["children"], set())


def _add_runs(paragraph: Any, nodes: Any, within: set[str]) -> None:
    for node in nodes:
        if "children" in node:
            _add_runs(paragraph, node["children"], within | {node["type"]})
        else:
            run = paragraph.add_run(_printable(node.get("raw", " ")))
            run.bold, run.italic = "strong" in within or None, "emphasis" in within or None
