"""Multiple imputation with a denoising autoencoder."""

from __future__ import annotations

import os
import tempfile
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, OneToOneFeatureMixin, TransformerMixin
from sklearn.utils import Tags

from ..stats.association import codes, level_counts
from .base import as_frame, draw_seed
from .design import fit_design
from .layers import Design, Imputation, Linear

HIDDEN, INPUT_KEEP, HIDDEN_KEEP, LEARNING_RATE, BATCH = (128, 128), 0.75, 0.5, 1e-3, 128


class MidasImputer(OneToOneFeatureMixin, TransformerMixin, BaseEstimator):
    """MIDAS (Lall and Robinson, Political Analysis 2022) in NumPy.

    A network learns to restore cells that are hidden from it, and Monte Carlo dropout then gives several
    draws for each missing cell. Numeric and ordered columns are fitted by squared error, and unordered
    categories by softmax. Observed cells never change, every imputed value is one that its column held in
    training, and a row's result does not depend on the rows passed with it. ``y`` is ignored.

    Parameters
    ----------
    epochs : passes over the training rows.
    draws : dropout draws. ``transform`` merges them and ``sample`` returns each.
    backend : 'midas', or 'midaspy' to have the original package train the network.

    Examples
    --------
    >>> X = pd.DataFrame({"dose": [1, 2, None, 4.0], "arm": pd.Categorical(["a", None, "b", "a"])})
    >>> int(MidasImputer(epochs=5, random_state=0).fit_transform(X).isna().sum().sum())
    0
    """

    def __init__(self, epochs: int = 200, draws: int = 20, random_state: Any = None, backend: str = "midas") -> None:
        self.epochs = epochs
        self.draws = draws
        self.random_state = random_state
        self.backend = backend

    def fit(self, X: Any, y: Any = None) -> MidasImputer:
        if self.backend not in ("midas", "midaspy") or min(self.epochs, self.draws) < 1:
            raise ValueError("backend must be 'midas' or 'midaspy', and epochs and draws at least 1.")
        X = as_frame(self, X, reset=True, allow_nan=True)
        values, rng = codes(X), np.random.default_rng(draw_seed(self.random_state))
        unordered = (level_counts(X) > 0) & np.array([not getattr(d, "ordered", False) for d in X.dtypes])
        design = fit_design(X, "standard", unordered)
        flag = ~np.isnan(design.level)
        design.centre[flag], design.scale[flag] = 0.0, 1.0
        seen = [np.unique(column[~np.isnan(column)]) for column in values.T]
        seen = [found if len(found) else np.zeros(1) for found in seen]
        for k in np.flatnonzero(~flag):
            design.low[k], design.high[k] = seen[design.source[k]][[0, -1]]
        train = _train_midaspy if self.backend == "midaspy" else _train
        network = train(design(values), design, self.epochs, rng)
        masks = [(rng.random((self.draws, len(layer.bias))) < HIDDEN_KEEP) / HIDDEN_KEEP for layer in network[:-1]]
        self.imputation_ = Imputation(design, network, masks, seen)
        return self

    def transform(self, X: Any) -> Any:
        frame = as_frame(self, X, reset=False, allow_nan=True)
        values = self.imputation_(codes(frame))
        return _like(frame, values) if isinstance(X, pd.DataFrame) else values

    def sample(self, X: Any) -> list[pd.DataFrame]:
        """One completed table for each draw."""
        frame = as_frame(self, X, reset=False, allow_nan=True)
        return [_like(frame, draw) for draw in self.imputation_.multiple(codes(frame)).swapaxes(0, 1)[1:]]

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags


def _like(frame: pd.DataFrame, values: np.ndarray) -> pd.DataFrame:
    columns = {
        name: (
            pd.Categorical.from_codes(column.astype(int), dtype=dtype)
            if isinstance(dtype, pd.CategoricalDtype)
            else pd.Series(column).astype(dtype if dtype.kind == "f" or not np.any(column % 1) else float).array
        )
        for (name, dtype), column in zip(frame.dtypes.items(), values.T)
    }
    return pd.DataFrame(columns, frame.index)


def _noise_to_signal(Z: np.ndarray, source: np.ndarray) -> float:
    """Chance's share of the squared correlations between columns, over the rest.

    It sets the weight decay, so that a network with little to learn falls back on the column means.
    """
    centred = Z - Z.mean(axis=0)
    norms = np.linalg.norm(centred, axis=0)
    pairs = (source != source[:, None]) & (np.outer(norms, norms) > 0)
    excess = (
        np.mean(((centred.T @ centred)[pairs] / np.outer(norms, norms)[pairs]) ** 2) * len(Z) - 1 if pairs.any() else 0
    )
    return float(np.clip(1 / max(excess, 1e-9), 0.1, min(2, len(Z) / 10)))


