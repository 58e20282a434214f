"""Simulated cohorts of any size, unlike the demos, with their true risks."""

from __future__ import annotations

import numpy as np
import pandas as pd
from scipy.special import expit

SIGNALS = ("none", "one", "linear", "curved")


def binary_cohort(
    n: int, p: int, seed: int, signal: str = "linear", missing: float = 0.0
) -> tuple[pd.DataFrame, np.ndarray]:
    """Correlated predictors (every third is skewed, every fifth a category) and a binary outcome."""
    rng = np.random.default_rng(seed)
    Z = 0.4 * rng.normal(size=(n, 1)) + 0.92 * rng.normal(size=(n, max(p, 4)))
    score = {
        "none": 0 * Z[:, 0],
        "one": 0.9 * Z[:, 0],
        "linear": Z[:, :4] @ [0.7, 0.5, 0.4, -0.4],
        "curved": 0.7 * Z[:, 0] + 0.8 * (Z[:, 1] ** 2 - 1) + 0.7 * Z[:, 0] * Z[:, 3],
    }[signal]
    X = pd.DataFrame(Z[:, :p]).add_prefix("x")
    for j, name in enumerate(X):
        if j % 5 == 4:
            X[name] = pd.Categorical.from_codes(np.digitize(X[name], [-0.5, 0.6]), ["a", "b", "c"])
        elif j % 3 == 2:
            X[name] = np.exp(X[name])
    return X.mask(rng.random(X.shape) < missing), (rng.random(n) < expit(score - 0.3)).astype(int)
