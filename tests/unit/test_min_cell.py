"""`min_cell`: no small count is shown, and none can be found by subtraction."""

import json
import re
from itertools import product

import numpy as np
import pandas as pd
import pytest

from petil_utils import disclosure
from petil_utils.disclosure import WITHHELD, Rule
from petil_utils.report.final.saving import saved_model, shareable_model
from petil_utils.report.survival.curves import merged_steps
from tests.chapters import run
from tests.conftest import TINY
from tests.regression_cohort import DEATH, PREDICTORS, regression_cohort

LEAST = 6
COUNT_COLUMNS = (
    r"^(Patients( here| available)?|Events|Competing events|At risk|Rows|With(out)? .*|.*[Rr]ecorded|.*\(n.*)$"
)


@pytest.fixture(autouse=True)
def no_rule_is_left_behind():
    yield
    vars(disclosure._opened).clear()


@pytest.mark.parametrize("seed", range(60))
def test_what_is_left_of_a_table_and_its_totals_pins_down_no_small_cell(seed):
    rng = np.random.default_rng(seed)
    counts = pd.DataFrame(rng.choice([0, 1, 2, 3, 5, 6, 9, 20], (rng.integers(2, 6), 2)))
    counts.loc[len(counts)] = 30
    hidden = counts.loc[sorted(Rule(5).closed(counts))]
    assert not Rule(5).any_small(counts.drop(hidden.index))
    for _, cells in hidden.loc[:, hidden.any()].items():
        ways = [
            way for way in product(range(min(cells.sum(), 5) + 1), repeat=len(cells) - 1) if sum(way) <= cells.sum()
        ]
        assert cells.sum() >= 5 and len(ways) > 1


def test_a_table_with_no_small_cell_is_left_whole():
    assert not Rule(5).closed(pd.DataFrame([[0, 5], [7, 40], [0, 0]]))
    assert Rule(5).closed(pd.DataFrame([40, 2, 9, 30])) == {1, 2}


def test_a_lone_count_is_rounded_unless_it_is_a_total():
    shown = [Rule(5, {411}, {407: 411}).tally(n) for n in (0, 3, 5, 78, 407, 411)]
    assert shown == ["0", "<5", "about 5", "about 80", "about 410", "411"]


def test_a_curve_has_no_step_of_a_few_events():
    disclosure._opened.rule = Rule(5)
    years = np.random.default_rng(0).exponential(size=60).round(1)
    event = np.arange(60) % 3 > 0
    times = merged_steps(years, event)
    steps = np.diff([0, *(np.sum(event & (years <= time)) for time in times)])
    assert len(steps) > 3 and steps.min() >= 5 and np.sum(years >= times[-1]) >= 5


@pytest.fixture(scope="module")
def report(tmp_path_factory, write_study):
    """A cohort with a small count wherever one can be."""
    folder = tmp_path_factory.mktemp("small")
    table = regression_cohort(200).assign(site=["A"] * 120 + ["B"] * 60 + ["C"] * 17 + ["D"] * 3)
    table.loc[[3, 50], "age"] = np.nan
    table.loc[[10, 20, 30], "responded"] = np.nan
    table.loc[[10, 40], "years"] = np.nan
    table.loc[[7, 8], "died"] = 2
    regression_cohort(40, seed=3).assign(site="A").to_csv(folder / "other.csv", index=False)
    study = write_study(
        folder,
        table,
        predictors=PREDICTORS | {"site": "nominal"},
        outcome="responded",
        survival=DEATH | {"competing": 2},
        horizons=[1, 5],
        subgroups=["site", "stage"],
        models={"own": {"terms": ["age", "site", "stage"]}},
        compare=["own", "petil"],
        final="own",
        threshold=[0.5, 0.05],
        risk_groups=[0.3, 0.5, 0.75],
        validation="other.csv",
        min_cell=LEAST,
        protocol=TINY | {"permutations": 0, "imputations": 2},
    )
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PETIL_CACHE", str(folder / "cache"))
        chapters = ["01_eda", "02_imputation", "07_validation", "09_survival", "12_regression", "13_comparison"]
        return run(study, *chapters, "14_external", "15_final_model", "16_summary")


def test_no_table_sentence_or_result_has_a_small_count(report):
    small = rf"(?<![\d.,])[1-{LEAST - 1}](?![\d.,])"
    for name, rows in report.tables.items():
        cells = rows.filter(regex=COUNT_COLUMNS).to_numpy().ravel()
        assert not [cell for cell in cells if re.match(f"-?{small}", cell)], name
    assert not re.findall(
        rf".{{30}}(?<!than ){small} (?:patient|event|row|complete case|had|of the).{{20}}", report.text
    )
    counts = re.findall(
        r'"(?:n|events|patients|competing_events|death|outcome|[tf][pn])": (\d+)', json.dumps(report.results)
    )
    assert len(counts) > 5 and not [count for count in counts if 0 < int(count) < LEAST]


def test_totals_that_differ_by_a_few_patients_are_not_both_shown(report):
    assert report.results["cohort"]["n"] == 199 and "199 patients" in report.text
    everything = report.text + json.dumps(report.results)
    assert not re.findall(r".{30}(?<![\d.])(?<!about )(?:200|19[5-8])(?![\d.]) ?(?:patient|row|\)|,).{20}", everything)


def test_a_rare_level_and_its_cover_are_withheld_in_every_table(report):
    def shown(name, level_column, count_column):
        rows = report.tables[name]
        counts = rows.set_index(level_column).filter(regex=count_column).iloc[:, 0]
        return [counts.filter(regex=f"(^|: ){level}$").iloc[0] != WITHHELD for level in "ABCD"]

    assert shown("01_table_one", "Level or summary", "Development") == [True, True, False, False]
    for name, rows in report.tables.items():
        levels = rows.filter(regex="^(Level or .*|Group|Subgroup)$")
        if levels.shape[1] and levels.iloc[:, 0].isin(["D", "site: D"]).any() and "external" not in name:
            assert shown(name, levels.columns[0], COUNT_COLUMNS)[2:] == [False, False], name


def test_the_shareable_model_withholds_them_too(report):
    analysis = report.names["analysis"]
    disclosure.adopt(analysis.data)
    model = shareable_model(analysis, saved_model(analysis))
    assert model.origin.summaries["site"].counts == {"A": 119, "B": 60, "C": None, "D": None}
    assert model.origin.summaries["age"].missing is model.origin.summaries["age"].known is None
    assert 3 not in model.parts[0].gaps.quantiles[-1]


def test_the_training_and_test_sets_do_not_add_up_to_a_total_that_is_not_shown(report):
    tested = len(report.names["analysis"].split.test)
    assert report.results["split"]["test"] is report.results["test"]["tp"] is None
    assert not re.findall(rf"(?<!about )\b{tested} (?:test|patient)|tested on {tested}\b", report.text)


def test_a_withheld_group_has_no_curve_and_a_group_that_is_safe_has_its_counts(report):
    groups = report.results["time_to_event"]["death"]["groups"]
    assert not {"C", "D"} & set(groups["site"]["incidence"])
    rows = report.tables["01_table_one_by_outcome"].set_index("Level or summary")
    assert rows.loc["III"].iloc[1].startswith("about ") and re.fullmatch(r"\d+ \(.*%\)", rows.loc["III"].iloc[2])
