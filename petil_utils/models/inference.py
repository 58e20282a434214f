"""Imputation for inference, which unlike imputation for prediction must see the outcome."""

from __future__ import annotations

import numpy as np
import pandas as pd
from scipy.spatial import KDTree

from ..stats.association import codes
from .design import fit_design

ROUNDS, BLUR = 5, 0.05  # in standard deviations


def impute_for_inference(shared: tuple[pd.DataFrame, np.ndarray], seed: int) -> pd.DataFrame:
    """One proper imputation by chained equations and predictive mean matching.

    ``shared`` is the table and the outcome columns: for a Cox model, the event and the Nelson-Aalen hazard
    (White and Royston, 2009). Each regression is refitted to a Bayesian bootstrap, which carries the
    uncertainty of its coefficients, and each gap takes the value of a patient with a similar prediction.
    """
    X, outcome = shared
    rng, values, design = np.random.default_rng(seed), codes(X), fit_design(X, "robust")
    missing = np.isnan(values)
    donor = np.tile(np.arange(len(X))[:, None], X.shape[1])  # the row that each cell's value comes from
    gaps = np.flatnonzero(missing.any(axis=0))
    for j in gaps:
        donor[missing[:, j], j] = rng.choice(np.flatnonzero(~missing[:, j]), missing[:, j].sum())
    for j in np.tile(gaps, ROUNDS):
        Z, known = design(np.take_along_axis(values, donor, 0)), np.flatnonzero(~missing[:, j])
        A, target = (
            np.column_stack([np.ones(len(Z)), Z[:, design.source != j], outcome]),
            Z[known][:, design.source == j],
        )
        fitted, drawn = (
            np.linalg.solve(A[known].T * w @ A[known] + 1e-3 * np.eye(A.shape[1]), A[known].T * w @ target)
            for w in (1.0, rng.exponential(size=len(known)))
        )
        # With few distinct predictions the same handful of donors would serve everyone, so both are blurred.
        pool, wanted = (rng.normal(p, BLUR) for p in (A[known] @ fitted, A[missing[:, j]] @ drawn))
        donor[missing[:, j], j] = known[KDTree(pool).query(wanted)[1]]
    return pd.DataFrame({name: X[name].array[donor[:, j]] for j, name in enumerate(X)}, X.index)
