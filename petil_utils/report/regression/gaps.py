"""What goes into the imputation of an outcome's regressions, and how often it is repeated."""

import math

import numpy as np
import pandas as pd

from ...models.inference import Incomplete
from ...stats.association import codes
from ..words import count, listing, share
from .specification import Model

FEWEST_IMPUTATIONS = 20
MOST_HELPERS = 10
HELPFUL = 0.2  # the least correlation with an incomplete variable, or with its being missing


def _variables(models: list[Model]) -> pd.DataFrame:
    names = dict.fromkeys(name for model in models for name in model.variables)
    return models[0].response.cohort.values[list(names)]


def imputations(models: list[Model]) -> int:
    """As many as the percentage of incomplete patients (White, Royston and Wood, 2011), and at least 20."""
    protocol = models[0].data.protocol
    percent = 100 * _variables(models).isna().any(axis="columns").mean()
    return protocol.imputations or min(max(math.ceil(percent), FEWEST_IMPUTATIONS), protocol.most_imputations)


def incomplete(models: list[Model], outcome: np.ndarray) -> Incomplete:
    """The variables of some models of one outcome, with the other predictors that say most about their gaps."""
    values = models[0].response.cohort.values
    own = _variables(models)
    others = values[[name for name in models[0].data.predictors if name not in own]]
    with_gaps = codes(own.loc[:, own.isna().any()])
    to_predict = _standardised(np.hstack([with_gaps, np.isnan(with_gaps)]))
    strength = pd.Series(np.abs(to_predict.T @ _standardised(codes(others))).max(axis=0), others.columns)
    helpers = strength[strength > HELPFUL].round(9).nlargest(MOST_HELPERS).index
    interactions = {(term.variable, term.other): None for model in models for term in model.terms if term.other}
    return Incomplete(values[[*own, *helpers]], outcome, list(interactions))


def _standardised(values: np.ndarray) -> np.ndarray:
    """Columns of mean zero and length one, with gaps at the mean. Their products are correlations."""
    frame = pd.DataFrame(values)
    centred = (frame - frame.mean()).fillna(0).to_numpy()
    return centred / np.maximum(np.linalg.norm(centred, axis=0), 1e-12)


def account(models: list[Model], tables: list[pd.DataFrame]) -> str:
    """What was missing for one outcome's models, and what was done about it."""
    own = _variables(models)
    label = models[0].response.label
    lacking = int(own.isna().any(axis="columns").sum())
    if not lacking:
        return f"For {label}, nothing that these models use is missing."
    text = (
        f"For {label}, {share(lacking, len(own))} of {count(len(own), 'patient')} lack a value that a model uses, and "
        f"the gaps were filled {len(tables)} times."
    )
    if helpers := [models[0].data.label(name) for name in tables[0] if name not in own]:
        text += f" The imputation also used {listing(helpers)}."
    return text
