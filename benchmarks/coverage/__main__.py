"""Simulate studies, and count how often each printed 95% interval holds its truth.

python -m benchmarks.coverage [--studies N] [--first-seed S] [--patients 100] [--jobs J] [--save FILE.csv] [FAMILY ...]
"""

import argparse

import joblib
import pandas as pd

from . import inference, performance, risks
from .scenarios import SCENARIOS, SIZES, Scenario

FAMILIES = {
    "cross-validation": performance.cross_validation,
    "external": performance.external,
    "centres": performance.centres,
    "time": inference.over_time,
    "ratios": inference.ratios,
    "risks": risks.risks,
}
FINAL = "Final model's AUC"


def simulate(family: str, scenario: Scenario, seeds: range) -> pd.DataFrame:
    """A row for each interval of each study."""
    rows = [
        {"family": family, **scenario._asdict(), "seed": seed, **check._asdict(), "covers": check.covers}
        for seed in seeds
        for check in FAMILIES[family](scenario, seed)
    ]
    return pd.DataFrame(rows)


def report(checks: pd.DataFrame) -> None:
    """Print the coverage in percent, and the bias of the final model's AUC."""
    for family, own in checks.groupby("family", sort=False):
        for columns in (["patients", "signal"], ["outcome"]):
            table = 100 * own.pivot_table("covers", "quantity", columns, sort=False).sort_index(axis="columns")
            print(f"\n{family}\n{table.round(1).to_string(na_rep='')}")
    final = checks[checks["quantity"] == FINAL]
    if len(final):
        error = (final["estimate"] - final["true"]).groupby([final["patients"], final["signal"]])
        print(f"\n{FINAL}: bias\n{error.agg(['mean', 'sem', 'size']).round(4).to_string()}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("families", nargs="*", metavar="FAMILY", help=f"any of {', '.join(FAMILIES)}; by default all")
    parser.add_argument("--studies", type=int, default=200, help="in each small scenario; a large one gets half")
    parser.add_argument("--first-seed", type=int, default=0)
    parser.add_argument("--patients", type=int, choices=SIZES, help="only cohorts of this size")
    parser.add_argument("--jobs", type=int, default=-1)
    parser.add_argument("--save", metavar="FILE.csv", help="also write every interval here")
    options = parser.parse_args()

    small, large = SIZES
    seeds = {
        small: range(options.first_seed, options.first_seed + options.studies),
        large: range(options.first_seed, options.first_seed + options.studies // 2),
    }
    tasks = [
        joblib.delayed(simulate)(family, each, seeds[each.patients])
        for family in options.families or FAMILIES
        for each in SCENARIOS
        if options.patients in (None, each.patients)
    ]
    checks = pd.concat(joblib.Parallel(options.jobs)(tasks), ignore_index=True)
    if options.save:
        checks.to_csv(options.save, index=False)
    report(checks)
