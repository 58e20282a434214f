"""Making a whole report on a Dask worker. Files travel with the task, so the machines need share no disk."""

import os
import pickle
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any, NamedTuple

import cloudpickle

from .. import workers
from ..analysis import Analysis
from ..cluster import refuse_mismatch, versions
from ..cohort.spellings import fold
from ..errors import InputError, NotebookError
from ..study import Study
from ..work import Work
from .chapters import NOT_REUSED, Inputs, Options
from .report import write_report

Files = dict[str, bytes]  # by their paths within a folder


class _Parcel(NamedTuple):
    """What comes back."""

    ending: dict[str, Any] | Exception  # the results, or why there are none
    cache: Files
    public: Files
    private: Files


def can_travel(study: Study) -> bool:
    """A study that picks its patients by their ids has those in its settings."""
    return not study.id or fold(study.id) not in map(fold, study.where)


def write_report_on_cluster(work: Work, given: Inputs, public: Path, private: Path, options: Options) -> dict[str, Any]:
    """As ``write_report``, and this machine's cache gains the fits."""
    # A user's own notebook may have displayed ids.
    cache = {name: content for name, content in _packed(work.folder).items() if NOT_REUSED not in name}
    parcel = options.client.submit(_on_worker, (versions(), given, cache, options.spread), pure=False).result()
    shutil.rmtree(work.folder / "chapters", ignore_errors=True)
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
        ending = _ending_of(folder)
        return _Parcel(ending, _packed(work.folder), _packed(folder / "public"), _packed(folder / "private"))


def _ending_of(folder: Path) -> dict[str, Any] | Exception:
    """Run the task that is in a folder, for as long as whoever sent it is still waiting."""
    from distributed import get_worker

    worker = get_worker()
    task = worker.state.tasks[worker.get_current_task()]
    command = [sys.executable, "-m", __name__, str(folder), str(os.getpid())]
    with (folder / "messages").open("wb") as messages, subprocess.Popen(command, stderr=messages) as process:
        while process.poll() is None:
            time.sleep(0.1)
            if task.state == "cancelled":
                process.kill()
    if process.returncode:
        said = (folder / "messages").read_text(errors="replace")
        return NotebookError(f"The study's process on a worker failed\n{said}")
    return pickle.loads((folder / "ending").read_bytes())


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
    workers.leave_with(int(sys.argv[2]))
    (own_folder / "ending").write_bytes(pickle.dumps(_in_own_process(own_folder)))
