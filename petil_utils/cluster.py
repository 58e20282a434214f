"""Sending work to a Dask cluster whose workers are seen to run the same code."""

import hashlib
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from importlib.metadata import version
from typing import Any

from .errors import InputError
from .study import PACKAGE

LIBRARIES = (
    "petil",
    "numpy",
    "scipy",
    "pandas",
    "scikit-learn",
    "numba",
    "lifelines",
    "statsmodels",
    "matplotlib",
    "seaborn",
)


@cache
def versions() -> dict[str, str]:
    """Everything besides data and settings that a result depends on."""
    source = hashlib.sha256(b"".join(path.read_bytes() for path in sorted(PACKAGE.rglob("*.py"))))
    python = f"{sys.version_info.major}.{sys.version_info.minor}"
    return {"Python": python} | {name: version(name) for name in LIBRARIES} | {"petil source": source.hexdigest()[:12]}


def refuse_mismatch(ours: dict[str, str], theirs: dict[str, str]) -> None:
    differing = [f"{name} {theirs.get(name)} (here {own})" for name, own in ours.items() if theirs.get(name) != own]
    if differing:
        raise InputError(f"A worker has a different version of {', '.join(differing)}. Install the same on all.")


@contextmanager
def cluster(address: str) -> Iterator[Any]:
    """A client of a Dask scheduler, once its workers are seen to match."""
    try:
        from distributed import Client
    except ImportError:
        raise InputError('--scheduler needs Dask. In the PETIL folder, run: pip install ".[cluster]"') from None
    try:
        client = Client(address, timeout=5, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"No Dask scheduler answers at {address} ({error}). Check the address.") from None
    with client:
        try:
            if not client.nthreads():
                print(f"Waiting up to ten minutes for a worker at {address}.", file=sys.stderr, flush=True)
            client.wait_for_workers(1, timeout=600)
            workers = client.run(versions)
        except Exception as error:
            raise InputError(f"The Dask scheduler at {address} has no worker that can run PETIL ({error!r}).") from None
        for theirs in workers.values():
            refuse_mismatch(versions(), theirs)
        yield client
