"""The model in full, its nomogram, its calculator and its shareable file, for every kind of regression."""

import io
import re
import shutil
import zipfile

import numpy as np
import pandas as pd
import pytest

from petil_utils.analysis import open_study
from petil_utils.models.contributions import contributions
from petil_utils.models.cox import CoxRisk
from petil_utils.models.formula import Formula
from petil_utils.models.layers import Chain, Inputs
from petil_utils.models.regression import LogisticRisk
from petil_utils.models.saved import load_model, save_model
from petil_utils.models.terms import Term
from petil_utils.report import decisions, show
from petil_utils.report.exports.calculator import write_calculator
from petil_utils.report.final import in_full
from petil_utils.report.final.nomogram import nomogram
from petil_utils.report.final.points import points_of, points_table, totals_table
from petil_utils.report.final.regression import shown_regressions
from petil_utils.report.final.saving import saved_model, shareable_model
from petil_utils.report.predict import predict
from petil_utils.stats.metrics import Truth
from tests.conftest import TINY
from tests.regression_cohort import DEATH, regression_cohort

HOSTILE = "</script><img src=x onerror=alert(1)>"
PREDICTORS = {
    "age": {"type": "numeric", "label": "Age"},
    "psa": {"type": "numeric", "label": "PSA"},
    "nodes": {"type": "numeric", "label": "Nodes"},
    "stage": {"type": "ordinal", "label": "Stage", "levels": ["I", "II", "III"]},
    "treated": {"type": "binary", "label": HOSTILE},
}
TERMS = [
    {"spline": "age", "knots": 4},
    {"log": "psa"},
    {"spline": "nodes", "knots": [0, 2, 6], "cap": 10},
    "stage",
    "treated",
    {"interaction": ["age", "treated"]},
]
BINARY = {"outcome": {"column": "responded", "label": "response"}}
TIMED = {"survival": DEATH | {"label": "progression", "positive": 1}, "horizons": [2, 5]}
COMPETING = TIMED | {"survival": TIMED["survival"] | {"event": "cause", "competing": 2}}
KINDS = {
    "logistic": BINARY | {"final": "own"},
    "default logistic": BINARY | {"final": "logistic"},
    "lasso": BINARY | {"final": "lasso"},
    "forest": BINARY | {"final": "forest", "compare": ["forest", "logistic"]},
    "cox": TIMED | {"final": "own"},
    "competing": COMPETING | {"final": "own"},
    "default competing": COMPETING | {"final": "cox"},
    "at each horizon": TIMED | {"final": "logistic"},
}


class Study:
    def __init__(self, folder, write_study, entries):
        table = regression_cohort(300)
        table["psa"] += np.random.default_rng(0).random(300) / 100  # so that no round number is a patient's
        table["cause"] = table["died"] * np.where(table.index % 4, 1, 2)
        table.loc[table.index % 12 == 5, "psa"] = np.nan
        entries = {"compare": [entries["final"]], "threshold": 0.4, "risk_groups": [0.3, 0.6]} | entries
        protocol = TINY | {"permutations": 0}
        path = write_study(
            folder, table, predictors=PREDICTORS, models={"own": {"terms": TERMS}}, protocol=protocol, **entries
        )
        with pytest.MonkeyPatch.context() as patch:
            patch.setenv("PETIL_CACHE", str(folder / "cache"))
            self.analysis = open_study(str(path))
        self.analysis.work.jobs = 1
        self.folder = folder
        self.table = table
        self.private = saved_model(self.analysis)
        save_model(shareable_model(self.analysis, self.private), folder / "model.petil", private=False)
        self.shareable = load_model(folder / "model.petil")
        (self.shown,) = shown_regressions(self.analysis)
        self.new = regression_cohort(6, seed=2)[list(PREDICTORS)].astype({"age": float})
        self.new.loc[0, ["age", "nodes"]] = [101, 25]
        self.new.loc[1, "psa"] = np.nan

    def predict(self, table, model=None, **options):
        table.to_csv(self.folder / "new.csv", index=False)
        return predict(model or self.shareable, self.folder / "new.csv", **options)

    def risks(self, table):
        return self.predict(table).filter(regex=r"^risk(_death_\dy)?$").to_numpy()


