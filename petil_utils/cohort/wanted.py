"""``petil init``: from the options of the command line to the outcomes of a study file."""

import re
from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from ..errors import InputError
from ..schema import YEARS_PER, Outcome
from .cells import words
from .checks.exclusions import complement
from .checks.follow_up import RECURRENCE_NAME
from .columns import Column
from .dates import holds_dates
from .events import EVENT, NO, YES, settle
from .outcomes import LONGEST
from .spellings import key
from .tables import Table

UNITS = {"days": "days?|d", "weeks": "weeks?|wks?", "months": "months?|mos?|mths?", "years": "years?|yrs?"}
LIKELY_OUTCOME = re.compile(r"outcome|target|label|class|y|response|event")
DEATH_NAME = re.compile(r"dea(d|th)|\bdie|deceas|mort|vital|alive|surv|\b(os|dss|css)\b")
PLAIN_STATUS = re.compile(r"(f ?u ?)?(stat|status|event|outcome|cens\w*|cnsr|delta|indicator|e|d|y)\d*")


@dataclass
class Wanted:
    """The outcome options of the command line."""

    outcome: str | None = None
    positive: str | None = None
    time: str | None = None
    start: str | None = None
    event: str | None = None
    event_positive: str | None = None
    unit: str | None = None
    competing: list[str] = field(default_factory=list)
    recurrence: str | None = None
    recurrence_time: str | None = None
    recurrence_positive: str | None = None

    @property
    def columns(self) -> list[str]:
        return [
            name
            for name in (self.outcome, self.time, self.start, self.event, self.recurrence, self.recurrence_time)
            if name
        ]


@dataclass
class Sections:
    """The outcome sections of a study file, and what else ``init`` needs to know about them."""

    entries: dict[str, dict[str, Any]] = field(default_factory=dict)
    used: set[str] = field(default_factory=set)  # columns
    events: list[pd.Series] = field(default_factory=list)  # for spotting columns that give them away
    times: pd.Series | None = None
    notes: list[str] = field(default_factory=list)

    def add_endpoint(self, section: str, entry: dict[str, Any]) -> None:
        self.entries[section] = entry
        called = entry.get("label", "recurrence" if section == "recurrence" else "death")
        self.notes.append(f"The event in '{entry['event']}' is called {called}; its `label` changes that.")


def outcome_sections(table: Table, wanted: Wanted) -> Sections:
    """The `outcome`, `survival` and `recurrence` that the options ask for."""
    if bool(wanted.time) != bool(wanted.event):
        raise InputError("Give --time and --event together.")
    if bool(wanted.recurrence_time) != bool(wanted.recurrence):
        raise InputError("Give --recurrence-time and --recurrence together.")
    if wanted.competing and not (wanted.event or wanted.recurrence):
        raise InputError("--competing names a value of --event or of --recurrence, so give one of them too.")
    sections = Sections(used={table[name].name for name in wanted.columns})
    outcome = wanted.outcome
    if not (outcome or wanted.event or wanted.recurrence):
        outcome = _guess_outcome(table)

    unclaimed = None if outcome else wanted.positive  # --positive goes to the first outcome that is named
    if outcome:
        coding = _coding(table[outcome], wanted.positive, [], "--positive", sections)
        sections.entries["outcome"] = {"column": table[outcome].name, **coding}
    if wanted.time and wanted.event:
        event = table[wanted.event]
        option = "--event-positive" if outcome else "--positive"
        coding = _coding(event, wanted.event_positive or unclaimed, wanted.competing, option, sections)
        section, naming = _kind_of_event(event, table[wanted.time])
        timing = _timing(table, table[wanted.time], wanted, sections)
        sections.add_endpoint(
            "survival" if wanted.recurrence else section, timing | {"event": event.name} | coding | naming
        )
        unclaimed = None
    if wanted.recurrence_time and wanted.recurrence:
        event = table[wanted.recurrence]
        coding = _coding(
            event, wanted.recurrence_positive or unclaimed, wanted.competing, "--recurrence-positive", sections
        )
        section, naming = _kind_of_event(event, table[wanted.recurrence_time])
        timing = _timing(table, table[wanted.recurrence_time], wanted, sections)
        sections.add_endpoint(
            "recurrence", timing | {"event": event.name} | coding | (naming if section == "recurrence" else {})
        )
    declared = [value for entry in sections.entries.values() for value in entry.get("competing", [])]
    if absent := [value for value in wanted.competing if value not in declared]:
        raise InputError(f"No event in {table.name} has the value '{absent[0]}' that --competing names.")
    return sections


def _guess_outcome(table: Table) -> str:
    binary = [column.name for column in table if len(set(map(key, column.present()))) == 2]
    likely = [name for name in binary if LIKELY_OUTCOME.fullmatch(words(name))]
    if len(likely) != 1:
        raise InputError(
            f"Say what to predict in {table.name}: --outcome COL --positive VALUE, or --time COL --event COL. "
            f"Columns with two values: {', '.join(binary) or 'none'}."
        )
    return likely[0]


