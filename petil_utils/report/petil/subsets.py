"""One point of the learning curves: several classifiers, fitted to some of the training patients."""

from typing import Any, NamedTuple

import numpy as np
from sklearn.base import clone

from ...models.design import Encoder
from ...validation.targets import Sample


class Subset(NamedTuple):
    tenths: int
    used: np.ndarray
    held_out: np.ndarray


def accuracies(shared: tuple[Sample, dict[str, Any]], subset: Subset) -> list[dict[str, Any]]:
    """A row for each classifier, with its accuracy on the patients that it learned from and on those held out."""
    train, classifiers = shared
    X = train.coded().X
    encoder = Encoder(scaler=train.protocol.scaler).fit(X.take(subset.used))
    design = encoder.transform(X).values
    rows = []
    for name, classifier in classifiers.items():
        fitted = clone(classifier).fit(design[subset.used], train.y[subset.used])
        correct = fitted.predict(design) == train.y
        scores = {"Training": correct[subset.used].mean(), "Held out": correct[subset.held_out].mean()}
        rows.append({"classifier": name, "tenths": subset.tenths, "patients": len(subset.used)} | scores)
    return rows
