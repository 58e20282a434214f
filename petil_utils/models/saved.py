"""The model file: a zip of JSON and NumPy arrays that names layers but holds no code."""

import hashlib
import io
import json
import zipfile
from collections.abc import Sequence
from dataclasses import dataclass, is_dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from ..errors import InputError
from ..stats.comparison import Prediction
from . import incidence, layers, records, term_layers, use_layers
from .formula import Formula
from .gaps import Copula
from .layers import Chain, Imputation, Inputs, Linear, Trees, side_by_side
from .records import Origin, Record
from .use_layers import UsualValues, deciding_at

FORMAT = 3


def named_outputs[Name](outputs: np.ndarray, targets: Sequence[Name]) -> dict[Name, Prediction]:
    """A finished model's layer gives a risk and a call for each target in turn. Only this needs to know that."""
    by_target = outputs.T.reshape(len(targets), len(Prediction._fields), len(outputs))
    return {target: Prediction(*pair) for target, pair in zip(targets, by_target)}


@dataclass
class Part:
    """Models that share an imputation. Each gives a risk and a call for every one of ``targets``."""

    targets: list[str]  # as they follow `risk` in a column's name: '' or '_death_5y'
    imputation: Imputation | UsualValues
    models: dict[str, Chain]  # each begins with its Inputs
    default: str
    gaps: Copula
    scores: list[np.ndarray]  # the range, or the levels seen, of each column that follows the predictors
    usual: np.ndarray  # each column's median in round figures, or its commonest level
    record: Record | None = None

    @property
    def outcomes(self) -> dict[str, str]:
        """The outcome of each target."""
        return {target: target.split("_")[1] if target else "outcome" for target in self.targets}

    @property
    def predictors(self) -> int:
        """How many of the columns are predictors, which are imputed."""
        return len(self.imputation.admissible)

    @property
    def seen(self) -> list[np.ndarray]:
        """For every column, values that span those of the development patients, in ascending order."""
        return [*self.imputation.admissible, *self.scores]

    def columns_taken(self, model: str) -> np.ndarray:
        """The positions in the codebook of the columns that a model is given."""
        inputs = self.models[model].layers[0]
        assert isinstance(inputs, Inputs)
        return np.where(inputs.taken < self.predictors, inputs.taken, inputs.taken - self.predictors)

    def columns_used(self, model: str) -> np.ndarray:
        """Those of them that can change its risks, in ascending order."""
        taken = self.columns_taken(model)
        if formula := Formula.of(self.models[model]):
            taken = np.r_[taken, formula.inputs.flagged - self.predictors][formula.sources]
        return np.unique(taken)

    def inputs(self, values: np.ndarray) -> np.ndarray:
        """From patients as they were recorded to what the models are given."""
        return side_by_side(self.imputation(values[:, : self.predictors]), values)

    def positions(self, column: int) -> list[int]:
        """Where a column of the codebook is in ``inputs``: as imputed, if it is a predictor, and as recorded."""
        if column < self.predictors:
            return [column, self.predictors + column]
        return [self.predictors + column]

    def of_outcome(self, outcome: str) -> Part:
        """With one outcome's targets alone. In format 1, a part could serve two."""
        kept = [number for number, each in enumerate(self.outcomes.values()) if each == outcome]
        if len(kept) == len(self.targets):
            return self
        picking = Linear(np.eye(2 * len(self.targets))[:, 2 * kept[0] : 2 * kept[-1] + 2], np.zeros(2 * len(kept)))
        models = {name: Chain([*model.layers, picking]) for name, model in self.models.items()}
        return replace(self, targets=[self.targets[number] for number in kept], models=models)

    def deciding_at(self, threshold: float) -> Part:
        """With every model's calls made at this risk."""
        return replace(self, models={name: deciding_at(model, threshold) for name, model in self.models.items()})

    def outputs(self, values: np.ndarray) -> np.ndarray:
        inputs = self.inputs(values)
        return np.hstack([model(inputs) for model in self.models.values()])


@dataclass
class SavedModel:
    """Every final model of a study, with the codebook that reads new patients for them."""

    title: str
    simulated: bool
    id: str | None
    variables: dict[str, dict[str, Any]]  # the codebook of the predictors and then of any scores
    missing: list[str]
    parts: list[Part]
    caution: str | None = None
    origin: Origin | None = None  # format 1 has none, and its parts have no record

    @property
    def by_outcome(self) -> dict[str, Part]:
        """The part that serves each outcome."""
        return {outcome: part for part in self.parts for outcome in part.outcomes.values()}


