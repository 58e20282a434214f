"""Every test session, nbval's included, starts from an empty cache."""

import os
import shutil
import tempfile

import nbval.kernel
from jupyter_client import KernelManager

from petil_utils.runner.execute import kernel_address


def kernel_on_socket_files(**options):
    return KernelManager(**options, **kernel_address(tempfile.mkdtemp(dir=os.environ["PETIL_CACHE"])))


def pytest_configure():
    os.environ["PETIL_CACHE"] = tempfile.mkdtemp(prefix="petil-")
    os.environ["PETIL_RUN"] = '{"jobs": 1, "progress": false}'
    os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1")
    nbval.kernel.KernelManager = kernel_on_socket_files


def pytest_unconfigure():
    shutil.rmtree(os.environ["PETIL_CACHE"], ignore_errors=True)
