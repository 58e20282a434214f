"""Running some notebooks as the chapters of one report."""

import os
import re
import shutil
import sys
import tempfile
import time
from collections.abc import Callable, Collection, Iterator
from concurrent.futures import BrokenExecutor, Future, ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import cloudpickle
import nbformat

from .. import workers
from ..appraisal import Appraisal
from ..errors import NotebookError
from ..report.chapters import serves
from ..run_context import RunContext
from ..study import Study
from ..work import digest, duration
from .execute import execute, execute_here, with_parameters_shown
from .notebooks import read_released
from .publish import Destination

NOT_REUSED = "once-"  # begins the name of a draft, and of the folder of a user's own notebook


@dataclass
class Options:
    jobs: int = 1
    scheduler: str | None = None
    notebooks: Path | None = None  # a folder of the user's own copies
    client: Any = None  # of a cluster, one worker of which is to make the whole report
    spread: bool = False  # and there are others to spare for its fitting


class Inputs(NamedTuple):
    """A report's notebooks, and what they are told to open."""

    sources: dict[str, Any]  # by name. The first becomes index.html
    study: str
    shown_as: str  # an executed notebook is shared, and a path can say too much
    settings: list[str]
    content: str  # a hash of that file
    opener: Callable[..., Appraisal]  # given ``work``, it makes what they would open, without reading it again
    edited: Collection[str] = ()  # the names of those that the user has changed
    in_batch: bool = False


def tell(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


@contextmanager
def failures_traced(destination: Destination) -> Iterator[None]:
    """A notebook's trace may quote patient data, so it goes to the private folder."""
    trace = destination.private / "error.txt"
    try:
        yield
    except NotebookError as error:
        trace.write_text(str(error), encoding="utf-8")
        raise NotebookError(f"{str(error).splitlines()[0]}. The trace is in {trace}.") from None
    trace.unlink(missing_ok=True)


def read_sources(paths: list[Path], study: Study, edited: Collection[str] = ()) -> dict[str, Any]:
    """The notebooks by name, without the cells that do not serve this study."""
    sources = {}
    for path in paths:
        notebook = nbformat.read(path, 4) if path.stem in edited else read_released(path)
        notebook.cells = [cell for cell in notebook.cells if serves(cell, study)]
        sources[path.stem] = notebook
    return sources


class Chapters:
    """Runs each notebook into a folder of the cache, which is reused while nothing that it depends on changes."""

    def __init__(self, given: Inputs, analysis: Appraisal) -> None:
        self.given = given
        self.work = analysis.work
        self.fingerprint = analysis.data.fingerprint
        self.folder = self.work.folder / "chapters"
        self.opener = self.folder / "opener"
        self._threads = ThreadPoolExecutor(self.work.jobs)  # each hands over one notebook at a time, and waits
        self._started: dict[str, Future[Path]] = {}

    def __enter__(self) -> Chapters:
        self.folder.mkdir(exist_ok=True)
        self.opener.write_bytes(cloudpickle.dumps(self.given.opener))
        workers.pool(self.work.jobs)
        return self

    def __exit__(self, kind: Any, error: BaseException | None, trace: Any) -> None:
        self._threads.shutdown(wait=False, cancel_futures=True)
        if isinstance(error, KeyboardInterrupt):
            workers.stop()
        self._threads.shutdown()
        self.opener.unlink()
        if isinstance(error, BrokenExecutor):
            raise NotebookError(f"A worker was killed, perhaps for lack of memory; try fewer --jobs\n{error}") from None

    def start(self, before_models: bool = False) -> None:
        """Begin the notebooks that have not begun, or only those that say that they can run ``before_models``."""
        for name, source in sorted(self.given.sources.items()):
            can_wait = before_models and not source.metadata.get("petil", {}).get("before_models")
            if name not in self._started and not can_wait:
                self._started[name] = self._threads.submit(self._run, name)

    def finished(self) -> dict[str, Path]:
        """Each notebook's folder of outputs. Those of other versions of the study are removed."""
        self.start()
        folders = {name: self._started[name].result() for name in sorted(self._started)}
        for folder in set(self.folder.iterdir()) - {self.opener, *folders.values()}:
            shutil.rmtree(folder, ignore_errors=True)
        return {name: folders[name] for name in self.given.sources}

    def _run(self, name: str) -> Path:
        given = self.given
        cells = [cell.source for cell in given.sources[name].cells]
        inputs = (given.shown_as, given.settings, self.fingerprint, given.content, name, cells)
        folder = self.folder / digest(repr(inputs))
        if name in given.edited:  # it may read files that we cannot see, so it is never reused
            folder = self.folder / f"{NOT_REUSED}{os.urandom(8).hex()}"
        if folder.is_dir():
            tell(f"  {name}: unchanged")
            return folder

        draft = Path(tempfile.mkdtemp(prefix=NOT_REUSED, dir=self.folder))
        context = RunContext(
            cache=self.work.folder.parent.resolve(),
            export=draft.resolve(),
            jobs=max(self.work.jobs // 2, 1),  # other notebooks run beside it
            scheduler=self.work.scheduler,
            fingerprint=self.fingerprint,
        )
        without_paths = [setting for setting in given.settings if not re.search(r"[/\\]", setting)]
        parameters = {"study": given.study, "settings": given.settings}
        shown = {"study": given.shown_as, "settings": without_paths}
        task = (given.sources[name], name, parameters, shown)
        if name in given.edited:
            seconds = _write_chapter(execute, context, *task)
        else:
            context.opener = self.opener.resolve()
            seconds = workers.pool(self.work.jobs).submit(_write_chapter, execute_here, context, *task).result()
        draft.rename(folder)
        tell(f"  {name}: {duration(seconds)}")
        return folder


def _write_chapter(
    run: Callable[..., Any],
    context: RunContext,
    source: Any,
    name: str,
    parameters: dict[str, Any],
    shown: dict[str, Any],
) -> float:
    """Execute a notebook, and save it beside what it exports. Returns the seconds that it took."""
    start = time.monotonic()
    executed = run(source, f"{name}.ipynb", parameters, context)
    nbformat.write(with_parameters_shown(executed, shown), f"{context.export}/{name}.ipynb")
    return time.monotonic() - start
