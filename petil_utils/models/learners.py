"""The six base models of the meta-classifier.

A fold is a vector of row weights that is zero on its held-out rows, and an oversampled patient is a row of
greater weight. So copies cannot straddle a fold, and all folds share one set of distances and ranks.
Each learner yields its candidates: settings, out-of-fold scores, and a way to fit on all rows.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cached_property, partial
from itertools import islice
from typing import Any, NamedTuple

import numpy as np
from scipy.special import expit, logit

from ..kernels.smo import among
from ..kernels.trees import LEFT, VALUE, descend, grow, rank_columns
from .folds import subsample
from .forest import grow_forest
from .layers import Kernel, Layer, Neighbours, Trees, in_blocks, neighbour_votes, rbf, squared_distances
from .svm import as_layer, fit_kernel, total_variance

SVM_CS = (0.25, 1.0, 4.0)
SVM_GAMMAS = (0.03, 0.125, 0.5)  # each is divided by the total variance
BAGS = 10
BAG_SHARE = 0.3
NEIGHBOURS = (15, 45, 135)
STAGES = (25, 50, 100)  # the numbers of boosting rounds that are compared
ADABOOST_RATE = 0.5
BOOSTING_RATE = 0.1
BOOSTING_DEPTHS = (1, 3)
BOOSTING_LEAF = 20
FOREST_TREES = 100
FOREST_LEAVES = (5, 20)
FEW_ROWS = 32  # whose distances fit in the processor's cache


class Candidate(NamedTuple):
    """One setting of a learner, with its out-of-fold scores. ``finish()`` fits it on all rows."""

    settings: dict[str, Any]
    scores: np.ndarray
    finish: Callable[[], Layer]


class Round(NamedTuple):
    """One round of boosting: the tree that it added, and every row's score so far."""

    nodes: np.ndarray
    score: np.ndarray


@dataclass
class Problem:
    """The rows and folds that all learners are given, and the work on them that is done only once."""

    Z: np.ndarray
    y: np.ndarray
    folds: list[tuple[np.ndarray, np.ndarray]]  # training weights, held-out rows
    weight: np.ndarray  # for the final fit
    kernel_rows: int
    seed: int
    tuned: dict[str, dict[str, float]] = field(default_factory=dict)  # the settings of learners already tuned

    @cached_property
    def near(self) -> np.ndarray:
        """The rows that the SVMs and the neighbour search learn from."""
        return subsample(self.y, self.kernel_rows, self.seed)

    @cached_property
    def distances(self) -> np.ndarray:
        """Squared distances from every row to the rows in ``near``."""
        return squared_distances(self.Z, self.Z[self.near])

    @cached_property
    def near_distances(self) -> np.ndarray:
        """Those from the rows in ``near`` alone."""
        if len(self.near) == len(self.y):
            return self.distances
        return self.distances[self.near]

    @cached_property
    def by_column(self) -> np.ndarray:
        """``Z`` stored a column at a time, since a shallow tree reads only a few."""
        return np.asfortranarray(self.Z)

    @cached_property
    def ranked(self) -> tuple[np.ndarray, np.ndarray]:
        """The columns as the tree grower takes them."""
        return rank_columns(self.Z)

    def out_of_fold(self, predict: Callable[[np.ndarray, np.ndarray], np.ndarray]) -> np.ndarray:
        """(candidate, row), from ``predict(training weights, held-out rows)``, which gives (row, candidate)."""
        scores = np.concatenate([predict(weight, rows) for weight, rows in self.folds])
        held_out_rows = np.concatenate([rows for _, rows in self.folds])
        return scores[np.argsort(held_out_rows)].T


