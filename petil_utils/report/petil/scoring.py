"""Which of the patients set aside can be scored, and the sentences on how PETIL's SVM did in them."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from ...cohort.data import Cohort
from ...disclosure import WITHHELD, rule
from ...stats.metrics import Truth
from ..evaluation import METRICS
from ..words import count, fixed, interval, tally

TEST_SET = "Test set"


@dataclass(repr=False)
class Scored:
    """The patients of one cohort whose outcome is known, with the model's risk and call for each."""

    values: pd.DataFrame
    truth: Truth
    risk: np.ndarray
    called: np.ndarray


def performance_caption(trained_on: int) -> str:
    """The caption of the table of measures."""
    return f"Performance of PETIL's SVM as fitted to the {trained_on:,} training patients, with 95% intervals."


def which_fit(trained_on: int, everyone: int) -> str:
    """Why an external cohort's figures here are not those of chapter 14 and the summary."""
    return (
        f"These figures are for PETIL's SVM as fitted to the {trained_on:,} training patients. The summary and the "
        f"chapter on other cohorts also give figures for models fitted to all {tally(everyone)}, which can differ."
    )


def external_title(name: str) -> str:
    """An external cohort's name, kept distinct from the test set's."""
    if name == TEST_SET:
        return f"{name} "
    return name


def has_outcome(cohort: Cohort) -> np.ndarray:
    """Which patients have a recorded outcome. In a blinded cohort the column is empty or absent, and none has."""
    if "outcome" not in cohort.outcomes:
        return np.zeros(len(cohort), dtype=bool)
    return cohort.outcomes["outcome"].notna().to_numpy()


def unscored_sentence(name: str, known: np.ndarray, risk: np.ndarray, called: np.ndarray) -> str:
    """Who in a cohort cannot be scored. It is empty where everyone can."""
    if not known.any():
        return (
            f"{name} is blinded to this outcome, so it cannot be scored. Of its {count(len(known), 'patient')},"
            f" {tally(called.sum())} are called positive, and the mean risk is {fixed(risk.mean())}."
        )
    if not known.all():
        return f"{name}: {count((~known).sum(), 'patient')} without a recorded outcome could not be scored."
    return ""


def blank_result(called: np.ndarray) -> dict[str, Any]:
    """A cohort's entry in the results before it is scored: its size and calls, and None for every measure."""
    result = dict.fromkeys([*METRICS, "tp", "fn", "tn", "fp"])
    result["n"] = len(called)
    result["called_positive"] = called.sum()
    return result


def with_counts(measures: dict[str, Any], patients: Scored) -> dict[str, Any]:
    """The measures and the cells of the two-by-two table, as far as `min_cell` lets them be shown."""
    return rule().of_calls(measures | patients.truth.counts(patients.called), patients.truth, patients.called)


def heading(name: str, patients: Scored) -> str:
    return f"{name} (n = {tally(len(patients.risk))})"


def verdict(name: str, truth: Truth, result: dict[str, Any]) -> str:
    """How many were called correctly, and the AUC or the reason why there is none."""
    correct = f"{name}: of {tally(len(truth.y))} patients, the number called correctly is {WITHHELD}"
    if result["tp"] is not None:
        correct = f"{name}: {tally(result['tp'] + result['tn'])} of {tally(len(truth.y))} patients are called correctly"
    if not truth.both_classes:
        return f"{correct}. {_one_outcome_sentence(truth)}"
    auc = result["auc"]
    text = f"{correct}, and the AUC is {interval(auc, 3, named=True)}."
    if auc.low <= 0.5 <= auc.high:
        text += " The interval includes 0.5, so these patients alone do not show that the model beats chance."
    elif auc.high < 0.5:
        text += " The interval lies below 0.5, so the model ranks these patients the wrong way round."
    return text


def _one_outcome_sentence(truth: Truth) -> str:
    """What cannot be estimated when all patients had the same outcome."""
    if truth.y[0]:
        who = "Every one had"
        measure = "specificity"
    else:
        who = "None had"
        measure = "sensitivity"
    return (
        f"{who} the outcome, so neither the AUC nor {measure} can be estimated, and a model that gave everyone that"
        " class would score perfectly."
    )