@pytest.fixture(scope="module", params=KINDS)
def study(request, tmp_path_factory, write_study):
    return Study(tmp_path_factory.mktemp("final"), write_study, KINDS[request.param])


def term_by_hand(text, patient, gaps):
    """A term's value, from its words alone."""
    if text == "Intercept":
        return 1.0
    if found := re.fullmatch(r"\((.*)\) × \((.*)\)", text):
        return term_by_hand(found[1], patient, gaps) * term_by_hand(found[2], patient, gaps)
    if found := re.fullmatch(r"Cubic part (\d) of (.*), with knots at (.*)", text):
        value = term_by_hand(found[2], patient, gaps)
        t = [float(knot) for knot in found[3].split(", ")]
        own, before, last = (max(value - knot, 0) ** 3 for knot in (t[int(found[1]) - 1], t[-2], t[-1]))
        j = t[int(found[1]) - 1]
        return (own - before * (t[-1] - j) / (t[-1] - t[-2]) + last * (t[-2] - j) / (t[-1] - t[-2])) / (
            t[-1] - t[0]
        ) ** 2
    if found := re.fullmatch(r"ln\((.*)\)", text):
        return np.log(term_by_hand(found[1], patient, gaps))
    if found := re.fullmatch(r"(.*), held between (\S+) and (\S+)", text):
        return np.clip(float(patient[found[1]]), float(found[2]), float(found[3]))
    if found := re.fullmatch(r"(.*), capped at (\S+)", text):
        return min(float(patient[found[1]]), float(found[2]))
    if found := re.fullmatch(r"(.*): 1 if (.*)", text):
        return float(found[1] in gaps if found[2] == "missing" else str(patient[found[1]]) == found[2])
    return float(patient[text])


def risks_by_hand(tables, patient, gaps):
    sums = [
        sum(float(coef) * term_by_hand(term, patient, gaps) for term, coef in rows.to_numpy())
        for rows in tables
        if "Term" in rows
    ]
    if "Baseline survival" in tables[-1]:
        return 1 - tables[-1]["Baseline survival"].astype(float) ** np.exp(sums[0])
    if "Period" not in tables[-1]:
        risks = 1 / (1 + np.exp(-np.array(sums)))
        return risks if risks[0] <= risks[-1] else np.full(2, risks.mean())
    risk, free, risks = 0, 1, []
    for _, m, a, b, ends_at in tables[-1].to_numpy():
        A, B = float(a) * np.exp(sums[0]), float(b) * np.exp(sums[1])
        K = max(1 - (A + B) / m, 0) ** m
        risk, free = risk + free * (1 - K) * A / (A + B), free * K
        risks += [risk] if ends_at else []
    return risks


def test_the_printed_numbers_alone_give_the_risks_of_predict(study):
    tables = [printed.rows for printed in in_full.equation_tables(study.shown)]
    if_missing = in_full.predictors_table(study.shown).rows.set_index("Predictor")["If missing"]
    by_hand = []
    for _, patient in study.new.rename(columns=study.analysis.label).iterrows():
        gaps = set(patient.index[patient.isna()])
        by_hand.append(risks_by_hand(tables, {**patient, **if_missing[list(gaps)]}, gaps))
    np.testing.assert_allclose(by_hand, study.risks(study.new), atol=1e-7)


def test_the_worked_example_adds_up_to_the_risk_of_predict(study):
    model = study.shown
    patient = in_full.invented_patient(model)
    as_recorded = {name: model.shown(name, value) for name, value in patient.items()}
    rows = in_full.example_table(model, patient).rows
    equations = [each.rows for each in in_full.equation_tables(model) if "Term" in each.rows]
    by_label = {study.analysis.label(name): value for name, value in as_recorded.items()}
    for (_, amounts), equation in zip(rows.filter(like="Adds to").astype(float).items(), equations, strict=True):
        total = sum(float(coef) * term_by_hand(term, by_label, set()) for term, coef in equation.to_numpy())
        assert amounts[:-1].sum() == pytest.approx(total, abs=1e-5) == amounts.iloc[-1]
        printed = dict(equation.to_numpy()).get("Intercept", 0)
        assert amounts.iloc[-2] == pytest.approx(float(printed), abs=1e-6)
    assert f"{study.risks(pd.DataFrame([as_recorded]))[0, -1]:.4f} (95% CI" in in_full.example_sentence(model, patient)


