"""The layers that turn predictors into a regression's columns. Like all layers, they are part of the model file."""

from dataclasses import dataclass

import numpy as np

from ..stats.splines import cubic_parts
from .layers import Layer


@dataclass
class Number:
    """A predictor as it is, held between two caps."""

    source: int
    low: float = -np.inf
    high: float = np.inf

    def __call__(self, values: np.ndarray) -> np.ndarray:
        return np.clip(values[:, self.source, None], self.low, self.high)


@dataclass
class Logarithm:
    """The natural logarithm of a number plus a constant."""

    number: Number
    plus: float
    floor: float  # stands in for a new patient's sum that is not positive

    def __call__(self, values: np.ndarray) -> np.ndarray:
        shifted = self.number(values) + self.plus
        return np.log(np.where(shifted <= 0, self.floor, shifted))


@dataclass
class Spline:
    """A number, followed by the cubic parts of its restricted cubic spline."""

    number: Number | Logarithm
    knots: np.ndarray

    def __call__(self, values: np.ndarray) -> np.ndarray:
        x = self.number(values)
        return np.hstack([x, cubic_parts(x.ravel(), self.knots)])


@dataclass
class Segments:
    """A number held between each knot and the next. Weighted and summed, these draw a line that bends at the knots."""

    source: int
    knots: np.ndarray

    def __call__(self, values: np.ndarray) -> np.ndarray:
        # A segment to a row, since NumPy is slow along a short last dimension.
        at_least_its_start = np.maximum(values[:, self.source], self.knots[:-1, None])
        return np.minimum(at_least_its_start, self.knots[1:, None]).T


@dataclass
class Levels:
    """An indicator for each of some levels of a category."""

    source: int
    levels: np.ndarray

    def __call__(self, values: np.ndarray) -> np.ndarray:
        category = values[:, self.source]
        return np.where(np.isnan(category), np.nan, category == self.levels[:, None]).T


@dataclass
class Product:
    """An interaction: every column of one term times every column of another."""

    first: Layer
    second: Layer

    def __call__(self, values: np.ndarray) -> np.ndarray:
        second = self.second(values)
        return np.hstack([column[:, None] * second for column in self.first(values).T])


@dataclass
class Terms:
    """A model matrix without its intercept. A model of the prevalence has no terms, and so no columns."""

    terms: list[Layer]

    def __call__(self, values: np.ndarray) -> np.ndarray:
        values = np.asfortranarray(values)  # each term reads one column
        no_columns = np.empty((len(values), 0))
        return np.hstack([no_columns, *(term(values) for term in self.terms)])
