"""A regression's columns twice over: as its equation has them, and as they are fitted."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ..stats.penalties import FREE
from .layers import Layer
from .term_layers import Terms

REDUNDANT = 1e-7  # the share of a column's spread that the others leave, at which R too calls it aliased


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

    @cached_property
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
    def _centre(self) -> np.ndarray:
        return self._uncentred.mean(axis=0)

    @cached_property
    def _turn(self) -> np.ndarray:
        """What makes the unpenalised columns uncorrelated. A skewed number's cubic parts nearly repeat one another."""
        free = np.flatnonzero(self.kinds == FREE)
        turn = np.eye(len(self.kinds))
        if len(free):
            turn[np.ix_(free, free)] = decorrelating(self._uncentred[:, free] - self._centre[free])
        return turn

    def _mixed(self, values: np.ndarray) -> np.ndarray:
        no_columns = np.empty((len(values), 0))
        return np.hstack([no_columns, *(block.layer(values) @ block.mixing for block in self.blocks)])

    def columns(self, values: np.ndarray | None = None) -> np.ndarray:
        """The fitted columns of some rows; by default, of the training rows."""
        uncentred = self._uncentred if values is None else self._mixed(values)
        if np.all(self.kinds != FREE):
            return uncentred - self._centre
        return (uncentred - self._centre) @ self._turn

    @cached_property
    def to_equation(self) -> np.ndarray:
        """(equation's column, fitted column): what turns the fitted coefficients into the equation's."""
        rows = [np.empty((0, len(self.kinds)))]
        start = 0
        for block in self.blocks:
            stop = start + len(block.kinds)
            rows.append(block.mixing @ self._turn[start:stop])
            start = stop
        return np.vstack(rows)

    @property
    def centre(self) -> np.ndarray:
        """How far the fitted columns were moved. At minus this, every column of the equation is zero."""
        return self._centre @ self._turn

    def equation(self, coef: np.ndarray) -> tuple[np.ndarray, float]:
        """From the fitted columns' coefficients to those of the equation, and what centring adds to its intercept."""
        return self.to_equation @ coef, -self.centre @ coef


def decorrelating(columns: np.ndarray) -> np.ndarray:
    """The matrix that takes from each centred column what the earlier ones explain, and standardises the rest.

    This is Gram and Schmidt's method. A column that the earlier ones add up to is left as its remainder, zero.
    """
    triangle = np.asarray(np.linalg.qr(columns, "r")) / np.sqrt(len(columns))  # the same covariances, in fewer rows
    turn = np.eye(columns.shape[1])
    for number in range(len(turn)):
        remainder = triangle @ turn[:, number]
        spread = np.linalg.norm(remainder)
        if spread > REDUNDANT:
            turn[:, number] /= spread
            later = turn[:, number + 1 :]
            later -= np.outer(turn[:, number], remainder @ triangle @ later / spread)
    return turn


def spreads(columns: np.ndarray) -> np.ndarray:
    """Each column's standard deviation, or half its range if it has two values, lest a rare level be magnified."""
    columns = np.asfortranarray(columns)  # or NumPy would step through them a row at a time
    lowest = columns.min(axis=0)
    highest = columns.max(axis=0)
    two_valued = ((columns == lowest) | (columns == highest)).all(axis=0)
    spread = np.where(two_valued, (highest - lowest) / 2, columns.std(axis=0))
    return np.where(spread > 0, spread, 1.0)
