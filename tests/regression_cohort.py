"""A simulated cohort for the regression tests. Its random stream is frozen, so R's answers for it stay valid."""

import numpy as np
import pandas as pd
from scipy.special import expit

PREDICTORS = {
    "age": "numeric",
    "psa": "numeric",
    "nodes": "numeric",
    "stage": {"type": "ordinal", "levels": ["I", "II", "III"]},
    "treated": "binary",
    "rare": "binary",
}
DEATH = {"time": "years", "event": "died", "unit": "years"}


def regression_cohort(patients=240, seed=1):
    """Nobody with `rare` responds or dies, which is separation."""
    rng = np.random.RandomState(seed)
    table = pd.DataFrame(
        {
            "age": rng.normal(62, 10, patients).round(),
            "psa": np.exp(rng.normal(1.5, 1, patients)).round(2),
            "nodes": rng.negative_binomial(1, 0.25, patients),
            "stage": np.array(["I", "II", "III"])[rng.randint(3, size=patients)],
            "treated": rng.randint(2, size=patients),
            "rare": (np.arange(patients) % 30 == 0) * 1,
        }
    )
    score = 0.04 * (table["age"] - 62) + 0.5 * np.log(table["psa"] / 4) + 0.7 * (table["stage"] == "III")
    score += table["treated"] * (-0.5 + 0.03 * (table["age"] - 62))
    death = rng.exponential(6 * np.exp(-score))
    lost = rng.uniform(1, 10, patients)
    return table.assign(
        responded=(rng.uniform(size=patients) < expit(score)) * (1 - table["rare"]),
        years=np.minimum(death, lost).round(1) + 0.1,
        died=(death < lost) * (1 - table["rare"]),
        nomogram=expit(0.8 * score).round(3),
        points=(10 * score + 30).round(),
    )
