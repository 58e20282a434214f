"""The same patient in several rows. Split between folds, such rows let a model recognise what it should predict."""

import re
from itertools import combinations

import numpy as np
import pandas as pd
from scipy.special import bdtrc

from ...errors import InputError
from ...parsing import as_yaml
from ...schema import Variable
from ...study import Study
from ..cells import words
from ..columns import Column
from ..data import Reading
from ..joins import ids_of
from ..spellings import fold
from ..tables import Table
from .identifiers import PATIENT_NAME, is_numbered, looks_like_ids, names_patients

CENTRE_NAME = re.compile(r"\b(cent(re|er)|site|hospital|inst(itution)?|clinic|study|trial|cohort)\b")
BODY_SITE = re.compile(r"biops|tumou?r|lesion|sampl|specimen|met|primary|disease|anatom|body")
MOST_ROWS = 20  # that one patient is likely to have
MOST_COMPARED = 60  # columns, which is plenty to tell patients apart
KEEP_TOGETHER = "and `repeated_ids: true`, which keeps each patient's rows in one fold"
OR_CONFIRM = "If they are different people, set `confirmed: {separate_patients: true}`."


def check_repeats(reading: Reading, study: Study, variables: dict[str, Variable]) -> list[str]:
    ids = reading.private["id"].map(fold)
    repeated = ids.duplicated(keep=False) & (ids != "")
    # Only rows that the study takes for different patients are in doubt.
    first_rows = ~(ids.duplicated() & repeated) if study.repeated_ids else pd.Series(True, ids.index)
    record = pd.concat([reading.values.iloc[:, :MOST_COMPARED], reading.outcomes.values], axis=1)[first_rows]
    cautions = []
    if not study.confirmed.separate_patients:
        cautions += _check_copies(record, reading.table)
    if repeated.any() and not (study.repeated_ids or study.confirmed.separate_patients):
        raise reading.table[str(study.id)].error(
            repeated,
            "duplicate ids. Remove the copies or, if a patient really has several rows, set "
            "`repeated_ids: true`, which keeps them in one fold. " + OR_CONFIRM,
        )
    if not study.confirmed.separate_patients:
        table = reading.table.take(record.index)
        _refuse_repeated_column(table, record)
        _refuse_samples_of_patients(table, record)
        cautions += _check_lookalikes(record, reading.outcomes.recorded[first_rows], table, variables)
    return cautions


def _groups(record: pd.DataFrame) -> np.ndarray:
    """A number for each row, shared by identical rows."""
    return pd.factorize(pd.util.hash_pandas_object(record, index=False))[0]


def _chance_of_row(record: pd.DataFrame) -> np.ndarray:
    """How likely another patient is to have each row's values, were the columns independent.

    Gaps and common values go together, so they count for nothing. Nor does a column that follows an earlier one.
    """
    ranks = pd.DataFrame([pd.factorize(column, sort=True)[0] for _, column in record[:2_000].items()]).T
    related = ranks.where(ranks >= 0).corr().abs() > 0.8
    follows = np.tril(related, -1).any(axis=1)
    chance = np.ones(len(record))
    for _, column in record.loc[:, ~follows].items():
        value = pd.factorize(column)[0]
        share = np.bincount(value + 1)[value + 1] / len(record)
        chance *= np.where((value < 0) | (share > 0.25), 1.0, share)
    return chance


def _check_copies(record: pd.DataFrame, table: Table) -> list[str]:
    group = _groups(record)
    sizes = np.bincount(group)
    is_copy = pd.Series(group).duplicated().to_numpy()
    if not is_copy.any():
        return []
    all_multiplied = len(sizes) >= 12 and np.gcd.reduce(sizes) > 1
    chance = _chance_of_row(record)
    unlikely = is_copy & (chance * len(record) < 0.01)
    if all_multiplied or unlikely.sum() >= max(3, 0.05 * len(record)):
        rows = ", ".join(map(str, record.index[is_copy][:5]))
        raise InputError(
            f"{table.name}: {is_copy.sum():,} of the {len(record):,} rows are copies of earlier rows (rows {rows} and "
            f"others). Remove the duplicates. {OR_CONFIRM}"
        )
    beyond_doubt = is_copy & (chance * len(record) ** 2 < 1e-4)
    if beyond_doubt.any():
        return [f"{beyond_doubt.sum():,} of the rows repeat another in every value, and may be the same patient."]
    return []


