"""What the text of one cell can mean."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Iterable

NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?")
NUMERAL = re.compile(r"[+\-\u2212]?[.,]?\d[\d.,]*([eE][+-]?\d+)?")  # a number in any convention
DATE = re.compile(
    r"(\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.]\d{2,4}|\d\d?[- ]?[a-z]{3,9}[- ]?\d{4}"
    r"|\d\d?-[a-z]{3}-\d\d|[a-z]{3,9} \d\d?, \d{4})([ t]\d\d?:.*)?",
    re.IGNORECASE,
)
MISSING = re.compile(r"|na|n/a|n\.a\.|#n/a|<na>|nan|null|#null!|\?|\.|\[(not .*|unknown|discrepancy)\]")
NO_ANSWER = re.compile(r"-+|\u2013|\u2014|unknown|missing|not (available|known|recorded)")  # may name a level
SYNONYMS = {"y": "yes", "true": "yes", "n": "no", "false": "no"}
SCALES = [
    ["no", "yes"],
    ["none", "mild", "moderate", "severe"],
    ["low", "intermediate", "medium", "high"],
    ["never", "former", "current"],
]
STAGE = re.compile(r"(?:y?[cp]?([tnm])|stage |grade |g)?(a|is|cis|[0-4]|iv|i{1,3})(a|b|c|is|mi)?")
STAGE_RANK = {"a": 0.3, "is": 0.6, "cis": 0.6, "i": 1, "ii": 2, "iii": 3, "iv": 4}
UNSTAGED = re.compile(r"y?[cp]?[tnmg]x")


def fold(text: str) -> str:
    """Text without its differences of case and spacing."""
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split())


def key(text: str) -> str:
    """The same for every spelling of one value: ' Yes', 'y' and 'TRUE', or '1', '1.0' and '1,0'."""
    text = fold(text)
    if NUMBER.fullmatch(plain := re.sub(r"^(\d+),(\d\d?)$", r"\1.\2", text)) and len(text) < 16:
        return f"{float(plain):.15g}"
    return SYNONYMS.get(text, text)


def unprefixed(key: str) -> str:
    """A TNM stage without its c, p or yp."""
    return re.sub(r"^y?[cp](?=[tnm]([0-4x]|a$|is$))", "", key)


def natural_order(values: Iterable[str]) -> list[str] | None:
    """The values in order, if they are numbers, TNM stages or a familiar scale of words."""
    keys = {value: key(value) for value in values}
    if all(NUMBER.fullmatch(k) for k in keys.values()):
        return sorted(keys, key=lambda value: float(keys[value]))
    for scale in SCALES:
        if set(keys.values()) <= set(scale):
            return sorted(keys, key=lambda value: scale.index(keys[value]))
    ranks = {}
    for value, k in keys.items():
        if not (stage := STAGE.fullmatch(k)):
            return None
        ranks[value] = float(STAGE_RANK.get(stage[2], stage[2])), stage[3] or ""
    return sorted(ranks, key=ranks.__getitem__)


def inert(cell: str) -> str:
    """Text that a spreadsheet will not take for a formula. Negative numbers and their intervals stay as they are."""
    harmless = re.fullmatch(r"-[\d.]+(e[+-]?\d+)?( [ \d.,()\[\]±to-]*)?", cell)
    return f"'{cell}" if cell.lstrip().startswith(("=", "+", "-", "@")) and not harmless else cell
