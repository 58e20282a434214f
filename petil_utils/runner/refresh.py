"""Rewrite the repository's notebooks with fresh outputs from the demo studies: ``make notebooks``."""

import sys
import tempfile
from pathlib import Path

import nbformat

from ..report.chapters import BUNDLED
from ..run_context import RunContext
from .execute import execute
from .notebooks import record_release

if __name__ == "__main__":
    record_release()
    paths = [Path(name) for name in sys.argv[1:]] or sorted(BUNDLED.glob("[0-9][0-9]_*.ipynb"))
    with tempfile.TemporaryDirectory() as cache:
        for path in paths:
            print(path.name, flush=True)
            nbformat.write(execute(nbformat.read(path, 4), path.name, {}, RunContext(cache=Path(cache))), path)
