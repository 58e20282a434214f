"""The patients who were followed for one time-to-event outcome."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

import pandas as pd

from ...analysis import Analysis
from ...cohort.data import Cohort
from ...cohort.events import CENSORED, COMPETING, EVENT
from ...disclosure import rule


@dataclass(frozen=True, eq=False, repr=False)
class FollowUp:
    """One outcome's patients. Printing it shows none of them.

    Attributes
    ----------
    outcome : str
        The outcome's key in the results: `death` or `recurrence`.
    label : str
        What the report calls the event.
    competitor : str or None
        What it calls the competing event, if anyone in the whole cohort had one.
    cohort : Cohort
        The patients, with their predictors and all their outcomes.
    status : Series
        0 for censored, 1 for the event and 2 for the competing event.
    prefix : str
        What the names of its figures and tables begin with. The first outcome has none.
    exchanged : bool
        Whether the event and the competing event have changed places.
    cut_at : float or None
        The years at which the study ends all follow-up, if it does.
    """

    outcome: str
    label: str
    competitor: str | None
    cohort: Cohort
    status: pd.Series
    prefix: str = ""
    exchanged: bool = False
    cut_at: float | None = None

    def __len__(self) -> int:
        return len(self.cohort)

    def __repr__(self) -> str:
        return f"Follow-up of {len(self):,} patients for {self.label}"

    @property
    def values(self) -> pd.DataFrame:
        """The predictors and the variables that are only described."""
        return self.cohort.values

    @property
    def years(self) -> pd.Series:
        """The time to the event, the competing event or censoring."""
        return self.cohort.outcomes[f"{self.outcome}_years"]

    @property
    def event(self) -> pd.Series:
        """Whether each patient had the event."""
        return self.status == EVENT

    @property
    def competing(self) -> pd.Series:
        """Whether each patient had the competing event first."""
        return self.status == COMPETING

    @property
    def censored(self) -> pd.Series:
        """Whether each patient was last seen free of both."""
        return self.status == CENSORED

    def shown_times(self, times: Iterable[float]) -> list[float]:
        """Those at which `min_cell` lets this event's curve be read."""
        return rule().shown_times(self.years, self.event, times)

    def take(self, rows: pd.Series) -> FollowUp:
        """The patients for whom ``rows`` is true, numbered afresh from zero."""
        return replace(self, cohort=self.cohort.take(rows), status=self.status[rows].reset_index(drop=True))

    def of_competitor(self) -> FollowUp:
        """The same follow-up with the competing event as the event, and the event competing with it."""
        if not self.competitor:
            raise ValueError(f"Nothing competes with {self.label}.")
        status = self.status.map({CENSORED: CENSORED, EVENT: COMPETING, COMPETING: EVENT})
        return replace(self, label=self.competitor, competitor=self.label, status=status, exchanged=not self.exchanged)

    def exhibit(self, name: str) -> str:
        """The name of a figure or table about this event."""
        if self.exchanged:
            name += "_competing"
        return self.prefix + name


def follow_up(analysis: Analysis, outcome: str) -> FollowUp:
    """The patients for whom an outcome, `death` or `recurrence`, is known."""
    cohort = analysis.data.cohort.having(outcome)
    status = cohort.outcomes[outcome].astype(int)
    competitor = None
    if (status == COMPETING).any():
        competitor = _name_of_competitor(analysis, outcome)
    cut_at = analysis.study.endpoints[outcome].censor_at
    prefix = ""
    if outcome != next(iter(analysis.study.endpoints)):
        prefix = f"{outcome}_"
    return FollowUp(outcome, analysis.label(outcome), competitor, cohort, status, prefix, cut_at=cut_at)


def _name_of_competitor(analysis: Analysis, outcome: str) -> str:
    if analysis.study.endpoints[outcome].competing:
        return "a competing event"
    return f"death without {analysis.label(outcome)}"
