"""Which columns a candidate is given."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from ..models.layers import Inputs
from .targets import Sample

FEWEST_GAPS = 10  # training patients with a predictor missing, and with it recorded, for that to be a term
MISSING = " is missing"  # follows the predictor's name in the name of its indicator


def inputs_for(train: Sample, uses: Sequence[str] | None, flags_gaps: bool) -> tuple[Inputs, Sample]:
    """The layer that takes a candidate's columns from ``Sample.inputs``, and the training patients with just those.

    By default they are all the predictors. An existing score is not imputed: a gap in it gets the usual value.
    """
    recorded = train.as_recorded
    X = train.X
    usual = np.zeros(X.shape[1])
    if uses is not None:
        X = X.reindex(columns=uses)
        usual = np.zeros(len(uses))
        for position, name in enumerate(uses):
            if name not in train.X:
                X[name], usual[position] = _with_usual_value(recorded[name])
    taken = np.array([train.positions(name)[0] for name in X], int)

    flagged = _often_missing(train) if flags_gaps else []
    if flagged:
        X = pd.concat([X, recorded[flagged].isna().astype(float).add_suffix(MISSING)], axis="columns")
    layer = Inputs(taken, usual, np.array([train.positions(name)[-1] for name in flagged], int))
    return layer, replace(train, X=X, flags=len(flagged))


def _with_usual_value(column: pd.Series) -> tuple[pd.Series, float]:
    """A column filled with its median or its commonest level, and that value as a model sees it."""
    if column.dtype == "category":
        commonest = column.value_counts(sort=False).argmax()
        return column.fillna(column.cat.categories[commonest]), float(commonest)
    median = column.median() if column.notna().any() else 0.0
    return column.fillna(median), median


def _often_missing(train: Sample) -> list[str]:
    if not train.protocol.missing_indicators:
        return []
    gaps = train.as_recorded.isna().to_numpy().sum(axis=0)
    return [name for name, count in zip(train.X, gaps) if FEWEST_GAPS <= count <= len(train.X) - FEWEST_GAPS]
