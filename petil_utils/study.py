"""The study file as a whole, and how it is found."""

import os
import zlib
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field, PrivateAttr, model_validator

from .errors import InputError
from .model_schema import ModelEntry, ModelName
from .parsing import Settings, as_settings, parse, validated
from .protocol import Protocol, Strict
from .schema import (
    Coding,
    Confirmed,
    Endpoint,
    External,
    OneOrMore,
    Outcome,
    Recurrence,
    Reporting,
    Risk,
    RiskGroups,
    Source,
    Staging,
    ValidateBy,
    Values,
    Variable,
    short_for,
)

PACKAGE = Path(__file__).parent
HOME = PACKAGE / "bundled" if (PACKAGE / "bundled").is_dir() else PACKAGE.parent  # a wheel, or a checkout
MAX_PREDICTORS = 1_000
MAX_MODELS = 30
SECTIONS = {"outcome": "outcome", "death": "survival", "recurrence": "recurrence"}  # each outcome's key in the file


def _named_cohorts(value: Any) -> Any:
    if isinstance(value, dict) and "path" not in value:
        return value
    sources = value if isinstance(value, list) else [value]
    if len(sources) == 1:
        return {"External cohort": sources[0]}
    return {f"External cohort {number}": source for number, source in enumerate(sources, 1)}


Table = Annotated[Source, short_for("path")]
Codebook = dict[str, Annotated[Variable, short_for("type")]]
Horizons = Annotated[list[Annotated[float, Field(gt=0, le=100)]], OneOrMore]


class Study(Strict):
    """What docs/study-file.md describes."""

    format: Literal["1", 1] = 1
    title: str | None = None
    simulated: bool = False
    about: str | None = None
    reporting: Reporting = Reporting()
    data: Table
    join: Annotated[list[Table], OneOrMore] = []
    test: Table | None = None
    validation: Annotated[dict[str, Annotated[External, short_for("path")]], BeforeValidator(_named_cohorts)] = {}
    id: str | None = None
    repeated_ids: bool = False
    where: dict[str, Values] = {}
    confirmed: Confirmed = Confirmed()
    predictors: Codebook = Field(min_length=1, max_length=MAX_PREDICTORS)
    describe: Codebook = {}
    outcome: Annotated[Outcome, short_for("column")] | None = None
    survival: Endpoint | None = None
    recurrence: Recurrence | None = None
    horizons: Horizons = Field([1.0, 3.0, 5.0], min_length=1, max_length=10)
    landmark: float = Field(0.5, gt=0)
    subgroups: Values = []
    staging: Staging | None = None
    cox: Values = []
    baselines: Values = []
    models: dict[ModelName, ModelEntry] = Field({}, max_length=MAX_MODELS)
    threshold: Annotated[list[Risk], OneOrMore] = Field([], max_length=5)
    risk_groups: RiskGroups | None = None
    min_cell: int = Field(0, ge=0, le=100)
    compare: Values = []
    final: str | dict[str, str] | None = None
    validate_by: ValidateBy | None = None
    published: dict[str, str] = {}
    protocol: Annotated[Protocol, short_for("preset")] = Protocol()
    seed: int = Field(42, ge=0, lt=2**32)

    _path: Path = PrivateAttr(Path("study.yml"))

    @model_validator(mode="after")
    def _has_outcomes(self) -> Study:
        self.horizons = sorted(set(self.horizons))
        if not self.outcomes:
            raise ValueError("name an `outcome`, `survival` or `recurrence`")
        if self.test and not self.outcome:
            raise ValueError("`test` needs a binary `outcome`; for other outcomes use `validation`")
        if self.recurrence and self.recurrence.or_death is True and not self.survival:
            raise ValueError("`or_death: true` takes deaths from `survival`; add that, or describe their columns here")
        if isinstance(self.final, dict):
            sections = {section: name for name, section in SECTIONS.items()}
            self.final = {sections.get(key, key): model for key, model in self.final.items()}
            if unknown := set(self.final) - set(self.outcomes):
                raise ValueError(f"`final` names '{min(unknown)}'; the outcomes are {', '.join(self.outcomes)}")
        return self

    @model_validator(mode="after")
    def _names_its_variables(self) -> Study:
        for name in self.score_columns:
            if name not in self.variables:
                self.describe[name] = Variable(type="numeric")
        if both := set(self.predictors) & set(self.describe):
            raise ValueError(f"'{min(both)}' is under both `predictors` and `describe`; keep one")
        named = [*self.subgroups, *(name for cohort in self.validation.values() for name in cohort.variables)]
        if self.staging:
            named += self.staging.model_dump(exclude_none=True).values()
        for name in named:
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
        """The predictors, and the variables that are only described."""
        return self.predictors | self.describe

    @property
    def score_columns(self) -> list[str]:
        """The columns that hold an existing score or risk."""
        return list(dict.fromkeys(column for model in self.models.values() for column in model.columns))

    @property
    def endpoints(self) -> dict[str, Endpoint]:
        """The time-to-event outcomes."""
        both = {"death": self.survival, "recurrence": self.recurrence}
        return {name: endpoint for name, endpoint in both.items() if endpoint}

    @property
    def outcomes(self) -> dict[str, Coding]:
        """Every outcome, under its name in the results: `outcome`, `death` or `recurrence`."""
        binary = {"outcome": self.outcome} if self.outcome else {}
        return {**binary, **self.endpoints}

    @property
    def composite_death(self) -> Endpoint | None:
        """The deaths that count as the event of `recurrence`, if any do."""
        if not self.recurrence or not self.recurrence.or_death:
            return None
        return self.survival if self.recurrence.or_death is True else self.recurrence.or_death

    @property
    def outcome_columns(self) -> list[str]:
        codings = [*self.outcomes.values(), self.composite_death]
        return [column for coding in codings if coding for column in coding.columns]

    def event_label(self, name: str = "outcome") -> str:
        """What the report calls an outcome."""
        coding = self.outcomes[name]
        if coding.label:
            return coding.label
        if name == "outcome":
            return f"{coding.status_column} = {' or '.join(coding.positive) or 'yes'}"
        if name == "recurrence" and self.composite_death:
            return "recurrence or death"
        return name

    def final_for(self, outcome: str) -> str | None:
        """The model that the study fixed in advance for an outcome, if it did."""
        if isinstance(self.final, dict):
            return self.final.get(outcome)
        return self.final

    def as_recorded_in(self, cohort: str) -> Study:
        """The study with its id and outcomes as an external cohort's table has them."""
        source = self.validation[cohort]
        changes: dict[str, Any] = {"id": source.id or self.id}
        for section in SECTIONS.values():
            if not (theirs := getattr(source, section)):
                continue
            origin = f"{self.path.name}: validation.{cohort}.{section}"
            ours = getattr(self, section)
            if not ours:
                raise InputError(f"{origin}: the study itself has no `{section}`.")
            changes[section] = validated(type(ours), _inherited(ours, theirs) | theirs, origin)
        return self.model_copy(update=changes)


