"""Refusing, before any analysis, a cohort that could not be analysed."""

from __future__ import annotations

from ..errors import Problems
from .cells import fold
from .data import Data

MIN_PATIENTS, MAX_PATIENTS, MIN_CLASS = 20, 100_000, 8


def check_analysable(data: Data, file: str) -> None:
    study, cohort, problems = data.study, data.cohort, Problems()
    with problems.noted():
        data.stage_order()
    if not data.predictors:
        problems.append(f"{file}: no predictor is usable; each is empty, constant or known only later.")
    for name, endpoint in study.endpoints.items():
        if len(known := cohort.having(name)) < MIN_PATIENTS or not (known.outcomes[name] == 1).any():
            problems.append(
                f"{file}, column '{endpoint.event}': {len(known)} patients have follow-up and "
                f"{(known.outcomes[name] == 1).sum()} the event; at least {MIN_PATIENTS} and 1 are needed. "
                "Check `positive`."
            )
    if study.outcome:
        known = cohort.having("outcome")
        tested, patient = known.private["fixed_test"], known.private["patient"]
        events, others = (patient[~tested & (known.y == side)].nunique() for side in (1, 0))
        if min(events, others) < MIN_CLASS or events + others < MIN_PATIENTS:
            problems.append(
                f"{file}, column '{study.outcome.column}': {events} patients have the outcome and {others} do "
                f"not. Too few: cross-validation needs at least {MIN_CLASS} of each and {MIN_PATIENTS} in all. "
                "Check `positive`, or gather more patients."
            )
        with problems.noted():
            data.block_folds()
        if set(patient[tested]) & set(patient[~tested]):
            problems.append(f"{file} and the `test` file share an id. Keep each patient in one of them.")
    for name, other in data.external.items():
        if shared := set(other.private["id"].map(fold)) & set(cohort.private["id"].map(fold)) - {""}:
            same = other.values[data.predictors].assign(id_=other.private["id"])
            if len(same.merge(cohort.values[data.predictors].assign(id_=cohort.private["id"]))):
                problems.append(f"'{name}' shares {len(shared)} ids, and whole rows, with {file}. Remove them.")
    problems.stop_if_any()
