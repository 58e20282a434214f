import os
import sys

import numpy as np
import pandas as pd
import pytest

from petil_utils.cli import main
from petil_utils.errors import InputError
from petil_utils.models import MidasImputer

NEEDS_MIDASPY = pytest.mark.skipif("PETIL_MIDASPY" not in os.environ, reason="needs MIDASpy; run make test-conda")


@pytest.fixture(scope="module")
def tables():
    rng = np.random.default_rng(0)
    z = rng.normal(size=(200, 1)) + 0.3 * rng.normal(size=(200, 5))
    truth = pd.DataFrame(
        {
            "side": pd.Categorical(np.where(z[:, 0] > 0, "left", "right")),
            "size": z[:, 1] * 10 + 50,
            "site": pd.Categorical.from_codes(np.digitize(z[:, 2], [-0.5, 0.5]), ["b", "c", "a", "never seen"]),
            "count": np.exp(z[:, 3] / 2 + 1).round(),
            "stage": pd.cut(z[:, 4], [-9, -0.5, 0.5, 9], labels=["T1", "T2", "T3"]),
        },
        index=rng.permutation(200),
    )
    return truth, truth.mask(rng.random(truth.shape) < 0.15)


@pytest.fixture(scope="module", params=["midas", pytest.param("midaspy", marks=NEEDS_MIDASPY)])
def imputer(request, tables):
    return MidasImputer(100, random_state=0, backend=request.param).fit(tables[1][:140])


def test_observed_cells_and_dtypes_are_kept(imputer, tables):
    masked = tables[1]
    pd.testing.assert_frame_equal(imputer.transform(masked).mask(masked.isna()), masked)


def test_every_draw_is_complete_and_admissible(imputer, tables):
    masked, draws = tables[1], imputer.sample(tables[1])
    for table in [imputer.transform(masked), *draws]:
        for name, column in masked.items():
            assert table[name][column.isna()].isin(column[:140].dropna()).all()
    assert len(draws) == 20 and not draws[0].equals(draws[1])


def test_a_row_does_not_depend_on_its_company(imputer, tables):
    masked = tables[1][140:]
    alone = pd.concat([imputer.transform(masked[k : k + 1]) for k in range(len(masked))])
    pd.testing.assert_frame_equal(alone, imputer.transform(masked[::-1])[::-1])


def test_it_recovers_related_columns_in_new_rows(imputer, tables):
    truth, masked = (table[140:] for table in tables)
    filled = imputer.transform(masked)
    assert (filled["size"] - truth["size"])[masked["size"].isna()].abs().mean() < 0.6 * truth["size"].std()
    assert (filled["side"] == truth["side"])[masked["side"].isna()].mean() >= 0.7


def test_categories_are_matched_by_name_and_unknown_ones_refused(imputer, tables):
    masked = tables[1]
    reordered = masked.assign(site=masked["site"].cat.reorder_categories(["never seen", "a", "b", "c"]))
    pd.testing.assert_frame_equal(imputer.transform(reordered), imputer.transform(masked))
    with pytest.raises(ValueError, match="unknown category 'middle'"):
        imputer.transform(masked.assign(side="middle"))


def test_a_column_empty_in_training_is_still_filled(tables):
    masked = tables[1].assign(size=np.nan, site=tables[1]["site"].where(np.zeros(200, bool)))
    assert MidasImputer(2).fit_transform(masked).notna().all(axis=None)


@pytest.mark.parametrize(
    ("python", "cause"), [("", "needs a Python"), ("/nowhere", "needs a Python"), (sys.executable, "No module named")]
)
def test_a_missing_or_wrong_python_for_midaspy_is_named(python, cause, tables, monkeypatch):
    monkeypatch.setenv("PETIL_MIDASPY", python)
    with pytest.raises(InputError, match=f"{cause}.*PETIL_MIDASPY"):
        MidasImputer(backend="midaspy").fit(tables[1])


def test_check_stops_a_study_that_lacks_midaspys_python(monkeypatch, capsys):
    monkeypatch.delenv("PETIL_MIDASPY", raising=False)
    assert main(["check", "demo-til", "--set", "imputer=midaspy"]) == 2
    assert "set PETIL_MIDASPY" in capsys.readouterr().err
