"""One of a study's final regressions, with the names and the usual patient that showing it needs."""

import re
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ...analysis import Analysis
from ...models.formula import Formula, Sum
from ...models.layers import side_by_side
from ...models.uncertainty import Uncertainty
from ...stats.metrics import Metric
from ...validation.inputs import MISSING
from ...validation.refit import Fitted
from ...validation.targets import Target
from .. import findings
from ..comparisons import exhibit
from ..names import model_name, target_name
from ..words import capital, fixed, interval
from .saving import regression_shown, regressions, spreads
from .spread import Spread

Patient = dict[str, float]  # a category by the position of its level


@dataclass(repr=False)
class FinalRegression:
    """A regression as it was fitted to all patients."""

    analysis: Analysis
    outcome: str
    name: str
    formula: Formula

    @property
    def fitted(self) -> Fitted:
        return self.analysis.final(self.outcome).models[self.name]

    @property
    def targets(self) -> tuple[Target, ...]:
        return self.fitted.targets

    @cached_property
    def variables(self) -> list[str]:
        """The predictors and scores that can change its risks."""
        return list(dict.fromkeys(map(self.variable_of, self.formula.sources)))

    @property
    def causes(self) -> list[Sum]:
        """The sums that give the risk at the longest horizon: the event's, then any competitor's."""
        return self.formula.sums if self.formula.incidence else [self.formula.main]

    @property
    def title(self) -> str:
        """As in 'penalised Cox regression for death'."""
        return f"{model_name(self.analysis, self.name)} for {self.analysis.study.event_label(self.outcome)}"

    def exhibit(self, name: str) -> str:
        """The name of one of its figures or tables, which can also name a file."""
        return f"{exhibit(name, self.outcome)}_{re.sub(r'[^A-Za-z0-9_-]+', '_', self.name)}"

    def variable_of(self, column: int) -> str:
        """The variable behind one of its columns, which may only say whether that is missing."""
        name = self.fitted.columns[column]
        return name if name in self.analysis.data.variables else name.removesuffix(MISSING)

    @cached_property
    def spreads(self) -> dict[str, Spread]:
        return spreads(self.analysis, self.outcome)

    def levels(self, variable: str) -> list[str]:
        """None, for a number."""
        column = self.analysis.data.cohort.values[variable]
        return list(column.cat.categories) if column.dtype == "category" else []

    def shown(self, variable: str, value: float) -> str:
        """A value as a reader knows it."""
        if levels := self.levels(variable):
            return levels[int(value)]
        return f"{value:.10g}"

    def inputs(self, patients: list[Patient]) -> np.ndarray:
        """What the model is given. Whatever is not stated is usual, and so is what stands in for a NaN."""
        usual = np.array([each.usual for each in self.spreads.values()])
        positions = {name: position for position, name in enumerate(self.spreads)}
        recorded = np.tile(usual, (len(patients), 1))
        for row, patient in zip(recorded, patients):
            row[[positions[name] for name in patient]] = list(patient.values())
        filled = np.where(np.isnan(recorded), usual, recorded)
        return side_by_side(filled[:, : len(self.analysis.data.predictors)], recorded)

    def columns(self, patients: list[Patient]) -> np.ndarray:
        """What its terms are made from."""
        return self.formula.inputs(self.inputs(patients))

    @cached_property
    def uncertainties(self) -> list[Uncertainty]:
        """One for each of its sums, or none if it was not fitted here or is too large.

        Several rows of one patient count as no more than one.
        """
        details = list(self.fitted.details.values())
        if self.formula.incidence:
            details = details[-1:]
        found = [equation.uncertainty for each in details for equation in each.get("equations", [])]
        if not all(found):
            return []
        patients = self.analysis.plans[self.outcome].sample.patients
        return [each.times(len(patients) / len(set(patients))) for each in found]

    def risks(self, patient: Patient) -> dict[Target, Metric]:
        """With their 95% limits, which are NaN if the model has none."""
        inputs = self.inputs([patient])
        risks = np.column_stack([each.risk for each in self.fitted.predict(inputs).values()])
        limits = np.full((2, *risks.shape), np.nan)
        if self.uncertainties:
            limits = self.formula.limits(inputs, risks, self.uncertainties)
        return {target: Metric(*each) for target, each in zip(self.targets, np.vstack([risks, *limits]).T)}

    def standing(self) -> str:
        """Whether it is the final model and, if it only stands in for that, how they compared."""
        analysis = self.analysis
        comparison = analysis.comparison(self.outcome)
        final = comparison.recommended
        label = analysis.study.event_label(self.outcome)
        if self.name == final == "prevalence":
            return f"The final model for {label} uses no predictor, so everyone has the same risk."
        if self.name == final:
            return f"This is the final model for {label}: {findings.final_model_name(analysis, self.outcome)}."
        scores = comparison.scores[comparison.main]
        return (
            f"The final model for {label}, {model_name(analysis, final)}, is no regression. "
            f"{capital(model_name(analysis, self.name))} is shown in its place. On the same folds its AUC for "
            f"{target_name(analysis, comparison.main)} was {fixed(scores.auc(self.name).estimate, 3)}, against "
            f"{fixed(scores.auc(final).estimate, 3)} for the final model before any correction for having been "
            f"chosen: a difference of {interval(findings.auc_gap(scores, self.name, final), 3, named=True)}."
        )


def shown_regressions(analysis: Analysis) -> list[FinalRegression]:
    """For each outcome that has one, the regression that the calculator and the shareable model use."""
    names = {outcome: regression_shown(analysis, outcome) for outcome in analysis.outcomes}
    return [
        FinalRegression(analysis, outcome, name, regressions(analysis, outcome)[name])
        for outcome, name in names.items()
        if name
    ]


def other_regressions(analysis: Analysis) -> list[FinalRegression]:
    """The study's own regressions and a binary outcome's default one, where they are not those shown."""
    found = []
    for outcome in analysis.outcomes:
        for name, formula in regressions(analysis, outcome).items():
            wanted = name in analysis.study.models or (outcome, name) == ("outcome", "logistic")
            if wanted and name != regression_shown(analysis, outcome):
                found.append(FinalRegression(analysis, outcome, name, formula))
    return found
