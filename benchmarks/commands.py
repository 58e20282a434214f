"""Timing whole commands, by this checkout or by the first release, on simulated studies."""

import compileall
import contextlib
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import pandas as pd
import psutil
import yaml

from petil_utils.cohort.simulate import simulate_cystectomy

from .cohorts import binary_cohort, timed_cohort

CHECKOUT = Path(__file__).parents[1]
RELEASE = "8b7a4eb"
RELEASE_PYTHON = "python3.14"  # the latest for which its locked libraries have builds
SEED = 700  # which no cohort had that the code was profiled on
REGRESSIONS = {
    "small": {"terms": ["x0", "x1", "x4"]},
    "curved": {"extends": "small", "terms": [{"spline": "x2"}, {"spline": "x3"}]},
    "sparse": {"terms": "all", "penalty": "lasso"},
}


class Cost(NamedTuple):
    seconds: float
    gigabytes: float  # at the peak, summed over the command and all that it started


def python(folder: Path, *arguments: str, code: Path = CHECKOUT) -> Cost:
    """Run Python in a folder, with the PETIL that is in ``code``."""
    environment = os.environ | {"PYTHONPATH": str(code)}
    interpreter = sys.executable if code == CHECKOUT else code / ".venv/bin/python"
    peak = 0
    with tempfile.TemporaryFile("w+") as said:
        start = time.perf_counter()
        process = psutil.Popen([interpreter, *arguments], cwd=folder, env=environment, stdout=said, stderr=said)
        while process.poll() is None:
            with contextlib.suppress(psutil.NoSuchProcess):
                family = [process, *process.children(recursive=True)]
                peak = max(peak, sum(each.memory_info().rss for each in family))
            with contextlib.suppress(subprocess.TimeoutExpired):
                process.communicate(timeout=0.25)
        seconds = time.perf_counter() - start
        if process.returncode:
            said.seek(0)
            raise SystemExit(f"{' '.join(arguments)} failed:\n{said.read()}")
    return Cost(seconds, peak / 2**30)


def petil(folder: Path, *arguments: str, code: Path = CHECKOUT) -> Cost:
    return python(folder, "-m", "petil_utils", *arguments, code=code)


@contextlib.contextmanager
def scratch() -> Iterator[Path]:
    with tempfile.TemporaryDirectory(prefix="petil-") as folder:
        yield Path(folder)


def warm_up(code: Path) -> None:
    """Compile the Python and the kernels, which happens once after installing and is no part of a run."""
    compileall.compile_dir(code / "petil_utils", quiet=1)
    light = ["preset=quick", "repeats=1", "permutations=1", "splits=2", "epochs=5", "trees=5", "horizons=[3]"]
    settings = [part for setting in light for part in ("--set", setting)]
    with scratch() as folder:
        table, study = simulated_study("binary", 60, 4)
        timed, of_time = simulated_study("regression", 60, 4)
        both = table.join(timed[["years", "dead"]])
        write_study(folder, both, study | {"survival": of_time["survival"]})
        petil(folder, "run", "s.yml", *settings, code=code)


def release() -> Path:
    """The first release, unpacked from git's history and kept in .release, with the libraries that it locked."""
    folder = CHECKOUT / ".release"
    if not (folder / ".venv/.ready").exists():
        with scratch() as temporary:
            archive = temporary / "release.zip"
            subprocess.run(["git", "archive", "--output", archive, RELEASE], cwd=CHECKOUT, check=True)
            shutil.unpack_archive(archive, folder)
        subprocess.run(["make", "--silent", "setup", f"PYTHON={RELEASE_PYTHON}"], cwd=folder, check=True)
        warm_up(folder)
    return folder


def simulated_study(kind: str, patients: int, predictors: int) -> tuple[pd.DataFrame, dict[str, object]]:
    """A table and its study: 'binary' or 'survival' with every candidate, or 'regression' with three Cox models."""
    gaps = 0.3 / predictors
    if kind == "binary":
        X, y = binary_cohort(patients, predictors, SEED, missing=gaps)
        table = X.round(3).assign(y=y)
        study: dict[str, object] = {"outcome": "y"}
    elif kind == "regression":
        X, status, years = timed_cohort(patients, predictors, SEED, missing=gaps)
        table = X.round(3).assign(years=years.round(3) + 0.001, dead=status)
        study = {"survival": {"time": "years", "event": "dead", "unit": "years"}}
        study |= {"models": REGRESSIONS, "compare": list(REGRESSIONS)}
    else:
        table = simulate_cystectomy(patients, predictors, SEED)
        study = {
            "survival": {"time": "os_days", "event": "dead", "unit": "days"},
            "recurrence": {"time": "rfs_days", "event": "recurred", "unit": "days"},
        }
    types = dict.fromkeys(table.columns[:predictors], "nominal")
    types |= dict.fromkeys(table.iloc[:, :predictors].select_dtypes("number"), "numeric")
    return table, study | {"predictors": types}


def write_study(folder: Path, table: pd.DataFrame, study: dict[str, object]) -> None:
    """As cohort.csv and s.yml."""
    table.to_csv(folder / "cohort.csv", index=False)
    (folder / "s.yml").write_text(yaml.safe_dump({"data": "cohort.csv"} | study, sort_keys=False))
