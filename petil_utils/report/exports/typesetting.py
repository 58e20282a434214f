"""Text as it is set in Word: its characters, its width, and the columns that a table needs."""

import re
from functools import cache
from pathlib import Path
from typing import NamedTuple

import matplotlib
import numpy as np

FONT = "Arial"  # whose widths are Helvetica's
PORTRAIT = 468  # the width of the text, in points, as are the others
LANDSCAPE = 648
CELL_MARGIN = 3
SLACK = 1.5  # so that rounding cannot wrap a cell
PHRASE = 9  # ems: words may wrap, but a column of them should not be narrower than this

UNPRINTABLE = re.compile(r"[\x00-\x1f\ud800-\udfff\ufffe\uffff]")
SIGN = re.compile(r"(?<![^\s(\[=<>≤≥])-(?=[<.]?\d)")
EXPONENT = re.compile(r"(\b\d+(?:\.\d+)?e)-(?=\d+\b)")
FIGURES = re.compile(r"[−<\d](?:[^A-Za-z]|to)*")  # a number, or one with its interval or percentage
BEFORE_BRACKET = re.compile(r" (?=[(\[])")


def typeset(text: str) -> str:
    """With true minus signs, after which no line breaks, and without the characters that XML cannot hold."""
    text = UNPRINTABLE.sub(" ", text)
    text = SIGN.sub("−", text)
    return EXPONENT.sub(r"\1−", text)


@cache
def _widths(bold: bool) -> dict[str, float]:
    """Of the ASCII characters and the minus sign, in ems."""
    name = "Helvetica-Bold.afm" if bold else "Helvetica.afm"
    metrics = Path(matplotlib.get_data_path(), "fonts", "pdfcorefonts", name).read_text(encoding="latin-1")
    found = re.findall(r"^C (\d+) ; WX (\d+)", metrics, re.MULTILINE)
    widths = {chr(int(code)): int(width) / 1000 for code, width in found if int(code) < 127}
    return widths | {"−": widths["+"]}


def ems(text: str, bold: bool = False) -> float:
    """The width of a text. Any other character is taken to be as wide as the widest."""
    widths = _widths(bold)
    return sum(widths.get(character, 1.0) for character in text)


class Needs(NamedTuple):
    """Four widths for a cell or a column, in ems. Each is at least the one before."""

    words: float  # no word or number is broken
    phrases: float  # nor is an interval
    figures: float  # an estimate shares a line with its interval
    whole: float  # nothing wraps


def _needs(cell: str, is_header: bool) -> Needs:
    whole = ems(cell, is_header)
    words = max((ems(word, is_header) for word in cell.split(" ")), default=0.0)
    if is_header:
        return Needs(words, max(words, whole / 4), max(words, whole / 3), whole)
    if FIGURES.fullmatch(cell) and whole < 2 * PHRASE:
        phrases = max(ems(part) for part in BEFORE_BRACKET.split(cell))
        return Needs(words, phrases, whole, whole)
    phrases = max(words, min(whole, PHRASE))
    return Needs(words, phrases, max(phrases, min(whole, 1.5 * PHRASE)), whole)


class Layout(NamedTuple):
    landscape: bool
    font_size: float
    widths: list[float]


# In order of preference: the page, the size of the font, and the need that every column must meet.
CHOICES = [
    (PORTRAIT, 8.5, "figures"),
    (PORTRAIT, 8, "phrases"),
    (PORTRAIT, 7, "phrases"),
    (LANDSCAPE, 8, "phrases"),
    (LANDSCAPE, 7, "phrases"),
    (LANDSCAPE, 7, "words"),
    (LANDSCAPE, 6, "words"),
    (LANDSCAPE, 5, "words"),
]


def lay_out(header: list[str], rows: list[list[str]]) -> Layout:
    """The first choice of page and font in which a table of typeset cells fits, and its columns' widths."""
    columns = []
    for title, *cells in zip(header, *rows):
        of_cells = [_needs(cell, is_header=False) for cell in set(cells)]
        columns.append(np.max([_needs(title, is_header=True), *of_cells], axis=0))
    needs = np.transpose(columns)
    for page, font_size, need in CHOICES:
        steps = needs * font_size + 2 * CELL_MARGIN + SLACK
        if steps[Needs._fields.index(need)].sum() <= page:
            break
    return Layout(page == LANDSCAPE, font_size, _shared(page, steps).tolist())


def wrapped_at_bracket(cell: str, width: float, font_size: float) -> str:
    """An estimate and its interval that are too wide for their column part at the bracket, and not within it."""
    if not FIGURES.fullmatch(cell):
        return cell
    room = (width - 2 * CELL_MARGIN) / font_size
    parts = BEFORE_BRACKET.split(cell)
    if not max(map(ems, parts)) <= room < ems(cell):
        return cell
    return " ".join(part.replace(" ", "\N{NO-BREAK SPACE}") for part in parts)


def _shared(page: float, steps: np.ndarray) -> np.ndarray:
    """Meet the columns' needs in turn. The first that cannot be met shares out what is left."""
    widths = np.zeros(steps.shape[1])
    for wanted in steps:
        if wanted.sum() > page:
            lacking = wanted - widths
            return widths + lacking * (page - widths.sum()) / lacking.sum()
        widths = wanted
    return widths + (page - widths.sum()) / len(widths)
