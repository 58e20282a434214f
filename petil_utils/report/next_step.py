"""The step that a study's findings call for. These rules see numbers only, so every branch can be tested."""

from typing import NamedTuple

from ..stats.metrics import Metric
from ..stats.sample_size import VALIDATION_EVENTS
from . import claims
from .words import listing


class Trial(NamedTuple):
    """How the final model did in one external cohort."""

    cohort: str
    target: str  # in words
    auc: Metric | None
    observed_expected: Metric | None
    slope: Metric | None
    large: bool  # it meets the rule of thumb
    helps: bool | None  # at the study's threshold it beat treating everyone and no one; None if there is no threshold

    @property
    def discriminates(self) -> bool:
        return self.auc is not None and self.auc.low > 0.5

    @property
    def faults(self) -> list[str]:
        """The ways in which the risks were clearly wrong."""
        measures = [(self.observed_expected, "too high", "too low"), (self.slope, "too extreme", "too cautious")]
        found = []
        for metric, if_below, if_above in measures:
            if metric is None or _near_one(metric):
                continue
            if metric.high < 1:
                found.append(if_below)
            elif metric.low > 1:
                found.append(if_above)
        return found


class Standing(NamedTuple):
    """How far one outcome's final model has come."""

    evidence: claims.Evidence
    enough_patients: bool  # by Riley's criteria
    trials: list[Trial]


def _near_one(metric: Metric) -> bool:
    lowest, highest = claims.NEAR_ONE
    return metric.low > lowest and metric.high < highest


def reading(trial: Trial) -> str:
    """What an external cohort showed, without the numbers."""
    opening = f"In {trial.cohort}, the final model"
    if not trial.discriminates:
        return f"{opening} was not shown to predict {trial.target} better than chance."
    opening += f" predicted {trial.target} better than chance"
    if trial.faults:
        return f"{opening}, but its risks were {listing(trial.faults)}."
    measures = [trial.observed_expected, trial.slope]
    if all(metric is not None and _near_one(metric) for metric in measures):
        return f"{opening}, with observed over expected risk and the calibration slope both close to 1."
    return f"{opening}; its risks were not clearly wrong, but the intervals are too wide to show good calibration."


def advice(standing: Standing) -> str:
    """The first hurdle that the model has not cleared, and what to do about it."""
    opening = f"For {standing.evidence.target},"
    if not standing.evidence.supported:
        return f"{opening} {_without_a_claim(standing)}"
    if setback := _after_a_setback(standing.trials):
        return f"{opening} {setback}"
    if not standing.enough_patients:
        return (
            f"{opening} add patients until Riley's criteria are met, and refit: a model from fewer is likely to "
            "change. Then validate the new model in an external cohort."
        )
    return f"{opening} {_towards_use(standing.trials)}"


def _without_a_claim(standing: Standing) -> str:
    evidence = standing.evidence
    if not evidence.testable and evidence.uses_predictors and evidence.auc.low > 0.5:
        return (
            f"run the permutation test with at least {claims.FEWEST_SHUFFLES} shuffles, since no claim can be made "
            "without it."
        )
    if hopeful := [trial.cohort for trial in standing.trials if trial.discriminates]:
        return (
            "test the model in further patients before it is used. The development patients support no claim, "
            f"although it did better than chance in {listing(hopeful)}."
        )
    if not standing.enough_patients:
        return (
            "gather more patients before any model is used. With fewer than Riley's criteria ask for, a real signal "
            "can be missed."
        )
    return (
        "look for more informative predictors before any model is used. The cohort meets Riley's criteria, and yet "
        "prediction was not shown to be better than chance."
    )


def _after_a_setback(trials: list[Trial]) -> str:
    if failed := [trial.cohort for trial in trials if trial.large and not trial.discriminates]:
        return (
            f"find out why the model was not shown to beat chance in {listing(failed)}: compare the patients, and how "
            "the predictors and the outcome were measured. Recalibration cannot mend a ranking."
        )
    if wrong := [trial.cohort for trial in trials if trial.discriminates and trial.faults]:
        return (
            f"recalibrate the model before it is used in patients like those of {listing(wrong)}, and validate the "
            "updated model in further patients."
        )
    return ""


def _towards_use(trials: list[Trial]) -> str:
    size = f"at least {VALIDATION_EVENTS} patients with the outcome and {VALIDATION_EVENTS} without"
    if not trials:
        return f"validate the model, unchanged, in an external cohort that has {size}."
    large = [trial for trial in trials if trial.large]
    if not large:
        return f"validate the model in a larger external cohort, which has {size}."
    if unsettled := [trial.cohort for trial in trials if not trial.discriminates]:
        return f"validate the model in more patients like those of {listing(unsettled)}, where too few were scored."
    if any(trial.helps is None for trial in large):
        return (
            "agree with clinicians on the risk at which they would act, and check the model's net benefit at that "
            "threshold. If it has one, a study of its impact on care can follow."
        )
    if idle := [trial.cohort for trial in large if not trial.helps]:
        return (
            f"reconsider the decision that the model is to serve. At the stated threshold, its net benefit in "
            f"{listing(idle)} was no better than that of the better simple rule, to treat everyone or to treat no one."
        )
    return (
        f"study whether using the model improves care. In {listing(trial.cohort for trial in large)} it showed no "
        "clear fault, and at the stated threshold its estimated net benefit was above that of treating everyone or "
        "no one."
    )
