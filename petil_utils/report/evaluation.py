"""The account of a model's performance that test sets, external cohorts and resampling share."""

from __future__ import annotations

from typing import Any

import pandas as pd

from ..cohort.columns import band
from ..cohort.data import Data
from ..stats.metrics import Metric, Truth
from . import plots
from .show import figure, panels, table, wrap
from .words import NOT_ESTIMABLE, count, interval

METRICS = {
    "auc": "AUC",
    "brier": "Brier score",
    "calibration_intercept": "Calibration intercept",
    "calibration_slope": "Calibration slope",
    "accuracy": "Accuracy",
    "sensitivity": "Sensitivity",
    "specificity": "Specificity",
    "ppv": "PPV",
    "npv": "NPV",
    "mcc": "MCC",
}
SEER_AGES = [55.0, 65.0, 75.0, 85.0]


def metric_text(key: str, metric: Metric | None) -> str:
    return interval(metric, 3 if key in ("auc", "brier", "meta_gain", "mean_risk") else 2)


def performance_table(performances: dict[str, dict[str, Any]]) -> pd.DataFrame:
    columns = {name: [metric_text(key, metrics[key]) for key in METRICS] for name, metrics in performances.items()}
    rows = pd.DataFrame(columns, list(METRICS.values()))
    return rows[(rows != NOT_ESTIMABLE).any(axis=1) | (rows.index == "AUC")].reset_index(names="Measure")


def grouped(data: Data, values: pd.DataFrame, name: str) -> pd.Series:
    """A variable as groups: its levels, the SEER bands for an age in years, or else thirds."""
    column, reference = values[name], data.cohort.values[name]
    if column.dtype == "category":
        return column.cat.remove_unused_categories()
    is_age = data.label(name).lower().replace("_", " ").split()[0] == "age" and 30 < reference.median() < 100
    second = reference[reference > reference.min()].min()  # a cut at the minimum would split nothing off
    thirds = sorted({float(f"{cut:.4g}") for cut in reference.quantile([1 / 3, 2 / 3]).clip(second).fillna(0)})
    return band(column, SEER_AGES if is_age else thirds).cat.remove_unused_categories()


def show_risk_quality(name: str, where: str, truth: Truth, risks: plots.Risks) -> None:
    """Calibration, the spread of risk by outcome, and the decision curve, for each model."""
    single = len(risks) == 1
    fig, axes = panels(3 if single else 2 * len(risks), 3 if single else len(risks), 2.6 if single else 2.2)
    for k, (model, risk) in enumerate(risks.items()):
        plots.calibration(axes[k], truth, {model: risk})
        plots.risk_by_outcome(axes[len(risks) + k], truth, risk)
        axes[k].set_title("" if single else wrap(model, 20))
    plots.legend_below(axes[len(risks)])
    patients = count(len(truth.y), "patient")
    calibrated = (
        f"Calibration and predicted risks {where} ({patients}). The calibration curve is a spline with its 95% band; "
        "perfect calibration is the dashed diagonal. The histograms split the risks by outcome."
    )
    useful = "A model helps at a threshold where its net benefit is above acting for everyone and for no one."
    if single:
        plots.decision_curve(axes[2], truth, risks)
        axes[2].legend(fontsize=6.5, loc="upper right")
        figure(f"{name}_risks", fig, f"{calibrated} {useful}")
        return
    figure(f"{name}_risks", fig, calibrated)
    fig, (ax,) = panels(height=3.4)
    plots.decision_curve(ax, truth, risks)
    plots.legend_below(ax, 3)
    figure(f"{name}_decision", fig, f"Decision curves {where} ({patients}). {useful}")


def show_subgroups(name: str, where: str, data: Data, values: pd.DataFrame, truth: Truth, risks: plots.Risks) -> None:
    rows = []
    for variable in (v for v in data.study.subgroups if v in values):
        groups = grouped(data, values, variable)
        for level in groups.cat.categories:
            part = truth[inside := (groups == level).to_numpy()]
            row = {"Subgroup": f"{data.label(variable)}: {level}", "Patients": len(part.y), "Events": int(part.y.sum())}
            for model, risk in risks.items():
                own, enough = risk[..., inside], min(part.y.sum(), (1 - part.y).sum()) >= 5
                auc = metric_text("auc", part.auc(own)) if enough else "too few"
                rows.append(
                    row
                    | {
                        "Model": model,
                        "AUC": auc,
                        "Observed": f"{part.y.mean():.2f}",
                        "Mean risk": f"{own.mean():.2f}",
                    }
                )
                row = dict.fromkeys(row, "")
    if rows:
        caption = (
            f"Performance in the declared subgroups {where}, with 95% intervals. An AUC needs five patients with and"
            " five without the outcome."
        )
        table(f"{name}_subgroups", pd.DataFrame(rows), caption)
