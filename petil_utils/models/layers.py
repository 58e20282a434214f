"""Fitted models as plain arrays: a layer maps a (patient, column) matrix to another.

The estimators predict through these layers and a saved model stores them, so both give the same answer.
Their names and fields are part of the model file's format.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.special import expit

Layer = Callable[[np.ndarray], np.ndarray]


def in_blocks(layer: Layer, Z: np.ndarray, rows: int = 256) -> np.ndarray:
    """Apply a layer a few rows at a time, which bounds memory and stays in the processor's cache."""
    return np.concatenate([layer(Z[start : start + rows]) for start in range(0, max(len(Z), 1), rows)])


def squared_distances(A: np.ndarray, B: np.ndarray) -> np.ndarray:
    centre = B.mean(axis=0)
    A, B = A - centre, B - centre
    left = np.column_stack([-2 * A, (A**2).sum(axis=1), np.ones(len(A))])
    D = left @ np.column_stack([B, np.ones(len(B)), (B**2).sum(axis=1)]).T
    return np.maximum(D, 0, out=D)


def rbf(distances: np.ndarray, gamma: float) -> np.ndarray:
    K = distances * -gamma
    return np.exp(K, out=K)


def neighbour_votes(distances: np.ndarray, y: np.ndarray, weight: np.ndarray, ks: np.ndarray) -> np.ndarray:
    """The weighted share of events among the k nearest columns, for each k. Earlier columns win ties."""
    most = min(int(ks.max()), len(y))
    keys = (distances * 1e6 + 0.5).astype(np.int64) << 20 | np.arange(len(y))
    nearest = np.sort(np.partition(keys, most - 1, axis=1)[:, :most], axis=1) & 0xFFFFF
    shares = (weight * y)[nearest].cumsum(axis=1) / weight[nearest].cumsum(axis=1)
    return shares[:, np.minimum(ks, most) - 1]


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

    def __call__(self, values: np.ndarray) -> np.ndarray:
        Z = np.clip(values[:, self.source], self.low, self.high)
        flag, logged = ~np.isnan(self.level), self.log_unit > 0
        Z[:, flag] = np.where(np.isnan(Z[:, flag]), np.nan, Z[:, flag] == self.level[flag])
        Z[:, logged] = np.sign(Z[:, logged]) * np.log1p(np.abs(Z[:, logged]) / self.log_unit[logged])
        return np.ascontiguousarray((Z - self.centre) / self.scale)


@dataclass
class Linear:
    weights: np.ndarray
    bias: np.ndarray

    def __call__(self, Z: np.ndarray) -> np.ndarray:
        return Z @ self.weights + self.bias


def linear(weights: np.ndarray | float, bias: float = 0.0) -> Linear:
    """A linear layer with one output."""
    return Linear(np.reshape(weights, (-1, 1)) * 1.0, np.array([bias], float))


@dataclass
class Kernel:
    """An RBF support vector machine's margin."""

    rows: np.ndarray
    coef: np.ndarray
    intercept: float
    gamma: float

    def __call__(self, Z: np.ndarray) -> np.ndarray:
        margin = in_blocks(lambda block: rbf(squared_distances(block, self.rows), self.gamma) @ self.coef, Z)
        return margin[:, None] + self.intercept


@dataclass
class Neighbours:
    rows: np.ndarray
    y: np.ndarray
    weight: np.ndarray
    k: int

    def __call__(self, Z: np.ndarray) -> np.ndarray:
        k = np.array([self.k])
        return in_blocks(lambda block: neighbour_votes(squared_distances(block, self.rows), self.y, self.weight, k), Z)


@dataclass
class Trees:
    """The sum of the leaves that a row reaches."""

    nodes: np.ndarray
    roots: np.ndarray

    def __call__(self, Z: np.ndarray) -> np.ndarray:
        from .kernels.trees import descend  # Numba is slow to import

        return descend(self.nodes, self.roots, np.ascontiguousarray(Z))[:, None]


@dataclass
class Sigmoid:
    def __call__(self, Z: np.ndarray) -> np.ndarray:
        return expit(Z)


@dataclass
class Above:
    cut: float = 0.0

    def __call__(self, Z: np.ndarray) -> np.ndarray:
        return (self.cut < Z) * 1.0


@dataclass
class Rising:
    """Takes (risk, call) pairs for successive horizons, and averages any run of risks that would fall."""

    def __call__(self, Z: np.ndarray) -> np.ndarray:
        risk, Z = Z[:, ::2], Z.copy()
        for i in range(count := risk.shape[1]):  # isotonic regression by its max-min formula
            means = [[risk[:, j : k + 1].mean(axis=1) for k in range(i, count)] for j in range(i + 1)]
            Z[:, 2 * i] = np.min(means, axis=1).max(axis=0)
        return Z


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

    def draws(self, values: np.ndarray) -> np.ndarray:
        """The network's (draw, row, design column) output, on the scale of the data."""
        H = self.network[0](np.nan_to_num(self.design(values)))[None]
        for layer, mask in zip(self.network[1:], self.masks):
            H = np.maximum(H, np.exp(np.minimum(H, 0)) - 1)  # ELU
            H = H @ (mask[:, :, None] * layer.weights) + layer.bias
        return H * self.design.scale + self.design.centre

    def _fill(self, values: np.ndarray) -> np.ndarray:
        output = self.draws(values)
        filled = np.repeat(values[:, None, :], len(output) + 1, axis=1)
        for j in np.flatnonzero(np.isnan(values).any(axis=0)):
            rows, own, seen = (np.isnan(values[:, j]), np.flatnonzero(self.design.source == j), self.admissible[j])
            drawn = output[:, :, own][:, rows]
            drawn = np.concatenate([drawn.mean(axis=0, keepdims=True), drawn])
            if np.isnan(self.design.level[own[0]]):
                filled[rows, :, j] = seen[np.searchsorted((seen[1:] + seen[:-1]) / 2, drawn[:, :, 0])].T
            else:
                filled[rows, :, j] = self.design.level[own][drawn.argmax(axis=2)].T
        return filled

    def multiple(self, values: np.ndarray) -> np.ndarray:
        """(row, 1 + draws, column): the merged imputation, then each draw."""
        return in_blocks(self._fill, values)

    def __call__(self, values: np.ndarray) -> np.ndarray:
        values, incomplete = values.copy(), np.isnan(values).any(axis=1)
        values[incomplete] = in_blocks(lambda block: self._fill(block)[:, 0], values[incomplete])
        return values
