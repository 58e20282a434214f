"""The kinds of simulated study, and the record of one interval."""

from collections.abc import Sequence
from itertools import product
from typing import NamedTuple

from petil_utils.protocol import Protocol
from petil_utils.validation.targets import Sample, Target

from ..cohorts import binary_cohort, timed_cohort

OUTCOMES = ("binary", "censored", "competing")
SIZES = (100, 1_000)
SIGNALS = ("linear", "one", "curved")  # a cohort with signal takes these in turn
PREDICTORS = 8
MISSING = 0.05  # of the cells, which leaves a third of the patients with a gap
HORIZON = 3
THRESHOLD = 0.4  # for net benefit
NEW_PATIENTS = 10**6  # added to a seed, for the patients that give the truth

# The default folds, with fewer repeats and a smaller network and forest, so that thousands of studies can be run.
PROTOCOL = Protocol(repeats=3, epochs=2, draws=2, trees=40, bootstraps=200)


class Scenario(NamedTuple):
    outcome: str
    patients: int
    signal: bool

    def kind_of_signal(self, seed: int) -> str:
        return SIGNALS[seed % len(SIGNALS)] if self.signal else "none"

    def draw(self, patients: int, seed: int, signal: str, missing: float = MISSING) -> Sample:
        """Some patients of this scenario's kind."""
        seed = 10 * seed + OUTCOMES.index(self.outcome)
        if self.outcome == "binary":
            return Sample(*binary_cohort(patients, PREDICTORS, seed, signal, missing), None, PROTOCOL, seed)
        X, status, years = timed_cohort(patients, PREDICTORS, seed, signal, missing, self.outcome == "competing")
        return Sample(X, status, None, PROTOCOL, seed, years, (Target("death", HORIZON),))


SCENARIOS = [Scenario(*each) for each in product(OUTCOMES, SIZES, (False, True))]


class Check(NamedTuple):
    """One printed interval, beside the truth that it is for."""

    quantity: str
    estimate: float
    low: float
    high: float
    true: float

    @property
    def covers(self) -> bool:
        return bool(self.low - 1e-9 <= self.true <= self.high + 1e-9)


def checked(quantity: str, interval: Sequence[float] | None, true: float | None) -> list[Check]:
    """Nothing, if the report would print no interval."""
    if interval is None or true is None:
        return []
    return [Check(quantity, *map(float, interval), float(true))]