def patient_column(table: Table, record: pd.DataFrame) -> Column | None:
    """A column that shows one patient in several rows: by its name, or by its ids going with the same values."""
    for entry in table.entries:
        top = entry.fetch().at(table.index[:300])
        coded = looks_like_ids(top) or is_numbered(top)
        if not (coded or PATIENT_NAME.search(words(entry.name))):
            continue
        column = entry.fetch().at(table.index)
        ids = _known_ids(column)
        if not ids.duplicated().any():
            continue
        same_values = len(ids) <= MOST_ROWS * ids.nunique() and _fixes_a_measurement(ids, record)
        if names_patients(column) and (same_values or not _restarts_by_centre(ids, table)):
            return column
        if coded and same_values and not CENTRE_NAME.search(words(entry.name)):
            return column
    return None


def _known_ids(column: Column) -> pd.Series:
    ids = ids_of(column).map(fold)
    return ids[ids != ""]


def _restarts_by_centre(ids: pd.Series, table: Table) -> bool:
    """Whether each centre numbers its own patients."""
    for entry in table.entries:
        if CENTRE_NAME.search(words(entry.name)) and not BODY_SITE.search(words(entry.name)):
            centre = entry.fetch().at(ids.index).cells
            if centre.nunique() < len(ids) / 3 and not pd.concat([ids, centre], axis=1).duplicated().any():
                return True
    return False


def _refuse_samples_of_patients(table: Table, record: pd.DataFrame) -> None:
    """Sample ids such as P001-S1 and P001-S2 begin with the patient's."""
    for entry in table.entries:
        if looks_like_ids(entry.fetch().at(table.index[:300])):
            stems = _known_ids(entry.fetch().at(table.index)).str.replace(r"[-_./ ][^-_./ ]{1,3}$", "", regex=True)
            if len(stems) / MOST_ROWS <= stems.nunique() < len(stems) and _fixes_a_measurement(stems, record):
                raise InputError(
                    f"{table.name}, column '{entry.name}': by their beginnings, these "
                    f"{len(stems):,} ids belong to only "
                    f"{stems.nunique():,} patients. Add a column of the patients' own ids, and set `id` to it "
                    f"{KEEP_TOGETHER}. {OR_CONFIRM}"
                )


def _fixes_a_measurement(ids: pd.Series, record: pd.DataFrame) -> bool:
    """Whether some varied number, such as age, stays the same from one row of an id to the next."""
    for name in _varied(record):
        values = record.loc[ids.index, name]
        before = values.groupby(ids).shift().dropna()
        if len(before) >= 5 and (before == values[before.index]).mean() > 0.9:
            return True
    return False


def _refuse_repeated_column(table: Table, record: pd.DataFrame) -> None:
    if column := patient_column(table, record):
        ids = _known_ids(column)
        raise InputError(
            f"{column.file}, column '{column.name}': {len(ids):,} rows belong to only {ids.nunique():,} patients. "
            f"Set `id: {as_yaml(column.name)}` {KEEP_TOGETHER}. {OR_CONFIRM}"
        )


def _varied(record: pd.DataFrame) -> dict[str, float]:
    """The numeric columns on which two patients seldom agree, with the chance that they do; the least first."""
    chances = {}
    for name, column in record.select_dtypes(float).items():
        shares = column.value_counts(normalize=True)
        if column.count() > len(column) / 2 and (shares**2).sum() < 0.15:
            chances[str(name)] = (shares**2).sum()
    return dict(sorted(chances.items(), key=lambda pair: pair[1]))


