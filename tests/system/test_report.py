"""One run of all sixteen notebooks, on a simulated study whose every label is hostile and every id planted."""

import json
import re
import shutil
import subprocess
import sys
import zipfile

import docx
import nbformat
import numpy as np
import openpyxl
import pandas as pd
import pytest
from PIL import Image

from petil_utils.cli import main
from petil_utils.cohort.simulate import simulate_cystectomy
from petil_utils.models.saved import load_model
from petil_utils.report.predict import predict
from petil_utils.runner.batch import headlines
from petil_utils.study import HOME
from petil_utils.travel import models_used

HOSTILE = ["<script>alert(1)</script>", r"$x$ $\bad$", "{a}", "=1+1"]


@pytest.fixture(scope="module")
def out(tmp_path_factory, write_study):
    folder = tmp_path_factory.mktemp("secret {folder}")
    table = simulate_cystectomy(150, 22, 1).assign(
        patient=[f"ZQX{k:05}" for k in range(150)], kind=(HOSTILE * 38)[:150]
    )
    table["bad"] = np.where(table["true_death_3"] > np.random.default_rng(0).random(150), HOSTILE[0], HOSTILE[3])
    others = simulate_cystectomy(40, 22, 2).assign(patient=[f"ZQX9{k:04}" for k in range(40)])
    others = others.assign(kind=table["kind"][:40], bad=table["bad"][:40])
    others.to_csv(folder / "other.csv", index=False)
    others.drop(columns=["bad", "dead", "recurred"]).to_csv(folder / "blind.csv", index=False)
    study = write_study(
        folder,
        table,
        title=" ".join(HOSTILE) + "\ufffe",
        simulated=True,
        reporting={"funding": " ".join(HOSTILE), "setting": "*One* centre"},
        id="patient",
        outcome={"column": "bad", "positive": HOSTILE[0]},
        survival={"time": "os_days", "event": "dead", "unit": "days"},
        recurrence={"time": "rfs_days", "event": "recurred", "unit": "days", "label": HOSTILE[1]},
        horizons=[3, 90],
        validation={HOSTILE[2]: "other.csv", "Blinded": "blind.csv"},
        predictors={
            "age": {"type": "numeric", "label": HOSTILE[0]},
            "bmi": {"type": "numeric", "label": HOSTILE[1]},
            "positive_nodes": {"type": "numeric", "label": HOSTILE[3]},
            "kind": {"type": "nominal", "label": HOSTILE[2]},
        },
        subgroups=["kind"],
    )
    assert main(["run", str(study), "--out", str(folder / "out"), "--jobs", "1"]) == 0
    return folder / "out"


def test_results_hold_the_documented_keys(out):
    results = json.loads((out / "results.json").read_text())
    metric = {"estimate", "low", "high"}
    assert results["cohort"]["n"] == 150 and isinstance(results["collinearity"]["dropped"], list)
    assert results["selection"]["features"] and set(results["svm"]) >= {"C", "gamma", "threshold", "mcc"}
    for name, n in (("test", 45), ("validation", 40)):
        assert set(results[name]["auc"]) == metric and sum(results[name][k] for k in ("tp", "fn", "tn", "fp")) == n
    assert results["external"]["Blinded"]["auc"] is None
    resampling, death = results["resampling"], results["horizons"]["death"]
    assert resampling["recommended"]["name"] in resampling["models"] and 0 < resampling["permutation_p"] <= 1
    assert set(resampling["models"]["logistic"]["brier"]) == set(death["3"]["models"]["cox"]["mean_risk"]) == metric
    assert 0 < death["3"]["observed_risk"] < 1 and death["90"]["models"]["meta"]["auc"] is None


def test_the_summary_the_batch_page_and_the_saved_default_are_about_one_model(out):
    results = json.loads((out / "results.json").read_text())
    defaults = models_used(load_model(out.with_suffix(".private") / "model.petil"))
    assert defaults == {outcome: final["name"] for outcome, final in results["final"].items()}
    death = results["horizons"]["death"]["3"]
    assert defaults["death"] == death["recommended"]["name"] == results["horizon_model"]
    (shown,) = (row["Held-out AUC"] for row in headlines(results) if row["Outcome"] == "Death by 3 years")
    assert shown == "{estimate:.3f} ({low:.3f} to {high:.3f})".format(**death["recommended"]["auc"])
    assert shown.replace("(", "(95% CI ") in (out / "index.html").read_text()
    assert set(death["external"][HOSTILE[2]]["cox"]) >= {"scaled_brier", "observed_expected", "harrell_c", "uno_c"}


@pytest.mark.parametrize("name", ["cox", "lasso", "forest", "meta"])
def test_every_saved_candidate_gives_the_risks_that_were_validated(name, out):
    private = out.with_suffix(".private")
    risks = predict(load_model(private / "model.petil"), out.parent / "other.csv", name, outcome="recurrence")
    validated = pd.read_csv(private / "external_1.csv")[f"risk_recurrence_3y_{name}"]
    np.testing.assert_allclose(risks["risk_recurrence_3y"], validated, atol=1e-6)


