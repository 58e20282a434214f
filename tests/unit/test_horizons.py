from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from lifelines import CoxPHFitter
from petil_utils.validation.horizons import cox_risk, fit_horizons

from petil_utils.analysis import Analysis
from petil_utils.cohort.load import load_data
from petil_utils.cohort.simulate import demo_tables, simulate_cystectomy
from petil_utils.models.inference import impute_for_inference
from petil_utils.models.meta import filter_predictors, oversample
from petil_utils.report import findings
from petil_utils.stats.censoring import cumulative_incidence
from petil_utils.study import HOME, load_study
from petil_utils.work import Work


def analyse(tmp_path, study, *settings):
    return Analysis(load_data(load_study(study, settings)), Work(tmp_path / "cache"))


def simulated(tmp_path, table, *settings):
    table.to_csv(tmp_path / "cohort.csv", index=False)
    return analyse(tmp_path, "demo-cystectomy", f"data={tmp_path / 'cohort.csv'}", "epochs=3", *settings)


def test_the_committed_demo_tables_are_the_simulators():
    assert {name: (HOME / "data" / name).read_text() for name in demo_tables()} == demo_tables()


def test_the_simulator_follows_the_paper_and_its_own_true_risks():
    table = simulate_cystectomy(20_000, 73)
    survival = (1 - table.groupby("subgroup")["true_death_5"].mean())[
        ["Organ-confined", "Extravesical", "Node-positive"]
    ]
    assert survival.tolist() == pytest.approx([0.750, 0.413, 0.213], abs=0.03) and table.columns[73] == "year"
    status = np.where(table["recurred"], 1, 2 * table["dead"])
    observed = cumulative_incidence(table["rfs_days"].to_numpy() / 365.25, status, np.array([1, 3, 5])).estimate
    assert observed == pytest.approx(table.filter(like="true_recurrence").mean().to_numpy(), abs=0.01)


def test_risks_track_the_truth_and_never_fall_with_the_horizon(tmp_path):
    table = simulate_cystectomy(1_200, 22, 3)
    analysis = simulated(tmp_path, table, "horizons=[1, 5]")
    outer = analysis.nested()[:-1]
    risks = {task: findings.held_out(analysis, outer, task) for task in analysis.tasks}
    for (name, years), outputs in risks.items():
        true = table[f"true_{name}_{years:g}"]
        for model in ("meta", "logistic", "cox"):
            assert np.corrcoef(outputs[model][:, 0], true)[0, 1] > 0.8
            assert outputs[model][:, 0].mean() == pytest.approx(true.mean(), abs=0.04)
            assert np.all(outputs[model][:, 0] >= risks[name, 1][model][:, 0])


def test_on_noise_the_nested_auc_is_near_a_half(tmp_path):
    table, outcomes = simulate_cystectomy(900, 22, 4), ["os_days", "dead", "rfs_days", "recurred"]
    table[outcomes] = table[outcomes].to_numpy()[::-1]
    analysis = simulated(tmp_path, table, "horizons=3")
    for task in analysis.tasks:
        assert (
            abs(findings.horizon_performance(analysis, analysis.nested()[:-1], task)["meta"]["auc"].estimate - 0.5)
            < 0.06
        )


def test_held_out_outcomes_and_other_held_out_rows_change_no_prediction(tmp_path):
    analysis = simulated(tmp_path, simulate_cystectomy(200, 22, 5), "horizons=3")
    sample, fold = analysis.survival, analysis.outer_folds[0]
    X, y = sample.X.copy(), sample.y.copy()
    y.iloc[fold.test], X.iloc[fold.test[1:], 0] = [1, 0.1, 1, 0.1], 500
    before, after = (fit_horizons((s, analysis.tasks, []), fold) for s in (sample, replace(sample, X=X, y=y)))
    assert before.choices == after.choices
    for model in before.outputs:
        np.testing.assert_allclose(before.outputs[model][0], after.outputs[model][0], atol=1e-9)


def test_a_horizon_beyond_follow_up_is_set_aside(tmp_path):
    analysis = simulated(tmp_path, simulate_cystectomy(200, 22, 5), "horizons=[0.01, 3, 90]", "recurrence=null")
    assert analysis.tasks == [("death", 3)]
    assert "too few events" in analysis.obstacles["death", 0.01] and "follow-up" in analysis.obstacles["death", 90]


