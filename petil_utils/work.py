"""Cached, parallel fitting. Results are stored here as they arrive, so workers need no shared disk."""

from __future__ import annotations

import dataclasses
import hashlib
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

import joblib
import numpy as np
import pandas as pd
from pydantic import BaseModel
from threadpoolctl import threadpool_limits

from .errors import InputError
from .run_context import RunContext
from .study import PACKAGE

LIBRARIES = ("petil", "numpy", "scipy", "pandas", "scikit-learn", "numba", "lifelines", "matplotlib", "seaborn")


@cache
def versions() -> dict[str, str]:
    """Everything besides data and settings that a result depends on."""
    source = hashlib.sha256(b"".join(path.read_bytes() for path in sorted(PACKAGE.rglob("*.py"))))
    python = f"{sys.version_info.major}.{sys.version_info.minor}"
    return {"Python": python} | {name: version(name) for name in LIBRARIES} | {"petil source": source.hexdigest()[:12]}


def digest(value: Any) -> str:
    """A hash of content alone. Pickles of equal tables can differ, which would waste the cache."""
    if isinstance(value, pd.DataFrame):
        dtypes = [
            (list(d.categories), d.ordered) if isinstance(d, pd.CategoricalDtype) else str(d) for d in value.dtypes
        ]
        value = repr((list(value), dtypes)), pd.util.hash_pandas_object(value).to_numpy()
    elif isinstance(value, BaseModel):
        value = value.model_dump_json()
    elif dataclasses.is_dataclass(value):
        value = list(vars(value).values())
    elif hasattr(value, "get_params"):
        value = type(value).__qualname__, sorted(value.get_params(deep=False).items())
    if isinstance(value, list | tuple):
        value = " ".join(map(digest, value))
    return joblib.hash(np.ascontiguousarray(value) if isinstance(value, np.ndarray) else value)


def duration(seconds: float) -> str:
    return f"{seconds:.0f} s" if seconds < 100 else f"{seconds / 60:.0f} min"


def _stored(key: str, compute: Callable[[], Any]) -> Any:
    return compute()


def _refuse_mismatch(ours: dict[str, str], theirs: dict[str, str]) -> None:
    if differ := [f"{name} {theirs.get(name)} (here {own})" for name, own in ours.items() if theirs.get(name) != own]:
        raise InputError(f"A worker has a different version of {', '.join(differ)}. Install the same on all.")


def _perform(task: tuple[Any, ...]) -> tuple[int, Any]:
    number, expected, function, shared, item = task
    _refuse_mismatch(expected, versions())  # a worker may have joined since the first check
    with threadpool_limits(1):
        return number, function(shared, item)


@contextmanager
def cluster(address: str) -> Iterator[int]:
    """Send joblib's work to a Dask scheduler, once its workers are seen to match. Gives their number."""
    try:
        from distributed import Client
    except ImportError:
        raise InputError('--scheduler needs Dask. In the PETIL folder, run: pip install ".[cluster]"') from None
    try:
        client = Client(address, timeout=5)
    except (OSError, ValueError) as error:
        raise InputError(f"No Dask scheduler answers at {address} ({error}). Check the address.") from None
    with client:
        try:
            if not client.nthreads():
                print(f"Waiting up to ten minutes for a worker at {address}.", file=sys.stderr, flush=True)
            client.wait_for_workers(1, timeout=600)
            workers = client.run(versions)
        except Exception as error:
            raise InputError(f"The Dask scheduler at {address} has no worker that can run PETIL ({error!r}).") from None
        for theirs in workers.values():
            _refuse_mismatch(versions(), theirs)
        with joblib.parallel_config("dask", wait_for_workers_timeout=600):
            yield len(workers)


class Work:
    """Runs functions of ``petil_utils``, remembering each result under the content of its arguments."""

    def __init__(self, cache: Path, jobs: int = 1, scheduler: str | None = None) -> None:
        self.folder, self.jobs, self.scheduler = cache / digest(versions())[:12], jobs, scheduler
        for folder in (cache, self.folder):  # fitted models hold patients' rows
            folder.mkdir(0o700, parents=True, exist_ok=True)
        self.memory = joblib.Memory(self.folder, verbose=0)
        self._stored = self.memory.cache(_stored, ignore=["compute"])

    def map(self, function: Callable[[Any, Any], Any], shared: Any, items: Sequence[Any], doing: str = "") -> list[Any]:
        """``[function(shared, item) for item in items]``, in parallel, resuming from what is finished."""
        # A function written in a notebook can change without the package's hash changing, so it is not cached.
        trusted = function.__module__.startswith("petil_utils.")
        common = digest((function.__module__, function.__qualname__, shared))
        keys = [digest((common, item)) for item in items]
        tasks = [(i, versions(), function, shared, item) for i, item in enumerate(items)]
        todo = [task for task, key in zip(tasks, keys) if not (trusted and self._stored.check_call_in_cache(key, None))]
        results, start, shown = {}, time.monotonic(), time.monotonic()
        for done, (i, result) in enumerate(self._spread(todo), 1):
            results[i] = self._stored(keys[i], lambda result=result: result) if trusted else result
            now = time.monotonic()
            if doing and now - shown > 10 and done < len(todo) and RunContext.current().progress:
                shown, left = now, (now - start) / done * (len(todo) - done)
                print(f"     {doing}: {done} of {len(todo)}, about {duration(left)} left", file=sys.stderr, flush=True)
        return [
            results[i] if i in results else self._stored(key, lambda task=task: _perform(task)[1])
            for i, (key, task) in enumerate(zip(keys, tasks))
        ]

    def once(self, function: Callable[[Any, Any], Any], shared: Any, item: Any) -> Any:
        return self.map(function, shared, [item])[0]

    def _spread(self, tasks: list[tuple[Any, ...]]) -> Iterator[tuple[int, Any]]:
        # Each task is one tuple, which joblib cannot scatter. Scattered data would die with its worker.
        calls = (joblib.delayed(_perform)(task) for task in tasks)
        if len(tasks) > 1 and self.scheduler:
            with cluster(self.scheduler):
                yield from joblib.Parallel(-1, return_as="generator_unordered", batch_size=1)(calls)
        elif len(tasks) > 1 and self.jobs > 1:
            yield from joblib.Parallel(self.jobs, return_as="generator_unordered", batch_size=1, max_nbytes=None)(calls)
        else:
            yield from map(_perform, tasks)
