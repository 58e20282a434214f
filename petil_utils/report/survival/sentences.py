"""The captions and computed sentences that go with survival curves."""

from __future__ import annotations

import numpy as np
from lifelines import KaplanMeierFitter
from lifelines.utils import median_survival_times

from ...cohort.data import Data
from ..words import NOT_ESTIMABLE, count, interval, listing, p_equals
from .follow_up import FollowUp
from .groupings import MOST_GROUPS, GroupCurves, Grouping, not_shown

NOT_REACHED = "not reached"


def quantity(patients: FollowUp) -> str:
    """What the height of this outcome's curves means."""
    if patients.competitor:
        return f"Cumulative incidence of {patients.label}"
    if patients.label == "death":
        return "Survival"
    return f"Free of {patients.label}"


def name_of_test(patients: FollowUp) -> str:
    """The test that compares this outcome's curves."""
    return "Gray" if patients.competitor else "log-rank"


def _estimates(patients: FollowUp) -> str:
    if patients.competitor:
        return f"Aalen-Johansen estimates of the cumulative incidence of {patients.label}"
    if patients.label == "death":
        return "Kaplan-Meier estimates of survival"
    return f"Kaplan-Meier estimates of staying free of {patients.label}"


def _tested(compared: GroupCurves) -> str:
    patients = compared.grouping.patients
    if compared.competing_test is None:
        return f"log-rank {p_equals(compared.test.p)}"
    for_competitor = f"for {patients.competitor}, {p_equals(compared.competing_test.p)}"
    return f"Gray's test {p_equals(compared.test.p)}; {for_competitor}"


def how_it_ended(patients: FollowUp) -> str:
    """How many were followed, and whether anything competes with the event."""
    text = f"Follow-up for {patients.label} is recorded for {count(len(patients), 'patient')}."
    if patients.competitor:
        text += f" It ended in {patients.competitor} for {patients.competing.sum():,} of them,"
        return f"{text} so this outcome gets cumulative incidences and Gray's test."
    return f"{text} None had a competing event, so this outcome gets Kaplan-Meier curves and the log-rank test."


def _median(fitter: KaplanMeierFitter) -> str:
    if not np.isfinite(fitter.median_survival_time_):
        return NOT_REACHED
    limits = median_survival_times(fitter.confidence_interval_).iloc[0]
    return interval([fitter.median_survival_time_, *limits], 1).replace(NOT_ESTIMABLE, NOT_REACHED)


def medians(patients: FollowUp, to_event: KaplanMeierFitter, to_censoring: KaplanMeierFitter) -> str:
    """The events and the median follow-up, with the median time to the event unless something competes."""
    text = f"Among {len(patients):,} patients, {patients.event.sum():,} had the event ({patients.label})"
    if patients.competitor:
        text += f" and {patients.competing.sum():,} had {patients.competitor}. In years,"
    else:
        text += f". In years, the median time to it is {_median(to_event)}, and"
    text += f" the median follow-up is {_median(to_censoring)}."
    if patients.cohort.groups is not None:
        text += " Rows of one patient are treated as independent in this chapter, so its intervals are too narrow."
    return text


def overall_figure(patients: FollowUp) -> str:
    """The caption of the whole cohort's curve."""
    return (
        f"{_estimates(patients)} in all {len(patients):,} patients, with the 95% band. The histogram shows when"
        " follow-up ended, as a percentage of those for whom it ended in each way."
    )


def overall_table(patients: FollowUp) -> str:
    """The caption of the whole cohort's estimates."""
    return f"{_estimates(patients)} at each horizon."


def competing_figure(patients: FollowUp) -> str:
    """The caption of the curves that show what censoring the competing event overstates."""
    return (
        f"Aalen-Johansen cumulative incidence of {patients.label} and of {patients.competitor} in"
        f" {len(patients):,} patients, with 95% bands. The dashed line is one minus the Kaplan-Meier estimate, which"
        f" overstates the risk of {patients.label}."
    )


def competing_table(patients: FollowUp) -> str:
    """The caption of the same estimates at the horizons."""
    return f"Cumulative incidence of {patients.label} and of {patients.competitor} at each horizon, with 95% intervals."


def lost_before_death(patients: FollowUp) -> str:
    """How many deaths came too long after the last check to count as competing. Empty if none did."""
    outcomes = patients.cohort.outcomes
    if patients.outcome == "death" or "death" not in outcomes:
        return ""
    lost = (patients.censored & (outcomes["death"] == 1)).sum()
    if not lost:
        return ""
    return (
        f"For {count(lost, 'patient')} who died, follow-up for {patients.label} had ended over a year before; they"
        " are censored there."
    )


def nothing_competes(data: Data) -> str:
    """What to say of a study in which no competing event is recorded."""
    text = "No patient has a competing event on record."
    if "death" not in data.study.endpoints:
        text += (
            f" If any died first and were censored for it, the risk of {data.label('recurrence')} above is overstated."
        )
    return text


def which_groupings(data: Data, patients: FollowUp) -> str:
    """Why these variables are shown and not others. Empty if they are just those that the study declares."""
    if not data.study.subgroups:
        return "The study file declares no subgroups, so its first predictors are shown."
    if skipped := not_shown(data, patients):
        return f"Not shown, for having one group or more than {MOST_GROUPS}: {listing(map(data.label, skipped))}."
    return ""


def group_figure(compared: GroupCurves) -> str:
    """The caption of one variable's curves."""
    grouping = compared.grouping
    return (
        f"{_estimates(grouping.patients)} by {grouping.title}, with 95% bands ({len(grouping.patients):,} patients"
        f" with a value; {_tested(compared)}). The boxes are descriptive only."
    )


def group_table(patients: FollowUp) -> str:
    """The caption of the estimates by group."""
    text = f"{_estimates(patients)} by group at each horizon, with 95% intervals."
    if patients.competitor:
        text += f" The last column compares the groups' incidence of {patients.competitor}."
    return text


def pair_table(patients: FollowUp) -> str:
    """The caption of the tests between pairs."""
    tests = "Gray's tests" if patients.competitor else "Log-rank tests"
    return f"{tests} for {patients.label} between pairs of groups."


def hindsight_figure(grouping: Grouping) -> str:
    """The caption of curves that are split by something not yet known when they start."""
    return (
        f"Descriptive only, and biased by immortal time: {_estimates(grouping.patients)} by {grouping.title}, as if it"
        f" were known from the start ({len(grouping.patients):,} patients). Bands are 95% intervals, and boxes the"
        " observed times."
    )


def landmark_figure(compared: GroupCurves, landmark: float) -> str:
    """The caption of a landmark analysis."""
    grouping = compared.grouping
    text = (
        f"Landmark analysis: {_estimates(grouping.patients)} by {grouping.title}, among {len(grouping.patients):,}"
        f" patients still followed at {count(landmark, 'year')} ({_tested(compared)}). Bands are 95% intervals, and"
        " boxes the observed times."
    )
    if grouping.variable in grouping.patients.values:
        text += " Its value is assumed to have been settled by the landmark."
    return text


def no_landmark(grouping: Grouping, landmark: float) -> str:
    """What to say when a landmark leaves nothing to compare."""
    return (
        f"{grouping.title}: fewer than two groups remain at {count(landmark, 'year')}, so there is no landmark"
        f" analysis of {grouping.patients.label}."
    )