def test_predict_says_which_model_served_which_outcome(out, tmp_path, capsys):
    model = out.with_suffix(".private") / "model.petil"
    command = ["predict", model, out.parent / "other.csv", "--model", "logistic", "--out", tmp_path / "r.csv"]
    assert main(list(map(str, command))) == 0
    assert "by 'logistic' for outcome, 'logistic' for death, 'logistic' for recurrence;" in capsys.readouterr().out


def test_nothing_shareable_holds_an_id_or_a_path(out):
    for path in filter(lambda p: p.suffix not in ("", ".png"), out.rglob("*")):
        parts = [path.read_bytes()]
        if zipfile.is_zipfile(path):
            with zipfile.ZipFile(path) as archive:
                parts = [archive.read(name) for name in archive.namelist()]
        assert not any(re.search(rb"ZQX\d{5}|secret \{?folder|" + re.escape(bytes(HOME)), part) for part in parts), path
    assert "ZQX00007" in (out.with_suffix(".private") / "held_out.csv").read_text()


def test_text_stays_text_in_pages_word_and_spreadsheets(out):
    for page in out.glob("*.html"):
        assert page.read_text().count("<script") == 2 * (page.name == "calculator.html")
    word = {cell.text for row in docx.Document(out / "supplement.docx").tables[4].rows for cell in row.cells}
    cells = [cell for sheet in openpyxl.load_workbook(out / "tables.xlsx") for row in sheet for cell in row]
    assert set(HOSTILE) <= {cell.value for cell in cells} and all(cell.data_type != "f" for cell in cells)
    assert word and "'=1+1" in (out / "tables/01_table_one.csv").read_text(encoding="utf-8")
    assert HOSTILE[0] in "".join(p.text for p in docx.Document(out / "supplement.docx").paragraphs)


def test_the_manuscript_has_the_reports_abstract_and_cites_what_it_shows(out):
    document = docx.Document(out / "manuscript.docx")
    captions = [p.text for p in document.paragraphs if p.style.name == "Caption"]
    text = "\n".join(p.text for p in document.paragraphs if p.style.name != "Caption")
    assert len(captions) == len(document.tables) + len(document.inline_shapes)
    assert "The flow of patients is shown in Figure 1. The patients are described in Table 1." in text
    assert " ".join(HOSTILE) in text and "*One* centre" in text and "Simulated data" in text
    death = json.loads((out / "results.json").read_text())["horizons"]["death"]["3"]
    abstract = text[text.index("\nAbstract\n") : text.index("\nIntroduction\n")]
    assert "{estimate:.3f} (95% CI {low:.3f} to {high:.3f})".format(**death["recommended"]["auc"]) in abstract


def test_every_exhibit_is_in_every_format_and_numbered_alike(out):
    page, document = (out / "supplement.html").read_text(), docx.Document(out / "supplement.docx")
    figures, tables = (re.findall(rf"<b>{kind} S(\d+)\.", page) for kind in ("Figure", "Table"))
    assert figures == [str(k + 1) for k in range(len(document.inline_shapes))]
    assert len(figures) == len(list(out.glob("figures/*.pdf"))) == len(list(out.glob("figures/*.png")))
    assert len(tables) == len(document.tables) == len(list(out.glob("tables/*.csv")))
    assert round(Image.open(out / "figures/13_auc.png").info["dpi"][0]) == 300


def test_ids_are_unique_and_every_link_finds_its_own(out):
    ids = {page.name: re.findall(r' id="([^"]*)"', page.read_text()) for page in out.glob("*.html")}
    for name, own in ids.items():
        assert len(own) == len(set(own)), name
        for page, anchor in re.findall(r'href="([^"#]*)#([^"]*)"', (out / name).read_text()):
            assert anchor in ids[page or name]
    checklist = pd.read_csv(out / "tables/16_tripod.csv", index_col="Item", keep_default_na=False)
    assert "Not in this report" not in set(checklist["Status"])
    assert re.fullmatch(r"Table S\d+; Table S\d+", checklist.loc["20a", "Where"])
    assert "<b>Setting.</b> *One* centre" in (out / "index.html").read_text()


def test_a_number_is_the_same_wherever_it_appears(out):
    auc = json.loads((out / "results.json").read_text())["test"]["auc"]
    text = "{estimate:.3f} ({low:.3f} to {high:.3f})".format(**auc)
    assert text in (out / "tables/07_performance.csv").read_text(encoding="utf-8")
    assert text in {
        cell.value for sheet in openpyxl.load_workbook(out / "tables.xlsx") for row in sheet for cell in row
    }
    word = zipfile.ZipFile(out / "supplement.docx").read("word/document.xml").decode()
    assert text in word.replace("\N{NO-BREAK SPACE}", " ")
    assert text.replace("(", "(95% CI ") in (out / "index.html").read_text()


