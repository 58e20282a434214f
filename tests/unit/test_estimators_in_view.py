"""The estimators that the notebooks show are those that run."""

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone

from petil_utils.analysis import open_study
from petil_utils.models import CoxRisk, FastForest, LassoLogistic, RidgeLogistic
from petil_utils.report import estimators
from petil_utils.stats.metrics import auc
from tests.chapters import run
from tests.conftest import TINY


@pytest.fixture
def timed_study(tmp_path, write_study):
    rng = np.random.default_rng(1)
    table = pd.DataFrame(rng.normal(size=(160, 3)), columns=["size", "age", "bmi"])
    death = rng.exponential(5 / np.exp(table["size"] + table["age"] / 2))
    table["years"] = np.minimum(death, rng.uniform(1, 12, 160))
    table["died"] = (death == table["years"]).astype(int)
    table.loc[:39, "bmi"] = np.nan

    def write(compare, **protocol):
        return write_study(
            tmp_path,
            table,
            predictors=dict.fromkeys(["size", "age", "bmi"], "numeric"),
            survival={"time": "years", "event": "died", "unit": "years"},
            horizons=[3],
            compare=compare,
            protocol=TINY | {"outer_folds": 2, "inner_folds": 2, "bootstraps": 50} | protocol,
        )

    return write


@pytest.mark.parametrize("protocol", [{}, {"preset": "published", "kernel_rows": 60}])
def test_the_committee_in_view_is_the_final_one(timed_study, protocol):
    report = run(timed_study(["meta"], **protocol), "11_meta_classifiers")
    analysis = report.names["analysis"]
    fitted = report.names["fitted"]
    (final,) = analysis.final().models["meta"].details.values()
    assert final == {"predictors": len(fitted.selected_), **fitted.triplet_}
    assert not estimators.edits(analysis)


def test_an_edited_committee_is_the_one_that_is_validated(timed_study):
    names = run(timed_study(["meta"]), "11_meta_classifiers").names
    analysis = names["analysis"]
    usual = names["classifiers"]
    strict = {"death": clone(usual["death"]).set_params(relevance=0.9)}

    def predictors_kept(of):
        return {each["predictors"] for refit in of.refits() for each in refit.models["meta"].details.values()}

    edited = estimators.with_committees(analysis, strict)
    assert predictors_kept(edited) == {1}
    assert edited.comparison().performance(edited.targets[0]) != analysis.comparison().performance(edited.targets[0])
    assert "was edited here" in estimators.edits(edited)[0]

    restored = estimators.with_committees(edited, usual)
    assert predictors_kept(restored) == predictors_kept(analysis) != {1}
    assert not estimators.edits(restored)


@pytest.mark.parametrize(
    ("name", "estimator"), [("logistic", RidgeLogistic()), ("lasso", LassoLogistic()), ("cox", CoxRisk([3.0]))]
)
def test_a_regression_on_trial_scores_as_its_candidate_does(timed_study, name, estimator):
    analysis = open_study(str(timed_study([name])))
    (target,) = analysis.targets
    truth = analysis.plans["death"].sample.truth(target)
    folds = [refit.held_out[target] for refit in analysis.refits()]
    expected = [auc(truth.y[each.rows], each.predictions[name].risk, truth.weight[each.rows]) for each in folds]
    assert estimators.trial_aucs(analysis, target, estimator)["held_out"] == pytest.approx(np.mean(expected))


def test_a_forest_with_the_smallest_leaves_memorises_its_patients(timed_study):
    analysis = open_study(str(timed_study(["cox"])))
    aucs = estimators.trial_aucs(analysis, analysis.targets[0], FastForest(min_samples_leaf=1))
    assert aucs["apparent"] > 0.99 > aucs["held_out"]


def test_a_forest_of_ones_own_can_be_a_candidate(timed_study):
    analysis = open_study(str(timed_study(["cox"])))
    analysis.add_candidate("stumps", FastForest(max_depth=1))
    assert "stumps" in analysis.comparison().models
    assert "max_depth=1" in estimators.as_code(estimators.behind(analysis, "death")["stumps"])
