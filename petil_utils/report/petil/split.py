"""The account of the training and test sets."""

import numpy as np
import pandas as pd

from ...disclosure import WITHHELD, rule
from ...study import Study
from ...validation.recipes import Sample
from ..words import share, tally


def sets_table(sets: dict[str, Sample], outcome_label: str) -> pd.DataFrame:
    """Each set's size, and how many in it have the outcome or a gap."""
    rows = []
    for name, sample in sets.items():
        patients = len(sample.y)
        incomplete = sample.X.isna().any(axis="columns").sum()
        with_a_gap = rule().roughly(incomplete) if rule().applies else share(incomplete, patients)
        with_outcome = share(sample.y.sum(), patients)
        if rule().any_small(*(np.bincount(each.y) for each in sets.values())):
            with_outcome = WITHHELD
        rows.append((name, tally(patients), with_outcome, with_a_gap))
    return pd.DataFrame(rows, columns=["Set", "Patients", f"With {outcome_label}", "With a missing predictor"])


def sets_caption(study: Study) -> str:
    """The caption of ``sets_table``, which says where the split came from."""
    if study.test:
        return "The training and test sets, as given in the study's files."
    return "The training and test sets, drawn at random within each outcome."
