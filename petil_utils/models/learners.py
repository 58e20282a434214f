"""The six base models of the meta-classifier.

A fold is a vector of row weights that is zero on its held-out rows, and an oversampled patient is a row of
greater weight. So copies cannot straddle a fold, and all folds share one set of distances and ranks.
Each learner yields its candidates: settings, out-of-fold scores, and a way to fit on all rows.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np
from scipy.special import expit, logit

from .folds import subsample
from .forest import grow_forest
from .kernels.trees import LEFT, VALUE, descend, grow, rank_columns
from .layers import Kernel, Layer, Neighbours, Trees, neighbour_votes, rbf, squared_distances
from .svm import as_layer, fit_kernel

SVM_CS, SVM_GAMMAS = (0.25, 1.0, 4.0), (0.03, 0.125, 0.5)  # gamma is divided by the total variance
BAGS, BAG_SHARE = 10, 0.3
NEIGHBOURS = (15, 45, 135)
STAGES, ADABOOST_RATE, BOOSTING_RATE, BOOSTING_DEPTHS, BOOSTING_LEAF = (25, 50, 100), 0.5, 0.1, (1, 3), 20
FOREST_TREES, FOREST_LEAVES = 100, (5, 20)


class Candidate(NamedTuple):
    settings: dict[str, Any]
    scores: np.ndarray
    finish: Callable[[], Layer]


@dataclass
class Problem:
    Z: np.ndarray
    y: np.ndarray
    folds: list[tuple[np.ndarray, np.ndarray]]  # training weights, held-out rows
    weight: np.ndarray  # for the final fit
    kernel_rows: int
    seed: int
    tuned: dict[str, dict[str, float]] = field(default_factory=dict)

    @cached_property
    def near(self) -> np.ndarray:
        """The rows that the SVMs and the neighbour search learn from."""
        return subsample(self.y, self.kernel_rows, self.seed)

    @cached_property
    def distances(self) -> np.ndarray:
        return squared_distances(self.Z, self.Z[self.near])

    @cached_property
    def ranked(self) -> tuple[np.ndarray, np.ndarray]:
        return rank_columns(self.Z)

    def out_of_fold(self, predict: Callable[[np.ndarray, np.ndarray], np.ndarray]) -> np.ndarray:
        """(candidate, row), from ``predict(training weights, held-out rows)``, which gives (row, candidate)."""
        scores = np.concatenate([predict(weight, rows) for weight, rows in self.folds])
        return scores[np.argsort(np.concatenate([rows for _, rows in self.folds]))].T


def _svms(p: Problem, gamma: float, Cs: tuple[float, ...], bagged: bool) -> Iterator[Candidate]:
    K_all, y = rbf(p.distances, gamma), p.y[p.near]
    K = K_all if len(p.near) == len(p.y) else K_all[p.near]

    def fit(weight: np.ndarray, C: float) -> np.ndarray:
        """Coefficients, then the intercept. The mean margin of a bag of SVMs is itself one such sum."""
        weight = weight[p.near]
        if not bagged:
            return np.r_[fit_kernel(K, y, weight, C)]
        rng, total = np.random.default_rng(p.seed), np.zeros(len(y) + 1)
        draws = max(2, round(BAG_SHARE * weight.sum() / 2))
        for _ in range(BAGS):
            counts = np.sum([rng.multinomial(draws, w / w.sum()) for w in (weight * y, weight * (1 - y))], axis=0)
            rows = np.flatnonzero(counts)
            total[np.r_[rows, -1]] += np.r_[
                fit_kernel(K.take(rows[:, None] * len(K) + rows), y[rows], counts[rows] * 1.0, C)
            ]
        return total / BAGS

    def predict(weight: np.ndarray, rows: np.ndarray) -> np.ndarray:
        fits = np.transpose([fit(weight, C) for C in Cs])
        return K_all[rows] @ fits[:-1] + fits[-1]

    def finish(C: float) -> Kernel:
        fitted = fit(p.weight, C)
        return as_layer(p.Z[p.near], fitted[:-1], fitted[-1], gamma)

    for C, scores in zip(Cs, p.out_of_fold(predict)):
        yield Candidate({"C": C, "gamma": gamma}, scores, partial(finish, C))


def svm(p: Problem) -> Iterator[Candidate]:
    for gamma in SVM_GAMMAS:
        yield from _svms(p, gamma / (p.Z.var(axis=0).sum() or 1), SVM_CS, bagged=False)


def bagged_svm(p: Problem) -> Iterator[Candidate]:
    return _svms(p, p.tuned["SVM"]["gamma"], (p.tuned["SVM"]["C"],), bagged=True)


def knn(p: Problem) -> Iterator[Candidate]:
    ks = np.unique(np.minimum(NEIGHBOURS, max(3, len(p.near) // 3)))

    def predict(weight: np.ndarray, rows: np.ndarray) -> np.ndarray:
        known = weight[p.near] > 0
        return neighbour_votes(p.distances[rows][:, known], p.y[p.near][known], weight[p.near][known], ks)

    for k, scores in zip(ks.tolist(), p.out_of_fold(predict)):
        yield Candidate({"k": k}, scores, partial(Neighbours, p.Z[p.near], p.y[p.near], p.weight[p.near], k))


def forest(p: Problem) -> Iterator[Candidate]:
    def fit(weight: np.ndarray, leaf: int) -> Trees:
        return grow_forest(p.ranked, p.y, weight, FOREST_TREES, p.seed, leaf)[0]

    scores = p.out_of_fold(lambda weight, rows: np.hstack([fit(weight, leaf)(p.Z[rows]) for leaf in FOREST_LEAVES]))
    for leaf, each in zip(FOREST_LEAVES, scores):
        yield Candidate({"leaf": leaf}, each, partial(fit, p.weight, leaf))


def _tree(p: Problem, target: np.ndarray, weight: np.ndarray, depth: int, leaf: float) -> np.ndarray:
    return grow(*p.ranked, target, weight, 1, False, p.Z.shape[1], depth, leaf, p.seed)[0]


def _leaves(nodes: np.ndarray, Z: np.ndarray) -> np.ndarray:
    return descend(nodes, np.zeros(1, np.int64), Z)


def adaboost_rounds(p: Problem, weight: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Discrete AdaBoost on stumps: each round's tree, and the running score of every row."""
    score, sign = np.zeros(len(p.y)), 2.0 * p.y - 1
    while True:
        focus = weight * np.exp(-sign * score / 2)
        focus /= focus.sum()
        nodes = _tree(p, p.y * 1.0, focus, 1, 1e-12)
        nodes[:, VALUE] = np.where(nodes[:, VALUE] > 0.5, 1, -1)
        votes = _leaves(nodes, p.Z)
        say = ADABOOST_RATE * -logit(np.clip(focus @ (votes != sign), 1e-3, 0.5))
        nodes[:, VALUE] *= say
        score = score + say * votes
        yield nodes, score


