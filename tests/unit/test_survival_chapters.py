"""Gray's test, the numbers at risk, and the chapters on curves and hazard ratios, whose cells run in this process."""

import numpy as np
import pandas as pd
import pytest

from petil_utils.report import show
from petil_utils.report.survival.at_risk import add_numbers_at_risk
from petil_utils.stats.gray import gray_test
from tests.chapters import run

CURVES = "09_survival"
COX = "12_regression"
DEATH = {"time": "years", "event": "died", "unit": "years"}
RECURRENCE = {"time": "free_years", "event": "recurred", "unit": "years"}


def tied_cohort(seed, patients, groups):
    """Times, statuses and groups, on at most eight distinct times."""
    rng = np.random.RandomState(seed)  # its stream is frozen, so R's answers stay valid
    group = rng.randint(groups, size=patients)
    time = rng.randint(1, 7, size=patients) + (group == 0) * rng.randint(3, size=patients)
    return time, rng.randint(3, size=patients), group


@pytest.mark.parametrize(
    ("seed", "patients", "groups", "from_cmprsk"),
    [
        (1, 30, 2, [0.0038066099, 4.5015978894]),
        (2, 60, 3, [4.2639233655, 0.0174277797]),
        (3, 80, 5, [6.2600788385, 7.9682466690]),
        (4, 14, 3, [1.2256686800, 1.0381989220]),
    ],
)
def test_gray_agrees_with_r_under_heavy_ties(seed, patients, groups, from_cmprsk):
    tests = [gray_test(*tied_cohort(seed, patients, groups), cause=cause) for cause in (1, 2)]
    assert [test.chi2 for test in tests] == pytest.approx(from_cmprsk, abs=1e-9)
    assert {test.df for test in tests} == {groups - 1}


def test_gray_depends_on_neither_the_scale_of_time_nor_the_names_of_groups():
    time, status, group = tied_cohort(2, 60, 3)
    renamed = np.array(["z", "a", "m"])[group]
    assert gray_test(np.exp(time), status, renamed) == pytest.approx(gray_test(time, status, group))


def test_gray_holds_its_false_positive_rate_when_only_censoring_differs():
    rng = np.random.default_rng(0)
    group = np.arange(150) % 3
    p_values = []
    for _ in range(400):
        time = rng.exponential(size=150)
        lost = rng.exponential(1 + group)
        status = np.where(time < lost, rng.integers(1, 3, 150), 0)
        p_values.append(gray_test(np.minimum(time, lost), status, group).p)
    assert 0.025 < np.mean(np.less(p_values, 0.05)) < 0.08


def test_gray_gives_no_answer_without_events_or_without_a_second_group():
    assert np.isnan(gray_test([1, 2, 3, 4], [0, 2, 0, 2], [0, 0, 1, 1]).p)
    assert np.isnan(gray_test([1, 2, 3, 4], [1, 2, 1, 0], [0, 0, 0, 0]).p)


def test_gray_ignores_a_group_that_was_lost_before_any_event():
    time, status, group = tied_cohort(1, 30, 2)
    with_lost = gray_test([*time, 0.5], [*status, 0], [*group, 2])
    assert with_lost == pytest.approx(gray_test(time, status, group))


def test_numbers_at_risk_are_those_followed_up_to_the_tick_and_labels_are_plain_text():
    years = {"{0.real} $x^$": pd.Series([0, 1, 2, 5, 5]), "}": pd.Series([0.5, 1.5])}
    with show.plt.rc_context(show.STYLE):
        fig, (ax,) = show.panels()
        ax.set(xlim=(0, 5), xticks=[0, 1, 2, 3, 5])
        add_numbers_at_risk(ax, years)
        fig.draw_without_rendering()
        columns = [label.get_text().split() for label in ax.child_axes[0].get_xticklabels()]
    assert columns[0] == ["At", "risk", "{0.real}", "$x^$", "5", "}", "2"]
    assert columns[1:] == [["4", "1"], ["3", "0"], ["2", "0"], ["2", "0"]]


@pytest.fixture(scope="module")
def rotterdam(real, tmp_path_factory, write_study):
    """Both chapters on the Rotterdam cohort, prepared as for the answers from R."""
    table = pd.read_csv(real / "stratos/rotterdam.csv")
    died_first = (table["recur"] == 0) & (table["death"] == 1)
    table["rtime"] = table["rtime"].mask(died_first, table["dtime"])
    table["nodes"] = table["nodes"].clip(upper=19)
    table["grade3"] = (table["grade"] == 3).astype(int)
    predictors = {
        "age": "numeric",
        "size": {"type": "ordinal", "levels": ["<=20", "20-50", ">50"]},
        "nodes": "numeric",
        "grade3": "binary",
    }
    study = write_study(
        tmp_path_factory.mktemp("rotterdam"),
        table,
        id="pid",
        predictors=predictors,
        survival={"time": "dtime", "event": "death", "unit": "days"},
        recurrence={"time": "rtime", "event": "recur", "unit": "days"},
        subgroups="size",
        cox=list(predictors),
    )
    return run(study, CURVES, COX)


def test_gray_and_incidence_by_size_in_rotterdam_are_those_of_r(rotterdam):
    size = rotterdam.results["time_to_event"]["recurrence"]["groups"]["size"]
    assert (size["test"], size["df"], size["competing"]["df"]) == ("Gray", 2, 2)
    assert size["chi2"] == pytest.approx(171.5746, abs=5e-5)
    assert size["competing"]["chi2"] == pytest.approx(10.2946, abs=5e-5)
    at_five_years = [incidence["5"]["estimate"] for incidence in size["incidence"].values()]
    assert at_five_years == pytest.approx([0.285614, 0.470448, 0.624649], abs=1e-6)


