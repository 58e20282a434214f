"""Rewrite the repository's notebooks with fresh outputs from the demo studies: ``make notebooks``."""

import sys
import tempfile
from pathlib import Path

import nbformat

from ..run_context import RunContext
from ..study import HOME
from .execute import execute
from .notebooks import record_release

if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as cache:
        for path in list(map(Path, sys.argv[1:])) or sorted((HOME / "notebooks").glob("*.ipynb")):
            print(path.name, flush=True)
            nbformat.write(
                execute(nbformat.read(path, 4), path.name, {}, RunContext(cache=Path(cache), jobs=1).environment()),
                path,
            )
    record_release()
