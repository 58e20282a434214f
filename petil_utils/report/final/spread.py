"""Where a column's values lie, in round numbers that can be published."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from ...models.gaps import PERCENTILES


class Spread(NamedTuple):
    """Of a number, or of a category by the positions of its levels."""

    usual: float  # the median, or the commonest level
    span: np.ndarray  # the range, widened to round numbers; or the levels that anyone had
    percentiles: np.ndarray  # at ``PERCENTILES``. A category has none
    whole: bool  # every value is a whole number


def spread_of(column: pd.Series) -> Spread:
    known = column.dropna()
    if column.dtype == "category":
        counts = known.value_counts(sort=False).to_numpy()
        return Spread(float(counts.argmax()), np.flatnonzero(counts) * 1.0, np.empty(0), whole=True)
    values = known.to_numpy() if len(known) else np.zeros(1)
    whole = not np.any(values % 1)
    width = np.ptp(values) or abs(values[0]) or 1.0

    step = _round_step(width / 10)
    span = np.array([np.floor(values.min() / step + 1e-9), np.ceil(values.max() / step - 1e-9)]) * step

    percentiles = np.percentile(values, PERCENTILES)
    _, lower, _, upper, _ = percentiles
    decimals = 1 - int(np.floor(np.log10(upper - lower or width)))  # two figures of the interquartile range
    rounded = percentiles.round(min(decimals, 0) if whole else decimals)
    to_one_figure = [float(f"{each:.1g}") for each in (percentiles.round() if whole else percentiles)]
    percentiles = np.where(rounded == 0, to_one_figure, rounded)  # a skewed number's small values are not zero
    return Spread(float(percentiles[2]), _tidy(span), percentiles + 0.0, whole)


def _round_step(most: float) -> float:
    """The largest of 1, 2 and 5, times a power of ten, that is no more than this."""
    power = 10 ** np.floor(np.log10(most))
    return max(multiple * power for multiple in (1, 2, 5) if multiple * power <= most * (1 + 1e-9))


def _tidy(numbers: np.ndarray) -> np.ndarray:
    """Without the dust of binary fractions."""
    return np.array([float(f"{number:.12g}") + 0.0 for number in numbers])
