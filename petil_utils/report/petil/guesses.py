"""Known cells that are hidden from the imputers, the guesses of the two simpler ones, and everyone's errors."""

import warnings

import numpy as np
import pandas as pd
from sklearn.linear_model import Ridge

from ...models.design import fit_design
from ...stats.association import codes, is_nominal
from .masking import original_columns

SHARE_HIDDEN = 0.1
FEW_PATIENTS = 500  # under this a tenth is few cells, so the experiment is repeated
REPEATS = 5


def cells_to_hide(X: pd.DataFrame, seed: int) -> np.ndarray:
    """A random tenth of the known cells, marked by repeat, patient and predictor."""
    repeats = REPEATS if len(X) < FEW_PATIENTS else 1
    chosen = np.random.default_rng(seed).random((repeats, *X.shape)) < SHARE_HIDDEN
    return chosen & X.notna().to_numpy()


def categories(X: pd.DataFrame) -> np.ndarray:
    """Which predictors are guessed right or wrong, and not nearly: the unordered, and those with two values."""
    return is_nominal(X) | (X.nunique() <= 2).to_numpy()


def by_median(masked: pd.DataFrame, is_category: np.ndarray) -> np.ndarray:
    """Every patient is guessed to have each column's median, or its commonest level."""
    coded = pd.DataFrame(codes(masked))
    commonest = coded.mode().iloc[0]
    usual = np.where(is_category, commonest, coded.median())
    return np.broadcast_to(usual, masked.shape)


def by_regression(masked: pd.DataFrame, is_category: np.ndarray) -> np.ndarray:
    """Each column in turn is predicted by a ridge regression on up to fifteen others, for three rounds."""
    design = fit_design(masked, "standard", indicators=is_category)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", module="sklearn.(experimental|impute)")  # so few rounds do not converge
        from sklearn.experimental import enable_iterative_imputer  # noqa: F401
        from sklearn.impute import IterativeImputer

        imputer = IterativeImputer(
            Ridge(alpha=10), max_iter=3, tol=0, n_nearest_features=15, keep_empty_features=True, random_state=0
        )
        filled = imputer.fit_transform(design(codes(masked)))
    return original_columns(filled, design, is_category)


def each_by_regression(is_category: np.ndarray, masked: pd.DataFrame) -> np.ndarray:
    """``by_regression``, with what every table shares first, as ``analysis.work.map`` has it."""
    return by_regression(masked, is_category)


def errors(guessed: dict[str, list[np.ndarray]], X: pd.DataFrame, hidden: np.ndarray) -> pd.DataFrame:
    """Each method's RMSE on hidden numbers, in standard deviations, and its share of hidden categories wrong."""
    truth = codes(X)
    is_category = categories(X)
    sd = pd.DataFrame(truth).std().replace(0, 1).to_numpy()
    scores = pd.DataFrame(index=list(guessed), columns=["rmse", "wrong"], dtype=float)
    for method, tables in guessed.items():
        error = (np.array(tables) - truth) / sd
        in_numbers = pd.Series(error[hidden & ~is_category])
        in_categories = pd.Series(error[hidden & is_category])
        scores.loc[method, "rmse"] = np.sqrt((in_numbers**2).mean())
        scores.loc[method, "wrong"] = (in_categories != 0).mean()
    return scores
