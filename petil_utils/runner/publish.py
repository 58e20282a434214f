"""Putting a finished report in place without harming what is already there."""

from __future__ import annotations

import json
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from ..errors import InputError

MANIFEST = ".petil-files.json"  # what the last run wrote, which alone may be replaced or removed


class Destination:
    """A shareable folder and its private twin."""

    def __init__(self, out: Path, private: Path | None = None) -> None:
        self.public = out.resolve()
        self.private = private.resolve() if private else self.public.parent / f"{self.public.name}.private"
        self._work = self.private / ".staging"
        self.staged_public, self.staged_private = self._work / "public", self._work / "private"

    @contextmanager
    def claimed(self) -> Iterator[None]:
        """Hold the folder against other runs, with empty staging folders to write into."""
        if self.public.is_file():
            raise InputError(f"{self.public} is a file. Give --out a folder.")
        try:
            self.private.mkdir(0o700, parents=True, exist_ok=True)
            self.private.chmod(0o700)
            lock = FileLock(self.private / ".lock").acquire(blocking=False)
        except Timeout:
            raise InputError(f"Another run is writing to {self.public}. Wait, or choose another --out.") from None
        except OSError as error:
            raise InputError(f"Cannot write to {self.private} ({error.strerror}). Choose another --out.") from None
        with lock:
            self._undo()
            self._refuse_foreign(self.public, {"index.html", "results.json"})
            self.staged_public.mkdir(parents=True)
            self.staged_private.mkdir()
            try:
                yield
            finally:
                self._undo()

    def _owned(self, folder: Path) -> set[str]:
        names = json.loads((folder / MANIFEST).read_text()) if (folder / MANIFEST).is_file() else []
        return {name for name in names if (folder / name).resolve().is_relative_to(folder)}

    def _refuse_foreign(self, folder: Path, names: set[str]) -> None:
        if clashes := [name for name in sorted(names - self._owned(folder)) if (folder / name).exists()]:
            raise InputError(f"{folder / clashes[0]} was not written by PETIL. Move it, or choose another --out.")

    def publish(self) -> None:
        """Swap the staged files in, by renames alone. A journal lets a swap that fails or is killed be undone."""
        moves: list[tuple[Path, Path]] = []
        for staged, folder in ((self.staged_public, self.public), (self.staged_private, self.private)):
            names = {path.relative_to(staged).as_posix() for path in staged.rglob("*") if path.is_file()}
            self._refuse_foreign(folder, names)
            (staged / MANIFEST).write_text(json.dumps(sorted(names), indent=0))
            for name in sorted(self._owned(folder) | names | {MANIFEST}):
                if (folder / name).exists():
                    moves.append((folder / name, self._work / f"old-{len(moves)}"))
                if (staged / name).exists():
                    (folder / name).parent.mkdir(parents=True, exist_ok=True)
                    moves.append((staged / name, folder / name))
        (self._work / "draft").write_text(json.dumps([list(map(str, move)) for move in moves]))
        journal = (self._work / "draft").replace(self._work / "journal")
        for source, target in moves:
            shutil.move(source, target)
        journal.unlink()

    def _undo(self) -> None:
        if (journal := self._work / "journal").is_file():
            for source, target in reversed(json.loads(journal.read_text())):
                if Path(target).exists() and not Path(source).exists():
                    shutil.move(target, source)
            journal.unlink()
        shutil.rmtree(self._work, ignore_errors=True)