@pytest.mark.parametrize(
    ("key", "from_r"),
    [
        ("cox", [-0.007138, 0.337191, 0.549012, 0.091968, 0.372332]),
        ("cox_competing", [0.128161, 0.167172, 0.407025, 0.046441, -0.034674]),
    ],
)
def test_cause_specific_coefficients_in_rotterdam_are_those_of_r(rotterdam, key, from_r):
    ratios = rotterdam.results["time_to_event"]["recurrence"][key]
    units = {
        "age, per 10": 10,
        "size: 20-50 against <=20": 1,
        "size: >50 against <=20": 1,
        "nodes, per 10": 10,
        "grade3: 1 against 0": 1,
    }
    assert list(ratios) == list(units)
    coefficients = [np.log(ratios[term]["estimate"]) / unit for term, unit in units.items()]
    assert coefficients == pytest.approx(from_r, abs=1e-6)


@pytest.fixture
def followed():
    """Patients followed for death and recurrence until five years, when many are censored at once."""
    rng = np.random.default_rng(1)
    stage = rng.integers(3, size=200)
    death = rng.exponential(9 / (1 + stage))
    recurrence = rng.exponential(9 / (1 + stage))
    years = np.minimum(death, 5)
    columns = {
        "stage": np.array(["I", "II", "III"])[stage],
        "years": years,
        "died": death < 5,
        "free_years": np.minimum(recurrence, years),
        "recurred": recurrence < years,
    }
    return pd.DataFrame(columns)


def test_each_outcome_gets_its_curves_its_test_and_its_model(followed, tmp_path, write_study):
    study = write_study(tmp_path, followed, predictors={"stage": "ordinal"}, survival=DEATH, recurrence=RECURRENCE)
    report = run(study, CURVES, COX)
    death, recurrence = report.results["time_to_event"].values()

    assert death["groups"]["stage"]["test"] == "log-rank"
    assert recurrence["groups"]["stage"]["test"] == "Gray"
    assert report.results["cox"] == death["cox"]
    assert "cox_competing" not in death
    assert recurrence["cox"].keys() == recurrence["cox_competing"].keys()
    for name in ("overall", "group_1", "cox"):
        assert {name, f"recurrence_{name}"} <= set(report.figures)
    assert {"competing_risks", "later_1", "landmark_1", "recurrence_cox_competing"} <= set(report.figures)

    # Nobody is lost before five years, so the estimates there are plain proportions.
    assert death["incidence"]["5"]["estimate"] == pytest.approx(followed["died"].mean())
    assert recurrence["incidence"]["5"]["estimate"] == pytest.approx(followed["recurred"].mean())
    assert report.results["survival"]["kaplan_meier"]["5"]["estimate"] == pytest.approx(1 - followed["died"].mean())
    assert death["incidence"]["5"]["low"] < death["incidence"]["5"]["high"]

    for name in ("09_pairwise", "09_recurrence_pairwise"):
        pairs = report.tables[name].replace("<0.001", "0")
        assert len(pairs) == 3
        assert (pairs["Holm-adjusted P"].astype(float) >= pairs["P"].astype(float)).all()


def test_a_composite_has_no_competitor_and_does_not_split_survival_in_hindsight(followed, tmp_path, write_study):
    followed["recurred"] |= followed["died"]
    composite = RECURRENCE | {"label": "recurrence or death"}
    study = write_study(tmp_path, followed, predictors={"stage": "ordinal"}, survival=DEATH, recurrence=composite)
    report = run(study, CURVES)
    assert report.results["time_to_event"]["recurrence"]["groups"]["stage"]["test"] == "log-rank"
    assert "Free of recurrence or death" in report.text
    assert not {"competing_risks", "later_1"} & set(report.figures)


def test_listed_competing_values_are_not_called_death(followed, tmp_path, write_study):
    event = DEATH["event"]
    followed[event] = followed[event] * (1 + followed.index % 2)
    study = write_study(tmp_path, followed, predictors={"stage": "ordinal"}, survival=DEATH | {"competing": 2})
    report = run(study, CURVES, COX)
    assert report.results["time_to_event"]["death"]["groups"]["stage"]["test"] == "Gray"
    assert {"competing_risks", "cox", "cox_competing"} <= set(report.figures)
    assert "a competing event" in report.text
    assert "death without" not in report.text


@pytest.mark.parametrize("cox", [None, ["x", "arm"]])
def test_three_deaths_and_one_recurrence_in_25_patients(cox, tmp_path, write_study):
    number = np.arange(25)
    table = pd.DataFrame({"x": number * 1.5, "arm": number % 3, "years": number % 7, "died": number < 3})
    table["free_years"] = table["years"]
    table["recurred"] = number == 10
    predictors = {"x": "numeric", "arm": {"type": "nominal", "timing": "after"}}
    study = write_study(tmp_path, table, predictors=predictors, survival=DEATH, recurrence=RECURRENCE, cox=cox)
    report = run(study, CURVES, COX)
    assert report.results["time_to_event"]["recurrence"]["competing_events"] == 3
    assert "not estimable from" in report.text or "may be unstable" in report.text


def test_a_landmark_beyond_all_follow_up_leaves_no_curves_and_no_model(followed, tmp_path, write_study):
    followed["treated"] = followed.index % 2
    predictors = {"stage": "ordinal", "treated": {"type": "binary", "timing": "after"}}
    study = write_study(tmp_path, followed, predictors=predictors, survival=DEATH, cox="treated", landmark=6)
    report = run(study, CURVES, COX)
    assert "there is no landmark analysis" in report.text
    assert "not estimable from 0 events" in report.text