def _check_lookalikes(
    record: pd.DataFrame, outcomes: pd.DataFrame, table: Table, variables: dict[str, Variable]
) -> list[str]:
    """With no id to go by: many rows that agree on two unrelated measurements, and on the outcome."""
    chances = {name: chance for name, chance in _varied(record).items() if record[name].duplicated().mean() > 0.2}
    for first, second in combinations(list(chances)[:10], 2):
        pair = record[[first, second]].dropna()
        group = pd.Series(_groups(pair), pair.index)
        sizes = group.map(group.value_counts())
        repeats = group.duplicated() & (sizes <= MOST_ROWS)
        by_chance = len(pair) ** 2 / 2 * chances[first] * chances[second]
        observed = (sizes[sizes <= MOST_ROWS] - 1).sum() / 2
        if repeats.sum() < max(10, 0.2 * len(record)) or observed < 3 * by_chance:
            continue
        if abs(pair.rank().corr().iloc[0, 1]) > 0.6:  # one may be worked out from the other
            continue
        if any(_agrees_within(group[sizes <= MOST_ROWS], status) for _, status in outcomes.items()):
            raise InputError(
                f"{table.name}: {repeats.sum():,} rows have the same '{first}', '{second}' and outcome as an earlier "
                f"row, far more than chance allows, so patients seem to have several rows. Set `id` to a column that "
                f"tells them apart, {KEEP_TOGETHER}. {OR_CONFIRM}"
            )
    return []


def _agrees_within(group: pd.Series, status: pd.Series) -> bool:
    """Whether rows of a group share their outcome far more often than any two rows do."""
    status = status[group.index].dropna()
    before = status.groupby(group).shift().dropna()
    agreeing = int((before == status[before.index]).sum())
    chance = (status.value_counts(normalize=True) ** 2).sum()
    return agreeing > (1 + chance) / 2 * len(before) and bdtrc(agreeing - 1, len(before), chance) < 1e-4


def refuse_shared_patients(ours: Reading, theirs: Reading, name: str, study: Study) -> None:
    """Stop if an external cohort holds development patients. An id alone shows nothing: hospitals count from 1."""
    if study.confirmed.separate_patients:
        return
    predictors = list(study.predictors)[:MOST_COMPARED]
    both = pd.concat([ours.values[predictors], theirs.values[predictors]], ignore_index=True)
    rows = pd.DataFrame({"values": _groups(both), "chance": _chance_of_row(both)})
    rows["id"] = pd.concat([ours.private["id"], theirs.private["id"]], ignore_index=True).map(fold)
    development, external = rows[: len(ours.values)], rows[len(ours.values) :]

    seen = external["values"].isin(development["values"])
    copies = seen & (external["chance"] * len(development) < 0.01)
    same_id = external[(external["id"] != "") & external["id"].isin(development["id"])]
    same_record = len(same_id.merge(development.drop_duplicates(["id", "values"]), on=["id", "values"]))
    pairs_alike = external["values"].map(development["values"].value_counts()).sum()
    chance = pairs_alike / len(development) / len(external)
    by_id = same_record > 0 and bdtrc(same_record - 1, len(same_id), chance) < 1e-3
    remeasured = _remeasured(both, development["id"], same_id["id"])
    if by_id or remeasured or copies.sum() >= max(3, 0.05 * len(external)):
        raise InputError(
            f"'{name}' shares {max(same_record, remeasured, copies.sum()):,} patients with "
            f"{ours.table.name}: their values are "
            f"the same. Remove them from one. {OR_CONFIRM}"
        )


def _remeasured(both: pd.DataFrame, ours: pd.Series, shared: pd.Series) -> int:
    """How many shared ids there are, if they go with the same value of some varied number, such as age."""
    ids = pd.concat([ours[ours.isin(shared)].drop_duplicates(), shared.drop_duplicates()])
    return shared.nunique() if _fixes_a_measurement(ids, both) else 0
