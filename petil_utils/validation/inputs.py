"""Which columns a candidate is given."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from ..models.layers import Inputs
from ..stats.coded import CodedTable
from .targets import Sample

FEWEST_GAPS = 10  # training patients with a predictor missing, and with it recorded, for that to be a term
MISSING = " is missing"  # follows the predictor's name in the name of its indicator


def inputs_for(train: Sample, uses: Sequence[str] | None, flags_gaps: bool) -> tuple[Inputs, Sample]:
    """The layer that takes a candidate's columns from ``Sample.inputs``, and the training patients with just those.

    The sample must be coded. By default they are all the predictors. An existing score is not imputed: a gap
    in it gets the usual value.
    """
    recorded = train.as_recorded
    everything = train.X.beside(recorded)
    taken = np.arange(train.X.shape[1])
    if uses is not None:
        taken = np.array([train.positions(name)[0] for name in uses], int)
    usual = np.zeros(len(taken))
    for position in np.flatnonzero(taken >= train.X.shape[1]):
        usual[position] = _usual_value(everything.take(taken[[position]], axis=1))
    flagged = _often_missing(train) if flags_gaps else np.empty(0, int)
    layer = Inputs(taken, usual, flagged)

    names = [*everything.columns[taken], *(name + MISSING for name in everything.columns[flagged])]
    dtypes = [everything.dtypes[column] for column in taken] + [np.dtype(float)] * len(flagged)
    X = CodedTable(layer(everything.values), pd.Index(names), dtypes)
    return layer, replace(train, X=X, flags=len(flagged))


def _usual_value(column: CodedTable) -> float:
    """A column's median, or the code of its commonest level."""
    known = column.values[~np.isnan(column.values)]
    if not len(known):
        return 0.0
    if isinstance(column.dtypes[0], pd.CategoricalDtype):
        return float(np.bincount(known.astype(int)).argmax())
    return float(np.median(known))


def _often_missing(train: Sample) -> np.ndarray:
    """Where those predictors are in ``Sample.inputs``, as recorded."""
    rows, predictors = train.X.shape
    gaps = np.isnan(train.as_recorded.values[:, :predictors]).sum(axis=0)
    often = (gaps >= FEWEST_GAPS) & (gaps <= rows - FEWEST_GAPS) & train.protocol.missing_indicators
    return predictors + np.flatnonzero(often)
