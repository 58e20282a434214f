"""Does the recommended model predict as well as the usual methods? All are scored on the same five folds.

PETIL sees only each fold's training rows: it compares its candidates within them, and its own rule chooses.
The goals are to come first in mean scaled Brier score, and on no cohort to trail the best peer's AUC by over 0.02.

python -m benchmarks.accuracy [--development] [--papers] [--peers-only] [--jobs N] [COHORT ...]
"""

import argparse
import sys
import time
from collections import Counter
from dataclasses import replace
from typing import NamedTuple

import joblib
import numpy as np
import pandas as pd
from sklearn.model_selection import StratifiedKFold
from threadpoolctl import threadpool_limits

from petil_utils.protocol import Protocol
from petil_utils.stats.censored_truth import CensoredTruth
from petil_utils.stats.metrics import Truth
from petil_utils.validation.candidates import built_in
from petil_utils.validation.choice import compare
from petil_utils.validation.folds import everyone, repeated_folds
from petil_utils.validation.refit import Job, refit
from petil_utils.validation.targets import Sample, Target

from .peers import PEERS, peer_risks
from .public_cohorts import BENCHMARK, COHORTS, DEVELOPMENT, PublicCohort, load

SEED = 1
FOLDS = 5
MOST_REPEATS = 2  # of PETIL's inner cross-validation, for a binary outcome
PAPERS = ("petil", "meta")  # the two slow candidates
LARGEST_GAP = 0.02  # in AUC, behind the best peer
ALONE = "PETIL "  # before a candidate's name, since some peers have the same


class HeldOutRisks(NamedTuple):
    """Each model's risks for one fold's held-out rows, and the candidate that PETIL chose."""

    risks: dict[str, np.ndarray]
    chosen: str | None


class Result(NamedTuple):
    """One cohort's scores, by model."""

    timed: bool
    auc: dict[str, float]
    scaled_brier: dict[str, float]
    chosen: list[str]


def petil_risks(train: PublicCohort, new: pd.DataFrame, seed: int, papers: bool) -> HeldOutRisks:
    """The risks by the recommended model and by each candidate. Nothing else here uses PETIL's validation."""
    protocol, _ = Protocol().resolved(len(train.y))
    protocol = protocol.model_copy(update={"repeats": min(protocol.repeats, MOST_REPEATS)})
    target = Target()
    if train.years is not None:
        target = Target("death", train.horizon)  # whatever the event, since nothing competes with it
    candidates = built_in(timed=train.years is not None)
    ranks = {each.name: each.rank for each in candidates if papers or each.name not in PAPERS}

    sample = Sample(train.X, train.y, None, protocol, seed, train.years, (target,))
    job = Job(sample, list(ranks))
    refits = [refit(job, fold) for repeat in repeated_folds(sample) for fold in repeat]
    chosen = compare(sample, refits, ranks).recommended

    predictions = refit(job, everyone(sample)).predict(new)
    alone = {ALONE + name: by_target[target].risk for name, by_target in predictions.items()}
    return HeldOutRisks({"recommended": alone[ALONE + chosen]} | alone, chosen)


def outer_folds(cohort: PublicCohort) -> np.ndarray:
    """Each patient's fold. Over time, the strata are status and whether follow-up ended by the horizon."""
    strata = cohort.y
    if cohort.years is not None:
        strata = 2 * cohort.y + (cohort.years <= cohort.horizon)
    if np.unique(strata, return_counts=True)[1].min() < FOLDS:  # too few were censored early to make a stratum
        strata = cohort.y * strata
    fold_of = np.empty(len(strata), int)
    splits = StratifiedKFold(FOLDS, shuffle=True, random_state=SEED).split(cohort.X, strata)
    for number, (_, held_out) in enumerate(splits):
        fold_of[held_out] = number
    return fold_of


def one_fold(cohort: PublicCohort, held_out: np.ndarray, seed: int, options: argparse.Namespace) -> HeldOutRisks:
    """Fit everything to the other rows, and predict those held out."""
    train = cohort.take(np.flatnonzero(~held_out))
    new = cohort.X[held_out]
    with threadpool_limits(1):
        peers = peer_risks(train, new)
        if options.peers_only:
            return HeldOutRisks(peers, None)
        ours = petil_risks(train, new, seed, options.papers)
    return HeldOutRisks(ours.risks | peers, ours.chosen)


def truth_of(cohort: PublicCohort, fold_of: np.ndarray) -> Truth:
    """What happened, weighted for censoring. Its AUC compares only patients of the same fold."""
    if cohort.years is None:
        return replace(Truth.of(cohort.y), folds=fold_of)
    return replace(CensoredTruth.at(cohort.years, cohort.y, cohort.horizon), folds=fold_of)


