"""Tables of survival and cumulative incidence, formatted for display."""

from collections.abc import Callable

import pandas as pd

from ...disclosure import WITHHELD, rule
from ..words import NOT_ESTIMABLE, capital, count, fixed, interval, p_value, tally
from .curves import Curve
from .follow_up import FollowUp
from .groupings import GroupCurves, Grouping
from .sentences import FEWEST_FOR_A_MEAN, quantity


def overall(patients: FollowUp, curve: Curve, horizons: list[float]) -> pd.DataFrame:
    """The number at risk and the curve's height at each horizon."""
    columns = {
        "Years": [f"{years:g}" for years in horizons],
        "At risk": [rule().roughly((patients.years >= years).sum()) for years in horizons],
        f"{quantity(patients)} (95% CI)": _where_shown(
            patients, horizons, [_height(curve, years, 3) for years in horizons]
        ),
    }
    return pd.DataFrame(columns)


def competing_risks(
    patients: FollowUp, event: Curve, competing: Curve, naive: Curve, horizons: list[float]
) -> pd.DataFrame:
    """The incidence of the event and of its competitor, and the event's if the competitor is censored."""
    curves = {
        patients.label: event,
        str(patients.competitor): competing,
        f"{patients.label}, if competing events were censored": naive,
    }
    columns = {"Years": [f"{years:g}" for years in horizons]}
    for (name, curve), whose in zip(curves.items(), (patients, patients.of_competitor(), patients)):
        columns[capital(name)] = _where_shown(whose, horizons, [_risk(curve, years) for years in horizons])
    return pd.DataFrame(columns)


def by_group(comparisons: list[GroupCurves], horizons: list[float]) -> pd.DataFrame:
    """A row for each group. A variable's name and its tests are on the row of its first group."""
    rows = []
    for compared in comparisons:
        shown = compared.grouping.shown_times(horizons)
        for number, (level, members) in enumerate(compared.grouping.members.items()):
            cells = _counts(members, "{:,}".format)
            for years in horizons:
                height = _height(compared.curves[level], years)
                cells[count(years, "year")] = height if years in shown[level] else WITHHELD
            if level in compared.grouping.hidden:
                cells = dict.fromkeys(cells, WITHHELD)
            row = {"Variable": "", "Group": level} | cells
            if number == 0:
                row |= {"Variable": compared.grouping.title} | _tests(compared)
            rows.append(row)
    return pd.DataFrame(rows)


def _where_shown(patients: FollowUp, horizons: list[float], cells: list[str]) -> list[str]:
    shown = patients.shown_times(horizons)
    return [cell if years in shown else WITHHELD for years, cell in zip(horizons, cells)]


def _counts(members: FollowUp, text: Callable[[int], str]) -> dict[str, str]:
    counts = {"Patients": text(len(members)), "Events": text(members.event.sum())}
    if text is not tally and rule().is_partial(members.outcome):
        counts["Patients"] = rule().roughly(len(members))
    if members.competitor:
        counts["Competing events"] = text(members.competing.sum())
    return counts


def _height(curve: Curve, years: float, digits: int = 2) -> str:
    """An estimate with its interval, or with the reason why it has none."""
    height = curve.at(years)
    reason = _why_no_interval(curve, years)
    if height and reason:
        return f"{fixed(height.estimate, digits)} ({reason})"
    return interval(height, digits)


def _risk(curve: Curve, years: float) -> str:
    """As ``_height``, for the chance of having had the event."""
    risk = curve.risk_at(years)
    reason = _why_no_interval(curve, years)
    if risk and reason:
        return f"{fixed(risk.estimate, 3)} ({reason})"
    return interval(risk, 3)


def _why_no_interval(curve: Curve, years: float) -> str | None:
    """A risk of zero or one has no standard error."""
    risk = curve.risk_at(years)
    if risk and risk.estimate < 1e-9:
        return "no events"
    if risk and risk.estimate > 1 - 1e-9:
        return "none left"
    return None


def mean_times(patients: FollowUp, whole: Curve, comparisons: list[GroupCurves], horizon: float) -> pd.DataFrame:
    """The mean time observed, and the restricted mean, for all patients and for each group."""
    rows = [{"Variable": "All patients", "Group": ""} | _means(patients, whole, horizon, tally)]
    for compared in comparisons:
        variable = compared.grouping.title
        for level, members in compared.grouping.members.items():
            cells = _means(members, compared.curves[level], horizon, "{:,}".format)
            if level in compared.grouping.hidden:
                cells = dict.fromkeys(cells, WITHHELD)
            rows.append({"Variable": variable, "Group": level} | cells)
            variable = ""
    return pd.DataFrame(rows)


def _means(members: FollowUp, curve: Curve, horizon: float, text: Callable[[int], str]) -> dict[str, str]:
    cells = _counts(members, text)
    if len(members) < FEWEST_FOR_A_MEAN:
        return cells
    cells["Mean years observed (SD)"] = f"{fixed(members.years.mean())} ({fixed(members.years.std())})"
    if curve.is_survival:
        column = f"Restricted mean, to {count(horizon, 'year')}"
        restricted = curve.restricted_mean(horizon)
        cells[column] = NOT_ESTIMABLE
        if restricted is not None:
            cells[column] = fixed(restricted)
    return cells


def _tests(compared: GroupCurves) -> dict[str, str]:
    if compared.competing_test is None:
        return {"Log-rank P": p_value(compared.test.p)}
    return {"Gray's P": p_value(compared.test.p), "Gray's P, competing": p_value(compared.competing_test.p)}


def pairs(tested: dict[Grouping, pd.DataFrame]) -> pd.DataFrame:
    """A row for each pair of groups, from each variable's columns `p` and `holm`, indexed by pair."""
    rows = []
    for grouping, tests in tested.items():
        variable = grouping.title
        for (group, against), test in tests.iterrows():
            rows.append([variable, group, against, p_value(test["p"]), p_value(test["holm"])])
            variable = ""
    return pd.DataFrame(rows, columns=["Variable", "Group", "Against", "P", "Holm-adjusted P"])
