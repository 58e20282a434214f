"""The parts of a study file: tables, variables and outcomes. docs/study-file.md explains every key."""

from typing import Annotated, Any, Literal

import pandas as pd
from pydantic import BeforeValidator, Field, model_validator

from .protocol import Strict

MAX_LEVELS = 100
YEARS_PER = {"days": 1 / 365.25, "weeks": 7 / 365.25, "months": 1 / 12, "years": 1.0}


def _as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _as_levels(value: Any) -> Any:
    """In a plain list, each level is its own code."""
    if isinstance(value, list):
        return {str(level): level for level in value}
    return value


def short_for(field: str) -> BeforeValidator:
    """Lets a word stand for a mapping with that one field, as in `age: numeric`."""
    return BeforeValidator(lambda value: {field: value} if isinstance(value, str) else value)


OneOrMore = BeforeValidator(_as_list)
Values = Annotated[list[str], OneOrMore]
Levels = Annotated[dict[str, Values], BeforeValidator(_as_levels), Field(max_length=MAX_LEVELS)]
Unit = Literal["days", "weeks", "months", "years"]


class Source(Strict):
    """A table, and whatever must be said about its layout."""

    path: str
    url: str | None = None
    sha256: str | None = None
    key: str | None = None
    sheet: str | None = None
    header_row: int | None = Field(None, ge=1)
    skip_rows: Annotated[list[int], OneOrMore] = []
    columns: list[str] | None = None
    rename: dict[int, str] = {}
    separator: str | None = Field(None, min_length=1, max_length=1)
    decimal: Literal[".", ","] | None = None
    thousands: Literal[".", ",", " ", "'"] | None = None
    encoding: str | None = None
    date_format: str | None = None
    fill: bool = False
    missing: Values = []

    @model_validator(mode="after")
    def _pinned(self) -> Source:
        if self.url and not self.sha256:
            raise ValueError("a `url` needs its `sha256`")
        return self


class Recording(Strict):
    """How a table records a variable. ``levels`` maps each level, in order, to the values that mean it."""

    column: str | None = None
    levels: Levels = {}
    bins: list[float] = []
    multiply: float = Field(1.0, gt=0)
    missing: Values = []
    replace: dict[str, str] = {}

    @model_validator(mode="after")
    def _rising(self) -> Recording:
        if self.bins != sorted(set(self.bins)):
            raise ValueError("`bins` must rise")
        return self


class Variable(Recording):
    """One entry of the codebook."""

    type: Literal["numeric", "binary", "ordinal", "nominal"]
    label: str | None = None
    unit: str | None = None
    timing: Literal["before", "at", "after"] | None = None

    @model_validator(mode="after")
    def _coherent(self) -> Variable:
        if self.type == "numeric" and (self.levels or self.bins):
            raise ValueError("a numeric variable has no `levels` or `bins`; make it ordinal")
        return self


class Coding(Strict):
    """What the values of an outcome's column mean."""

    positive: Values = []
    negative: Values = []
    missing: Values = []
    label: str | None = None

    @property
    def status_column(self) -> str:
        raise NotImplementedError

    @property
    def competing_values(self) -> list[str]:
        return []

    @property
    def columns(self) -> list[str]:
        return [self.status_column]

    @model_validator(mode="after")
    def _distinct(self) -> Coding:
        values = [*set(self.positive), *set(self.negative), *set(self.competing_values), *set(self.missing)]
        if twice := [value for value in values if values.count(value) > 1]:
            raise ValueError(f"'{twice[0]}' has two meanings; keep it under one key")
        return self


class Outcome(Coding):
    """A binary outcome."""

    column: str

    @property
    def status_column(self) -> str:
        return self.column


class Endpoint(Coding):
    """Follow-up to an event: a duration in ``time``, or the dates ``start`` and ``end``."""

    event: str
    time: Values = []
    unit: Unit | None = None
    start: str | None = None
    end: Values = []
    competing: Values = []
    censor_at: float | None = Field(None, gt=0)
    impossible: Literal["stop", "exclude"] = "stop"

    @model_validator(mode="after")
    def _timed(self) -> Endpoint:
        by_duration = self.time and self.unit and not (self.start or self.end)
        by_dates = self.start and self.end and not self.time
        if not (by_duration or by_dates):
            raise ValueError("give `time` and its `unit` (days, weeks, months, years), or `start` and `end`")
        return self

    @property
    def status_column(self) -> str:
        return self.event

    @property
    def competing_values(self) -> list[str]:
        return self.competing

    @property
    def columns(self) -> list[str]:
        return [name for name in (self.event, *self.time, self.start, *self.end) if name]


class Recurrence(Endpoint):
    """With ``or_death``, the event is the first of recurrence or death.

    It is true to take deaths from `survival`, or it describes their columns as `survival` would.
    """

    or_death: Endpoint | bool = False


