"""What an analyst would fit without PETIL: regression, the lasso, a random forest and gradient boosting.

Each has a version for a binary outcome and one for the time to an event. All learn from the training rows alone.
Predictions are cached in reports/peers, or in the folder that PETIL_PEER_CACHE names.
"""

import hashlib
import os
from collections.abc import Callable
from importlib.metadata import version
from pathlib import Path
from typing import NamedTuple

import joblib
import numpy as np
import pandas as pd
import xgboost
from sklearn.compose import ColumnTransformer
from sklearn.ensemble import RandomForestClassifier
from sklearn.impute import MissingIndicator, SimpleImputer
from sklearn.linear_model import LogisticRegression, LogisticRegressionCV
from sklearn.model_selection import StratifiedKFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sksurv.ensemble import RandomSurvivalForest
from sksurv.linear_model import CoxnetSurvivalAnalysis, CoxPHSurvivalAnalysis
from sksurv.util import Surv

from .public_cohorts import PublicCohort

SEED = 1
LIBRARIES = ("scikit-learn", "scikit-survival")
FEWEST_TO_DIFFER = 5  # patients, from the rest, for a column to be kept
TIME_STEPS = 30  # to which the survival forest rounds follow-up
BOOSTING = {"eta": 0.05, "max_depth": 3, "subsample": 0.8, "colsample_bytree": 0.8, "seed": SEED, "nthread": 1}


class Training(NamedTuple):
    """A design matrix and its outcome."""

    X: np.ndarray
    y: np.ndarray
    years: np.ndarray | None
    horizon: float | None

    @property
    def surv(self) -> np.ndarray:
        """As R's Surv(years, y)."""
        return Surv.from_arrays(self.y == 1, self.years)

    @property
    def folds(self) -> list[tuple[np.ndarray, np.ndarray]]:
        """For tuning."""
        return list(StratifiedKFold(5, shuffle=True, random_state=SEED).split(self.X, self.y))


# The design matrix


def _as_numbers(X: pd.DataFrame) -> pd.DataFrame:
    """Each factor as the number of its level, with its gaps kept."""
    numbers = X.copy()
    for name in X.select_dtypes("category"):
        numbers[name] = X[name].cat.codes.where(X[name].notna())
    return numbers.astype(float)


