"""The study file: its schema, and how it is found, read and overridden."""

from __future__ import annotations

import difflib
import zlib
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Any, Literal, TypeVar

import yaml
from pydantic import BeforeValidator, Field, PrivateAttr, ValidationError, model_validator

from .errors import InputError
from .protocol import Protocol, Strict

PACKAGE = Path(__file__).parent
HOME = PACKAGE / "bundled" if (PACKAGE / "bundled").is_dir() else PACKAGE.parent  # a wheel, or a checkout
MAX_PREDICTORS, MAX_LEVELS = 1_000, 100
YEARS_PER = {"days": 1 / 365.25, "weeks": 7 / 365.25, "months": 1 / 12, "years": 1.0}
SECTIONS = {"outcome": "outcome", "death": "survival", "recurrence": "recurrence"}  # each outcome's key in the file

Schema = TypeVar("Schema", bound=Strict)
OneOrMore = BeforeValidator(lambda value: value if isinstance(value, list) else [value])
Values = Annotated[list[str], OneOrMore]


def _short_for(field: str) -> BeforeValidator:
    return BeforeValidator(lambda value: {field: value} if isinstance(value, str) else value)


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


Table = Annotated[Source, _short_for("path")]


class Variable(Strict):
    """One entry of the codebook. ``levels`` maps each level, in order, to the values that mean it."""

    type: Literal["numeric", "binary", "ordinal", "nominal"]
    column: str | None = None
    label: str | None = None
    unit: str | None = None
    levels: Annotated[
        dict[str, Values],
        BeforeValidator(lambda v: {str(level): level for level in v} if isinstance(v, list) else v),
        Field(max_length=MAX_LEVELS),
    ] = {}
    bins: list[float] = []
    missing: Values = []
    replace: dict[str, str] = {}
    timing: Literal["before", "at", "after"] | None = None

    @model_validator(mode="after")
    def _coherent(self) -> Variable:
        if self.type == "numeric" and (self.levels or self.bins):
            raise ValueError("a numeric variable has no `levels` or `bins`; make it ordinal")
        if self.bins != sorted(set(self.bins)):
            raise ValueError("`bins` must rise")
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

    @model_validator(mode="after")
    def _distinct(self) -> Coding:
        values = [*set(self.positive), *set(self.negative), *set(self.missing)]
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
    unit: Literal["days", "weeks", "months", "years"] | None = None
    start: str | None = None
    end: Values = []
    impossible: Literal["stop", "exclude"] = "stop"

    @model_validator(mode="after")
    def _timed(self) -> Endpoint:
        durations, dates = (self.time, self.unit), (self.start, self.end)
        if not ((all(durations) and not any(dates)) or (all(dates) and not self.time)):
            raise ValueError("give `time` and its `unit` (days, weeks, months, years), or `start` and `end`")
        return self

    @property
    def columns(self) -> list[str]:
        return [name for name in (self.event, *self.time, self.start, *self.end) if name]

    @property
    def status_column(self) -> str:
        return self.event


class Confirmed(Strict):
    """What the checks would stop at, and the study's author knows to be right."""

    separate_patients: bool = False
    not_identifiers: Values = []
    exclusions: bool = False
    long_follow_up: bool = False
    real_values: dict[str, Annotated[list[float], OneOrMore]] = {}


class Staging(Strict):
    clinical: str
    pathological: str
    year: str | None = None


class ValidateBy(Strict):
    centre: str | None = None
    time: str | None = None

    @model_validator(mode="after")
    def _one(self) -> ValidateBy:
        if bool(self.centre) == bool(self.time):
            raise ValueError("name a column under either `centre` or `time`")
        return self


def _named_cohorts(value: Any) -> Any:
    if isinstance(value, dict) and "path" not in value:
        return value
    sources = value if isinstance(value, list) else [value]
    return {f"External cohort {i}" if len(sources) > 1 else "External cohort": s for i, s in enumerate(sources, 1)}


Codebook = dict[str, Annotated[Variable, _short_for("type")]]


