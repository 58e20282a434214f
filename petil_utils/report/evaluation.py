"""Tables of performance, which test sets, external cohorts and cross-validation share."""

from collections.abc import Iterable
from typing import Any

import pandas as pd

from ..cohort.columns import band
from ..cohort.data import Cohort, Data
from ..disclosure import WITHHELD, rule
from ..stats.censored_truth import CensoredTruth
from ..stats.metrics import Metric, Truth
from . import histograms, plots
from .show import figure, panels, table
from .words import NOT_ESTIMABLE, count, fixed, interval, listing

DISCRIMINATION = {"auc": "AUC", "harrell_c": "Harrell's C", "uno_c": "Uno's C"}
RISKS = {
    "brier": "Brier score",
    "scaled_brier": "Scaled Brier score",
    "observed_expected": "Observed over expected",
    "calibration_intercept": "Calibration intercept",
    "calibration_slope": "Calibration slope",
}
CALLS = {
    "sensitivity": "Sensitivity",
    "specificity": "Specificity",
    "ppv": "PPV",
    "npv": "NPV",
    "mcc": "MCC",
}
METRICS = {"auc": "AUC"} | RISKS | {"accuracy": "Accuracy"} | CALLS
THREE_DIGITS = {*DISCRIMINATION, "brier", "scaled_brier", "gap", "mean_risk"}
NOT_SCORED = "not scored"
SEER_AGES = [55.0, 65.0, 75.0, 85.0]
FEWEST_EACH = 5  # patients with and without the outcome, for a subgroup's AUC
Metrics = dict[str, Any]


def metric_text(key: str, metric: Metric | None) -> str:
    return interval(metric, 3 if key in THREE_DIGITS else 2)


def performance_table(performances: dict[str, Metrics]) -> pd.DataFrame:
    """A column for each model or cohort, and a row for each measure that any of them has."""
    columns = {name: [metric_text(key, metrics[key]) for key in METRICS] for name, metrics in performances.items()}
    rows = pd.DataFrame(columns, list(METRICS.values()))
    estimable = (rows != NOT_ESTIMABLE).any(axis=1)
    return rows[estimable | (rows.index == "AUC")].reset_index(names="Measure")


def measures_table(performances: dict[str, dict[str, Metrics]], measures: dict[str, str]) -> pd.DataFrame:
    """A row for each model within each outcome. A cell is blank where a measure does not apply."""
    rows = []
    for outcome, models in performances.items():
        measured = {model: metrics for model, metrics in models.items() if any(map(metrics.get, measures))}
        for position, (model, metrics) in enumerate((measured or models).items()):
            cells = {title: metric_text(key, metrics[key]) for key, title in measures.items() if key in metrics}
            rows.append({"Outcome": "" if position else outcome, "Model": model} | cells)
    frame = pd.DataFrame(rows)
    return frame[["Outcome", "Model", *(title for title in measures.values() if title in frame)]]


def grouped(data: Data, values: pd.DataFrame, name: str) -> pd.Series:
    """A variable as groups: its levels, the SEER bands for an age in years, or else thirds."""
    column = values[name]
    if column.dtype == "category":
        return column.cat.remove_unused_categories()
    reference = data.cohort.values[name]
    first_word = data.label(name).lower().replace("_", " ").split()[0]
    if first_word == "age" and 30 < reference.median() < 100:
        return band(column, SEER_AGES).cat.remove_unused_categories()
    second_lowest = reference[reference > reference.min()].min()  # a cut at the minimum would split nothing off
    thirds = reference.quantile([1 / 3, 2 / 3]).clip(second_lowest).fillna(0)
    return band(column, sorted({float(f"{cut:.4g}") for cut in thirds})).cat.remove_unused_categories()


def show_risk_quality(name: str, where: str, truth: Truth, risks: plots.Risks) -> None:
    """One model's calibration, the spread of its risks by outcome, and its decision curve."""
    (risk,) = risks.values()
    fig, (left, middle, right) = panels(3, 3, 2.6)
    plots.calibration(left, truth, risks)
    plots.risk_by_outcome(middle, truth, risk)
    plots.legend_below(middle)
    plots.decision_curve(right, truth, risks)
    right.legend(fontsize=6.5, loc="upper right")
    figure(
        f"{name}_risks",
        fig,
        f"Calibration and predicted risks {where} ({count(len(truth.y), 'patient')}). The calibration curve is a "
        "spline with its 95% band; perfect calibration is the dashed diagonal. The histograms split the risks by "
        f"outcome. {histograms.NOTE} A model helps at a threshold where its net benefit is above acting for everyone "
        "and for no one.",
    )


def show_subgroups(
    name: str,
    where: str,
    data: Data,
    values: pd.DataFrame,
    truth: Truth,
    risks: plots.Risks,
    cohort: Cohort | None = None,
) -> None:
    """Each model's AUC and mean risk in any subgroups that the study declares.

    ``values`` are of some patients of a ``cohort``, which by default is the development one.
    """
    cohort = cohort or data.cohort
    rows: list[dict[str, Any]] = []
    for variable in (each for each in data.study.subgroups if each in values):
        groups = grouped(data, values, variable)
        everyone = grouped(data, cohort.values, variable)
        outcomes = data.study.endpoints if isinstance(truth, CensoredTruth) else ["outcome"]
        hidden = {level for outcome in outcomes for level in rule().hidden_for(everyone, cohort, outcome)}
        for level in groups.cat.categories:
            inside = (groups == level).to_numpy()
            within = {model: risk[..., inside] for model, risk in risks.items()}
            for row in _subgroup_rows(f"{data.label(variable)}: {level}", truth.subgroup(inside), within):
                if level in hidden or rule().any_small(truth.y[inside].sum(), (1 - truth.y[inside]).sum()):
                    row |= {key: WITHHELD for key in row if key not in ("Subgroup", "Model")}
                rows.append(row)
    if rows:
        caption = (
            f"Performance in the declared subgroups {where}, with 95% intervals. An AUC needs five patients with the"
            " outcome and five known to be without it."
        )
        if isinstance(truth, CensoredTruth):
            caption += " A group with censoring is not scored unless someone in it was followed to the horizon."
        if later := [data.label(each) for each in data.study.subgroups if data.variables[each].timing == "after"]:
            caption += f" The groups of {listing(later)} are known only later, so their rows are merely descriptive."
        table(f"{name}_subgroups", pd.DataFrame(rows), caption)


def _subgroup_rows(title: str, truth: Truth, risks: plots.Risks) -> Iterable[dict[str, Any]]:
    observed = fixed(truth.observed) if truth.weight.any() else NOT_SCORED
    group = {"Subgroup": title, "Patients": len(truth.y), "Events": int(truth.y.sum()), "Observed risk": observed}
    if rule().applies:  # other tables count these groups, less a few patients or over other follow-up
        group |= {"Patients": rule().roughly(len(truth.y)), "Events": rule().roughly(int(truth.y.sum()))}
    for model, risk in risks.items():
        auc = metric_text("auc", truth.auc(risk)) if truth.fewer_class >= FEWEST_EACH else "too few"
        if len(truth.y) and not truth.weight.any():
            auc = NOT_SCORED
        yield group | {"Model": model, "Mean risk": fixed(risk.mean()), "AUC": auc}
        group = dict.fromkeys(group, "")
