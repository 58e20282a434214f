"""The layers that suit a finished model to where it is used. Like all layers, they are part of the model file."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from ..stats.metrics import log_cumulative_hazard, log_odds
from .layers import CALL, RISK, Chain


@dataclass
class Decision:
    """Takes (risk, call) pairs, and calls a patient positive at a stated risk or above."""

    threshold: float

    def __call__(self, Z: np.ndarray) -> np.ndarray:
        decided = Z.copy()
        decided[:, CALL::2] = Z[:, RISK::2] >= self.threshold
        return decided


def deciding_at(model: Chain, threshold: float) -> Chain:
    """A finished model whose calls are made at a stated risk."""
    return Chain([*(layer for layer in model.layers if not isinstance(layer, Decision)), Decision(threshold)])


@dataclass
class Recalibration:
    """From (risk, call) pairs to new risks for some of the targets, along a straight line on a regression's scale."""

    taken: np.ndarray  # the targets' positions
    intercepts: np.ndarray
    slope: float
    on_hazards: bool  # the scale is the log cumulative hazard, and otherwise the log odds

    def __call__(self, Z: np.ndarray) -> np.ndarray:
        risks = Z[:, RISK::2][:, self.taken]
        if not self.on_hazards:
            return expit(self.intercepts + self.slope * log_odds(risks))
        scores = self.intercepts + self.slope * log_cumulative_hazard(risks)
        return -np.expm1(-np.exp(np.minimum(scores, 50)))


@dataclass
class UsualValues:
    """An imputation that holds nothing of any patient: a gap gets the median, or the commonest level."""

    usual: np.ndarray
    admissible: list[np.ndarray]  # for each column, its range in round numbers, or the levels that were seen

    def __call__(self, values: np.ndarray) -> np.ndarray:
        return np.where(np.isnan(values), self.usual, values)
