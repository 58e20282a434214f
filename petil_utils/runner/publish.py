"""Putting a finished report in place without harming what is already there."""

import json
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from filelock import FileLock, Timeout

from ..errors import InputError

MANIFEST = ".petil-files.json"  # what the last run wrote, which alone may be replaced or removed


class _Move(NamedTuple):
    source: Path
    target: Path


class Destination:
    """A shareable folder and its private twin."""

    def __init__(self, out: Path, private: Path | None = None) -> None:
        self.public = out.resolve()
        if private:
            self.private = private.resolve()
        else:
            self.private = self.public.parent / f"{self.public.name}.private"
        self._work = self.private / ".staging"
        self._journal = self._work / "journal"
        self.staged_public = self._work / "public"
        self.staged_private = self._work / "private"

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
        """The files that the last run wrote here. A manifest cannot claim a file outside its folder."""
        manifest = folder / MANIFEST
        if not manifest.is_file():
            return set()
        names = json.loads(manifest.read_text())
        return {name for name in names if (folder / name).resolve().is_relative_to(folder)}

    def would_replace(self, path: Path) -> bool:
        """Whether an earlier run wrote this file, so that publishing would replace or remove it."""
        folders = (self.public, self.private)
        return any(path.resolve() == folder / name for folder in folders for name in self._owned(folder))

    def _refuse_foreign(self, folder: Path, names: set[str]) -> None:
        for name in sorted(names - self._owned(folder)):
            if (folder / name).exists():
                raise InputError(f"{folder / name} was not written by PETIL. Move it, or choose another --out.")

    def publish(self) -> None:
        """Swap the staged files in, by renames alone. A journal lets a swap that fails or is killed be undone."""
        moves = self._prepare_moves()
        self._write_journal(moves)
        for move in moves:
            shutil.move(move.source, move.target)
        self._journal.unlink()

    def _prepare_moves(self) -> list[_Move]:
        """Write the new manifests, and list the renames that set old files aside and bring new ones in."""
        moves: list[_Move] = []
        for staged, folder in ((self.staged_public, self.public), (self.staged_private, self.private)):
            names = {path.relative_to(staged).as_posix() for path in staged.rglob("*") if path.is_file()}
            self._refuse_foreign(folder, names)
            (staged / MANIFEST).write_text(json.dumps(sorted(names), indent=0))
            for name in sorted(self._owned(folder) | names | {MANIFEST}):
                published = folder / name
                replacement = staged / name
                if published.exists():
                    set_aside = self._work / f"old-{len(moves)}"
                    moves.append(_Move(published, set_aside))
                if replacement.exists():
                    published.parent.mkdir(parents=True, exist_ok=True)
                    moves.append(_Move(replacement, published))
        return moves

    def _write_journal(self, moves: list[_Move]) -> None:
        """Write under another name and then rename, so that a journal is never half written."""
        entries = [[str(move.source), str(move.target)] for move in moves]
        draft = self._work / "draft"
        draft.write_text(json.dumps(entries))
        draft.replace(self._journal)

    def _undo(self) -> None:
        """Reverse whatever an unfinished swap had moved, and clear the staging folders."""
        if self._journal.is_file():
            entries = json.loads(self._journal.read_text())
            for source, target in reversed(entries):
                was_moved = Path(target).exists() and not Path(source).exists()
                if was_moved:
                    shutil.move(target, source)
            self._journal.unlink()
        shutil.rmtree(self._work, ignore_errors=True)
