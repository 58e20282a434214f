"""The model file: a zip of JSON and NumPy arrays that names layers but holds no code."""

from __future__ import annotations

import hashlib
import io
import json
import zipfile
from dataclasses import dataclass, is_dataclass
from pathlib import Path
from typing import Any

import numpy as np

from ..errors import InputError
from . import layers
from .gaps import Copula
from .layers import Imputation, Layer, Trees

FORMAT = 2


@dataclass
class Part:
    """Models that share an imputation. Each gives a risk and a call for every one of ``targets``."""

    targets: list[str]
    imputation: Imputation
    models: dict[str, Layer]
    default: str
    gaps: Copula

    def outputs(self, values: np.ndarray) -> np.ndarray:
        completed = self.imputation(values)
        return np.hstack([model(completed) for model in self.models.values()])


@dataclass
class SavedModel:
    title: str
    simulated: bool
    id: str | None
    variables: dict[str, dict[str, Any]]  # the codebook of the predictors, in the order of the columns
    missing: list[str]
    parts: list[Part]
    caution: str | None = None


KINDS = {name: kind for name, kind in vars(layers).items() if is_dataclass(kind)} | {
    "Copula": Copula,
    "Part": Part,
    "SavedModel": SavedModel,
}


def synthetic_cases(imputation: Imputation, count: int = 32) -> np.ndarray:
    """Rows whose columns are drawn independently, so that none is a patient; some cells are missing."""
    rng = np.random.default_rng(0)
    cases = np.column_stack([rng.choice(seen, count) for seen in imputation.admissible])
    return np.where(rng.random(cases.shape) < 0.1, np.nan, cases)


def _seal(model: SavedModel) -> str:
    """A digest of what turns a patient's cells into the layers' input, and their output into named risks."""
    meaning = [
        model.variables,
        model.missing,
        [[part.targets, list(part.models), part.default] for part in model.parts],
    ]
    return hashlib.sha256(json.dumps(meaning).encode()).hexdigest()


def save_model(model: SavedModel, path: Path) -> None:
    path.touch(0o600)
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:

        def encode(value: Any) -> Any:
            if isinstance(value, np.generic):
                return value.item()
            if not isinstance(value, np.ndarray):
                return {"kind": type(value).__name__, "fields": vars(value)}
            name = f"{len(archive.namelist())}.npy"
            with archive.open(name, "w") as file:
                np.save(file, value, allow_pickle=False)
            return {"kind": "array", "fields": {"name": name}}

        checks = [[cases := synthetic_cases(part.imputation), part.outputs(cases)] for part in model.parts]
        content = {"format": FORMAT, "model": model, "checks": checks, "seal": _seal(model)}
        archive.writestr("model.json", json.dumps(content, default=encode))


def load_model(path: Path) -> SavedModel:
    """Read a model, and confirm that it still gives the answers that it gave when it was saved."""
    if not path.is_file():
        raise InputError(f"There is no model file {path}. A run saves one as model.petil in its .private folder.")
    try:
        with zipfile.ZipFile(path) as archive:

            def decode(value: dict[str, Any]) -> Any:
                if set(value) != {"kind", "fields"} or not isinstance(value["kind"], str):
                    return value
                if value["kind"] == "array":
                    return np.load(io.BytesIO(archive.read(value["fields"]["name"])), allow_pickle=False)
                if value["kind"] == "Part" and version == 1:  # it kept only the distinct values of each column
                    value["fields"]["gaps"] = Copula.independent(value["fields"]["imputation"].admissible)
                layer = KINDS[value["kind"]](**value["fields"])  # type: ignore[operator]
                return _checked(layer) if isinstance(layer, Trees) else layer

            text = archive.read("model.json")
            if (version := json.loads(text)["format"]) not in range(1, FORMAT + 1):
                raise InputError(f"{path.name} has format {version}, newer than this PETIL reads. Upgrade PETIL.")
            content = json.loads(text, object_hook=decode)
        altered = version > 1 and content["seal"] != _seal(content["model"])
        for part, (cases, expected) in zip(content["model"].parts, content["checks"], strict=True):
            if altered or not np.allclose(part.outputs(cases), expected, rtol=0, atol=1e-6):
                raise InputError(
                    f"{path.name} failed its self-check, so its risks cannot be trusted. Run the study again."
                )
    except InputError:
        raise
    except Exception as error:  # a damaged archive can fail in any of the libraries above
        raise InputError(f"{path.name} is damaged or is not a PETIL model ({error!r}). Run the study again.") from None
    return content["model"]


def _checked(trees: Trees) -> Trees:
    """Compiled code does not check bounds, so a file's nodes must be seen to lead only to later nodes."""
    splits = np.flatnonzero(trees.nodes[:, 0] >= 0)
    left, last = trees.nodes[splits, 2], len(trees.nodes) - 1
    if not (np.all((left > splits) & (left < last)) and np.all((trees.roots >= 0) & (trees.roots <= last))):
        raise ValueError("a tree points outside itself")
    return trees
