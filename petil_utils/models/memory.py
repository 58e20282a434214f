"""Remembering, within one process, work that depends on the predictors alone. Every shuffle would repeat it."""

import hashlib
from collections.abc import Callable
from functools import wraps
from typing import Any

import numpy as np


def _content(argument: Any) -> Any:
    if isinstance(argument, np.ndarray):
        return argument.shape, argument.dtype, hashlib.sha256(argument.tobytes()).digest()
    return argument


def remembered[Result](most: int) -> Callable[[Callable[..., Result]], Callable[..., Result]]:
    """As ``functools.lru_cache``, for arguments that may be arrays. Callers must not alter what they are given."""

    def decorate(function: Callable[..., Result]) -> Callable[..., Result]:
        results: dict[Any, Result] = {}  # from the longest unused

        @wraps(function)
        def remembering(*arguments: Any) -> Result:
            key = tuple(map(_content, arguments))
            result = results.pop(key, None)
            if result is None:
                result = function(*arguments)
            if len(results) >= most:
                for old in list(results)[: most // 2]:
                    results.pop(old, None)
            results[key] = result
            return result

        return remembering

    return decorate
