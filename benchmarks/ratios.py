"""Each fast path beside its baseline, both on one core. Name some to run only those.

Where a baseline would take hours, a sample of its work is timed and the line says so.
"""

import os
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import KFold, cross_val_predict
from sklearn.svm import SVC
from threadpoolctl import threadpool_limits

from petil_utils.cohort.simulate import simulate_cystectomy
from petil_utils.models import CollinearityFilter, ForwardSelector, MetaClassifier, MidasImputer, SVMGridSearch
from petil_utils.models.design import Encoder
from petil_utils.models.midaspy import ADVICE, VARIABLE
from petil_utils.models.svm import log_grid
from petil_utils.protocol import Protocol
from petil_utils.stats.censoring import outcome_at
from petil_utils.validation import permutation
from petil_utils.validation.folds import repeated_folds
from petil_utils.validation.recipes import PUBLISHED_GRID
from petil_utils.validation.refit import refit
from petil_utils.validation.targets import Sample, Target
from petil_utils.work import Work

from . import baselines
from .cohorts import binary_cohort
from .permutations import binary_job


def timed(function: Callable[..., Any], *args: Any) -> tuple[float, Any]:
    start = time.perf_counter()
    result = function(*args)
    return time.perf_counter() - start, result


def report(what: str, ours: float, theirs: float, note: str = "") -> None:
    print(f"| {what} | {ours:.3g} s | {theirs:.4g} s | {theirs / ours:,.1f}x | {note} |", flush=True)


def svm() -> None:
    for n, seed in ((74, 101), (74, 102), (1_000, 103)):
        X, y = binary_cohort(n, 4, seed)
        Z, cv = Encoder().fit_transform(X), KFold(5, shuffle=True, random_state=1234)
        Cs, gammas = PUBLISHED_GRID if n < 100 else log_grid(Z)
        ours, search = timed(SVMGridSearch(Cs, gammas, cv).fit, Z, y)
        some = np.s_[4::25, 2::8] if n < 100 else np.s_[:, :]
        theirs, accuracy = timed(baselines.grid_search, Z, y, Cs[some[0]], gammas[some[1]], cv)
        equal, share = (
            np.isclose(search.holdout_accuracy_[some], accuracy).mean(),
            accuracy.size / len(Cs) / len(gammas),
        )
        note = (
            f"{equal:.1%} of cells equal, the rest within {np.abs(search.holdout_accuracy_[some] - accuracy).max():.3f}"
            + f"; baseline extrapolated from {accuracy.size:,} cells" * (share < 1)
        )
        report(f"SVM search, {n:,} patients, {len(Cs)} x {len(gammas)} grid", ours, theirs / share, note)


def selection() -> None:
    for n in (74, 1_000):
        X, y = binary_cohort(n, 14, 104)
        ours, _ = timed(ForwardSelector(random_state=0).fit, X, y)
        theirs, _ = timed(ForwardSelector(RandomForestClassifier(200), random_state=0).fit, X, y)
        report(f"Forward selection, {n:,} x 14", ours, theirs)


def midas() -> None:
    times, errors = [], []
    for seed in range(105, 135):
        truth, _ = binary_cohort(74, 15, seed)
        X, numeric = truth.mask(np.random.default_rng(seed).random(truth.shape) < 0.1), list(truth.select_dtypes(float))
        runs = timed(MidasImputer(random_state=0).fit_transform, X), baselines.midaspy(X, X)
        scaled = [
            ((out[numeric] - truth[numeric]) / truth[numeric].std()).to_numpy()[X[numeric].isna()] for _, out in runs
        ]
        times.append([seconds for seconds, _ in runs])
        errors.append([np.sqrt(np.mean(each**2)) for each in scaled])
    spread = np.diff(errors).std(ddof=1) / np.sqrt(len(errors))
    note = "masked-value RMSE {:.3f} against {:.3f} (paired SE {:.3f})".format(*np.mean(errors, axis=0), spread)
    report(f"MIDAS, 74 x 15, {len(errors)} cohorts", *np.median(times, axis=0), note)


