"""Letting the original MIDASpy train the network. It runs only on Python 3.10, so it gets a process of its own."""

import os
import shutil
import subprocess
import tempfile
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from ..errors import InputError
from .autoencoder import HIDDEN, INPUT_KEEP, LEARNING_RATE
from .layers import Design, Linear

VARIABLE = "PETIL_MIDASPY"
ADVICE = f"Install it and set {VARIABLE}, as docs/study-file.md shows under MIDASpy."
SCRIPT = Path(__file__).with_name("midaspy_script.py")


def own_python() -> str:
    """The path of MIDASpy's Python."""
    python = shutil.which(os.environ.get(VARIABLE, ""))
    if not python:
        raise InputError(f"`imputer: midaspy` needs a Python of its own. {ADVICE}")
    return python


def run_beside_midaspy(script: Path, **given: ArrayLike) -> list[np.ndarray]:
    """Run a script in MIDASpy's Python, on a private folder. It reads given.npz there, and writes result.npz."""
    python = own_python()
    with tempfile.TemporaryDirectory(prefix="petil-") as name:
        folder = Path(name)
        np.savez(folder / "given.npz", allow_pickle=False, **given)
        run = subprocess.run([python, "-I", script, folder], capture_output=True, text=True, errors="replace")
        if run.returncode:
            _, _, cause = run.stderr.strip().rpartition("\n")
            raise InputError(
                f"MIDASpy failed ({cause}). Check the Python that {VARIABLE} names, or use `imputer: midas`."
            )
        with np.load(folder / "result.npz") as result:
            return list(result.values())


def train_with_midaspy(Z: np.ndarray, design: Design, epochs: int, rng: np.random.Generator) -> list[Linear]:
    """Let MIDASpy train, then read its weights, so that imputing and saving work as they do for ours."""
    # MIDASpy wants at least one missing cell, and the numbers before the categories.
    empty_row = np.full(Z.shape[1], np.nan)
    numbers_first = np.argsort(design.is_indicator, kind="stable")
    arrays = run_beside_midaspy(
        SCRIPT,
        table=np.vstack([Z, empty_row])[:, numbers_first],
        category=np.where(design.is_indicator, design.source, -1)[numbers_first],
        hidden=HIDDEN,
        learning_rate=LEARNING_RATE,
        input_keep=INPUT_KEEP,
        batch=min(16, len(Z)),
        seed=rng.integers(2**31),
        epochs=epochs,
    )
    network = [Linear(weights.astype(float), bias.astype(float)) for weights, bias in zip(arrays[::2], arrays[1::2])]
    our_order = np.argsort(numbers_first)
    network[0].weights = network[0].weights[our_order]
    network[-1] = Linear(network[-1].weights[:, our_order], network[-1].bias[our_order])
    return network
