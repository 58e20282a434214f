"""What a patient's missing values could plausibly be, so that a risk can be given with its range."""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr, ndtri

DRAWS = 39  # a further draw falls between the least and greatest of 39 in 38 cases of 40
QUANTILES = 200
PERCENTILES = (2.5, 25, 50, 75, 97.5)
_LEVELS = (np.arange(QUANTILES) + 0.5) / QUANTILES


@dataclass
class Copula:
    """A Gaussian copula: each column's own distribution, tied to the others by the correlation of normal scores.

    The imputation network gives a best guess, and its dropout draws say how unsure it is of that guess. They do
    not say how far patients scatter around it, which is what a range of risks needs.
    """

    quantiles: np.ndarray  # (column, quantile)
    precision: np.ndarray  # the inverse of the correlation matrix

    @classmethod
    def fit(cls, values: np.ndarray) -> Copula:
        """Learn from a (patient, column) matrix that may have gaps."""
        copula = cls.independent([column[~np.isnan(column)] for column in values.T])
        scores = copula._scores(values)
        lengths = np.maximum(np.linalg.norm(scores, axis=0), 1e-12)
        correlation = scores.T @ scores / np.outer(lengths, lengths)
        rows, columns = values.shape
        correlation *= rows / (rows + 3 * columns)  # few patients overstate how well columns predict each other
        np.fill_diagonal(correlation, 1.0)
        return cls(copula.quantiles, np.linalg.inv(correlation))

    @classmethod
    def independent(cls, columns: list[np.ndarray]) -> Copula:
        """For columns of which only the values are known."""
        quantiles = [
            np.quantile(column if len(column) else [0.0], _LEVELS, method="inverted_cdf") for column in columns
        ]
        return cls(np.array(quantiles), np.eye(len(columns)))

    def smoothed(self, percentiles: dict[int, np.ndarray]) -> Copula:
        """With some columns drawn along straight lines between their ``PERCENTILES``, and not from values seen."""
        quantiles = self.quantiles.copy()
        for column, values in percentiles.items():
            quantiles[column] = np.interp(_LEVELS, np.array(PERCENTILES) / 100, values)
        return Copula(quantiles, self.precision.round(4))

    def _scores(self, values: np.ndarray) -> np.ndarray:
        """Normal scores, with zero for a gap."""
        ranks = [
            np.searchsorted(quantiles, column, "left") + np.searchsorted(quantiles, column, "right")
            for quantiles, column in zip(self.quantiles, values.T)
        ]
        scores = ndtri((np.transpose(ranks) + 1) / (2 * QUANTILES + 2))
        return np.where(np.isnan(values), 0.0, scores)

    def draws(self, values: np.ndarray) -> np.ndarray:
        """(row, draw, column): each row with its gaps drawn given its other values. No row affects another."""
        missing = np.isnan(values)
        pull = self._scores(values) @ self.precision
        tables = np.repeat(values[:, None, :], DRAWS, axis=1)
        evenly = ndtri(np.arange(1, DRAWS + 1) / (DRAWS + 1))
        noise = np.random.default_rng(0).permuted(np.tile(evenly, (values.shape[1], 1)), axis=1)
        gap_counts = missing.sum(axis=1)
        for count in np.unique(gap_counts[gap_counts > 0]):
            rows = np.flatnonzero(gap_counts == count)[:, None]
            gaps = np.nonzero(missing[rows[:, 0]])[1].reshape(len(rows), count)
            covariance = np.linalg.inv(self.precision[gaps[:, :, None], gaps[:, None, :]])
            mean = -covariance @ pull[rows, gaps][:, :, None]
            scores = mean + np.linalg.cholesky(covariance) @ noise[gaps]
            position = np.minimum(ndtr(scores) * QUANTILES + 1e-6, QUANTILES - 1).astype(int)
            tables[rows, :, gaps] = self.quantiles[gaps[:, :, None], position]
        return tables
