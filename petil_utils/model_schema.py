"""The study file's `models`: regressions, existing scores and risks, and published equations."""

import re
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, Field, model_validator

from .protocol import Strict
from .schema import OneOrMore, Values, short_for

Numbers = Annotated[list[float], OneOrMore]
Years = Annotated[float, Field(gt=0)]
MOST_KNOTS = 7
TAKES = {  # the keys that go with each kind of term
    "variable": set(),
    "linear": {"floor", "cap", "per", "between"},
    "log": {"floor", "cap", "plus", "knots", "between"},
    "spline": {"floor", "cap", "knots", "between"},
    "interaction": set(),
}


def _plain_name(name: str) -> str:
    if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_-]{0,39}", name):
        raise ValueError("a model's name is up to 40 letters, digits, _ and -; its `label` can be any text")
    return name


ModelName = Annotated[str, AfterValidator(_plain_name)]


class TermEntry(Strict):
    """One item under `terms`. A bare name is short for `{variable: name}`."""

    variable: str | None = None
    linear: str | None = None
    log: str | None = None
    spline: str | None = None
    interaction: Values = []
    knots: Numbers = []
    floor: float | None = None
    cap: float | None = None
    plus: float = 0.0
    per: float | None = Field(None, gt=0)
    between: Numbers = []

    @property
    def kind(self) -> str:
        return next(kind for kind in TAKES if getattr(self, kind))

    @property
    def names(self) -> list[str]:
        """The variables that it uses."""
        return self.interaction or [getattr(self, self.kind)]

    @model_validator(mode="before")
    @classmethod
    def _names_not_terms(cls, entry: Any) -> Any:
        if not isinstance(entry, dict):
            raise ValueError("a term is a predictor's name, or a mapping such as `{spline: age}`")
        if any(isinstance(entry.get(kind), list | dict) for kind in ("linear", "log", "spline")):
            raise ValueError("each of `linear`, `log` and `spline` takes one name; write a term for each predictor")
        if any(isinstance(name, dict) for name in entry.get("interaction", [])):
            raise ValueError("an `interaction` takes two names; list the spline or logarithm as a term beside it")
        return entry

    @model_validator(mode="after")
    def _one_kind(self) -> TermEntry:
        if sum(bool(getattr(self, kind)) for kind in TAKES) != 1:
            raise ValueError("a term is a predictor's name, or has one of `linear`, `log`, `spline` and `interaction`")
        if stray := self.model_fields_set - TAKES[self.kind] - {self.kind}:
            raise ValueError(f"`{min(stray)}` does not go with `{self.kind}`")
        if self.interaction and (len(self.interaction) != 2 or len(set(self.interaction)) != 2):
            raise ValueError("an `interaction` names two different predictors")
        return self

    @model_validator(mode="after")
    def _numbers_in_order(self) -> TermEntry:
        counted = len(self.knots) == 1 and self.knots[0] in range(3, MOST_KNOTS + 1)
        placed = 3 <= len(self.knots) <= MOST_KNOTS and self.knots == sorted(set(self.knots))
        if self.knots and not (counted or placed):
            raise ValueError(f"`knots` is a number from 3 to {MOST_KNOTS}, or that many rising values")
        if self.between and (len(self.between) != 2 or len(set(self.between)) != 2):
            raise ValueError("`between` takes two different values")
        if self.floor is not None and self.cap is not None and self.floor >= self.cap:
            raise ValueError("`floor` must be below `cap`")
        return self


class ModelEntry(Strict):
    """One entry under `models`."""

    label: str | None = None
    outcome: Annotated[list[Literal["outcome", "death", "survival", "recurrence"]], OneOrMore] = []
    terms: Annotated[list[Annotated[TermEntry, short_for("variable")]], OneOrMore] = []
    extends: str | None = None
    reference: dict[str, str] = {}
    penalty: Literal["none", "ridge", "lasso"] | None = None
    unpenalised: Values = []
    score: str | None = None
    risk: Annotated[dict[Years, str] | str | None, Field(union_mode="left_to_right")] = None
    coefficients: dict[str, float] = {}
    intercept: float | None = None
    baseline_survival: dict[Years, Annotated[float, Field(gt=0, lt=1)]] = {}

    @property
    def columns(self) -> list[str]:
        """Those that hold its existing score or risk."""
        if isinstance(self.risk, dict):
            return list(self.risk.values())
        return [column for column in (self.score, self.risk) if column]

    @model_validator(mode="before")
    @classmethod
    def _is_a_mapping(cls, entry: Any) -> Any:
        if not isinstance(entry, dict):
            raise ValueError("write a model as `{terms: [age, sex]}`; see docs/models.md")
        if not isinstance(entry.get("baseline_survival", {}), dict):
            raise ValueError("give `baseline_survival` by the horizon in years, as in `{5: 0.8}`")
        return entry

    @model_validator(mode="after")
    def _one_kind(self) -> ModelEntry:
        if self.score:
            kind, takes = "score", {"reference"}
        elif self.risk:
            kind, takes = "risk", set()
        elif self.coefficients:
            kind, takes = "coefficients", {"terms", "reference", "intercept", "baseline_survival"}
        else:
            kind, takes = "terms", {"extends", "reference", "penalty", "unpenalised"}
        if not (self.terms or self.columns):
            raise ValueError("give `terms`, an existing `score` or an existing `risk`")
        if stray := self.model_fields_set - takes - {kind, "label", "outcome"}:
            needs = "needs `coefficients`" if kind == "terms" else f"does not go with `{kind}`"
            raise ValueError(f"`{min(stray)}` {needs}")
        if self.coefficients and self.intercept is None and not self.baseline_survival:
            raise ValueError("an equation needs its `intercept` or, for a time to an event, its `baseline_survival`")
        survival = [share for _, share in sorted(self.baseline_survival.items())]
        if survival != sorted(survival, reverse=True):
            raise ValueError("`baseline_survival` cannot rise with time")
        return self
