"""Rewrite the repository's notebooks with fresh outputs from the demo studies: ``make notebooks``."""

import sys
import tempfile
from pathlib import Path

import nbformat

from ..study import HOME
from .execute import execute

if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as cache:
        for path in list(map(Path, sys.argv[1:])) or sorted((HOME / "notebooks").glob("*.ipynb")):
            print(path.name, flush=True)
            nbformat.write(execute(path, {}, {"PETIL_CACHE": cache}), path)
