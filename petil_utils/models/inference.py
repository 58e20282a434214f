"""Imputation for inference, which unlike imputation for prediction must see the outcome."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.spatial import KDTree

from ..stats.association import codes
from .design import fit_design

ROUNDS = 5
BLUR = 0.05  # in standard deviations
RIDGE = 1e-3  # keeps collinear indicators solvable


class Incomplete(NamedTuple):
    """A table with gaps, and what its imputation must respect."""

    X: pd.DataFrame
    outcome: np.ndarray  # (patient, column): for a Cox model, the event and the Nelson-Aalen hazard
    interactions: Sequence[tuple[str, str]] = ()


def impute_for_inference(incomplete: Incomplete, seed: int) -> pd.DataFrame:
    """One proper imputation by chained equations and predictive mean matching.

    Each regression is refitted to a Bayesian bootstrap, which carries the uncertainty of its coefficients, and each
    gap takes the value of a patient with a similar prediction. For one variable of an interaction, the regression
    also has the other one times the outcome; without that, the interaction would be imputed away.
    """
    X, outcome, interactions = incomplete
    rng = np.random.default_rng(seed)
    values = codes(X)
    design = fit_design(X, "robust")
    missing = np.isnan(values)
    incomplete_columns = np.flatnonzero(missing.any(axis=0))

    # The row that each cell's value comes from: its own if observed, and to begin with a random one if not.
    donor = np.tile(np.arange(len(X))[:, None], X.shape[1])
    for j in incomplete_columns:
        gaps = missing[:, j]
        donor[gaps, j] = rng.choice(np.flatnonzero(~gaps), gaps.sum())

    Z = design(np.take_along_axis(values, donor, axis=0))
    for _ in range(ROUNDS):
        for j in incomplete_columns:
            own = design.source == j
            partners = [name for pair in interactions if X.columns[j] in pair for name in pair]
            moderators = Z[:, X.columns[design.source].isin(partners) & ~own]
            products = [moderator[:, None] * outcome for moderator in moderators.T]
            predictors = np.column_stack([np.ones(len(Z)), Z[:, ~own], outcome, *products])
            gaps = missing[:, j]
            known = np.flatnonzero(~gaps)
            donor[gaps, j] = _match_donors(predictors, Z[:, own][known], known, gaps, rng)
            Z[:, own] = Z[:, own][donor[:, j]]

    completed = {name: X[name].array[donor[:, j]] for j, name in enumerate(X)}
    return pd.DataFrame(completed, index=X.index)


def _match_donors(
    predictors: np.ndarray, target: np.ndarray, known: np.ndarray, gaps: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """For each gap, the row among ``known`` whose predicted value is nearest."""
    of_known = predictors[known]
    fitted_coef = _least_squares(of_known, target, weight=1.0)
    drawn_coef = _least_squares(of_known, target, weight=rng.exponential(size=len(known)))
    # With few distinct predictions the same handful of donors would serve everyone, so both are blurred.
    offered = rng.normal(of_known @ fitted_coef, BLUR)
    wanted = rng.normal(predictors[gaps] @ drawn_coef, BLUR)
    _, nearest = KDTree(offered).query(wanted)
    return known[nearest]


def _least_squares(predictors: np.ndarray, target: np.ndarray, weight: np.ndarray | float) -> np.ndarray:
    weighted = predictors.T * weight
    cross_products = weighted @ predictors + RIDGE * np.eye(predictors.shape[1])
    return np.linalg.solve(cross_products, weighted @ target)
