"""What a model file tells of the patients behind it, and of how it did. None of it is any one patient's value."""

from dataclasses import dataclass, field
from typing import Any

Measures = dict[str, Any]  # each as [estimate, low, high] or None, under its name in results.json


@dataclass
class Summary:
    """One variable in one group of patients, as Table 1 gives it."""

    missing: int | None  # like any count here, None where it is withheld
    known: int | None
    counts: dict[str, int | None] | None = None  # of a category's levels
    numbers: list[float] | None = None  # the mean, SD, median and quartiles, unless there are too few values
    decimals: int | None = None  # that they are given to. None is three significant figures
    is_rough: bool = False  # its counts are shown rounded


@dataclass
class Record:
    """One outcome's models: what they are called, whom they learned from, and how they did in validation."""

    labels: dict[str, str]  # of every candidate that ran
    final: str  # the study's final model, which a shareable file may lack
    scheme: str  # how patients were held out
    patients: int | None  # None where `min_cell` withholds it
    events: int | None
    observed: dict[str, float]  # the risk of each target
    performance: dict[str, dict[str, Measures]]  # by target and model, in held-out patients
    doubt: str  # the study's verdict, unless that was that the final model is better than chance
    external: dict[str, dict[str, dict[str, Measures]]] = field(default_factory=dict)  # by cohort, target and model
    penalised: list[str] = field(default_factory=list)  # the study's own models that have a penalty


@dataclass
class Origin:
    """The study that a model came from, as far as another cohort needs it."""

    study: dict[str, Any]  # keys of a study file: the outcomes, horizons, subgroups, threshold and risk groups
    statuses: dict[str, dict[str, int]]  # what each value of an outcome's column stood for
    patients: int
    summaries: dict[str, Summary]
    recordings: dict[str, dict[str, Any]]  # how each of its external cohorts names and codes things
    tables: dict[str, str]  # by SHA-256, the external cohort that a file was, or '' for a development file
    learned_from: list[str]  # the SHA-256 of each file that the model was fitted or updated on
    selection: str = ""  # the study's `where`, in words
    home: str = ""  # the recording of the hospital that last updated it, by which tables are then read
