"""Compiling with Numba."""

from collections.abc import Callable
from typing import Any

from numba import njit


def compiler(**options: Any) -> Callable[[Any], Any]:
    """A decorator that compiles a function, and keeps the result on disk if there is anywhere to write."""

    def compiled(function: Any) -> Any:
        try:
            return njit(cache=True, nogil=True, error_model="numpy", **options)(function)
        except RuntimeError:  # a read-only install, and no home folder
            return njit(nogil=True, error_model="numpy", **options)(function)

    return compiled
