"""What is used today: a risk that is already in a column, or a published equation. Neither learns from outcomes."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ..stats.association import codes
from ..stats.coded import Table
from .incidence import Incidence, WithCalls
from .layers import Chain, Layer, Sigmoid, linear
from .term_layers import Number, Terms
from .terms import Term, code_terms, column_names


class _Unfitted:
    """Only its calls are learned: a patient is positive above the mean risk of the training patients."""

    def _risks(self, X: Table) -> list[Layer]:
        raise NotImplementedError

    def fit(self, X: Table, years: Any = None, status: Any = None) -> _Unfitted:
        layers = self._risks(X)
        average = Chain(layers)(codes(X)).mean(axis=0)
        self.model_ = Chain([*layers, WithCalls(average + 1e-9)])
        return self


class ExistingRisk(_Unfitted):
    """The risks in some columns, one for each horizon, as they stand."""

    def __init__(self, columns: Sequence[str]) -> None:
        self.columns = columns

    def _risks(self, X: Table) -> list[Layer]:
        return [Terms([Number(X.columns.get_loc(name), 0.0, 1.0) for name in self.columns])]


class PublishedEquation(_Unfitted):
    """A logistic equation or, given the baseline ``survival`` at each horizon, a Cox one.

    Examples
    --------
    >>> import pandas as pd
    >>> X = pd.DataFrame({"age": [50.0]})
    >>> PublishedEquation([Term("age")], {"age": 0.1}, -5.0).fit(X).model_(codes(X)).tolist()
    [[0.5, 0.0]]
    """

    def __init__(
        self, terms: Sequence[Term], coefficients: dict[str, float], intercept: float, survival: Sequence[float] = ()
    ) -> None:
        self.terms = terms
        self.coefficients = coefficients
        self.intercept = intercept
        self.survival = survival

    def _risks(self, X: Table) -> list[Layer]:
        coded = code_terms(self.terms, X, every_level=True)
        coef = np.array([self.coefficients[name] for name in column_names(coded)])
        to_risk: Layer = Sigmoid()
        if self.survival:
            hazards = np.diff(-np.log(self.survival), prepend=0)
            to_risk = Incidence(hazards[None], np.arange(len(hazards)) + 1)
        return [Terms([each.layer for each in coded]), linear(coef, self.intercept), to_risk]