def test_the_printed_equation_gives_the_saved_models_risks(out, tmp_path):
    table = pd.read_csv(out.parent / "cohort.csv").dropna(subset="bmi")
    table.to_csv(tmp_path / "new.csv", index=False)
    model = out.with_suffix(".private") / "model.petil"
    assert (
        main(
            ["predict", str(model), str(tmp_path / "new.csv"), "--model", "logistic", "--out", str(tmp_path / "r.csv")]
        )
        == 0
    )
    columns, x = dict(zip([HOSTILE[0], HOSTILE[1], HOSTILE[3]], ["age", "bmi", "positive_nodes"])), 0
    for term, coefficient in json.loads((out / "results.json").read_text())["resampling"]["equation"].items():
        if held := re.fullmatch(r"(.*), held between (.*) and (.*)", term):
            x += coefficient * table[columns[held[1]]].clip(float(held[2]), float(held[3]))
        elif ": 1 if " in term:
            x += coefficient * (table["kind"] == term.partition(": 1 if ")[2])
        else:
            x += coefficient * (1 if term == "Intercept" else table[columns[term]])
    np.testing.assert_allclose(pd.read_csv(tmp_path / "r.csv")["risk"], 1 / (1 + np.exp(-x)), atol=1e-5)


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs chromium on the PATH")
def test_pages_in_a_browser(out):
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        requests = []
        page.on("request", lambda request: requests.append(request.url))
        for path in out.glob("*.html"):
            page.goto(path.as_uri())
            for width in (375, 1280):
                page.set_viewport_size({"width": width, "height": 800})
                assert page.evaluate("document.documentElement.scrollWidth") <= width, path.name
                clipped = (
                    "[...document.querySelectorAll('.scroll')].filter(each => each.scrollWidth > each.clientWidth + 1)"
                )
                assert not page.evaluate(f"{clipped}.map(each => each.parentNode.id)"), (path.name, width)
            assert page.locator(".simulated").is_visible() and not page.locator("details[open]").count()
            assert page.evaluate("[...document.images].every(image => image.alt && image.naturalWidth)")
            for link in page.evaluate("[...document.links].map(a => a.getAttribute('href'))"):
                assert (out / (link.partition("#")[0] or path.name)).is_file(), link
            page.keyboard.press("Control+A")
            assert "import open_study" not in page.evaluate("getSelection().toString()")
        assert all(url.startswith(("file:", "data:")) for url in requests)
        page.emulate_media(media="print")
        page.set_viewport_size({"width": 670, "height": 900})
        page.goto((out / "supplement.html").as_uri())
        assert page.evaluate("document.documentElement.scrollWidth") <= 670 and not page.locator("nav").is_visible()
        assert page.pdf().startswith(b"%PDF")


def snapshot(out):
    return {path: path.read_bytes() for path in [*out.rglob("*.*"), out.with_suffix(".private") / "model.petil"]}


def test_an_unchanged_rerun_executes_nothing_and_gives_the_same_report(out, capsys):
    before = (out / "supplement.html").read_bytes()
    assert main(["run", str(out.parent / "study.yml"), "--out", str(out)]) == 0
    assert capsys.readouterr().err.count(": unchanged") == 16 and (out / "supplement.html").read_bytes() == before


def test_a_new_title_and_label_refit_nothing(out, tmp_path):
    shutil.copytree(out.with_suffix(".private") / "cache", tmp_path / "again.private/cache")
    before = set(tmp_path.rglob("*.pkl"))
    changes = ["--set", "title=Another title", "--set", "predictors.age.label=Years lived"]
    assert main(["run", str(out.parent / "study.yml"), "--out", str(tmp_path / "again"), "--jobs", "2", *changes]) == 0
    assert len(before) > 100 and set(tmp_path.rglob("*.pkl")) == before
    page = (tmp_path / "again/01_eda.html").read_text(encoding="utf-8")
    assert "Another title" in page and "Years lived" in page


@pytest.mark.parametrize(
    "ending", ["raise ValueError('ZQX00001')", "import os; os.kill(int(os.environ['JPY_PARENT_PID']), 9)"]
)
def test_a_failed_or_killed_run_leaves_the_last_one_whole(ending, out, tmp_path):
    before, cells = snapshot(out), [nbformat.v4.new_code_cell(ending)]
    nbformat.write(
        nbformat.v4.new_notebook(cells=cells, metadata={"language_info": {"name": "python"}}), tmp_path / "01_eda.ipynb"
    )
    command = ["run", out.parent / "study.yml", "--out", out, "--notebooks", tmp_path, "--jobs", "1"]
    run = subprocess.run([sys.executable, "-m", "petil_utils", *command], capture_output=True, text=True, timeout=200)
    assert run.returncode in (1, -9) and snapshot(out) == before and "ZQX" not in run.stderr


def test_a_report_that_holds_an_id_is_not_published(out, tmp_path, capsys):
    before, cells = snapshot(out), [nbformat.v4.new_code_cell("print('ZQX00042')")]
    notebook = nbformat.v4.new_notebook(cells=cells, metadata={"language_info": {"name": "python"}})
    for path in (out / "notebooks").iterdir():
        nbformat.write(notebook, tmp_path / path.name)
    assert main(["run", str(out.parent / "study.yml"), "--out", str(out), "--notebooks", str(tmp_path)]) == 2
    assert "a patient's id is in" in capsys.readouterr().err and snapshot(out) == before
