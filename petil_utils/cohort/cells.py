"""What the text of one cell can mean."""

import re
from collections.abc import Iterable

from .spellings import fold, key

NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?")
NUMERAL = re.compile(r"[+\-\u2212]?[.,]?\d[\d.,]*([eE][+-]?\d+)?")  # a number in any convention
DATE = re.compile(
    r"(\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.]\d{2,4}|\d\d?[- ]?[a-z]{3,9}[- ]?\d{4}"
    r"|\d\d?-[a-z]{3}-\d\d|[a-z]{3,9} \d\d?, \d{4})([ t]\d\d?:.*)?",
    re.IGNORECASE,
)
SHEET_ERROR = re.compile(r"#(REF!|DIV/0!|VALUE!|NAME\?|NUM!|SPILL!|CALC!)|Err:\d{3}|#{3,}")

MISSING = re.compile(r"|na|n/a|n\.a\.|#n/a|<na>|nan|null|#null!|\?|\.|/|\[(not .*|unknown|discrepancy)\]")
DASH = re.compile(r"-+|\u2013|\u2014")
NO_ANSWER = re.compile(
    r"unknown|missing|no (answer|data)|refused|(don['\u2019]?t|do not) know"
    r"|not (available|known|recorded|reported|stated|assessed|done|applicable)"
)

SCALES = [
    ["no", "yes"],
    ["none", "mild", "moderate", "severe"],
    ["none", "low", "intermediate", "medium", "high"],
    ["never", "former", "current"],
    ["-", "+", "++", "+++"],
]
STAGE = re.compile(
    r"(?P<kind>y?[cp]?[tnm]|stage |grade |g)?(?P<main>a|is|cis|[0-4]|iv|i{1,3})(?P<sub>mi|mic|a|b|c|d|is)?"
)
STAGE_RANK = {"a": 0.3, "is": 0.6, "cis": 0.6, "i": 1, "ii": 2, "iii": 3, "iv": 4}
SUBSTAGES = [None, "is", "mi", "mic", "a", "b", "c", "d"]
UNSTAGED = re.compile(r"y?[cp]?[tnmg]x")


def words(name: str) -> str:
    """A column's name as separate words: 'lastContact_days' becomes 'last contact days'."""
    return fold(re.sub(r"[\W_]+|(?<=[a-z])(?=[A-Z][a-zA-Z])", " ", name))


def is_answer(cell: str) -> bool:
    """Whether a cell says something, as a blank, 'NA', 'unknown' or a dash does not."""
    return not any(pattern.fullmatch(fold(cell)) for pattern in (MISSING, DASH, NO_ANSWER))


def natural_order(values: Iterable[str]) -> list[str] | None:
    """The values in order, if they are numbers, stages of one kind or a familiar scale. Otherwise None."""
    plain = {value: key(value) for value in values}
    numbers = {value: text.replace(",", ".") for value, text in plain.items()}
    if all(NUMBER.fullmatch(number) for number in numbers.values()):
        return sorted(numbers, key=lambda value: float(numbers[value]))
    for scale in SCALES:
        if set(plain.values()) <= set(scale):
            return sorted(plain, key=lambda value: scale.index(plain[value]))
    return _stage_order(plain)


def _stage_order(plain: dict[str, str]) -> list[str] | None:
    ranks = {}
    axes = set()
    for value, text in plain.items():
        stage = STAGE.fullmatch(text)
        if not stage:
            return None
        main = float(STAGE_RANK.get(stage["main"], stage["main"]))
        ranks[value] = main, SUBSTAGES.index(stage["sub"])
        if stage["kind"]:
            axes.add(stage["kind"].lstrip("ycp"))
    tied = len(set(ranks.values())) < len(ranks)  # such as cT2 and pT2
    if tied or len(axes) > 1:  # T, N and M share no order
        return None
    return sorted(ranks, key=ranks.__getitem__)


def inert(cell: str) -> str:
    """Text that a spreadsheet will not take for a formula. Negative numbers and their intervals stay as they are."""
    harmless = re.fullmatch(r"-[\d.]+(e[+-]?\d+)?( [ \d.,()\[\]±to-]*)?", cell)
    if cell.lstrip().startswith(("=", "+", "-", "@")) and not harmless:
        return f"'{cell}"
    return cell