def points_by_hand(rows, patient):
    rows = rows.assign(Predictor=rows["Predictor"].replace("", None).ffill(), Points=rows["Points"].astype(float))
    total = 0
    for title, own in rows[rows["Value"] != "(missing)"].groupby("Predictor"):
        label, _, condition = title.partition(" if ")
        other, _, value = condition.partition(" is ")
        if condition and str(patient[other]) != value:
            continue
        if label in ("Stage", HOSTILE):
            total += own.set_index("Value")["Points"][str(patient[label])]
        else:
            total += np.interp(patient[label], own["Value"].str.lstrip("≤≥").astype(float), own["Points"])
    return total


def test_the_tables_of_points_give_the_risk_of_predict(study):
    model = study.shown
    points = [points_of(model, each) for each in model.causes]
    totals = totals_table(model, points).rows.astype(float)
    patients = study.table.query("50 < age < 75 and 1 < psa < 15 and nodes < 8")[list(PREDICTORS)][:20]
    by_hand = []
    for _, patient in patients.rename(columns=study.analysis.label).iterrows():
        event, *competing = (points_by_hand(points_table(model, own).rows, patient) for own in points)
        risks = [np.interp(event, totals["Total points"], totals[title]) for title in totals.columns[1:]]
        if competing:
            risks = [np.interp(competing[0], [float(title.split()[0]) for title in totals.columns[1:]], risks)]
        by_hand.append(risks[-1])
    np.testing.assert_allclose(by_hand, study.risks(patients)[:, -1], atol=0.03 if model.formula.competes else 0.015)


def test_no_label_of_the_nomogram_touches_another(study):
    show.begin(study.analysis, chapter=15)
    fig, _ = nomogram(study.shown, points_of(study.shown, study.shown.causes[0]))
    fig.draw_without_rendering()
    boxes = [text.get_window_extent().padded(-0.5) for text in fig.axes[0].texts]
    assert all(box.count_overlaps(boxes) == 1 and fig.bbox.contains(*box.max) for box in boxes)


def test_the_shareable_model_holds_no_measurement_and_agrees_where_nothing_is_missing(study):
    measured = study.table["psa"].dropna().to_numpy()
    with zipfile.ZipFile(study.folder / "model.petil") as archive:
        numbers = [np.array(re.findall(r"\d+\.\d+", archive.read("model.json").decode()), float)]
        numbers += [np.load(io.BytesIO(archive.read(name))).ravel() for name in archive.namelist() if "npy" in name]
    assert not np.isclose(np.concatenate(numbers)[:, None], measured, rtol=1e-9, atol=0).any()
    assert "forest" not in study.shareable.parts[0].models
    complete = study.new.dropna()
    private = study.predict(complete, study.private, use=study.shown.name).filter(regex="^risk|^class|^group")
    pd.testing.assert_frame_equal(study.predict(complete)[private.columns], private)


def test_predict_gives_the_class_the_group_the_contributions_and_their_meaning(study):
    out = study.predict(study.new, study.private, contributions=True)
    target = study.shown.targets[-1].suffix
    risk = out[f"risk{target}"]
    assert out[f"class{target}"].tolist() == (risk >= 0.4).tolist()
    assert out[f"group{target}"].tolist() == [["Low", "Intermediate", "High"][(r >= 0.3) + (r >= 0.6)] for r in risk]
    np.testing.assert_allclose(out[f"usual_risk{target}"] + out.filter(like="contribution").sum(axis=1), risk)
    assert out["meaning"].str.match("risk: response, from|risk_death: progression, from").all()
    assert out["caution"].str.contains("no permutation test was run").all()


@pytest.fixture(scope="module")
def browser():
    if not shutil.which("chromium"):
        pytest.skip("needs Chromium")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"))


