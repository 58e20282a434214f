"""Which groups of patients are compared: those known from the start, and those known only later."""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise

import numpy as np
import pandas as pd

from ...cohort.data import Data
from ...cohort.events import COMPETING, EVENT
from ...disclosure import rule
from ...stats.rubin import ChiSquared
from ..evaluation import grouped
from ..words import capital
from .curves import Curve
from .follow_up import FollowUp

MOST_GROUPS = 12
NEVER_FREE = "Never disease-free"
SHOWN_BY_DEFAULT = 6  # variables, where the study declares no subgroups


@dataclass(frozen=True, eq=False, repr=False)
class Grouping:
    """An outcome's patients split by one variable. Each has a group, and no group is empty."""

    variable: str
    title: str
    patients: FollowUp
    groups: pd.Series

    @classmethod
    def of(cls, variable: str, title: str, patients: FollowUp, groups: pd.Series) -> Grouping:
        """Split the patients, leaving out those whose group is missing."""
        known = groups.notna()
        groups = groups[known].astype("category").cat.remove_unused_categories()
        return cls(variable, title, patients.take(known), groups.reset_index(drop=True))

    @property
    def levels(self) -> list[str]:
        """The groups' names, in order."""
        return list(self.groups.cat.categories)

    @property
    def codes(self) -> pd.Series:
        """Each patient's group as a number."""
        return self.groups.cat.codes

    @cached_property
    def members(self) -> dict[str, FollowUp]:
        """Each group's patients."""
        return {level: self.patients.take(self.groups == level) for level in self.levels}

    @cached_property
    def hidden(self) -> set[str]:
        """The groups whose counts, estimates and curves `min_cell` withholds."""
        data = rule().data
        if not rule().applies or not data:
            return set()
        counts = pd.crosstab(self.groups.astype(str), self.patients.status)
        small = set(counts.index[counts.map(rule().any_small).any(axis="columns")])
        if self.variable not in data.variables:  # it is another outcome, whose count is known and so can cover for none
            return set(self.levels) if small else set()
        everyone = grouped(data, data.cohort.values, self.variable)
        return small | rule().hidden_for(everyone, data.cohort, self.patients.outcome)

    def shown_times(self, horizons: list[float]) -> dict[str, list[float]]:
        """For each group, the horizons at which its curve may be read. The groups' events add up to the whole's."""
        shown = {level: members.shown_times(horizons) for level, members in self.members.items()}
        for start, end in pairwise([-1.0, *horizons] if rule().applies else []):
            between = self.patients.event & (self.patients.years > start) & (self.patients.years <= end)
            events = between.groupby(self.groups.astype(str)).sum().to_frame()
            already = [level for level in shown if level in self.hidden or end not in shown[level]]
            for level in {*already, *rule().closed(events, already)}:
                shown[level] = [years for years in shown[level] if years != end]
        return shown

    def among(self, rows: pd.Series) -> Grouping:
        """The same split of those patients for whom ``rows`` is true."""
        return Grouping.of(self.variable, self.title, self.patients, self.groups.where(rows))


@dataclass(frozen=True, repr=False)
class GroupCurves:
    """A grouping with each group's curve, its test for the event, and its test for any competing event."""

    grouping: Grouping
    curves: dict[str, Curve]
    test: ChiSquared
    competing_test: ChiSquared | None = None


def known_later(data: Data) -> list[str]:
    """The variables that are settled only after follow-up has begun."""
    return [name for name, variable in data.variables.items() if variable.timing == "after"]


def _by_variable(data: Data, patients: FollowUp, name: str) -> Grouping:
    return Grouping.of(name, data.label(name, unit=True), patients, grouped(data, patients.values, name))


def _comparable(data: Data, patients: FollowUp, names: list[str], most: int | None = None) -> list[Grouping]:
    """The groupings by those of these variables that have neither one group nor too many."""
    found: list[Grouping] = []
    for name in names:
        if len(found) == most:
            break
        if name not in patients.values:
            continue
        grouping = _by_variable(data, patients, name)
        if 2 <= len(grouping.levels) <= MOST_GROUPS:
            found.append(grouping)
    return found


def from_the_start(data: Data, patients: FollowUp) -> list[Grouping]:
    """The study's subgroups that are known at time zero, or else its first predictors."""
    later = known_later(data)
    names = [name for name in data.study.subgroups or patients.values if name not in later]
    if data.study.subgroups:
        return _comparable(data, patients, names)
    return _comparable(data, patients, names, SHOWN_BY_DEFAULT)


def not_shown(data: Data, patients: FollowUp) -> list[str]:
    """The declared subgroups that have fewer than two groups, or too many to draw."""
    shown = {grouping.variable for grouping in _comparable(data, patients, data.study.subgroups)}
    return [name for name in data.study.subgroups if name not in shown]


def by_disease_status(patients: FollowUp) -> Grouping | None:
    """The cystectomy paper's four groups, or None where survival cannot be split by recurrence.

    A patient whose recurrence is recorded at time zero was never seen free of disease.
    """
    if not _may_recur_first(patients) or _recurrence_includes_death(patients):
        return None
    status = patients.cohort.outcomes["recurrence"]
    recurred = status == EVENT
    never_free = recurred & (patients.cohort.outcomes["recurrence_years"] == 0)
    groups = _yes_or_no(recurred).mask(never_free, NEVER_FREE).mask(status.isna(), "Unknown")
    in_order = groups.astype(pd.CategoricalDtype(["No", "Yes", NEVER_FREE, "Unknown"]))
    return Grouping.of("recurrence", "Recurrence", patients, in_order)


def in_hindsight(data: Data, patients: FollowUp) -> list[Grouping]:
    """The groupings that are known only later, by how they turned out in the end."""
    found = _comparable(data, patients, known_later(data))
    if disease_status := by_disease_status(patients):
        title = f"{capital(data.label('recurrence'))} at any time"
        found.append(replace(disease_status, title=title))
    return [grouping for grouping in found if len(grouping.levels) > 1]


def at_landmark(data: Data, patients: FollowUp) -> list[Grouping]:
    """The groupings that are known only later, as they stood at the landmark."""
    found = _comparable(data, patients, known_later(data))
    if _may_recur_first(patients):
        status = patients.cohort.outcomes["recurrence"]
        ended_early = patients.cohort.outcomes["recurrence_years"] <= data.study.landmark
        recurred = ended_early & (status == EVENT)
        unknown = status.isna() | (ended_early & ~recurred)
        title = f"{capital(data.label('recurrence'))} by the landmark"
        found.append(Grouping.of("recurrence", title, patients, _yes_or_no(recurred).mask(unknown)))
    return found


def _yes_or_no(condition: pd.Series) -> pd.Series:
    return condition.map({True: "Yes", False: "No"})


def _may_recur_first(patients: FollowUp) -> bool:
    return patients.outcome == "death" and "recurrence" in patients.cohort.outcomes


def _recurrence_includes_death(patients: FollowUp) -> bool:
    """Whether deaths count as recurrences, as in a composite. Survival by such an outcome would be circular."""
    status = patients.cohort.outcomes["recurrence"]
    same_day = np.isclose(patients.cohort.outcomes["recurrence_years"], patients.years)
    counted = patients.event & (status == EVENT) & same_day
    return bool(counted.any() and not (status == COMPETING).any())
