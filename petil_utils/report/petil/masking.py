"""Grading imputers on known cells that were hidden from them."""

from __future__ import annotations

import numpy as np
import pandas as pd

from ...models.layers import Design
from ..words import fixed

TITLES = {"rmse": "Numbers and stages: RMSE, in SDs", "wrong": "Categories: share wrong"}


def original_columns(filled: np.ndarray, design: Design, unordered: np.ndarray) -> np.ndarray:
    """Undo a design: each number in its own unit, and each category as the level with the highest indicator."""
    unscaled = filled * design.scale + design.centre
    columns = []
    for predictor, is_category in enumerate(unordered):
        own = design.source == predictor
        if is_category:
            likeliest = unscaled[:, own].argmax(axis=1)
            columns.append(design.level[own][likeliest])
        else:
            columns.append(unscaled[:, own][:, 0])
    return np.column_stack(columns)


def error_table(scores: pd.DataFrame) -> pd.DataFrame:
    """Each method's errors, for the kinds of predictor that the study has."""
    present = scores.dropna(axis="columns", how="all")
    return present.map(fixed).rename(columns=TITLES).reset_index(names="Method")


def error_caption(hidden_cells: int) -> str:
    """The caption of ``error_table``."""
    return (
        f"Error on {hidden_cells:,} known cells that were hidden. Lower is better; an RMSE near 1 is what"
        " guessing the mean would give."
    )


def verdict(midas: pd.Series, simplest: pd.Series) -> str:
    """Whether MIDAS beat the simplest method: on numbers, or on categories in a study that has no numbers."""
    measure = "rmse"
    if pd.isna(midas[measure]) or pd.isna(simplest[measure]):
        measure = "wrong"
    reading = "so it draws little from the other columns"
    if midas[measure] < 0.95 * simplest[measure]:
        reading = "so the other columns do help it"
    return (
        f"MIDAS's error is {fixed(midas[measure])}, against {fixed(simplest[measure])} for the simplest method,"
        f" {reading}."
    )
