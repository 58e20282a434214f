"""scikit-learn estimators, and the recipes that chain them.

They are imported on first use, so that predicting from a saved model need not load scikit-learn.
"""

from importlib import import_module
from typing import Any

_MODULES = {
    "CollinearityFilter": "collinearity",
    "CoxRisk": "cox",
    "FastForest": "forest",
    "ForwardSelector": "selection",
    "KernelSVM": "svm",
    "LassoLogistic": "comparators",
    "LogisticRisk": "regression",
    "MCCThreshold": "threshold",
    "MetaClassifier": "meta",
    "MidasImputer": "midas",
    "RidgeLogistic": "comparators",
    "SVMGridSearch": "svm",
}
__all__ = list(_MODULES)


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(name)
    return getattr(import_module(f".{_MODULES[name]}", __name__), name)
