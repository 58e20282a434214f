"""Mutual information between numbers and a class, from nearest neighbours (Ross, PLoS ONE 2014).

This is scikit-learn's ``mutual_info_classif``, which builds three search trees for each column where one sort will
do. They differ only for tied values in a class of under eight, where scikit-learn's rounding loses the jitter.
"""

import numpy as np
from scipy.special import digamma

from ..kernels.neighbours import nearer_than_own_class

NEIGHBOURS = 3
JITTER = 1e-10  # it breaks ties, as Kraskov and colleagues advise


def information_by_neighbours(numbers: np.ndarray, y: np.ndarray, seed: int) -> np.ndarray:
    """Each column's mutual information with ``y``. A patient who is alone in a class is left out."""
    class_size = np.bincount(y)[y]
    has_neighbour = class_size > 1
    if not has_neighbour.any():
        return np.zeros(numbers.shape[1])
    numbers = _without_ties(numbers, seed)[has_neighbour]
    y = y[has_neighbour]
    class_size = class_size[has_neighbour]
    k = np.minimum(NEIGHBOURS, class_size - 1)

    crowding = []
    for column in numbers.T:
        order = np.argsort(column)
        nearer = nearer_than_own_class(column[order], y[order], k[order])
        crowding.append(digamma(nearer).mean())
    information = digamma(len(y)) + digamma(k).mean() - digamma(class_size).mean() - np.array(crowding)
    return np.maximum(information, 0)


def _without_ties(numbers: np.ndarray, seed: int) -> np.ndarray:
    """In standard deviations, with a little noise."""
    numbers = np.asfortranarray(numbers)
    spread = numbers.std(axis=0)
    scaled = numbers / np.where(spread < 10 * np.finfo(float).eps, 1, spread)
    size = np.maximum(1, np.abs(scaled).mean(axis=0))
    return scaled + JITTER * size * np.random.RandomState(seed).standard_normal(numbers.shape)
