"""What may be claimed, given what validation found. These rules see numbers only, so every branch can be tested."""

from typing import NamedTuple

import numpy as np

from ..stats.metrics import Metric
from .words import count, fixed, interval, listing, p_equals

LEVEL = 0.05  # the largest permutation P that supports a claim
FEWEST_SHUFFLES = 19  # with fewer, P cannot be as small as that
NEAR_ONE = (0.8, 1.25)  # a slope whose whole interval is in this range is close to ideal


class Evidence(NamedTuple):
    """All that the verdict on one outcome rests on."""

    target: str  # in words
    auc: Metric  # of the final model, as it is reported
    shuffles: int
    p: float | None  # None where there was no permutation test
    fixed: bool = False  # the final model was named in advance, so it alone was tested
    uses_predictors: bool = True

    @property
    def testable(self) -> bool:
        """Whether there were enough shuffles for any result to have supported a claim."""
        return self.p is not None and self.shuffles >= FEWEST_SHUFFLES

    @property
    def supported(self) -> bool:
        if self.p is None or self.p > LEVEL:
            return False
        return bool(self.uses_predictors and self.auc.low > 0.5)


def claim(evidence: Evidence) -> str:
    """The verdict: a claim, no claim, or no claim yet."""
    statement = f"the predictors predict {evidence.target}"
    if evidence.fixed:
        statement = f"the final model predicts {evidence.target}"
    if evidence.p is None or not evidence.testable:
        return _not_yet(evidence, statement)

    test = f"permutation test, {p_equals(evidence.p)}"
    if evidence.p <= 1 / (evidence.shuffles + 1) + 1e-12:
        test += f", the smallest possible with {evidence.shuffles:,} shuffles"
    if evidence.supported:
        grade = ("weak", "modest", "moderate", "strong")[np.digitize(round(evidence.auc.estimate, 3), [0.6, 0.7, 0.8])]
        subject = "The predictors carry"
        if evidence.fixed:
            subject = "The final model carries"
        return f"{subject} {grade} information about {evidence.target} ({test})."

    reasons = _doubts(evidence)
    if evidence.p > LEVEL:
        reasons.append(f"the permutation test gave {p_equals(evidence.p)}, which is above {LEVEL}")
        return f"These data cannot support a claim that {statement}: {'; '.join(reasons)}."
    return (
        f"These data cannot support a claim that {statement}: {'; '.join(reasons)}, although the permutation test "
        f"gave {p_equals(evidence.p)}."
    )


def _doubts(evidence: Evidence) -> list[str]:
    """What stands against a claim, apart from the permutation test."""
    if not evidence.uses_predictors:
        return ["the final model uses no predictor"]
    if not evidence.auc.low > 0.5:
        return ["the AUC's interval does not lie above 0.5, which is chance"]
    return []


def _not_yet(evidence: Evidence, statement: str) -> str:
    why = "no permutation test was run"
    if evidence.p is not None:
        least = fixed(1 / (evidence.shuffles + 1), 3)
        why = f"{count(evidence.shuffles, 'shuffle')} cannot give a permutation P below {least}"
    text = (
        f"No claim can be made yet that {statement}, because {why}. A claim needs a P of {LEVEL} or less, and so at "
        f"least {FEWEST_SHUFFLES} shuffles."
    )
    if doubts := _doubts(evidence):
        text += f" Besides, {listing(doubts)}."
    return text


def slope_reading(slope: Metric) -> str:
    """What a calibration slope shows. Only a narrow interval can show that the slope is right."""
    lowest, highest = NEAR_ONE
    if slope.low > lowest and slope.high < highest:
        return "which is close to the ideal of 1"
    if slope.high < 1 and slope.low <= 0:
        return "so its risks are too extreme, and may carry no information"
    if slope.high < 1:
        return "so its risks are too extreme"
    if slope.low > 1:
        return "so its risks are too cautious"
    fault = "too extreme or too cautious"
    if slope.low > lowest:
        fault = "too cautious"
    elif slope.high < highest:
        fault = "too extreme"
    return f"which is too uncertain to show good calibration: its risks may be {fault}"


def slope_sentence(target: str, slope: Metric | None) -> str:
    if slope is None:
        return f"For {target}, the final model's calibration slope cannot be usefully estimated."
    return (
        f"For {target}, the final model's calibration slope is {interval(slope, named=True)}, {slope_reading(slope)}."
    )
