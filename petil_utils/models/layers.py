"""Fitted models as plain arrays: a layer maps a (patient, column) matrix to another.

The estimators predict through these layers and a saved model stores them, so both give the same answer.
Their names and fields are part of the model file's format.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy.special import expit

lazy from ..kernels.trees import descend  # Numba is slow to import

Layer = Callable[[np.ndarray], np.ndarray]

# The columns of a finished model's output.
RISK = 0
CALL = 1


def in_blocks(layer: Layer, Z: np.ndarray, rows: int = 256) -> np.ndarray:
    """Apply a layer a few rows at a time, which bounds memory and stays in the processor's cache."""
    starts = range(0, max(len(Z), 1), rows)  # no rows still make one block, so the result has its columns
    blocks = [layer(Z[start : start + rows]) for start in starts]
    return np.concatenate(blocks)


def squared_distances(A: np.ndarray, B: np.ndarray) -> np.ndarray:
    """The squared Euclidean distance from each row of ``A`` to each row of ``B``."""
    centre = B.mean(axis=0)  # centring keeps large values from cancelling
    A = A - centre
    B = B - centre
    # One matrix product gives -2ab + a² + b² for every pair.
    left = np.column_stack([-2 * A, (A**2).sum(axis=1), np.ones(len(A))])
    right = np.column_stack([B, np.ones(len(B)), (B**2).sum(axis=1)])
    distances = left @ right.T
    return np.maximum(distances, 0, out=distances)


def rbf(distances: np.ndarray, gamma: float) -> np.ndarray:
    """The radial basis function kernel, from squared distances."""
    exponent = distances * -gamma
    return np.exp(exponent, out=exponent)


def neighbour_votes(distances: np.ndarray, y: np.ndarray, weight: np.ndarray, ks: np.ndarray) -> np.ndarray:
    """The weighted share of events among the k nearest columns, for each k. Earlier columns win ties."""
    most = min(int(ks.max()), len(y))
    # A key holds the rounded distance in its high bits and the column in its low 20, so one sort orders both.
    rounded = (distances * 1e6 + 0.5).astype(np.int64)
    keys = (rounded << 20) | np.arange(len(y))
    smallest_keys = np.partition(keys, most - 1, axis=1)[:, :most]
    nearest = np.sort(smallest_keys, axis=1) & 0xFFFFF

    events = (weight * y)[nearest].cumsum(axis=1)
    patients = weight[nearest].cumsum(axis=1)
    shares = events / patients
    return shares[:, np.minimum(ks, most) - 1]


def side_by_side(completed: np.ndarray, recorded: np.ndarray) -> np.ndarray:
    """What every finished model is given: the imputed predictors, then the predictors and any scores as recorded."""
    return np.hstack([completed, recorded])


@dataclass
class Inputs:
    """A finished model's first layer: the columns that it takes, then whether each of some others was missing."""

    taken: np.ndarray
    usual: np.ndarray  # for each column taken. It stands in for a missing score, which is not imputed
    flagged: np.ndarray

    def __call__(self, values: np.ndarray) -> np.ndarray:
        taken = values[:, self.taken]
        filled = np.where(np.isnan(taken), self.usual, taken)
        return np.hstack([filled, np.isnan(values[:, self.flagged])])


@dataclass
class Design:
    """Model columns: a source column or the indicator of one level, clipped, logged, then scaled."""

    source: np.ndarray
    level: np.ndarray  # NaN where the column is used as a number
    low: np.ndarray
    high: np.ndarray
    log_unit: np.ndarray  # zero for no logarithm; otherwise sign(x) * log(1 + |x| / unit)
    centre: np.ndarray
    scale: np.ndarray

    @property
    def is_indicator(self) -> np.ndarray:
        """Which model columns stand for one level of a category."""
        return ~np.isnan(self.level)

    def __call__(self, values: np.ndarray) -> np.ndarray:
        Z = np.clip(values[:, self.source], self.low, self.high)

        indicator = self.is_indicator
        categories = Z[:, indicator]
        Z[:, indicator] = np.where(np.isnan(categories), np.nan, categories == self.level[indicator])

        logged = self.log_unit > 0
        skewed = Z[:, logged]
        Z[:, logged] = np.sign(skewed) * np.log1p(np.abs(skewed) / self.log_unit[logged])
        return np.ascontiguousarray((Z - self.centre) / self.scale)


@dataclass
class Linear:
    """Weighted sums of the columns; ``weights`` is (input, output)."""

    weights: np.ndarray
    bias: np.ndarray

    def __call__(self, Z: np.ndarray) -> np.ndarray:
        return Z @ self.weights + self.bias


def linear(weights: np.ndarray | float, bias: float = 0.0) -> Linear:
    """A linear layer with one output."""
    as_column = np.reshape(weights, (-1, 1)) * 1.0
    return Linear(as_column, np.array([bias], float))


@dataclass
class Kernel:
    """An RBF support vector machine's margin."""

    rows: np.ndarray
    coef: np.ndarray
    intercept: float
    gamma: float

    def _weighted_similarity(self, Z: np.ndarray) -> np.ndarray:
        return rbf(squared_distances(Z, self.rows), self.gamma) @ self.coef

    def __call__(self, Z: np.ndarray) -> np.ndarray:
        margin = in_blocks(self._weighted_similarity, Z)
        return margin[:, None] + self.intercept


@dataclass
class Neighbours:
    """The weighted share of events among the ``k`` nearest training rows."""

    rows: np.ndarray
    y: np.ndarray
    weight: np.ndarray
    k: int

    def _votes(self, Z: np.ndarray) -> np.ndarray:
        distances = squared_distances(Z, self.rows)
        return neighbour_votes(distances, self.y, self.weight, np.array([self.k]))

    def __call__(self, Z: np.ndarray) -> np.ndarray:
        return in_blocks(self._votes, Z)


