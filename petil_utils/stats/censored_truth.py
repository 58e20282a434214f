"""Scoring risks at a horizon, when some patients were censored before it."""

from dataclasses import dataclass, replace

import numpy as np

from .censoring import cumulative_incidence, outcome_at
from .cox import Cox
from .metrics import Estimate, Metric, Truth, log_cumulative_hazard
from .newton import maximum_likelihood
from .ranking import pairs_in_time


@dataclass
class CensoredTruth(Truth):
    """The outcome at a horizon with its censoring weights, and the follow-up that they came from.

    Every measure of ``Truth`` applies, so its AUC is the time-dependent one. Harrell's and Uno's C are added.
    """

    years: np.ndarray
    status: np.ndarray  # 0 censored, 1 event, 2 competing
    horizon: float
    weighted: bool  # or the censored are simply dropped

    @staticmethod
    def at(
        years: np.ndarray, status: np.ndarray, horizon: float, groups: np.ndarray | None = None, weighted: bool = True
    ) -> CensoredTruth:
        plain = Truth.of(*outcome_at(years, status, horizon, weighted), groups)
        return CensoredTruth(**vars(plain), years=years, status=status, horizon=horizon, weighted=weighted)

    def subgroup(self, rows: np.ndarray) -> CensoredTruth:
        """Some of the patients, weighted for their own censoring. If none outlasts the censored, none is known."""
        part = self[rows]
        assert isinstance(part, CensoredTruth)
        if np.any(part.status == 0) and not np.any(part.years >= self.horizon):
            return replace(part, weight=np.zeros(len(part.y)))
        _, weight = outcome_at(part.years, part.status, self.horizon, self.weighted)
        return replace(part, weight=weight)

    def through_weights(self, influence: np.ndarray) -> np.ndarray:
        """A patient who is censored hands their weight to those followed longer, and so takes on their mean influence.

        Leaving this out would treat the weights as known, and make intervals too wide.
        """
        if not self.weighted or not len(influence):
            return influence
        censored = (self.status == 0) & (self.years < self.horizon)
        _, when = np.unique(np.minimum(self.years, self.horizon), return_inverse=True)
        lost = np.bincount(when, censored)
        at_risk = len(when) - np.bincount(when).cumsum() + lost  # of being censored, which comes after any event
        later_influence = influence.sum() - np.bincount(when, influence).cumsum()
        handed_on = later_influence / np.maximum(at_risk, 1)
        expected = np.r_[0, (handed_on * lost / np.maximum(at_risk, 1)).cumsum()]
        return influence + censored * handed_on[when] - expected[when + censored]

    @property
    def _competing(self) -> np.ndarray:
        return (self.status == 2) & (self.years <= self.horizon)

    def concordance(self, risk: np.ndarray, weight: np.ndarray) -> Metric | None:
        """The share of pairs in which the patient who had the event first, and by the horizon, had the higher risk.

        A patient with a competing event never has the event, so counts as later (Wolbers and colleagues, 2014).
        """
        _, when = np.unique(self.years, return_inverse=True)
        when = 2 * when + (self.y == 0)  # at one time, events come first
        event_weight = self.y * weight
        right = np.zeros(len(when))
        compared = np.zeros(len(when))
        gone = self._competing * weight
        for risks, folds in self._repeats(risk):
            for rows in folds:
                found = [pairs_in_time(when[rows], risks[rows], event_weight[rows] ** 2, np.ones(len(rows)))]
                if gone[rows].any():
                    found.append(pairs_in_time(-when[rows], risks[rows], event_weight[rows], gone[rows]))
                right[rows] += sum(pairs.right for pairs in found)
                compared[rows] += sum(pairs.compared for pairs in found)
        if not compared.any():
            return None
        share = float(np.clip(right.sum() / compared.sum(), 0, 1))
        return self.share_of_pairs(Estimate(share, 2 * (right - share * compared) / compared.sum()))

    @property
    def has_cox_slope(self) -> bool:
        """With competing events a Cox slope need not be one for perfect risks, so the weighted logistic one serves."""
        return self.weighted and not self._competing.any()

    def _linear_predictor(self, risk: np.ndarray) -> np.ndarray:
        if not self.has_cox_slope:
            return super()._linear_predictor(risk)
        return log_cumulative_hazard(risk)

    def _slope(self, scores: np.ndarray) -> Estimate:
        if not self.has_cox_slope:
            return super()._slope(scores)
        repeats = len(scores)
        cox = Cox.of(scores.reshape(-1, 1), np.tile(self.years, repeats), np.tile(self.y, repeats))
        fit = maximum_likelihood(cox)
        residuals = cox.score_residuals(fit.coef).reshape(repeats, -1).sum(axis=0)
        return Estimate(fit.coef.item(), residuals / fit.hessian.item())

    def _risk_among(self, rows: np.ndarray) -> float:
        if not self.weighted or not rows.any():
            return super()._risk_among(rows)
        return cumulative_incidence(self.years[rows], self.status[rows], np.array(self.horizon)).estimate

    def performance(self, risk: np.ndarray, called: np.ndarray) -> dict[str, Metric | None]:
        weight = self.weight
        if not self.weighted:
            _, weight = outcome_at(self.years, self.status, self.horizon)
        concordances = {
            "harrell_c": self.concordance(risk, np.ones(len(self.y))),
            "uno_c": self.concordance(risk, weight),
        }
        return super().performance(risk, called) | concordances
