"""The estimators that chapters 2 to 6 construct in view are the recipe's, and learn from the recipe's rows."""

import nbformat
import numpy as np
import pandas as pd
import pytest

from petil_utils.analysis import Analysis
from petil_utils.cohort.data import Cohort
from petil_utils.report import show
from petil_utils.report.petil import scoring
from petil_utils.report.summaries import table_one
from petil_utils.study import HOME
from petil_utils.work import digest

STEPS = {
    "impute": "02_imputation",
    "collinearity": "03_collinearity",
    "select": "05_forward_selection",
    "scale": "06_svm_mcc",
    "svm": "06_svm_mcc",
}
SMALL = {"epochs": 2, "draws": 3, "trees": 5, "selection_folds": 2}
NO_DEFAULTS = {
    "collinearity": 0.4,
    "min_gain": 0.03,
    "scaler": "maxabs",
    "search_folds": 3,
    "choice": "gap",
    "svm_rows": 50,
    "selection_seed": 0,
    "search_seed": 0,
}
CASES = {  # the protocol, and how many patients have a second row
    "standard": (SMALL, 0),
    "no defaults": (SMALL | NO_DEFAULTS, 0),
    "published": (SMALL | {"preset": "published"}, 0),
    "published, repeated patients": (SMALL | {"preset": "published"}, 10),
}


class AboutToFit(Exception):
    """Stops a notebook. Its arguments are the analysis, the estimator and the rows."""


def run_until_it_fits(notebook, step, study, monkeypatch):
    real_fit = Analysis.fit

    def fit(analysis, estimator, sample):
        if type(estimator) is type(analysis.recipe[step]):
            raise AboutToFit(analysis, estimator, sample)
        return real_fit(analysis, estimator, sample)

    names = {"study": str(study), "settings": []}
    with monkeypatch.context() as patch, pytest.raises(AboutToFit) as stopped:
        patch.setattr(Analysis, "fit", fit)
        patch.setattr(show, "figure", lambda *_: None)
        for cell in nbformat.read(HOME / f"notebooks/{notebook}.ipynb", 4).cells:
            if cell.cell_type == "code" and "parameters" not in cell.metadata.get("tags", []):
                exec(cell.source, names)
    return stopped.value.args


@pytest.mark.parametrize("case", CASES)
@pytest.mark.parametrize("step", STEPS)
def test_a_step_in_view_is_the_step_in_the_recipe(step, case, patients, tmp_path, write_study, monkeypatch):
    protocol, repeated = CASES[case]
    study = write_study(
        tmp_path,
        pd.concat([patients, patients[:repeated]]),
        id="patient",
        repeated_ids=repeated > 0,
        outcome="til",
        predictors={"age": "numeric", "bmi": "numeric", "cT": "ordinal"},
        protocol=protocol,
        seed=7,
    )
    analysis, estimator, sample = run_until_it_fits(STEPS[step], step, study, monkeypatch)
    _, expected_sample = analysis.fitted(before=step)
    assert digest(estimator) == digest(analysis.recipe[step])
    assert digest(sample) == digest(expected_sample)


def test_table_one_keeps_its_columns_in_order_when_a_group_lacks_a_variable(load, patients):
    data = load(patients)
    values = data.cohort.values.drop(columns="weight")
    rows = table_one(data, {"Partial": values.drop(columns="age"), "Whole": values})
    assert list(rows) == ["Variable", "Level or summary", "Partial (n=60)", "Whole (n=60)"]
    age = rows[rows["Variable"] == data.label("age", unit=True)].iloc[0]
    assert pd.isna(age["Partial (n=60)"])
    assert "±" in age["Whole (n=60)"]
    assert data.label("weight", unit=True) not in set(rows["Variable"])


@pytest.mark.parametrize("columns", [{}, {"outcome": np.nan}], ids=["absent", "empty"])
def test_a_cohort_with_no_outcomes_is_blinded(columns):
    rows = pd.DataFrame(index=range(3))
    cohort = Cohort(values=rows, outcomes=rows.assign(**columns), private=rows)
    assert scoring.has_outcome(cohort).tolist() == [False, False, False]
