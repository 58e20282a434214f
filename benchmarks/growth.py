"""How each command grows with the cohort, and what a rerun costs. The study has three Cox models of 15 predictors.

python -m benchmarks.growth [PATIENTS ...]
"""

import sys
from pathlib import Path

import nbformat

from .commands import CHECKOUT, Cost, petil, python, scratch, simulated_study, warm_up, write_study

USUAL = [1_000, 10_000, 100_000]
INIT = ["init", "cohort.csv", "--time", "years", "--event", "dead", "--unit", "years", "--out", "made.yml"]


def fits(folder: Path) -> set[str]:
    """What a run has in its cache."""
    return {path.name for path in folder.glob("reports/s.private/cache/*/*.pkl")}


def notebook_alone(folder: Path, name: str) -> Cost:
    """Through papermill's own command, with no cache to begin from."""
    notebook = nbformat.read(CHECKOUT / "notebooks" / name, 4)
    alone = folder / "alone"
    alone.mkdir(exist_ok=True)
    nbformat.write(notebook, alone / name)
    return python(alone, "-m", "papermill", name, "out.ipynb", "-p", "study", str(folder / "s.yml"))


def measure(patients: int) -> dict[str, str]:
    table, study = simulated_study("regression", patients, 15)
    with scratch() as folder:
        write_study(folder, table, study)
        costs = {
            "`init`": petil(folder, *INIT),
            "`check`": petil(folder, "check", "s.yml"),
            "Cold `run`": petil(folder, "run", "s.yml"),
            "Unchanged rerun": petil(folder, "run", "s.yml"),
        }
        before = fits(folder)
        relabelled = ["--set", "title=Another title", "--set", "predictors.x0={type: numeric, label: Age}"]
        costs["Rerun with a new title and label"] = petil(folder, "run", "s.yml", *relabelled)
        refitted = len(fits(folder) - before)
        costs["`validate`"] = petil(folder, "validate", "reports/s/model.petil", "cohort.csv", "--out", "elsewhere")
        costs["Notebook 13 alone"] = notebook_alone(folder, "13_comparison.ipynb")
    rows = {name: f"{cost.seconds:.3g} s, {cost.gigabytes:.1f} GB" for name, cost in costs.items()}
    return rows | {"Fits that the new title and label repeat": f"{refitted} of {len(before)}"}


if __name__ == "__main__":
    warm_up(CHECKOUT)
    sizes = [int(size) for size in sys.argv[1:]] or USUAL
    columns = [measure(size) for size in sizes]
    print("| Patients |", " | ".join(f"{size:,}" for size in sizes), "|")
    for row in columns[0]:
        print(f"| {row} |", " | ".join(column[row] for column in columns), "|")
