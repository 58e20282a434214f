"""What is predicted, and the patients to learn it from."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from ..models.layers import side_by_side
from ..protocol import Protocol
from ..stats.association import codes
from ..stats.censored_truth import CensoredTruth
from ..stats.coded import CodedTable, Table
from ..stats.metrics import Truth


class Target(NamedTuple):
    """An outcome by a horizon. A binary outcome is a target with no horizon."""

    outcome: str = "outcome"
    years: float | None = None

    @property
    def suffix(self) -> str:
        """What follows `risk` in a column's name, such as `_death_5y`."""
        if self.years is None:
            return ""
        return f"_{self.outcome}_{self.years:g}y"

    @staticmethod
    def of_suffix(suffix: str) -> Target:
        if not suffix:
            return Target()
        _, outcome, years = suffix.split("_")
        return Target(outcome, float(years.removesuffix("y")))

    @property
    def name(self) -> str:
        return self.suffix.removeprefix("_") or self.outcome


@dataclass(frozen=True, repr=False)
class Sample:
    """Patients with one outcome, and the settings to learn by. Rows of one group are one patient."""

    X: Table  # a data frame, until ``coded``
    y: np.ndarray  # 1 for the event; over time, 0 is censored and 2 a competing event
    groups: np.ndarray | None
    protocol: Protocol
    seed: int
    years: np.ndarray | None = None  # of follow-up
    targets: tuple[Target, ...] = (Target(),)
    recorded: Table | None = None  # the predictors before any imputation, then any existing scores
    flags: int = 0  # how many of the last columns of X say whether a predictor was missing

    def coded(self) -> Sample:
        """With its tables as numbers, as estimators take them."""
        X = CodedTable.of(self.X)
        if self.as_recorded is self.X:
            return replace(self, X=X, recorded=None)
        return replace(self, X=X, recorded=CodedTable.of(self.recorded))

    def take(self, rows: np.ndarray) -> Sample:
        rows = np.arange(len(self.y))[rows]  # they may be marked and not numbered
        groups = None if self.groups is None else self.groups[rows]
        years = None if self.years is None else self.years[rows]
        recorded = None if self.recorded is None else self.recorded.take(rows)
        return replace(self, X=self.X.take(rows), y=self.y[rows], groups=groups, years=years, recorded=recorded)

    @property
    def as_recorded(self) -> Table:
        """The predictors with their gaps, then any existing scores."""
        return self.X if self.recorded is None else self.recorded

    def imputed(self, completed: Table) -> Sample:
        """The same patients with their gaps filled, and a record of where those were."""
        return replace(self, X=completed, recorded=self.as_recorded)

    @property
    def inputs(self) -> np.ndarray:
        """What a finished model is given of these patients, once they are imputed."""
        return side_by_side(codes(self.X), codes(self.as_recorded))

    def positions(self, name: str) -> list[int]:
        """Where a column is in ``inputs``: first as imputed, if it is a predictor, and last as recorded."""
        as_recorded = self.X.shape[1] + self.as_recorded.columns.get_loc(name)
        if name in self.X:
            return [self.X.columns.get_loc(name), as_recorded]
        return [as_recorded]

    @property
    def patients(self) -> np.ndarray:
        """Each row's patient, numbered from zero."""
        if self.groups is None:
            return np.arange(len(self.X))
        _, numbers = np.unique(self.groups, return_inverse=True)
        return numbers

    def truth(self, target: Target) -> Truth:
        """What happened to each row by a target's horizon, with its weight."""
        if self.years is None or target.years is None:
            return Truth.of(self.y, groups=self.patients)
        weighted = self.protocol.censoring == "weight"
        return CensoredTruth.at(self.years, self.y, target.years, self.patients, weighted)
