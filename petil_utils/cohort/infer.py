"""What a column appears to be, or why it should not be a predictor."""

import re
from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from ..schema import Variable
from .categories import find_levels, read_categories
from .cells import SHEET_ERROR, UNSTAGED, natural_order, words
from .checks.giveaways import resemblance
from .checks.identifiers import COUNT_NAME, is_identifier
from .codes import suspect_codes
from .columns import Column
from .dates import holds_dates
from .spellings import fold, keys

IDENTIFIER = "looks like an identifier"
MOST_LEVELS = 30
TEXT_NAME = re.compile(r"\b(comments?|notes?|remarks?|free text)\b")
DATE_NAME = re.compile(r"\b(date|dob|birthdate|birthday)\b")
DURATION_NAME = re.compile(r"\b(age|time (from|to|since)|days|weeks|months|years|mo)\b")
LATER_NAME = re.compile(
    r"\b(vital status|deaths?|dead|died|deceased|alive|survival|surv|os|pfs|dfs|rfs|dss|pfi|dfi|follow ?up|"
    r"fu (days|months|years|time)|last contact|censor(ed)?|recur(red|rence)?|relapsed?|progress(ed|ion)|outcome|"
    r"new tumou?r event|tumou?r status|true (risk|death|recurrence)|[dr]time|futime)\b"
)
EARLIER_NAME = re.compile(r"\b(prior|previous|history|family|baseline|score)\b")
MEASUREMENT = re.compile(r"[<>≤≥=~]* ?[+\-\u2212]?[.,]?\d[\d.,\s]*(e[+-]?\d+)?(\+| ?%| [a-zµ/²]{1,6})?", re.IGNORECASE)
SUBCODE = re.compile(r"\d+[A-Za-z]{1,2}")  # such as 4x, among the codes 1 to 10


@dataclass
class Guess:
    """A codebook entry for a column, or the reason for leaving it out."""

    entry: dict[str, Any] = field(default_factory=dict)
    left_out: str | None = None
    codes: list[str] = field(default_factory=list)  # values that were taken to mean missing


def infer(column: Column, events: list[pd.Series], times: pd.Series | None) -> Guess:
    """Guess a column's type. ``events`` and ``times`` are the outcomes, which it must not give away."""
    if reason := _ruled_out(column):
        return Guess(left_out=reason)
    codes = _missing_codes(column)
    present = column.present(codes)
    cells = column.cells[column.cells.isin(present)]
    counts = _value_counts(column, cells)
    if len(counts) < 2:
        is_tick = len(counts) == 1 and any(resemblance(cells.reindex(column.cells.index), event) for event in events)
        return Guess(left_out="gives the outcome away" if is_tick else "is constant")

    labelled = all(cell in column.value_labels for cell in present)
    entry: dict[str, Any]
    if not labelled and _is_measured(column, cells, counts):
        if _is_serial(cells) and not COUNT_NAME.search(words(column.name)):
            return Guess(left_out=IDENTIFIER)
        entry = {"type": "numeric"}
        values = column.parsed.where(column.cells.isin(present))
    elif len(counts) > MOST_LEVELS or (_is_free_text(counts) and not labelled):
        unique = len(counts) > len(cells) / 2 and cells.str.contains(r"\d").mean() > 0.5
        return Guess(left_out=IDENTIFIER if unique else "is free text or names, or has too many values for categories")
    else:
        entry = _categories(column, codes, labelled)
        values = read_categories(column, Variable(**entry))
        entry = _without_errors(entry)

    for event in events:
        found = resemblance(values, event, times)
        if found and found.near_copy:
            return Guess(left_out=f"gives the outcome away: it {found.how}")
    if codes:
        entry.setdefault("missing", codes)
    if column.label:
        entry["label"] = column.label
    return Guess(entry, codes=codes)


def _value_counts(column: Column, cells: pd.Series) -> pd.Series:
    counts = cells.value_counts()
    if len(counts) > MOST_LEVELS and column.parsed[cells.index].notna().all():
        return counts  # plainly a measurement, whose spellings need not be compared
    return counts.groupby(keys(counts.index)).sum().sort_values(ascending=False)


def _ruled_out(column: Column) -> str | None:
    """The reasons that a column's name or shape suggests."""
    name = words(column.name)
    if not column.present():
        return "is empty"
    if holds_dates(column) or _holds_day_numbers(column):
        return "holds dates"
    if is_identifier(column):
        return IDENTIFIER
    if TEXT_NAME.search(name):
        return "is free text"
    if LATER_NAME.search(name) and not EARLIER_NAME.search(name):
        return "is named like an outcome, and may give it away"
    return None


