"""The intervals of chapter 15 and the calculator: one patient's risk, and the observed risk of a group."""

import numpy as np
from scipy.special import expit

from petil_utils.models.formula import Formula
from petil_utils.models.layers import side_by_side
from petil_utils.models.terms import Term
from petil_utils.report.decisions import observed_in
from petil_utils.stats.association import codes
from petil_utils.validation.declared import Declared
from petil_utils.validation.folds import everyone
from petil_utils.validation.refit import Job, refit
from petil_utils.validation.targets import Sample

from .scenarios import HORIZON, NEW_PATIENTS, Check, Scenario, checked

PATIENTS = 10  # new ones, for each study
TERMS = (Term("x0", "spline", knots=3), Term("x1"), Term("x2", "log"), Term("x3"), Term("x4"))


def true_risks(scenario: Scenario, patients: Sample) -> np.ndarray:
    """Under the linear signal or none, as ``benchmarks.cohorts`` simulates them."""
    x0, x1, x2, x3 = codes(patients.X).T[:4]
    score = scenario.signal * (0.7 * x0 + 0.5 * x1 + 0.4 * np.log(x2) - 0.4 * x3)
    if scenario.outcome == "binary":
        return expit(score - 0.3)
    event = np.exp(0.7 * score) / 6
    either = event + (scenario.outcome == "competing") / 15
    return event / either * -np.expm1(-either * HORIZON)


def risks(scenario: Scenario, seed: int) -> list[Check]:
    """By a specified model that has the right terms, by the default regression, and by the lasso."""
    signal = "linear" if scenario.signal else "none"
    sample = scenario.draw(scenario.patients, seed, signal)
    new = scenario.draw(PATIENTS, NEW_PATIENTS + seed, signal, missing=0)
    (target,) = sample.targets
    default = "logistic" if scenario.outcome == "binary" else "cox"
    own = Declared(name="own", kind="regression", outcomes=(target.outcome,), terms=TERMS)
    models = refit(Job(sample, [own, default, "lasso"]), everyone(sample)).models
    inputs = side_by_side(codes(new.X), codes(new.X))

    checks = []
    for name, kind in (("own", "a specified model"), (default, "the default regression"), ("lasso", "the lasso")):
        risk = models[name].predict(inputs)[target].risk
        uncertainties = [equation.uncertainty for equation in models[name].details[target]["equations"]]
        lows, highs = Formula.of(models[name].layer).limits(inputs, risk[:, None], uncertainties)[..., 0]
        for *interval, true in zip(risk, lows, highs, true_risks(scenario, new)):
            checks += checked(f"A patient's risk, by {kind}", interval, true)

    complete = scenario.draw(scenario.patients, seed, signal, missing=0)
    third = codes(complete.X)[:, 0] > 0.43
    true = true_risks(scenario, complete)[third].mean()
    return checks + checked("Observed risk of a group", observed_in(complete.truth(target), third), true)
