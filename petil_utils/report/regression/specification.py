"""Which regressions get tables: the study's own, or else a default one, for each kind of event."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from ...analysis import Analysis
from ...cohort.data import Cohort, Data
from ...models.terms import Coded, Term, code_terms, column_names, variables_of
from ...stats.association import codes
from ...validation.candidates import own_label
from ..survival.follow_up import FollowUp, follow_up
from ..survival.groupings import known_later
from ..words import capital

DEFAULT = "default"  # the name of the model that no study declares
EVENTS_PER_TERM = 10
MOST_TERMS = 30
REFERENCE_EVENTS = 5
LEAST_EIGENVALUE = 0.05  # of the terms' correlations; below it, one nearly repeats the others


@dataclass(frozen=True, eq=False, repr=False)
class Response:
    """What is on the left of the formula: one kind of event, in the patients for whom it is known."""

    outcome: str
    label: str
    cohort: Cohort
    event: np.ndarray
    follow_up: FollowUp | None = None

    @property
    def years(self) -> np.ndarray:
        """For a time to an event only."""
        assert self.follow_up is not None
        return self.follow_up.years.to_numpy()

    @property
    def timed(self) -> bool:
        return self.follow_up is not None

    @property
    def competitor(self) -> str | None:
        return None if self.follow_up is None else self.follow_up.competitor

    @property
    def competing(self) -> bool:
        """Whether this is the event that competes with the outcome."""
        return self.follow_up is not None and self.follow_up.exchanged

    @property
    def ratio(self) -> str:
        """What its coefficients are the logarithms of."""
        if not self.timed:
            return "odds ratio"
        return "cause-specific hazard ratio" if self.competitor else "hazard ratio"

    def information(self, rows: np.ndarray) -> int:
        """The events among some rows or, for a binary outcome, the non-events if they are fewer."""
        events = int(self.event[rows].sum())
        return events if self.timed else min(events, int(rows.sum()) - events)


def responses(analysis: Analysis, outcome: str) -> list[Response]:
    """An outcome's event, and then any event that competes with it."""
    if outcome == "outcome":
        cohort = analysis.plans[outcome].cohort
        return [Response(outcome, analysis.study.event_label(), cohort, cohort.y == 1)]
    causes = [follow_up(analysis, outcome)]
    if causes[0].competitor:
        causes.append(causes[0].of_competitor())
    return [Response(outcome, each.label, each.cohort, each.event.to_numpy(), each) for each in causes]


@dataclass(frozen=True, eq=False, repr=False)
class Model:
    """One regression of one kind of event, before it is fitted."""

    data: Data
    response: Response
    terms: tuple[Term, ...]
    name: str = DEFAULT
    label: str = "default model"
    extends: str | None = None

    def __repr__(self) -> str:
        return f"<{self.title}>"

    @property
    def title(self) -> str:
        response = self.response
        if response.competing and "competing" not in response.label:
            return f"{capital(self.label)}: {response.label}, competing with {response.competitor}"
        return f"{capital(self.label)}: {response.label}"

    @property
    def variables(self) -> list[str]:
        return variables_of(self.terms)

    @property
    def starts_at_landmark(self) -> bool:
        """Whether any predictor is known only later, which would give its patients immortal time."""
        return self.response.timed and bool(set(self.variables) & set(known_later(self.data)))

    @cached_property
    def rows(self) -> np.ndarray:
        """Whether each patient is still followed when the model starts."""
        if self.starts_at_landmark:
            return self.response.years > self.data.study.landmark
        return np.ones(len(self.response.event), bool)

    @cached_property
    def values(self) -> pd.DataFrame:
        """Its variables as they were recorded, gaps included, in all patients with the outcome."""
        return self.response.cohort.values[self.variables]

    @cached_property
    def complete_rows(self) -> np.ndarray:
        """Those of ``rows`` that have every variable recorded."""
        return self.rows & self.values.notna().all(axis="columns").to_numpy()

    @property
    def has_gaps(self) -> bool:
        return bool(self.complete_rows.sum() < self.rows.sum())

    @cached_property
    def coded(self) -> list[Coded]:
        """The terms, with knots and levels from the recorded values, so that all imputations share them."""
        return code_terms(self.terms, self.values[self.rows])

    @property
    def main_terms(self) -> list[Coded]:
        """Those that are not interactions."""
        return [each for each in self.coded if not each.term.other]

    @property
    def events(self) -> int:
        return int(self.response.event[self.rows].sum())

    @property
    def parameters(self) -> int:
        return len(column_names(self.coded))

    def patients(self, rows: np.ndarray) -> np.ndarray | None:
        """Whose each of some rows is, or None if every patient has one row."""
        groups = self.response.cohort.groups
        return None if groups is None else groups[rows]

    def can_fit(self, rows: np.ndarray, extra: int = 0) -> bool:
        """Whether some rows hold more events than the model has coefficients, with ``extra`` ones."""
        return 0 < self.parameters + extra < self.response.information(rows)

    def exhibit(self, kind: str) -> str:
        """The name of one of its figures or tables."""
        patients = self.response.follow_up
        if (kind, self.name) == ("ratios", DEFAULT) and patients is not None:
            return patients.exhibit("cox")
        cause = "_competing" if self.response.competing else ""
        return f"{kind}{cause}_{self.response.outcome}_{self.name}"


