"""What results.json holds about survival curves."""

from collections.abc import Callable
from typing import Any

from lifelines import KaplanMeierFitter

from ...stats.metrics import Metric
from .curves import Curve
from .follow_up import FollowUp
from .groupings import GroupCurves
from .sentences import name_of_test


def first_outcome(patients: FollowUp, curve: Curve, reverse: KaplanMeierFitter, horizons: list[float]) -> dict:
    """The entry `survival`, from the Kaplan-Meier curve and the reverse one that gives follow-up."""
    return {
        "endpoint": patients.outcome,
        "events": patients.event.sum(),
        "median_follow_up": reverse.median_survival_time_,
        "kaplan_meier": _read(curve.at, horizons, patients.shown_times(horizons)),
    }


def outcome(patients: FollowUp, curve: Curve, comparisons: list[GroupCurves], horizons: list[float]) -> dict:
    """One outcome's part of the entry `time_to_event`."""
    entry = {
        "events": patients.event.sum(),
        "competing_events": patients.competing.sum(),
        "incidence": _read(curve.risk_at, horizons, patients.shown_times(horizons)),
        "groups": {compared.grouping.variable: _groups(compared, horizons) for compared in comparisons},
    }
    return {patients.outcome: entry}


def _read(at: Callable[[float], Metric | None], horizons: list[float], shown: list[float]) -> dict[str, Metric | None]:
    return {f"{years:g}": at(years) if years in shown else None for years in horizons}


def _groups(compared: GroupCurves, horizons: list[float]) -> dict[str, Any]:
    entry: dict[str, Any] = {"test": name_of_test(compared.grouping.patients), **compared.test._asdict()}
    if compared.competing_test is not None:
        entry["competing"] = compared.competing_test._asdict()
    shown = compared.grouping.shown_times(horizons)
    entry["incidence"] = {
        level: _read(curve.risk_at, horizons, shown[level])
        for level, curve in compared.curves.items()
        if level not in compared.grouping.hidden
    }
    return entry