def test_in_a_browser_the_calculator_agrees_with_predict(study, browser):
    write_calculator(study.shareable, [study.shown], study.folder / "calculator.html")
    expected = study.predict(study.new, contributions=True)
    page = browser.new_page(viewport={"width": 360, "height": 700})
    faults = []
    page.on("pageerror", lambda error: faults.append(error))
    page.on("dialog", lambda dialog: faults.append(dialog))
    page.goto((study.folder / "calculator.html").as_uri())
    assert not page.locator(".answer").is_visible() and page.get_by_label(HOSTILE).count() == (
        "treated" in study.shown.variables
    )

    for row, patient in study.new[:3].iterrows():
        values = {}
        for name, value in patient[study.shown.variables].items():
            if levels := study.shown.levels(name):
                page.select_option(f"[name={name}]", str(value))
                values[name] = levels.index(str(value))
            else:
                page.fill(f"[name={name}]", "" if np.isnan(value) else str(value))
                values[name] = value
        shown = page.eval_on_selector_all("output", "all => all.map(({dataset: d}) => [+d.risk, +d.low, +d.high])")
        np.testing.assert_allclose(shown, list(study.shown.risks(values).values()), atol=1e-7)
        np.testing.assert_allclose(np.array(shown)[:, 0], study.risks(study.new)[row], atol=1e-9)
        for name, credit in page.eval_on_selector_all(
            ".drivers li", "all => all.map(({dataset: d}) => [d.name, +d.contribution])"
        ):
            assert credit == pytest.approx(expected[f"contribution{study.shown.targets[-1].suffix}_{name}"][row])
        assert page.locator(".people .has").count() == round(100 * shown[-1][0])
        doubts = page.locator(".doubts").text_content()
        assert ("Outside the development range" in doubts, "Missing" in doubts) == (row == 0, row == 1)
    for typed, read in (("4,5", "4.5"), ("1,200", None), ("high", None)):
        page.fill("[name=psa]", typed)
        assert page.locator(".answer").is_visible() == bool(read) and read in (
            None,
            str(page.evaluate("readForm(numbers).patient[1]")),
        )
    assert ("is no regression" in page.inner_text("main")) == (study.analysis.study.final == "forest")
    assert page.evaluate("document.documentElement.scrollWidth") <= 360 and not faults


def limits_of(model, equations, patient):
    layer = Chain([Inputs(np.arange(2), np.zeros(2), np.empty(0, int)), model.model_])
    risks = layer(patient)[:, ::2]
    return np.ravel([risks, *Formula.of(layer).limits(patient, risks, [each.uncertainty for each in equations])])


def test_the_interval_of_a_risk_is_that_of_r():
    table = regression_cohort()
    X = table[["age", "treated"]] * 1.0
    terms = [Term("age"), Term("treated")]
    patient = np.array([[75.0, 1.0]])
    logistic = LogisticRisk(terms, "none").fit(X, table["responded"], intervals=True)
    assert limits_of(logistic, [logistic.equation_], patient) == pytest.approx(
        [0.6060890, 0.4796968, 0.7197175], abs=1e-5
    )
    cox = CoxRisk([3], terms, "none").fit(X, table["years"].to_numpy(), table["died"].to_numpy(), intervals=True)
    assert limits_of(cox, cox.equations_, patient) == pytest.approx([0.5129014, 0.3986391, 0.6384431], abs=1e-5)


def test_contributions_are_shapley_values():
    credit = contributions(lambda x: x[:, 0] * x[:, 1] + x[:, 2], np.array([[2.0, 3, 5]]), np.zeros(3), [[0], [1], [2]])
    assert credit.tolist() == [[3, 3, 5]]
    patients = np.random.default_rng(0).normal(size=(4, 9))
    additive = contributions(lambda x: x @ np.arange(9), patients, np.ones(9), [[j] for j in range(9)])
    np.testing.assert_allclose(additive, (patients - 1) * np.arange(9), atol=1e-12)


def test_decisions_per_hundred_are_counts():
    truth = Truth.of(np.array([1, 1, 1, 0, 0, 0, 0, 0, 0, 0]))
    risk = np.array([0.9, 0.2, 0.1, 0.5, 0.3, 0.3, 0.1, 0.1, 0.1, 0.1])
    expected = {"treated": 50, "rightly": 20, "needlessly": 30, "missed": 10, "spared": 40, "net_benefit": 12.5}
    assert decisions.per_hundred(truth, risk, 0.2) == pytest.approx(expected)


def test_a_value_of_one_patient_is_no_knot():
    X = pd.DataFrame({"count": [0.0] * 60 + [2] * 30 + [3, 4, 17], "rare": [0.0] * 92 + [37]})
    terms = LogisticRisk().fit(X, np.arange(93) % 2).equation_.terms.terms
    assert [term.knots.tolist() for term in terms] == [[0, 2, 20], [0, 40]]
