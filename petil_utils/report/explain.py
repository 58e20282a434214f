"""Looking inside a final model: what it relies on, and how its risk moves."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ..analysis import Analysis
from ..models.folds import subsample
from ..stats.metrics import auc
from ..validation.refit import Fitted
from ..validation.targets import Sample, Target
from . import plots
from .names import colour, model_title, target_name
from .show import panels, wrap
from .words import some_of, tally

MOST_ROWS = 300  # in each fold, and for each curve


def explained_models(analysis: Analysis, outcome: str) -> list[str]:
    """The final model, unless it has no predictors, and PETIL's SVM beside it if that ran."""
    comparison = analysis.comparison(outcome)
    wanted = dict.fromkeys([comparison.recommended, "petil"])
    return [model for model in wanted if model in comparison.models and model != "prevalence"]


def permutation_importance(analysis: Analysis, target: Target, models: list[str]) -> pd.DataFrame:
    """(predictor, model): the mean fall in held-out AUC when a predictor is shuffled, the greatest first."""
    sample = analysis.plans[target.outcome].sample
    truth = sample.truth(target)
    rng = np.random.default_rng(analysis.seed("importance"))
    used = {name for model in models for name in analysis.candidates(target.outcome)[model].uses or sample.X}
    falls = []
    for refit in analysis.refits(target.outcome)[: max(5, 1_500 // sample.X.shape[1])]:
        known = refit.fold.test[truth.weight[refit.fold.test] > 0]
        rows = known[subsample(truth.y[known], MOST_ROWS)]
        values = sample.imputed(refit.completed).take(rows).inputs
        tables = [values, *(_shuffled(values, sample.positions(name), rng) for name in sample.as_recorded)]
        for model in models:
            risks = (refit.models[model].predict(table)[target].risk for table in tables)
            intact, *shuffled = (auc(truth.y[rows], risk, truth.weight[rows]) for risk in risks)
            falls += [(model, name, intact - each) for name, each in zip(sample.as_recorded, shuffled) if name in used]
    means = pd.DataFrame(falls, columns=["model", "name", "fall"]).pivot_table("fall", "name", "model")
    return means.round(10).sort_values(models, ascending=False)[models]


def _shuffled(values: np.ndarray, columns: list[int], rng: np.random.Generator) -> np.ndarray:
    values = values.copy()
    values[:, columns] = rng.permutation(values[:, columns])
    return values


def importance_figure(analysis: Analysis, target: Target, importance: pd.DataFrame) -> tuple[Figure, str]:
    top = importance[:15]
    fig, axes = panels(top.shape[1], height=1.1 + 0.19 * len(top), sharey=True, sharex=True)
    for ax, (model, falls) in zip(axes, top.items()):
        plots.bars(ax, falls, [analysis.label(name) for name in top.index])
        for bar in ax.patches:
            bar.set_facecolor(colour(analysis, str(model)))
        ax.axvline(0, color="0.3", lw=0.8)
        plots.number_axis(ax)
        ax.set(title=model_title(analysis, str(model)), xlabel="Fall in AUC when shuffled")
    caption = (
        f"Permutation importance for {target_name(analysis, target)} in held-out patients, averaged over folds, for "
        f"{some_of(len(top), len(importance), 'predictor')}. A value near or below zero means no help."
    )
    return fig, caption


def partial_dependence(model: Fitted, target: Target, completed: Sample, name: str) -> pd.Series:
    """The mean risk if every patient had each value of a predictor: its levels, or its 5th to 95th percentile."""
    column = completed.as_recorded[name].dropna()
    if column.dtype == "category":
        grid = np.unique(column.cat.codes)
    else:
        grid = np.linspace(column.quantile(0.05), column.quantile(0.95), 25)
    rows = np.random.default_rng(0).permutation(len(completed.y))[:MOST_ROWS]
    values = completed.take(rows).inputs
    is_predictor = np.isin(np.arange(values.shape[1]), completed.positions(name))
    return pd.Series([model.predict(np.where(is_predictor, x, values))[target].risk.mean() for x in grid], grid)


def dependence_figure(
    analysis: Analysis, target: Target, curves: dict[str, dict[str, pd.Series]]
) -> tuple[Figure, str]:
    """``curves`` has, for each predictor, each model's partial dependence."""
    sample = analysis.plans[target.outcome].sample
    fig, axes = panels(len(curves), 3, 2.1 if len(curves) > 3 else 2.5, sharey=True)
    for ax, (name, by_model) in zip(axes, curves.items()):
        _draw_dependence(analysis, ax, sample.as_recorded[name], by_model)
    fig.supylabel("Mean risk", size=8.5)
    plots.legend_below(axes[0])
    caption = (
        f"Partial dependence of the risk of {target_name(analysis, target)}, as fitted to all "
        f"{tally(len(sample.y))} patients. "
        "Each point is the mean risk if every patient had that value; numbers run from their 5th to 95th percentile."
    )
    if len(sample.y) > MOST_ROWS:
        caption += f" The means are over a random {MOST_ROWS} of the patients."
    return fig, caption


def _draw_dependence(analysis: Analysis, ax: Axes, column: pd.Series, curves: dict[str, pd.Series]) -> None:
    has_levels = column.dtype == "category"
    for model, curve in curves.items():
        ax.plot(curve, "o" if has_levels else "-", label=model_title(analysis, model), color=colour(analysis, model))
    if has_levels:
        labels = [wrap(level, 14, 1) for level in column.cat.categories[curve.index]]
        ax.set_xticks(curve.index, labels, rotation=45 if len(labels) > 2 else 0, size=7)
        ax.margins(x=0.2)
    else:
        plots.number_axis(ax)
    ax.set(title=wrap(analysis.label(str(column.name), unit=True), 30), ylim=(0, 1))
