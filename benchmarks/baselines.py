"""The same work in plain scikit-learn and MIDASpy, to time against and to test against."""

from itertools import combinations, pairwise
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn import ensemble
from sklearn.base import clone
from sklearn.decomposition import PCA
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import GridSearchCV, StratifiedKFold, cross_val_predict, cross_val_score
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

from petil_utils.models import learners as grid
from petil_utils.models.folds import Folds
from petil_utils.models.meta import MIXTURE_SIZES, STACK_C, STACK_COMPONENTS, STACK_GAMMA, oversample
from petil_utils.models.midaspy import run_beside_midaspy


def grid_search(Z: np.ndarray, y: np.ndarray, Cs: np.ndarray, gammas: np.ndarray, cv: object) -> np.ndarray:
    """Holdout accuracy by (C, gamma). Training scores are computed too, as the paper's rule needs them."""
    search = GridSearchCV(SVC(), {"C": Cs, "gamma": gammas}, cv=cv, return_train_score=True, refit=False)
    search.fit(Z, y)
    return search.cv_results_["mean_test_score"].reshape(len(Cs), len(gammas))


def midaspy(train: pd.DataFrame, new: pd.DataFrame) -> tuple[float, pd.DataFrame]:
    """The seconds taken, and the numeric columns of ``new`` imputed as MIDASpy's guide shows: in 0-1, with dummies."""
    numeric = list(train.select_dtypes(float))
    categorical = [name for name in train if name not in numeric]
    low = train[numeric].min()
    span = train[numeric].max() - low

    def dummies(column: pd.Series) -> pd.DataFrame:
        return pd.get_dummies(column, prefix=column.name, dtype=float).where(column.notna())

    def encode(X: pd.DataFrame) -> np.ndarray:
        scaled = (X[numeric] - low) / span
        return pd.concat([scaled, *(dummies(X[name]) for name in categorical)], axis=1).to_numpy()

    levels = [dummies(train[name]).shape[1] for name in categorical]
    edges = np.cumsum([len(numeric), *levels])  # between one category's columns and the next's
    script = Path(__file__).with_name("midaspy_script.py")
    merged, seconds = run_beside_midaspy(script, train=encode(train), new=encode(new), categories=[*pairwise(edges)])
    return seconds.item(), pd.DataFrame(merged[:, : len(numeric)], new.index, numeric) * span + low


def meta_classifier(Z: np.ndarray, y: np.ndarray, weight: np.ndarray, folds: int) -> None:
    """The meta-classifier's fitting, with its grids and folds, and oversampling by copied rows.

    It is as thrifty as plain scikit-learn allows: one ``cross_val_predict`` per tuned model serves every
    mixture and stack, where VotingClassifier and StackingClassifier would refit them all.
    """
    rng = np.random.default_rng(0)

    def copied(rows: np.ndarray) -> np.ndarray:
        copies = oversample(y[rows], weight[rows], rng) / weight[rows]
        return np.repeat(rows, np.rint(copies).astype(int))

    splitter = StratifiedKFold(folds, shuffle=True, random_state=0)
    splits = [(copied(train), test) for train, test in splitter.split(Z, y)]
    everyone = copied(np.arange(len(y)))

    columns = []
    for model in _tuned_base_models(Z, y, splits):
        columns.append(_out_of_fold_scores(model, Z, y, splits))
        model.fit(Z[everyone], y[everyone])
    scores = np.transpose(columns)

    for size in MIXTURE_SIZES:
        for team in combinations(range(len(columns)), size):
            roc_auc_score(y, scores[:, team].mean(axis=1))
    for components in STACK_COMPONENTS:
        for head in (LogisticRegression(), SVC(C=STACK_C, gamma=STACK_GAMMA)):
            stack = make_pipeline(PCA(components), head)
            cross_val_score(stack, scores, y, cv=splits, scoring="roc_auc")


def _out_of_fold_scores(model: object, Z: np.ndarray, y: np.ndarray, splits: Folds) -> np.ndarray:
    if hasattr(model, "decision_function"):
        return cross_val_predict(model, Z, y, cv=splits, method="decision_function")
    _, risk = cross_val_predict(model, Z, y, cv=splits, method="predict_proba").T
    return risk


def _tuned_base_models(Z: np.ndarray, y: np.ndarray, splits: Folds) -> list[object]:
    """The six base models at their best settings, not yet fitted."""

    def tuned(model: object, **options: object) -> object:
        search = GridSearchCV(model, options, scoring="roc_auc", cv=splits, refit=False).fit(Z, y)
        return clone(model).set_params(**search.best_params_)

    svm = tuned(SVC(), C=grid.SVM_CS, gamma=np.array(grid.SVM_GAMMAS) / Z.var(axis=0).sum())
    stumps = ensemble.AdaBoostClassifier(DecisionTreeClassifier(max_depth=1), learning_rate=grid.ADABOOST_RATE)
    boosting = ensemble.GradientBoostingClassifier(
        learning_rate=grid.BOOSTING_RATE, min_samples_leaf=grid.BOOSTING_LEAF
    )
    return [
        svm,
        ensemble.BaggingClassifier(svm, grid.BAGS, max_samples=grid.BAG_SHARE),
        tuned(KNeighborsClassifier(), n_neighbors=grid.NEIGHBOURS),
        tuned(stumps, n_estimators=grid.STAGES),
        tuned(ensemble.RandomForestClassifier(grid.FOREST_TREES), min_samples_leaf=grid.FOREST_LEAVES),
        tuned(boosting, n_estimators=grid.STAGES, max_depth=grid.BOOSTING_DEPTHS),
    ]
