"""Which columns a candidate is given."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from ..models.layers import Inputs
from ..stats.coded import CodedTable
from .targets import Sample

FEWEST_GAPS = 10  # training patients with a predictor missing, and with it recorded, for that to be a term
MISSING = " is missing"  # follows the predictor's name in the name of its indicator


def inputs_for(train: Sample, uses: Sequence[str] | None, flags_gaps: bool) -> tuple[Inputs, Sample]:
    """The layer that takes a candidate's columns from ``Sample.inputs``, and the training patients with just those.

    By default they are all the predictors. An existing score is not imputed: a gap in it gets the usual value.
    The sample must be coded.
    """
    values = train.inputs
    names = [*train.X, *train.as_recorded]
    dtypes = train.X.dtypes + train.as_recorded.dtypes
    taken = np.arange(train.X.shape[1])
    if uses is not None:
        taken = np.array([train.positions(name)[0] for name in uses], int)
    usual = np.zeros(len(taken))
    for position, column in enumerate(taken):
        if column >= train.X.shape[1]:
            usual[position] = _usual_value(values[:, column], dtypes[column])
    flagged = _often_missing(train) if flags_gaps else np.empty(0, int)
    layer = Inputs(taken, usual, flagged)

    own_names = [names[column] for column in taken] + [names[column] + MISSING for column in flagged]
    own_dtypes = [dtypes[column] for column in taken] + [np.dtype(float)] * len(flagged)
    X = CodedTable(layer(values), pd.Index(own_names, object), own_dtypes)
    return layer, replace(train, X=X, flags=len(flagged))


def _usual_value(column: np.ndarray, dtype: Any) -> float:
    """A column's median, or the code of its commonest level."""
    known = column[~np.isnan(column)]
    if not len(known):
        return 0.0
    if isinstance(dtype, pd.CategoricalDtype):
        return float(np.bincount(known.astype(int)).argmax())
    return float(np.median(known))


def _often_missing(train: Sample) -> np.ndarray:
    """Where those predictors are in ``Sample.inputs``, as recorded."""
    rows, predictors = train.X.shape
    gaps = np.isnan(train.as_recorded.values[:, :predictors]).sum(axis=0)
    often = (gaps >= FEWEST_GAPS) & (gaps <= rows - FEWEST_GAPS) & train.protocol.missing_indicators
    return predictors + np.flatnonzero(often)
