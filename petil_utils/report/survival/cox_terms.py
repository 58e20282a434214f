"""The predictors of a Cox model, and their coding as terms that a reader can interpret."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from ...cohort.data import Data
from ..words import figures
from .follow_up import FollowUp
from .groupings import known_later

EVENTS_PER_TERM = 10
MOST_TERMS = 30
REFERENCE_EVENTS = 5
LEAST_EIGENVALUE = 0.05  # of the terms' correlations; below it, one nearly repeats the others


@dataclass(frozen=True, eq=False, repr=False)
class CoxModel:
    """What one Cox model is of: an event, its patients and its predictors."""

    data: Data
    patients: FollowUp
    predictors: list[str]

    def __repr__(self) -> str:
        return f"Cox model for {self.patients.label}"

    @property
    def values(self) -> pd.DataFrame:
        """The predictors as they were recorded, gaps included."""
        return self.patients.values[self.predictors]

    @property
    def starts_at_landmark(self) -> bool:
        """Whether any predictor is known only later."""
        return bool(set(self.predictors) & set(known_later(self.data)))

    @property
    def included(self) -> pd.Series:
        """Whether each patient is still followed when the model starts."""
        if self.starts_at_landmark:
            return self.patients.years > self.data.study.landmark
        return self.patients.years >= 0

    @property
    def events(self) -> int:
        """The number of events among the patients included."""
        return int(self.patients.event[self.included].sum())

    @cached_property
    def eventless(self) -> list[str]:
        """The terms that are zero for everyone who had the event, so that their hazard ratios have no estimate."""
        at_events = self.terms(self.values)[self.included & self.patients.event]
        return [term for term, column in at_events.items() if not column.any()]

    @cached_property
    def estimable_terms(self) -> list[str]:
        """All the other terms."""
        return [term for term in self.terms(self.values) if term not in self.eventless]

    def terms(self, values: pd.DataFrame) -> pd.DataFrame:
        """Code the predictors. Units and reference levels come from the recorded values, so imputations agree."""
        terms: dict[str, pd.Series] = {}
        for name, column in values.items():
            if column.dtype == "category":
                terms |= self._against_reference(name, column)
            else:
                terms |= self._per_unit(name, column)
        return pd.DataFrame(terms, values.index)

    def _against_reference(self, name: str, column: pd.Series) -> dict[str, pd.Series]:
        """Each level against the first that has five events, or else the one with the most."""
        events = self.patients.event.groupby(self.patients.values[name], observed=True).sum()
        reference = events.clip(upper=REFERENCE_EVENTS).idxmax()
        label = self.data.label(name)
        others = events.index.drop(reference)
        return {f"{label}: {level} against {reference}": (column == level).astype(float) for level in others}

    def _per_unit(self, name: str, column: pd.Series) -> dict[str, pd.Series]:
        """A number per the power of ten that is nearest its standard deviation."""
        step = 10 ** np.round(np.log10(self.patients.values[name].std() or 1))
        unit = self.data.variables[name].unit or ""
        return {f"{self.data.label(name)}, per {figures(step)} {unit}".strip(): column / step}


def specify(data: Data, patients: FollowUp) -> CoxModel:
    """The model on the study's `cox` predictors, or else on as many of its first ones as the events allow."""
    varying = [name for name in data.study.cox or data.predictors if patients.values[name].nunique() > 1]
    if data.study.cox:
        return CoxModel(data, patients, varying)
    later = known_later(data)
    chosen: list[str] = []
    for name in varying:
        if name not in later and _is_supported(CoxModel(data, patients, [*chosen, name])):
            chosen.append(name)
    return CoxModel(data, patients, chosen)


def _is_supported(model: CoxModel) -> bool:
    """Whether there are enough events for the terms, and no term nearly repeats the others."""
    terms = model.terms(model.values)
    if terms.shape[1] > min(model.patients.event.sum() / EVENTS_PER_TERM, MOST_TERMS):
        return False
    return bool(np.linalg.eigvalsh(terms.corr().fillna(0))[0] > LEAST_EIGENVALUE)
