"""Making a whole report on a Dask worker. Files travel with the task, so the machines need share no disk."""

from __future__ import annotations

import pickle
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any, NamedTuple

import cloudpickle

from .. import workers
from ..analysis import Analysis
from ..cluster import cluster, refuse_mismatch, versions
from ..errors import InputError, NotebookError
from ..work import Work
from .chapters import NOT_REUSED, Inputs
from .report import write_report

Files = dict[str, bytes]  # by their paths within a folder


class _Parcel(NamedTuple):
    """What comes back."""

    ending: dict[str, Any] | Exception  # the results, or why there are none
    cache: Files
    public: Files
    private: Files


def write_report_on_cluster(work: Work, given: Inputs, public: Path, private: Path, spread: bool) -> dict[str, Any]:
    """As ``write_report``, and this machine's cache gains the fits. With ``spread``, idle workers take some of them."""
    assert work.scheduler
    # A user's own notebook may have displayed ids.
    cache = {name: content for name, content in _packed(work.folder).items() if NOT_REUSED not in name}
    with cluster(work.scheduler) as client:
        parcel = client.submit(_on_worker, (versions(), given, cache, spread), pure=False).result()
    work.clear()
    _unpack(parcel.cache, work.folder)
    if isinstance(parcel.ending, Exception):
        raise parcel.ending
    _unpack(parcel.public, public)
    _unpack(parcel.private, private)
    for path in private.iterdir():
        path.chmod(0o600)
    return parcel.ending


def _packed(folder: Path) -> Files:
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def _unpack(files: Files, folder: Path) -> None:
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)


def _on_worker(task: tuple[dict[str, str], Inputs, Files, bool]) -> _Parcel:
    """A worker's threads would share one matplotlib, so each study gets a process of its own."""
    from distributed import get_worker, secede

    expected, given, cache, spread = task
    refuse_mismatch(expected, versions())
    scheduler = None
    if spread:
        scheduler = get_worker().scheduler.address
        secede()  # or this task would hold a thread that its own fits wait for
    with tempfile.TemporaryDirectory(prefix="petil-", dir=get_worker().local_directory) as name:
        folder = Path(name)
        work = Work(folder / "cache")
        _unpack(cache, work.folder)
        (folder / "task").write_bytes(cloudpickle.dumps((given, scheduler)))
        process = subprocess.run([sys.executable, "-m", __name__, name], capture_output=True, text=True)
        ending = NotebookError(f"The study's process on a worker failed\n{process.stderr}")
        if not process.returncode:
            ending = pickle.loads((folder / "ending").read_bytes())
        return _Parcel(ending, _packed(work.folder), _packed(folder / "public"), _packed(folder / "private"))


def _in_own_process(folder: Path) -> dict[str, Any] | Exception:
    given, scheduler = pickle.loads((folder / "task").read_bytes())
    workers.tune_process()
    workers.pool(1, importing=[write_report.__module__])
    analysis = given.opener(work=Work(folder / "cache", 1, scheduler))
    assert isinstance(analysis, Analysis)
    for part in ("public", "private"):
        (folder / part).mkdir()
    try:
        return write_report(analysis, given, folder / "public", folder / "private")
    except (InputError, NotebookError) as error:
        return error
    finally:
        workers.stop()


if __name__ == "__main__":
    own_folder = Path(sys.argv[1])
    (own_folder / "ending").write_bytes(pickle.dumps(_in_own_process(own_folder)))
