"""The abstract, the flow diagram, the supplement and the manuscript."""

import html
import re

import docx
import numpy as np
import pandas as pd
import pytest
from docx.enum.section import WD_ORIENT
from PIL import Image

from petil_utils.report import abstract, claims, flow_diagram, next_step
from petil_utils.report.exports import typesetting
from petil_utils.report.exports.content import Chapter
from petil_utils.report.exports.manuscript import write_manuscript
from petil_utils.report.exports.supplement import write_supplement
from petil_utils.stats.metrics import Metric
from petil_utils.study import load_study
from tests.chapters import run
from tests.unit.test_sentences import DEATH, SMALL, cohort

SIGNAL = claims.Evidence("death", Metric(0.75, 0.7, 0.8), shuffles=99, p=0.01)
CHANCE = Metric(0.52, 0.45, 0.6)
IDEAL = Metric(1.0, 0.9, 1.1)
GOOD = next_step.Trial("Leeds", "death", SIGNAL.auc, IDEAL, IDEAL, large=True, helps=True)


# The summary


@pytest.mark.parametrize(
    ("evidence", "enough", "trials", "wording"),
    [
        (SIGNAL._replace(p=None), True, [], "run the permutation test"),
        (SIGNAL._replace(p=None, auc=CHANCE), True, [], "more informative predictors"),
        (SIGNAL._replace(p=0.4), False, [], "gather more patients"),
        (SIGNAL._replace(p=0.4), True, [GOOD], "although it did better than chance in Leeds"),
        (SIGNAL, False, [GOOD], "until Riley's criteria are met"),
        (SIGNAL, True, [], "in an external cohort"),
        (SIGNAL, True, [GOOD._replace(large=False, auc=CHANCE)], "a larger external cohort"),
        (SIGNAL, True, [GOOD, GOOD._replace(cohort="York", auc=CHANCE)], "beat chance in York"),
        (SIGNAL, True, [GOOD, GOOD._replace(cohort="York", auc=CHANCE, large=False)], "like those of York"),
        (SIGNAL, True, [GOOD._replace(slope=Metric(0.6, 0.5, 0.7))], "recalibrate"),
        (SIGNAL, True, [GOOD._replace(helps=None)], "agree with clinicians"),
        (SIGNAL, True, [GOOD._replace(helps=False)], "reconsider the decision"),
        (SIGNAL, True, [GOOD._replace(slope=Metric(0.95, 0.93, 0.97))], "improves care"),
    ],
)
def test_the_next_step_is_the_first_hurdle_not_cleared(evidence, enough, trials, wording):
    assert wording in next_step.advice(next_step.Standing(evidence, enough, trials))


def test_good_calibration_is_claimed_only_from_narrow_intervals():
    assert "close to 1" in next_step.reading(GOOD)
    assert "too wide" in next_step.reading(GOOD._replace(slope=Metric(1.0, 0.5, 1.5)))
    assert "too high" in next_step.reading(GOOD._replace(observed_expected=Metric(0.6, 0.5, 0.7)))


@pytest.mark.parametrize(
    ("entries", "wording"),
    [
        ({"outcome": "grew"}, "Performance in other cohorts has not been established"),
        ({"outcome": "grew", "validation": {"Leeds": "other.csv"}, "threshold": 0.3}, "In Leeds, its AUC was"),
        ({"outcome": "grew", "validation": {"Leeds": "few.csv"}}, "Leeds had too few patients"),
        ({"survival": DEATH, "horizons": [50]}, "choose a horizon that these data can estimate"),
    ],
)
def test_every_kind_of_study_has_a_whole_abstract(entries, wording, tmp_path, write_study, monkeypatch):
    monkeypatch.setenv("PETIL_CACHE", str(tmp_path / "cache"))
    cohort(80, 1).to_csv(tmp_path / "other.csv", index=False)
    cohort(14, 2).to_csv(tmp_path / "few.csv", index=False)
    usual = {"predictors": {"age": "numeric"}, "compare": ["logistic"], "protocol": SMALL | {"permutations": 0}}
    report = run(write_study(tmp_path, cohort(), **usual | entries), "16_summary")
    assert re.findall(r"<h3>(\w+)</h3></div><div[^>]*><p>", report.text) == abstract.HEADINGS
    assert wording in html.unescape(report.text) and "flow" in report.figures


