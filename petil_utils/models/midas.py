"""Multiple imputation with a denoising autoencoder."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, OneToOneFeatureMixin, TransformerMixin
from sklearn.utils import Tags

from ..stats.association import codes, is_ordered, level_counts, values_seen
from .autoencoder import dropout_mask, train_network
from .base import as_frame, draw_seed
from .design import fit_design
from .layers import Design, Imputation
from .midaspy import train_with_midaspy


class MidasImputer(OneToOneFeatureMixin, TransformerMixin, BaseEstimator):
    """MIDAS (Lall and Robinson, Political Analysis 2022) in NumPy.

    A network learns to restore cells that are hidden from it, and Monte Carlo dropout then gives several
    draws for each missing cell. Numeric and ordered columns are fitted by squared error, and unordered
    categories by softmax. Observed cells never change, every imputed value is one that its column held in
    training, and a row's result does not depend on the rows passed with it. ``y`` is ignored.

    Parameters
    ----------
    epochs : int, default 200
        Passes over the training rows.
    draws : int, default 20
        Dropout draws. ``transform`` merges them and ``sample`` returns each.
    random_state : int, RandomState or None, default None
        Seeds the training and the draws.
    backend : {'midas', 'midaspy'}, default 'midas'
        With 'midaspy' the original package trains the network, in the Python that PETIL_MIDASPY names.

    Attributes
    ----------
    imputation_ : Imputation
        The trained network and its dropout masks, as a saved model stores them.

    References
    ----------
    Lall and Robinson (2022). The MIDAS touch: accurate and scalable missing-data imputation with deep
    learning. Political Analysis 30.

    Examples
    --------
    >>> X = pd.DataFrame({"dose": [1, 2, None, 4.0], "arm": pd.Categorical(["a", None, "b", "a"])})
    >>> int(MidasImputer(epochs=5, random_state=0).fit_transform(X).isna().sum().sum())
    0
    """

    def __init__(self, epochs: int = 200, draws: int = 20, random_state: Any = None, backend: str = "midas") -> None:
        self.epochs = epochs
        self.draws = draws
        self.random_state = random_state
        self.backend = backend

    def fit(self, X: Any, y: Any = None) -> MidasImputer:
        """Train the network on the observed cells of ``X``."""
        if self.backend not in ("midas", "midaspy") or min(self.epochs, self.draws) < 1:
            raise ValueError("backend must be 'midas' or 'midaspy', and epochs and draws at least 1.")
        X = as_frame(self, X, reset=True, allow_nan=True)
        values = codes(X)
        rng = np.random.default_rng(draw_seed(self.random_state))
        admissible = _admissible_values(values)
        design = _network_design(X, admissible)

        if self.backend == "midaspy":
            network = train_with_midaspy(design(values), design, self.epochs, rng)
        else:
            network = train_network(design(values), design, self.epochs, rng)
        hidden_layers = network[:-1]
        masks = [dropout_mask((self.draws, len(layer.bias)), rng) for layer in hidden_layers]
        self.imputation_ = Imputation(design, network, masks, admissible)
        return self

    def transform(self, X: Any) -> Any:
        """``X`` with each missing cell filled from the mean of the draws."""
        frame = as_frame(self, X, reset=False, allow_nan=True)
        values = self.imputation_(codes(frame))
        if isinstance(X, pd.DataFrame):
            return _like(frame, values)
        return values

    def sample(self, X: Any) -> list[pd.DataFrame]:
        """One completed table for each draw."""
        frame = as_frame(self, X, reset=False, allow_nan=True)
        _merged, *draws = self.imputation_.multiple(codes(frame)).swapaxes(0, 1)
        return [_like(frame, draw) for draw in draws]

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags


def _admissible_values(values: np.ndarray) -> list[np.ndarray]:
    """The values that each column may be given: those it holds, or zero if it holds none."""
    admissible = values_seen(values)
    for j, found in enumerate(admissible):
        if len(found) == 0:
            admissible[j] = np.zeros(1)
    return admissible


def _network_design(X: pd.DataFrame, admissible: list[np.ndarray]) -> Design:
    """Unordered categories as plain indicators, and all else standardised and held to the range seen."""
    unordered = (level_counts(X) > 0) & ~is_ordered(X)
    design = fit_design(X, "standard", indicators=unordered)
    design.centre[design.is_indicator] = 0.0
    design.scale[design.is_indicator] = 1.0
    for k in np.flatnonzero(~design.is_indicator):
        ascending = admissible[design.source[k]]
        design.low[k] = ascending[0]
        design.high[k] = ascending[-1]
    return design


def _like(frame: pd.DataFrame, values: np.ndarray) -> pd.DataFrame:
    """Completed codes as a table with the names, dtypes and index of ``frame``."""
    columns = {}
    for (name, dtype), column in zip(frame.dtypes.items(), values.T):
        if isinstance(dtype, pd.CategoricalDtype):
            columns[name] = pd.Categorical.from_codes(column.astype(int), dtype=dtype)
        elif dtype.kind != "f" and np.any(column % 1):  # a whole-number dtype cannot hold an imputed fraction
            columns[name] = pd.Series(column).astype(float).array
        else:
            columns[name] = pd.Series(column).astype(dtype).array
    return pd.DataFrame(columns, index=frame.index)