def _train(Z: np.ndarray, design: Design, epochs: int, rng: np.random.Generator) -> list[Linear]:
    """Adam with weight decay. All parameters lie in one vector, so a step is a few array calls."""
    n, sizes = len(Z), [Z.shape[1], *HIDDEN, Z.shape[1]]
    ends = np.cumsum([(rows + 1) * columns for rows, columns in pairwise(sizes)])
    theta, gradient, mean, variance = np.zeros((4, ends[-1]))

    def as_layers(vector: np.ndarray) -> list[Linear]:
        blocks = [part.reshape(-1, size) for part, size in zip(np.split(vector, ends[:-1]), sizes[1:])]
        return [Linear(block[:-1], block[-1]) for block in blocks]

    variance += 1e-12
    network, slopes = as_layers(theta), as_layers(gradient)
    for layer in network:
        layer.weights[:] = rng.normal(0, 1 / np.sqrt(sum(layer.weights.shape)), layer.weights.shape)
    known, Z = ~np.isnan(Z), np.nan_to_num(Z)
    flag, starts = ~np.isnan(design.level), np.flatnonzero(np.diff(design.source, prepend=-1))
    prior = np.where(flag, np.log((Z.sum(axis=0) * flag + 0.5) / (n + 1)), 0)
    batches, step = -(-n // BATCH), 0
    decay = _noise_to_signal(Z, design.source) / n

    for _ in range(epochs):
        for rows in np.array_split(rng.permutation(n), batches):
            shown = (rng.random((len(rows), len(starts))) < INPUT_KEEP)[:, design.source]
            inputs, gates = [Z[rows] * shown], []
            for layer in network[:-1]:
                A = layer(inputs[-1])
                keep = (rng.random(A.shape) < HIDDEN_KEEP) / HIDDEN_KEEP
                derivative = np.exp(np.minimum(A, 0))
                inputs.append(np.maximum(A, derivative - 1) * keep)
                gates.append(derivative * keep)
            output = network[-1](inputs[-1]) + prior
            odds = np.exp(np.clip(output, -30, 30))
            output = np.where(flag, odds / np.add.reduceat(odds, starts, 1)[:, design.source], output)
            error = (output - Z[rows]) * (known[rows] & ~shown)  # only hidden cells teach it to impute
            for depth in reversed(range(len(network))):
                np.matmul(inputs[depth].T, error, out=slopes[depth].weights)
                error.sum(axis=0, out=slopes[depth].bias)
                if depth:
                    error = error @ network[depth].weights.T * gates[depth - 1]
            step += 1
            mean *= 0.9  # both moments are kept as sums, and scaled in the rate
            mean += gradient
            variance *= 0.999
            variance += np.square(gradient, out=gradient)
            change = np.divide(mean, np.sqrt(variance, out=gradient), out=gradient)
            change *= LEARNING_RATE * 0.1 / (1 - 0.9**step) * ((1 - 0.999**step) / 0.001) ** 0.5
            theta *= 1 - decay
            theta -= change
    network[-1].bias += prior
    return network


def _train_midaspy(Z: np.ndarray, design: Design, epochs: int, rng: np.random.Generator) -> list[Linear]:
    """Let MIDASpy train, then read its weights, so that imputing and saving work as they do for ours."""
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
    import tensorflow as tf
    from MIDASpy import Midas

    flag = ~np.isnan(design.level)
    order = np.argsort(flag, kind="stable")  # it wants numbers first
    table = pd.DataFrame(np.vstack([Z, np.full(len(flag), np.nan)]))[order]  # and at least one missing cell
    blocks = [np.flatnonzero(design.source == j).tolist() for j in np.unique(design.source[flag])]
    with tempfile.TemporaryDirectory() as folder:
        midas = Midas(
            list(HIDDEN),
            LEARNING_RATE,
            INPUT_KEEP,
            train_batch=min(16, len(Z)),
            savepath=f"{folder}/",
            seed=int(rng.integers(2**31)),
        )
        midas.build_model(table, softmax_columns=blocks, verbose=False).train_model(epochs, verbose=False)
        saved = tf.train.load_checkpoint(folder)
        arrays = [saved.get_tensor(v.op.name).astype(float) for v in midas.graph.get_collection("trainable_variables")]
    network, back = [Linear(*pair) for pair in zip(arrays[::2], arrays[1::2])], np.argsort(order)
    network[0].weights = network[0].weights[back]
    network[-1] = Linear(network[-1].weights[:, back], network[-1].bias[back])
    return network
