"""Every command at every size under the standard protocol, cold and warm, with peak memory.

python -m benchmarks.sizes [binary:1000x15 survival:3500x73 ...]
"""

from __future__ import annotations

import contextlib
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pandas as pd
import psutil
import yaml

from petil_utils.cohort.simulate import simulate_cystectomy

from .cohorts import binary_cohort

SIZES = [f"binary:{n}x{p}" for n in (100, 1_000, 10_000) for p in (15, 150)]
SIZES += [f"survival:{n}x73" for n in (400, 3_500, 35_000)]


def cohort(kind: str, n: int, p: int, seed: int) -> tuple[pd.DataFrame, dict[str, object]]:
    if kind == "binary":
        X, y = binary_cohort(n, p, seed, missing=0.3 / p)
        return X.round(3).assign(y=y), {"outcome": "y"}
    return simulate_cystectomy(n, p, seed), {
        "survival": {"time": "os_days", "event": "dead", "unit": "days"},
        "recurrence": {"time": "rfs_days", "event": "recurred", "unit": "days"},
    }


def petil(folder: str, *arguments: str) -> tuple[float, float]:
    """Seconds, and the peak gigabytes of the command with all its kernels and workers."""
    start, peak = time.perf_counter(), 0
    process = psutil.Popen([Path(sys.executable).with_name("petil"), *arguments], cwd=folder, stdout=subprocess.DEVNULL)
    while True:
        with contextlib.suppress(psutil.NoSuchProcess):
            peak = max(peak, sum(p.memory_info().rss for p in [process, *process.children(recursive=True)]))
        with contextlib.suppress(psutil.TimeoutExpired):
            if process.wait(0.5):
                raise SystemExit(f"petil {arguments[0]} failed")
            return time.perf_counter() - start, peak / 2**30


if __name__ == "__main__":
    print(f"--help: {petil('.', '--help')[0]:.2f} s")
    print("| Cohort | check | Cold run | Peak memory | Unchanged rerun | predict, 100,000 rows |")
    for size in sys.argv[1:] or SIZES:
        kind, shape = size.split(":")
        n, p = map(int, shape.split("x"))
        table, outcome = cohort(kind, n, p, seed=200)
        types = {
            name: "numeric" if column.dtype.kind in "if" else "nominal" for name, column in table.iloc[:, :p].items()
        }
        with tempfile.TemporaryDirectory() as folder:
            table.to_csv(f"{folder}/cohort.csv", index=False)
            table.sample(100_000, replace=True, random_state=0).to_csv(f"{folder}/new.csv", index=False)
            Path(folder, "s.yml").write_text(
                yaml.safe_dump({"data": "cohort.csv", "predictors": types, **outcome}, sort_keys=False)
            )
            check, (cold, memory), warm = (
                petil(folder, "check", "s.yml"),
                petil(folder, "run", "s.yml"),
                petil(folder, "run", "s.yml"),
            )
            predict = petil(folder, "predict", "reports/s.private/model.petil", "new.csv", "--out", "risks.csv")
        print(
            f"| {kind}, {n:,} x {p} | {check[0]:.1f} s | {cold:.0f} s | {memory:.1f} GB | {warm[0]:.1f} s |"
            f" {predict[0]:.0f} s |",
            flush=True,
        )
