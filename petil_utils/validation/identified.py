"""Refusing a regression that the data cannot identify, before anything is fitted."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from ..cohort.data import Data
from ..errors import InputError, Problems
from ..models.basis import REDUNDANT, spreads
from ..models.term_layers import Spline
from ..models.terms import Coded, Term, code_terms, column_names, variables_of
from ..stats.association import codes
from .declared import Declared
from .targets import Sample

MOST_UNPENALISED = 200  # coefficients


def refuse_unidentified(data: Data, models: list[Declared], sample: Sample, outcome: str) -> None:
    """One InputError, with the first fault of each of an outcome's models."""
    problems = Problems()
    for model in models:
        if model.is_fitted and (fault := _fault(model, sample, outcome)):
            problems.append(f"{data.study.path.name}: models.{model.name}: {fault}")
    problems.stop_if_any()


def refuse_redundant_cox_terms(data: Data) -> None:
    """Of the predictors under `cox`, one that the others add up to has no hazard ratio of its own."""
    terms = [Term(name) for name in data.study.cox if data.cohort.values[name].nunique() > 1]
    if fault := redundancy(terms, data.cohort.values):
        raise InputError(f"{data.study.path.name}: under `cox`, {fault}")


def _fault(model: Declared, sample: Sample, outcome: str) -> str | None:
    values = sample.as_recorded[model.variables]
    for name, column in values.items():
        if column.nunique() < 2:
            return f"'{name}' does not vary among the patients who have '{outcome}' recorded."
    coded = code_terms(model.terms, values)
    for each in coded:
        if each.term.form == "spline" and not isinstance(each.layer, Spline):
            return f"'{each.term.variable}' has too few distinct values to place knots. Give them, or just its name."

    free = [each for each in coded if model.penalty == "none" or not each.term.penalised]
    coefficients = len(column_names(free))
    events = int((sample.y == 1).sum())
    counted = f"events of '{outcome}'"
    if sample.years is None:
        events = min(events, len(sample.y) - events)
        counted = "patients on the rarer side of the outcome"
    if coefficients > min(events - 1, MOST_UNPENALISED):
        return (
            f"{coefficients} unpenalised coefficients are too many: there must be fewer than the {events} {counted}, "
            f"and at most {MOST_UNPENALISED}. Use fewer terms, or `penalty: ridge`."
        )
    return _empty_column(free, values) or redundancy([each.term for each in free], values)


def _empty_column(coded: list[Coded], values: pd.DataFrame) -> str | None:
    matrix = codes(values)
    for each in coded:
        recorded = values[list(each.term.variables)].notna().all(axis="columns").to_numpy()
        for name, column in zip(each.names, each.layer(matrix[recorded]).T):
            if len(np.unique(column)) < 2:
                advice = (
                    "Merge rare levels, or drop it." if each.term.other else "Check its `cap`, `floor` and `knots`."
                )
                return f"the column {name} is the same for every patient, so it has no coefficient. {advice}"
    return None


def redundancy(terms: Sequence[Term], values: pd.DataFrame) -> str | None:
    """Which term, if any, follows from others in every patient who has them all recorded."""
    if not terms or (values[variables_of(terms)].notna().all(axis=None) and not _dependency(terms, values)):
        return None
    for count in range(1, len(terms) + 1):
        involved = _dependency(terms[:count], values)
        # Among few complete rows it could be chance, so it must also hold wherever just these terms are recorded.
        if involved and _dependency(_with_main_terms(involved, terms), values):
            *others, culprit = (" * ".join(term.variables) for term in involved)
            if not others:
                return f"'{culprit}' has more columns than its values can tell apart. Use fewer knots, or merge levels."
            if involved[-1].other:
                return f"'{culprit}' is redundant in part: some combination has too few patients. Merge rare levels."
            return (
                f"'{culprit}' is redundant, because it follows from other terms ({', '.join(others)}). Remove it; of a "
                "set of dummies, one must be the reference."
            )
    return None


def _with_main_terms(some: list[Term], terms: Sequence[Term]) -> list[Term]:
    variables = variables_of(some)
    return [term for term in terms if term in some or (not term.other and term.variable in variables)]


def _dependency(terms: Sequence[Term], values: pd.DataFrame) -> list[Term]:
    """The terms in the first exact linear relation among the complete rows, the last being the one that follows."""
    complete = values[variables_of(terms)].dropna()
    if len(complete) < 2:
        return []
    coded = code_terms(terms, complete)
    owners = [each.term for each in coded for _ in each.names]
    if not owners or len(complete) < min(2 * len(owners), len(values)):
        return []  # too few complete rows to tell
    matrix = codes(complete)
    columns = np.hstack([each.layer(matrix) for each in coded])
    columns = (columns - columns.mean(axis=0)) / spreads(columns)
    varying = np.flatnonzero(np.ptp(columns, axis=0) > 0)
    triangle = np.asarray(np.linalg.qr(columns[:, varying], "r"))
    dependent = np.flatnonzero(np.abs(triangle.diagonal()) < REDUNDANT * np.sqrt(len(complete)))
    if not len(dependent):
        return []
    first = dependent[0]
    shares = np.linalg.solve(triangle[:first, :first], triangle[:first, first])
    in_relation = [*varying[:first][np.abs(shares) > 1e-4], varying[first]]
    return list(dict.fromkeys(owners[column] for column in in_relation))