class Study(Strict):
    """What docs/study-file.md describes."""

    format: Literal["1", 1] = 1
    title: str | None = None
    simulated: bool = False
    about: str | None = None
    data: Table
    join: Annotated[list[Table], OneOrMore] = []
    test: Table | None = None
    validation: Annotated[dict[str, Table], BeforeValidator(_named_cohorts)] = {}
    id: str | None = None
    repeated_ids: bool = False
    where: dict[str, Values] = {}
    confirmed: Confirmed = Confirmed()
    predictors: Codebook = Field(min_length=1, max_length=MAX_PREDICTORS)
    describe: Codebook = {}
    outcome: Annotated[Outcome, _short_for("column")] | None = None
    survival: Endpoint | None = None
    recurrence: Endpoint | None = None
    horizons: Annotated[list[Annotated[float, Field(gt=0, le=100)]], OneOrMore] = Field(
        [1.0, 3.0, 5.0], min_length=1, max_length=10
    )
    landmark: float = Field(0.5, gt=0)
    subgroups: Values = []
    staging: Staging | None = None
    cox: Values = []
    baselines: Values = []
    compare: Values = []
    validate_by: ValidateBy | None = None
    published: dict[str, str] = {}
    protocol: Annotated[Protocol, _short_for("preset")] = Protocol()
    seed: int = Field(42, ge=0, lt=2**32)

    _path: Path = PrivateAttr(Path("study.yml"))

    @model_validator(mode="after")
    def _coherent(self) -> Study:
        self.horizons = sorted(set(self.horizons))
        if not (self.outcome or self.endpoints):
            raise ValueError("name an `outcome`, `survival` or `recurrence`")
        if (self.test or self.validation or self.validate_by) and not self.outcome:
            raise ValueError("`test`, `validation` and `validate_by` need a binary `outcome`")
        if both := set(self.predictors) & set(self.describe):
            raise ValueError(f"'{min(both)}' is under both `predictors` and `describe`; keep one")
        staged = list(self.staging.model_dump(exclude_none=True).values()) if self.staging else []
        for name in [*self.subgroups, *staged]:
            if name not in self.variables:
                raise ValueError(f"'{name}' must also be listed under `predictors` or `describe`")
        for name in [*self.cox, *self.baselines]:
            if name not in self.predictors:
                raise ValueError(f"'{name}' must also be listed under `predictors`")
        return self

    @property
    def path(self) -> Path:
        return self._path

    @property
    def name(self) -> str:
        return self._path.stem

    @property
    def variables(self) -> dict[str, Variable]:
        return self.predictors | self.describe

    @property
    def endpoints(self) -> dict[str, Endpoint]:
        return {name: e for name, e in (("death", self.survival), ("recurrence", self.recurrence)) if e}

    @property
    def outcomes(self) -> dict[str, Coding]:
        """Every outcome, under its name in the results: `outcome`, `death` or `recurrence`."""
        binary = {"outcome": self.outcome} if self.outcome else {}
        return {**binary, **self.endpoints}

    def event_label(self, name: str = "outcome") -> str:
        """What the report calls an outcome."""
        coding = self.outcomes[name]
        if coding.label or name != "outcome":
            return coding.label or name
        return f"{coding.status_column} = {' or '.join(coding.positive) or 'yes'}"

    @property
    def outcome_columns(self) -> list[str]:
        binary = [self.outcome.column] if self.outcome else []
        return binary + [name for endpoint in self.endpoints.values() for name in endpoint.columns]


def derive_seed(seed: int, *purpose: object) -> int:
    """A seed for one step or fold, which depends on nothing but the study's seed and that purpose."""
    return zlib.crc32(" ".join(map(str, (seed, *purpose))).encode())


class _TextLoader(yaml.BaseLoader):
    """Reads scalars as text, so that the level `No` is not False, and refuses repeated keys."""

    def construct_mapping(self, node: Any, deep: bool = False) -> dict[Any, Any]:
        names = [key.value for key, _ in node.value]
        for i, (key, _) in enumerate(node.value):
            if key.value in names[:i]:
                raise yaml.MarkedYAMLError(problem=f"'{key.value}' is given twice", problem_mark=key.start_mark)
        unset = [key.value for key, item in node.value if item.value in ("", "null", "~") and not item.style]
        return {key: item for key, item in super().construct_mapping(node, deep).items() if key not in unset}


def parse(schema: type[Schema], text: str | bytes, settings: Iterable[str], origin: str) -> Schema:
    """Validate YAML, after applying overrides of the form ``dotted.key=value``."""
    try:
        content = yaml.load(text, _TextLoader)
        if not isinstance(content, dict):
            raise InputError(f"{origin} is not a study file. Write one with `petil init TABLE`.")
        for setting in settings:
            _override(content, setting, schema)
        return schema.model_validate(content)
    except yaml.YAMLError as error:
        raise InputError(f"{origin} is not valid YAML: {' '.join(str(error).split())}") from None
    except ValidationError as error:
        raise InputError("\n".join(_explain(problem, origin) for problem in error.errors())) from None


def _override(content: dict[str, Any], setting: str, schema: type[Strict]) -> None:
    dotted, equals, value = setting.partition("=")
    if not equals:
        raise InputError(f"The setting '{setting}' must be written KEY=VALUE, such as seed=7.")
    if schema is Study and dotted in Protocol.model_fields:
        dotted = f"protocol.{dotted}"
    *parents, last = dotted.split(".")
    for parent in parents:
        inner = content.get(parent, {})
        if not isinstance(inner, dict):
            inner = {{"protocol": "preset", "outcome": "column", "data": "path"}.get(parent, "type"): inner}
        content[parent] = inner
        content = inner
    content[last] = yaml.load(value, _TextLoader) if value.startswith(("[", "{", '"')) else value
    if value == "null":
        del content[last]


def _explain(problem: Any, origin: str) -> str:
    where, message = ".".join(map(str, problem["loc"])), problem["msg"].removeprefix("Value error, ")
    if problem["type"] == "extra_forbidden":
        schemas = [*Strict.__subclasses__(), *Coding.__subclasses__()]
        known = {name for schema in schemas for name in schema.model_fields}
        close = difflib.get_close_matches(problem["loc"][-1], known - {problem["loc"][-1]}, 1)
        message = "unknown key" + (f"; did you mean `{close[0]}`?" if close else "; see docs/study-file.md")
    if problem["type"] == "too_long":
        message = (
            f"{len(problem['input']):,} are over the limit of {problem['ctx']['max_length']:,}; keep those you need"
        )
    return f"{origin}: {where}: {message}" if where else f"{origin}: {message}"


def bundled_studies() -> dict[str, Path]:
    return {path.stem: path for path in sorted((HOME / "data").glob("*.yml"))}


def load_study(study: str | Path, settings: Iterable[str] = ()) -> Study:
    """Read a study file, given by path or by bundled name."""
    bundled = bundled_studies()
    path = bundled.get(str(study), Path(study))
    if not path.is_file():
        raise InputError(f"There is no study file '{study}'. Give a YAML path, or one of: {', '.join(bundled)}.")
    loaded = parse(Study, path.read_bytes(), settings, path.name)
    loaded._path = path.resolve()
    return loaded
