"""What a reader does in JupyterLab: change a setting, open a study, make a mistake, ask for help, edit a step."""

import re
from pathlib import Path
from types import SimpleNamespace

import nbformat
import numpy as np
import pandas as pd
import pytest
from IPython.core.interactiveshell import InteractiveShell
from traitlets.config import Config

from petil_utils.analysis import Analysis, open_study
from petil_utils.carried import open_models
from petil_utils.errors import InputError
from petil_utils.models import CollinearityFilter
from petil_utils.parsing import as_settings
from petil_utils.report import show
from petil_utils.report.chapters import BUNDLED, declaration
from petil_utils.report.petil import collinearity, edits
from petil_utils.study import load_study
from petil_utils.validation.recipes import svm_step
from petil_utils.work import digest

PREDICTORS = {"age": "numeric", "bmi": "numeric", "cT": "ordinal", "weight": "numeric"}


@pytest.fixture
def study(tmp_path, patients, write_study):
    return write_study(tmp_path, patients, id="patient", outcome="til", predictors=PREDICTORS)


@pytest.mark.parametrize(
    "settings",
    [
        {"seed": 7, "folds": 10},
        {"seed": np.int64(7), "protocol.folds": 10},
        {"seed": 7, "protocol": {"folds": 10}},
        ["seed=7", "protocol.folds=10"],
        ("seed = 7", " folds = 10 "),
        "seed = 7, folds = 10",
        "seed=7\nfolds=10",
        '{"seed": 7, "folds": 10}',
    ],
    ids=str,
)
def test_every_way_of_writing_settings_means_the_same(settings):
    opened = open_models("demo-til", settings)
    assert (opened.study.seed, opened.protocol.folds, opened.protocol.preset) == (7, 10, "quick")


def test_settings_take_lists_booleans_and_none():
    settings = {"horizons": np.array([1, 2.5]), "missing_indicators": False, "validation": None, "subgroups": []}
    study = load_study("demo-til", settings)
    assert study.horizons == [1, 2.5]
    assert study.protocol.missing_indicators is False
    assert not study.validation and not study.subgroups
    assert as_settings(None) == as_settings({}) == as_settings("") == []


@pytest.mark.parametrize("text", ["null", "[draft] one", '"T1" = a, seed=3', "{a: b}", " padded "])
def test_text_in_a_dict_stays_text(text):
    assert load_study("demo-til", {"title": text}).title == text


def test_a_comma_in_one_string_is_kept_unless_another_setting_follows():
    assert as_settings("horizons=[1, 5], title=Adults, n = 60") == ["horizons=[1, 5]", "title=Adults, n = 60"]


@pytest.mark.parametrize("name", ["tumour.size", "size >= 2", "größe (mm)"])
def test_a_nested_key_is_a_name_whatever_it_holds(name):
    study = load_study("demo-til", {"predictors": {name: {"type": "numeric"}}})
    assert {"age", name} <= set(study.predictors)


@pytest.mark.parametrize("settings", [7, ["seed"], [7], "seed 7", ["=7"], {"sede": 7}, {"folds": 1}], ids=str)
def test_a_mistaken_setting_is_an_input_error(settings):
    with pytest.raises(InputError):
        load_study("demo-til", settings)


def test_a_study_is_found_from_home_from_the_project_and_from_where_jupyterlab_started(study, tmp_path, monkeypatch):
    notebooks = tmp_path / "notebooks"
    notebooks.mkdir()
    monkeypatch.chdir(notebooks)
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("USERPROFILE", str(tmp_path))
    monkeypatch.setenv("PWD", str(tmp_path))
    for given in [study, "~/study.yml", Path("~/study.yml"), "../study.yml", "study.yml"]:
        assert open_study(given).study.path == study.resolve()

    monkeypatch.delenv("PWD")
    (notebooks / "01_eda.ipynb").touch()
    assert open_study("study.yml").study.path == study.resolve()
    with pytest.raises(InputError):  # the command takes a path as the shell does
        load_study("study.yml")


