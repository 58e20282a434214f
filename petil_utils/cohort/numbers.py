"""Text to numbers. Each column shows its own decimal and thousands marks, or it is not read."""

import re
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

OTHER_MARK = {".": ",", ",": "."}
# Numbers that can be read only one way, as 1,234 cannot. M stands for the mark, and O for the other one.
FRACTION = r"-?(\d+M(\d\d?|\d{4,})|0M\d+|\d{4,}M\d+)"
GROUPED = r"-?[1-9]\d?\d?((M\d{3}){2,}|(M\d{3})+O\d+)"


class Marks(NamedTuple):
    decimal: str | None  # None if nothing shows which it is
    thousands: str | None


def _fits(cells: pa.Array, pattern: str) -> np.ndarray:
    return pc.match_substring_regex(cells, f"^({pattern})$").to_numpy(zero_copy_only=False)


def _tally(cells: pa.Array, pattern: str) -> dict[str, int]:
    """How many cells fit a pattern, with each mark in turn."""
    patterns = {
        mark: pattern.replace("M", f"[{mark}]").replace("O", f"[{other}]") for mark, other in OTHER_MARK.items()
    }
    return {mark: int(_fits(cells, filled).sum()) for mark, filled in patterns.items()}


def usual_decimal(cells: list[str], separator: str | None) -> str | None:
    """The mark for a column that shows none itself: the one that the file's fractions agree on."""
    if separator is None:  # a workbook's numbers are numbers already
        return "."
    seen = [mark for mark, count in _tally(pa.array(cells, pa.string()), FRACTION).items() if count]
    if len(seen) == 1:
        return seen[0]
    if separator == "," or (separator != ";" and not seen):
        return "."
    return None


def find_marks(cells: Iterable[str], declared: Marks, usual: str | None) -> Marks:
    """A column's marks: as declared, or as its own cells show, or the file's usual decimal mark."""
    text = pa.array(cells, pa.string())
    grouped = [mark for mark, count in _tally(text, GROUPED).items() if count and mark != declared.decimal]
    thousands = declared.thousands
    if not thousands and len(grouped) == 1:
        thousands = grouped[0]
    fractions = {mark: count for mark, count in _tally(text, FRACTION).items() if count}
    if declared.decimal:
        return Marks(declared.decimal, thousands)
    if thousands in OTHER_MARK:
        return Marks(OTHER_MARK[thousands], thousands)
    if fractions:
        return Marks(max(fractions, key=fractions.__getitem__), thousands)
    return Marks(usual, thousands)


def parse_numbers(cells: Iterable[str], marks: Marks) -> np.ndarray:
    """Each cell as a number, or NaN where it is not one or could be two."""
    text = pc.replace_substring(pa.array(cells, pa.string()), "\u2212", "-")
    decimal = f"[{marks.decimal or '.'}]"
    group = "[ '\u2019\u00a0\u202f\u2009]"  # these can mean nothing else
    if marks.thousands in OTHER_MARK and marks.thousands != marks.decimal:
        group = f"{group}|{re.escape(marks.thousands)}"
    is_grouped = _fits(text, rf"[+-]?\d{{1,3}}(({group})\d{{3}})+({decimal}\d*)?")
    if is_grouped.any():
        text = pc.if_else(is_grouped, pc.replace_substring_regex(text, group, ""), text)

    readable = _fits(text, rf"[+-]?(\d+{decimal}?\d*|{decimal}\d+)([eE](-\d\d?\d?|\+?\d\d?))?")
    if marks.decimal is None:
        readable &= ~_fits(text, r"-?[1-9]\d?\d?\.\d{3}")
    plain = pc.replace_substring(pc.if_else(readable, text, None), ",", ".")
    return pc.cast(pc.utf8_ltrim(plain, "+"), pa.float64()).to_numpy(zero_copy_only=False, writable=True)
