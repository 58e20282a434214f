"""The RBF support vector machine, and the search for its C and gamma."""

from typing import Any, NamedTuple

import numpy as np

from ..kernels.smo import solve, tally
from ..stats.association import codes
from .base import BinaryClassifier, as_coded, binary_target
from .folds import Folds, stratified_folds, subsample
from .layers import Kernel, rbf, squared_distances


def fit_kernel(K: np.ndarray, y: np.ndarray, weight: np.ndarray, C: float) -> tuple[np.ndarray, float]:
    """The dual coefficients and intercept of one weighted SVM, for a target of zeros and ones."""
    sign = 2.0 * y - 1
    _, coef, intercept = solve(K, sign, weight, np.array([float(C)]))
    return coef, intercept


def as_layer(Z: np.ndarray, coef: np.ndarray, intercept: float, gamma: float) -> Kernel:
    """A fitted SVM as a layer, which keeps only the support vectors among the rows of ``Z``."""
    support = np.flatnonzero(coef)
    if len(support) == 0:
        support = np.array([0])  # the layer needs a row to measure from, even at a coefficient of zero
    return Kernel(Z[support], coef[support], float(intercept), float(gamma))


def total_variance(Z: np.ndarray) -> float:
    """The sum of the columns' variances, which sets the scale of gamma; one if all columns are constant."""
    return Z.var(axis=0).sum() or 1


