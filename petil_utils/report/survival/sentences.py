"""The captions and computed sentences that go with survival curves."""

import numpy as np
from lifelines import KaplanMeierFitter
from lifelines.utils import median_survival_times

from ...cohort.data import Data
from ...cohort.outcomes import UNSEEN
from .. import histograms
from ..words import NOT_ESTIMABLE, count, interval, listing, p_equals, tally
from .follow_up import FollowUp
from .groupings import MOST_GROUPS, GroupCurves, Grouping, from_the_start, known_later, not_shown

NOT_REACHED = "not reached"
FEWEST_FOR_A_MEAN = 5  # patients; a smaller group's mean would come near to showing them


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
        text += f" It ended in {patients.competitor} for {tally(patients.competing.sum())} of them,"
        return f"{text} so this outcome gets cumulative incidences and Gray's test."
    return f"{text} No competing event is recorded, so this outcome gets Kaplan-Meier curves and the log-rank test."


def _median(fitter: KaplanMeierFitter) -> str:
    if not np.isfinite(fitter.median_survival_time_):
        return NOT_REACHED
    limits = median_survival_times(fitter.confidence_interval_).iloc[0]
    return interval([fitter.median_survival_time_, *limits], 1, named=True).replace(NOT_ESTIMABLE, NOT_REACHED)


def medians(patients: FollowUp, to_event: KaplanMeierFitter, to_censoring: KaplanMeierFitter) -> str:
    """The events and the median follow-up, with the median time to the event unless something competes."""
    text = f"Among {tally(len(patients))} patients, {tally(patients.event.sum())} had the event ({patients.label})"
    if patients.competitor:
        text += f" and {tally(patients.competing.sum())} had {patients.competitor}. In years,"
    else:
        text += f". In years, the median time to it is {_median(to_event)}, and"
    text += f" the median follow-up is {_median(to_censoring)}."
    if patients.cut_at:
        text += f" Follow-up was cut at {count(patients.cut_at, 'year')}, so no median here can exceed that."
    if patients.cohort.groups is not None:
        text += " Rows of one patient are treated as independent in this chapter, so its intervals may be too narrow."
    return text


def overall_figure(patients: FollowUp) -> str:
    """The caption of the whole cohort's curve."""
    return (
        f"{_estimates(patients)} in all {tally(len(patients))} patients, with the 95% band. The histogram shows when"
        f" follow-up ended, as a percentage of those for whom it ended in each way. {histograms.NOTE}"
    )


def overall_table(patients: FollowUp) -> str:
    """The caption of the whole cohort's estimates."""
    return f"{_estimates(patients)} at each horizon."


def competing_figure(patients: FollowUp) -> str:
    """The caption of the curves that show what censoring the competing event overstates."""
    return (
        f"Aalen-Johansen cumulative incidence of {patients.label} and of {patients.competitor} in"
        f" {tally(len(patients))} patients, with 95% bands. The dashed line is one minus the "
        "Kaplan-Meier estimate, which"
        f" overstates the risk of {patients.label}."
    )


def competing_table(patients: FollowUp) -> str:
    """The caption of the same estimates at the horizons."""
    return (
        f"Cumulative incidence of {patients.label} and of {patients.competitor} at each horizon, with 95% intervals."
        " The last column is one minus the Kaplan-Meier estimate."
    )


def lost_before_death(data: Data, patients: FollowUp) -> str:
    """How many deaths came too long after the last check to count as competing. Empty if none did."""
    outcomes = patients.cohort.outcomes
    if patients.outcome == "death" or "death" not in outcomes:
        return ""
    died_long_after = (outcomes["death"] == 1) & (outcomes["death_years"] > patients.years + UNSEEN)
    lost = patients.censored & died_long_after
    if cut := data.study.endpoints[patients.outcome].censor_at:
        lost &= patients.years < cut  # the others were followed for as long as the study asks
    if not lost.any():
        return ""
    return (
        f"For {count(lost.sum(), 'patient')} who died, follow-up for {patients.label} had ended over a year before;"
        " they are censored there."
    )


def nothing_competes(data: Data) -> str:
    """What to say of a study in which no competing event is recorded."""
    text = "No patient has a competing event on record."
    if data.study.composite_death:
        return f"{text} A death counts as the event in {data.label('recurrence')}, so it does not compete."
    if "death" not in data.study.endpoints:
        text += (
            f" If any died first and were censored for it, the risk of {data.label('recurrence')} above is overstated."
        )
    return text


def which_groupings(data: Data, patients: FollowUp) -> str:
    """Why these variables are shown and not others. Empty if they are just those that the study declares."""
    if not data.study.subgroups:
        shown = [data.label(grouping.variable) for grouping in from_the_start(data, patients)]
        if not shown:
            return f"The study file declares no subgroups, and no baseline variable has 2 to {MOST_GROUPS} groups."
        return f"The study file declares no subgroups, so its first suitable variables are shown: {listing(shown)}."

    sentences = []
    skipped = not_shown(data, patients)
    if skipped:
        names = listing(map(data.label, skipped))
        sentences.append(f"Not shown, for having fewer than two groups or more than {MOST_GROUPS}: {names}.")
    later = [name for name in known_later(data) if name in data.study.subgroups and name not in skipped]
    if later:
        sentences.append(f"Known only later, and so left to the landmark analysis: {listing(map(data.label, later))}.")
    return " ".join(sentences)


def group_figure(compared: GroupCurves) -> str:
    """The caption of one variable's curves."""
    grouping = compared.grouping
    return (
        f"{_estimates(grouping.patients)} by {grouping.title}, with 95% bands ({tally(len(grouping.patients))} patients"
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
        f" were known from the start ({tally(len(grouping.patients))} patients). Bands are 95% intervals, and boxes the"
        " observed times."
    )


def mean_table(patients: FollowUp, comparisons: list[GroupCurves]) -> str:
    """The caption of the mean times."""
    text = f"Mean years of follow-up for {patients.label}, to the event or to wherever follow-up ended."
    if not patients.competitor:
        text += " The restricted mean is the area under the Kaplan-Meier curve, and allows for censoring."
    if comparisons:
        text += " The groups are known only later, so their means are descriptive and biased by immortal time."
    sizes = [len(members) for compared in comparisons for members in compared.grouping.members.values()]
    if min([len(patients), *sizes]) < FEWEST_FOR_A_MEAN:
        text += f" No mean is given for fewer than {FEWEST_FOR_A_MEAN} patients."
    return text


def landmark_figure(compared: GroupCurves, landmark: float) -> str:
    """The caption of a landmark analysis."""
    grouping = compared.grouping
    text = (
        f"Landmark analysis: {_estimates(grouping.patients)} by {grouping.title}, among {tally(len(grouping.patients))}"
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