def test_cox_risks_match_lifelines():
    rng = np.random.default_rng(0)
    Z = rng.normal(size=(600, 2))
    time, status = rng.exponential(4 * np.exp(-Z[:, 0])), (rng.random(600) < 0.7) * 1
    theirs = CoxPHFitter().fit(pd.DataFrame(Z).assign(t=time.clip(max=3), e=status * (time <= 3)), "t", "e")
    expected = 1 - theirs.predict_survival_function(pd.DataFrame(Z[:20]), [1, 3]).T
    np.testing.assert_allclose(cox_risk(Z, time, status, 0, Z[:20], [1, 3]), expected, atol=0.02)


def test_imputations_for_inference_keep_an_effect_and_differ():
    rng = np.random.default_rng(0)
    x = rng.normal(size=2_000)
    y, X = x + rng.normal(size=2_000), pd.DataFrame({"x": np.where(rng.random(2_000) < 0.5, np.nan, x)})
    slopes = [np.polyfit(impute_for_inference((X, y[:, None]), seed)["x"], y, 1)[0] for seed in range(8)]
    assert np.mean(slopes) == pytest.approx(1, abs=0.06) and np.std(slopes) > 0.005


def test_oversampling_balances_without_touching_held_out_rows():
    y, weight = (np.arange(200) < 40) * 1, (np.arange(200) % 5 > 0) * 1.0
    copies = oversample(y, weight, np.random.default_rng(0))
    assert copies @ y == copies @ (1 - y) and not copies[weight == 0].any()


def test_the_filters_drop_a_copy_and_a_predictor_of_nothing():
    rng = np.random.default_rng(0)
    a, b, noise = rng.integers(2, size=(3, 4_000))
    X, y = pd.DataFrame({"a": a, "copy": 1 - a, "noise": noise, "b": b}), (a + b + rng.normal(size=4_000) > 1) * 1
    assert filter_predictors(X, y, np.ones(4_000), "similar", 0.003).tolist() == [0, 3]


def test_tcga_matches_kaplan_meier_and_so_does_the_mean_risk(real, tmp_path):
    analysis = analyse(tmp_path, "tcga-blca", "recurrence=null")
    survival = [1 - findings.observed_risk(analysis, task).estimate for task in analysis.tasks]
    assert np.round(survival, 4).tolist() == [0.7948, 0.4851, 0.4168] and len(analysis.followed) == 411
    meta = findings.horizon_performance(analysis, analysis.nested()[:-1], ("death", 5))["meta"]
    assert meta["mean_risk"].estimate == pytest.approx(0.583, abs=0.05)


def test_rotterdam_five_year_death(real, tmp_path, write_study):
    predictors = dict.fromkeys(["age", "meno", "grade", "nodes", "pgr", "er"], "numeric")
    study = write_study(
        tmp_path,
        data=str(real / "rotterdam/rotterdam.csv"),
        predictors=predictors | {"size": {"type": "ordinal", "levels": ["<=20", "20-50", ">50"]}},
        survival={"time": "dtime", "event": "death", "unit": "days"},
        horizons=[5],
        protocol={"preset": "standard"},
    )
    analysis = analyse(tmp_path, study)
    results = findings.horizon_performance(analysis, analysis.nested()[:-1], ("death", 5))
    aucs = {name: metrics["auc"].estimate for name, metrics in results.items()}
    assert round(1 - findings.observed_risk(analysis, ("death", 5)).estimate, 4) == 0.7435
    assert aucs["meta"] >= max(0.75, max(aucs.values()) - 0.01)


def test_cox_risks_are_right_when_times_are_whole_years():
    rng = np.random.default_rng(0)
    Z = rng.normal(size=(3_000, 1))
    time = np.ceil(rng.exponential(2 * np.exp(-Z[:, 0] / 2)))
    risk = cox_risk(Z, time, np.ones(3_000), 0, Z, [1, 3]).mean(axis=0)
    assert risk == pytest.approx([np.mean(time <= 1), np.mean(time <= 3)], abs=0.015)
