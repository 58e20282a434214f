"""The RBF support vector machine, and the search for its C and gamma."""

from __future__ import annotations

from typing import Any

import numpy as np

from ..stats.association import codes
from .base import BinaryClassifier, as_frame, binary_target
from .folds import stratified_folds, subsample
from .kernels.smo import solve, tally
from .layers import Kernel, rbf, squared_distances


def fit_kernel(K: np.ndarray, y: np.ndarray, weight: np.ndarray, C: float) -> tuple[np.ndarray, float]:
    """The dual coefficients and intercept of one weighted SVM, for a target of zeros and ones."""
    return solve(K, 2.0 * y - 1, weight, np.array([float(C)]))[1:]


def as_layer(Z: np.ndarray, coef: np.ndarray, intercept: float, gamma: float) -> Kernel:
    support = np.flatnonzero(coef) if coef.any() else [0]
    return Kernel(Z[support], coef[support], float(intercept), float(gamma))


def log_grid(Z: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """C from 1/16 to 64, and gamma from 1/64 to 4 over the total variance; coarser for more rows."""
    step = 0.5 if len(Z) <= 300 else 1 if len(Z) <= 2_000 else 2
    return 2 ** np.arange(-4.0, 6.1, step), 2 ** np.arange(-6.0, 2.1, step) / (Z.var(axis=0).sum() or 1)


class KernelSVM(BinaryClassifier):
    """``SVC(kernel='rbf')`` on the compiled solver. It learns from at most ``max_rows`` rows."""

    def __init__(self, C: float = 1.0, gamma: float | None = None, max_rows: int = 10_000) -> None:
        self.C = C
        self.gamma = gamma
        self.max_rows = max_rows

    def fit(self, X: Any, y: Any) -> KernelSVM:
        Z = codes(as_frame(self, X, reset=True))
        y = binary_target(self, Z, y)
        rows = subsample(y, self.max_rows)
        Z, gamma = Z[rows], self.gamma or 1 / (Z.var(axis=0).sum() or 1)
        fitted = fit_kernel(rbf(squared_distances(Z, Z), gamma), y[rows], np.ones(len(Z)), self.C)
        self.margin_ = as_layer(Z, *fitted, gamma)
        return self

    def decision_function(self, X: Any) -> np.ndarray:
        Z = codes(as_frame(self, X, reset=False))
        return self.margin_(Z)[:, 0]

    def predict(self, X: Any) -> np.ndarray:
        positive = self.decision_function(X) > 0
        return self.classes_[positive.astype(int)]


class SVMGridSearch(KernelSVM):
    """``GridSearchCV(SVC())`` over C and gamma, with one kernel per gamma and warm starts along C.

    Parameters
    ----------
    Cs, gammas : the grid; by default ``log_grid``.
    cv : a splitter, a list of splits, or a number of stratified folds (shuffled if ``random_state`` is set).
    choice : 'holdout' takes the best holdout accuracy. 'gap' takes the smallest difference between training
        and holdout accuracy, then the best training accuracy. Ties go to the lowest C, then the lowest
        gamma. A classifier that gives everyone one class is chosen only if all do.
    max_rows : a larger cohort is searched and fitted on a stratified sample of this size.

    Attributes
    ----------
    train_accuracy_, holdout_accuracy_ : (C, gamma), the means over folds.
    constant_ : (C, gamma), true where the refit, or every fold's fit, gives all rows one class.
    best_params_, best_score_, best_estimator_ : as in ``GridSearchCV``.
    """

    def __init__(
        self,
        Cs: Any = None,
        gammas: Any = None,
        cv: Any = 5,
        choice: str = "holdout",
        max_rows: int = 10_000,
        random_state: Any = None,
    ) -> None:
        self.Cs = Cs
        self.gammas = gammas
        self.cv = cv
        self.choice = choice
        self.max_rows = max_rows
        self.random_state = random_state

    def fit(self, X: Any, y: Any, groups: np.ndarray | None = None) -> SVMGridSearch:
        Z = codes(as_frame(self, X, reset=True))
        y01 = binary_target(self, Z, y)
        self.Cs_, self.gammas_ = (
            default if given is None else np.atleast_1d(np.asarray(given, float))
            for given, default in zip((self.Cs, self.gammas), log_grid(Z))
        )
        if self.choice not in ("holdout", "gap"):
            raise ValueError("choice must be 'holdout' or 'gap'.")
        if not all(len(grid) and np.all((grid > 0) & np.isfinite(grid)) for grid in (self.Cs_, self.gammas_)):
            raise ValueError("Cs and gammas must hold positive numbers.")

        # Identical rows become one row of greater weight, which is the same problem and better conditioned.
        rows = subsample(y01, self.max_rows)
        distinct, index = np.unique(np.column_stack([Z, 2.0 * y01 - 1])[rows], axis=0, return_inverse=True)
        D, sign = squared_distances(distinct[:, :-1], distinct[:, :-1]), distinct[:, -1].copy()

        def weight(part: np.ndarray) -> np.ndarray:
            return np.bincount(index.ravel(), np.bincount(part, minlength=len(Z))[rows], len(sign))

        folds = [(weight(a), weight(b)) for a, b in stratified_folds(self.cv, y01, groups, self.random_state)]
        folds = [fold for fold in folds if fold[1].any()]  # sampling rows can empty a small fold
        self.n_splits_ = len(folds)
        folds.append((weight(rows), weight(rows)))  # the refit, to see where it would be constant
        Cs, position = np.unique(self.Cs_, return_inverse=True)
        scores = np.empty((len(folds), 3, len(position), len(self.gammas_)))
        for g, gamma in enumerate(self.gammas_):
            K = rbf(D, gamma)
            for f, (train, holdout) in enumerate(folds):
                scores[f, :, :, g] = tally(solve(K, sign, train, Cs)[0], sign, train, holdout)[:, position]
        self.train_accuracy_, self.holdout_accuracy_ = scores[:-1, :2].mean(axis=0)
        one_class = np.abs(scores[:, 2] - 0.5) > 0.5 - 1e-9
        self.constant_ = one_class[:-1].all(axis=0) | one_class[-1]

        c, g = self.choose(self.choice)
        self.best_params_ = {"C": float(self.Cs_[c]), "gamma": float(self.gammas_[g])}
        self.best_score_ = float(self.holdout_accuracy_[c, g])
        self.best_estimator_ = KernelSVM(**self.best_params_, max_rows=self.max_rows).fit(X, y)
        self.margin_ = self.best_estimator_.margin_
        return self

    def choose(self, choice: str, allow_constant: bool = False) -> tuple[int, int]:
        """The (C, gamma) position that a rule picks."""
        train, holdout = self.train_accuracy_, self.holdout_accuracy_
        criteria = [-holdout] if choice == "holdout" else [np.abs(train - holdout), -train]
        left = np.ones(train.shape, bool)
        for worse in [self.constant_ * (1.0 - allow_constant), *criteria, self.Cs_[:, None], self.gammas_]:
            left &= worse <= np.broadcast_to(worse, left.shape)[left].min() + 1e-12
        c, g = np.argwhere(left)[0]
        return int(c), int(g)
