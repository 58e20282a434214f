"""Trains MIDASpy's network on the table in a folder, and leaves its weights there.

This runs in MIDASpy's own Python 3.10, where PETIL is not installed. ``midaspy.py`` starts it.
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd

if __name__ == "__main__":
    import tensorflow as tf
    from MIDASpy import Midas

    folder = Path(sys.argv[1])
    given = np.load(folder / "given.npz")
    table = pd.DataFrame(given["table"])
    category = given["category"]  # of each column, or -1 for a number
    columns_by_category = [np.flatnonzero(category == each).tolist() for each in np.unique(category[category >= 0])]

    midas = Midas(
        given["hidden"].tolist(),
        given["learning_rate"].item(),
        given["input_keep"].item(),
        train_batch=given["batch"].item(),
        savepath=f"{folder}/",
        seed=given["seed"].item(),
    )
    built = midas.build_model(table, softmax_columns=columns_by_category, verbose=False)
    built.train_model(given["epochs"].item(), verbose=False)

    checkpoint = tf.train.load_checkpoint(str(folder))
    variables = midas.graph.get_collection("trainable_variables")
    np.savez(folder / "result.npz", *(checkpoint.get_tensor(variable.op.name) for variable in variables))
