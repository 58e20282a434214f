"""Which notebooks a study needs, and roughly how long they take."""

from __future__ import annotations

from pathlib import Path

from ..cohort.data import Data
from ..errors import InputError
from ..study import Study
from .notebooks import BUNDLED, released_names

PARALLEL_CHAPTERS, SUMMARY = (8, 11), 12  # the first two use every worker themselves


def applies(chapter: int, study: Study) -> bool:
    return bool(study.outcome) if 2 <= chapter <= 8 else bool(study.endpoints) if 9 <= chapter <= 11 else True


def notebooks(study: Study, folder: Path | None = None) -> dict[int, Path]:
    """The notebooks to run, by chapter. Copies in ``folder`` take the place of the bundled ones."""
    found = {int(name[:2]): BUNDLED / name for name in released_names()}
    if folder:
        paths = sorted(folder.glob("[0-9][0-9]_*.ipynb"))
        if not paths:
            raise InputError(f"{folder} holds no numbered notebooks. Copy them there with `petil init --notebooks`.")
        found |= {int(path.name[:2]): path for path in paths}
    return {chapter: found[chapter] for chapter in sorted(found) if applies(chapter, study)}


def seconds(chapter: int, data: Data, jobs: int) -> float:
    """A cold run's time, from a model of the work fitted to the runs in docs/performance.md."""
    n, p, s = len(data.cohort), len(data.predictors), data.protocol
    impute = s.epochs * (2e-4 + n * (3e-6 + 4e-8 * p)) * (12 if s.imputer == "midaspy" else 1)
    forests = s.selection_folds * s.trees * n * 3.2e-8 * (5 + p**0.5)
    fit = 0.08 + forests + 2.5e-7 * min(n, s.svm_rows) ** 2 + 0.2 * (s.grid == "published") + 5e-7 * n * p
    fits = s.repeats * s.folds + s.splits
    tasks = len(data.study.endpoints) * len(data.study.horizons) * (s.outer_folds + 1) * (s.inner_folds + 1)
    work = {
        2: 6 * impute,
        4: 8 + min(n, 2_000) * p * 1e-4,
        5: 4 * forests * (200 if s.forest == "sklearn" else 1),
        6: 8 * fit,
        8: (fits * (impute + fit) + s.permutations * s.folds * fit) / jobs,
        9: 5 + n * s.cox_imputations * 1e-4,
        11: tasks * (0.06 + n * (2e-5 + 8e-7 * p) + 1.2e-8 * n * min(n, s.kernel_rows)) / jobs,
    }
    abreast = 1 if chapter in (*PARALLEL_CHAPTERS, SUMMARY) else min(jobs, 2)
    return (5 + 3e-6 * n * p + work.get(chapter, 0)) / abreast