def _fit_bag(K: np.ndarray, y: np.ndarray, weight: np.ndarray, C: float, seed: int) -> tuple[np.ndarray, float]:
    """The mean coefficients and intercept of SVMs on balanced samples, which give their mean margin."""
    rng = np.random.default_rng(seed)
    draws_per_class = max(2, round(BAG_SHARE * weight.sum() / 2))
    event_weight = weight * y
    other_weight = weight * (1 - y)
    total_coef = np.zeros(len(y))
    total_intercept = 0.0
    for _ in range(BAGS):
        event_counts = rng.multinomial(draws_per_class, event_weight / event_weight.sum())
        other_counts = rng.multinomial(draws_per_class, other_weight / other_weight.sum())
        counts = event_counts + other_counts
        rows = np.flatnonzero(counts)
        coef, intercept = fit_kernel(among(K, rows), y[rows], counts[rows].astype(float), C)
        total_coef[rows] += coef
        total_intercept += intercept
    return total_coef / BAGS, total_intercept / BAGS


def _svms(p: Problem, gamma: float, Cs: tuple[float, ...], bagged: bool) -> Iterator[Candidate]:
    """A candidate for each C, all on one kernel."""
    y = p.y[p.near]
    K = rbf(p.near_distances, gamma)

    def fit(weight: np.ndarray, C: float) -> tuple[np.ndarray, float]:
        if bagged:
            return _fit_bag(K, y, weight[p.near], C, p.seed)
        return fit_kernel(K, y, weight[p.near], C)

    def predict(weight: np.ndarray, rows: np.ndarray) -> np.ndarray:
        coefs = np.empty((len(Cs), len(y)))
        intercepts = np.empty(len(Cs))
        for c, C in enumerate(Cs):
            coefs[c], intercepts[c] = fit(weight, C)
        return in_blocks(lambda some: rbf(p.distances[some], gamma) @ coefs.T + intercepts, rows, FEW_ROWS)

    def finish(C: float) -> Kernel:
        coef, intercept = fit(p.weight, C)
        return as_layer(p.Z[p.near], coef, intercept, gamma)

    for C, scores in zip(Cs, p.out_of_fold(predict)):
        yield Candidate({"C": C, "gamma": gamma}, scores, partial(finish, C))


def svm(p: Problem) -> Iterator[Candidate]:
    """RBF support vector machines, over a grid of C and gamma."""
    for gamma in SVM_GAMMAS:
        yield from _svms(p, gamma / total_variance(p.Z), SVM_CS, bagged=False)


def bagged_svm(p: Problem) -> Iterator[Candidate]:
    """A bag of SVMs at the settings of the single SVM, which must be tuned first."""
    settings = p.tuned["SVM"]
    return _svms(p, settings["gamma"], (settings["C"],), bagged=True)