def _inherited(ours: Coding, theirs: dict[str, Any]) -> dict[str, Any]:
    """The keys of an outcome that still hold, once an external cohort has given its own."""
    replaced: set[str] = set()
    if "positive" in theirs:
        replaced |= {"negative", "competing", "missing"}
    if "time" in theirs:
        replaced |= {"start", "end", "unit"}  # another column may well be in another unit
    if "start" in theirs or "end" in theirs:
        replaced |= {"time", "unit"}
    return ours.model_dump(exclude=replaced)


def derive_seed(seed: int, *purpose: object) -> int:
    """A seed for one step or fold, which depends on nothing but the study's seed and that purpose."""
    return zlib.crc32(" ".join(map(str, (seed, *purpose))).encode())


def bundled_studies() -> dict[str, Path]:
    return {path.stem: path for path in sorted((HOME / "data").glob("*.yml"))}


def find_file(given: str | Path, folders: Iterable[Path], what: str, advice: str = "Correct the path.") -> Path:
    """The file at a path. A relative one is tried in each folder in turn, and the error lists the places tried."""
    if not isinstance(given, str | Path):
        raise InputError(f"The {what} must be given as a path, in quotes. {advice}")
    path = Path(os.path.expanduser(given))
    tried = dict.fromkeys(folder.absolute() / path for folder in folders)
    for place in tried:
        if os.path.isfile(place):
            return place
    raise InputError(f"There is no {what} '{given}'. Looked for {' and '.join(map(str, tried))}. {advice}")


def load_study(study: str | Path, settings: Settings = (), folders: Iterable[Path] = (Path(),)) -> Study:
    """Read a study file, given by bundled name or by path. A relative path is looked for in ``folders``."""
    bundled = bundled_studies()
    advice = f"Give a YAML path, or one of: {', '.join(bundled)}."
    path = bundled.get(str(study)) or find_file(study, folders, "study file", advice)
    loaded = parse(Study, path.read_bytes(), as_settings(settings), path.name)
    loaded._path = path.resolve()
    return loaded
