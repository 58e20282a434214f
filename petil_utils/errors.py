"""Mistakes in the user's input, which the command line reports without a trace."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager


class InputError(ValueError):
    """Something the user can fix. The message says where it is and how."""


class NotebookError(RuntimeError):
    """A notebook failed. The message is its trace, which may quote patient data."""


class Problems(list[str]):
    """Gathers mistakes, so that one attempt reports them all."""

    @contextmanager
    def noted(self) -> Iterator[None]:
        try:
            yield
        except InputError as error:
            self.extend(str(error).split("\n"))

    def stop_if_any(self) -> None:
        if self:
            raise InputError("\n".join(dict.fromkeys(self)))
