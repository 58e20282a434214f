"""Executing one notebook through papermill, in a kernel or in this very process, and tidying the result."""

import os
import re
import sys
import tempfile
from typing import Any

import papermill
from ipykernel.kernelspec import get_kernel_dict
from jupyter_client.kernelspec import KernelSpec
from jupyter_client.manager import AsyncKernelManager
from papermill.exceptions import PapermillExecutionError
from papermill.translators import PythonTranslator

from ..errors import InputError, NotebookError
from ..run_context import VARIABLE, RunContext
from . import engine

LONGEST_SOCKET_PATH = 100


def kernel_address(folder: str) -> dict[str, str]:
    """Where a kernel listens: on socket files in a folder of its own, if the system has them.

    A TCP port is picked a second before the kernel opens it. Whatever takes it meanwhile kills the kernel.
    """
    path = os.path.join(folder, "k")
    if os.name != "posix" or len(os.fsencode(path)) > LONGEST_SOCKET_PATH:
        return {}
    return {"transport": "ipc", "ip": path}


def execute(source: Any, name: str, parameters: dict[str, Any], context: RunContext) -> Any:
    """The executed notebook, without timings, paths or warnings. Warnings and progress go to the terminal."""
    sockets = tempfile.TemporaryDirectory(prefix="petil-")

    class ThisPython(AsyncKernelManager):
        kernel_spec = KernelSpec(**get_kernel_dict(["--HistoryManager.enabled=False"]))  # type: ignore[assignment]

        def __init__(self, **options: Any) -> None:
            super().__init__(**options, **kernel_address(sockets.name))

        async def start_kernel(self, **options: Any) -> None:  # type: ignore[override]
            await super().start_kernel(
                **options, transport_encryption="required", env=os.environ | context.environment()
            )

        async def _async_interrupt_kernel(self) -> None:
            """Shutting down begins with an interrupt, which an idle kernel would log as an error."""

    with sockets:
        return _through_papermill(source, name, parameters, stderr_file=sys.stderr, kernel_manager_class=ThisPython)


def execute_here(source: Any, name: str, parameters: dict[str, Any], context: RunContext) -> Any:
    """As ``execute``, without starting a kernel. It is for a worker, which does nothing else meanwhile."""
    os.environ.update(context.environment())
    try:
        return _through_papermill(source, name, parameters, engine_name=engine.NAME)
    finally:
        del os.environ[VARIABLE]


def _through_papermill(source: Any, name: str, parameters: dict[str, Any], **how: Any) -> Any:
    for cell in source.cells:
        cell.metadata.setdefault("tags", [])
    try:
        notebook = papermill.execute_notebook(
            source, None, parameters, kernel_name="python3", progress_bar=False, **how
        )
    except PapermillExecutionError as error:
        if error.ename == InputError.__name__:
            raise InputError(error.evalue) from None
        raise NotebookError(re.sub(r"\x1b\[[\d;]*m", "", f"{name}: {error.ename}\n{error}")) from None
    notebook.metadata = {
        "petil": source.metadata.get("petil", {}),
        "kernelspec": {"name": "python3", "display_name": "Python 3", "language": "python"},
        "language_info": {"name": "python"},
    }
    for cell in notebook.cells:
        cell.metadata = {"tags": cell.metadata["tags"]} if cell.metadata.get("tags") else {}
        if cell.cell_type == "code":
            cell.outputs = [output for output in cell.outputs if output.get("name") != "stderr"]
    return notebook


def with_parameters_shown(notebook: Any, parameters: dict[str, Any]) -> Any:
    """An executed notebook whose record of its parameters gives these in their place."""
    for cell in notebook.cells:
        if "injected-parameters" in cell.metadata.get("tags", []):
            cell.source = PythonTranslator.codify(parameters)
    return notebook
