"""Every test session, nbval's included, starts from an empty cache."""

import os
import shutil
import tempfile


def pytest_configure():
    os.environ["PETIL_CACHE"] = tempfile.mkdtemp(prefix="petil-")
    os.environ["PETIL_RUN"] = '{"jobs": 1, "progress": false}'
    os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1")


def pytest_unconfigure():
    shutil.rmtree(os.environ["PETIL_CACHE"], ignore_errors=True)
