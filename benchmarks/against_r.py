"""Validating one Cox model here and in R, both on one core. Loading the libraries and reading the file are not timed.

python -m benchmarks.against_r RSCRIPT [rotterdam PATIENTS ...]
"""

import os
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from petil_utils.analysis import Analysis
from petil_utils.cohort.data import Data
from petil_utils.cohort.load import load_data
from petil_utils.kernels.risk_sets import later_and_lower
from petil_utils.models.terms import code_terms, scaled_basis
from petil_utils.stats.association import codes
from petil_utils.stats.cox import Cox
from petil_utils.stats.newton import maximum_likelihood
from petil_utils.study import load_study
from petil_utils.validation.declared import declared_models
from petil_utils.work import Work

from .commands import SEED, scratch, write_study

USUAL = ["rotterdam", "500", "8000"]
RESAMPLES = 500
ROUNDS = 3  # of R and PETIL in turn, whose medians are given
TERMS = ["size", "grade", {"spline": "nodes", "knots": [0, 1, 9]}, {"spline": "pgr", "knots": [0, 41, 486]}]
STUDY = {
    "survival": {"time": "years", "event": "event", "unit": "years"},
    "predictors": {"size": "nominal", "grade": "numeric", "nodes": "numeric", "pgr": "numeric"},
    "horizons": [1, 3, 5],
    "models": {"with_pgr": {"terms": TERMS}},
    "compare": ["with_pgr"],
    "final": "with_pgr",
    "protocol": {"outer_repeats": 10, "outer_folds": 5},
}


def rotterdam() -> pd.DataFrame:
    """As the `stratos` study has it. Follow-up is cut just past five years, so that R can score that horizon."""
    cohort = load_data(load_study("stratos", ["recurrence.censor_at=5.01"])).cohort
    values = cohort.values
    table = pd.DataFrame({"size": values["size"], "grade": values["grade"].cat.codes})
    table["nodes"] = values["nodes"].clip(upper=19)
    table["pgr"] = values["pgr"].clip(upper=1360)
    return table.assign(years=cohort.outcomes["recurrence_years"], event=cohort.outcomes["recurrence"].astype(int))


def simulated(patients: int) -> pd.DataFrame:
    """Invented patients with the same columns."""
    rng = np.random.default_rng(SEED)
    size = rng.integers(3, size=patients)
    table = pd.DataFrame({"size": np.array(["a", "b", "c"])[size], "grade": rng.integers(2, size=patients)})
    table["nodes"] = rng.geometric(0.25, patients) - 1
    table["pgr"] = rng.exponential(160, patients).round()
    log_hazard = 0.3 * size + 0.3 * table["grade"] + 0.5 * np.log1p(table["nodes"]) - 0.1 * np.log1p(table["pgr"])
    event = rng.exponential(12 * np.exp(-log_hazard))
    lost = rng.uniform(1, 12, patients)
    return table.assign(years=np.minimum(event, lost).round(3) + 0.001, event=(event < lost).astype(int))


def cross_validate(data: Data) -> float:
    """Every measure of a report with its interval, from an empty cache. Gives the AUC at five years."""
    with scratch() as cache:
        comparison = Analysis(data, Work(cache)).comparison()
    return comparison.reported_auc[comparison.main].estimate


def harrell_c(years: np.ndarray, event: np.ndarray, score: np.ndarray) -> float:
    _, rank = np.unique(score, return_inverse=True)
    lower, later = later_and_lower(np.argsort(-years), years, rank, np.ones(len(years)))
    return (event @ lower) / (event @ later)


def bootstrap(data: Data) -> float:
    """The work of ``rms::validate``, on PETIL's solver. Gives Harrell's C, less its optimism."""
    X = data.cohort.values[data.predictors]
    years = data.cohort.outcomes["death_years"].to_numpy()
    event = data.cohort.outcomes["death"].to_numpy()
    (model,) = declared_models(data)
    Z = scaled_basis(code_terms(model.terms, X), codes(X)).columns()
    everyone = Cox.of(Z, years, event)
    fitted = maximum_likelihood(everyone).coef

    rng = np.random.default_rng(SEED)
    optimism = []
    slopes = []
    for _ in range(RESAMPLES):
        rows = rng.integers(len(Z), size=len(Z))
        coef = maximum_likelihood(Cox.of(Z[rows], years[rows], event[rows]), start=fitted).coef
        score = Z @ coef
        apparent = harrell_c(years[rows], event[rows], score[rows])
        optimism.append(apparent - harrell_c(years, event, score))
        slopes.append(maximum_likelihood(everyone.on(score[:, None]), start=np.ones(1)).coef)
    return harrell_c(years, event, Z @ fitted) - np.mean(optimism)


TASKS = {"10 x 5 folds at three horizons, `Score`": cross_validate, "500 bootstrap refits, `validate`": bootstrap}


def in_petil(data: Data) -> np.ndarray:
    """(task, seconds and result)."""
    rows = []
    for task in TASKS.values():
        start = time.perf_counter()
        result = task(data)
        rows.append((time.perf_counter() - start, result))
    return np.array(rows)


def in_r(rscript: str, table: Path) -> np.ndarray:
    """(task, seconds and result)."""
    one_core = os.environ | {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
    command = [rscript, Path(__file__).with_suffix(".R"), table]
    printed = subprocess.run(command, env=one_core, stdout=subprocess.PIPE, text=True, check=True).stdout
    return np.loadtxt(printed.splitlines()[-2:])


def loaded(table: pd.DataFrame, folder: Path) -> Data:
    write_study(folder, table, STUDY)
    return load_data(load_study(folder / "s.yml"))


if __name__ == "__main__":
    rscript, *cohorts = sys.argv[1:]
    threadpool_limits(1)
    with scratch() as folder:
        cross_validate(loaded(simulated(200), folder))  # this loads the compiled code
        print("| Work | Cohort | R | PETIL | Ratio | AUC or C, in R and PETIL |")
        for name in cohorts or USUAL:
            data = loaded(rotterdam() if name == "rotterdam" else simulated(int(name)), folder)
            rounds = [(in_r(rscript, folder / "cohort.csv"), in_petil(data)) for _ in range(ROUNDS)]
            theirs, ours = np.median(rounds, axis=0)
            for title, (their_time, expected), (our_time, result) in zip(TASKS, theirs, ours):
                times = f"{their_time:.3g} s | {our_time:.2g} s | {their_time / our_time:.1f}x"
                print(f"| {title} | {name} | {times} | {expected:.3f}, {result:.3f} |", flush=True)
