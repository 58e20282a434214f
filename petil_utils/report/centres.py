"""The final model in each centre or period that was held out."""

import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import FormatStrFormatter

from ..analysis import Analysis
from ..disclosure import WITHHELD, rule
from ..stats.metrics import Metric
from ..stats.pooling import Pooled
from ..validation.targets import Target
from . import plots
from .evaluation import FEWEST_EACH, metric_text
from .names import colour, model_name, model_title, target_name
from .show import panels
from .words import count, interval, listing

MEASURES = {"auc": "AUC", "observed_expected": "Observed over expected", "calibration_slope": "Calibration slope"}
PERFECT = {"auc": 0.5, "observed_expected": 1.0, "calibration_slope": 1.0}
SUMMARY, PREDICTION = "Random-effects summary", "Prediction for a new centre"
ByBlock = dict[str, dict[str, Metric | None]]


def block_names(analysis: Analysis, outcome: str) -> list[str]:
    """What to call each fold: its centres, or its place in time."""
    plan = analysis.plans[outcome]
    if analysis.study.validate_by and analysis.study.validate_by.time:
        return [f"Period {number}" for number in range(1, len(plan.folds) + 1)]
    centre = plan.cohort.private["block"].groupby(plan.sample.patients).transform("first")
    names = []
    for number, fold in enumerate(plan.folds, 1):
        centres = centre.iloc[fold.test].unique()
        names.append(centres[0] if len(centres) == 1 else f"Group {number}, of {len(centres)} centres")
    return names


def by_block(analysis: Analysis, target: Target, model: str) -> ByBlock:
    """A model's measures in each fold. One with too few patients on a side of the outcome has none."""
    scores = analysis.comparison(target.outcome).scores[target]
    found: ByBlock = {}
    for name, fold in zip(block_names(analysis, target.outcome), scores.folds):
        truth = scores.everyone[fold.rows]
        risk = fold.predictions[model].risk
        found[name] = dict.fromkeys(MEASURES)
        if truth.fewer_class >= max(FEWEST_EACH, rule().least):
            found[name] = {measure: getattr(truth, measure)(risk) for measure in MEASURES}
    return found


def _with_summaries(blocks: ByBlock, pooled: dict[str, Pooled | None]) -> ByBlock:
    if not any(pooled.values()):
        return blocks
    return blocks | {
        SUMMARY: {measure: each.summary if each else None for measure, each in pooled.items()},
        PREDICTION: {measure: each.prediction if each else None for measure, each in pooled.items()},
    }


def block_table(analysis: Analysis, target: Target, blocks: ByBlock, pooled: dict[str, Pooled | None]) -> pd.DataFrame:
    plan = analysis.plans[target.outcome]
    events = plan.sample.truth(target).y
    rows: dict[str, dict[str, object]] = {
        name: {"Patients": len(fold.test), "Events": int(events[fold.test].sum())}
        for name, fold in zip(blocks, plan.folds)
    }
    counts = pd.DataFrame(rows).T
    for name in rule().closed(counts.assign(Patients=counts["Patients"] - counts["Events"])):
        rows[name] = dict.fromkeys(rows[name], WITHHELD)
    cells = {
        name: rows.get(name, {"Patients": "", "Events": ""})
        | {title: metric_text(measure, metrics[measure]) for measure, title in MEASURES.items()}
        for name, metrics in _with_summaries(blocks, pooled).items()
    }
    return pd.DataFrame.from_dict(cells, orient="index").reset_index(names="Held out")


def auc_table(analysis: Analysis, target: Target) -> pd.DataFrame:
    """Every candidate's AUC in each fold."""
    columns = {}
    for model in analysis.comparison(target.outcome).models[1:]:
        aucs = {name: metrics["auc"] for name, metrics in by_block(analysis, target, model).items()}
        columns[model_title(analysis, model)] = {
            name: f"{auc.estimate:.3f}" if auc else "" for name, auc in aucs.items()
        }
    return pd.DataFrame(columns).reset_index(names="Held out")


def forest_plot(
    analysis: Analysis, target: Target, blocks: ByBlock, pooled: dict[str, Pooled | None]
) -> tuple[Figure, str]:
    final = analysis.comparison(target.outcome).recommended
    rows = _with_summaries(blocks, pooled)
    colours = dict.fromkeys(blocks, colour(analysis, final)) | {SUMMARY: "0.1", PREDICTION: "0.55"}
    fig, axes = panels(3, 3, 1.0 + 0.24 * len(rows), sharey=True)
    for ax, (measure, title) in zip(axes, MEASURES.items()):
        plots.intervals(ax, {name: each[measure] for name, each in rows.items()}, PERFECT[measure], SUMMARY, colours)
        low, high = ax.get_xlim()
        ax.set(xlabel=title, xlim=(max(low, -2), min(high, 4)))  # with few centres, a prediction can be vast
        ax.xaxis.set_major_formatter(FormatStrFormatter("%g"))
    caption = (
        f"The final model for {target_name(analysis, target)}, {model_name(analysis, final)}, "
        "in each group of patients "
        "that was held out, with 95% intervals. Dashed lines are chance for the AUC, and perfect calibration for the "
        f"others. A row needs {max(FEWEST_EACH, rule().least)} patients with the outcome and as many without."
    )
    return fig, caption


def pooled_sentence(analysis: Analysis, target: Target, blocks: ByBlock, pooled: Pooled | None) -> str:
    """What the centres' AUCs come to."""
    name = target_name(analysis, target)
    if not pooled:
        return f"For {name}, there is no summary: it needs two centres with enough patients, whose risks differ."
    left_out = [centre for centre, metrics in blocks.items() if not (auc := metrics["auc"]) or auc.low == auc.high]
    sentence = (
        f"For {name}, the final model's AUC over {count(len(blocks) - len(left_out), 'centre')} was "
        f"{interval(pooled.summary, 3, named=True)}."
    )
    if pooled.prediction:
        sentence += (
            f" In a new centre it is likely to lie between {pooled.prediction.low:.3f} and "
            f"{pooled.prediction.high:.3f}."
        )
    else:
        sentence += " A prediction for a new centre would need a third."
    if left_out:
        sentence += f" Left out, for too few patients, too short a follow-up or one risk for all: {listing(left_out)}."
    return sentence
