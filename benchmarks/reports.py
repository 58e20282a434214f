"""Whole reports and predictions, by the first release and by this checkout in turn.

python -m benchmarks.reports [moffitt binary:1000x150 survival:35000x73 ...]
"""

import sys
from pathlib import Path
from typing import NamedTuple

from .commands import CHECKOUT, Cost, petil, release, scratch, simulated_study, warm_up, write_study

BINARY = [f"binary:{patients}x{predictors}" for patients in (100, 1_000, 10_000) for predictors in (15, 150)]
SURVIVAL = [f"survival:{patients}x73" for patients in (400, 3_500, 35_000)]
USUAL = ["moffitt", "tcga-blca", *BINARY, *SURVIVAL]
NEW_PATIENTS = 100_000


class Costs(NamedTuple):
    run: Cost
    predict: Cost | None


def measure(name: str, code: Path) -> Costs:
    """A bundled study, or a simulated one whose final model then predicts for new patients."""
    with scratch() as folder:
        if ":" not in name:
            return Costs(petil(folder, "run", name, code=code), None)
        kind, shape = name.split(":")
        patients, predictors = map(int, shape.split("x"))
        write_study(folder, *simulated_study(kind, patients, predictors))
        new, _ = simulated_study(kind, NEW_PATIENTS, predictors)
        new.to_csv(folder / "new.csv", index=False)
        run = petil(folder, "run", "s.yml", code=code)
        predict = petil(folder, "predict", "reports/s.private/model.petil", "new.csv", "--out", "risks.csv", code=code)
    return Costs(run, predict)


def side_by_side(then: Cost | None, now: Cost | None) -> str:
    if not (then and now):
        return "| |"
    return f"{then.seconds:.3g} s | {now.seconds:.3g} s | {then.seconds / now.seconds:.1f}x"


if __name__ == "__main__":
    warm_up(CHECKOUT)
    print("| Study | Cold `run`, release | Now | Ratio | Memory now | `predict`, release | Now | Ratio |")
    for study in sys.argv[1:] or USUAL:
        then = measure(study, release())
        now = measure(study, CHECKOUT)
        runs = side_by_side(then.run, now.run)
        predictions = side_by_side(then.predict, now.predict)
        print(f"| {study} | {runs} | {now.run.gigabytes:.1f} GB | {predictions} |", flush=True)
