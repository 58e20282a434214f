"""The terms of the default regressions, in which the outcome shapes the curve of every number."""

from collections.abc import Sequence

import numpy as np
from scipy.special import ndtr, ndtri

from ..stats.association import codes, is_nominal, level_counts
from ..stats.coded import Table
from .basis import Basis, Block
from .memory import remembered
from .term_layers import Levels, Segments

TREND, BEND, GAP = range(3)  # the kinds of column, each with a penalty of its own
MOST_SEGMENTS = 8
ROWS_PER_SEGMENT = 25
MOST_BENDS = 3  # for one predictor
ALL_BENDS = 240  # for them all, which keeps a wide table quick
BEND_SIZE = 0.5  # beside a trend. A lasso has one penalty for both, so there a bend must earn twice as much
FEWEST_BEYOND = 4.5  # patients outside each outer knot, so that no one extreme value places it
TAILS = (0.006, 0.05)  # but no less or more than these shares of them
ALIKE = 0.95  # a number that is this well correlated with its normal scores is not skewed


def flexible_basis(X: Table, flags: int = 0, only: Sequence[int] | None = None) -> Basis:
    """A term for each column that varies, or ``only`` for those at some positions.

    The last ``flags`` columns say whether a predictor was missing.
    """
    if only is None:
        only = range(X.shape[1])
    values = codes(X)
    nominal = is_nominal(X)
    ordinal = level_counts(X) > 0
    bends = min(MOST_BENDS, ALL_BENDS // max(len(only), 1))
    blocks = []
    for source in only:
        is_flag = source >= X.shape[1] - flags
        blocks += _terms_of(values[:, source], source, is_flag, nominal[source], ordinal[source], bends)
    return Basis(blocks, values)


@remembered(most=4_000)
def _terms_of(x: np.ndarray, source: int, is_flag: bool, nominal: bool, ordinal: bool, bends: int) -> list[Block]:
    """One column's term, or none if it is constant."""
    seen = np.unique(x)
    if len(seen) == 1:
        return []
    if is_flag:
        return [Block(Levels(source, seen[1:]), np.array([[2.0]]), [GAP])]
    if nominal:
        return [Block(Levels(source, seen), 2 * np.eye(len(seen)), [TREND] * len(seen))]
    if len(seen) == 2:
        ends = seen if ordinal else _few_knots(x)
        return [Block(Segments(source, ends), np.array([[2 / np.ptp(np.clip(seen, *ends))]]), [TREND])]
    return [_curve(Segments(source, _knots(x, seen, ordinal)), x, ordinal, bends)]


def _knots(x: np.ndarray, seen: np.ndarray, ordinal: bool) -> np.ndarray:
    """Round numbers at quantiles, which are closer together in the tails. A few levels are all knots."""
    if len(seen) <= MOST_SEGMENTS + 1:
        return seen if ordinal else _few_knots(x)
    segments = np.clip(len(x) // ROWS_PER_SEGMENT, 4, MOST_SEGMENTS)
    tail = np.clip(FEWEST_BEYOND / len(x), *TAILS)
    shares = ndtr(np.linspace(ndtri(tail), ndtri(1 - tail), segments + 1))
    knots = np.unique(np.quantile(x, shares, method="inverted_cdf"))
    if len(knots) == 1:  # nearly everyone has one value
        return _few_knots(x)[[0, -1]]
    return _rounded(knots)


def _few_knots(x: np.ndarray) -> np.ndarray:
    """The values that several patients share. A rarer one at either end gives way to a round number beyond it."""
    values, patients = np.unique(x, return_counts=True)
    is_shared = patients > FEWEST_BEYOND
    step = 10 ** np.floor(np.log10(np.ptp(values)))
    low = values[0] if is_shared[0] else np.floor(values[0] / step) * step
    high = values[-1] if is_shared[-1] else np.ceil(values[-1] / step) * step
    return _rounded(np.unique([low, *values[is_shared], high]))


def _rounded(knots: np.ndarray) -> np.ndarray:
    """To two figures of the gap to the next knot. That is easier to read, and publishes no patient's measurement."""
    widths = np.diff(knots)
    to_nearest = np.minimum(np.r_[np.inf, widths], np.r_[widths, np.inf])
    decimals = 1 - np.floor(np.log10(to_nearest))
    return np.array([round(float(knot), int(places)) for knot, places in zip(knots, decimals)])


def _curve(segments: Segments, x: np.ndarray, ordinal: bool, bends: int) -> Block:
    """A penalised linear spline. Each fitted column is one shape, given by its slope in each segment.

    The trends are the straight line and, if the number is skewed, the line in its normal scores, which is much like a
    logarithm. The bends are the smoothest shapes that the trends leave out.
    """
    covariance = np.atleast_2d(np.cov(Segments(0, segments.knots)(x[:, None]), rowvar=False))

    def standardised(slopes: np.ndarray) -> np.ndarray:
        return slopes / np.sqrt(slopes @ covariance @ slopes)

    straight = standardised(np.ones(len(covariance)))
    scores = _normal_scores(segments.knots, x)
    by_rank = standardised(np.diff(scores) / np.diff(segments.knots))
    trends = straight[:, None]
    if not ordinal and straight @ covariance @ by_rank < ALIKE:
        trends = np.column_stack([straight, by_rank]) / np.sqrt(2)

    # A hinge is flat up to a knot and then rises with rank. Their principal components come smoothest first.
    hinges = by_rank[:, None] * np.tri(len(by_rank), k=-1)
    hinges = hinges - trends @ np.linalg.solve(trends.T @ covariance @ trends, trends.T @ covariance @ hinges)
    variances, components = np.linalg.eigh(hinges.T @ covariance @ hinges)
    kept = np.flatnonzero(variances > 1e-6)[::-1][:bends]
    shapes = BEND_SIZE * hinges @ components[:, kept] / np.sqrt(variances[kept].sum())
    return Block(segments, np.hstack([trends, shapes]), [TREND] * trends.shape[1] + [BEND] * len(kept))


def _normal_scores(knots: np.ndarray, x: np.ndarray) -> np.ndarray:
    """Where each knot would lie if the values were spread as a normal distribution's are."""
    ascending = np.sort(x)
    twice_the_rank = np.searchsorted(ascending, knots, "left") + np.searchsorted(ascending, knots, "right")
    return ndtri((twice_the_rank + 1) / (2 * len(x) + 2))
