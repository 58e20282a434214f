"""Which notebooks a run executes. What they display is shared, so a plain run takes only their released cells."""

import hashlib
import json
import re
import shutil
import sys
from pathlib import Path
from typing import Any

lazy import nbformat  # slow to import, and `check` needs only the names
lazy from nbformat import v4

from ..errors import InputError
from ..report.chapters import BUNDLED, UPDATE, released

RELEASED = BUNDLED / "released.json"  # a digest of every cell, which `make notebooks` writes
PARAMETERS = 'study = "demo-til"\nsettings = []'
PLAIN_PARAMETER = r"(study|settings) = [^;]*$"


def _is_parameters(cell: Any) -> bool:
    return "parameters" in cell.metadata.get("tags", [])


def cell_digest(cell: Any) -> str:
    """Users are meant to change the parameters, and a run replaces them, so their text does not count."""
    text = "parameters" if _is_parameters(cell) else f"{cell.cell_type} {cell.source.strip()}"
    return hashlib.sha256(text.encode()).hexdigest()[:12]


def _read(path: Path) -> Any:
    return nbformat.read(path, 4)


def record_release() -> None:
    paths = sorted(BUNDLED.glob("[0-9][0-9]_*.ipynb"))
    digests = {path.name: " ".join(map(cell_digest, _read(path).cells)) for path in paths}
    RELEASED.write_text(json.dumps(digests, indent=1) + "\n")


def _released_digests() -> dict[str, str]:
    return json.loads(RELEASED.read_text())


def is_unedited(path: Path) -> bool:
    """Whether a user's copy has the released cells and no others, and only values among its parameters."""
    cells = _read(path).cells
    digests = _released_digests().get(path.name, "").split()
    lines = [line for cell in cells if _is_parameters(cell) for line in cell.source.splitlines()]
    return list(map(cell_digest, cells)) == digests and all(re.match(PLAIN_PARAMETER, line) for line in lines)


def read_released(path: Path) -> Any:
    """A bundled notebook without the cells that were added to it, which may show patients' rows."""
    notebook = _read(path)
    found = {cell_digest(cell): cell for cell in reversed(notebook.cells)}
    digests = _released_digests()[path.name].split()
    if not set(digests) <= set(found):
        raise InputError(
            f"{path} has been edited, and whatever it displays would go into the shareable report. To run it as it "
            f"is, add --notebooks {path.parent}. Otherwise undo the edit, as with: git restore {path}"
        )
    if len(notebook.cells) > len(digests):
        print(f"  {path.name} has cells of your own, which are left out; --notebooks would run them.", file=sys.stderr)
    notebook.cells = [_bare(found[digest], f"cell-{number}") for number, digest in enumerate(digests)]
    return notebook


def released_code() -> str:
    """The text of every released cell."""
    digests = set(" ".join(_released_digests().values()).split())
    cells = [cell for path in released().values() for cell in _read(path).cells if not _is_parameters(cell)]
    return "\n".join(cell.source for cell in cells if cell_digest(cell) in digests)


def _bare(cell: Any, name: str) -> Any:
    """A cell without its outputs and attachments."""
    metadata = {"tags": cell.metadata.get("tags", [])}
    if cell.cell_type == "markdown":
        return v4.new_markdown_cell(cell.source, id=name, metadata=metadata)
    source = PARAMETERS if _is_parameters(cell) else cell.source
    return v4.new_code_cell(source, id=name, metadata=metadata)


def copy_notebooks(folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for path in (path for chapter, path in released().items() if chapter != UPDATE):
        shutil.copyfile(path, folder / path.name)
