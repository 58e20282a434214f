"""Is the reported AUC honest? Small cohorts are analysed, and their final models tried on a large one.

python -m benchmarks.simulation [COHORTS]
"""

from __future__ import annotations

import sys

import joblib
import numpy as np
import pandas as pd

from petil_utils.protocol import Protocol
from petil_utils.stats.metrics import auc
from petil_utils.validation import permutation
from petil_utils.validation.candidates import CANDIDATES
from petil_utils.validation.choice import compare
from petil_utils.validation.folds import everyone, repeated_folds
from petil_utils.validation.refit import Job, refit
from petil_utils.validation.targets import Sample, Target

from .cohorts import SIGNALS, binary_cohort

RANKS = {candidate.name: candidate.rank for candidate in CANDIDATES if candidate.binary}


def binary_job(sample: Sample) -> Job:
    """Every candidate for a binary outcome."""
    return Job(sample, list(RANKS))


def one_cohort(seed: int, protocol: Protocol) -> dict[str, object]:
    signal = SIGNALS[seed % len(SIGNALS)]
    sample = Sample(*binary_cohort(100, 10, seed, signal), None, protocol, seed)
    refits = [refit(binary_job(sample), fold) for repeat in repeated_folds(sample) for fold in repeat]
    comparison = compare(sample, refits, RANKS)

    X, y = binary_cohort(10_000, 10, 10**6 + seed, signal)
    final = refit(Job(sample, [comparison.recommended]), everyone(sample))
    risk = final.predict(X)[comparison.recommended][Target()].risk
    true = 0.5 if signal == "none" else auc(y, risk)
    estimate, low, high = comparison.reported_auc[Target()]
    return {
        "signal": signal,
        "true": true,
        "bias": estimate - true,
        "covered": low <= true <= high,
        "width": high - low,
    }


def null_p(seed: int, protocol: Protocol) -> float:
    sample = Sample(*binary_cohort(100, 10, 10**4 + seed, "none"), None, protocol, seed)
    folds = [(fold, sample.X) for fold in repeated_folds(sample)[0]]
    setup = permutation.Setup(Job(sample, list(RANKS)[1:]), folds, blocks=False)
    runs = [permutation.REAL, *range(protocol.permutations)]
    real, *shuffled = (permutation.permuted_aucs(setup, number) for number in runs)
    return permutation.PermutationTest.of(real, shuffled, len(sample.y)).p["best"]


if __name__ == "__main__":
    seeds = range(int(sys.argv[1]) if sys.argv[1:] else 200)
    parallel = joblib.Parallel(-1)
    runs = pd.DataFrame(parallel(joblib.delayed(one_cohort)(seed, Protocol(repeats=3, epochs=1)) for seed in seeds))
    print(pd.concat([runs, runs.assign(signal="all")]).groupby("signal").mean().round(3), flush=True)
    light = Protocol(repeats=1, folds=3, permutations=19, trees=20, selection_folds=3, search_folds=2)
    p = np.array(parallel(joblib.delayed(null_p)(seed, light) for seed in seeds))
    print(f"On noise, P <= 0.05 in {np.mean(p <= 0.05):.1%} of cohorts and P <= 0.2 in {np.mean(p <= 0.2):.1%}.")
