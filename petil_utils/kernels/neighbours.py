"""The compiled search for neighbours along one number, which its mutual information with a class needs."""

import numpy as np
from numpy import ndarray

from .compile import compiler

compiled = compiler()


@compiled
def nearer_than_own_class(ascending: ndarray, label: ndarray, k: ndarray) -> ndarray:
    """For each row, how many rows, itself included, are nearer than the ``k``-th nearest other row of its own class."""
    last = len(ascending) - 1
    counts = np.empty(len(ascending))
    for row, x in enumerate(ascending):
        # Step outwards, always to the nearer side, until enough of its class have been passed.
        left = row
        right = row
        passed = 0
        while passed < k[row]:
            if right == last or (left > 0 and x - ascending[left - 1] < ascending[right + 1] - x):
                left -= 1
                passed += label[left] == label[row]
            else:
                right += 1
                passed += label[right] == label[row]

        reach = max(x - ascending[left], ascending[right] - x)
        while left < row and x - ascending[left] == reach:
            left += 1
        while right > row and ascending[right] - x == reach:
            right -= 1
        counts[row] = right - left + 1
    return counts
