"""Is the reported AUC honest? Small cohorts are analysed, and their final models tried on a large one.

python -m benchmarks.simulation [COHORTS]
"""

from __future__ import annotations

import sys

import joblib
import numpy as np
import pandas as pd
from petil_utils.validation.resampling import everyone, permuted_aucs, refit, repeated_folds

from petil_utils.protocol import Protocol
from petil_utils.stats.association import codes
from petil_utils.stats.comparison import Comparison, permutation_p, pooled_auc
from petil_utils.stats.metrics import Truth, auc
from petil_utils.validation.recipes import Sample

from .cohorts import SIGNALS, binary_cohort


def one_cohort(seed: int, protocol: Protocol) -> dict[str, object]:
    signal = SIGNALS[seed % len(SIGNALS)]
    sample = Sample(*binary_cohort(100, 10, seed, signal), None, protocol, seed)
    folds = [refit(sample, fold).held_out for repeat in repeated_folds(sample) for fold in repeat]
    comparison = Comparison(Truth.of(sample.y), folds, protocol.bootstraps, seed)
    X, y = binary_cohort(10_000, 10, 10**6 + seed, signal)
    final = refit(sample, everyone(sample)).models[comparison.recommended]
    true = 0.5 if signal == "none" else auc(y, final(codes(X))[:, 0])
    estimate, low, high = comparison.corrected_auc
    return {
        "signal": signal,
        "true": true,
        "bias": estimate - true,
        "covered": low <= true <= high,
        "width": high - low,
    }


def null_p(seed: int, protocol: Protocol) -> float | None:
    sample = Sample(*binary_cohort(100, 10, 10**4 + seed, "none"), None, protocol, seed)
    folds = repeated_folds(sample)[0]
    observed = pooled_auc(sample.y, [refit(sample, fold).held_out for fold in folds])[1:].max()
    shared = sample, folds, [sample.X] * len(folds)
    return permutation_p(observed, np.array([permuted_aucs(shared, k)[1:].max() for k in range(protocol.permutations)]))


if __name__ == "__main__":
    cohorts, parallel = int(sys.argv[1]) if sys.argv[1:] else 200, joblib.Parallel(-1)
    runs = pd.DataFrame(parallel(joblib.delayed(one_cohort)(s, Protocol(repeats=3, epochs=1)) for s in range(cohorts)))
    print(pd.concat([runs, runs.assign(signal="all")]).groupby("signal").mean().round(3), flush=True)
    light = Protocol(repeats=1, folds=3, permutations=19, trees=20, selection_folds=3, search_folds=2)
    p = np.array(parallel(joblib.delayed(null_p)(s, light) for s in range(cohorts)))
    print(f"On noise, P <= 0.05 in {np.mean(p <= 0.05):.1%} of cohorts and P <= 0.2 in {np.mean(p <= 0.2):.1%}.")
