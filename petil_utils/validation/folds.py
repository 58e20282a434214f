"""Which patients are held out together: at random and repeatedly, by centre, or by time."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from sklearn.model_selection import train_test_split

from ..models.folds import stratified_folds
from ..study import derive_seed
from .targets import Sample

MOST_FOLDS = 20
TRAIN_ONLY = 0.4  # the earliest share of patients, in validation by time


class Fold(NamedTuple):
    name: str  # from which its seeds derive
    train: np.ndarray
    test: np.ndarray


def _holding_out(name: str, held_out: np.ndarray) -> Fold:
    return Fold(name, np.flatnonzero(~held_out), np.flatnonzero(held_out))


def everyone(sample: Sample) -> Fold:
    """The fold of the final models, which learn from all patients."""
    return _holding_out("final", np.zeros(len(sample.y), bool))


def repeated_folds(sample: Sample) -> list[list[Fold]]:
    """Each repeat's folds, stratified by outcome, with all of a patient's rows in one."""
    protocol = sample.protocol
    if sample.years is not None:
        return [_dealt(sample, sample.years, repeat) for repeat in range(protocol.outer_repeats)]
    repeats = []
    for repeat in range(protocol.repeats):
        seed = derive_seed(sample.seed, "repeat", repeat)
        splits = stratified_folds(protocol.folds, sample.y, sample.groups, seed)
        repeats.append([Fold(f"fold {repeat}.{number}", *rows) for number, rows in enumerate(splits)])
    return repeats


def _dealt(sample: Sample, years: np.ndarray, repeat: int) -> list[Fold]:
    """Patients dealt to folds in order of status and time, which stratifies every horizon at once."""
    _, first_rows = np.unique(sample.patients, return_index=True)
    by_status_then_time = np.lexsort((years[first_rows], sample.y[first_rows]))
    count = min(sample.protocol.outer_folds, len(first_rows))
    name = f"outer {repeat}" if repeat else "outer"
    rounds = np.tile(np.arange(count), (len(first_rows) // count + 1, 1))
    dealt = np.random.default_rng(derive_seed(sample.seed, name)).permuted(rounds, axis=1).ravel()
    fold_of = dealt[np.argsort(by_status_then_time)][sample.patients]
    return [_holding_out(f"{name} {number}", fold_of == number) for number in range(count)]


def centre_folds(centre: pd.Series, patients: np.ndarray) -> list[Fold]:
    """Each centre left out in turn, the smallest first. A patient belongs to the centre of their first row.

    Over 20 centres are dealt into 20 folds by size.
    """
    centre = centre.groupby(patients).transform("first")
    by_size = centre.value_counts().sort_index().sort_values(kind="stable")
    fold_of = by_size.index.get_indexer(centre) % MOST_FOLDS
    return [_holding_out(f"block {number}", fold_of == number) for number in np.unique(fold_of)]


def period_folds(time: pd.Series, patients: np.ndarray, periods: int) -> list[Fold]:
    """Each period predicted from all earlier patients. Equal times are never separated."""
    time = time.groupby(patients).transform("min")
    share_earlier = (time.rank(method="min").to_numpy() - 1) / len(time)
    period = np.floor((share_earlier - TRAIN_ONLY) / (1 - TRAIN_ONLY) * periods + 1e-9)
    return [
        Fold(f"block {number}", np.flatnonzero(period < each), np.flatnonzero(period == each))
        for number, each in enumerate(np.unique(period[period >= 0]))
    ]


def single_split(sample: Sample, name: str, seed: int) -> Fold:
    """Training and test rows, stratified by a binary outcome, with each patient on one side."""
    outcome = pd.Series(sample.y).groupby(sample.patients).first()
    size = sample.protocol.test_size
    train, test = train_test_split(outcome.index, test_size=size, stratify=outcome, random_state=seed)
    rows = pd.Series(np.arange(len(sample.y)), sample.patients)
    return Fold(name, rows[train].to_numpy(), rows[test].to_numpy())


def random_splits(sample: Sample) -> list[Fold]:
    """Many single splits, to show how much one depends on luck."""
    names = [f"split {number}" for number in range(sample.protocol.splits)]
    return [single_split(sample, name, derive_seed(sample.seed, name)) for name in names]
