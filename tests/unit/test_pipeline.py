"""Nothing learns from held-out rows, and the step-by-step route is the pipeline."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from benchmarks import permutations
from benchmarks.cohorts import binary_cohort
from petil_utils.analysis import Analysis
from petil_utils.cohort.load import load_data
from petil_utils.errors import InputError
from petil_utils.protocol import Protocol
from petil_utils.stats.association import codes
from petil_utils.stats.metrics import Truth
from petil_utils.study import load_study
from petil_utils.validation.folds import repeated_folds, single_split
from petil_utils.validation.permutation import shuffled_rows
from petil_utils.validation.plan import make_plans
from petil_utils.validation.recipes import fit_step, petil_layer
from petil_utils.validation.refit import refit
from petil_utils.validation.targets import Sample, Target
from petil_utils.work import Work, digest

LIGHT = Protocol(epochs=5, trees=20, selection_folds=3, search_folds=2, repeats=2, bootstraps=200, permutations=9)


def test_the_notebooks_steps_equal_the_whole_recipe(tmp_path):
    analysis = Analysis(load_data(load_study("demo-til")), Work(tmp_path))
    stepwise, X = analysis.fitted()[0], analysis.sample.X
    whole = fit_step(analysis.sample.take(analysis.split.train), analysis.recipe)
    np.testing.assert_array_equal(stepwise.predict_proba(X), whole.predict_proba(X))
    layered = petil_layer(whole)(codes(whole["impute"].transform(X)))
    np.testing.assert_allclose(layered, np.column_stack([whole.predict_proba(X)[:, 1], whole.predict(X)]))


def test_altering_the_test_file_changes_nothing_fitted(load, patients, tmp_path):
    def fitted(test):
        test.to_csv(tmp_path / "test.csv", index=False)
        analysis = Analysis(load(patients[:42], test="test.csv"), Work(tmp_path / digest(test)))
        pipeline = analysis.fitted()[0]
        risk = pipeline.predict_proba(analysis.sample.X[:42])
        return risk.tolist(), pipeline["select"].selected_, pipeline["svm"].threshold_

    altered = patients[42:].assign(age=500, bmi=np.nan, surgery="Biopsy", til=patients["til"][42:].to_numpy()[::-1])
    assert fitted(patients[42:]) == fitted(altered)


def test_altering_held_out_rows_or_outcomes_changes_no_model():
    sample = Sample(*binary_cohort(80, 6, 0, missing=0.1), None, LIGHT, 0)
    fold = repeated_folds(sample)[0][0]
    X, y = sample.X.copy(), sample.y.copy()
    X.iloc[fold.test, :4], y[fold.test] = 1e3, 1 - y[fold.test]
    before, after = (refit(permutations.binary_job(each), fold) for each in (sample, replace(sample, X=X, y=y)))
    assert digest([before.imputation, *before.models.values()]) == digest([after.imputation, *after.models.values()])


def test_rows_of_one_patient_stay_together_in_folds_splits_and_shuffles():
    X, y = binary_cohort(40, 4, 0)
    groups = np.random.default_rng(0).permutation(np.r_[np.arange(40), np.arange(25)])
    sample = Sample(X.iloc[groups], y[groups], groups, LIGHT, 0)
    folds = repeated_folds(sample)[0]
    for _, train, test in [*folds, single_split(sample, "split", 0)]:
        assert not set(groups[train]) & set(groups[test]) and len(train) + len(test) == 65
    shuffled = sample.y[shuffled_rows(sample, folds, 0)]
    assert (pd.Series(shuffled).groupby(groups).nunique() == 1).all() and (shuffled != sample.y).any()
    assert [shuffled[fold.test].sum() for fold in folds] == [sample.y[fold.test].sum() for fold in folds]


def test_validation_by_centre_and_by_time(load, patients):
    table = patients.assign(site=list("ABC") * 20, year=np.arange(60) // 4)
    for _, train, test in make_plans(load(table, validate_by={"centre": "site"}))["outcome"].folds:
        assert table["site"][test].nunique() == 1 and not set(table["site"][train]) & set(table["site"][test])
    periods = make_plans(load(table, validate_by={"time": "year"}))["outcome"].folds
    assert len(periods) == 5 and all(
        table["year"][train].max() < table["year"][test].min() for _, train, test in periods
    )
    with pytest.raises(InputError, match="two centres"):
        make_plans(load(table.assign(site="A"), validate_by={"centre": "site"}))


def test_results_do_not_depend_on_the_number_of_workers(tmp_path):
    sample = Sample(*binary_cohort(60, 5, 0, missing=0.1), None, LIGHT, 0)
    folds = repeated_folds(sample)[0]
    runs = [Work(tmp_path / str(jobs), jobs).map(refit, permutations.binary_job(sample), folds) for jobs in (1, 2)]
    assert len({digest([each.held_out[Target()].risks() for each in run]) for run in runs}) == 1


def test_permutation_p_values_are_not_small_on_noise():
    p = [permutations.null_p(seed, LIGHT.model_copy(update={"folds": 2, "permutations": 4})) for seed in range(20)]
    assert np.mean(np.array(p) <= 0.2) <= 0.4 and 0.45 < np.mean(p) < 0.75


def test_the_published_results_are_reproduced(real, tmp_path):
    analysis = Analysis(load_data(load_study("moffitt-published")), Work(tmp_path))
    pipeline = fit_step(analysis.sample.take(analysis.split.train), analysis.recipe.set_params(select__curve_length=0))
    selector, svm, test = pipeline["select"], pipeline["svm"], analysis.sample.take(analysis.split.test)
    assert pipeline["collinearity"].dropped_ == ["cT_or_pT"]
    assert selector.importances_.mean()[:6].round(4).tolist() == [0.1448, 0.1352, 0.1239, 0.1231, 0.1140, 0.0656]
    assert selector.running_max_.mean().round(4).tolist() == [0.6071, 0.7, 0.7429, 0.7571, 0.8, 0.8]
    assert svm.estimator_.best_params_ == {"C": 2.52, "gamma": 0.02}
    assert (round(svm.estimator_.best_score_, 4), round(svm.mcc_, 3)) == (0.6762, 0.422)
    assert Truth.of(test.y).counts(pipeline.predict(test.X)) == {"tp": 16, "fn": 5, "tn": 8, "fp": 3}
    assert round(Truth.of(test.y).auc(pipeline.predict_proba(test.X)[:, 1]).estimate, 3) == 0.736
    assert pipeline.predict(analysis.external("Trial cohort")).sum() == 12