def test_the_flow_diagram_shows_the_tables_text_even_where_a_count_is_hidden():
    rows = [
        ("Rows in the data file", "1,200"),
        ("No outcome", "<5"),
        ("Analysed", "hidden"),
        ("Left out of the death analyses only", "-12"),
        ("In the death analyses", "1,185"),
        ("In the north (validation only)", "80"),
    ]
    development, external = flow_diagram.stages(pd.DataFrame(rows))
    assert [stage.left_out for stage in development] == [[], ["No outcome: <5"], [f"{rows[3][0]}: 12"]]
    assert development[1].kept == ["Analysed: hidden"] and external == ["In the north (validation only): 80"]


# Word


def markdown(text, *tags):
    return {"kind": "markdown", "text": text, "tags": list(tags)}


def say(text):
    return {"kind": "say", "text": text}


def paragraph(title, text):
    return {"kind": "paragraph", "title": title, "text": text}


def table(name, rows=(("a", "1"),)):
    header = [f"Column {number}" for number in range(len(rows[0]))]
    return {"kind": "Table", "name": name, "caption": name, "header": header, "rows": rows, "links": None}


def figure(name, folder):
    (folder / "figures").mkdir(exist_ok=True)
    Image.new("RGB", (30, 90)).save(folder / "figures" / f"{name}.png")
    return {"kind": "Figure", "name": name, "caption": name}


def texts(document, style=""):
    return [each.text for each in document.paragraphs if each.text and each.style.name.startswith(style)]


def supplement(folder, *blocks):
    chapters = [Chapter("16_summary", "Summary", [say("First.")]), Chapter("09_survival", "Survival", list(blocks))]
    write_supplement(chapters, folder / "supplement.docx", "A study", simulated=False)
    return docx.Document(folder / "supplement.docx")


def test_only_a_sign_becomes_a_minus():
    assert typesetting.typeset("-0.5 (-1.2e-05 to -.3)") == "−0.5 (−1.2e−05 to −.3)"
    unchanged = "10-fold, 20-50, IL-6, 2024-01-05, grade-3 and a - b"
    assert typesetting.typeset(unchanged) == unchanged


@pytest.mark.parametrize("columns", [2, 6, 9, 14, 20])
def test_every_column_is_wider_than_its_longest_word(columns):
    row = ["Cystoprostatectomy with diversion", *["−0.123 (−0.456 to 0.789)"] * (columns - 1)]
    layout = typesetting.lay_out(["Estimate"] * columns, [row])
    longest = [max(map(typesetting.ems, cell.split())) * layout.font_size for cell in row]
    assert (np.array(layout.widths) - 2 * typesetting.CELL_MARGIN > longest).all()
    assert sum(layout.widths) == pytest.approx(typesetting.LANDSCAPE if layout.landscape else typesetting.PORTRAIT)


def test_teaching_and_empty_headings_are_left_out(tmp_path):
    document = supplement(
        tmp_path,
        markdown("## Empty\n\nA lesson.\n\n### Also empty"),
        {"kind": "code", "text": "x = 1"},
        markdown("## Full\n\nAnother lesson.\n\n```\n# a comment\n```"),
        {"kind": "heading", "text": "Death"},
        say("A result."),
        markdown("For the *journal*.", "supplement"),
        markdown("## Last"),
    )
    assert texts(document)[-5:] == ["1. Survival", "Full", "Death", "A result.", "For the journal."]


def test_the_contents_give_the_number_that_each_chapters_first_page_has(tmp_path):
    document = supplement(tmp_path, table("09_one"))
    assert texts(document)[2:4] == ["Summary\ti", "1. Survival (Table S1)\t1-1"]
    last = document.sections[-1]
    assert last.footer.paragraphs[0].text == "1-" and last.footer._element.xpath("//w:fldSimple/@w:instr") == ["PAGE"]
    assert last._sectPr.xpath("w:pgNumType/@w:start") == ["1"]