def _holds_day_numbers(column: Column) -> bool:
    """Named as a date, and not a duration: text, years, or the day numbers of a spreadsheet."""
    if not DATE_NAME.search(words(column.name)) or len(column.present()) <= 2:
        return False
    if column.parsed.isna().all():
        return True
    is_duration = DURATION_NAME.search(words(f"{column.name} {column.label or ''}"))
    return not is_duration and column.parsed.abs().median() > 1_000


def _missing_codes(column: Column) -> list[str]:
    """Numbers that are customary codes, and marks such as * that stand among numbers."""
    present = column.present()
    numbers = column.parsed.where(column.cells.isin(present) & ~column.cells.isin(list(column.value_labels)))
    codes = [f"{code:.10g}" for code in suspect_codes(numbers)]
    if numbers.nunique() > 6:
        codes += [cell for cell in present if re.fullmatch(r"[\\/*_?.]+", cell)]
    return codes


def _is_measured(column: Column, cells: pd.Series, counts: pd.Series) -> bool:
    """Whether it is a number. Its few other cells, such as '<0.1', are then the user's to settle."""
    others = [value for value in counts.index if not MEASUREMENT.fullmatch(value)]
    numerals = len(counts) - len(others)
    if len(others) > max(3, numerals):
        return False
    if len(counts) <= MOST_LEVELS and any(SUBCODE.fullmatch(value) for value in others):
        return False
    if column.parsed[cells.index].count() >= 0.9 * len(cells):
        return len(counts) > 2
    # A handful of values such as '<5' and '5+' are bands.
    mostly = counts.drop(others).sum() >= 0.75 * len(cells)
    return (mostly and len(counts) > 6) or (numerals > 10 and len(others) <= 3)


def _is_free_text(counts: pd.Series) -> bool:
    """Most values occur once, whether in all rows or in those that do not hold the usual 'none'."""
    once = (counts == 1).sum()
    if natural_order(counts.index):
        return False
    return once > 0.25 * counts.sum() or (once >= 6 and once > 0.6 * counts.iloc[1:].sum())


def _categories(column: Column, codes: list[str], labelled: bool) -> dict[str, Any]:
    answered = column.present(codes)
    errors = [cell for cell in answered if SHEET_ERROR.fullmatch(cell)]
    unanswered = [cell for cell in column.distinct if cell not in answered]
    unstaged = sorted({cell.upper() for cell in answered if UNSTAGED.fullmatch(fold(cell))})
    assessed = find_levels(column, Variable(type="nominal", missing=[*unstaged, *unanswered, *errors]))
    entry: dict[str, Any]
    if natural_order(assessed) and len(assessed) > (1 if unstaged else 2):
        levels = assessed
        entry = {"type": "ordinal", "missing": [*unstaged, *codes, *errors]}
    else:
        levels = find_levels(column, Variable(type="nominal", missing=[*codes, *errors]))
        entry = {"type": "binary" if len(levels) == 2 else "nominal", "missing": [*codes, *errors]}
    return entry | {"levels": levels if labelled else list(levels)}


def _without_errors(entry: dict[str, Any]) -> dict[str, Any]:
    """A spreadsheet's errors are the user's to settle, so the study file does not call them missing."""
    entry["missing"] = [code for code in entry["missing"] if not SHEET_ERROR.fullmatch(code)]
    return {name: value for name, value in entry.items() if value}


def _is_serial(cells: pd.Series) -> bool:
    """Whole numbers that rise with the rows, are padded with zeros, or are long, different and not rounded."""
    whole = cells[:2_000].str.fullmatch(r"\d[\d -]*|\d{1,3}(\.\d{3}){2,}").all()
    if cells.nunique() < 0.8 * len(cells) or len(cells) < 10 or not whole:
        return False
    numbers = cells.str.replace(r"\D", "", regex=True).astype(float)
    widths = cells.str.len()
    rising = cells.is_unique and numbers.is_monotonic_increasing
    padded = cells.str.match(r"0\d").any()
    even = widths.min() >= max(6, widths.max() - 1) and widths.value_counts().iloc[0] > 0.8 * len(cells)
    rounded = cells.str.endswith("00").mean() >= 0.3
    return bool(rising or padded or (even and not rounded))
