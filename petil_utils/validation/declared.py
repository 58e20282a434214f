"""From the study file's `models` to what is fitted, with every name checked against the cohort."""

import difflib
import re
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Any, Literal

import numpy as np
import pandas as pd

from ..cohort.data import Data
from ..errors import InputError, Problems
from ..model_schema import ModelEntry, TermEntry
from ..models.terms import Term, code_terms, column_names, variables_of


@dataclass(frozen=True)
class Declared:
    """One of the study's own models. An existing score is a regression with that one term."""

    name: str
    kind: Literal["regression", "score", "risk", "equation"]
    outcomes: tuple[str, ...]
    terms: tuple[Term, ...] = ()
    penalty: str = "none"
    extends: str | None = None
    risks: dict[float | None, str] = field(default_factory=dict)  # the column for each horizon
    coefficients: dict[str, float] = field(default_factory=dict)
    intercept: float = 0.0
    survival: dict[float, float] = field(default_factory=dict)  # at each horizon, with a linear predictor of zero

    @property
    def variables(self) -> list[str]:
        return list(dict.fromkeys([*variables_of(self.terms), *self.risks.values()]))

    @property
    def is_fitted(self) -> bool:
        """Whether its coefficients come from this cohort."""
        return self.kind in ("regression", "score")

    @property
    def has_tables(self) -> bool:
        """Whether its coefficients have standard errors. A penalty makes them meaningless."""
        return self.is_fitted and self.penalty == "none"


def declared_models(data: Data) -> list[Declared]:
    """The study's models, in its order. One InputError lists the mistakes of them all."""
    problems = Problems()
    models = []
    for name in data.study.models:
        with problems.noted():
            models.append(_Reader(data, name).read())
    problems.stop_if_any()
    return models


def _did_you_mean(name: str, known: Iterable[str]) -> str:
    by_lower_case = {each.lower(): each for each in known}
    if close := difflib.get_close_matches(name.lower(), by_lower_case, 1):
        return f" Did you mean '{by_lower_case[close[0]]}'?"
    return ""


