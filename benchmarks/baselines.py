"""The same work in plain scikit-learn and MIDASpy, to time against and to test against."""

from __future__ import annotations

import tempfile
from itertools import combinations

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
from petil_utils.models.meta import STACK_COMPONENTS, oversample


def grid_search(Z: np.ndarray, y: np.ndarray, Cs: np.ndarray, gammas: np.ndarray, cv: object) -> np.ndarray:
    """Holdout accuracy by (C, gamma). Training scores are computed too, as the paper's rule needs them."""
    search = GridSearchCV(SVC(), {"C": Cs, "gamma": gammas}, cv=cv, return_train_score=True, refit=False).fit(Z, y)
    return search.cv_results_["mean_test_score"].reshape(len(Cs), len(gammas))


def midaspy(train: pd.DataFrame, new: pd.DataFrame, epochs: int = 200, draws: int = 20) -> pd.DataFrame:
    """The numeric columns of ``new``, imputed by MIDASpy as its guide shows: scaled to 0-1, with dummies."""
    from MIDASpy import Midas

    numeric = list(train.select_dtypes(float))
    low, span = train[numeric].min(), train[numeric].max() - train[numeric].min()

    def encode(X: pd.DataFrame) -> list[pd.DataFrame]:
        dummies = [pd.get_dummies(X[c], prefix=c, dtype=float).where(X[c].notna()) for c in X if c not in numeric]
        return [(X[numeric] - low) / span, *dummies]

    with tempfile.TemporaryDirectory() as folder:
        model = Midas([128, 128], 1e-3, 0.75, savepath=f"{folder}/", seed=0)
        blocks = [list(block) for block in encode(train)[1:]]
        model.build_model(pd.concat(encode(train), axis=1), softmax_columns=blocks, verbose=False)
        model.train_model(epochs, verbose=False)
        model.change_imputation_target(pd.concat(encode(new), axis=1).reset_index(drop=True))
        merged = sum(model.generate_samples(draws, verbose=False).output_list) / draws
    return (merged[numeric] * span + low).set_axis(new.index)


def meta_classifier(Z: np.ndarray, y: np.ndarray, weight: np.ndarray, folds: int) -> None:
    """The meta-classifier's fitting, with its grids and folds, and oversampling by copied rows.

    It is as thrifty as plain scikit-learn allows: one ``cross_val_predict`` per tuned model serves every
    mixture and stack, where VotingClassifier and StackingClassifier would refit them all.
    """
    rng, splits = np.random.default_rng(0), []

    def copied(rows: np.ndarray) -> np.ndarray:
        return np.repeat(rows, np.rint(oversample(y[rows], weight[rows], rng) / weight[rows]).astype(int))

    for train, test in StratifiedKFold(folds, shuffle=True, random_state=0).split(Z, y):
        splits.append((copied(train), test))
    everyone = copied(np.arange(len(y)))

    def tuned(model: object, **options: object) -> object:
        search = GridSearchCV(model, options, scoring="roc_auc", cv=splits, refit=False).fit(Z, y)
        return clone(model).set_params(**search.best_params_)

    svm = tuned(SVC(), C=grid.SVM_CS, gamma=np.array(grid.SVM_GAMMAS) / Z.var(axis=0).sum())
    stumps = ensemble.AdaBoostClassifier(DecisionTreeClassifier(max_depth=1), learning_rate=grid.ADABOOST_RATE)
    boosting = ensemble.GradientBoostingClassifier(
        learning_rate=grid.BOOSTING_RATE, min_samples_leaf=grid.BOOSTING_LEAF
    )
    models = [
        svm,
        ensemble.BaggingClassifier(svm, grid.BAGS, max_samples=grid.BAG_SHARE),
        tuned(KNeighborsClassifier(), n_neighbors=grid.NEIGHBOURS),
        tuned(stumps, n_estimators=grid.STAGES),
        tuned(ensemble.RandomForestClassifier(grid.FOREST_TREES), min_samples_leaf=grid.FOREST_LEAVES),
        tuned(boosting, n_estimators=grid.STAGES, max_depth=grid.BOOSTING_DEPTHS),
    ]
    columns = []
    for model in models:
        method = "decision_function" if hasattr(model, "decision_function") else "predict_proba"
        columns.append(cross_val_predict(model, Z, y, cv=splits, method=method).reshape(len(y), -1)[:, -1])
        model.fit(Z[everyone], y[everyone])
    scores = np.transpose(columns)
    for team in (*combinations(range(6), 3), *combinations(range(6), 5)):
        roc_auc_score(y, scores[:, team].mean(axis=1))
    for components in STACK_COMPONENTS:
        for head in (LogisticRegression(), SVC(C=0.1, gamma=0.1)):
            cross_val_score(make_pipeline(PCA(components), head), scores, y, cv=splits, scoring="roc_auc")
