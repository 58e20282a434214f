"""The layers that turn Cox models' linear predictors into risks. Like all layers, they are part of the model file."""

from dataclasses import dataclass

import numpy as np

from .layers import in_blocks


@dataclass
class Incidence:
    """From each cause's log relative hazard to the risk of the first cause by each horizon."""

    hazards: np.ndarray  # (cause, period): the baseline hazard
    ends: np.ndarray  # the number of periods up to each horizon
    steps: np.ndarray | int = 1  # how many equal steps each period's hazard comes in

    def __call__(self, Z: np.ndarray) -> np.ndarray:
        relative = np.exp(np.clip(Z, -50, 50))
        if len(self.hazards) == 1:
            return -np.expm1(-relative * np.r_[0, self.hazards.cumsum()][self.ends])
        return in_blocks(self._competing, relative)

    def _competing(self, relative: np.ndarray) -> np.ndarray:
        """The product-limit estimate: in each period, those still free of every event leave by one cause or another."""
        any_cause = relative @ self.hazards
        of_interest = relative[:, :1] * self.hazards[0] / np.maximum(any_cause, 1e-300)
        staying = np.maximum(1 - any_cause / self.steps, 0) ** self.steps
        free_before = np.column_stack([np.ones(len(relative)), staying.cumprod(axis=1)[:, :-1]])
        risk = (free_before * (1 - staying) * of_interest).cumsum(axis=1)
        return np.column_stack([np.zeros(len(relative)), risk])[:, self.ends]


@dataclass
class WithCalls:
    """Follows each risk with whether it is above its cut."""

    cuts: np.ndarray

    def __call__(self, Z: np.ndarray) -> np.ndarray:
        return np.dstack([Z, self.cuts < Z]).reshape(len(Z), 2 * len(self.cuts))
