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
from .content import Block, Chapter
from .links import linked
from .numbering import as_supplement

SHEET_NAME_LENGTH = 31  # Excel's limit
HEADER_ROW = 2  # counted from zero, under the caption and a blank row
PICTURE_WIDTH = Inches(6.5)


def write_tables(chapters: list[Chapter], folder: Path) -> None:
    """Write every table as a CSV file in tables/, and as a sheet of tables.xlsx."""
    (folder / "tables").mkdir()
    with xlsxwriter.Workbook(folder / "tables.xlsx") as book:
        formats = _CellFormats(book)
        for chapter in linked(as_supplement(chapters)):
            for table in chapter.exhibits("Table"):
                _write_csv(table, folder / "tables" / f"{table['name']}.csv")
                _write_sheet(table, book, formats)


def _write_csv(table: Block, path: Path) -> None:
    with path.open("w", newline="", encoding="utf-8-sig") as file:
        writer = csv.writer(file)
        for row in [table["header"], *table["rows"]]:
            writer.writerow([inert(cell) for cell in row])


class _CellFormats:
    """A workbook's formats, each made once."""

    def __init__(self, book: Any) -> None:
        self.book = book
        self.bold = book.add_format({"bold": True})
        self.by_pattern: dict[str, Any] = {}

    def like(self, number: str) -> Any:
        """The format that shows as many decimals as the report does: '0.00' for '-12.50'."""
        one_whole_digit = re.sub(r"^[+-]?\d*", "0", number)
        pattern = re.sub(r"\d", "0", one_whole_digit)
        if pattern not in self.by_pattern:
            self.by_pattern[pattern] = self.book.add_format({"num_format": pattern, "align": "left"})
        return self.by_pattern[pattern]


def _write_sheet(table: Block, book: Any, formats: _CellFormats) -> None:
    without_chapter_number = table["name"][3:]
    name = f"{table['number']} {without_chapter_number}"
    sheet = book.add_worksheet(name[:SHEET_NAME_LENGTH])
    for column, cell in enumerate(table["header"]):
        sheet.write_string(HEADER_ROW, column, cell, formats.bold)
    for row, cells in enumerate(table["rows"], start=HEADER_ROW + 1):
        for column, cell in enumerate(cells):
            if NUMBER.fullmatch(cell) and "e" not in cell.lower():
                sheet.write_number(row, column, float(cell), formats.like(cell))
            else:
                sheet.write_string(row, column, cell)
    sheet.autofit()  # before the caption is written, or the first column would be as wide as it
    sheet.write_string(0, 0, f"Table {table['number']}. {table['caption']}")


def write_word(chapters: list[Chapter], path: Path, title: str, simulated: bool) -> None:
    """Write the chapters, without their code, as a Word document. Figures are read from figures/ beside it."""
    document = _blank_document(simulated)
    cell_style = _add_cell_style(document)
    document.add_heading(_printable(f"Supplement: {title}"), level=0)
    for chapter in linked(as_supplement(chapters)):
        document.add_heading(_printable(chapter.title), level=1)
        for block in chapter.blocks:
            _add_block(document, block, path.parent / "figures", cell_style)
    document.save(str(path))


def _blank_document(simulated: bool) -> Any:
    document = docx.Document()
    document.core_properties.author = ""
    document.core_properties.comments = ""
    section = document.sections[0]
    section.left_margin = Inches(1)
    section.right_margin = Inches(1)
    page_header = section.header.paragraphs[0]
    page_header.text = SIMULATED if simulated else ""
    return document


def _add_cell_style(document: Any) -> str:
    """Define the style of text in tables, and give its id."""
    style = document.styles.add_style("Table text", WD_STYLE_TYPE.PARAGRAPH)
    style.font.size = Pt(8)
    style.paragraph_format.space_after = Pt(1)
    return style.style_id


def _add_block(document: Any, block: Block, figures: Path, cell_style: str) -> None:
    kind = block["kind"]
    if kind == "markdown":
        parse = mistune.create_markdown(renderer=None)
        _add_markdown(document, parse(block["text"]))
    elif kind in ("say", "finding", "caution", "text"):
        document.add_paragraph(_printable(block["text"]))
    elif kind == "paragraph":
        paragraph = document.add_paragraph()
        paragraph.add_run(_printable(f"{block['title']}. ")).bold = True
        paragraph.add_run(_printable(block["text"]))
    elif kind == "heading":
        document.add_heading(_printable(block["text"]), level=3)
    elif kind == "Figure":
        _add_figure(document, block, figures)
    elif kind == "image":
        png = base64.b64decode(block["png"])
        document.add_picture(io.BytesIO(png), PICTURE_WIDTH)
    elif kind == "Table":
        caption = _add_caption(document, block)
        caption.paragraph_format.keep_with_next = True
        _add_table(document, block, cell_style)


def _printable(text: str) -> str:
    """XML cannot hold control characters, lone surrogates or the two non-characters."""
    return re.sub(r"[\x00-\x1f\ud800-\udfff\ufffe\uffff]", " ", text)


def _add_caption(document: Any, block: Block) -> Any:
    paragraph = document.add_paragraph()
    paragraph.add_run(f"{block['kind']} {block['number']}. ").bold = True
    paragraph.add_run(_printable(block["caption"]))
    return paragraph


def _add_figure(document: Any, block: Block, figures: Path) -> None:
    picture = document.add_picture(str(figures / f"{block['name']}.png"), PICTURE_WIDTH)
    picture._inline.docPr.set("descr", _printable(block["caption"]))  # the text for screen readers
    document.paragraphs[-1].paragraph_format.keep_with_next = True
    _add_caption(document, block)


def _add_table(document: Any, block: Block, style: str) -> None:
    rows = [block["header"], *block["rows"]]
    table = document.add_table(len(rows), len(block["header"]), "Table Grid")
    row_elements = table._tbl.tr_lst  # the public cell lookup is quadratic
    for row, row_element in zip(rows, row_elements):
        for text, cell_element in zip(row, row_element.tc_lst):
            paragraph = cell_element.p_lst[0]
            paragraph.style = style
            paragraph.add_r().text = _printable(text)

    repeat_on_each_page = OxmlElement("w:tblHeader")
    row_elements[0].get_or_add_trPr().append(repeat_on_each_page)
    for cell in table.rows[0].cells:
        cell.paragraphs[0].runs[0].bold = True
    document.add_paragraph()


def _add_markdown(document: Any, nodes: Any, style: str | None = None) -> None:
    """Add parsed Markdown as headings, bullets and paragraphs."""
    for node in nodes:
        if node["type"] in ("list", "list_item"):
            _add_markdown(document, node["children"], "List Bullet")
        elif node["type"] == "heading":
            paragraph = document.add_paragraph(style=f"Heading {node['attrs']['level']}")
            _add_runs(paragraph, node["children"], within=set())
        elif "children" in node:
            paragraph = document.add_paragraph(style=style)
            _add_runs(paragraph, node["children"], within=set())


def _add_runs(paragraph: Any, nodes: Any, within: set[str]) -> None:
    """Add a paragraph's text. ``within`` holds the types of the nodes that enclose these."""
    for node in nodes:
        if "children" in node:
            _add_runs(paragraph, node["children"], within | {node["type"]})
        else:
            run = paragraph.add_run(_printable(node.get("raw", " ")))
            # None leaves it to the paragraph's style, where False would take the bold off a heading.
            run.bold = "strong" in within or None
            run.italic = "emphasis" in within or None
