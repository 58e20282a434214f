"""Cached, parallel fitting. Results are stored here as they arrive, so workers need no shared disk."""

import dataclasses
import hashlib
import os
import pickle
import shutil
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Executor, as_completed
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import joblib
import numpy as np
import pandas as pd
from pydantic import BaseModel
from threadpoolctl import ThreadpoolController

from . import workers
from .cluster import cluster, refuse_mismatch, versions
from .run_context import RunContext

WORTH_STARTING = 4  # the seconds of work from which starting workers saves time
CACHE_LIMIT = 4 * 2**30  # bytes
ABSENT = object()


def digest(value: Any) -> str:
    """A hash of content alone. Pickles of equal tables can differ, which would waste the cache."""
    if getattr(value, "__module__", None) == "__main__":  # a notebook's own code may have changed under the same name
        return os.urandom(16).hex()
    if isinstance(value, dict):
        value = list(value.items())
    elif isinstance(value, pd.DataFrame):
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
    if isinstance(value, np.ndarray) and value.dtype != object:
        value = f"{value.dtype} {value.shape} {hashlib.sha256(value.tobytes()).hexdigest()}"
    if isinstance(value, str):
        return hashlib.sha256(value.encode(errors="backslashreplace")).hexdigest()[:32]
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


@cache
def _libraries() -> ThreadpoolController:
    """Those that can use several threads. Finding them takes longer than many a task."""
    return ThreadpoolController()


def _perform(task: _Task) -> tuple[int, Any]:
    refuse_mismatch(task.versions, versions())  # a worker may have joined since the first check
    with _libraries().limit(limits=1):
        return task.number, task.function(task.shared, task.item)


def _as_they_finish(executor: Executor, tasks: list[_Task]) -> Iterator[tuple[int, Any]]:
    # A task carries its own data. Data that was sent ahead would be lost with the worker that held it.
    futures = [executor.submit(_perform, task) for task in tasks]
    try:
        for future in as_completed(futures):
            yield future.result()
    except KeyboardInterrupt:
        workers.stop()
        raise
    finally:
        for future in futures:
            future.cancel()


class Work:
    """Runs functions of ``petil_utils``, remembering each result under the content of its arguments."""

    def __init__(self, cache: Path, jobs: int = 1, scheduler: str | None = None) -> None:
        self.folder = cache / digest(versions())[:12]
        self.jobs = jobs
        self.scheduler = scheduler
        for folder in (cache, self.folder):  # fitted models hold patients' rows
            folder.mkdir(0o700, parents=True, exist_ok=True)

    def _recall(self, key: str) -> Any:
        path = self.folder / f"{key}.pkl"
        try:
            result = pickle.loads(path.read_bytes())
        except Exception:  # most often there is no such file, and a damaged one is as good as none
            return ABSENT
        os.utime(path)
        return result

    def _store(self, key: str, result: Any) -> None:
        with suppress(pickle.PicklingError, AttributeError):  # a notebook's own function cannot be stored
            content = pickle.dumps(result, pickle.HIGHEST_PROTOCOL)
            with tempfile.NamedTemporaryFile(dir=self.folder, delete=False) as draft:
                draft.write(content)
            os.replace(draft.name, self.folder / f"{key}.pkl")

    def prune(self) -> None:
        """Remove what other versions of the code left and, past the limit, what has been longest unused."""
        for folder in set(self.folder.parent.iterdir()) - {self.folder}:
            shutil.rmtree(folder, ignore_errors=True)
        size = 0
        for path in sorted(self.folder.glob("*.pkl"), key=os.path.getmtime, reverse=True):
            size += path.stat().st_size
            if size > CACHE_LIMIT:
                path.unlink()

    def remember(self, inputs: Any, compute: Callable[[], Any], cached: bool = True) -> Any:
        """``compute()``, or what it gave before for these inputs."""
        if not cached:
            return compute()
        key = digest(inputs)
        result = self._recall(key)
        if result is ABSENT:
            with _libraries().limit(limits=1):
                result = compute()
            self._store(key, result)
        return result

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
        results = [ABSENT] * len(items)
        keys = []
        if cached and function.__module__.startswith("petil_utils."):
            common = digest((function.__module__, function.__qualname__, shared))
            keys = [digest((common, item)) for item in items]
            results = [self._recall(key) for key in keys]

        tasks = [_Task(number, versions(), function, shared, item) for number, item in enumerate(items)]
        todo = [task for task in tasks if results[task.number] is ABSENT]
        progress = _Progress(doing, len(todo))
        for done, (number, result) in enumerate(self._spread(todo), 1):
            results[number] = result
            if keys:
                self._store(keys[number], result)
            progress.finished(done)
        return results

    def once(self, function: Callable[[Any, Any], Any], shared: Any, item: Any) -> Any:
        (result,) = self.map(function, shared, [item])
        return result

    def _spread(self, tasks: list[_Task]) -> Iterator[tuple[int, Any]]:
        if len(tasks) > 1 and self.scheduler:
            with cluster(self.scheduler) as client:
                yield from _as_they_finish(client.get_executor(pure=False), tasks)
        elif len(tasks) > 1 and self.jobs > 1 and workers.are_started(self.jobs):
            yield from _as_they_finish(workers.pool(self.jobs), tasks)
        else:
            yield from self._here_while_quick(tasks)

    def _here_while_quick(self, tasks: list[_Task]) -> Iterator[tuple[int, Any]]:
        """In this process, until the latest task shows that the rest would repay starting workers."""
        for done, task in enumerate(tasks, 1):
            start = time.monotonic()
            yield _perform(task)
            rest = tasks[done:]
            if min(self.jobs, len(rest)) > 1 and len(rest) * (time.monotonic() - start) > WORTH_STARTING:
                yield from _as_they_finish(workers.pool(self.jobs), rest)
                return