@dataclass
class Trees:
    """The sum of the leaves that a row reaches."""

    nodes: np.ndarray
    roots: np.ndarray

    def __call__(self, Z: np.ndarray) -> np.ndarray:
        total = descend(self.nodes, self.roots, np.ascontiguousarray(Z))
        return total[:, None]


@dataclass
class Sigmoid:
    """From log odds to a probability."""

    def __call__(self, Z: np.ndarray) -> np.ndarray:
        return expit(Z)


@dataclass
class Above:
    """One where a value is above ``cut``, and zero elsewhere."""

    cut: float = 0.0

    def __call__(self, Z: np.ndarray) -> np.ndarray:
        return (self.cut < Z).astype(float)


@dataclass
class Rising:
    """Takes (risk, call) pairs for successive horizons, and averages any run of risks that would fall."""

    def __call__(self, Z: np.ndarray) -> np.ndarray:
        risks = Z[:, RISK::2]
        horizons = risks.shape[1]
        result = Z.copy()
        # Isotonic regression by its max-min formula, over the runs of horizons that hold this one.
        for horizon in range(horizons):
            lowest_means = []
            for first in range(horizon + 1):
                means = [risks[:, first : last + 1].mean(axis=1) for last in range(horizon, horizons)]
                lowest_means.append(np.min(means, axis=0))
            result[:, 2 * horizon + RISK] = np.max(lowest_means, axis=0)
        return result


@dataclass
class Chain:
    """Layers applied one after another."""

    layers: list[Layer]

    def __call__(self, Z: np.ndarray) -> np.ndarray:
        for layer in self.layers:
            Z = layer(Z)
        return Z


@dataclass
class Beside:
    """Layers applied to the same input, their outputs side by side."""

    layers: list[Layer]

    def __call__(self, Z: np.ndarray) -> np.ndarray:
        return np.hstack([layer(Z) for layer in self.layers])


def risk_and_call(score: list[Layer], to_risk: list[Layer], cut: float) -> Chain:
    """A finished model. Its two outputs are the risk, and whether the score is above the cut."""
    return Chain([*score, Beside([Chain(to_risk), Above(cut)])])


@dataclass
class Imputation:
    """A trained denoising network. Every row meets the same dropout masks, one set to a draw."""

    design: Design
    network: list[Linear]
    masks: list[np.ndarray]  # (draw, unit) for each hidden layer
    admissible: list[np.ndarray]  # for each column, the values seen in training

    def _thinned(self) -> list[list[Linear]]:
        """For each draw, the layers after the first without the units that it drops, which are half of them."""
        return [self._without_dropped([mask[draw] for mask in self.masks]) for draw in range(len(self.masks[0]))]

    def _without_dropped(self, masks: list[np.ndarray]) -> list[Linear]:
        layers = []
        for depth, layer in enumerate(self.network[1:]):
            inputs = masks[depth] > 0
            outputs = np.ones(len(layer.bias), bool)  # the last layer keeps them all
            if depth + 1 < len(masks):
                outputs = masks[depth + 1] > 0
            weights = masks[depth][inputs, None] * layer.weights[inputs][:, outputs]
            layers.append(Linear(weights, layer.bias[outputs]))
        return layers

    def _draws(self, thinned: list[list[Linear]], values: np.ndarray) -> np.ndarray:
        """The network's (draw, row, design column) output, on the scale of the data."""
        inputs = np.nan_to_num(self.design(values))
        first = _elu(self.network[0](inputs))  # it comes before any dropout, so all draws share it
        outputs = []
        for mask, (*hidden, last) in zip(self.masks[0], thinned):
            units = first[:, mask > 0]
            for layer in hidden:
                units = _elu(layer(units))
            outputs.append(last(units))
        return np.array(outputs) * self.design.scale + self.design.centre

    def _fill(self, thinned: list[list[Linear]], values: np.ndarray) -> np.ndarray:
        """(row, 1 + draws, column)."""
        output = self._draws(thinned, values)
        filled = np.repeat(values[:, None, :], len(output) + 1, axis=1)
        for column in np.flatnonzero(np.isnan(values).any(axis=0)):
            gaps = np.isnan(values[:, column])
            own = np.flatnonzero(self.design.source == column)
            drawn = output[:, :, own][:, gaps]
            merged_then_drawn = np.concatenate([drawn.mean(axis=0, keepdims=True), drawn])
            if self.design.is_indicator[own[0]]:
                likeliest = merged_then_drawn.argmax(axis=2)
                imputed = self.design.level[own][likeliest]
            else:
                imputed = _nearest(self.admissible[column], merged_then_drawn.squeeze(axis=2))
            filled[gaps, :, column] = imputed.T
        return filled

    def multiple(self, values: np.ndarray) -> np.ndarray:
        """(row, 1 + draws, column): the merged imputation, then each draw."""
        return in_blocks(partial(self._fill, self._thinned()), values)

    def __call__(self, values: np.ndarray) -> np.ndarray:
        incomplete = np.isnan(values).any(axis=1)
        completed = values.copy()
        if incomplete.any():
            thinned = self._thinned()
            completed[incomplete] = in_blocks(lambda rows: self._fill(thinned, rows)[:, 0].copy(), values[incomplete])
        return completed


def _elu(summed: np.ndarray) -> np.ndarray:
    return np.maximum(summed, np.exp(np.minimum(summed, 0)) - 1)


def _nearest(ascending: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    """For each wanted number, the nearest of the ascending values."""
    midpoints = (ascending[1:] + ascending[:-1]) / 2
    return ascending[np.searchsorted(midpoints, wanted)]
