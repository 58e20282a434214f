"""Training the denoising network that ``MidasImputer`` imputes with."""

import math
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from .layers import Design, Linear

HIDDEN = (128, 128)  # the units of each hidden layer
INPUT_KEEP = 0.75  # the share of cells shown to the network
HIDDEN_KEEP = 0.5  # the share of hidden units that dropout leaves on
LEARNING_RATE = 1e-3
BATCH = 128


def dropout_mask(shape: tuple[int, ...], rng: np.random.Generator) -> np.ndarray:
    """Zero for a unit that is dropped, and for the rest the factor that keeps the mean at one."""
    kept = rng.random(shape) < HIDDEN_KEEP
    return kept * (1 / HIDDEN_KEEP)


def train_network(Z: np.ndarray, design: Design, epochs: int, rng: np.random.Generator) -> list[Linear]:
    """The layers of a network that restores hidden cells of ``Z``, which is NaN where a cell is missing."""
    row_count, column_count = Z.shape
    observed = ~np.isnan(Z)
    Z = np.nan_to_num(Z)
    is_indicator = design.is_indicator
    predictor_starts = np.flatnonzero(np.diff(design.source, prepend=-1))

    # The output is an offset from each level's log frequency, so weight decay pulls towards the frequencies.
    level_totals = Z.sum(axis=0) * is_indicator
    prior = np.where(is_indicator, np.log((level_totals + 0.5) / (row_count + 1)), 0)

    adam = _Adam([column_count, *HIDDEN, column_count], decay=_noise_to_signal(Z, design.source) / row_count)
    network = adam.as_layers(adam.parameters)
    slopes = adam.as_layers(adam.gradient)
    for layer in network:
        inputs, outputs = layer.weights.shape
        layer.weights[:] = rng.normal(0, 1 / np.sqrt(inputs + outputs), layer.weights.shape)

    batches = math.ceil(row_count / BATCH)
    for _ in range(epochs):
        for rows in np.array_split(rng.permutation(row_count), batches):
            predictor_shown = rng.random((len(rows), len(predictor_starts))) < INPUT_KEEP
            shown = predictor_shown[:, design.source]  # a category's indicators are hidden together
            forward = _forward(network, Z[rows] * shown, rng)

            output = forward.output + prior
            restored = np.where(is_indicator, _softmax(output, predictor_starts, design.source), output)
            hidden = observed[rows] & ~shown
            error = (restored - Z[rows]) * hidden  # only hidden cells teach it to impute
            _backward(network, forward, error, slopes)
            adam.step()
    network[-1].bias += prior
    return network


def _noise_to_signal(Z: np.ndarray, source: np.ndarray) -> float:
    """Chance's share of the squared correlations between columns, over the rest.

    It sets the weight decay, so that a network with little to learn falls back on the column means.
    """
    centred = Z - Z.mean(axis=0)
    norms = np.linalg.norm(centred, axis=0)
    norm_products = np.outer(norms, norms)
    different_predictors = source != source[:, None]
    pairs = different_predictors & (norm_products > 0)

    excess = 0.0
    if pairs.any():
        r = (centred.T @ centred)[pairs] / norm_products[pairs]
        excess = np.mean(r**2) * len(Z) - 1  # by chance alone, r² averages one over the number of rows
    ratio = 1 / max(excess, 1e-9)
    return float(np.clip(ratio, 0.1, min(2, len(Z) / 10)))


class _Forward(NamedTuple):
    """A pass through the network, with what backpropagation needs of it."""

    output: np.ndarray
    inputs: list[np.ndarray]  # of every layer
    derivatives: list[np.ndarray]  # of every hidden layer's activation, zero where a unit was dropped


def _forward(network: list[Linear], Z: np.ndarray, rng: np.random.Generator) -> _Forward:
    *hidden_layers, output_layer = network
    inputs = [Z]
    derivatives = []
    for layer in hidden_layers:
        summed = layer(inputs[-1])
        mask = dropout_mask(summed.shape, rng)
        derivative = np.exp(np.minimum(summed, 0))
        activation = np.maximum(summed, derivative - 1)  # ELU
        inputs.append(activation * mask)
        derivatives.append(derivative * mask)
    return _Forward(output_layer(inputs[-1]), inputs, derivatives)


def _softmax(output: np.ndarray, predictor_starts: np.ndarray, source: np.ndarray) -> np.ndarray:
    """Probabilities that sum to one over the columns of each predictor."""
    odds = np.exp(np.clip(output, -30, 30))
    totals = np.add.reduceat(odds, predictor_starts, axis=1)
    return odds / totals[:, source]


def _backward(network: list[Linear], forward: _Forward, error: np.ndarray, slopes: list[Linear]) -> None:
    """Write into ``slopes`` the gradient of the loss for each layer's weights and bias."""
    for depth in reversed(range(len(network))):
        np.matmul(forward.inputs[depth].T, error, out=slopes[depth].weights)
        error.sum(axis=0, out=slopes[depth].bias)
        if depth > 0:
            error = (error @ network[depth].weights.T) * forward.derivatives[depth - 1]


class _Adam:
    """Adam with weight decay. All parameters lie in one vector, so a step is a few array calls."""

    def __init__(self, layer_sizes: list[int], decay: float) -> None:
        self.shapes = [(inputs + 1, outputs) for inputs, outputs in pairwise(layer_sizes)]  # one row is the bias
        count = sum(rows * columns for rows, columns in self.shapes)
        self.parameters = np.zeros(count)
        self.gradient = np.zeros(count)
        self.gradient_sum = np.zeros(count)
        self.square_sum = np.full(count, 1e-12)
        self.decay = decay
        self.steps = 0

    def as_layers(self, vector: np.ndarray) -> list[Linear]:
        """Layers that are views of ``vector``: a change to either shows in the other."""
        layers = []
        start = 0
        for rows, columns in self.shapes:
            stop = start + rows * columns
            block = vector[start:stop].reshape(rows, columns)
            layers.append(Linear(weights=block[:-1], bias=block[-1]))
            start = stop
        return layers

    def step(self) -> None:
        """Move the parameters against ``gradient``, which is overwritten to save making new arrays."""
        self.steps += 1
        scratch = self.gradient
        self.gradient_sum *= 0.9
        self.gradient_sum += self.gradient
        self.square_sum *= 0.999
        self.square_sum += np.square(self.gradient, out=scratch)

        # Both moments are kept as fading sums, so the rate carries the factors that make them means.
        rate = LEARNING_RATE * 0.1 / (1 - 0.9**self.steps)
        rate *= ((1 - 0.999**self.steps) / 0.001) ** 0.5
        spread = np.sqrt(self.square_sum, out=scratch)
        change = np.divide(self.gradient_sum, spread, out=scratch)
        change *= rate
        self.parameters *= 1 - self.decay
        self.parameters -= change
