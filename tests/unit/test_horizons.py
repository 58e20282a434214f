from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from petil_utils.analysis import Analysis
from petil_utils.cohort.load import load_data
from petil_utils.cohort.simulate import demo_tables, simulate_cystectomy
from petil_utils.models.inference import Incomplete, impute_for_inference
from petil_utils.models.meta import filter_predictors, oversample
from petil_utils.report import findings
from petil_utils.stats.censoring import cumulative_incidence
from petil_utils.study import HOME, load_study
from petil_utils.validation.refit import Job, refit
from petil_utils.validation.targets import Target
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
    for outcome in analysis.outcomes:
        risks = analysis.held_out(outcome)
        for model in ("meta", "logistic", "lasso", "cox", "forest"):
            for years in (1, 5):
                risk, true = risks[f"risk_{outcome}_{years}y_{model}"], table[f"true_{outcome}_{years}"]
                assert np.corrcoef(risk, true)[0, 1] > 0.8
                assert risk.mean() == pytest.approx(true.mean(), abs=0.04)
            assert np.all(risks[f"risk_{outcome}_5y_{model}"] >= risks[f"risk_{outcome}_1y_{model}"])


def test_on_noise_the_nested_auc_is_near_a_half_and_no_claim_is_made(tmp_path):
    table, outcomes = simulate_cystectomy(900, 22, 4), ["os_days", "dead", "rfs_days", "recurred"]
    table[outcomes] = table[outcomes].to_numpy()[::-1]
    analysis = simulated(tmp_path, table, "horizons=3", "compare=[cox, meta]")
    for target in analysis.targets:
        assert abs(analysis.comparison(target.outcome).scores[target].auc("meta").estimate - 0.5) < 0.06
        assert not findings.is_supported(analysis, target.outcome)


def test_held_out_outcomes_and_other_held_out_rows_change_no_prediction(tmp_path):
    plan = simulated(tmp_path, simulate_cystectomy(200, 22, 5), "horizons=3").plans["recurrence"]
    sample, fold, names = plan.sample, plan.folds[0], [each.name for each in plan.candidates]
    X, y, years = sample.X.copy(), sample.y.copy(), sample.years.copy()
    y[fold.test], years[fold.test], X.iloc[fold.test[1:], 0] = 1, 0.1, 500
    before, after = (refit(Job(each, names), fold) for each in (sample, replace(sample, X=X, y=y, years=years)))
    first_patient = [each.held_out[Target("recurrence", 3)].risks().iloc[0] for each in (before, after)]
    np.testing.assert_allclose(*first_patient, atol=1e-9)


def test_a_horizon_beyond_follow_up_is_set_aside(tmp_path):
    analysis = simulated(tmp_path, simulate_cystectomy(200, 22, 5), "horizons=[0.01, 3, 90]", "recurrence=null")
    obstacles = analysis.plans["death"].obstacles
    assert analysis.targets == [("death", 3)]
    assert "too few events" in obstacles["death", 0.01] and "follow-up" in obstacles["death", 90]


def test_imputations_for_inference_keep_an_effect_and_differ():
    rng = np.random.default_rng(0)
    x = rng.normal(size=2_000)
    y, X = x + rng.normal(size=2_000), pd.DataFrame({"x": np.where(rng.random(2_000) < 0.5, np.nan, x)})
    slopes = [np.polyfit(impute_for_inference(Incomplete(X, y[:, None]), seed)["x"], y, 1)[0] for seed in range(8)]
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
    survival = [1 - findings.observed_risk(analysis, target).estimate for target in analysis.targets]
    assert np.round(survival, 4).tolist() == [0.7948, 0.4851, 0.4168] and len(analysis.cohort) == 411
    meta = analysis.comparison().performance(Target("death", 5))["meta"]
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
    results = analysis.comparison().performance(Target("death", 5))
    aucs = {name: metrics["auc"].estimate for name, metrics in results.items()}
    assert round(1 - findings.observed_risk(analysis, Target("death", 5)).estimate, 4) == 0.7435
    assert aucs["meta"] >= max(0.75, max(aucs.values()) - 0.01)