def knn(p: Problem) -> Iterator[Candidate]:
    """The k nearest neighbours, with k held to a third of the rows."""
    largest_k = max(3, len(p.near) // 3)
    ks = np.unique(np.minimum(NEIGHBOURS, largest_k))
    y = p.y[p.near]

    def predict(weight: np.ndarray, rows: np.ndarray) -> np.ndarray:
        weight = weight[p.near]
        training = np.flatnonzero(weight)

        def votes(some: np.ndarray) -> np.ndarray:
            return neighbour_votes(p.distances[some].take(training, axis=1), y[training], weight[training], ks)

        return in_blocks(votes, rows, FEW_ROWS)

    def finish(k: int) -> Neighbours:
        return Neighbours(p.Z[p.near], y, p.weight[p.near], k)

    for k, scores in zip(ks.tolist(), p.out_of_fold(predict)):
        yield Candidate({"k": k}, scores, partial(finish, k))


def forest(p: Problem) -> Iterator[Candidate]:
    """Random forests, over the least size of a leaf."""

    def fit(weight: np.ndarray, leaf: int) -> Trees:
        trees, _ = grow_forest(p.ranked, p.y, weight, FOREST_TREES, p.seed, min_leaf=leaf)
        return trees

    def predict(weight: np.ndarray, rows: np.ndarray) -> np.ndarray:
        forests = [fit(weight, leaf) for leaf in FOREST_LEAVES]
        return np.hstack([trees(p.Z[rows]) for trees in forests])

    for leaf, scores in zip(FOREST_LEAVES, p.out_of_fold(predict)):
        yield Candidate({"leaf": leaf}, scores, partial(fit, p.weight, leaf))


def _tree(p: Problem, target: np.ndarray, weight: np.ndarray, depth: int, leaf: float) -> np.ndarray:
    """The nodes of one regression tree that sees every row and column."""
    bins, limits = p.ranked
    nodes, _, _ = grow(
        bins,
        limits,
        target,
        weight,
        n_trees=1,
        bootstrap=False,
        max_features=p.Z.shape[1],
        max_depth=depth,
        min_leaf=leaf,
        seed=p.seed,
    )
    return nodes


def _leaves(nodes: np.ndarray, Z: np.ndarray) -> np.ndarray:
    """The value of the leaf that each row reaches in one tree."""
    roots = np.zeros(1, np.int64)
    return descend(nodes, roots, Z)


def adaboost_rounds(p: Problem, weight: np.ndarray) -> Iterator[Round]:
    """Discrete AdaBoost on stumps: each round's tree, and the running score of every row."""
    score = np.zeros(len(p.y))
    sign = 2.0 * p.y - 1
    while True:
        focus = weight * np.exp(-sign * score / 2)
        focus /= focus.sum()
        nodes = _tree(p, p.y.astype(float), focus, depth=1, leaf=1e-12)
        nodes[:, VALUE] = np.where(nodes[:, VALUE] > 0.5, 1, -1)
        votes = _leaves(nodes, p.by_column)

        error_rate = np.clip(focus @ (votes != sign), 1e-3, 0.5)
        vote_weight = ADABOOST_RATE * -logit(error_rate)
        nodes[:, VALUE] *= vote_weight
        score = score + vote_weight * votes
        yield Round(nodes, score)


def boosting_rounds(p: Problem, weight: np.ndarray, depth: int) -> Iterator[Round]:
    """Histogram gradient boosting of the log loss by Newton steps, from even odds."""
    score = np.zeros(len(p.y))
    leaf = min(BOOSTING_LEAF, weight.sum() / 10) / 4  # a patient's curvature is at most a quarter
    while True:
        risk = np.clip(expit(score), 1e-4, 1 - 1e-4)
        curvature = risk * (1 - risk)
        newton_step = (p.y - risk) / curvature
        nodes = _tree(p, newton_step, weight * curvature, depth, leaf)
        nodes[:, VALUE] *= BOOSTING_RATE
        score = score + _leaves(nodes, p.by_column)
        yield Round(nodes, score)


def _joined(trees: list[np.ndarray]) -> Trees:
    """Separate trees as one table of nodes, their links shifted to where each tree now starts."""
    sizes = np.array([len(nodes) for nodes in trees])
    roots = sizes.cumsum() - sizes
    for nodes, root in zip(trees, roots):
        nodes[:, LEFT] += root
    return Trees(np.concatenate(trees), roots)


def _staged(p: Problem, rounds: Callable[..., Iterator[Round]], **settings: float) -> Iterator[Candidate]:
    """One run of boosting scores every number of rounds."""

    def predict(weight: np.ndarray, rows: np.ndarray) -> np.ndarray:
        run = islice(rounds(p, weight, **settings), max(STAGES))
        scores = []
        for count, latest in enumerate(run, start=1):
            if count in STAGES:
                scores.append(latest.score[rows])
        return np.transpose(scores)

    def finish(stage: int) -> Layer:
        run = islice(rounds(p, p.weight, **settings), stage)
        return _joined([each.nodes for each in run])

    for stage, scores in zip(STAGES, p.out_of_fold(predict)):
        yield Candidate({**settings, "rounds": stage}, scores, partial(finish, stage))


def adaboost(p: Problem) -> Iterator[Candidate]:
    """AdaBoost, over the number of rounds."""
    return _staged(p, adaboost_rounds)


def boosting(p: Problem) -> Iterator[Candidate]:
    """Gradient boosting, over the depth of its trees and the number of rounds."""
    for depth in BOOSTING_DEPTHS:
        yield from _staged(p, boosting_rounds, depth=depth)


LEARNERS = {
    "SVM": svm,
    "Bagged SVM": bagged_svm,
    "KNN": knn,
    "AdaBoost": adaboost,
    "Random forest": forest,
    "Gradient boosting": boosting,
}