def test_a_wide_table_takes_its_heading_to_a_turned_page_and_the_numbers_run_on(tmp_path):
    wide = table("09_wide", [["-0.123 (-0.456 to 0.789)"] * 9] * 3)
    document = supplement(tmp_path, say("Before."), markdown("## Wide"), wide, say("After."))
    before, turned, after = list(document.sections)[-3:]
    assert [each.orientation == WD_ORIENT.LANDSCAPE for each in (before, turned, after)] == [False, True, False]
    assert next(turned.iter_inner_content()).text == "Wide" and not turned._sectPr.xpath("w:pgNumType/@w:start")
    element = document.tables[0]._tbl
    assert len(element.xpath(".//w:cantSplit")) == 4 and len(element.xpath(".//w:tblHeader")) == 1
    assert document.tables[0].cell(1, 0).text == "−0.123 (−0.456\N{NO-BREAK SPACE}to\N{NO-BREAK SPACE}0.789)"


@pytest.fixture
def manuscript(tmp_path, write_study):
    summary = [
        {"kind": "heading", "text": "Aim"},
        say("To predict."),
        figure("16_flow", tmp_path),
        paragraph("Sample size", "For Score [1], by Riley [2]."),
        paragraph("Computation", "Not in the draft [1]."),
        table("16_references", [("1", "Uncited."), ("2", "Riley.")]),
    ]
    final = [table("15_equation_own"), table("15_equation_lasso"), figure("15_nomogram_own", tmp_path)]
    report = [
        Chapter("16_summary", "Summary", summary),
        Chapter("01_eda", "The cohort", [table("01_flow"), table("01_table_one")]),
        Chapter("12_regression", "Regression", [table("12_ratios_outcome_own")]),
        Chapter("15_final_model", "The final model", final),
    ]

    def write(final, chapters=report, **entries):
        study = load_study(str(write_study(tmp_path, outcome="grew", predictors={"age": "numeric"}, **entries)))
        write_manuscript(chapters, tmp_path / "manuscript.docx", study, {"outcome": final}, ["Score [1]"])
        return docx.Document(tmp_path / "manuscript.docx")

    return write


@pytest.mark.parametrize(
    ("final", "of_the_model"),
    [
        ("own", {"Table 2. 12_ratios_outcome_own", "Figure 2. 15_nomogram_own"}),
        ("lasso", {"Table 2. 15_equation_lasso"}),
        ("forest", set()),
    ],
)
def test_the_manuscript_numbers_and_cites_the_final_models_exhibits(manuscript, final, of_the_model):
    document = manuscript(final)
    captions = texts(document, "Caption")
    assert set(captions) == {"Table 1. 01_table_one", "Figure 1. 16_flow"} | of_the_model
    for caption in captions:
        assert f"in {caption.partition('.')[0]}." in " ".join(texts(document, "Normal"))


def test_the_manuscript_lists_only_what_it_cites(manuscript):
    written = texts(manuscript("own"))
    assert "For Score [1], by Riley [1]." in written and "1. Riley." in written
    assert "Uncited" not in " ".join(written)


def test_the_authors_text_fills_its_place_and_stays_text(manuscript):
    assert "reporting.setting" in " ".join(texts(manuscript("own")))
    document = manuscript("own", simulated=True, reporting={"setting": "<b>*One*</b> centre [2]", "title": "Ours"})
    written = texts(document)
    assert written[0] == "Ours" and "<b>*One*</b> centre [2]" in written
    assert "reporting.setting" not in " ".join(written)
    assert "Simulated" in document.sections[-1].header.paragraphs[0].text


def test_what_a_users_notebooks_lack_is_skipped(manuscript):
    document = manuscript("own", chapters=[Chapter("16_summary", "Summary", [])])
    assert not document.tables and not re.search(r"Table \d|Figure \d|References", " ".join(texts(document)))
