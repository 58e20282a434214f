"""Compile the kernels now, so that the first study does not wait for them: ``python -m petil_utils.models``."""

import numpy as np

from ..stats.neighbours import information_by_neighbours
from ..stats.ranking import pairs_in_time
from . import CoxRisk, MetaClassifier, SVMGridSearch

if __name__ == "__main__":
    X = np.random.default_rng(0).normal(size=(40, 2))
    y = np.arange(40) % 2
    years = np.arange(1.0, 41.0)
    MetaClassifier(cv=2).fit(X, y)
    SVMGridSearch().fit(X, y)
    CoxRisk([20]).fit(X, years, y)
    information_by_neighbours(X, y, 0)
    pairs_in_time(years, X[:, 0], y, y)