def models_to_table(analysis: Analysis) -> list[Model]:
    """For each outcome, its unpenalised models. The default serves where there is none, or where `cox` asks for it."""
    data = analysis.data
    models = []
    for outcome, plan in analysis.plans.items():
        causes = responses(analysis, outcome)
        own = [each for each in plan.declared if each.has_tables]
        asked = data.study.cox and outcome != "outcome"
        if asked or not any(each.kind == "regression" for each in own):
            models += [default_model(data, response) for response in causes]
        for each in own:
            label = own_label(data, each)
            models += [Model(data, response, each.terms, each.name, label, each.extends) for response in causes]
    return models


def default_model(data: Data, response: Response) -> Model:
    """The model on the study's `cox` predictors, or else on as many of its first ones as the events allow."""
    if response.timed and data.study.cox:
        return Model(data, response, tuple(plain_terms(response, data.study.cox)))
    model = Model(data, response, ())
    for term in plain_terms(response, early_predictors(data)):
        larger = replace(model, terms=(*model.terms, term))
        if _is_supported(larger):
            model = larger
    return model


def early_predictors(data: Data) -> list[str]:
    later = known_later(data)
    return [name for name in data.predictors if name not in later]


def plain_terms(response: Response, names: list[str]) -> list[Term]:
    """For those that vary. A category's reference is its first level with five events, or else the one with most."""
    terms = []
    for name, column in response.cohort.values[names].items():
        if column.nunique() < 2:
            continue
        reference = None
        if column.dtype == "category":
            events = pd.Series(response.event).groupby(column, observed=True).sum()
            reference = events.clip(upper=REFERENCE_EVENTS).idxmax()
        terms.append(Term(str(name), reference=reference))
    return terms


def _is_supported(model: Model) -> bool:
    """Whether there are enough events for the terms, and no term nearly repeats the others."""
    if model.parameters > min(model.response.information(model.rows) / EVENTS_PER_TERM, MOST_TERMS):
        return False
    values = codes(model.values)
    columns = pd.DataFrame(np.hstack([each.layer(values) for each in model.coded]))
    return bool(np.linalg.eigvalsh(columns.corr().fillna(0))[0] > LEAST_EIGENVALUE)


def left_out(model: Model) -> list[Model]:
    """If a model is the default, one for each predictor that it had no room for."""
    if model.name != DEFAULT or model.response.competing or (model.response.timed and model.data.study.cox):
        return []
    others = [name for name in early_predictors(model.data) if name not in model.variables]
    alone = [replace(model, terms=(term,)) for term in plain_terms(model.response, others)]
    return [each for each in alone if each.can_fit(each.complete_rows)]
