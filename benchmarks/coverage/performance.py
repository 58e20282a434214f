"""The intervals of a model's performance: in cross-validation, in an external cohort, and pooled over centres."""

from dataclasses import replace
from functools import cache
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from petil_utils.stats.association import codes
from petil_utils.stats.comparison import Prediction
from petil_utils.stats.gains import Pair
from petil_utils.stats.metrics import Metric, Truth, auc
from petil_utils.stats.pooling import pool_centres
from petil_utils.validation.candidates import built_in
from petil_utils.validation.choice import compare
from petil_utils.validation.folds import everyone, repeated_folds
from petil_utils.validation.refit import Job, Refit, refit
from petil_utils.validation.targets import Sample

from .scenarios import NEW_PATIENTS, THRESHOLD, Check, Scenario, checked

PAPERS = ("petil", "meta")  # too slow to refit in thousands of studies
BAND_AT = (15, 30, 45)  # places on a calibration curve's grid of 60
CENTRES = 8
MEASURES = {
    "auc": "AUC",
    "harrell_c": "Harrell's C",
    "uno_c": "Uno's C",
    "brier": "Brier score",
    "scaled_brier": "Scaled Brier score",
    "observed_expected": "Observed over expected",
    "calibration_intercept": "Calibration intercept",
    "calibration_slope": "Calibration slope",
    "sensitivity": "Sensitivity",
    "specificity": "Specificity",
    "ppv": "PPV",
    "npv": "NPV",
    "accuracy": "Accuracy",
    "f1": "F1",
    "mcc": "MCC",
    "mean_risk": "Mean risk",
}


class Population(NamedTuple):
    """How a model does in so many new patients that it is as good as known."""

    measures: dict[str, float | None]
    curve: tuple[np.ndarray, np.ndarray]
    net_benefit: float

    @staticmethod
    def of(truth: Truth, prediction: Prediction) -> Population:
        measures = {key: metric and metric.estimate for key, metric in truth.performance(*prediction).items()}
        predicted, observed = truth.calibration_curve(prediction.risk)
        (benefit,) = truth.net_benefit(prediction.risk, np.array([THRESHOLD]))
        return Population(measures, (predicted, observed.estimate), benefit)


def _one_model(truth: Truth, risk: np.ndarray, found: dict[str, Metric | None], true: Population) -> list[Check]:
    checks = []
    for key, name in MEASURES.items():
        checks += checked(name, found.get(key), true.measures.get(key))
    if np.ptp(risk) >= 0.02:  # or the report draws a point
        predicted, band = truth.calibration_curve(risk)
        for place in BAND_AT:
            observed = np.interp(predicted[place], *true.curve)
            checks += checked("Calibration band", [limit[place] for limit in band], observed)
    return checks


def _two_models(pair: Pair, gap: Metric, before: Population, after: Population) -> list[Check]:
    benefit = pair.net_benefit(THRESHOLD)
    return [
        *checked("Difference in AUC", gap, after.measures["auc"] - before.measures["auc"]),
        *checked(
            "Difference in Brier score", pair.brier().difference, after.measures["brier"] - before.measures["brier"]
        ),
        *checked("Difference in net benefit", benefit.difference, after.net_benefit - before.net_benefit),
    ]


def _fold_models_in(new: Sample, refits: list[Refit], models: list[str]) -> dict[str, Population]:
    """The average performance of the folds' models, each of which predicts its own share of the new patients."""
    (target,) = new.targets
    fold_of = np.arange(len(new.y)) * len(refits) // len(new.y)
    truth = replace(new.truth(target), folds=fold_of)
    parts = [each.predict(new.X[fold_of == number]) for number, each in enumerate(refits)]
    joined = {model: np.hstack([part[model][target] for part in parts]) for model in models}
    return {model: Population.of(truth, Prediction(*joined[model])) for model in models}


