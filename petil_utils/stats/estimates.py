"""An unpenalised regression fitted to each of some imputed tables, and what can be inferred from the fits together."""

from dataclasses import dataclass
from functools import cached_property
from itertools import cycle
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.linalg import orth
from scipy.special import ndtri, stdtrit

from .firth import Firth, fit_firth, is_separated, profile_chi2, profile_interval
from .metrics import Metric
from .newton import Fit, Likelihood, Objective, maximum_likelihood
from .rubin import NO_TEST, ChiSquared, pool, pool_chi_squares, pool_likelihood_ratios, pool_wald

UNIDENTIFIED = 1e6  # a variance this large, on the scale of the fitted columns, comes from the faint ridge alone
NEARLY_NORMAL = 0.15  # below this standard error, a profile interval is the Wald interval to the digits shown
FAR_FROM_NORMAL = 0.6  # above this one, the profile is worth its cost in every imputed table


class Effect(NamedTuple):
    """A coefficient or a contrast, on the scale of the linear predictor, with its 95% interval."""

    estimate: float
    error: float
    low: float
    high: float

    @property
    def ratio(self) -> Metric:
        """As an odds or hazard ratio."""
        return Metric(*np.exp(np.clip([self.estimate, self.low, self.high], -30, 30)))


def _fit_each(likelihoods: list[Likelihood]) -> tuple[list[Fit], bool]:
    """The fits, and whether separation in any table gave them all Firth's correction."""
    fits: list[Fit] = []
    for likelihood in likelihoods:
        fit = maximum_likelihood(likelihood, start=fits[-1].coef if fits else None)
        if is_separated(likelihood, fit):
            return [fit_firth(each) for each in likelihoods], True
        fits.append(fit)
    return fits, False


@dataclass(repr=False)
class Estimates:
    """The fits of one model, with one for each table. With a single table, nothing is pooled."""

    likelihoods: list[Likelihood]
    fits: list[Fit]
    firth: bool  # whether there was separation in any table, and so all have Firth's correction
    groups: np.ndarray | None  # each row's patient, where patients have several rows

    @staticmethod
    def of(likelihoods: list[Likelihood], groups: np.ndarray | None = None, remember: Any = None) -> Estimates:
        """Fit by maximum likelihood, as ``glm`` and ``coxph`` do, unless that has no finite answer.

        The likelihoods differ only in their columns. ``remember`` is a cache, such as ``analysis.work.remember``.
        """
        if remember:
            inputs = ("estimates", likelihoods[0], [each.Z for each in likelihoods[1:]])
            fits, firth = remember(inputs, lambda: _fit_each(likelihoods))
        else:
            fits, firth = _fit_each(likelihoods)
        return Estimates(likelihoods, fits, firth, groups)

    @cached_property
    def _coefs(self) -> np.ndarray:
        return np.array([fit.coef for fit in self.fits])

    @property
    def coef(self) -> np.ndarray:
        """The mean over the tables."""
        return self._coefs.mean(axis=0)

    @property
    def robust(self) -> bool:
        """Whether variances are sandwiches over patients. Under separation those would be far too small."""
        return self.groups is not None and not self.firth

    def _profiles(self, contrasts: np.ndarray, least_error: float) -> list[Objective]:
        """The penalised likelihoods, if some contrasts should be judged by them and not by Wald's approximation."""
        if len(self.fits) > 1:
            least_error = FAR_FROM_NORMAL
        variances = np.diag(contrasts @ self._inverse_information[0] @ contrasts.T)
        if self.firth and variances.max() > least_error**2:
            return [Firth(each) for each in self.likelihoods]
        return []

    @cached_property
    def _inverse_information(self) -> np.ndarray:
        return np.linalg.inv([fit.hessian for fit in self.fits])

    @cached_property
    def _covariances(self) -> np.ndarray:
        if not self.robust:
            return self._inverse_information
        sandwiches = []
        for likelihood, fit, bread in zip(self.likelihoods, self.fits, self._inverse_information):
            by_patient = pd.DataFrame(likelihood.score_residuals(fit.coef)).groupby(self.groups).sum().to_numpy()
            influence = by_patient @ bread
            sandwiches.append(influence.T @ influence)
        return np.array(sandwiches)

    @property
    def _complete_df(self) -> float:
        return max(self.likelihoods[0].size - len(self.coef), 1)

    def _is_estimable(self, contrast: np.ndarray) -> bool:
        variances = contrast @ self._inverse_information @ contrast
        return bool(0 < variances.max() < UNIDENTIFIED * (contrast @ contrast))

    def wald(self, contrast: np.ndarray) -> Effect | None:
        """``contrast @ coef`` by Rubin's rules, or None if these patients cannot tell."""
        if not self._is_estimable(contrast):
            return None
        pooled = pool(self._coefs @ contrast, contrast @ self._covariances @ contrast, self._complete_df)
        quantile = ndtri(0.975) if np.isinf(pooled.freedom) else stdtrit(pooled.freedom, 0.975)
        half = quantile * pooled.error
        return Effect(pooled.estimate, pooled.error, pooled.estimate - half, pooled.estimate + half)

    def effect(self, contrast: np.ndarray) -> Effect | None:
        """As ``wald``, but with a profile interval after Firth's correction."""
        effect = self.wald(contrast)
        profiles = self._profiles(contrast[None], NEARLY_NORMAL)
        if not (effect and profiles):
            return effect
        low, high = profile_interval(profiles, self.fits, contrast)
        return effect._replace(low=low, high=high)

    def test(self, contrasts: np.ndarray) -> ChiSquared:
        """The joint test that each row of ``contrasts``, times the coefficients, is zero."""
        if not len(contrasts) or not all(map(self._is_estimable, contrasts)):
            return NO_TEST
        profiles = self._profiles(contrasts, 0)
        unit_length = contrasts / np.linalg.norm(contrasts, axis=1)[:, None]
        contrasts = orth(unit_length.T, rcond=0).T  # the same hypothesis, without near-copies
        if profiles:
            statistics = [profile_chi2(profile, fit, contrasts) for profile, fit in zip(profiles, self.fits)]
            return pool_chi_squares(np.array(statistics), len(contrasts))
        return pool_wald(self._coefs @ contrasts.T, contrasts @ self._covariances @ contrasts.T, self._complete_df)

    def against(self, smaller: Estimates, added: np.ndarray) -> tuple[str, ChiSquared]:
        """The name and result of the test of a model within this one, which lacks the coefficients in ``added``."""
        if self._profiles(added, 0):
            return "penalised likelihood-ratio test", self.test(added)
        if self.firth or self.robust:
            return "Wald test", self.test(added)
        # A smaller model with no gaps has one fit, which serves for every table.
        own = [2 * (less.loss - more.loss) for less, more in zip(cycle(smaller.fits), self.fits)]
        at_pooled = [
            2 * (less.loss(smaller.coef) - more.loss(self.coef))
            for less, more in zip(cycle(smaller.likelihoods), self.likelihoods)
        ]
        return "likelihood-ratio test", pool_likelihood_ratios(np.array(own), np.array(at_pooled), len(added))
