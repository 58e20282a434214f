"""A quick, seeded run of the simulation behind docs/coverage.md. It is small, so its limits are wide."""

import pandas as pd
import pytest

from benchmarks.coverage.__main__ import FINAL, simulate
from benchmarks.coverage.scenarios import Scenario


def coverage(family, studies, *scenarios):
    checks = pd.concat([simulate(family, Scenario(*each), range(studies)) for each in scenarios])
    return checks, checks.groupby("quantity")["covers"].mean()


@pytest.mark.parametrize(("outcome", "signal"), [("binary", False), ("competing", True)])
def test_cross_validated_intervals_cover(outcome, signal):
    checks, covered = coverage("cross-validation", 24, (outcome, 100, signal))
    assert 0.92 < checks["covers"].mean() < 0.985
    assert covered.min() > 0.83
    final = checks[checks["quantity"] == FINAL]
    assert (final["estimate"] - final["true"]).mean() == pytest.approx(0, abs=0.04)


def test_intervals_in_an_external_cohort_cover_under_censoring():
    checks, covered = coverage("external", 150, ("censored", 100, False))
    assert 0.93 < checks["covers"].mean() < 0.97
    assert covered.min() > 0.9


@pytest.mark.parametrize(("family", "studies"), [("time", 150), ("ratios", 30)])
def test_risks_over_time_and_ratios_cover(family, studies):
    checks, _ = coverage(family, studies, ("censored", 100, True))
    assert 0.91 < checks["covers"].mean() < 0.99


def test_the_interval_of_a_patients_risk_covers():
    _, covered = coverage("risks", 30, ("binary", 100, True), ("competing", 100, True))
    assert covered.between(0.87, 0.99).all()
