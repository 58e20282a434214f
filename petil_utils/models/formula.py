"""A finished regression read back from its layers, as an equation, a nomogram and a calculator all need it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from ..stats.metrics import Z95, log_cumulative_hazard, log_odds
from .incidence import Incidence, WithCalls
from .layers import Above, Beside, Chain, Inputs, Layer, Linear, Rising, Sigmoid
from .term_layers import Levels, Logarithm, Number, Product, Segments, Spline, Terms
from .use_layers import Decision
lazy from .uncertainty import Uncertainty  # it imports scikit-learn, which `predict` can do without

OF_A_REGRESSION = (Inputs, Terms, Linear, Sigmoid, Above, Rising, Incidence, WithCalls, Decision)
NUDGE = 1e-4  # of a log hazard, to find how a risk moves with it


class Sum(NamedTuple):
    """A linear predictor."""

    terms: Terms
    coef: np.ndarray
    intercept: float

    def __call__(self, columns: np.ndarray) -> np.ndarray:
        return self.terms(columns) @ self.coef + self.intercept


@dataclass(repr=False)
class Formula:
    """A logistic model has a sum for each target. A Cox model has one for each cause, and an ``incidence``."""

    inputs: Inputs
    sums: list[Sum]
    incidence: Incidence | None

    @staticmethod
    def of(model: Chain) -> Formula | None:
        """None for a model that is no regression."""
        layers = list(_flattened(model))
        if not all(isinstance(layer, OF_A_REGRESSION) for layer in layers):
            return None
        sums = []
        for terms, linear in pairwise(layers):
            if isinstance(terms, Terms) and isinstance(linear, Linear):
                sums += [Sum(terms, coef, float(bias)) for coef, bias in zip(linear.weights.T, linear.bias)]
        inputs = layers[0]
        if not sums or not isinstance(inputs, Inputs):
            return None
        incidence = next((layer for layer in layers if isinstance(layer, Incidence)), None)
        return Formula(inputs, sums, incidence)

    @property
    def competes(self) -> bool:
        """Whether the risk depends on the sums of two causes."""
        return self.incidence is not None and len(self.sums) > 1

    @property
    def sources(self) -> list[int]:
        """Those of the columns from ``inputs`` that count for anything. A lasso or the prevalence ignores some."""
        terms = [term for each in self.sums for term, coef in by_term(each.terms, each.coef) if coef.any()]
        return sorted({leaf.source for term in terms for leaf in leaves(term)})

    @property
    def main(self) -> Sum:
        """That of the event itself, at the longest horizon."""
        return self.sums[0] if self.incidence else self.sums[-1]

    def limits(self, inputs: np.ndarray, risks: np.ndarray, uncertainties: Sequence[Uncertainty]) -> np.ndarray:
        """The lower and upper 95% limits of the model's (patient, target) risks. Each sum has its uncertainty."""
        columns = self.inputs(inputs)
        variances = [each.variance(own.terms(columns)) for own, each in zip(self.sums, uncertainties)]
        if not self.incidence:
            half = Z95 * np.sqrt(np.hstack(variances))
            return expit([log_odds(risks) - half, log_odds(risks) + half])

        sums = np.column_stack([each(columns) for each in self.sums])
        score = self._log_hazards(sums)
        variance = np.zeros(risks.shape)
        for nudge, own in zip(NUDGE * np.eye(len(self.sums)), variances):
            slope = (self._log_hazards(sums + nudge) - score) / NUDGE
            variance += slope**2 * own
        half = Z95 * np.sqrt(variance)
        return -np.expm1(-np.exp(np.minimum([score - half, score + half], 50)))

    def _log_hazards(self, sums: np.ndarray) -> np.ndarray:
        """The complementary log-log of the risks. With one cause it stays exact where a risk rounds to one."""
        assert self.incidence
        if self.competes:
            return log_cumulative_hazard(self.incidence(sums))
        return sums + log_cumulative_hazard(self.incidence(np.zeros((1, 1))))


def _flattened(layer: Layer) -> Iterator[Layer]:
    if isinstance(layer, Chain | Beside):
        for inner in layer.layers:
            yield from _flattened(inner)
    else:
        yield layer


def by_term(terms: Terms, coef: np.ndarray) -> Iterator[tuple[Layer, np.ndarray]]:
    """Each term, with the coefficients of its columns."""
    start = 0
    for layer in terms.terms:
        width = _width(layer)
        yield layer, coef[start : start + width]
        start += width


def _width(layer: Layer) -> int:
    if isinstance(layer, Product):
        return _width(layer.first) * _width(layer.second)
    if isinstance(layer, Spline | Segments):
        return len(layer.knots) - 1
    return len(layer.levels) if isinstance(layer, Levels) else 1


def leaves(term: Layer) -> list[Number | Segments | Levels]:
    """The innermost layers of a term, each of which reads one column. An interaction has two."""
    if isinstance(term, Product):
        return [*leaves(term.first), *leaves(term.second)]
    if isinstance(term, Spline | Logarithm):
        return leaves(term.number)
    assert isinstance(term, Number | Segments | Levels)
    return [term]