class _Reader:
    """Reads one entry, and whatever it extends."""

    def __init__(self, data: Data, name: str, extended_by: tuple[str, ...] = ()) -> None:
        self.data = data
        self.study = data.study
        self.name = name
        self.entry: ModelEntry = data.study.models[name]
        self.extended_by = extended_by

    def error(self, message: str) -> InputError:
        return InputError(f"{self.study.path.name}: models.{self.name}: {message}")

    def read(self) -> Declared:
        entry = self.entry
        for column in entry.columns:
            self._refuse_unusable(column)
        if entry.risk:
            return self._risk()
        if entry.score:
            return Declared(self.name, "score", self._outcomes(), self._with_references([Term(entry.score)]))
        if entry.coefficients:
            return self._equation()
        return self._regression()

    def _outcomes(self, by_default: Iterable[str] | None = None) -> tuple[str, ...]:
        named = ["death" if name == "survival" else name for name in self.entry.outcome]
        if unknown := set(named) - set(self.study.outcomes):
            raise self.error(f"the study has no outcome '{min(unknown)}'; it has {', '.join(self.study.outcomes)}.")
        return tuple(named or (self.study.outcomes if by_default is None else by_default))

    # Regressions

    def _regression(self) -> Declared:
        parent = self._parent()
        terms = self._with_references(self._terms(list(parent.terms)))
        penalty = self.entry.penalty or parent.penalty
        outcomes = self._outcomes(parent.outcomes)
        if foreign := set(outcomes) - set(parent.outcomes):
            raise self.error(f"'{parent.name}', which it extends, is no model of '{min(foreign)}'.")

        free = set(self.entry.unpenalised)
        if free and penalty == "none":
            raise self.error("`unpenalised` needs a `penalty`, ridge or lasso.")
        self._refuse_strangers(free, terms, "unpenalised")
        terms = tuple(replace(term, penalised=False) if set(term.variables) <= free else term for term in terms)
        return Declared(self.name, "regression", outcomes, terms, penalty, self.entry.extends)

    def _parent(self) -> Declared:
        name = self.entry.extends
        if not name:
            return Declared("", "regression", tuple(self.study.outcomes))
        if name not in self.study.models:
            raise self.error(
                f"`extends` names '{name}', which is not in `models`.{_did_you_mean(name, self.study.models)}"
            )
        if name in (*self.extended_by, self.name):
            raise self.error(f"`extends` goes round in a circle, back to '{name}'.")
        parent = _Reader(self.data, name, (*self.extended_by, self.name)).read()
        if not parent.is_fitted:
            raise self.error(
                f"'{name}' is not fitted here, so it cannot be extended. Extend a model that has its column as a "
                "`score`, or that has its terms."
            )
        return parent

    def _terms(self, inherited: list[Term]) -> list[Term]:
        """The main terms and then the interactions. As with `*` in R, an interaction brings its main terms."""
        main = {term.variable: term for term in inherited if not term.other}
        products = {frozenset(term.variables): term for term in inherited if term.other}
        everything = [each for each in self.entry.terms if each.variable == "all" and "all" not in self.study.variables]
        own: set[str] = set()
        implied = list(self.data.predictors) if everything else []
        for entry in (each for each in self.entry.terms if each not in everything):
            for name in set(entry.names) - set(main):
                self._refuse_non_predictor(name)
            term = self._term(entry)
            if term.other:
                products.setdefault(frozenset(term.variables), term)
                implied += term.variables
                continue
            earlier = main.get(term.variable)
            if term.variable in own or (earlier and not _contains(term, earlier)):
                raise self.error(f"'{term.variable}' has a term already. Keep one; only a line may become a spline.")
            main[term.variable] = term
            own.add(term.variable)
        for name in implied:
            main.setdefault(name, Term(name))
        terms = [*main.values(), *products.values()]
        if terms == inherited:
            raise self.error(f"it adds no term to '{self.entry.extends}'.")
        return terms

    def _term(self, entry: TermEntry) -> Term:
        if entry.interaction:
            first, second = entry.interaction
            return Term(first, "interaction", second)
        (name,) = entry.names
        if entry.variable:
            return Term(name)
        kind = self.data.variables[name].type
        if kind != "numeric" and (entry.kind, kind) != ("linear", "ordinal"):
            raise self.error(f"`{entry.kind}` needs a number, and '{name}' is {kind}. Give just its name.")
        given: dict[str, Any] = entry.model_dump(include={"floor", "cap", "plus", "per"}, exclude_none=True)
        if kind == "ordinal" and len(entry.model_fields_set) > 1:
            raise self.error(f"'{name}' is ordinal, so `linear` counts its levels and takes no other key.")
        if entry.knots:
            given["knots"] = tuple(entry.knots) if entry.knots[1:] else int(entry.knots[0])
        term = Term(name, entry.kind, between=tuple(entry.between), **given)  # type: ignore[arg-type]
        if entry.log:
            self._refuse_no_logarithm(term)
        if entry.log and entry.knots:
            term = replace(term, form="spline", logged=True)
        recorded = self.data.cohort.values[name]
        if entry.between and not all(
            max(recorded.min(), term.floor) <= x <= min(recorded.max(), term.cap) for x in entry.between
        ):
            raise self.error(
                f"`between` must lie within the recorded values of '{name}', and within any `cap` or `floor`."
            )
        return term

    def _with_references(self, terms: list[Term]) -> tuple[Term, ...]:
        references = self.entry.reference
        self._refuse_strangers(references, terms, "reference")
        for term in (each for each in terms if each.variable in references and not each.other):
            column = self.data.cohort.values[term.variable]
            if column.dtype != "category" or term.form != "plain":
                raise self.error(f"'{term.variable}' enters as a number, so it has no `reference` level.")
            levels = column.cat.categories
            if not self.entry.coefficients:
                levels = column.cat.remove_unused_categories().cat.categories
            if references[term.variable] not in levels:
                raise self.error(
                    f"no patient has '{references[term.variable]}' for '{term.variable}'. "
                    f"Its `reference` can be: {', '.join(levels)}."
                )
        return tuple(
            replace(term, reference=references[term.variable]) if term.variable in references else term
            for term in terms
        )

    # What is used today

    def _one_outcome(self, possible: Iterable[str]) -> str:
        outcomes = self._outcomes(possible)
        if len(outcomes) != 1:
            raise self.error(f"say which `outcome` its risks are of: {' or '.join(self.study.outcomes)}.")
        return outcomes[0]

    def _refuse_missing_horizons(self, given: Iterable[float | None], key: str, example: str) -> None:
        if lacking := [years for years in self.study.horizons if years not in given]:
            raise self.error(
                f"`{key}` has nothing for the horizon of {lacking[0]:g}. Give it for each horizon, as in "
                f"`{key}: {{{lacking[0]:g}: {example}}}`, or keep only its own under `horizons`."
            )

    def _risk(self) -> Declared:
        risk = self.entry.risk
        by_horizon = isinstance(risk, dict)
        outcome = self._one_outcome(self.study.endpoints if by_horizon else self.study.outcomes)
        risks: dict[float | None, str] = {None: str(risk)}
        if isinstance(risk, dict):
            if outcome == "outcome":
                raise self.error("a binary outcome has no horizons, so `risk` is one column's name.")
            risks = {years: column for years, column in risk.items() if years in self.study.horizons}
        elif outcome != "outcome" and len(self.study.horizons) == 1:
            risks = {self.study.horizons[0]: str(risk)}
        if outcome != "outcome":
            self._refuse_missing_horizons(risks, "risk", "COLUMN")
        for name in risks.values():
            if any(column.dtype == "category" or not column.between(0, 1).all() for column in self._columns(name)):
                raise self.error(
                    f"a `risk` is a number from 0 to 1, and '{name}' is not. For percentages, list it under "
                    "`describe` with `multiply: 0.01`. For points or classes, use `score`."
                )
        return Declared(self.name, "risk", (outcome,), risks=risks)

    def _equation(self) -> Declared:
        entry = self.entry
        timed = bool(entry.baseline_survival)
        outcome = self._one_outcome(name for name in self.study.outcomes if timed == (name != "outcome"))
        if timed == (outcome == "outcome"):
            raise self.error("`baseline_survival` goes with a time to an event, and only with that.")
        if timed:
            self._refuse_missing_horizons(entry.baseline_survival, "baseline_survival", "0.8")
        terms = self._with_references(self._terms([]))
        if any(term.form == "spline" and isinstance(term.knots, int) for term in terms):
            raise self.error("a published spline needs the values of its `knots`.")
        names = column_names(code_terms(terms, self.data.cohort.values, every_level=True))
        if set(names) != set(entry.coefficients):
            lacking = [f"'{name}' is missing" for name in names if name not in entry.coefficients]
            extra = [f"'{name}' is no term" for name in entry.coefficients if name not in names]
            raise self.error(f"under `coefficients`, {[*extra, *lacking][0]}. They must be for: {'; '.join(names)}.")
        return Declared(
            self.name,
            "equation",
            (outcome,),
            terms,
            coefficients=entry.coefficients,
            intercept=entry.intercept or 0.0,
            survival=entry.baseline_survival,
        )

    # Names and values

    def _columns(self, name: str) -> list[pd.Series]:
        """A variable's recorded values in the development cohort, and in each external one that has it."""
        cohorts = [self.data.cohort, *self.data.external.values()]
        return [cohort.values[name].dropna() for cohort in cohorts if name in cohort.values]

    def _refuse_non_predictor(self, name: str) -> None:
        if name in self.study.describe:
            raise self.error(f"'{name}' is only described. List it under `predictors` to make it a term.")
        if name not in self.study.predictors and re.search(r"[+*:()]", name):
            raise self.error(
                f"'{name}' looks like part of an R formula. Write terms as in `[age, {{spline: bmi, knots: 4}}, "
                "{log: psa}, {interaction: [age, sex]}]`; see docs/models.md."
            )
        if name not in self.study.predictors:
            raise self.error(f"'{name}' is not listed under `predictors`.{_did_you_mean(name, self.study.predictors)}")
        self._refuse_unusable(name)

    def _refuse_unusable(self, name: str) -> None:
        if self.data.variables[name].timing == "after" and not self.data.protocol.late_predictors:
            raise self.error(
                f"'{name}' is known only later, so no prediction can use it. For its hazard ratio from the landmark "
                "on, list it under `cox`."
            )
        if name in self.data.unused:
            raise self.error(f"'{name}' {self.data.unused[name]}, so it cannot be in a model.")

    def _refuse_strangers(self, names: Iterable[str], terms: Iterable[Term], key: str) -> None:
        own = variables_of(list(terms))
        for name in names:
            if name not in own:
                raise self.error(f"`{key}` names '{name}', which is not among its terms.{_did_you_mean(name, own)}")

    def _refuse_no_logarithm(self, term: Term) -> None:
        least = min(column.min() for column in self._columns(term.variable) if len(column))
        if min([np.clip(least, term.floor, term.cap), *term.between, *np.ravel(term.knots)]) + term.plus <= 0:
            raise self.error(
                f"'{term.variable}' has values with no logarithm, being zero or less. Add a constant first, as in "
                f"`{{log: {term.variable}, plus: 1}}`, or use a `spline`."
            )


def _contains(larger: Term, smaller: Term) -> bool:
    """Whether one term of a variable can draw everything that another can."""
    same_caps = (larger.floor, larger.cap) == (smaller.floor, smaller.cap)
    same_scale = (larger.is_logged, larger.plus) == (smaller.is_logged, smaller.plus)
    return same_caps and same_scale and larger.form == "spline" and smaller.form != "spline"
