"""What a column appears to be, or why it should not be a predictor."""

from __future__ import annotations

import re
from typing import Any

import numpy as np
import pandas as pd

from ..stats.metrics import auc
from ..study import Variable
from .cells import DATE, UNSTAGED, fold, key, natural_order
from .columns import Column

IDENTIFIER, MOST_LEVELS = "looks like an identifier", 30
ID_NAME = re.compile(
    r"\b(id|pid|u?uid|guid|mrn\d*|ssn|nhs|barcode|accession|identifier|surname|forename|initials|e ?mail|phone|"
    r"address|zip|postcode|(u?subj(ect)?|pat(ient)?|pt|case|study|record)id|medical record)\b"
    r"|^((first|last|full|patient) )?name$"
)
ID_IF_UNIQUE = re.compile(r"\b(no|nr|num|number|code|patient|pt|subject|case|record|chart|sample|participant)$|id$")
COUNT_NAME = re.compile(r"\b(count|cells|reads|platelets?|copies|total|per|load)\b")
TEXT_NAME = re.compile(r"\b(comments?|notes?|remarks?|free text)\b")
DATE_NAME = re.compile(r"\b(date|dob|birthdate|birthday)\b")
LATER_NAME = re.compile(
    r"\b(vital status|deaths?|dead|died|deceased|alive|survival|surv|os|pfs|dfs|rfs|dss|pfi|dfi|follow ?up|"
    r"fu (days|months|years|time)|last contact|censor(ed)?|recur(red|rence)?|relapsed?|progress(ed|ion)|outcome|"
    r"new tumou?r event|tumou?r status|true (risk|death|recurrence)|[dr]time|futime)\b"
)
EARLIER_NAME = re.compile(r"\b(prior|previous|history|family|baseline|score)\b")
MEASUREMENT = re.compile(r"[<>≤≥=~]* ?[+\-\u2212]?[.,]?\d[\d.,\s]*(e[+-]?\d+)?(\+| ?%| [a-zµ/²]{1,6})?", re.IGNORECASE)


def words(name: str) -> str:
    """'lastContact_days' as 'last contact days'."""
    return fold(re.sub(r"[\W_]+|(?<=[a-z])(?=[A-Z][a-zA-Z])", " ", name))


def infer(column: Column, events: list[pd.Series], times: pd.Series | None) -> dict[str, Any] | str:
    """A codebook entry for the column, or the reason for leaving it out."""
    present = column.present()
    cells = column.cells[column.cells.isin(present)]
    counts = cells.map({cell: key(cell) for cell in present}).value_counts()
    if len(counts) < 2:
        return "is constant" if len(counts) else "is empty"
    if reason := _ruled_out(words(column.name), words(column.label or ""), cells, len(counts)):
        return reason

    labelled = all(cell in column.value_labels for cell in present)
    values = cells.map({cell: column.number(cell) for cell in present}).astype(float).reindex(column.cells.index)
    measured = cells[:2_000].map(MEASUREMENT.fullmatch).notna().mean() >= 0.75
    # A handful of values such as '<5' and '5+' are bands. Among plain numbers they are the user's to settle.
    if measured and not labelled and len(counts) > (2 if values.count() >= 0.9 * len(cells) else 6):
        if _is_serial(cells) and not COUNT_NAME.search(words(column.name)):
            return IDENTIFIER
        entry: dict[str, Any] = {"type": "numeric"}
    else:
        scattered = (counts == 1).sum() > 0.25 * len(cells) and not natural_order(counts.index) and not labelled
        if len(counts) > MOST_LEVELS or scattered:
            unique = len(counts) > len(cells) / 2 and cells.str.contains(r"\d").mean() > 0.5
            return IDENTIFIER if unique else "is free text or names, or has too many values for categories"
        entry = _categories(column, labelled)
        values = column.read(Variable(**entry))
    if _gives_away(values, events, times):
        return "gives the outcome away"
    return entry | ({"label": column.label} if column.label else {})


def _ruled_out(name: str, label: str, cells: pd.Series, distinct: int) -> str | None:
    """The reasons that a column's name suggests, where its values agree."""
    if (ID_NAME.search(name) or ID_NAME.search(label)) and distinct > min(10, max(2, len(cells) / 2)):
        return IDENTIFIER
    if ID_IF_UNIQUE.search(name) and distinct > 0.9 * len(cells) and not cells.str.contains(r"^\d*[.,]\d*[1-9]").any():
        return IDENTIFIER
    if TEXT_NAME.search(name):
        return "is free text"
    named_date = DATE_NAME.search(name) and distinct > 2 and "age" not in name.split()
    if named_date or cells[:500].map(DATE.fullmatch).notna().mean() > 0.5:
        return "holds dates"
    if LATER_NAME.search(name) and not EARLIER_NAME.search(name):
        return "is named like an outcome, and may give it away"
    return None


def _categories(column: Column, labelled: bool) -> dict[str, Any]:
    entry: dict[str, Any]
    answered = set(column.present())
    unstaged = sorted({cell.upper() for cell in answered if UNSTAGED.fullmatch(fold(cell))})
    assessed = column.levels(Variable(type="nominal", missing=[*unstaged, *(set(column.cells) - answered)]))
    if natural_order(assessed) and len(assessed) > (1 if unstaged else 2):
        entry, levels = {"type": "ordinal"} | ({"missing": unstaged} if unstaged else {}), assessed
    else:
        levels = column.levels(Variable(type="nominal"))
        entry = {"type": "binary" if len(levels) == 2 else "nominal"}
    return entry | {"levels": levels if labelled else list(levels)}


def _is_serial(cells: pd.Series) -> bool:
    """Whole numbers that count the rows, or that are long, nearly all different, and not rounded."""
    if cells.nunique() < 0.8 * len(cells) or len(cells) < 10 or not cells.str.fullmatch(r"\d[\d -]*").all():
        return False
    numbers, widths = cells.str.replace(r"\D", "", regex=True).astype(float), cells.str.len()
    counted = cells.is_unique and np.ptp(numbers) < 1.2 * len(cells) and (numbers.min() <= 1 or len(cells) > 60)
    rising = cells.is_unique and numbers.is_monotonic_increasing
    even = widths.min() >= max(6, widths.max() - 1) and widths.value_counts().iloc[0] > 0.8 * len(cells)
    return bool(counted or rising or cells.str.match(r"0\d").any() or (even and cells.str.endswith("00").mean() < 0.3))


def _gives_away(values: pd.Series, events: list[pd.Series], times: pd.Series | None) -> bool:
    """Whether its value, or merely having one, all but fixes the outcome or the follow-up time."""
    known, numeric = values.notna(), values.dtype == float
    varied = numeric and known.sum() >= 10 and values.nunique() > 1
    if times is not None and varied and abs(values.rank().corr(times.where(known).rank())) > 0.9:
        return True
    subsets = [known, *(known & (values != usual) for usual in values.value_counts().index[:2])]
    for event in events:
        score = values if numeric else event.groupby(values, observed=True).transform("mean")
        for each in (score, known * 1.0):
            both = each.notna() & event.notna()
            y = event[both].to_numpy()
            if min(y.sum(), (1 - y).sum()) >= 5 and abs(auc(y, each[both].to_numpy()) - 0.5) > 0.47:
                return True
        for rows in (event[subset].dropna() for subset in subsets):  # such as a cause of death
            if rows.nunique() == 1 and len(rows) >= 10 and (event == rows.iloc[0]).mean() ** len(rows) < 1e-5:
                return True
    return False
