"""What a column appears to be, or why it should not be a predictor."""

from __future__ import annotations

import re
from typing import Any

import numpy as np
import pandas as pd

from ..stats.metrics import auc
from ..study import MAX_LEVELS, Variable
from .cells import DATE, NUMERAL, UNSTAGED, fold, key, natural_order
from .columns import Column

IDENTIFIER = "looks like an identifier"
ID_NAME = re.compile(
    r"\b(id|pid|uid|uuid|guid|mrn|ssn|nhs|barcode|accession|identifier|surname|forename|initials|e ?mail|phone|"
    r"address|zip|postcode|usubjid|subjid|patid|ptid|patientid|medical record)\b"
    r"|^((first|last|full|patient) )?name$"
    r"|^(patient|pt|subject|case|record|chart|hospital|sample|specimen|participant|study)( (no|nr|num|number|code))?$"
)
DATE_NAME = re.compile(r"\b(date|dob|birthdate|birthday)\b")
LATER_NAME = re.compile(
    r"\b(vital|deaths?|dead|died|deceased|alive|survival|surv|os|pfs|dfs|rfs|dss|pfi|dfi|follow ?up|fu|last contact|"
    r"censor(ed)?|recur(red|rence)?|relapsed?|progress(ed|ion)|outcome|new tumou?r event|tumou?r status|true risk|"
    r"[dr]time|futime)\b"
)


def words(name: str) -> str:
    """'lastContact_days' as 'last contact days'."""
    return fold(re.sub(r"[\W_]+|(?<=[a-z])(?=[A-Z][a-zA-Z])", " ", name))


def infer(column: Column, events: list[pd.Series], times: pd.Series | None) -> dict[str, Any] | str:
    """A codebook entry for the column, or the reason for leaving it out."""
    present, name = column.present(), words(column.name)
    cells = column.cells[column.cells.isin(present)]
    distinct = len(set(map(key, present)))
    if distinct < 2:
        return "is constant" if distinct else "is empty"
    if (
        distinct > 2
        and (ID_NAME.search(name) or ID_NAME.search(words(column.label or "")))
        and (distinct > 10 or distinct > len(cells) / 2)
    ):
        return IDENTIFIER
    if (DATE_NAME.search(name) and distinct > 2) or cells[:500].map(DATE.fullmatch).notna().mean() > 0.5:
        return "holds dates"
    if LATER_NAME.search(name) and not re.search(r"\b(prior|previous|history|family|baseline)\b", name):
        return "is named like an outcome, and may give it away"

    entry: dict[str, Any] = {"type": "nominal"}
    numerals = cells[:2_000].map(lambda cell: bool(NUMERAL.fullmatch(cell.replace(" ", ""))))
    labelled = all(cell in column.value_labels for cell in present)
    if numerals.mean() >= 0.75 and not labelled and (distinct > 2 or not numerals.all()):
        if _is_serial(cells):
            return IDENTIFIER
        values = column.numbers()  # a stray cell is the user's to settle, not a reason to make categories
        entry["type"] = "numeric"
    else:
        if distinct > MAX_LEVELS or (distinct > 10 and distinct > len(cells) / 2) or distinct == len(cells):
            return "is free text" if cells.str.contains(" ").mean() > 0.5 else IDENTIFIER
        if cells.str.count(" ").mean() > 5:
            return "is free text"
        unstaged = sorted({cell.upper() for cell in present if UNSTAGED.fullmatch(fold(cell))})
        assessed = column.levels(Variable(type="nominal", missing=[*unstaged, *(set(column.cells) - set(present))]))
        levels = column.levels(Variable(type="nominal"))
        if len(assessed) > 1 and natural_order(assessed) and (len(assessed) > 2 or unstaged):
            entry, levels = {"type": "ordinal"} | ({"missing": unstaged} if unstaged else {}), assessed
        elif len(levels) == 2:
            entry["type"] = "binary"
        entry["levels"] = levels if labelled else list(levels)
        values = column.read(Variable(**entry))
    if _gives_away(values, events, times):
        return "gives the outcome away"
    return entry | ({"label": column.label} if column.label else {})


def _is_serial(cells: pd.Series) -> bool:
    """Whole numbers that count the rows, or that are long, nearly all different and of nearly one width."""
    if cells.nunique() < 0.8 * len(cells) or len(cells) < 10 or not cells.str.fullmatch(r"\d[\d -]*").all():
        return False
    numbers, widths = cells.str.replace(r"\D", "", regex=True).astype(float), cells.str.len()
    counted = cells.is_unique and np.ptp(numbers) < 1.2 * len(cells) and (numbers.min() <= 1 or len(cells) > 60)
    rounded = cells.str.endswith("00").mean() > 0.3
    long = (
        widths.median() >= 6
        and widths.isin([widths.max(), widths.max() - 1]).mean() > 0.97
        and widths.value_counts().iloc[0] > 0.8 * len(cells)
    )
    return bool(counted or numbers.is_monotonic_increasing or cells.str.match(r"0\d").any() or (long and not rounded))


def _gives_away(values: pd.Series, events: list[pd.Series], times: pd.Series | None) -> bool:
    """Whether its value, or merely being recorded, all but fixes the outcome or the follow-up time."""
    known = values.notna()
    measured = values.dtype == float and known.sum() >= 10
    if times is not None and measured and abs(values.rank().corr(times.where(known).rank())) > 0.9:
        return True
    for event in events:
        score = values if values.dtype == float else event.groupby(values, observed=True).transform("mean")
        for each in (score, known * 1.0):
            y, both = event[each.notna() & event.notna()], each.notna() & event.notna()
            if min(y.sum(), (1 - y).sum()) >= 5 and abs(auc(y.to_numpy(), each[both].to_numpy()) - 0.5) > 0.47:
                return True
        for side in (0, 1):  # such as a cause of death
            if (
                10 <= known.sum() < 0.8 * len(known)
                and (event == side).mean() ** known.sum() < 1e-4
                and (event[known].dropna() == side).all()
            ):
                return True
    return False
