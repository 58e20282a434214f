"""Does the permutation test keep its level? Every candidate is tested on cohorts of pure noise.

python -m benchmarks.permutations [COHORTS]
"""

import sys

import joblib
import numpy as np

from petil_utils.protocol import Protocol
from petil_utils.validation import permutation
from petil_utils.validation.candidates import built_in
from petil_utils.validation.folds import repeated_folds
from petil_utils.validation.refit import Job
from petil_utils.validation.targets import Sample

from .cohorts import binary_cohort


def binary_job(sample: Sample) -> Job:
    """Every candidate for a binary outcome."""
    return Job(sample, [candidate.name for candidate in built_in(timed=False)])


def null_p(seed: int, protocol: Protocol) -> float:
    sample = Sample(*binary_cohort(100, 10, 10**4 + seed, "none"), None, protocol, seed)
    folds = [(fold, sample.X) for fold in repeated_folds(sample)[0]]
    _, *informed = binary_job(sample).candidates
    setup = permutation.Setup(Job(sample, informed), folds, blocks=False)
    runs = [permutation.REAL, *range(protocol.permutations)]
    real, *shuffled = (permutation.permuted_aucs(setup, number) for number in runs)
    return permutation.PermutationTest.of(real, shuffled, len(sample.y)).p["best"]


if __name__ == "__main__":
    seeds = range(int(sys.argv[1]) if sys.argv[1:] else 200)
    light = Protocol(repeats=1, folds=3, permutations=19, trees=20, selection_folds=3, search_folds=2)
    p = np.array(joblib.Parallel(-1)(joblib.delayed(null_p)(seed, light) for seed in seeds))
    print(f"On noise, P <= 0.05 in {np.mean(p <= 0.05):.1%} of cohorts and P <= 0.2 in {np.mean(p <= 0.2):.1%}.")
