"""Risk of an event by each horizon: the meta-classifier and its comparators, one outer fold at a time."""

from __future__ import annotations

import warnings
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from ..models.comparators import RidgeLogistic
from ..models.layers import Beside, Chain, Imputation, Layer, Rising
from ..models.meta import MetaClassifier
from ..stats.association import codes
from ..stats.censoring import outcome_at, why_not_estimable
from ..stats.metrics import Truth
from ..study import derive_seed
from .recipes import Sample
from .resampling import Fold, complete

RELEVANCE = {"death": 0.003, "recurrence": 0.006}
Task = tuple[str, float]  # an endpoint and a horizon in years


def follow_up(sample: Sample, endpoint: str) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The rows that have this endpoint, with their time and status."""
    rows = np.flatnonzero(sample.y[endpoint].notna())
    status = sample.y[endpoint].to_numpy()[rows].astype(int)
    return (
        rows,
        sample.y[f"{endpoint}_years"].to_numpy()[rows],
        status if sample.protocol.competing_death else status % 2,
    )


def truth_at(sample: Sample, task: Task) -> tuple[np.ndarray, Truth]:
    """The rows whose outcome at the horizon is known, and that outcome with its weights."""
    rows, time, status = follow_up(sample, task[0])
    y, weight = outcome_at(time, status, task[1], sample.protocol.censoring == "weight")
    return rows[weight > 0], Truth.of(y, weight, sample.patients[rows])[weight > 0]


def outer_folds(sample: Sample, endpoint: str) -> list[Fold]:
    """Patients dealt to folds in order of status and time, which stratifies every horizon at once."""
    first = sample.y.groupby(sample.patients).first()
    order, k = (np.lexsort((first[f"{endpoint}_years"], first[endpoint])), min(sample.protocol.outer_folds, len(first)))
    hands = np.tile(np.arange(k), (len(order) // k + 1, 1))
    dealt = np.random.default_rng(derive_seed(sample.seed, "outer")).permuted(hands, axis=1).ravel()
    fold_of = dealt[np.argsort(order)][sample.patients]
    return [Fold(f"outer {f}", np.flatnonzero(fold_of != f), np.flatnonzero(fold_of == f)) for f in range(k)]


def obstacle(sample: Sample, task: Task, folds: list[Fold]) -> str | None:
    """Why a task cannot be estimated, if it cannot."""
    if reason := why_not_estimable(*follow_up(sample, task[0])[1:], task[1]):
        return reason
    truths = (truth_at(sample.take(fold.train), task)[1] for fold in folds)
    fewest = min(len(np.unique(truth.groups[truth.y == side])) for truth in truths for side in (0, 1))
    return "too few patients on one side of the outcome in a training fold" if fewest < 4 else None


@dataclass(repr=False)
class HorizonFit:
    """What one outer fold gives. Outputs hold a risk and a call for each task in turn."""

    fold: Fold
    outputs: dict[str, np.ndarray]
    choices: dict[Task, dict[str, object]]
    models: dict[str, Layer]  # with the imputation, kept for the final fit only
    imputation: Imputation | None


def fit_horizons(shared: tuple[Sample, list[Task], list[str]], fold: Fold) -> HorizonFit:
    sample, tasks, baselines = shared
    completed, imputation = complete(sample, fold)
    train, p = replace(sample, X=completed).take(fold.train), sample.protocol
    values, cox, choices = codes(completed), [], {}
    layers: dict[str, list[Layer]] = {}
    for endpoint in dict.fromkeys(name for name, _ in tasks):
        horizons, by_horizon = [years for name, years in tasks if name == endpoint], []
        for years in horizons:
            rows, truth = truth_at(train, (endpoint, years))
            known, y, seed = (
                train.take(rows),
                truth.y.astype(int),
                derive_seed(sample.seed, fold.name, endpoint, years),
            )
            meta = MetaClassifier(p.inner_folds, RELEVANCE[endpoint], p.redundancy, p.rank_by, p.kernel_rows, seed)
            plain = {"logistic": RidgeLogistic()} | {
                f"only {n}": RidgeLogistic(completed.columns.get_loc(n)) for n in baselines
            }
            plain |= {} if baselines else {"single": RidgeLogistic("best")}
            fitted = {"meta": meta.fit(known.X, y, truth.weight, known.groups)}
            by_horizon.append(fitted | {name: model.fit(known.X, y, truth.weight) for name, model in plain.items()})
            choices[endpoint, years] = {"predictors": len(meta.selected_), **meta.triplet_}
        for name in by_horizon[0]:
            layers.setdefault(name, []).append(Chain([Beside([each[name].model_ for each in by_horizon]), Rising()]))
        if len(fold.test):
            rows, time, status = follow_up(train, endpoint)
            Z, penalty = plain["logistic"].design_(values), plain["logistic"].penalty_
            risk = cox_risk(Z[fold.train][rows], time, status, penalty, Z, horizons)
            risk, average = risk[fold.test], risk[fold.train].mean(axis=0)
            cox.append(np.stack([risk, risk > average], axis=2).reshape(len(risk), -1))
    models: dict[str, Layer] = {name: Beside(parts) for name, parts in layers.items()}
    if not len(fold.test):
        return HorizonFit(fold, {}, choices, models, imputation)
    outputs = {name: model(values[fold.test]).round(12) for name, model in models.items()}
    outputs = {"meta": outputs["meta"], "cox": np.hstack(cox).round(12)} | outputs
    return HorizonFit(fold, outputs, choices, {}, None)


def cox_risk(
    Z: np.ndarray, time: np.ndarray, status: np.ndarray, penalty: float, new: np.ndarray, horizons: list[float]
) -> np.ndarray:
    """(row, horizon) cumulative incidence from one ridge Cox model per cause.

    Follow-up is cut at the last horizon and grouped into about 100 steps, which lifelines fits far faster.
    """
    from lifelines import CoxPHFitter

    grid = np.union1d(np.linspace(0, horizons[-1], 101)[1:], horizons)
    step, varies = np.minimum(np.searchsorted(grid, time), len(grid) - 1), np.ptp(Z, axis=0) > 0
    hazards = np.zeros((2, len(new), len(grid)))
    for cause in (1, 2):
        event, beta = (status == cause) & (time <= grid[-1]), np.zeros(Z.shape[1])
        if event.sum() >= 5 and varies.any():
            frame = pd.DataFrame(Z[:, varies]).add_prefix("x").assign(step=step + 1, event=event)
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")  # of rare levels, which the penalty takes care of
                ridge = max(penalty, 1.0) / len(Z) / Z[:, varies].var(axis=0)  # lifelines standardises
                beta[varies] = CoxPHFitter(penalizer=ridge).fit(frame, "step", "event", batch_mode=True).params_
        # Efron's baseline, to match lifelines' coefficients: tied events leave the risk set one by one.
        relative, tied = np.exp(Z @ beta), np.sort(step[event])
        at_risk, leaving = (
            np.bincount(step, relative, len(grid))[::-1].cumsum()[::-1],
            np.bincount(step, relative * event),
        )
        gone = (np.arange(len(tied)) - np.searchsorted(tied, tied)) / np.bincount(step, event)[tied]
        baseline = np.bincount(tied, 1 / (at_risk[tied] - gone * leaving[tied]), len(grid))
        hazards[cause - 1] = np.outer(np.exp(new @ beta), baseline)
    total = hazards.sum(axis=0)
    leaving = -np.diff(np.exp(-total.cumsum(axis=1)), prepend=1.0)
    return (leaving * hazards[0] / np.maximum(total, 1e-300)).cumsum(axis=1)[:, np.searchsorted(grid, horizons)]
