"""Refusing, before any analysis, a cohort that could not be analysed."""

from ...errors import InputError, Problems
from ..data import Data

MIN_PATIENTS, MAX_PATIENTS, MIN_CLASS = 20, 100_000, 8


def check_analysable(data: Data, file: str) -> None:
    problems = Problems()
    if not data.predictors:
        problems.append(f"{file}: no predictor is usable; each is empty, constant or known only later.")
    for check in (_enough_follow_up, _enough_outcomes):
        with problems.noted():
            check(data, file)
    with problems.noted():
        data.stage_order()
    problems.stop_if_any()


def _enough_follow_up(data: Data, file: str) -> None:
    problems = Problems()
    for name, endpoint in data.study.endpoints.items():
        status = data.cohort.outcomes[name].dropna()
        events = (status == 1).sum()
        if len(status) < MIN_PATIENTS or not events:
            problems.append(
                f"{file}, column '{endpoint.event}': {len(status)} patients have follow-up and {events} the event; "
                f"at least {MIN_PATIENTS} and 1 are needed. Check `positive`."
            )
    problems.stop_if_any()


def _enough_outcomes(data: Data, file: str) -> None:
    if not data.study.outcome:
        return
    outcome = data.cohort.outcomes["outcome"]
    tested = data.cohort.private["fixed_test"]
    patient = data.cohort.private["patient"]
    events = patient[~tested & (outcome == 1)].nunique()
    others = patient[~tested & (outcome == 0)].nunique()
    if min(events, others) < MIN_CLASS or events + others < MIN_PATIENTS:
        raise InputError(
            f"{file}, column '{data.study.outcome.column}': {events} patients have the outcome and {others} do "
            f"not. Too few: cross-validation needs at least {MIN_CLASS} of each and {MIN_PATIENTS} in all. "
            "Check `positive`, or gather more patients."
        )
    if set(patient[tested]) & set(patient[~tested]):
        raise InputError(
            f"{file} and the `test` file share an id. Keep each patient in one of them or, if they are different "
            "people, set `confirmed: {separate_patients: true}`."
        )
