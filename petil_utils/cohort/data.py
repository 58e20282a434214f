"""A study's patients, once they are read."""

import hashlib
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from ..errors import InputError
from ..protocol import Protocol
from ..schema import Variable
from ..study import Study
from .outcomes import Outcomes, Statuses
from .tables import Table


@dataclass(repr=False)
class Reading:
    """One table as it was read, before any row is left out. The index is the row's number in the file."""

    table: Table
    values: pd.DataFrame
    outcomes: Outcomes
    private: pd.DataFrame


@dataclass
class Cohort:
    """Patients, indexed from zero. ``private`` holds the file row and id, which no report may show."""

    values: pd.DataFrame
    outcomes: pd.DataFrame
    private: pd.DataFrame

    def __len__(self) -> int:
        return len(self.values)

    def __repr__(self) -> str:
        return f"Cohort of {len(self)} patients"

    def take(self, rows: np.ndarray | pd.Series) -> Cohort:
        frames = (self.values, self.outcomes, self.private)
        return Cohort(*(frame.iloc[np.asarray(rows)].reset_index(drop=True) for frame in frames))

    def without_ids(self) -> Cohort:
        return replace(self, private=self.private.assign(id=""))

    def having(self, outcome: str) -> Cohort:
        """The patients for whom an outcome is known."""
        return self.take(self.outcomes[outcome].notna())

    @property
    def y(self) -> np.ndarray:
        """The binary outcome, as zeros and ones; or, if there is none, the status of the first time to an event."""
        name = next(name for name in ("outcome", "death", "recurrence") if name in self.outcomes)
        return self.outcomes[name].to_numpy().astype(int)

    @property
    def groups(self) -> np.ndarray | None:
        """A number per patient where rows share an id, and None where every row is its own patient."""
        patient = self.private["patient"]
        return patient.to_numpy() if patient.duplicated().any() else None


@dataclass(repr=False)
class Data:
    """A study with its patients. ``cohort`` is all development patients, a fixed test set included."""

    study: Study
    protocol: Protocol
    lowered: dict[str, tuple[int, int]]
    variables: dict[str, Variable]
    cohort: Cohort
    external: dict[str, Cohort]
    flow: list[tuple[str, int]]
    unused: dict[str, str]
    cautions: list[str]
    hashes: dict[str, str] = field(default_factory=dict)
    statuses: Statuses = field(default_factory=dict)
    study_hash: str = ""  # of the study file

    def without_ids(self) -> Data:
        """The same patients, as they may leave this machine."""
        external = {name: cohort.without_ids() for name, cohort in self.external.items()}
        return replace(self, cohort=self.cohort.without_ids(), external=external)

    @property
    def predictors(self) -> list[str]:
        """The columns that models may use."""
        return [name for name in self.study.predictors if name not in self.unused]

    @property
    def scores(self) -> list[str]:
        """The columns of existing scores and risks that are no predictors, so that only their own models see them."""
        return [name for name in self.study.score_columns if name not in self.study.predictors]

    @property
    def fingerprint(self) -> str:
        """A hash of the files and the settings."""
        stated = self.study.model_dump_json() + self.protocol.model_dump_json() + str(self.hashes)
        return hashlib.sha256(stated.encode()).hexdigest()

    def label(self, name: str, unit: bool = False) -> str:
        """The codebook's name for a variable, or the study's name for an outcome."""
        if name not in self.variables:
            return self.event_label(name)
        variable = self.variables[name]
        return f"{variable.label} ({variable.unit})" if unit and variable.unit else str(variable.label)

    def stage_order(self) -> list[str]:
        """The levels of the clinical and pathological stages in one order, so that they can be compared."""
        staging = self.study.staging
        if not staging:
            return []
        clinical = list(self.variables[staging.clinical].levels)
        pathological = list(self.variables[staging.pathological].levels)
        order = max(clinical, pathological, key=len)
        comparable = clinical and pathological and set(order) >= {*clinical, *pathological}
        dated = not staging.year or self.variables[staging.year].type == "numeric"
        if not (comparable and dated):
            raise InputError("`staging` needs two ordinal variables with the same `levels`, and a numeric `year`.")
        return order

    def event_label(self, name: str = "outcome") -> str:
        return self.study.event_label(name)
