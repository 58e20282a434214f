"""The report's pages: numbering, links, and figures that fit."""

import re

import numpy as np

from petil_utils.report import show
from petil_utils.report.exports.content import Chapter
from petil_utils.report.exports.pages import write_pages
from petil_utils.study import HOME


def table(name):
    return {"kind": "Table", "name": name, "id": name, "caption": "C", "header": ["A"], "rows": [["1"]], "links": None}


def test_what_is_there_is_numbered_in_order_and_links_lead_only_to_it(tmp_path):
    prose = {"kind": "markdown", "text": "See [the curves](09_survival.ipynb) and [the SVM](06_svm_mcc.ipynb)."}
    chapters = [
        Chapter("16_summary", "Summary", [table("16_a")]),
        Chapter("01_eda", "The cohort", [prose]),
        Chapter("09_survival", "Survival", [table("09_a"), table("09_b")]),
    ]
    write_pages(chapters, tmp_path, "Title", simulated=False, in_batch=True)
    pages = {path.stem: path.read_text() for path in tmp_path.iterdir()}
    assert re.findall(r"<b>Table (\S+)\.</b>", pages["index"] + pages["09_survival"]) == ["1", "2.1", "2.2"]
    assert "<h1>2. Survival</h1>" in pages["09_survival"] and 'href="../index.html"' in pages["09_survival"]
    assert 'See <a href="09_survival.html">the curves</a> and the SVM.' in pages["01_eda"]
    assert '<a href="#09_survival">the curves</a>' in pages["supplement"]


def test_no_notebook_cites_a_chapter_by_a_number_that_a_report_would_change():
    for path in (HOME / "notebooks").glob("*.ipynb"):
        assert not re.findall(r"(?i)chapters? \d+", path.read_text(encoding="utf-8")), path.name


def test_a_long_label_is_not_cut_off(monkeypatch):
    monkeypatch.setattr(show, "publish_display_data", lambda *_: None)
    monkeypatch.setattr(show, "_page", show._Page())
    fig, (_, ax) = show.panels(2, height=2, layout="constrained")
    ax.set(
        xlabel="Mean years from the first operation to the last follow-up visit",
        ylabel="The share of patients still free of it",
    )
    show.figure("long", fig, "")
    for label in (ax.xaxis.label, ax.yaxis.label):
        corners = label.get_window_extent().get_points()
        assert np.all((corners >= 0) & (corners <= fig.bbox.size))
