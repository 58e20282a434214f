"""A regression's estimates, asked for in terms of patients and variables."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ...models.basis import Basis
from ...models.term_layers import Levels
from ...models.terms import Coded, column_names
from ...stats.censored_truth import CensoredTruth
from ...stats.cox import Cox
from ...stats.estimates import Effect, Estimates
from ...stats.metrics import auc
from ...stats.rubin import ChiSquared
from .specification import Model

Setting = dict[str, float]  # the values of some variables, a category's being the position of its level


@dataclass(repr=False)
class Regression:
    """Some terms of a model, fitted to some of its rows."""

    model: Model
    coded: Sequence[Coded]
    rows: np.ndarray
    basis: Basis
    estimates: Estimates

    def __repr__(self) -> str:
        return f"<Fit of {self.model.title}>"

    @property
    def imputations(self) -> int:
        return len(self.estimates.fits)

    @property
    def _intercepts(self) -> int:
        return self.estimates.likelihoods[0].intercepts

    @cached_property
    def _usual(self) -> Setting:
        return {each.term.variable: usual_value(self.model, each) for each in self.model.main_terms}

    def contrast(self, before: Setting, after: Setting) -> np.ndarray:
        """What multiplies the coefficients to give the difference between two patients who are otherwise alike."""
        patients = [[(self._usual | setting)[name] for name in self.model.variables] for setting in (before, after)]
        first, second = self.basis.columns(np.array(patients, float))
        return np.r_[np.zeros(self._intercepts), second - first]

    def effect(self, before: Setting, after: Setting) -> Effect | None:
        return self.estimates.effect(self.contrast(before, after))

    def selector(self, wanted: Sequence[bool] | np.ndarray) -> np.ndarray:
        """The contrasts that give some of the equation's coefficients."""
        contrasts = self.basis.to_equation[np.asarray(wanted, bool)]
        return np.hstack([np.zeros((len(contrasts), self._intercepts)), contrasts])

    def columns_of(self, variable: str) -> np.ndarray:
        """Which columns a variable has a part in, its interactions included."""
        return np.array([variable in each.term.variables for each in self.coded for _ in each.names], bool)

    def test(self, variable: str) -> ChiSquared:
        """Whether a variable matters at all."""
        return self.estimates.test(self.selector(self.columns_of(variable)))

    def test_term(self, term: Coded) -> ChiSquared:
        """Whether one term's own columns matter."""
        wanted = [each.term == term.term for each in self.coded for _ in each.names]
        return self.estimates.test(self.selector(wanted))

    def test_bend(self, variable: str) -> ChiSquared:
        """Whether a spline is more than a line: the test of its cubic parts, in its interactions too."""
        wanted = []
        for each in self.coded:
            cubic = np.zeros(each.shape, bool)
            if variable in each.term.variables:
                position_in_spline = np.indices(each.shape)[each.term.variables.index(variable)]
                cubic = position_in_spline > 0
            wanted += cubic.ravel().tolist()
        return self.estimates.test(self.selector(wanted))

    def coefficients(self) -> dict[str, Effect | None]:
        """On the scale of the data, as R prints them."""
        names = column_names(self.coded)
        contrasts = dict(zip(names, self.selector([True] * len(names))))
        if self._intercepts:
            contrasts = {"Intercept": np.r_[1.0, -self.basis.centre]} | contrasts
        return {name: self.estimates.wald(contrast) for name, contrast in contrasts.items()}

    @property
    def partial_likelihoods(self) -> list[Cox]:
        """Of each imputed table, for a time to an event."""
        return [each for each in self.estimates.likelihoods if isinstance(each, Cox)]

    def baseline_survival(self, years: float) -> float:
        """With every term zero. The logarithm of the cumulative hazard is what is averaged over imputations."""
        coef = self.estimates.coef
        hazards = []
        for cox in self.partial_likelihoods:
            steps = cox.sets.baseline(np.exp(cox.Z @ coef))
            hazards.append(steps[cox.sets.times <= years].sum())
        if not all(hazards):
            return 1.0
        return np.exp(-np.exp(min(np.log(hazards).mean() - self.basis.centre @ coef, 30)))

    def apparent_c(self) -> float:
        """The AUC, or Harrell's C, in the patients that it was fitted to."""
        event = self.model.response.event[self.rows].astype(int)
        fits = list(zip(self.estimates.likelihoods, self.estimates.fits))[:5]
        scores = np.array([likelihood.Z @ fit.coef for likelihood, fit in fits]).round(10)
        if not self.model.response.timed:
            return float(np.mean([auc(event, score) for score in scores]))
        years = self.model.response.years[self.rows]
        concordance = CensoredTruth.at(years, event, years.max()).concordance(scores, np.ones(len(years)))
        return concordance.estimate if concordance else np.nan


def recorded(model: Model, term: Coded) -> np.ndarray:
    """A number's recorded values within its caps, or the positions of a category's levels."""
    column = model.values[term.term.variable][model.rows].dropna()
    if column.dtype == "category":
        return column.cat.codes.to_numpy()
    return column.clip(term.term.floor, term.term.cap).to_numpy()


def usual_value(model: Model, term: Coded) -> float:
    """The reference level, or the median."""
    values = recorded(model, term)
    if isinstance(term.layer, Levels):
        return float(np.setdiff1d(values, term.layer.levels)[0])
    return float(np.median(values))
