"""A Word document as a journal wants it: plain styles, numbered pages, and captioned figures and tables."""

import io
from copy import deepcopy
from pathlib import Path
from typing import Any

import docx
from docx.enum.section import WD_ORIENT
from docx.enum.style import WD_STYLE_TYPE
from docx.enum.text import WD_ALIGN_PARAGRAPH
from docx.oxml import OxmlElement
from docx.oxml.ns import qn
from docx.shared import Inches, Pt, RGBColor

from ..words import SIMULATED
from .content import Block
from .typesetting import FONT, PORTRAIT, lay_out, typeset
from .word_table import table_element

PAGE = (Inches(8.5), Inches(11))
MARGIN = Inches(1)
TALLEST_PICTURE = Inches(7.2)  # which leaves room for a heading and a caption
STYLES = {  # the size of the font, and the space before and after, in points
    "Normal": (10, 0, 7),
    "Title": (18, 0, 14),
    "Heading 1": (15, 16, 8),
    "Heading 2": (12, 14, 5),
    "Heading 3": (10.5, 10, 4),
    "Heading 4": (10, 8, 4),
    "Caption": (9, 8, 6),
    "Header": (9, 0, 0),
    "Footer": (9, 0, 0),
    "Table Text": (7, 1.5, 1.5),
    "Table End": (4, 0, 4),
    "Output": (8, 0, 7),
}


def element(tag: str, **attributes: str) -> Any:
    """An element of Word's own namespace."""
    return OxmlElement(f"w:{tag}", {qn(f"w:{name}"): value for name, value in attributes.items()})


