"""The meta-classifier: a vote of the best base model, mixture of experts and stack."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from itertools import combinations, product
from typing import Any

import numpy as np
import pandas as pd
from scipy.cluster.hierarchy import cut_tree, linkage
from scipy.spatial.distance import pdist
from scipy.special import logit

from ..stats.association import codes, discretise, normalised_mutual_information
from ..stats.logistic import fit_logistic, fit_rising_sigmoid, with_intercept
from ..stats.metrics import auc
from .base import RiskClassifier, as_frame, binary_target, draw_seed, row_weights
from .design import fit_design
from .folds import stratified_folds, subsample
from .layers import Above, Beside, Chain, Layer, Linear, Sigmoid, linear, rbf, squared_distances
from .learners import LEARNERS, Candidate, Problem
from .svm import as_layer, fit_kernel

NEAR_DUPLICATE, PUBLISHED_CLUSTERS, STACK_COMPONENTS, STACK_ROWS = 0.7, 60 / 73, (1, 3), 1_000


def filter_predictors(
    X: pd.DataFrame, y: np.ndarray, weight: np.ndarray, redundancy: str, relevance: float
) -> np.ndarray:
    """The most relevant column of each cluster, unless it is irrelevant. The best is always kept."""
    information = normalised_mutual_information(np.column_stack([discretise(X), y]), weight)
    between, target, cluster = information[:-1, :-1], information[-1, :-1], np.zeros(1, int)
    if len(target) > 1 and redundancy == "published":
        cluster = cut_tree(linkage(pdist(between), "complete"), round(PUBLISHED_CLUSTERS * len(target)))[:, 0]
    elif len(target) > 1:
        tree = linkage(1 - between[np.triu_indices(len(target), 1)], "complete")
        cluster = cut_tree(tree, 1 + int(np.sum(tree[:, 2] > 1 - NEAR_DUPLICATE)))[:, 0]
    best = np.sort(pd.Series(target.round(12)).groupby(cluster).idxmax().to_numpy())
    return best[target[best] >= min(relevance, target[best].max())]


def oversample(y: np.ndarray, weight: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Weights after random copies of the lighter class have brought it level with the other."""
    totals = np.bincount(y, weight, 2)
    rows = np.flatnonzero((y == totals.argmin()) & (weight > 0))
    copies = rng.choice(rows, round(np.ptp(totals) / weight[rows].mean()))
    return weight * (1 + np.bincount(copies, minlength=len(y)))


