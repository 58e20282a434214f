"""A table as Word's XML. It is written as text, since building it cell by cell takes many times as long."""

from typing import Any
from xml.sax.saxutils import escape

from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls

from .typesetting import CELL_MARGIN, Layout, wrapped_at_bracket

CELL_STYLE = "TableText"
TWIPS = 20  # to a point
KEPT_WHOLE = 14  # a table of no more rows than this stays on one page
BORDERS = (
    '<w:tblBorders><w:top w:val="single" w:sz="8" w:color="000000"/><w:bottom w:val="single" w:sz="8" '
    'w:color="000000"/><w:insideH w:val="single" w:sz="2" w:color="BBBBBB"/></w:tblBorders>'
)


def table_element(header: list[str], rows: list[list[str]], layout: Layout) -> Any:
    """Of typeset cells. Its columns are fixed, its rows do not split, and its header repeats on each page."""
    widths = [round(TWIPS * width) for width in layout.widths]
    margin = f'w:w="{TWIPS * CELL_MARGIN}" w:type="dxa"'
    properties = (
        f'<w:tblPr><w:tblW w:w="{sum(widths)}" w:type="dxa"/>{BORDERS}<w:tblLayout w:type="fixed"/>'
        f"<w:tblCellMar><w:left {margin}/><w:right {margin}/></w:tblCellMar></w:tblPr>"
    )
    grid = "".join(f'<w:gridCol w:w="{width}"/>' for width in widths)
    lines = [_row(header, widths, layout.font_size, is_header=True, keep_with_next=True)]
    for number, row in enumerate(rows, 1):
        remaining = len(rows) - number
        keep = remaining > 0 and (len(rows) <= KEPT_WHOLE or number == 1 or remaining == 1)
        cells = [wrapped_at_bracket(cell, width, layout.font_size) for cell, width in zip(row, layout.widths)]
        lines.append(_row(cells, widths, layout.font_size, is_header=False, keep_with_next=keep))
    return parse_xml(f"<w:tbl {nsdecls('w')}>{properties}<w:tblGrid>{grid}</w:tblGrid>{''.join(lines)}</w:tbl>")


def _row(cells: list[str], widths: list[int], font_size: float, is_header: bool, keep_with_next: bool) -> str:
    of_row = "<w:cantSplit/>"
    of_cell = ""
    of_paragraph = f'<w:pStyle w:val="{CELL_STYLE}"/>'
    of_run = f'<w:sz w:val="{round(2 * font_size)}"/>'
    if is_header:
        of_row += "<w:tblHeader/>"
        of_cell = '<w:shd w:val="clear" w:fill="EEEEEE"/><w:vAlign w:val="bottom"/>'
        of_run = f"<w:b/>{of_run}"
    if keep_with_next:
        of_paragraph += "<w:keepNext/>"
    written = [
        f'<w:tc><w:tcPr><w:tcW w:w="{width}" w:type="dxa"/>{of_cell}</w:tcPr>'
        f"<w:p><w:pPr>{of_paragraph}</w:pPr><w:r><w:rPr>{of_run}</w:rPr>"
        f'<w:t xml:space="preserve">{escape(cell)}</w:t></w:r></w:p></w:tc>'
        for cell, width in zip(cells, widths)
    ]
    return f"<w:tr><w:trPr>{of_row}</w:trPr>{''.join(written)}</w:tr>"
