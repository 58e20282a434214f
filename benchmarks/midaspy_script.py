"""Imputation by MIDASpy alone, in its own Python 3.10. ``baselines.midaspy`` starts it."""

import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd
from MIDASpy import Midas

folder = Path(sys.argv[1])
given = np.load(folder / "given.npz")
columns_by_category = [list(range(start, stop)) for start, stop in given["categories"]]


def impute(epochs: int, draws: int) -> np.ndarray:
    model = Midas([128, 128], 1e-3, 0.75, savepath=f"{folder}/", seed=0)
    model.build_model(pd.DataFrame(given["train"]), softmax_columns=columns_by_category, verbose=False)
    model.train_model(epochs, verbose=False)
    model.change_imputation_target(pd.DataFrame(given["new"]))
    return np.mean(model.generate_samples(draws, verbose=False).output_list, axis=0)


impute(1, 1)  # TensorFlow's start-up is not timed
start = time.perf_counter()
merged = impute(200, 20)
np.savez(folder / "result.npz", merged, time.perf_counter() - start)
