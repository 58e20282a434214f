"""Separation, and Firth's remedy for it (Firth, 1993; Heinze and Schemper, 2001 and 2002)."""

from dataclasses import dataclass
from functools import cache

import numpy as np
from scipy.linalg import null_space
from scipy.optimize import brentq
from scipy.special import ndtr, ndtri

from .metrics import Z95
from .newton import FAINT, Fit, Likelihood, Objective, maximum_likelihood, minimise


def is_separated(likelihood: Likelihood, fit: Fit) -> bool:
    """Whether the likelihood has no maximum, so that some coefficient is on its way to infinity.

    At a true maximum one more Newton step moves nothing. Under separation every step moves some patient's linear
    predictor by about one, however long it goes on.
    """
    score, _ = likelihood.derivatives(fit.coef)
    moved = likelihood.Z @ np.linalg.solve(fit.hessian, score)
    return bool(np.ptp(moved) > 0.1)


@dataclass(repr=False)
class Firth:
    """A likelihood times Jeffreys' prior, the root of the determinant of its information."""

    likelihood: Likelihood

    def _information(self, coef: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        score, information = self.likelihood.derivatives(coef)
        return score, information + FAINT * np.eye(len(coef))

    def loss(self, coef: np.ndarray) -> float:
        _, information = self._information(coef)
        _, log_determinant = np.linalg.slogdet(information)
        return self.likelihood.loss(coef) - log_determinant / 2

    def derivatives(self, coef: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        score, information = self._information(coef)
        return score + self.likelihood.jeffreys_score(coef, np.linalg.inv(information)), information


def fit_firth(likelihood: Likelihood) -> Fit:
    """The estimates, which are always finite."""
    return minimise(Firth(likelihood), np.full(likelihood.Z.shape[1], FAINT))


def finite_fit(likelihood: Likelihood) -> tuple[Fit, bool]:
    """The ordinary fit or, under separation, Firth's; and whether it was Firth's."""
    fit = maximum_likelihood(likelihood)
    if is_separated(likelihood, fit):
        return fit_firth(likelihood), True
    return fit, False


@dataclass(repr=False)
class _Restricted:
    """An objective whose coefficients may leave ``origin`` only in some ``directions``."""

    whole: Objective
    origin: np.ndarray
    directions: np.ndarray  # (coefficient, direction)

    def loss(self, coef: np.ndarray) -> float:
        return self.whole.loss(self.origin + self.directions @ coef)

    def derivatives(self, coef: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        score, information = self.whole.derivatives(self.origin + self.directions @ coef)
        return score @ self.directions, self.directions.T @ information @ self.directions


def profile_chi2(objective: Objective, fit: Fit, contrasts: np.ndarray, value: float = 0.0) -> float:
    """The likelihood-ratio statistic for every row of ``contrasts``, times the coefficients, being ``value``."""
    toward = np.linalg.solve(fit.hessian, contrasts.T)
    gap = value - contrasts @ fit.coef
    nearest = fit.coef + toward @ np.linalg.solve(contrasts @ toward, gap)
    directions = null_space(contrasts)
    restricted = minimise(_Restricted(objective, nearest, directions), np.full(directions.shape[1], FAINT))
    return max(2 * (restricted.loss - fit.loss), 0.0)


def profile_interval(objectives: list[Objective], fits: list[Fit], contrast: np.ndarray) -> tuple[float, float]:
    """The values of a contrast that a likelihood-ratio test would not reject at 5%.

    With an objective for each imputed table, their profiles are combined as probabilities, as in logistf's
    ``CLIP.confint`` (Heinze, Ploner and Beyea, 2013).
    """
    estimate = np.mean([contrast @ fit.coef for fit in fits])
    error = np.sqrt(contrast @ np.linalg.solve(fits[0].hessian, contrast))

    @cache  # the search for a root begins at the two points that bracket it
    def normal_score(errors: float) -> float:
        value = estimate + errors * error
        roots = [
            np.sign(value - contrast @ fit.coef) * np.sqrt(profile_chi2(objective, fit, contrast[None], value))
            for objective, fit in zip(objectives, fits)
        ]
        return ndtri(ndtr(np.clip(roots, -7, 7)).mean())

    def limit(side: float) -> float:
        inside = 0.0
        for outside in side * 2.0 ** np.arange(1, 7):
            if side * normal_score(outside) > Z95:
                errors = brentq(lambda errors: side * normal_score(errors) - Z95, inside, outside, xtol=1e-5)
                return estimate + errors * error
            inside = outside
        return side * np.inf

    return limit(-1), limit(1)
