"""The layers that turn Cox models' linear predictors into risks. Like all layers, they are part of the model file."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from .layers import in_blocks


@dataclass
class Incidence:
    """From each cause's log relative hazard to the risk of the first cause by each horizon."""

    hazards: np.ndarray  # (cause, step): the baseline hazard
    ends: np.ndarray  # the number of steps up to each horizon

    def __call__(self, Z: np.ndarray) -> np.ndarray:
        relative = np.exp(np.clip(Z, -50, 50))
        if len(self.hazards) == 1:
            return -np.expm1(-relative * np.r_[0, self.hazards.cumsum()][self.ends])
        return in_blocks(self._competing, relative)

    def _competing(self, relative: np.ndarray) -> np.ndarray:
        """The product-limit estimate: at each step, those still free of every event leave by one cause or another."""
        any_cause = relative @ self.hazards
        of_interest = relative[:, :1] * self.hazards[0] / np.maximum(any_cause, 1)
        free_after = np.cumprod(1 - np.minimum(any_cause, 1), axis=1)
        free_before = np.column_stack([np.ones(len(relative)), free_after[:, :-1]])
        risk = (free_before * of_interest).cumsum(axis=1)
        return np.column_stack([np.zeros(len(relative)), risk])[:, self.ends]


@dataclass
class WithCalls:
    """Follows each risk with whether it is above its cut."""

    cuts: np.ndarray

    def __call__(self, Z: np.ndarray) -> np.ndarray:
        return np.dstack([Z, self.cuts < Z]).reshape(len(Z), 2 * len(self.cuts))
