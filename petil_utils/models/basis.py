"""A regression's columns twice over: as its equation has them, and as they are fitted."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from .layers import Layer
from .term_layers import Terms


class Block(NamedTuple):
    """One term. Fitting sees its columns times ``mixing``, which puts them on a scale that a penalty can share."""

    layer: Layer
    mixing: np.ndarray  # (the term's column, fitted column)
    kinds: list[int]  # of penalty, for each fitted column


@dataclass(repr=False)
class Basis:
    """Some terms, and the rows on which their fitted columns are centred."""

    blocks: list[Block]
    training: np.ndarray

    @property
    def layer(self) -> Terms:
        """From predictors to the columns of the equation."""
        return Terms([block.layer for block in self.blocks])

    @property
    def kinds(self) -> np.ndarray:
        return np.array([kind for block in self.blocks for kind in block.kinds], int)

    @property
    def owners(self) -> np.ndarray:
        """The number of the term that each fitted column belongs to."""
        return np.array([number for number, block in enumerate(self.blocks) for _ in block.kinds], int)

    @cached_property
    def _uncentred(self) -> np.ndarray:
        return self._mixed(self.training)

    @cached_property
    def centre(self) -> np.ndarray:
        return self._uncentred.mean(axis=0)

    def _mixed(self, values: np.ndarray) -> np.ndarray:
        no_columns = np.empty((len(values), 0))
        return np.hstack([no_columns, *(block.layer(values) @ block.mixing for block in self.blocks)])

    def columns(self, values: np.ndarray | None = None) -> np.ndarray:
        """The fitted columns of some rows; by default, of the training rows."""
        if values is None:
            return self._uncentred - self.centre
        return self._mixed(values) - self.centre

    def equation(self, coef: np.ndarray) -> tuple[np.ndarray, float]:
        """From the fitted columns' coefficients to those of the equation, and what centring adds to its intercept."""
        owners = self.owners
        slopes = [block.mixing @ coef[owners == number] for number, block in enumerate(self.blocks)]
        return np.concatenate([[], *slopes]), -self.centre @ coef


def spreads(columns: np.ndarray) -> np.ndarray:
    """Each column's standard deviation, or half its range if it has two values, lest a rare level be magnified."""
    lowest = columns.min(axis=0)
    highest = columns.max(axis=0)
    two_valued = ((columns == lowest) | (columns == highest)).all(axis=0)
    spread = np.where(two_valued, (highest - lowest) / 2, columns.std(axis=0))
    return np.where(spread > 0, spread, 1.0)
