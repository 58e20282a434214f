"""A study's samples and fitted steps, as every notebook obtains them."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

import joblib
import numpy as np
import pandas as pd
from sklearn.pipeline import Pipeline
from threadpoolctl import threadpool_limits

from .cohort.data import Cohort, Data
from .cohort.load import load_data
from .errors import InputError
from .run_context import RunContext
from .stats.association import is_nominal
from .stats.comparison import Comparison, permutation_p, pooled_auc
from .stats.metrics import Truth
from .study import derive_seed, load_study
from .validation.horizons import HorizonFit, Task, fit_horizons, obstacle, outer_folds
from .validation.recipes import Sample, fit_step, petil_recipe, split
from .validation.resampling import Fold, Refit, everyone, permuted_aucs, refit, repeated_folds
from .work import Work


class Analysis:
    """Fitting goes through a cache, so a notebook that runs alone finds or refits the steps before it."""

    def __init__(self, data: Data, work: Work) -> None:
        self.data, self.work = data, work
        self.study, self.protocol, self.label = data.study, data.protocol, data.label

    def seed(self, *purpose: object) -> int:
        return derive_seed(self.study.seed, *purpose)

    def _sample(self, cohort: Cohort, y: Any) -> Sample:
        return Sample(cohort.values[self.data.predictors], y, cohort.groups, self.protocol, self.study.seed)

    @property
    def parameters(self) -> int:
        """The number of coefficients that a regression on all predictors would have."""
        X = self.data.cohort.values[self.data.predictors]
        return int(np.where(is_nominal(X), X.nunique() - 1, 1).sum())

    # The binary outcome

    @cached_property
    def cohort(self) -> Cohort:
        return self.data.cohort.having("outcome")

    @cached_property
    def sample(self) -> Sample:
        return self._sample(self.cohort, self.cohort.y)

    @cached_property
    def split(self) -> Fold:
        tested = self.cohort.private["fixed_test"].to_numpy()
        rows = (
            (np.flatnonzero(~tested), np.flatnonzero(tested)) if tested.any() else split(self.sample, self.study.seed)
        )
        return Fold("split", *rows)

    @property
    def recipe(self) -> Pipeline:
        return petil_recipe(self.sample)

    def fit(self, step: Any, sample: Sample) -> Any:
        return self.work.once(fit_step, sample, step)

    def fitted(self, before: str | None = None) -> tuple[Pipeline, Sample]:
        """The pipeline fitted on the training set up to a step, and the training set as it leaves them."""
        train, steps = self.sample.take(self.split.train), []
        for name, step in self.recipe.steps:
            if name == before:
                break
            steps.append((name, self.fit(step, train)))
            if name != "svm":
                train = replace(train, X=steps[-1][1].transform(train.X))
        return Pipeline(steps), train

    def external(self, name: str) -> pd.DataFrame:
        """An external cohort's predictors. The published protocol fills its gaps with zero or the first level."""
        X = self.data.external[name].values[self.data.predictors]
        if self.protocol.external_missing == "zero":
            X = X.fillna({name: c.cat.categories[0] if c.dtype == "category" else 0.0 for name, c in X.items()})
        return X

    @cached_property
    def repeats(self) -> list[list[Fold]]:
        blocks = [Fold(f"block {k}", *rows) for k, rows in enumerate(self.data.block_folds())]
        return [blocks] if blocks else repeated_folds(self.sample)

    def compare(self, refits: list[Refit]) -> Comparison:
        truth, folds = Truth.of(self.sample.y, groups=self.sample.groups), [r.held_out for r in refits]
        return Comparison(truth, folds, self.protocol.bootstraps, self.seed("bootstrap"), bool(self.study.validate_by))

    def permutation_test(self, refits: list[Refit]) -> tuple[pd.DataFrame, dict[str, float | None]]:
        """AUCs on the first repeat's folds (row 0 observed, then each shuffle), and their P values."""
        first = refits[: len(self.repeats[0])]
        shared = self.sample, [r.fold for r in first], [r.completed for r in first]
        permuted = self.work.map(permuted_aucs, shared, range(self.protocol.permutations), "Permutations")
        observed = pooled_auc(self.sample.y, [r.held_out for r in first])[:, 0]
        aucs = pd.DataFrame([observed, *permuted], columns=list(first[0].models)).drop(columns="prevalence")
        aucs["best"] = aucs.max(axis=1)
        return aucs, {name: permutation_p(auc[0], auc.to_numpy()[1:]) for name, auc in aucs.items()}

    def final(self) -> Refit:
        return self.work.once(refit, self.sample, everyone(self.sample))

    # Death and recurrence

    @cached_property
    def followed(self) -> Cohort:
        return self.data.cohort.having(next(iter(self.study.endpoints)))

    @cached_property
    def survival(self) -> Sample:
        columns = [column for name in self.study.endpoints for column in (name, f"{name}_years")]
        return self._sample(self.followed, self.followed.outcomes[columns])

    @cached_property
    def outer_folds(self) -> list[Fold]:
        return outer_folds(self.survival, next(iter(self.study.endpoints)))

    @cached_property
    def obstacles(self) -> dict[Task, str | None]:
        tasks = [(name, years) for name in self.study.endpoints for years in self.study.horizons]
        return {task: obstacle(self.survival, task, self.outer_folds) for task in tasks}

    @property
    def tasks(self) -> list[Task]:
        """The endpoints and horizons that can be estimated."""
        return [task for task, reason in self.obstacles.items() if not reason]

    def nested(self) -> list[HorizonFit]:
        """The fit of each outer fold, and last the fit on everyone."""
        shared = (self.survival, self.tasks, [name for name in self.study.baselines if name in self.data.predictors])
        folds = [*self.outer_folds, everyone(self.survival)] if self.tasks else []
        return self.work.map(fit_horizons, shared, folds, "Outer folds")


def open_study(study: str, settings: Iterable[str] | str = ()) -> Analysis:
    """Read and check a study, given by bundled name or by path. ``settings`` override it, as `--set` does."""
    _refuse_unknown_parameters()
    run = RunContext.current()
    data = load_data(load_study(study, [settings] if isinstance(settings, str) else settings))
    if run.fingerprint and run.fingerprint != data.fingerprint:
        raise InputError("The study file or its data changed during the run. Run it again.")
    threadpool_limits(1)
    cache = run.cache or _own_cache(data.study.name)
    return Analysis(data, Work(cache, run.jobs or joblib.cpu_count(), run.scheduler))


def _own_cache(name: str) -> Path:
    """Where a notebook caches when it runs alone."""
    if "PETIL_CACHE" in os.environ:
        return Path(os.environ["PETIL_CACHE"])
    private = Path("reports", f"{name}.private")
    private.mkdir(0o700, parents=True, exist_ok=True)
    private.chmod(0o700)
    return private / "cache"


def _refuse_unknown_parameters() -> None:
    """papermill only warns of a misspelt parameter, and would go on to analyse the demo."""
    from IPython import get_ipython

    cells = getattr(get_ipython(), "user_ns", {}).get("In", [])
    given = {name for cell in cells if cell.startswith("# Parameters") for name in re.findall(r"(?m)^(\w+) = ", cell)}
    declared = {name for cell in cells[1:2] for name in re.findall(r"(?m)^(\w+) = ", cell)}
    if unknown := given - declared:
        raise InputError(f"Unknown parameter '{min(unknown)}'. This notebook takes: {', '.join(sorted(declared))}.")