def _coding(
    column: Column, positive: str | None, competing: list[str], option: str, sections: Sections
) -> dict[str, Any]:
    """The keys that say which value is the event, where it can be told, and which compete with it."""
    present = column.present()
    competing = [value for value in competing if column.among([value])]
    values = {key(column.named(cell)): column.named(cell) for cell in column.present(competing)}
    may_be_reversed = re.search(r"cens|cnsr|alive|surviv|free", words(column.name)) and set(values) & {"1", "yes"}
    if positive is None and (may_be_reversed or not set(values) <= YES | NO):
        raise InputError(
            f"{column.file}, column '{column.name}' holds {', '.join(map(column.quoted, present[:6]))}. "
            f"Say which value is the event with {option}."
        )
    chosen = [positive] if positive else [value for plain, value in values.items() if plain in YES]
    coding: dict[str, Any] = {"positive": chosen[0]} if len(chosen) == 1 else {}

    # An odd value is reported later, with its fix.
    statuses = column.meanings(settle(column, Outcome.model_validate({"column": column.name, **coding})))
    sections.events.append(column.cells.map({cell: statuses.get(cell) == EVENT for cell in present}).astype(float))
    sections.used.add(column.name)
    if competing:
        coding["competing"] = competing
    return coding


def _timing(table: Table, time: Column, wanted: Wanted, sections: Sections) -> dict[str, Any]:
    """The keys `time` and `unit`, or `start` and `end`."""
    columns = [time.name]
    blank = ~time.cells.isin(time.present())
    other = complement(table, time)
    if other and blank[sections.events[-1] == 0].mean() > 0.5:
        columns.append(other)
    elif other and blank[sections.events[-1] == 1].mean() > 0.5:
        columns.insert(0, other)
    if columns[1:]:
        sections.notes.append(f"Where '{columns[0]}' is blank, follow-up is taken from '{columns[1]}'.")
    sections.used.update(columns)
    given = columns if len(columns) > 1 else columns[0]

    if wanted.start or holds_dates(time):
        start = table[wanted.start].name if wanted.start else _start_column(table, columns)
        sections.used.add(start)
        sections.notes.append(f"Follow-up runs from '{start}' to '{time.name}'.")
        return {"start": start, "end": given}
    if sections.times is None:
        sections.times = time.parsed
    unit = wanted.unit or _unit(time)
    sections.notes.append(f"'{time.name}' is read in {unit}.")
    return {"time": given, "unit": unit}


def _start_column(table: Table, ends: list[str]) -> str:
    dated = [column.name for column in table if column.name not in ends and holds_dates(column)]
    likely = [name for name in dated if not re.search(r"birth|dob|born|dea(d|th)|died|last|end", words(name))]
    likely = [name for name in likely if not RECURRENCE_NAME.search(words(name))]
    if len(likely) != 1:
        raise InputError(
            f"{table.name}, column '{ends[0]}' holds dates, so it is the `end` of follow-up. Name the column of its "
            f"`start` with --start. Other columns of dates: {', '.join(dated) or 'none'}."
        )
    return likely[0]


def _unit(time: Column) -> str:
    """The unit that a column's name gives, if its values could be in that unit."""
    name = words(f"{time.name} {time.label or ''}")
    longest = time.parsed.quantile(0.9)
    named = [unit for unit, pattern in UNITS.items() if re.search(rf"(\b|\d)({pattern})\b", name)]
    is_horizon = re.search(rf"\d ?({'|'.join(UNITS.values())})\b", name)  # '5 year' says nothing of the values
    if len(named) == 1 and not is_horizon and not longest * YEARS_PER[named[0]] > LONGEST:
        return named[0]
    if not named and time.parsed.max() > 1_000 and longest > 250:  # a thousand weeks is twenty years
        return "days"
    raise InputError(f"{time.file}, column '{time.name}': say with --unit whether it is in {', '.join(UNITS)}.")


def _kind_of_event(event: Column, time: Column) -> tuple[str, dict[str, str]]:
    """The section of the study file for an event, and its label, from the names of its columns."""
    name = words(event.name)
    if PLAIN_STATUS.fullmatch(name):
        name = words(f"{event.label or ''} {time.name} {time.label or ''}")
        if not RECURRENCE_NAME.search(name):
            return "survival", {}
    if re.search(r"\b(pfs|rfs|dfs|efs)|free", name) or (RECURRENCE_NAME.search(name) and DEATH_NAME.search(name)):
        first = "progression" if re.search(r"progress|pfs", name) else "recurrence"
        return "recurrence", {"label": f"{first} or death"}
    for pattern, label in (("progress|pfi|ttp", "progression"), ("metast", "metastasis"), ("relaps", "relapse")):
        if re.search(pattern, name):
            return "recurrence", {"label": label}
    if RECURRENCE_NAME.search(name):
        return "recurrence", {}
    if DEATH_NAME.search(name) or {"dead", "died", "deceased"} & {key(event.named(cell)) for cell in event.distinct}:
        return "survival", {}
    return "survival", {"label": event.label or event.name}