def log_grid(Z: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """C from 1/16 to 64, and gamma from 1/64 to 4 over the total variance; coarser for more rows."""
    if len(Z) <= 300:
        step = 0.5
    elif len(Z) <= 2_000:
        step = 1
    else:
        step = 2
    Cs = 2 ** np.arange(-4.0, 6.1, step)
    gammas = 2 ** np.arange(-6.0, 2.1, step) / total_variance(Z)
    return Cs, gammas


class KernelSVM(BinaryClassifier):
    """``SVC(kernel='rbf')`` on the compiled solver. Impute and scale first.

    Parameters
    ----------
    C : float, default 1
        The cost of a row on the wrong side of the margin. A higher cost follows the training rows more closely.
    gamma : float or None, default None
        How fast similarity falls with squared distance; by default one over the total variance.
    max_rows : int, default 10000
        A larger cohort is fitted on a stratified sample of this size.

    Attributes
    ----------
    margin_ : Kernel
        The support vectors, their coefficients and the intercept.

    References
    ----------
    Cortes and Vapnik (1995). Support-vector networks. Machine Learning 20.

    Examples
    --------
    >>> dose = np.arange(40.0).reshape(-1, 1)
    >>> responded = np.arange(40) >= 20
    >>> KernelSVM().fit(dose, responded).predict([[5], [35]]).tolist()
    [False, True]
    """

    def __init__(self, C: float = 1.0, gamma: float | None = None, max_rows: int = 10_000) -> None:
        self.C = C
        self.gamma = gamma
        self.max_rows = max_rows

    def fit(self, X: Any, y: Any) -> KernelSVM:
        """Find the support vectors."""
        Z = codes(as_coded(self, X, reset=True))
        y = binary_target(self, Z, y)
        gamma = self.gamma or 1 / total_variance(Z)

        rows = subsample(y, self.max_rows)
        Z = Z[rows]
        K = rbf(squared_distances(Z, Z), gamma)
        coef, intercept = fit_kernel(K, y[rows], np.ones(len(Z)), self.C)
        self.margin_ = as_layer(Z, coef, intercept, gamma)
        return self

    def decision_function(self, X: Any) -> np.ndarray:
        """Each row's margin, which is above zero on the side of the second of ``classes_``."""
        Z = codes(as_coded(self, X, reset=False))
        return self.margin_(Z).ravel()

    def predict(self, X: Any) -> np.ndarray:
        """The class on whose side each row falls."""
        positive = self.decision_function(X) > 0
        return self.classes_[positive.astype(int)]


class SVMGridSearch(KernelSVM):
    """``GridSearchCV(SVC())`` over C and gamma, with one kernel per gamma and warm starts along C.

    Parameters
    ----------
    Cs, gammas : array-like or None, default None
        The grid; by default ``log_grid``.
    cv : int, splitter or list of splits, default 5
        A number gives stratified folds.
    choice : {'holdout', 'gap'}, default 'holdout'
        'holdout' takes the best holdout accuracy. 'gap' takes the smallest difference between training
        and holdout accuracy, then the best training accuracy. Ties go to the lowest C, then the lowest
        gamma. A classifier that gives everyone one class is chosen only if all do.
    max_rows : int, default 10000
        A larger cohort is searched and fitted on a stratified sample of this size.
    random_state : int, RandomState or None, default None
        If set, a number of folds is shuffled with it.

    Attributes
    ----------
    Cs_, gammas_ : ndarray
        The grid that was searched.
    train_accuracy_, holdout_accuracy_ : ndarray of shape (C, gamma)
        The means over folds.
    constant_ : ndarray of shape (C, gamma)
        True where the refit, or every fold's fit, gives all rows one class.
    best_params_, best_score_, best_estimator_
        As in ``GridSearchCV``.

    References
    ----------
    Hastie, Rosset, Tibshirani and Zhu (2004). The entire regularization path for the support vector
    machine. Journal of Machine Learning Research 5.

    Examples
    --------
    >>> dose = np.arange(40.0).reshape(-1, 1)
    >>> responded = np.arange(40) >= 20
    >>> search = SVMGridSearch(Cs=[0.1, 1, 10], gammas=[0.01, 0.1]).fit(dose, responded)
    >>> search.holdout_accuracy_.shape
    (3, 2)
    >>> search.predict([[5], [35]]).tolist()
    [False, True]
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
        """Cross-validate every cell of the grid, and refit the chosen one.

        Rows with the same value of ``groups`` stay in the same fold.
        """
        Z = codes(as_coded(self, X, reset=True))
        y01 = binary_target(self, Z, y)
        default_Cs, default_gammas = log_grid(Z)
        self.Cs_ = _grid_values(self.Cs, default_Cs)
        self.gammas_ = _grid_values(self.gammas, default_gammas)
        self._check_settings()

        sample = _DistinctRows(Z, y01, subsample(y01, self.max_rows))
        folds = sample.weighted_folds(stratified_folds(self.cv, y01, groups, self.random_state))
        self.n_splits_ = len(folds)
        scores = _search(sample, folds, self.Cs_, self.gammas_)

        self.train_accuracy_ = scores.train_accuracy.mean(axis=0)
        self.holdout_accuracy_ = scores.holdout_accuracy.mean(axis=0)
        self._constant: np.ndarray = np.asarray(scores.one_class.all(axis=0))
        self._sample = sample
        self._not_refitted = np.ones(len(self.gammas_), bool)

        c, g = self.choose(self.choice)
        self.best_params_ = {"C": float(self.Cs_[c]), "gamma": float(self.gammas_[g])}
        self.best_score_ = float(self.holdout_accuracy_[c, g])
        self.best_estimator_ = KernelSVM(**self.best_params_, max_rows=self.max_rows).fit(X, y)
        self.margin_ = self.best_estimator_.margin_
        return self

    def _refit_at(self, which: np.ndarray) -> None:
        """See where a fit to all rows is constant, at the gammas that are marked. Choosing needs only a few."""
        which = which & self._not_refitted
        if which.any():
            everyone = self._sample.weight(self._sample.rows)
            (one_class,) = _search(self._sample, [(everyone, everyone)], self.Cs_, self.gammas_[which]).one_class
            self._constant[:, which] |= one_class
            self._not_refitted &= ~which

    @property
    def constant_(self) -> np.ndarray:
        self._refit_at(self._not_refitted)
        return self._constant

    def __getstate__(self) -> dict[str, Any]:
        """A search that is stored is first finished."""
        if hasattr(self, "_not_refitted"):
            self._refit_at(self._not_refitted)
        return super().__getstate__()

    def _check_settings(self) -> None:
        if self.choice not in ("holdout", "gap"):
            raise ValueError("choice must be 'holdout' or 'gap'.")
        for grid in (self.Cs_, self.gammas_):
            usable = (grid > 0) & np.isfinite(grid)
            if len(grid) == 0 or not usable.all():
                raise ValueError("Cs and gammas must hold positive numbers.")

    def choose(self, choice: str, allow_constant: bool = False) -> tuple[int, int]:
        """The (C, gamma) position that a rule picks."""
        while True:
            c, g = self._first_by(choice, allow_constant)
            if not self._not_refitted[g]:
                return c, g
            self._refit_at(np.arange(len(self.gammas_)) == g)

    def _first_by(self, choice: str, allow_constant: bool) -> tuple[int, int]:
        # For each criterion lower is better, and it decides only among the cells that those before it left tied.
        criteria = []
        if not allow_constant:
            criteria.append(self._constant.astype(float))
        if choice == "holdout":
            criteria.append(-self.holdout_accuracy_)
        else:
            criteria.append(np.abs(self.train_accuracy_ - self.holdout_accuracy_))
            criteria.append(-self.train_accuracy_)
        C_of_cell, gamma_of_cell = np.meshgrid(self.Cs_, self.gammas_, indexing="ij")
        criteria.extend([C_of_cell, gamma_of_cell])

        tied = np.ones(self.train_accuracy_.shape, bool)
        for criterion in criteria:
            tied &= criterion <= criterion[tied].min() + 1e-12
        c, g = np.argwhere(tied)[0]
        return int(c), int(g)


def _grid_values(given: Any, default: np.ndarray) -> np.ndarray:
    if given is None:
        return default
    return np.atleast_1d(np.asarray(given, float))


class _DistinctRows:
    """The sampled ``rows``, with identical ones as one of greater weight: the same problem, better conditioned."""

    def __init__(self, Z: np.ndarray, y: np.ndarray, rows: np.ndarray) -> None:
        with_sign = np.column_stack([Z, 2.0 * y - 1])
        distinct, distinct_of_row = np.unique(with_sign[rows], axis=0, return_inverse=True)
        self.Z = distinct[:, :-1]
        self.sign = distinct[:, -1].copy()  # the solver wants it contiguous
        self.rows = rows
        self.distinct_of_row = distinct_of_row.ravel()
        self.cohort_size = len(Z)

    def weight(self, part: np.ndarray) -> np.ndarray:
        """How often each distinct row occurs among these rows of the cohort."""
        times_in_part = np.bincount(part, minlength=self.cohort_size)[self.rows]
        return np.bincount(self.distinct_of_row, weights=times_in_part, minlength=len(self.sign))

    def weighted_folds(self, folds: Folds) -> Folds:
        """Each fold's training and held-out rows as weights on the distinct rows."""
        weighted = []
        for train, holdout in folds:
            holdout_weight = self.weight(holdout)
            if holdout_weight.any():  # sampling rows can empty a small fold
                weighted.append((self.weight(train), holdout_weight))
        return weighted


class _GridScores(NamedTuple):
    """Each is (fold, C, gamma)."""

    train_accuracy: np.ndarray
    holdout_accuracy: np.ndarray
    share_positive: np.ndarray  # of the training rows

    @property
    def one_class(self) -> np.ndarray:
        return np.abs(self.share_positive - 0.5) > 0.5 - 1e-9


def _search(sample: _DistinctRows, weighted_folds: Folds, Cs: np.ndarray, gammas: np.ndarray) -> _GridScores:
    """Fit and score every fold at every cell of the grid."""
    distances = squared_distances(sample.Z, sample.Z)
    ascending_Cs, as_given = np.unique(Cs, return_inverse=True)
    scores = np.empty((len(_GridScores._fields), len(weighted_folds), len(Cs), len(gammas)))
    for g, gamma in enumerate(gammas):
        K = rbf(distances, gamma)
        for fold, (train, holdout) in enumerate(weighted_folds):
            decisions, _, _ = solve(K, sample.sign, train, ascending_Cs)
            scores[:, fold, :, g] = tally(decisions, sample.sign, train, holdout)[:, as_given]
    return _GridScores(*scores)
