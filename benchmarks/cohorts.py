"""Simulated cohorts of any size, unlike the demos."""

from __future__ import annotations

import numpy as np
import pandas as pd
from scipy.special import expit

SIGNALS = ("none", "one", "linear", "curved")


def binary_cohort(
    n: int, p: int, seed: int, signal: str = "linear", missing: float = 0.0
) -> tuple[pd.DataFrame, np.ndarray]:
    """Correlated predictors (every third is skewed, every fifth a category) and a binary outcome.

    There are ``n`` patients and ``p`` predictors. ``signal`` is one of ``SIGNALS``, and ``missing`` is the
    share of cells left empty at random.
    """
    rng = np.random.default_rng(seed)
    shared = rng.normal(size=(n, 1))
    own = rng.normal(size=(n, max(p, 4)))  # the signal needs four columns, even if fewer are shown
    Z = 0.4 * shared + 0.92 * own
    risk = expit(_score(Z, signal) - 0.3)

    X = pd.DataFrame(Z[:, :p]).add_prefix("x")
    for j, name in enumerate(X):
        if j % 5 == 4:
            X[name] = pd.Categorical.from_codes(np.digitize(X[name], [-0.5, 0.6]), ["a", "b", "c"])
        elif j % 3 == 2:
            X[name] = np.exp(X[name])
    X = X.mask(rng.random(X.shape) < missing)
    y = (rng.random(n) < risk).astype(int)
    return X, y


def _score(Z: np.ndarray, signal: str) -> np.ndarray:
    """The predictors' part in the log odds."""
    x0, x1, _, x3 = Z[:, :4].T
    scores = {
        "none": np.zeros(len(Z)),
        "one": 0.9 * x0,
        "linear": Z[:, :4] @ [0.7, 0.5, 0.4, -0.4],
        "curved": 0.7 * x0 + 0.8 * (x1**2 - 1) + 0.7 * x0 * x3,
    }
    return scores[signal]
