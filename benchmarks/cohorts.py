"""Simulated cohorts of any size, unlike the demos."""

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
    X, score = _predictors(n, p, rng, signal, missing)
    return X, (rng.random(n) < expit(score - 0.3)).astype(int)


def timed_cohort(
    n: int, p: int, seed: int, signal: str = "linear", missing: float = 0.0, competing: bool = False, lost: bool = True
) -> tuple[pd.DataFrame, np.ndarray, np.ndarray]:
    """The same predictors, with a status and years of follow-up. Hazards are proportional.

    By three years about 40% have the event. If any are ``lost``, 30% would be by then; a competing event takes 15%.
    """
    rng = np.random.default_rng(seed)
    X, score = _predictors(n, p, rng, signal, missing)
    censored = rng.uniform(0, 10, n) if lost else np.full(n, 10.0)
    event = rng.exponential(6 * np.exp(-0.7 * score))
    other = rng.exponential(15, n) if competing else np.full(n, np.inf)
    times = np.column_stack([censored, event, other])
    return X, times.argmin(axis=1), times.min(axis=1)


def _predictors(
    n: int, p: int, rng: np.random.Generator, signal: str, missing: float
) -> tuple[pd.DataFrame, np.ndarray]:
    shared = rng.normal(size=(n, 1))
    own = rng.normal(size=(n, max(p, 4)))  # the signal needs four columns, even if fewer are shown
    Z = 0.4 * shared + 0.92 * own

    X = pd.DataFrame(Z[:, :p]).add_prefix("x")
    for j, name in enumerate(X):
        if j % 5 == 4:
            X[name] = pd.Categorical.from_codes(np.digitize(X[name], [-0.5, 0.6]), ["a", "b", "c"])
        elif j % 3 == 2:
            X[name] = np.exp(X[name])
    return X.mask(rng.random(X.shape) < missing), _score(Z, signal)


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
