"""scikit-learn estimators, and the recipes that chain them.

They are imported on first use, so that predicting from a saved model need not load scikit-learn.
"""

lazy from .collinearity import CollinearityFilter
lazy from .comparators import LassoLogistic, RidgeLogistic
lazy from .cox import CoxRisk
lazy from .forest import FastForest
lazy from .meta import MetaClassifier
lazy from .midas import MidasImputer
lazy from .regression import LogisticRisk
lazy from .selection import ForwardSelector
lazy from .svm import KernelSVM, SVMGridSearch
lazy from .threshold import MCCThreshold

__all__ = [
    "CollinearityFilter",
    "CoxRisk",
    "FastForest",
    "ForwardSelector",
    "KernelSVM",
    "LassoLogistic",
    "LogisticRisk",
    "MCCThreshold",
    "MetaClassifier",
    "MidasImputer",
    "RidgeLogistic",
    "SVMGridSearch",
]
