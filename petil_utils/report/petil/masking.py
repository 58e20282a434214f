"""Grading imputers on known cells that were hidden from them."""

import numpy as np
import pandas as pd

from ...models.layers import Design
from ..words import count, fixed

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


def error_caption(hidden: np.ndarray) -> str:
    """The caption of ``error_table``. ``hidden`` marks cells by repeat, patient and predictor."""
    repeats, patients, _ = hidden.shape
    design = f"About a tenth of the known cells of {patients:,} training patients were hidden"
    if repeats > 1:
        design += f", and that was done {repeats} times"
    return (
        f"Error on hidden cells. {design}, which gave {count(hidden.sum(), 'cell')} in all. Lower"
        " is better; an RMSE near 1 is what guessing the mean would give."
    )


def verdict(midas: pd.Series, simplest: pd.Series) -> str:
    """Whether MIDAS beat the simplest method: on numbers, or on categories in a study that has no numbers."""
    measure = "rmse"
    wording = "On numbers and stages, MIDAS's RMSE is"
    if pd.isna(midas[measure]) or pd.isna(simplest[measure]):
        measure = "wrong"
        wording = "On categories, MIDAS's share wrong is"
    ours = round(midas[measure], 2)
    theirs = round(simplest[measure], 2)
    if ours < 0.95 * theirs:
        reading = "so the other columns do help it"
    elif ours > 1.05 * theirs:
        reading = "so it does worse than ignoring the other columns"
    else:
        reading = "so it draws little from the other columns"
    return f"{wording} {fixed(ours)}, against {fixed(theirs)} for the simplest method, {reading}."
