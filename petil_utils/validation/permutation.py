"""The permutation test: how well the candidates do when there is nothing to find."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from ..stats.coded import CodedTable
from ..stats.comparison import pooled_auc
from ..study import derive_seed
from .candidates import Candidate
from .choice import held_out_truth
from .folds import Fold
from .refit import Job, Refit, fit_all, held_out_by, in_fold
from .targets import Sample

REAL = -1  # the number of the run on the outcomes as they are


class Setup(NamedTuple):
    """What every shuffle shares."""

    job: Job
    folds: list[tuple[Fold, CodedTable]]  # each with its imputed table
    blocks: bool


@dataclass(repr=False)
class PermutationTest:
    """Each tested model's AUC, with the highest of them under 'best'."""

    observed: pd.Series
    shuffled: pd.DataFrame  # (shuffle, model)
    patients: int

    @classmethod
    def of(cls, real: dict[str, float], shuffles: list[dict[str, float]], patients: int) -> PermutationTest:
        aucs = pd.DataFrame([real, *shuffles])
        aucs["best"] = aucs.max(axis=1)
        return cls(aucs.iloc[0], aucs[1:], patients)

    @property
    def models(self) -> list[str]:
        return list(self.observed.index.drop("best"))

    @property
    def p(self) -> dict[str, float]:
        """The share of runs, the real one included, that did at least as well as the real one."""
        as_good = (~(self.shuffled < self.observed - 1e-12)).sum()
        return ((as_good + 1) / (len(self.shuffled) + 1)).to_dict()


def tested(candidates: list[Candidate], final: str, fixed: bool) -> list[Candidate]:
    """A model fixed in advance is tested alone. Otherwise all are, except slow ones that were not chosen."""
    informed = [each for each in candidates if each.name != "prevalence"]
    alone = [each for each in informed if fixed and each.name == final]
    return alone or [each for each in informed if not each.slow or each.name == final] or informed


def set_up(job: Job, refits: list[Refit], blocks: bool) -> Setup:
    """The test runs on one round of folds, at the longest horizon, and on a sample of a large cohort."""
    sample = replace(job.sample, targets=job.sample.targets[-1:])
    rows = _some_patients(sample, [each.fold for each in refits])
    folds = []
    for each in refits:
        train, test = (np.searchsorted(rows, part[np.isin(part, rows)]) for part in (each.fold.train, each.fold.test))
        if len(test):
            folds.append((Fold(each.fold.name, train, test), CodedTable.of(each.completed).take(rows)))
    return Setup(job._replace(sample=sample.coded().take(rows)), folds, blocks)


def _some_patients(sample: Sample, folds: list[Fold]) -> np.ndarray:
    """All rows, or those of about ``permutation_rows`` patients, with a rare outcome kept common enough to fit."""
    share = sample.protocol.permutation_rows / len(sample.y)
    truth = sample.truth(sample.targets[0])
    rarest = min(truth.subgroup(fold.train).fewer_class for fold in folds)
    share = max(share, 100 / rarest)
    drawn = np.random.default_rng(derive_seed(sample.seed, "permuted patients")).random(len(sample.y))
    return np.flatnonzero(drawn[sample.patients] < share)


def shuffled_rows(sample: Sample, folds: list[Fold], seed: int) -> np.ndarray:
    """For each row, the row whose outcome it takes.

    Outcomes are exchanged between whole patients of one fold, so the folds stay as stratified as they were.
    """
    fold_of = np.full(len(sample.y), -1)
    for number, fold in enumerate(folds):
        fold_of[fold.test] = number
    rng = np.random.default_rng(seed)
    by_patient = np.argsort(sample.patients, kind="stable")
    size = np.bincount(sample.patients)[sample.patients]
    source = np.arange(len(sample.y))
    for (_, rows_each), rows in pd.Series(by_patient).groupby([fold_of[by_patient], size[by_patient]]):
        source[rows] = rng.permutation(source[rows].reshape(-1, rows_each)).ravel()
    return source


def permuted_aucs(setup: Setup, number: int) -> dict[str, float]:
    """Each model's held-out AUC after one shuffle, in which status and time move together."""
    sample = setup.job.sample
    if number != REAL:
        seed = derive_seed(sample.seed, "permutation", number)
        shuffled = sample.take(shuffled_rows(sample, [fold for fold, _ in setup.folds], seed))
        sample = replace(sample, y=shuffled.y, years=shuffled.years)
    (target,) = sample.targets
    held_out = []
    for fold, completed in setup.folds:
        imputed = in_fold(sample.imputed(completed), fold)
        models = fit_all(setup.job.candidates, imputed, fold)
        held_out.append(held_out_by(models, imputed, fold, probing=False)[target])
    truth, held_out = held_out_truth(sample, target, held_out, setup.blocks)
    return dict(zip(held_out[0].predictions, pooled_auc(truth, held_out)))
