"""Reading a column as an outcome: which of its values are the event, and which its absence."""

import pandas as pd

from ..errors import InputError
from ..schema import Coding, Endpoint
from .columns import Column
from .spellings import key, keys

CENSORED, EVENT, COMPETING = 0, 1, 2
YES = {"1", "yes", "+", "positive", "dead", "died", "death", "deceased", "event", "recurred", "relapsed"}
NO = {"0", "no", "-", "negative", "alive", "living", "censored"}
OTHER_WORDS = {"1": "yes", "yes": "1", "0": "no", "no": "0"}


def settle(column: Column, coding: Coding) -> dict[str, int]:
    """The status that each value stands for, settled on the development patients and then held for all others.

    With only `positive` declared, the absence of the event is the one other value, or the usual words for no.
    """
    statuses = dict.fromkeys(coding.negative, CENSORED) | dict.fromkeys(coding.positive, EVENT)
    statuses |= dict.fromkeys(coding.competing_values, COMPETING)
    if not coding.positive:
        usual = dict.fromkeys(YES, EVENT)
        if not coding.negative:
            usual |= dict.fromkeys(NO, CENSORED)
        declared = set(map(key, statuses))
        present = set(map(key, column.present(coding.missing)))
        if "+" not in present:  # alone, a dash says nothing
            usual.pop("-", None)
        return {value: status for value, status in usual.items() if value not in declared} | statuses

    in_other_words = {
        OTHER_WORDS[key(value)]: status for value, status in statuses.items() if key(value) in OTHER_WORDS
    }
    if not column.among(coding.positive):
        statuses = in_other_words | statuses
    if not coding.negative:
        statuses |= dict.fromkeys(_absences(column, coding, statuses), CENSORED)
    if all(key(value) in OTHER_WORDS for value in statuses):  # another file may say Yes and No for 1 and 0
        statuses = {OTHER_WORDS[key(value)]: status for value, status in statuses.items()} | statuses
    return statuses


def _absences(column: Column, coding: Coding, statuses: dict[str, int]) -> list[str]:
    known = column.meanings(statuses)
    rest = [cell for cell in column.present(coding.missing) if cell not in known]
    usual = [cell for cell in rest if key(column.named(cell)) in NO]
    if not usual:
        usual = [cell for cell in rest if key(cell) in NO]
    if usual and not set(map(key, coding.positive)) & NO:
        absences = usual
    elif rest:
        spelling = column.cells.map(keys(rest))
        absences = column.cells[spelling == spelling.mode()[0]].unique().tolist()
    else:
        absences = []
    return [*absences, *map(column.named, absences)]


def read_events(column: Column, coding: Coding, statuses: dict[str, int]) -> pd.Series:
    """Each row's status, or NaN where it is not known. A value with no settled meaning is an error."""
    if column.distinct == [""]:  # a blinded cohort, even where a blank would otherwise mean no event
        return pd.Series(float("nan"), column.cells.index)
    found = column.meanings(statuses)
    present = column.present(coding.missing, keep=found)
    keys_to_set = "`positive`, `negative` and `missing`"
    if isinstance(coding, Endpoint):
        keys_to_set = "`positive`, `negative`, `competing` and `missing`"
    if unknown := [cell for cell in present if cell not in found]:
        raise column.refuse(
            unknown,
            f"{column.quoted(unknown[0])} is neither the event nor its absence; the column holds "
            f"{', '.join(map(column.quoted, sorted(present)[:6]))}. "
            f"Say which values are {keys_to_set} in the study file.",
        )
    return column.cells.map({cell: found[cell] for cell in present}).astype(float)


def refuse_events_or_blanks(column: Column, coding: Coding, status: pd.Series) -> None:
    """A column that is only ever ticked may mean 'no' by a blank, or 'not known'."""
    blank = status.isna() & ~column.cells.isin(column.among(coding.missing))
    events = (status == EVENT).sum()
    absences = (status == CENSORED).sum()
    hardly_any_absence = blank.sum() > 10 * absences and events > 10 * absences
    if events and hardly_any_absence:
        cell = column.cells[blank].mode()[0]
        what = f"'{cell}'" if cell else "blank"
        raise InputError(
            f"{column.file}, column '{column.name}' holds little but the event, and is {what} in {blank.sum()} rows. "
            f'Does {what} mean alive, or no event? If so, set `negative: "{cell}"` for this outcome. If it means '
            f'not known, set `missing: "{cell}"`.'
        )
