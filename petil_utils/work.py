"""Cached, parallel fitting. Results are stored here as they arrive, so workers need no shared disk."""

from __future__ import annotations

import dataclasses
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import joblib
import numpy as np
import pandas as pd
from pydantic import BaseModel
from threadpoolctl import threadpool_limits

from .cluster import cluster, refuse_mismatch, versions
from .run_context import RunContext


def digest(value: Any) -> str:
    """A hash of content alone. Pickles of equal tables can differ, which would waste the cache."""
    if isinstance(value, pd.DataFrame):
        layout = list(value), [_described(dtype) for dtype in value.dtypes]
        value = repr(layout), pd.util.hash_pandas_object(value).to_numpy()
    elif isinstance(value, BaseModel):
        value = value.model_dump_json()
    elif dataclasses.is_dataclass(value):
        value = list(vars(value).values())
    elif hasattr(value, "get_params"):
        value = type(value).__qualname__, sorted(value.get_params(deep=False).items())
    if isinstance(value, list | tuple):
        value = " ".join(map(digest, value))
    if isinstance(value, np.ndarray):
        value = np.ascontiguousarray(value)
    return joblib.hash(value)


def _described(dtype: Any) -> Any:
    if isinstance(dtype, pd.CategoricalDtype):
        return list(dtype.categories), dtype.ordered
    return str(dtype)


def duration(seconds: float) -> str:
    return f"{seconds:.0f} s" if seconds < 100 else f"{seconds / 60:.0f} min"


class _Progress:
    """Says every ten seconds how many tasks have finished, and from that how long the rest should take."""

    def __init__(self, doing: str, total: int) -> None:
        self.doing = doing if RunContext.current().progress else ""
        self.total = total
        self.start = self.shown = time.monotonic()

    def finished(self, done: int) -> None:
        now = time.monotonic()
        if self.doing and now - self.shown > 10 and done < self.total:
            self.shown = now
            left = duration((now - self.start) / done * (self.total - done))
            print(f"  {self.doing}: {done} of {self.total}, about {left} left", file=sys.stderr, flush=True)


class _Task(NamedTuple):
    number: int
    versions: dict[str, str]
    function: Callable[[Any, Any], Any]
    shared: Any
    item: Any


def _perform(task: _Task) -> tuple[int, Any]:
    refuse_mismatch(task.versions, versions())  # a worker may have joined since the first check
    with threadpool_limits(1):
        return task.number, task.function(task.shared, task.item)


def _stored(key: str, compute: Callable[[], Any]) -> Any:
    return compute()


class Work:
    """Runs functions of ``petil_utils``, remembering each result under the content of its arguments."""

    def __init__(self, cache: Path, jobs: int = 1, scheduler: str | None = None) -> None:
        self.folder = cache / digest(versions())[:12]
        self.jobs = jobs
        self.scheduler = scheduler
        for folder in (cache, self.folder):  # fitted models hold patients' rows
            folder.mkdir(0o700, parents=True, exist_ok=True)
        self.memory = joblib.Memory(self.folder, verbose=0)
        self._stored = self.memory.cache(_stored, ignore=["compute"])

    def remember(self, inputs: Any, compute: Callable[[], Any], cached: bool = True) -> Any:
        """``compute()``, or what it gave before for these inputs."""
        if not cached:
            return compute()
        with threadpool_limits(1):
            return self._stored(digest(inputs), compute)

    def map(
        self,
        function: Callable[[Any, Any], Any],
        shared: Any,
        items: Sequence[Any],
        doing: str = "",
        cached: bool = True,
    ) -> list[Any]:
        """``[function(shared, item) for item in items]``, in parallel, resuming from what is finished.

        Code written in a notebook can change without the package's hash changing, so it is never cached.
        """
        tasks = [_Task(number, versions(), function, shared, item) for number, item in enumerate(items)]
        results = {}
        keys = []
        if cached and function.__module__.startswith("petil_utils."):
            common = digest((function.__module__, function.__qualname__, shared))
            keys = [digest((common, item)) for item in items]
        for task, key in zip(tasks, keys):
            if self._stored.check_call_in_cache(key, None):
                results[task.number] = self._stored(key, lambda task=task: _perform(task)[1])

        todo = [task for task in tasks if task.number not in results]
        progress = _Progress(doing, len(todo))
        for done, (number, result) in enumerate(self._spread(todo), 1):
            results[number] = result
            if keys:
                self._stored(keys[number], lambda result=result: result)
            progress.finished(done)
        return [results[task.number] for task in tasks]

    def once(self, function: Callable[[Any, Any], Any], shared: Any, item: Any) -> Any:
        (result,) = self.map(function, shared, [item])
        return result

    def _spread(self, tasks: list[_Task]) -> Iterator[tuple[int, Any]]:
        # Each task is one tuple, which joblib cannot scatter. Scattered data would die with its worker.
        calls = (joblib.delayed(_perform)(task) for task in tasks)
        if len(tasks) > 1 and self.scheduler:
            with cluster(self.scheduler):
                yield from joblib.Parallel(-1, return_as="generator_unordered", batch_size=1)(calls)
        elif len(tasks) > 1 and self.jobs > 1:
            yield from joblib.Parallel(self.jobs, return_as="generator_unordered", batch_size=1, max_nbytes=None)(calls)
        else:
            yield from map(_perform, tasks)
