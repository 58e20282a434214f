"""Logistic regression as a model of risk, and the fitting that it shares with Cox regression."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy.special import logit

from ..stats.association import codes
from ..stats.coded import Table
from ..stats.firth import finite_fit, is_separated
from ..stats.logistic import Logistic
from ..stats.newton import Likelihood, maximum_likelihood
from ..stats.penalties import FREE, Shrunk, best_lasso, most_likely_ridge, unpenalised_part
from .base import RiskClassifier, as_coded, binary_target, row_weights
from .basis import Basis
from .curves import flexible_basis
from .layers import Layer, Sigmoid, linear, risk_and_call
from .term_layers import Terms
from .terms import Term, code_terms, scaled_basis, scaled_block
from .uncertainty import Uncertainty, uncertainty_of

PENALISED = {"ridge": most_likely_ridge, "lasso": best_lasso}


class Equation(NamedTuple):
    """A fitted linear predictor, on the scale of the data."""

    terms: Terms
    coef: np.ndarray  # of the terms' columns
    intercept: float  # in a Cox model, what makes the linear predictor zero on average
    penalty: float  # of the first column that has one
    freedom: np.ndarray  # each term's effective degrees of freedom
    separated: bool  # the fit was then Firth's or, in a penalised model, left no term free
    uncertainty: Uncertainty | None = None  # if intervals were asked for


def basis_for(X: Table, terms: Sequence[Term] | Terms | None, penalty: str, flags: int) -> Basis:
    """The terms given, or else a penalised curve for every predictor. An earlier fit's ``Terms`` keep their knots."""
    if terms is None:
        return flexible_basis(X, flags)
    if isinstance(terms, Terms):
        values = codes(X)
        return Basis([scaled_block(layer, values, penalty != "none") for layer in terms.terms], values)
    return scaled_basis(code_terms(terms, X), codes(X), penalised=penalty != "none")


def fit_equation(
    likelihood: Likelihood, basis: Basis, penalty: str, intervals: bool = False, horizons: Sequence[float] = ()
) -> Equation:
    """Fit a likelihood whose columns are those of ``basis``. A Cox model's ``intervals`` are at some ``horizons``."""
    if penalty != "none" and penalty not in PENALISED:
        raise ValueError("penalty must be 'none', 'ridge' or 'lasso'.")
    shrunk, separated = _fit(likelihood, basis.kinds, penalty)
    own = slice(likelihood.intercepts, None)
    coef, centring = basis.equation(shrunk.coef[own])
    intercept = shrunk.coef[: likelihood.intercepts].sum() + centring
    first_penalty = next(iter(shrunk.penalty[own][basis.kinds != FREE]), 0.0)
    freedom = np.bincount(basis.owners, shrunk.freedom[own], len(basis.blocks))
    uncertainty = None
    if intervals:
        ridge = shrunk.penalty / 2  # a small cohort may overestimate its penalty, and so understate the doubt
        if penalty == "lasso":
            ridge = shrunk.penalty**2 / 2  # the normal prior that has the variance of the lasso's
        uncertainty = uncertainty_of(likelihood, basis, shrunk.coef, ridge, np.array(horizons))
    return Equation(basis.layer, coef, intercept, first_penalty, freedom, separated, uncertainty)


def _fit(likelihood: Likelihood, kinds: np.ndarray, penalty: str) -> tuple[Shrunk, bool]:
    if isinstance(likelihood, Logistic) and not len(kinds):  # the prevalence needs no search
        log_odds = logit(np.average(likelihood.y, weights=likelihood.weight))
        return Shrunk(np.array([log_odds]), np.zeros(1), np.ones(1)), False
    if penalty == "none" or np.all(kinds == FREE):
        fit, separated = finite_fit(likelihood)
        return Shrunk(fit.coef, np.zeros_like(fit.coef), np.ones_like(fit.coef)), separated
    if np.any(kinds == FREE):
        free = unpenalised_part(likelihood, kinds)
        if is_separated(free, maximum_likelihood(free)):
            return PENALISED[penalty](likelihood, np.maximum(kinds, 0)), True
    return PENALISED[penalty](likelihood, kinds), False


class LogisticRisk(RiskClassifier):
    """Logistic regression on the terms that you specify, like ``rms::lrm``.

    A patient is called positive when the risk is above the training prevalence.

    Parameters
    ----------
    terms : list of Term, optional
        By default every predictor, with a penalised curve for each number.
    penalty : {'none', 'ridge', 'lasso'}, default 'ridge'
        A ridge penalty is set by marginal likelihood and a lasso's by corrected AIC. With none, separation gets
        Firth's correction.
    flags : int, default 0
        How many of the last columns say whether a predictor was missing. They get a penalty of their own.

    Attributes
    ----------
    equation_ : Equation
        The log odds, on the scale of the data.
    threshold_ : float
        The training prevalence.

    References
    ----------
    le Cessie and van Houwelingen (1992). Ridge estimators in logistic regression. Applied Statistics 41.

    Examples
    --------
    >>> import pandas as pd
    >>> X = pd.DataFrame({"treated": [0] * 10 + [1] * 10})
    >>> responded = [0] * 8 + [1] * 7 + [0] * 5
    >>> model = LogisticRisk([Term("treated")], penalty="none").fit(X, responded)
    >>> np.exp(model.equation_.coef).round(3).tolist()
    [4.0]
    """

    def __init__(self, terms: Sequence[Term] | Terms | None = None, penalty: str = "ridge", flags: int = 0) -> None:
        self.terms = terms
        self.penalty = penalty
        self.flags = flags

    def fit(self, X: Any, y: Any, sample_weight: np.ndarray | None = None, intervals: bool = False) -> LogisticRisk:
        """Learn the knots, any penalty, the coefficients and what ``intervals`` need. ``X`` must be complete."""
        X = as_coded(self, X, reset=True)
        y = binary_target(self, X, y)
        weight = row_weights(sample_weight, y)

        basis = self._basis(X, y)
        self.equation_ = fit_equation(Logistic.of(basis.columns(), y, weight), basis, self.penalty, intervals)
        self.threshold_ = np.average(y, weights=weight)

        log_odds: list[Layer] = [self.equation_.terms, linear(self.equation_.coef, self.equation_.intercept)]
        cut = logit(self.threshold_) + 1e-6  # so that rounding cannot call a risk equal to the prevalence positive
        self.model_ = risk_and_call(log_odds, [Sigmoid()], cut)
        return self

    def _basis(self, X: Table, y: np.ndarray) -> Basis:
        return basis_for(X, self.terms, self.penalty, self.flags)
