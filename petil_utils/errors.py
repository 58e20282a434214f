"""Mistakes in the user's input, which the command line and the notebooks report without a trace."""

from collections.abc import Iterator
from contextlib import contextmanager


class InputError(ValueError):
    """Something the user can fix. The message says where it is and how."""

    def _render_traceback_(self) -> list[str]:
        """What IPython shows in place of a traceback. The cell still fails, so a run of the notebook stops."""
        return str(self).splitlines()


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