@pytest.mark.parametrize("name", ["absent.yml", "absent.petil"])
def test_a_missing_file_says_where_it_was_looked_for(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PWD", str(tmp_path / "started"))
    with pytest.raises(InputError) as error:
        open_models(name)
    assert str(tmp_path / name) in str(error.value)
    assert str(tmp_path / "started" / name) in str(error.value)


def test_a_survival_study_has_a_cohort_and_says_why_it_has_no_pipeline():
    analysis = open_study("demo-cystectomy")
    assert len(analysis.cohort) == len(analysis.sample.y) > 0
    assert "horizons in years" in repr(analysis)
    with pytest.raises(InputError, match="binary"):
        analysis.fitted()


def test_a_misspelt_step_does_not_fit_them_all(study):
    with pytest.raises(InputError, match="The steps are"):
        open_study(study).fitted(before="selection")


def test_a_mistake_is_one_message_and_still_fails_the_cell(tmp_path):
    shown = []
    config = Config({"HistoryManager": {"enabled": False}})
    shell = InteractiveShell(config=config, ipython_dir=str(tmp_path))
    shell._showtraceback = lambda kind, error, lines: shown.extend(lines)
    result = shell.run_cell("from petil_utils.study import load_study\nload_study('demo-til', {'sed': 7})")
    assert isinstance(result.error_in_exec, InputError)
    assert shown == ["demo-til.yml: sed: unknown key; did you mean `seed`?"]


def test_an_analysis_displays_what_it_holds_and_nothing_private(study, patients, tmp_path):
    analysis = open_study(study, {"title": "<script>alert(1)</script>"})
    markup = analysis._repr_html_()
    assert "<script>" not in markup
    for text in (repr(analysis), markup):
        assert "age, bmi, cT, weight" in text and "60" in text
        assert tmp_path.name not in text
        assert not any(patient in text for patient in patients["patient"])


def test_the_help_names_only_methods_that_exist():
    methods = Analysis.__doc__.partition("Methods\n")[2].partition("Examples\n")[0]
    names = re.findall(r"(\w+)\(", methods)
    assert names
    assert set(names) <= set(dir(open_study("demo-til")))


def test_the_map_gives_every_notebook_with_its_question():
    text = (BUNDLED / "README.md").read_text(encoding="utf-8")
    for path in BUNDLED.glob("[0-9][0-9]_*.ipynb"):
        assert f"[{path.stem}]({path.name}) | {declaration(path).question} |" in text


@pytest.fixture
def run(monkeypatch):
    """Run a notebook with one piece of its code replaced. Gives its variables, words and results."""

    def run(notebook, study, old="", new="", settings=None):
        shown = []
        results = {}
        monkeypatch.setattr(show, "publish_display_data", lambda data, _: shown.append(data.get("text/html", "")))
        monkeypatch.setattr(show, "figure", lambda name, fig, caption: shown.append(caption))
        monkeypatch.setattr(show, "record", lambda **entries: shown.append(repr(entries)) or results.update(entries))
        cells = nbformat.read(BUNDLED / f"{notebook}.ipynb", 4).cells
        _parameters, *sources = [cell.source for cell in cells if cell.cell_type == "code"]
        code = "\n".join(sources)
        assert not old or code.count(old) == 1
        names = {"study": study, "settings": settings}
        exec(code.replace(old, new), names)
        reminders = [text for text in shown if "Your edit" in text]
        rest = [text for text in shown if text not in reminders]
        return SimpleNamespace(names=names, shown=rest, results=results, reminders=reminders)

    return run


EDITS = [  # a notebook, the code in view, and the setting that it stands for
    ("02_imputation", "protocol.epochs", "epochs", 40),
    ("02_imputation", "protocol.draws", "draws", 2),
    ("03_collinearity", "analysis.protocol.collinearity", "collinearity", 0.05),
    ("05_forward_selection", "protocol.trees", "trees", 7),
    ("05_forward_selection", "protocol.selection_folds", "selection_folds", 4),
    ("05_forward_selection", "protocol.min_gain", "min_gain", 0),
    ("05_forward_selection", "protocol.selection_seed", "selection_seed", 1),
    ("06_svm_mcc", "protocol.scaler", "scaler", "maxabs"),
    ("06_svm_mcc", "protocol.choice", "choice", "gap"),
    ("06_svm_mcc", "protocol.search_folds", "search_folds", 3),
    ("06_svm_mcc", "protocol.search_seed", "search_seed", 1),
]


@pytest.mark.parametrize(("notebook", "code", "key", "value"), EDITS, ids=[edit[2] for edit in EDITS])
def test_an_edit_in_view_does_what_its_setting_does(notebook, code, key, value, study, run):
    edited = run(notebook, study, code, repr(value))
    as_set = run(notebook, study, settings={key: value})
    unedited = run(notebook, study)
    if notebook == "06_svm_mcc":  # its last table describes the study's own pipeline
        for each in (edited, as_set, unedited):
            each.shown.pop()
    assert edited.shown == as_set.shown != unedited.shown
    assert key in edited.reminders[0]
    assert not as_set.reminders and not unedited.reminders


def test_the_threshold_in_view_makes_the_calls(study, run):
    unedited = run("07_validation", study).names
    X = unedited["predictors"]["Test set"]
    assert unedited["called"]["Test set"].tolist() == unedited["pipeline"].predict(X).tolist()
    edited = run("07_validation", study, 'pipeline["svm"].threshold_', "0")
    assert edited.results["test"]["called_positive"] == len(X)


@pytest.mark.parametrize("grid", ["log", "published"])
def test_a_search_with_other_folds_is_the_recipes(grid, study):
    protocol = open_study(study, {"grid": grid}).protocol
    expected = svm_step(protocol.model_copy(update={"search_folds": 3}), 7)
    assert digest(edits.with_search_folds(svm_step(protocol, 7), 3)) == digest(expected)


@pytest.mark.parametrize("seed", range(8))
def test_every_row_of_the_table_of_pairs_follows_from_its_reason(seed):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.normal(size=(80, 1)) + rng.normal(0, 0.8, (80, 6)), columns=list("abcdef"))
    fitted = CollinearityFilter().fit(X, rng.random(80) < 0.5)
    information = fitted.mutual_information_.mean()
    rows = collinearity.pairs_table(fitted, str)
    assert len(rows) == len(fitted.pairs_)
    gone = []
    for first, second, _, dropped, why in rows.itertuples(index=False):
        members = {first[0], second[0]}
        assert (dropped == "Nothing more") == bool(members & set(gone))
        if dropped != "Nothing more":
            (partner,) = members - {dropped}
            assert ("less information" in why) == (information[dropped] < information[partner])
            gone.append(dropped)
    assert gone == fitted.dropped_