def _plain_fold(sample: Sample, train: np.ndarray) -> float:
    """The seconds that one refit takes."""
    imputing, imputed = baselines.midaspy(sample.X.iloc[train], sample.X)
    fitting, _ = timed(_plain_models, sample, train, imputed)
    return imputing + fitting


def _plain_models(sample: Sample, train: np.ndarray, imputed: pd.DataFrame) -> None:
    X, y = sample.X.fillna(imputed).fillna(sample.X.mode().iloc[0]).iloc[train], sample.y[train]
    selector = ForwardSelector(RandomForestClassifier(200), curve_length=0, random_state=0)
    Z = Encoder().fit_transform(selector.fit_transform(CollinearityFilter().fit_transform(X, y), y))
    baselines.grid_search(Z, y, *log_grid(Z), 5)
    cross_val_predict(SVC(), Z, y, method="decision_function")
    for comparator in (LogisticRegression(), RandomForestClassifier(200, min_samples_leaf=5)):
        comparator.fit(Encoder().fit_transform(X), y)


def _sample() -> Sample:
    return Sample(*binary_cohort(106, 15, 110, missing=0.05), None, Protocol(), 0)


def resampling() -> None:
    sample = _sample()
    folds = [fold for repeat in repeated_folds(sample) for fold in repeat]
    ours, _ = timed(lambda: [refit(binary_job(sample), fold) for fold in folds])
    theirs = sum(_plain_fold(sample, fold.train) for fold in folds[:3])
    report("Resampling, 106 x 15, 50 refits", ours, theirs * 50 / 3, "baseline extrapolated from 3 refits")


def workers() -> None:
    sample = _sample()
    folds = [fold for repeat in repeated_folds(sample) for fold in repeat]

    def resample(jobs: int) -> np.ndarray:
        with tempfile.TemporaryDirectory() as cache:
            work = Work(Path(cache), jobs)
            refits = work.map(refit, binary_job(sample), folds)
            setup = permutation.set_up(binary_job(sample), refits[:5], blocks=False)
            permuted = work.map(permutation.permuted_aucs, setup, range(49))
        risks = [each.held_out[Target()].risks() for each in refits]
        return np.concatenate([pd.DataFrame(permuted), *risks])

    (two, parallel), (one, serial) = timed(resample, 2), timed(resample, 1)
    note = f"start-up included; identical: {np.array_equal(parallel, serial)}"
    report("Two workers against one, 50 refits and 49 permutations", two, one, note)


def meta() -> None:
    table, ours, theirs = simulate_cystectomy(seed=111).iloc[:3_149], 0.0, 0.0
    X = table.iloc[:, :73].replace("", np.nan).apply(lambda c: c.astype("category") if c.dtype == "str" else c)
    X = MidasImputer(10, random_state=0).fit_transform(X)
    for days, event in (("os_days", "dead"), ("rfs_days", "recurred")):
        status = table[event].where(table[event] == 1, 2 * table["dead"]).to_numpy()
        for years in (1, 3, 5):
            y, weight = outcome_at(table[days].to_numpy() / 365.25, status, years)
            known = weight > 0
            seconds, model = timed(MetaClassifier(random_state=0).fit, X, y, weight)
            Z = Encoder("robust").fit_transform(X[model.selected_][known])
            ours, theirs = ours + seconds, theirs + timed(baselines.meta_classifier, Z, y[known], weight[known], 5)[0]
    report(
        "Meta-classifiers, 3,499 x 73, six tasks", 10 * ours, 10 * theirs, "both extrapolated from 1 outer fold of 10"
    )


if __name__ == "__main__":
    everything = {f.__name__: f for f in (svm, selection, midas, resampling, workers, meta)}
    MetaClassifier().fit(*binary_cohort(60, 5, 0))  # load the compiled code
    SVMGridSearch().fit(*binary_cohort(60, 4, 0))
    for name in sys.argv[1:] or everything:
        if name in ("midas", "resampling") and VARIABLE not in os.environ:
            print(f"{name}: skipped, as it needs MIDASpy. {ADVICE}")
            continue
        with threadpool_limits(1):
            everything[name]()
