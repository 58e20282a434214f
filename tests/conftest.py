import os
from pathlib import Path

import numpy as np
import pytest
import yaml

from petil_utils.cohort.load import load_data
from petil_utils.cohort.simulate import simulate_til
from petil_utils.study import load_study

TINY = {"preset": "quick", "epochs": 5, "draws": 4, "trees": 20, "selection_folds": 3, "permutations": 3, "splits": 2}


@pytest.fixture(scope="session")
def real():
    if "PETIL_DATA" not in os.environ:
        pytest.skip("needs the real cohorts; set PETIL_DATA")
    return Path(os.environ["PETIL_DATA"])


@pytest.fixture
def patients():
    table = simulate_til(60, 5)[["age", "bmi", "surgery", "cT", "weight", "til"]]
    return table.assign(patient=[f"P{k:03}" for k in np.random.default_rng(0).permutation(60)])


@pytest.fixture(scope="session")
def write_study():
    """Write a table, and beside it a study file that runs in moments."""

    def write(folder, table=None, **entries):
        if table is not None:
            table.to_csv(folder / "cohort.csv", index=False)
        study = {"data": "cohort.csv", "protocol": TINY} | entries
        text = yaml.safe_dump({k: v for k, v in study.items() if v is not None}, sort_keys=False)
        (folder / "study.yml").write_text(text)
        return folder / "study.yml"

    return write


@pytest.fixture
def load(tmp_path, write_study):
    """Load a table shaped like ``patients``, with any entries of the study file replaced."""
    usual = {
        "id": "patient",
        "outcome": {"column": "til", "positive": "Yes"},
        "predictors": {"age": "numeric", "bmi": "numeric", "surgery": "nominal", "cT": "ordinal", "weight": "numeric"},
    }
    return lambda table=None, **entries: load_data(load_study(write_study(tmp_path, table, **usual | entries)))
