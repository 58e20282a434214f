"""Follow-up that is possible but doubtful. What is impossible is refused as it is read, in ``outcomes.py``."""

import re

from ...errors import InputError
from ...schema import Variable
from ...study import Study
from ..cells import words
from ..data import Reading

OLDEST = 125  # years
RECURRENCE_NAME = re.compile(
    r"recur|relaps|progress|metast|\b(pfs|pfi|rfs|dfs|dfi|efs|ttp|bcr)(\b|_?t|days|months|years)"
)


def check_follow_up(reading: Reading, study: Study, variables: dict[str, Variable]) -> list[str]:
    cautions = []
    for name, endpoint in study.endpoints.items():
        if name not in reading.outcomes.values:
            continue
        label = study.event_label(name)
        if label == "death" and RECURRENCE_NAME.search(words(" ".join(endpoint.columns))):
            cautions.append(
                f"The event in '{endpoint.event}' is reported as death. If it is something else, give it a `label`."
            )
        if study.confirmed.long_follow_up:
            continue
        years = reading.outcomes.values[f"{name}_years"]
        _refuse_impossible_ages(reading, name, study)
        far = years > max(25, 3 * years.quantile(0.9))
        if far.any():
            cautions.append(
                f"For {far.sum():,} of the patients, follow-up for {label} is over 25 years and over three times as "
                "long as for nine in ten. Check for a mistyped date or a missing-value code."
            )
        elif years.median() > 25:
            cautions.append(f"Half the patients were followed for {label} for over 25 years. Check the unit of time.")
    return cautions


def _refuse_impossible_ages(reading: Reading, name: str, study: Study) -> None:
    """Months read as years can pass for long follow-up, until they are added to the patient's age."""
    ages = [column for column in reading.values.select_dtypes(float) if words(column).split()[:1] == ["age"]]
    if not ages or not 18 < reading.values[ages[0]].median() < 100:
        return
    age = reading.values[ages[0]]
    too_old = (age < 110) & (age + reading.outcomes.values[f"{name}_years"] > OLDEST)
    endpoint = study.endpoints[name]
    if too_old.mean() > 0.02:
        raise InputError(
            f"{reading.table[(endpoint.time or endpoint.end)[0]].where(too_old)}: with their '{ages[0]}', follow-up "
            f"would end past the age of {OLDEST}. Check the `unit` and the dates. If it is real, set "
            "`confirmed: {long_follow_up: true}`."
        )
