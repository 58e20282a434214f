"""What each notebook says of itself in its metadata: its question, and which studies it serves."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

from ..errors import InputError
from ..study import HOME, Study

BUNDLED = HOME / "notebooks"
EXTERNAL = 14  # the chapter that `petil validate` runs
SUMMARY = 16  # the chapter that becomes index.html
UPDATE = 17  # which only `petil validate --update` runs


def _compares(study: Study, name: str) -> bool:
    return not study.compare or name in study.compare


NEEDS: dict[str, Callable[[Study], bool]] = {
    "a binary outcome": lambda study: bool(study.outcome),
    "a time-to-event outcome": lambda study: bool(study.endpoints),
    "petil among the candidates": lambda study: _compares(study, "petil"),
    "meta among the candidates": lambda study: _compares(study, "meta"),
    "validation or validate_by": lambda study: bool(study.validation or study.validate_by),
}


class Declaration(NamedTuple):
    question: str
    needs: list[str]

    def unmet(self, study: Study) -> list[str]:
        """What this notebook needs and the study lacks."""
        return [need for need in self.needs if not NEEDS[need](study)]


def declaration(path: Path) -> Declaration:
    """A notebook that declares nothing serves every study."""
    try:
        declared = json.loads(path.read_bytes())["metadata"].get("petil", {})
    except ValueError, KeyError, TypeError:
        raise InputError(f"{path} is not a notebook that can be read.") from None
    if unknown := set(declared.get("needs", [])) - set(NEEDS):
        raise InputError(f"{path.name} needs '{min(unknown)}'. A notebook may need: {'; '.join(NEEDS)}.")
    return Declaration(declared.get("question", ""), declared.get("needs", []))


def serves(cell: Any, study: Study) -> bool:
    """A cell tagged `needs-validation`, or another key of the study file, is left out of a report without it.

    One tagged `in-notebook` speaks to a reader in JupyterLab, and is left out of every report.
    """
    tags = cell.metadata.get("tags", [])
    keys = [tag.removeprefix("needs-") for tag in tags if tag.startswith("needs-")]
    return "in-notebook" not in tags and all(getattr(study, key, True) for key in keys)


def released() -> dict[int, Path]:
    """The bundled notebooks by chapter. Other files that have been saved beside them do not count."""
    names = json.loads((BUNDLED / "released.json").read_text())
    return {int(name[:2]): BUNDLED / name for name in names}


def notebooks_for(study: Study, folder: Path | None = None) -> dict[int, Path]:
    """The notebooks that serve a study, by chapter. Copies in ``folder`` take the place of the bundled ones."""
    found = released()
    del found[UPDATE]
    if folder:
        copies = sorted(folder.glob("[0-9][0-9]_*.ipynb"))
        if not copies:
            raise InputError(f"{folder} holds no numbered notebooks. Copy them there with `petil init --notebooks`.")
        _refuse_old_copies(copies)
        found |= {int(path.name[:2]): path for path in copies}
    return {chapter: path for chapter, path in sorted(found.items()) if not declaration(path).unmet(study)}


def _refuse_old_copies(copies: list[Path]) -> None:
    old = [path for path in copies if b"petil_utils.report.analysis" in path.read_bytes()]
    if old:
        raise InputError(
            f"{old[0].parent} holds notebooks that were copied from an earlier PETIL, such as {old[0].name}, and this "
            "one cannot run them. Make new copies with `petil init TABLE --notebooks NEW_FOLDER`, and carry your "
            "edits over; see CHANGELOG.md."
        )