def cross_validation(scenario: Scenario, seed: int) -> list[Check]:
    """One study, from its raw rows to chapter 13. Every candidate but the prevalence counts."""
    signal = scenario.kind_of_signal(seed)
    sample = scenario.draw(scenario.patients, seed, signal)
    new = scenario.draw(3_000 + 15 * scenario.patients, NEW_PATIENTS + seed, signal)
    (target,) = sample.targets
    timed = scenario.outcome != "binary"
    ranks = {each.name: each.rank for each in built_in(timed) if each.name not in PAPERS}
    default = "cox" if timed else "logistic"

    refits = [refit(Job(sample, list(ranks)), fold) for repeat in repeated_folds(sample) for fold in repeat]
    comparison = compare(sample, refits, ranks)
    scores = comparison.scores[target]
    true = _fold_models_in(new, refits, list(ranks))
    checks = []
    for model in ranks:
        if model != "prevalence":
            checks += _one_model(scores.truth_for(model), scores.risk(model), scores.performance[model], true[model])
        if model != default:
            checks += _two_models(
                scores.pair(model, default), scores.difference(default, model), true[model], true[default]
            )

    final = comparison.recommended
    risk = refit(Job(sample, [final]), everyone(sample)).predict(new.X)[final][target].risk
    truth = new.truth(target)
    true_auc = auc(truth.y, risk, truth.weight) if scenario.signal else 0.5
    return checks + checked("Final model's AUC", comparison.reported_auc[target], true_auc)


def _fixed_model(sample: Sample, columns: int) -> Prediction:
    """An equation from elsewhere, on the first few predictors. It is right about none of the simulated signals."""
    weights = np.array([0.8, 0.4, 0.1, -0.3])[:columns]
    risk = expit(codes(sample.X)[:, :columns] @ weights - 0.5)
    return Prediction(risk, 1.0 * (risk > THRESHOLD))


@cache
def _fixed_models_in(scenario: Scenario, signal: str) -> list[Population]:
    new = scenario.draw(200_000, NEW_PATIENTS, signal, missing=0)
    return [Population.of(new.truth(*new.targets), _fixed_model(new, columns)) for columns in (1, 4)]


def external(scenario: Scenario, seed: int) -> list[Check]:
    """Two fixed models in one cohort. A test set, a subgroup and a single centre are scored in the same way."""
    signal = scenario.kind_of_signal(seed)
    sample = scenario.draw(scenario.patients, seed, signal, missing=0)
    truth = sample.truth(*sample.targets)
    smaller, larger = (_fixed_model(sample, columns) for columns in (1, 4))
    before, after = _fixed_models_in(scenario._replace(patients=0), signal)
    checks = _one_model(truth, larger.risk, truth.performance(*larger), after)
    pair = Pair(truth, smaller.risk, larger.risk)
    return checks + _two_models(pair, pair.auc().difference, before, after)


def centres(scenario: Scenario, seed: int) -> list[Check]:
    """Eight centres of this size each. They differ in how far the risks are too high or low, and in nothing else."""
    signal = scenario.kind_of_signal(seed)
    _, true = _fixed_models_in(scenario._replace(patients=0), signal)
    rng = np.random.default_rng(seed)
    true_ratio = true.measures["observed_expected"]
    found: dict[str, list[Metric | None]] = {"auc": [], "observed_expected": [], "calibration_slope": []}
    for number in range(CENTRES):
        sample = scenario.draw(scenario.patients, CENTRES * seed + number, signal, missing=0)
        truth = sample.truth(*sample.targets)
        risk = _fixed_model(sample, 4).risk
        found["auc"].append(truth.auc(risk))
        found["observed_expected"].append(truth.observed_expected(risk * np.exp(rng.normal(0, 0.2))))
        found["calibration_slope"].append(truth.calibration_slope(risk))
    pooled = {measure: pool_centres(measure, each) for measure, each in found.items()}
    return [
        *checked("Pooled AUC", pooled["auc"].summary, true.measures["auc"]),
        *checked("Pooled calibration slope", pooled["calibration_slope"].summary, true.measures["calibration_slope"]),
        *checked("Pooled observed over expected", pooled["observed_expected"].summary, true_ratio),
        *checked(
            "Prediction for a new centre",
            pooled["observed_expected"].prediction,
            true_ratio * np.exp(rng.normal(0, 0.2)),
        ),
    ]
