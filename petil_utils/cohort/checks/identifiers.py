"""Columns that identify patients, which must be neither modelled nor shown."""

import re

import numpy as np
import pandas as pd

from ...errors import Problems
from ...parsing import as_yaml
from ...study import Study
from ..cells import words
from ..columns import Column
from ..dates import holds_dates
from ..tables import Table

PERSON = r"(u?subj(ect)?|pat(ient)?|pt|participant|person|case|donor|individual|paciente)"
NUMBERED = r"(id|no|nr|num|number|code|key|identifier|barcode|uuid|name)"
PATIENT_NAME = re.compile(
    rf"^(id|u?subj(ect)?|patient|pat|participant|person|donor|individual|paciente|name)$|\b{PERSON} ?{NUMBERED}\b"
    r"|\b(pid|mrn\d*|ssn|nhs( no| number)?$|medical record|(study|record) ?id|(hosp|hospital|chart) (no|number))\b"
)
ID_NAME = re.compile(
    r"\b(id|u?uid|guid|barcode|accession|identifier|surname|forename|initials|e ?mail|phone|address|zip|postcode)\b"
    r"|^(first|last|full) name$"
)
ID_IF_UNIQUE = re.compile(r"\b(no|nr|num|number|code|patient|pt|subject|case|record|chart|sample|participant)$")
COUNT_NAME = re.compile(r"\b(count|cells?|reads|platelets?|cop(y|ies)|total|per|load|of|nodes?)\b")
EXPLICIT = re.compile(r"\b(patient|subject|participant) ?id\b|\bmrn\b")
ID_SHAPE = re.compile(r"(?=.*\d{3})(?=.*[A-Za-z]|.*\d[-./ ]\d+[-./ ]\d)[\w\-./# ]+")  # MCC-48210, or 123-45-6789
FEWEST_IDS = 10


def names_patients(column: Column) -> bool:
    """Whether a column is called what a patient's id is called, and has values enough to be one."""
    name = words(column.name)
    if not PATIENT_NAME.search(name) or COUNT_NAME.search(name):
        return False
    if EXPLICIT.search(name):
        return len(column.present()) > 2
    return len(column.present()) > min(FEWEST_IDS, max(2, len(column.cells) / 2)) and not _has_fractions(column)


def looks_like_ids(column: Column) -> bool:
    """Whether its values are codes of one pattern, each with a few rows at most."""
    sample = column.distinct[:200]
    if sum(bool(ID_SHAPE.fullmatch(cell)) for cell in sample) < max(FEWEST_IDS, 0.8 * len(sample)):
        return False
    cells = _answers(column)
    # Python's own patterns, since those of a pandas text column take no accented letter for a letter.
    without_numbers = [re.sub(r"\d+", "0", cell) for cell in sample]
    patterns = pd.Series([re.sub(r"[^\W\d]+", "a", cell) for cell in without_numbers])
    if patterns.value_counts().iloc[0] < 0.7 * len(sample) or _is_date_or_amount(column):
        return False
    counts = cells.value_counts()
    return counts.mean() <= 12 and counts.iloc[0] <= 0.15 * len(cells)  # diagnosis codes have a common one


def is_numbered(column: Column) -> bool:
    """Whether its values are a few letters and a number, as P01 and M12 are. So are many things that are no ids."""
    sample = column.present()[:200]
    numbered = [cell for cell in sample if re.fullmatch(r"[A-Za-z]+[-_ ]?\d+", cell)]
    return len(numbered) >= max(6, 0.9 * len(sample))


def _is_date_or_amount(column: Column) -> bool:
    with_units = sum(bool(re.fullmatch(r"[\d.,]+ ?[A-Za-z/]{1,6}", cell)) for cell in column.distinct[:200])
    grouped = sum(bool(re.fullmatch(r"\d{1,3}([., ]\d{3})+", cell)) for cell in column.distinct[:200])
    scientific = column.parsed.notna() & column.cells.str.contains("e", case=False)
    return holds_dates(column) or max(with_units, grouped) > len(column.distinct[:200]) / 2 or scientific.any()


def is_identifier(column: Column) -> bool:
    """Whether a column identifies patients or samples, by its name or by its values."""
    name = words(column.name)
    if names_patients(column) or _counts_rows(column):
        return True
    if column.parsed.notna().mean() > 0.5 and (_has_fractions(column) or COUNT_NAME.search(name)):
        return False
    distinct = len(column.present())
    named = ID_NAME.search(name) or ID_NAME.search(words(column.label or ""))
    if named and distinct > min(FEWEST_IDS, max(2, len(column.cells) / 2)):
        return True
    if ID_IF_UNIQUE.search(name) and distinct > 0.9 * len(column.cells):
        return True
    return looks_like_ids(column)


def _answers(column: Column) -> pd.Series:
    return column.cells[column.cells.isin(column.present())]


def _has_fractions(column: Column) -> bool:
    return bool((column.parsed % 1 > 0).any())


def _counts_rows(column: Column) -> bool:
    """Whole numbers, all different, with hardly a gap between them."""
    numbers = column.parsed
    if len(column.distinct) < max(20, len(numbers)) or numbers.isna().any() or _has_fractions(column):
        return False
    return bool(np.ptp(numbers) < 1.2 * len(numbers) and (numbers.min() <= 1 or len(numbers) > 60))


def refuse_identifiers(table: Table, study: Study) -> None:
    """Stop if a variable identifies patients. Its levels would be printed, and a model would learn them by heart."""
    problems = Problems()
    ids = table[study.id].cells if study.id and len(table.matches(study.id)) == 1 else None
    for name, variable in study.variables.items():
        found = table.matches(variable.column or name)
        if len(found) != 1 or name in study.confirmed.not_identifiers or found == table.matches(study.id or ""):
            continue  # the codebook reports these
        column = table[variable.column or name]
        copies_id = ids is not None and column.cells.equals(ids)
        is_amount = variable.type == "numeric" and looks_like_ids(column) and not names_patients(column)
        if copies_id or (is_identifier(column) and not is_amount):
            problems.append(
                f"{column.file}, column '{column.name}' looks like an identifier, which a report must neither model "
                f"nor show. Remove it from the variables, and name the patient's under `id`. If it identifies nobody, "
                f"set `confirmed: {{not_identifiers: [{as_yaml(name)}]}}`."
            )
    problems.stop_if_any()