class MetaClassifier(RiskClassifier):
    """The ensemble of Hasnain and colleagues (PLoS ONE 2019), with every choice made on inner folds.

    Predictors are filtered for redundancy and relevance, and six base models are tuned on oversampled
    rows. Their out-of-fold scores, calibrated and centred on the prevalence, are all that the mixtures
    (hard votes of three or five) and the stacks (principal components, then logistic regression or an SVM)
    need. ``predict`` is the vote of the best of each kind; ``predict_proba`` is their calibrated mean score.
    Rows of zero ``sample_weight`` are ignored. Impute first.

    Parameters
    ----------
    cv : inner folds.
    relevance : the least normalised mutual information with the outcome.
    redundancy : 'similar' merges near-duplicates only; 'published' forms 60 clusters per 73 predictors.
    rank_by : 'auc' or 'f1'.
    kernel_rows : the most rows that the SVMs and the neighbour search learn from.

    Attributes
    ----------
    selected_ : the predictors that passed the filters.
    settings_ : each base model's tuned settings.
    triplet_ : the names of the chosen base model, mixture and stack.
    """

    def __init__(
        self,
        cv: Any = 5,
        relevance: float = 0.003,
        redundancy: str = "similar",
        rank_by: str = "auc",
        kernel_rows: int = 3_500,
        random_state: Any = None,
    ) -> None:
        self.cv = cv
        self.relevance = relevance
        self.redundancy = redundancy
        self.rank_by = rank_by
        self.kernel_rows = kernel_rows
        self.random_state = random_state

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: np.ndarray | None = None) -> MetaClassifier:
        X = as_frame(self, X, reset=True)
        y, seed = binary_target(self, X, y), draw_seed(self.random_state)
        weight = row_weights(sample_weight, y)
        used = np.flatnonzero(weight)
        X, y, weight = X.iloc[used], y[used], weight[used] / weight[used].mean()
        if np.bincount(y, minlength=2).min() < 2:
            raise ValueError("MetaClassifier needs at least two samples of each class.")
        kept = filter_predictors(X, y, weight, self.redundancy, self.relevance)
        design, rng = fit_design(X.iloc[:, kept], "robust"), np.random.default_rng(seed)
        design.source = kept[design.source]
        folds = [
            (oversample(y, weight * np.bincount(train, minlength=len(y)), rng), holdout)
            for train, holdout in stratified_folds(
                self.cv, y, None if groups is None else np.asarray(groups)[used], seed
            )
        ]
        problem = Problem(design(codes(X)), y, folds, oversample(y, weight, rng), self.kernel_rows, seed)
        prior = logit(np.average(y, weights=weight))

        def calibrate(scores: np.ndarray, centre: float = prior) -> Linear:
            slope, intercept = fit_rising_sigmoid(scores, y, weight)
            return linear(slope, intercept - centre)

        def merit(scores: np.ndarray, called: np.ndarray | None = None) -> float:
            if self.rank_by == "auc":
                return round(auc(y, scores.round(9), weight), 9)
            called = calibrate(scores)(scores[:, None])[:, 0] > 0 if called is None else called
            return round(2 * weight @ (called * y) / (weight @ (called + y)), 9)

        def best_of(candidates: Iterator[Candidate]) -> tuple[dict[str, Any], np.ndarray, Layer]:
            best = max(candidates, key=lambda candidate: merit(candidate.scores))
            centred = calibrate(best.scores)
            return best.settings, centred(best.scores[:, None])[:, 0], Chain([best.finish(), centred])

        bases, held_out = [], np.empty((len(y), len(LEARNERS)))
        for j, (name, learner) in enumerate(LEARNERS.items()):
            problem.tuned[name], held_out[:, j], layer = best_of(learner(problem))
            bases.append(layer)

        # A single expert and a mixture are both means over base models; they vote by majority.
        names, votes = np.array(list(LEARNERS)), np.where(held_out > 0, 1, -1)
        single, mixture = (
            max(
                (np.isin(range(len(names)), team) / k for k in sizes for team in combinations(range(len(names)), k)),
                key=lambda share: merit(held_out @ share, votes @ share > 0),
            )
            for sizes in ((1,), (3, 5))
        )
        how, stacked, stack = best_of(_stacks(Problem(held_out, y, folds, problem.weight, STACK_ROWS, seed)))

        mean_of_three = linear(np.full(3, 1 / 3))
        to_log_odds = calibrate((held_out @ (single + mixture) + stacked) / 3, centre=0.0)
        risk = Chain([Beside([linear(single), linear(mixture), stack]), mean_of_three, to_log_odds, Sigmoid()])
        voters = Beside([linear(single), Chain([Above(), linear(mixture, -0.5)]), stack])
        self.model_ = Chain(
            [design, Beside(bases), Beside([risk, Chain([voters, Above(), mean_of_three, Above(0.5)])])]
        )
        self.selected_, self.settings_ = X.columns[kept].tolist(), problem.tuned
        self.triplet_ = {
            "base": str(names[single > 0][0]),
            "mixture": " + ".join(names[mixture > 0]),
            "stack": "{head} on {components} of 6 components".format(**how),
        }
        return self


def _stacks(p: Problem) -> Iterator[Candidate]:
    def fit(weight: np.ndarray, components: int, head: str) -> Layer:
        centre = np.average(p.Z, axis=0, weights=weight)
        variances, axes = np.linalg.eigh(np.cov(p.Z.T, aweights=weight))
        axes = axes[:, -components:] / np.sqrt(max(variances[-1], 1e-12))
        reduce = Linear(axes, -centre @ axes)
        if head == "Logistic":
            coef = fit_logistic(with_intercept(reduce(p.Z)), p.y, weight, 1.0).coef
            return Chain([reduce, linear(coef[1:], coef[0])])
        rows = np.flatnonzero(weight)
        rows = rows[subsample(p.y[rows], p.kernel_rows, p.seed)]
        Z, gamma = reduce(p.Z[rows]), 0.1
        return Chain(
            [reduce, as_layer(Z, *fit_kernel(rbf(squared_distances(Z, Z), gamma), p.y[rows], weight[rows], 0.1), gamma)]
        )

    options = list(product(STACK_COMPONENTS, ("Logistic", "SVM")))
    scores = p.out_of_fold(lambda weight, rows: np.hstack([fit(weight, *option)(p.Z[rows]) for option in options]))
    for (components, head), each in zip(options, scores):
        yield Candidate({"components": components, "head": head}, each, partial(fit, p.weight, components, head))
