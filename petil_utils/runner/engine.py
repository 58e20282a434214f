"""A papermill engine that runs a notebook's cells in the present process, where the libraries are already loaded.

It serves the released notebooks, which leave nothing behind them. A user's own get a Jupyter kernel each.
"""

import traceback
from typing import Any

from IPython.core.interactiveshell import InteractiveShell
from IPython.utils.capture import capture_output
from nbformat.v4 import new_output
from papermill.engines import Engine, papermill_engines
from traitlets.config import Config

NAME = "petil"


class _Shell(InteractiveShell):
    def showtraceback(self, *args: Any, **options: Any) -> None:
        """A failure becomes the cell's output, and is not printed."""


class InThisProcess(Engine):
    @classmethod
    def execute_managed_notebook(cls, nb_man: Any, kernel_name: str, **options: Any) -> None:
        shell = _Shell.instance(config=Config(HistoryManager={"enabled": False}))
        cells = [cell for cell in nb_man.nb.cells if cell.cell_type == "code"]
        try:
            for number, cell in enumerate(cells, 1):
                cell.execution_count = number
                cell.outputs = _outputs(shell, cell.source)
                if any(output.output_type == "error" for output in cell.outputs):
                    break
        finally:
            shell.reset()


def _outputs(shell: InteractiveShell, source: str) -> list[Any]:
    with capture_output(stderr=False) as captured:
        result = shell.run_cell(source)
    outputs = [new_output("display_data", each.data, metadata=each.metadata) for each in captured.outputs]
    if captured.stdout:
        outputs.append(new_output("stream", name="stdout", text=captured.stdout))
    if error := result.error_before_exec or result.error_in_exec:
        trace = traceback.format_exception(error)
        outputs.append(new_output("error", ename=type(error).__name__, evalue=str(error), traceback=trace))
    return outputs


papermill_engines.register(NAME, InThisProcess)
