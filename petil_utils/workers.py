"""This machine's worker processes, which fit, run notebooks and export."""

import ctypes
import gc
import math
import multiprocessing
import os
import signal
import sys
import threading
import time
from collections.abc import Iterable
from concurrent.futures import BrokenExecutor, Executor
from importlib import import_module
from typing import Any

lazy from joblib.externals.loky import ProcessPoolExecutor  # unlike Python's own, it does not rerun a user's script

IDLE_SECONDS = 300  # after which a worker leaves
ONE_THREAD = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1", "MKL_NUM_THREADS": "1"}
M_TRIM_THRESHOLD, M_MMAP_MAX = -1, -4  # from glibc's malloc.h

_pools: dict[int, Any] = {}  # by their number of workers
_lock = threading.Lock()
_is_ours = False  # whether this process is PETIL's own


def tune_process() -> None:
    """Settings for a process that is PETIL's own. A user's Python is left as it is."""
    global _is_ours
    _is_ours = True
    os.environ.update(ONE_THREAD)  # the work is shared among the cores already
    # Where JupyterLab is installed, nbformat would spend over a second on a grammar of web addresses, and not use it.
    sys.modules.setdefault("rfc3987_syntax", None)  # type: ignore[arg-type]
    # Python looks for garbage every few hundred objects, which slows importing and drawing.
    gc.set_threshold(100_000, 5, 5)
    # Linux would take back the memory of every large array, and clear it afresh for the next.
    if sys.platform == "linux" and (mallopt := getattr(ctypes.CDLL(None), "mallopt", None)):
        mallopt(M_MMAP_MAX, 0)
        mallopt(M_TRIM_THRESHOLD, 256 * 2**20)


def leave_with(parent: int) -> None:
    """A process that is killed cannot stop those that it started, so they watch for that."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.5)
        os._exit(1)

    if os.name == "posix":  # where an orphan gets a new parent
        threading.Thread(target=watch, daemon=True).start()


def _prepare(parent: int, modules: Iterable[str]) -> None:
    _pools.clear()  # a copy of a process would take the pools of the original for its own
    leave_with(parent)
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the command hears Ctrl-C too, and stops its workers
    tune_process()
    # loky would take a large cohort for a memory leak, and replace the worker.
    import_module("joblib.externals.loky.process_executor")._MAX_MEMORY_LEAK_SIZE = math.inf  # type: ignore[attr-defined]
    for name in modules:
        import_module(name)
    gc.freeze()
    os.chdir(os.sep)  # a worker may outlast the folder that it began in


def are_started(jobs: int) -> bool:
    return jobs in _pools


def pool(jobs: int, importing: Iterable[str] = ()) -> Executor:
    """So many workers, started if they are not there yet. New ones begin by ``importing`` some modules."""
    with _lock:
        if jobs not in _pools or not _takes_work(_pools[jobs]):
            _start(jobs, importing, timeout=IDLE_SECONDS, env=ONE_THREAD | {"MPLBACKEND": "agg"})
        return _pools[jobs]


def start_with(module: str, jobs: int) -> None:
    """Start a command's workers with a module imported. This must come before any thread or open file.

    On Linux it is imported once, and the workers are copies of this process, as in R's ``mclapply``. Where copying is
    not safe, each worker imports it for itself.
    """
    if sys.platform == "linux" and _is_ours:
        import_module("matplotlib").use("agg")
        import_module(module)
        _start(jobs, (), context=multiprocessing.get_context("fork"))
    else:
        pool(jobs, [module])


def _start(jobs: int, importing: Iterable[str], **options: Any) -> None:
    _pools[jobs] = ProcessPoolExecutor(jobs, initializer=_prepare, initargs=(os.getpid(), importing), **options)
    _takes_work(_pools[jobs])  # processes start with the first task


def _takes_work(executor: Executor) -> bool:
    """Whether a pool accepts a task. It never does again once one of its workers has been killed."""
    try:
        executor.submit(int)
    except BrokenExecutor:
        return False
    return True


def stop() -> None:
    """End every worker at once, whatever it is doing."""
    with _lock:
        while _pools:
            _, each = _pools.popitem()
            each._work_ids.queue.clear()  # or loky would look for the tasks that it has dropped, and print an error
            each.shutdown(kill_workers=True)