def one_cohort(name: str, options: argparse.Namespace) -> Result:
    """Score every model's held-out risks with the same code."""
    started = time.perf_counter()
    cohort = load(name)
    fold_of = outer_folds(cohort)
    tasks = [joblib.delayed(one_fold)(cohort, fold_of == number, SEED + number, options) for number in range(FOLDS)]
    folds = joblib.Parallel(options.jobs)(tasks)

    truth = truth_of(cohort, fold_of)
    auc = {}
    scaled_brier = {}
    for model in folds[0].risks:
        risk = np.empty(len(cohort.y))
        for number, fold in enumerate(folds):
            risk[fold_of == number] = fold.risks[model]
        auc[model] = truth.auc(risk).estimate
        scaled_brier[model] = truth.scaled_brier(risk).estimate

    print(f"{name}: {time.perf_counter() - started:.0f} s", file=sys.stderr, flush=True)
    chosen = [fold.chosen for fold in folds if fold.chosen]
    return Result(cohort.years is not None, auc, scaled_brier, chosen)


def with_means(scores: pd.DataFrame, timed: pd.Series) -> pd.DataFrame:
    """A row for each cohort, then the means. A model has a mean only over cohorts that it ran on."""
    means = {
        "mean, binary": scores[~timed].mean(skipna=False),
        "mean, time to event": scores[timed].mean(skipna=False),
        "mean": scores.mean(skipna=False),
    }
    return pd.concat([scores, pd.DataFrame(means).T.dropna(how="all")])


def show(title: str, table: pd.DataFrame) -> None:
    """Print a table to four decimals, since the means are close."""
    print(f"\n{title}\n{table.to_string(float_format='{:.4f}'.format, na_rep='')}")


def tally(chosen: list[str]) -> str:
    """Such as 'lasso 3, forest 2'."""
    return ", ".join(f"{name} {folds}" for name, folds in Counter(chosen).most_common())


def show_goals(mean_brier: pd.Series, gaps: pd.Series) -> None:
    """Say whether each goal is met on the cohorts that ran."""
    verdict = {True: "met", False: "NOT met"}
    best_peer = mean_brier[list(PEERS)].idxmax()
    first = mean_brier["recommended"] > mean_brier[best_peer]
    print(f"\nGoals, on {len(gaps)} cohorts")
    print(
        f"First in mean scaled Brier score: {verdict[first]}. The recommended model has "
        f"{mean_brier['recommended']:.4f}, and the best peer, {best_peer}, has {mean_brier[best_peer]:.4f}."
    )
    behind = gaps[gaps < -LARGEST_GAP]
    print(
        f"Never more than {LARGEST_GAP} behind the best peer's AUC: {verdict[behind.empty]}. "
        f"The worst gap is {gaps.min():+.4f}, on {gaps.idxmin()}."
    )
    if not behind.empty:
        print(f"Too far behind on: {', '.join(behind.index)}.")


def report(results: dict[str, Result]) -> None:
    """Print the tables and the verdicts."""
    timed = pd.Series({name: result.timed for name, result in results.items()})
    auc = pd.DataFrame([result.auc for result in results.values()], index=timed.index)
    brier = pd.DataFrame([result.scaled_brier for result in results.values()], index=timed.index)
    if "recommended" not in auc:
        show("AUC", with_means(auc, timed))
        show("Scaled Brier score", with_means(brier, timed))
        return

    alone = [model for model in auc if model.startswith(ALONE)]
    show("AUC of each candidate alone", with_means(auc[alone], timed))
    show("Scaled Brier score of each candidate alone", with_means(brier[alone], timed))

    rivals = ["recommended", *PEERS]
    gaps = auc["recommended"] - auc[list(PEERS)].max(axis=1)
    chosen = pd.Series({name: tally(result.chosen) for name, result in results.items()})
    table = with_means(auc[rivals].assign(gap=gaps), timed).assign(chosen=chosen)
    show("AUC, its gap to the best peer's, and the candidates chosen", table)
    show("Scaled Brier score", with_means(brier[rivals], timed))
    show_goals(brier[rivals].mean(), gaps)


def read_options() -> argparse.Namespace:
    """The command line, with the cohorts to run filled in."""
    parser = argparse.ArgumentParser("python -m benchmarks.accuracy", description=__doc__.splitlines()[0])
    parser.add_argument("cohorts", nargs="*", metavar="COHORT", help="run only these, of either list")
    parser.add_argument("--development", action="store_true", help="run the cohorts for trying design choices")
    parser.add_argument("--papers", action="store_true", help="include the two papers' slow candidates")
    parser.add_argument("--peers-only", action="store_true", help="leave PETIL out, and fill the peers' cache")
    parser.add_argument("--jobs", type=int, default=1, metavar="N", help="folds to fit at once (default: 1)")
    options = parser.parse_args()
    for name in options.cohorts:
        if name not in COHORTS:
            parser.error(f"'{name}' is not a cohort. Choose from: {', '.join(COHORTS)}.")
    if not options.cohorts and options.development:
        options.cohorts = list(DEVELOPMENT)
    if not options.cohorts:
        options.cohorts = list(BENCHMARK)
    return options


if __name__ == "__main__":
    options = read_options()
    report({name: one_cohort(name, options) for name in options.cohorts})