KINDS: dict[str, Any] = {
    kind.__name__: kind
    for kind in (
        *vars(layers).values(),
        *vars(incidence).values(),
        *vars(term_layers).values(),
        *vars(use_layers).values(),
        *vars(records).values(),
        Copula,
        Part,
        SavedModel,
    )
    if isinstance(kind, type) and is_dataclass(kind)
}


def synthetic_cases(part: Part, count: int = 32) -> np.ndarray:
    """Rows whose columns are drawn independently, so that none is a patient; some cells are missing."""
    rng = np.random.default_rng(0)
    cases = np.column_stack([rng.choice(seen, count) for seen in part.seen])
    return np.where(rng.random(cases.shape) < 0.1, np.nan, cases)


def _seal(model: Any) -> str:
    """A digest of a model as its JSON has it, so that it does not change when a later format adds a field."""
    return hashlib.sha256(json.dumps(model).encode()).hexdigest()


def save_model(model: SavedModel, path: Path, private: bool = True) -> None:
    """Write a model with cases to check itself by. Its owner alone can read a ``private`` one."""
    checks = []
    for part in model.parts:
        cases = synthetic_cases(part)
        checks.append([cases, part.outputs(cases)])
    if private:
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

        stored = json.loads(json.dumps(model, default=encode))
        content = {"format": FORMAT, "model": stored, "checks": checks, "seal": _seal(stored)}
        archive.writestr("model.json", json.dumps(content, default=encode))


def load_model(path: Path) -> SavedModel:
    """Read a model, and confirm that it still gives the answers that it gave when it was saved."""
    if not path.is_file():
        raise InputError(f"There is no model file {path}. A run saves one as model.petil.")
    try:
        content = _read(path)
        intact = _is_intact(content)
    except InputError:
        raise
    except Exception as error:  # a damaged archive can fail in any of the libraries that read it
        raise InputError(f"{path.name} is damaged or is not a PETIL model ({error!r}). Run the study again.") from None
    if not intact:
        raise InputError(f"{path.name} failed its self-check, so its risks cannot be trusted. Run the study again.")
    return content["model"]


def _read(path: Path) -> dict[str, Any]:
    with zipfile.ZipFile(path) as archive:
        text = archive.read("model.json")
        stored = json.loads(text)
        version = stored["format"]
        if version not in range(1, FORMAT + 1):
            raise InputError(f"{path.name} has format {version}, newer than this PETIL reads. Upgrade PETIL.")

        def decode(value: dict[str, Any]) -> Any:
            if set(value) != {"kind", "fields"} or not isinstance(value["kind"], str):
                return value
            fields = value["fields"]
            if value["kind"] == "array":
                return np.load(io.BytesIO(archive.read(fields["name"])), allow_pickle=False)
            if value["kind"] == "Part" and version == 1:
                fields |= _added_in_format_2(fields)
            if value["kind"] == "Part" and version <= 2:
                fields |= _added_in_format_3(fields)
            layer = KINDS[value["kind"]](**fields)
            if isinstance(layer, Trees):
                _check_bounds(layer)
            return layer

        is_sealed = version < 3 or stored["seal"] == _seal(stored["model"])
        return json.loads(text, object_hook=decode) | {"is_sealed": is_sealed}


def _added_in_format_2(part: dict[str, Any]) -> dict[str, Any]:
    """Format 1 kept only the distinct values of each column, and gave every model all the imputed predictors."""
    seen = part["imputation"].admissible
    everything = Inputs(np.arange(len(seen)), np.zeros(len(seen)), np.empty(0, int))
    models = {name: Chain([everything, model]) for name, model in part["models"].items()}
    return {"gaps": Copula.independent(seen), "models": models, "scores": []}


def _added_in_format_3(part: dict[str, Any]) -> dict[str, Any]:
    """The usual values were not kept, so the middle one of those seen stands in."""
    ascending = [*part["gaps"].quantiles, *part["scores"]]
    return {"usual": np.array([values[len(values) // 2] for values in ascending])}


def _is_intact(content: dict[str, Any]) -> bool:
    model = content["model"]
    if not content["is_sealed"]:
        return False
    checks = zip(model.parts, content["checks"], strict=True)
    return all(np.allclose(part.outputs(cases), expected, rtol=0, atol=1e-6) for part, (cases, expected) in checks)


def _check_bounds(trees: Trees) -> None:
    """Compiled code does not check bounds, so a file's nodes must be seen to lead only to later nodes."""
    feature, _, left, _ = trees.nodes.T
    splits = np.flatnonzero(feature >= 0)
    last = len(trees.nodes) - 1
    forward = np.all((left[splits] > splits) & (left[splits] < last))
    rooted = np.all((trees.roots >= 0) & (trees.roots <= last))
    if not (forward and rooted):
        raise ValueError("a tree points outside itself")