class WordFile:
    """Written from top to bottom. It turns the page for a wide table, and back for whatever follows."""

    def __init__(self, path: Path, title: str, simulated: bool) -> None:
        self.path = path
        self.document: Any = docx.Document()
        self.document.core_properties.author = ""
        self.document.core_properties.comments = ""
        self._styles = {name: _define_style(self.document, name) for name in STYLES}
        self._styles["List Bullet"] = self.document.styles["List Bullet"].style_id
        self._headings: list[Any] = []  # those that nothing has followed yet
        self._section = self.document.sections[0]  # always the last, since earlier ones are copied from it
        self._section.left_margin = MARGIN
        self._section.right_margin = MARGIN
        self._set_page(landscape=False)
        self.paragraph(title, "Title")
        if simulated:
            self._section.header.paragraphs[0].text = SIMULATED
            self.paragraph().add_run(SIMULATED).bold = True

    def save(self) -> None:
        self.document.save(str(self.path))

    # Text

    def paragraph(self, text: str = "", style: str = "Normal") -> Any:
        """A paragraph on an upright page."""
        self._turn(landscape=False)
        return self._add(text, style)

    def titled(self, title: str, text: str) -> Any:
        """A paragraph that opens with its title in bold."""
        paragraph = self.paragraph()
        paragraph.add_run(typeset(f"{title}. ")).bold = True
        paragraph.add_run(typeset(text))
        return paragraph

    def heading(self, text: str, level: int) -> Any:
        """A heading goes on the same page as what follows it, whichever way that is turned."""
        paragraph = self._add(text, f"Heading {min(level, 4)}")
        self._headings.append(paragraph._p)
        return paragraph

    def _add(self, text: str, style: str) -> Any:
        paragraph = self.document.add_paragraph(typeset(text))
        paragraph._p.style = self._styles[style]  # by its id, since looking up a name is slow
        return paragraph

    # Figures and tables

    def picture(self, png: bytes, description: str) -> Any:
        """A picture as large as the page allows. The description is for screen readers."""
        paragraph = self.paragraph()
        paragraph.alignment = WD_ALIGN_PARAGRAPH.CENTER
        picture = paragraph.add_run().add_picture(io.BytesIO(png), Pt(PORTRAIT))
        if picture.height > TALLEST_PICTURE:
            picture.width = round(picture.width * TALLEST_PICTURE / picture.height)
            picture.height = TALLEST_PICTURE
        picture._inline.attrib.update({"distL": "0", "distR": "0"})  # or LibreOffice pushes it into the margin
        picture._inline.docPr.set("descr", typeset(description))
        return paragraph

    def figure(self, block: Block) -> None:
        """A figure from figures/ beside the document, above its caption."""
        png = (self.path.parent / "figures" / f"{block['name']}.png").read_bytes()
        self.picture(png, block["caption"]).paragraph_format.keep_with_next = True
        self._caption(block).paragraph_format.space_after = Pt(14)

    def table(self, block: Block) -> None:
        """A table under its caption."""
        header = [typeset(cell) for cell in block["header"]]
        rows = [[typeset(cell) for cell in row] for row in block["rows"]]
        if not header:
            header = [""]
            rows = []
        layout = lay_out(header, rows)
        self._turn(layout.landscape)
        caption = self._caption(block)
        caption.paragraph_format.keep_with_next = True
        caption._p.addnext(table_element(header, rows, layout))
        self._add("", "Table End")

    def _caption(self, block: Block) -> Any:
        paragraph = self._add("", "Caption")
        paragraph.add_run(f"{block['kind']} {block['number']}. ").bold = True
        paragraph.add_run(typeset(block["caption"]))
        return paragraph

    # Pages

    def number_pages(self, prefix: str = "", numerals: str = "decimal") -> None:
        """Number the pages from 1, starting with the current section."""
        properties = self._section._sectPr
        for old in properties.xpath("w:footerReference | w:pgNumType"):
            properties.remove(old)
        properties.find(qn("w:pgMar")).addnext(element("pgNumType", fmt=numerals, start="1"))
        self._section.footer.is_linked_to_previous = False
        footer = self._section.footer.paragraphs[0]
        footer.alignment = WD_ALIGN_PARAGRAPH.CENTER
        footer.add_run(prefix)
        page = element("fldSimple", instr="PAGE")
        page.append(footer.add_run("1")._r)
        footer._p.append(page)

    def new_page(self, landscape: bool = False) -> None:
        """End the section, before any headings that wait for their text. The page numbers run on."""
        properties = self._section._sectPr
        following = self._headings[0] if self._headings else properties
        last = following.getprevious()
        if last.pPr is None or last.pPr.sectPr is None:  # or else the section is empty, and is merely turned
            last.set_sectPr(deepcopy(properties))
            for numbering in properties.xpath("w:pgNumType"):
                numbering.attrib.pop(qn("w:start"), None)
        self._set_page(landscape)

    def _turn(self, landscape: bool) -> None:
        if landscape != (self._section.orientation == WD_ORIENT.LANDSCAPE):
            self.new_page(landscape)
        self._headings = []

    def _set_page(self, landscape: bool) -> None:
        self._section.orientation = WD_ORIENT.LANDSCAPE if landscape else WD_ORIENT.PORTRAIT
        self._section.page_width, self._section.page_height = sorted(PAGE, reverse=landscape)


def _define_style(document: Any, name: str) -> str:
    """Set a style in black, in one font, and give its id."""
    if name not in document.styles:
        document.styles.add_style(name, WD_STYLE_TYPE.PARAGRAPH)
    style = document.styles[name]
    for themed in style.element.xpath("w:rPr/w:rFonts | w:pPr/w:pBdr"):
        themed.getparent().remove(themed)
    size, before, after = STYLES[name]
    style.font.name = "Courier New" if name == "Output" else FONT
    style.font.size = Pt(size)
    style.font.color.rgb = RGBColor(0, 0, 0)
    style.font.bold = name.startswith(("Title", "Heading"))
    style.paragraph_format.space_before = Pt(before)
    style.paragraph_format.space_after = Pt(after)
    style.paragraph_format.line_spacing = 1.15 if name == "Normal" else 1.0
    style.paragraph_format.keep_together = name == "Caption"
    style.paragraph_format.widow_control = True
    return style.style_id
