"""Tables of survival and cumulative incidence, formatted for display."""

from __future__ import annotations

import pandas as pd

from ...stats.metrics import Metric
from ..words import capital, count, interval, p_value
from .curves import Curve
from .follow_up import FollowUp
from .groupings import GroupCurves, Grouping
from .sentences import quantity


def overall(patients: FollowUp, curve: Curve, horizons: list[float]) -> pd.DataFrame:
    """The number at risk and the curve's height at each horizon."""
    columns = {
        "Years": [f"{years:g}" for years in horizons],
        "At risk": [f"{(patients.years >= years).sum():,}" for years in horizons],
        f"{quantity(patients)} (95% CI)": [interval(curve.at(years), 3) for years in horizons],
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
    for name, curve in curves.items():
        columns[capital(name)] = [interval(curve.risk_at(years), 3) for years in horizons]
    return pd.DataFrame(columns)


def by_group(comparisons: list[GroupCurves], horizons: list[float]) -> pd.DataFrame:
    """A row for each group. A variable's name and its tests are on the row of its first group."""
    rows = []
    for compared in comparisons:
        for number, (level, members) in enumerate(compared.grouping.members.items()):
            row = {"Variable": "", "Group": level} | _counts(members)
            for years in horizons:
                row[count(years, "year")] = _height(compared.curves[level], years)
            if number == 0:
                row |= {"Variable": compared.grouping.title} | _tests(compared)
            rows.append(row)
    return pd.DataFrame(rows)


def _counts(members: FollowUp) -> dict[str, str]:
    counts = {"Patients": f"{len(members):,}", "Events": f"{members.event.sum():,}"}
    if members.competitor:
        counts["Competing events"] = f"{members.competing.sum():,}"
    return counts


def _height(curve: Curve, years: float) -> str:
    """An estimate with its interval, or with the reason why it has none."""
    height = curve.at(years)
    risk = curve.risk_at(years)
    if height and risk == Metric(0, 0, 0):
        return f"{height.estimate:.2f} (no events)"
    if height and risk and risk.estimate > 1 - 1e-9:
        return f"{height.estimate:.2f} (none left)"
    return interval(height)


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