def boosting_rounds(p: Problem, weight: np.ndarray, depth: int) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Histogram gradient boosting of the log loss by Newton steps, from even odds."""
    score = np.zeros(len(p.y))
    leaf = min(BOOSTING_LEAF, weight.sum() / 10) / 4  # a patient's curvature is at most a quarter
    while True:
        risk = np.clip(expit(score), 1e-4, 1 - 1e-4)
        curvature = risk * (1 - risk)
        nodes = _tree(p, (p.y - risk) / curvature, weight * curvature, depth, leaf)
        nodes[:, VALUE] *= BOOSTING_RATE
        score = score + _leaves(nodes, p.Z)
        yield nodes, score


def _staged(p: Problem, rounds: Callable[..., Iterator[Any]], **settings: float) -> Iterator[Candidate]:
    """One run of boosting scores every number of rounds."""

    def predict(weight: np.ndarray, rows: np.ndarray) -> np.ndarray:
        run = zip(range(1, max(STAGES) + 1), rounds(p, weight, **settings))
        return np.transpose([score[rows] for count, (_, score) in run if count in STAGES])

    def finish(stage: int) -> Layer:
        trees = [nodes for _, (nodes, _) in zip(range(stage), rounds(p, p.weight, **settings))]
        roots = np.cumsum([0, *map(len, trees[:-1])])
        for nodes, root in zip(trees, roots):
            nodes[:, LEFT] += root
        return Trees(np.concatenate(trees), roots)

    for stage, scores in zip(STAGES, p.out_of_fold(predict)):
        yield Candidate({**settings, "rounds": stage}, scores, partial(finish, stage))


def adaboost(p: Problem) -> Iterator[Candidate]:
    return _staged(p, adaboost_rounds)


def boosting(p: Problem) -> Iterator[Candidate]:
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
