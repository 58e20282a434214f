"""The meta-classifier: a vote of the best base model, mixture of experts and stack."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from itertools import combinations, product
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.cluster.hierarchy import cut_tree, linkage
from scipy.spatial.distance import pdist
from scipy.special import logit

from ..stats.association import codes, discretise, normalised_mutual_information, with_last_column
from ..stats.coded import Table
from ..stats.logistic import fit_logistic, fit_rising_sigmoid, with_intercept
from ..stats.metrics import auc
from .base import RiskClassifier, as_coded, binary_target, draw_seed, row_weights
from .design import fit_design
from .folds import stratified_folds, subsample
from .layers import Above, Beside, Chain, Layer, Linear, Sigmoid, linear, rbf, squared_distances
from .learners import LEARNERS, Candidate, Problem
from .svm import as_layer, fit_kernel

NEAR_DUPLICATE = 0.7  # normalised mutual information
PUBLISHED_CLUSTERS = 60 / 73  # clusters per predictor
MIXTURE_SIZES = (3, 5)
STACK_COMPONENTS = (1, 3)
STACK_HEADS = ("Logistic", "SVM")
STACK_ROWS = 1_000
STACK_C = 0.1
STACK_GAMMA = 0.1


def filter_predictors(X: Table, y: np.ndarray, weight: np.ndarray, redundancy: str, relevance: float) -> np.ndarray:
    """The most relevant column of each cluster, unless it is irrelevant. The best is always kept."""
    information = normalised_mutual_information(np.column_stack([discretise(X), y]), weight)
    with_outcome = with_last_column(information)
    between_predictors = information[:-1, :-1]
    cluster = _clusters(between_predictors, redundancy)

    best_of_cluster = pd.Series(with_outcome.round(12)).groupby(cluster).idxmax()
    best = np.sort(best_of_cluster.to_numpy())
    least_needed = min(relevance, with_outcome[best].max())
    return best[with_outcome[best] >= least_needed]


def _clusters(information: np.ndarray, redundancy: str) -> np.ndarray:
    """Each predictor's cluster under complete linkage, from the information that each pair shares."""
    count = len(information)
    if count == 1:
        return np.zeros(1, int)
    if redundancy == "published":
        tree = linkage(pdist(information), "complete")
        cluster_count = round(PUBLISHED_CLUSTERS * count)
    else:
        dissimilarity = 1 - information[np.triu_indices(count, 1)]
        tree = linkage(dissimilarity, "complete")
        merge_heights = tree[:, 2]
        cluster_count = 1 + int(np.sum(merge_heights > 1 - NEAR_DUPLICATE))
    return cut_tree(tree, cluster_count).ravel()