def design_matrices(X: pd.DataFrame, new: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
    """The training rows and the new ones as scaled matrices, by rules learned from the training rows.

    Gaps get the median or the mode, and an indicator. Nominal factors become dummies, and ordinal ones scores.
    A column that is all but constant is dropped, as it would only upset the regressions.
    """
    nominal = [name for name in X.select_dtypes("category") if not X[name].cat.ordered]
    others = [name for name in X if name not in nominal]
    levels = [np.arange(len(X[name].cat.categories), dtype=float) for name in nominal]
    dummies = OneHotEncoder(categories=levels, drop="if_binary", sparse_output=False)
    columns = ColumnTransformer(
        [
            ("numbers", SimpleImputer(strategy="median"), others),
            ("factors", make_pipeline(SimpleImputer(strategy="most_frequent"), dummies), nominal),
            ("gaps", MissingIndicator(features="all"), list(X)),
        ]
    )
    matrix = columns.fit_transform(_as_numbers(X))
    new_matrix = columns.transform(_as_numbers(new))
    varies = (matrix != np.median(matrix, axis=0)).sum(axis=0) >= FEWEST_TO_DIFFER
    scaler = StandardScaler().fit(matrix[:, varies])
    return scaler.transform(matrix[:, varies]), scaler.transform(new_matrix[:, varies])


# Binary outcomes


def logistic(train: Training, new: np.ndarray) -> np.ndarray:
    """Maximum likelihood, as glm."""
    model = LogisticRegression(alpha=0, max_iter=5_000)
    return model.fit(train.X, train.y).predict_proba(new)[:, 1]


def lasso_logistic(train: Training, new: np.ndarray) -> np.ndarray:
    """The penalty with the least cross-validated deviance, as cv.glmnet's lambda.min."""
    penalties = np.geomspace(0.5, 0.0005, 25)
    model = LogisticRegressionCV(
        Cs=1 / (len(train.y) * penalties),
        l1_ratios=[1],
        cv=train.folds,
        scoring="neg_log_loss",
        solver="liblinear",
        intercept_scaling=100,  # which all but frees the intercept from the penalty
        max_iter=1_000,
        random_state=SEED,
        use_legacy_attributes=False,
    )
    return model.fit(train.X, train.y).predict_proba(new)[:, 1]


def forest(train: Training, new: np.ndarray) -> np.ndarray:
    """500 trees, whose leaves hold five patients or more, since the aim is a risk and not a class."""
    model = RandomForestClassifier(500, min_samples_leaf=5, random_state=SEED)
    return model.fit(train.X, train.y).predict_proba(new)[:, 1]


def _boost(train: Training, label: np.ndarray, objective: str) -> xgboost.Booster:
    """Shallow trees, as many as cross-validation finds best."""
    settings = BOOSTING | {"objective": objective}
    data = xgboost.DMatrix(train.X, label, nthread=1)
    losses = xgboost.cv(settings, data, 2_000, folds=train.folds, early_stopping_rounds=30)
    return xgboost.train(settings, data, len(losses))


def boosting(train: Training, new: np.ndarray) -> np.ndarray:
    """XGBoost on the binomial deviance."""
    return _boost(train, train.y, "binary:logistic").inplace_predict(new)


# Time to an event


def _risk_set_sums(years: np.ndarray, score: np.ndarray) -> np.ndarray:
    """At each patient's time, the sum of exp(score) over all who are still at risk."""
    order = np.argsort(years)
    from_here_on = np.cumsum(np.exp(score[order])[::-1])[::-1]
    return from_here_on[np.searchsorted(years[order], years)]


def _log_partial_likelihood(years: np.ndarray, y: np.ndarray, score: np.ndarray) -> float:
    return y @ (score - np.log(_risk_set_sums(years, score)))


def _breslow_risk(train: Training, score: np.ndarray, new_score: np.ndarray) -> np.ndarray:
    """New patients' risks at the horizon, from log hazard ratios and Breslow's baseline."""
    by_horizon = (train.y == 1) & (train.years <= train.horizon)
    baseline = np.sum(1 / _risk_set_sums(train.years, score)[by_horizon])
    return -np.expm1(-baseline * np.exp(new_score))


def cox(train: Training, new: np.ndarray) -> np.ndarray:
    """As coxph. A faint ridge lets it converge where columns are collinear or a level has no events."""
    model = CoxPHSurvivalAnalysis(alpha=0.01).fit(train.X, train.surv)
    return _breslow_risk(train, model.predict(train.X), model.predict(new))


def lasso_cox(train: Training, new: np.ndarray) -> np.ndarray:
    """The penalty with the best cross-validated partial likelihood, as cv.glmnet's lambda.min."""
    path = CoxnetSurvivalAnalysis(l1_ratio=1, n_alphas=50, alpha_min_ratio=0.001).fit(train.X, train.surv)
    likelihoods = np.zeros(len(path.alphas_))
    for rows, _ in train.folds:
        inner = CoxnetSurvivalAnalysis(l1_ratio=1, alphas=path.alphas_).fit(train.X[rows], train.surv[rows])
        for number, penalty in enumerate(path.alphas_):
            score = inner.predict(train.X, alpha=penalty)
            of_all = _log_partial_likelihood(train.years, train.y, score)
            of_fitted = _log_partial_likelihood(train.years[rows], train.y[rows], score[rows])
            likelihoods[number] += of_all - of_fitted
    coefficients = path.coef_[:, likelihoods.argmax()]
    return _breslow_risk(train, train.X @ coefficients, new @ coefficients)


def survival_forest(train: Training, new: np.ndarray) -> np.ndarray:
    """200 trees with log-rank splits, whose leaves hold 15 patients or more.

    For speed, times go onto a grid that holds the horizon: an event to the next point, a censoring to the nearest.
    """
    quantiles = np.quantile(train.years[train.y == 1], np.linspace(0, 1, TIME_STEPS))
    grid = np.unique([0, *quantiles, train.horizon])
    following = np.searchsorted(grid, train.years)
    nearest = np.abs(train.years[:, None] - grid).argmin(axis=1)
    step = np.where(train.y == 1, following, nearest)

    model = RandomSurvivalForest(200, min_samples_leaf=15, random_state=SEED)
    model.fit(train.X, Surv.from_arrays(train.y == 1, step))
    survival = model.predict_survival_function(new, return_array=True)
    by_horizon = model.unique_times_ <= np.searchsorted(grid, train.horizon)
    return 1 - survival[:, by_horizon][:, -1]


def boosted_cox(train: Training, new: np.ndarray) -> np.ndarray:
    """XGBoost on Cox's partial likelihood. It takes a censored time as a negative one."""
    signed_years = np.where(train.y == 1, train.years, -train.years)
    model = _boost(train, signed_years, "survival:cox")
    score = model.inplace_predict(train.X, predict_type="margin")
    new_score = model.inplace_predict(new, predict_type="margin")
    return _breslow_risk(train, score.astype(float), new_score.astype(float))


class Peer(NamedTuple):
    """One method's two versions."""

    binary: Callable[[Training, np.ndarray], np.ndarray]
    timed: Callable[[Training, np.ndarray], np.ndarray]


PEERS = {
    "regression": Peer(logistic, cox),
    "lasso": Peer(lasso_logistic, lasso_cox),
    "forest": Peer(forest, survival_forest),
    "boosting": Peer(boosting, boosted_cox),
}


# Running them


def _fingerprint(train: PublicCohort, new: pd.DataFrame) -> str:
    """It changes with the data, with this file, and with the libraries that fit the models."""
    patients = train.X.assign(_y=train.y, _years=train.years, _horizon=train.horizon)
    parts = [
        patients.to_csv(),
        new.to_csv(index=False),
        repr([(list(dtype.categories), dtype.ordered) for dtype in new.select_dtypes("category").dtypes]),
        Path(__file__).read_text(),
        xgboost.__version__,
        *(version(library) for library in LIBRARIES),
    ]
    return hashlib.sha256("\n".join(parts).encode()).hexdigest()


def _fit_and_predict(train: PublicCohort, new: pd.DataFrame, fingerprint: str) -> dict[str, np.ndarray]:
    matrix, new_matrix = design_matrices(train.X, new)
    training = Training(matrix, train.y, train.years, train.horizon)
    if train.years is None:
        return {name: peer.binary(training, new_matrix) for name, peer in PEERS.items()}
    return {name: peer.timed(training, new_matrix) for name, peer in PEERS.items()}


def peer_risks(train: PublicCohort, new: pd.DataFrame) -> dict[str, np.ndarray]:
    """Each peer's risks for new patients, from the cache if they have been predicted before."""
    memory = joblib.Memory(os.environ.get("PETIL_PEER_CACHE", "reports/peers"), verbose=0)
    cached = memory.cache(_fit_and_predict, ignore=["train", "new"])
    return cached(train, new, _fingerprint(train, new))
