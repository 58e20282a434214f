"""How much each predictor adds to one patient's risk, for any kind of model: Shapley values against a usual patient."""

from collections.abc import Callable
from itertools import permutations

import numpy as np

EVERY_ORDER_UP_TO = 4  # predictors
MOST_STEPS = 320  # predictions for each patient, unless one order and its reverse take more


def orders_of(predictors: int) -> np.ndarray:
    """(order, step): every order of a few predictors, or else some fixed random ones, each with its reverse."""
    if predictors <= EVERY_ORDER_UP_TO:
        return np.array(list(permutations(range(predictors))), int)
    pairs = np.clip(MOST_STEPS // (2 * predictors), 1, 12)
    forwards = np.random.default_rng(0).permuted(np.tile(np.arange(predictors), (pairs, 1)), axis=1)
    return np.vstack([forwards, forwards[:, ::-1]])


def contributions(
    risk_of: Callable[[np.ndarray], np.ndarray], patients: np.ndarray, usual: np.ndarray, columns: list[list[int]]
) -> np.ndarray:
    """(patient, predictor). Each row adds up to that patient's risk less the usual patient's.

    The usual patient's values are swapped for the patient's, one predictor at a time, and each predictor is credited
    with the change in risk that it makes, averaged over orders. ``columns`` says where each predictor is in a row.
    """
    credit = np.zeros((len(patients), len(columns)))
    orders = orders_of(len(columns))
    for order in orders:
        mixed = np.tile(usual, (len(patients), 1))
        before = risk_of(usual[None])
        for predictor in order:
            mixed[:, columns[predictor]] = patients[:, columns[predictor]]
            after = risk_of(mixed)
            credit[:, predictor] += after - before
            before = after
    return credit / len(orders)