def oversample(y: np.ndarray, weight: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Weights after random copies of the lighter class have brought it level with the other."""
    class_totals = np.bincount(y, weights=weight, minlength=2)
    lighter_rows = np.flatnonzero((y == class_totals.argmin()) & (weight > 0))
    shortfall = class_totals.max() - class_totals.min()
    copies = rng.choice(lighter_rows, round(shortfall / weight[lighter_rows].mean()))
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
    cv : int or splitter, default 5
        The inner folds.
    relevance : float, default 0.003
        The least normalised mutual information with the outcome.
    redundancy : {'similar', 'published'}, default 'similar'
        'similar' merges near-duplicates only; 'published' forms 60 clusters per 73 predictors.
    rank_by : {'auc', 'f1'}, default 'auc'
        The out-of-fold measure by which every choice is made.
    kernel_rows : int, default 3500
        The most rows that the SVMs and the neighbour search learn from.
    random_state : int, RandomState or None, default None
        Seeds the folds, the oversampling and the base models.

    Attributes
    ----------
    selected_ : list
        The predictors that passed the filters.
    settings_ : dict
        Each base model's tuned settings.
    triplet_ : dict
        The names of the chosen base model, mixture and stack.

    References
    ----------
    Hasnain and colleagues (2019). PLoS ONE. doi:10.1371/journal.pone.0210976

    Examples
    --------
    >>> dose = np.arange(40.0).reshape(-1, 1)
    >>> responded = np.arange(40) >= 20
    >>> model = MetaClassifier(cv=2, random_state=0).fit(dose, responded)
    >>> model.predict([[5], [35]]).tolist()
    [False, True]
    >>> list(model.triplet_)
    ['base', 'mixture', 'stack']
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
        """Filter the predictors, tune the base models and choose the three that vote.

        Rows with the same value of ``groups`` stay in the same inner fold.
        """
        if self.rank_by not in ("auc", "f1") or self.redundancy not in ("similar", "published"):
            raise ValueError("rank_by must be 'auc' or 'f1', and redundancy 'similar' or 'published'.")
        X = as_coded(self, X, reset=True)
        y = binary_target(self, X, y)
        seed = draw_seed(self.random_state)
        weight = row_weights(sample_weight, y)

        used = np.flatnonzero(weight)
        X = X.take(used)
        y = y[used]
        weight = weight[used] / weight[used].mean()
        if np.bincount(y, minlength=2).min() < 2:
            raise ValueError("MetaClassifier needs at least two samples of each class.")
        if groups is not None:
            groups = np.asarray(groups)[used]

        kept = filter_predictors(X, y, weight, self.redundancy, self.relevance)
        design = fit_design(X.take(kept, axis=1), "robust")
        design.source = kept[design.source]  # so that it reads from the whole table
        problem = self._oversampled_problem(design(codes(X)), y, weight, groups, seed)

        judge = _Judge(y, weight, self.rank_by)
        bases, held_out = _tune_bases(problem, judge)
        single = _best_team(held_out, (1,), judge)
        mixture = _best_team(held_out, MIXTURE_SIZES, judge)
        stacking = Problem(held_out, y, problem.folds, problem.weight, STACK_ROWS, seed)
        stack = judge.best_of(_stacks(stacking))

        mean_score = (held_out @ (single + mixture) + stack.scores) / 3
        risk = _risk_layer(single, mixture, stack.layer, judge.to_log_odds(mean_score))
        call = _call_layer(single, mixture, stack.layer)
        self.model_ = Chain([design, Beside(bases), Beside([risk, call])])

        names = np.array(list(LEARNERS))
        self.selected_ = X.columns[kept].tolist()
        self.settings_ = problem.tuned
        self.triplet_ = {
            "base": names[single > 0].item(),
            "mixture": " + ".join(names[mixture > 0]),
            "stack": f"{stack.settings['head']} on {stack.settings['components']} of 6 components",
        }
        return self

    def _oversampled_problem(
        self, Z: np.ndarray, y: np.ndarray, weight: np.ndarray, groups: np.ndarray | None, seed: int
    ) -> Problem:
        """The inner folds, each oversampled within its own training rows."""
        rng = np.random.default_rng(seed)
        folds = []
        for train, holdout in stratified_folds(self.cv, y, groups, seed):
            training_weight = weight * np.bincount(train, minlength=len(y))
            folds.append((oversample(y, training_weight, rng), holdout))
        final_weight = oversample(y, weight, rng)
        return Problem(Z, y, folds, final_weight, self.kernel_rows, seed)


class _Winner(NamedTuple):
    """The best candidate, fitted on all rows. Its scores are log odds above those of the prevalence."""

    settings: dict[str, Any]
    scores: np.ndarray  # out of fold
    layer: Layer


@dataclass
class _Judge:
    """Calibrates and ranks out-of-fold scores, on the patients as they were before oversampling."""

    y: np.ndarray
    weight: np.ndarray
    rank_by: str

    def to_log_odds(self, scores: np.ndarray) -> Linear:
        """The layer that turns such scores into calibrated log odds."""
        slope, intercept = fit_rising_sigmoid(scores, self.y, self.weight)
        return linear(slope, intercept)

    def centred(self, scores: np.ndarray) -> tuple[Linear, np.ndarray]:
        """The layer that calibrates such scores and puts zero at the prevalence, and the scores through it."""
        layer = self.to_log_odds(scores)
        prevalence = np.average(self.y, weights=self.weight)
        layer.bias -= logit(prevalence)
        return layer, layer(scores[:, None]).ravel()

    def merit(self, scores: np.ndarray, called: np.ndarray | None = None) -> float:
        """The AUC of the scores or the F1 of the calls, rounded so that floating-point error breaks no tie."""
        if self.rank_by == "auc":
            return round(auc(self.y, scores.round(9), self.weight), 9)
        if called is None:
            _, centred_scores = self.centred(scores)
            called = centred_scores > 0
        true_positives = self.weight @ (called * self.y)
        calls_and_events = self.weight @ (called + self.y)
        return round(2 * true_positives / calls_and_events, 9)

    def best_of(self, candidates: Iterator[Candidate]) -> _Winner:
        """The first candidate of highest merit."""
        best = max(candidates, key=lambda candidate: self.merit(candidate.scores))
        centring, scores = self.centred(best.scores)
        return _Winner(best.settings, scores, Chain([best.finish(), centring]))


def _tune_bases(problem: Problem, judge: _Judge) -> tuple[list[Layer], np.ndarray]:
    """Each base model at its best settings, and their (row, base model) out-of-fold scores."""
    layers = []
    held_out = np.empty((len(problem.y), len(LEARNERS)))
    for j, (name, learner) in enumerate(LEARNERS.items()):
        winner = judge.best_of(learner(problem))
        problem.tuned[name] = winner.settings
        held_out[:, j] = winner.scores
        layers.append(winner.layer)
    return layers, held_out


def _best_team(held_out: np.ndarray, sizes: tuple[int, ...], judge: _Judge) -> np.ndarray:
    """Each base model's share in the best team of one of these sizes: equal for members, zero for the rest.

    A team scores by its mean and calls by its majority, so a single model is a team of one.
    """
    base_models = range(held_out.shape[1])
    votes = np.where(held_out > 0, 1, -1)
    teams = []
    for size in sizes:
        for members in combinations(base_models, size):
            teams.append(np.isin(base_models, members) / size)

    def merit(shares: np.ndarray) -> float:
        return judge.merit(held_out @ shares, called=votes @ shares > 0)

    return max(teams, key=merit)


def _mean_of_three() -> Linear:
    return linear(np.full(3, 1 / 3))


def _risk_layer(single: np.ndarray, mixture: np.ndarray, stack: Layer, to_log_odds: Linear) -> Layer:
    """From the base models' scores to the calibrated mean of the three chosen models."""
    scores = Beside([linear(single), linear(mixture), stack])
    return Chain([scores, _mean_of_three(), to_log_odds, Sigmoid()])


def _call_layer(single: np.ndarray, mixture: np.ndarray, stack: Layer) -> Layer:
    """From the base models' scores to the majority vote of the three chosen models."""
    mixture_majority = Chain([Above(), linear(mixture, -0.5)])  # above zero when most members are
    voters = Beside([linear(single), mixture_majority, stack])
    return Chain([voters, Above(), _mean_of_three(), Above(0.5)])


def _principal_components(Z: np.ndarray, weight: np.ndarray, count: int) -> Linear:
    """The layer that gives the ``count`` largest components, scaled so that the largest has variance one."""
    centre = np.average(Z, axis=0, weights=weight)
    variances, axes = np.linalg.eigh(np.cov(Z.T, aweights=weight))  # in ascending order
    largest_variance = max(variances[-1], 1e-12)
    axes = axes[:, -count:] / np.sqrt(largest_variance)
    return Linear(axes, -centre @ axes)


def _fit_stack(p: Problem, weight: np.ndarray, components: int, head: str) -> Layer:
    """Principal components of the base models' scores, then logistic regression or an SVM."""
    reduce = _principal_components(p.Z, weight, components)
    if head == "Logistic":
        coef = fit_logistic(with_intercept(reduce(p.Z)), p.y, weight, 1.0).coef
        return Chain([reduce, linear(coef[1:], bias=coef[0])])

    rows = np.flatnonzero(weight)
    rows = rows[subsample(p.y[rows], p.kernel_rows, p.seed)]
    Z = reduce(p.Z[rows])
    K = rbf(squared_distances(Z, Z), STACK_GAMMA)
    coef, intercept = fit_kernel(K, p.y[rows], weight[rows], STACK_C)
    return Chain([reduce, as_layer(Z, coef, intercept, STACK_GAMMA)])


def _stacks(p: Problem) -> Iterator[Candidate]:
    """A candidate for each number of components and each head."""
    options = list(product(STACK_COMPONENTS, STACK_HEADS))

    def predict(weight: np.ndarray, rows: np.ndarray) -> np.ndarray:
        stacks = [_fit_stack(p, weight, components, head) for components, head in options]
        return np.hstack([stack(p.Z[rows]) for stack in stacks])

    for (components, head), scores in zip(options, p.out_of_fold(predict)):
        finish = partial(_fit_stack, p, p.weight, components, head)
        yield Candidate({"components": components, "head": head}, scores, finish)
