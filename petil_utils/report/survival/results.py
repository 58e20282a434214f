"""What results.json holds about survival curves."""

from __future__ import annotations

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
        "kaplan_meier": {f"{years:g}": curve.at(years) for years in horizons},
    }


def outcome(patients: FollowUp, curve: Curve, comparisons: list[GroupCurves], horizons: list[float]) -> dict:
    """One outcome's part of the entry `time_to_event`."""
    entry = {
        "events": patients.event.sum(),
        "competing_events": patients.competing.sum(),
        "incidence": _incidence(curve, horizons),
        "groups": {compared.grouping.variable: _groups(compared, horizons) for compared in comparisons},
    }
    return {patients.outcome: entry}


def _incidence(curve: Curve, horizons: list[float]) -> dict[str, Metric | None]:
    return {f"{years:g}": curve.risk_at(years) for years in horizons}


def _groups(compared: GroupCurves, horizons: list[float]) -> dict[str, Any]:
    entry: dict[str, Any] = {"test": name_of_test(compared.grouping.patients), **compared.test._asdict()}
    if compared.competing_test is not None:
        entry["competing"] = compared.competing_test._asdict()
    entry["incidence"] = {level: _incidence(curve, horizons) for level, curve in compared.curves.items()}
    return entry