class Confirmed(Strict):
    """What the checks would stop at, and the study's author knows to be right."""

    separate_patients: bool = False
    not_identifiers: Values = []
    exclusions: bool = False
    long_follow_up: bool = False
    real_values: dict[str, Annotated[list[float], OneOrMore]] = {}


class External(Source):
    """An external cohort's table, and how it differs from the development table.

    An outcome here gives only the keys that differ, and ``Study.as_recorded_in`` supplies the rest.
    """

    id: str | None = None
    variables: dict[str, Annotated[Recording, short_for("column")]] = {}
    outcome: Annotated[dict[str, Any], short_for("column")] = {}
    survival: dict[str, Any] = {}
    recurrence: dict[str, Any] = {}


class Staging(Strict):
    """The variables that hold the clinical and the pathological stage."""

    clinical: str
    pathological: str
    year: str | None = None


class ValidateBy(Strict):
    """The column whose centres, or periods, are the folds."""

    centre: str | None = None
    time: str | None = None

    @model_validator(mode="after")
    def _one(self) -> ValidateBy:
        if bool(self.centre) == bool(self.time):
            raise ValueError("name a column under either `centre` or `time`")
        return self


Risk = Annotated[float, Field(gt=0, lt=1)]
GROUP_NAMES = {
    2: ["Low", "High"],
    3: ["Low", "Intermediate", "High"],
    4: ["Low", "Intermediate", "High", "Very high"],
    5: ["Very low", "Low", "Intermediate", "High", "Very high"],
}


class RiskGroups(Strict):
    """Bands of risk. A risk at a cut belongs to the group above it."""

    cuts: Annotated[list[Risk], OneOrMore] = Field(min_length=1, max_length=4)
    names: Values = []

    @model_validator(mode="before")
    @classmethod
    def _cuts_alone(cls, value: Any) -> Any:
        return value if isinstance(value, dict | RiskGroups) else {"cuts": value}

    @model_validator(mode="after")
    def _named(self) -> RiskGroups:
        if self.cuts != sorted(set(self.cuts)):
            raise ValueError("the cuts must rise")
        self.names = self.names or GROUP_NAMES[len(self.cuts) + 1]
        if not len(set(self.names) - {""}) == len(self.names) == len(self.cuts) + 1:
            raise ValueError(f"give {len(self.cuts) + 1} different `names`, one more than the cuts")
        return self

    def of(self, risks: pd.Series) -> pd.Series:
        """Each risk's group."""
        return pd.cut(risks, [-1, *self.cuts, 2], right=False, labels=self.names)


class Reporting(Strict):
    """What TRIPOD+AI asks and only the authors know. Each is plain text, which the summary shows under its title."""

    title: str = Field("", title="Title of the manuscript")
    abstract: str = Field("", title="Abstract")
    background: str = Field("", title="Background")
    intended_use: str = Field("", title="Intended use")
    inequalities: str = Field("", title="Health inequalities")
    data_sources: str = Field("", title="Sources of data")
    dates: str = Field("", title="Dates")
    setting: str = Field("", title="Setting")
    eligibility: str = Field("", title="Eligibility")
    treatments: str = Field("", title="Treatments")
    preparation: str = Field("", title="Earlier preparation of the data")
    outcome_assessment: str = Field("", title="Assessment of the outcome")
    outcome_assessors: str = Field("", title="Assessors of the outcome")
    outcome_blinding: str = Field("", title="Blinding of the outcome")
    predictor_choice: str = Field("", title="Choice of predictors")
    predictor_measurement: str = Field("", title="Measurement of predictors")
    predictor_assessors: str = Field("", title="Assessors of predictors")
    study_size: str = Field("", title="How the study size arose")
    fairness: str = Field("", title="Fairness")
    external_differences: str = Field("", title="How the external cohorts differ")
    ethics: str = Field("", title="Ethics and consent")
    funding: str = Field("", title="Funding")
    conflicts: str = Field("", title="Conflicts of interest")
    protocol: str = Field("", title="Study protocol")
    registration: str = Field("", title="Registration")
    data_access: str = Field("", title="Access to the data")
    code_access: str = Field("", title="Access to the code")
    involvement: str = Field("", title="Patient and public involvement")
    model_access: str = Field("", title="Access to the model")
    interpretation: str = Field("", title="Interpretation")
    limitations: str = Field("", title="Limitations")
    users: str = Field("", title="What users need")
    next_steps: str = Field("", title="Next steps")

    def statements(self) -> dict[str, tuple[str, str]]:
        """The title and the text of each key that was given."""
        given = {}
        for key, field in Reporting.model_fields.items():
            if text := " ".join(getattr(self, key).split()):
                given[key] = (str(field.title), text)
        return given
