"""Every table as a CSV file, and all of them in one workbook."""

import csv
import re
from pathlib import Path
from typing import Any

import xlsxwriter

from ...cohort.cells import NUMBER, inert
from .content import Block, Chapter
from .links import linked
from .numbering import as_supplement

SHEET_NAME_LENGTH = 31  # Excel's limit
HEADER_ROW = 2  # counted from zero, under the caption and a blank row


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
