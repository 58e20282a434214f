"""A saved model in another hospital's table: reading it, scoring it, and updating it."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

from petil_utils.analysis import open_study
from petil_utils.carried import open_models
from petil_utils.cli import main
from petil_utils.errors import InputError
from petil_utils.models.saved import load_model, save_model
from petil_utils.report.final.saving import saved_model, shareable_model
from petil_utils.report.predict import predict
from petil_utils.report.updating import updated_model, updatings
from petil_utils.stats.metrics import auc
from tests import chapters
from tests.conftest import TINY

FIXTURES = Path(__file__).parents[1] / "fixtures"


def cohort(seed, shift=0.0, weights=(1.0, 0.7), patients=900):
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(rng.normal(size=(patients, 2)), columns=["a", "b"])
    score = table @ np.array(weights) + shift
    event = rng.exponential(4 * np.exp(-score))
    lost = rng.uniform(1, 9, patients)
    return table.assign(
        y=1 * (rng.random(patients) < expit(score)),
        years=np.minimum(event, lost),
        died=1 * (event < lost),
        centre=rng.choice([f"North {seed}", f"South {seed}"], patients),
    )


@pytest.fixture(scope="module", autouse=True)
def cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PETIL_CACHE", str(tmp_path_factory.mktemp("cache")))
        patch.setenv("PETIL_RUN", '{"jobs": 1}')
        yield


def handed_on(study, folder, settings=()):
    analysis = open_study(str(study), settings)
    save_model(shareable_model(analysis, saved_model(analysis)), folder / "model.petil", private=False)
    return folder / "model.petil"


@pytest.fixture(scope="module")
def model(tmp_path_factory, write_study):
    folder = tmp_path_factory.mktemp("development")
    study = write_study(
        folder,
        cohort(0, patients=2_000),
        predictors={"a": "numeric", "b": "numeric"},
        describe={"centre": "nominal"},
        subgroups=["centre"],
        outcome="y",
        survival={"time": "years", "event": "died", "unit": "years"},
        horizons=[1, 3],
        models={"own": {"terms": ["a", "b"]}},
        compare=["own"],
        final="own",
        protocol=TINY | {"permutations": 0, "epochs": 1},
    )
    return handed_on(study, folder)


def carried(model, table, folder, *settings):
    table.to_csv(folder / "theirs.csv", index=False)
    return open_models(str(model), [f"table={folder / 'theirs.csv'}", *settings])


def test_the_stratos_model_gives_the_published_figures_in_gbsg_alone(real, tmp_path):
    path = handed_on("stratos", tmp_path, ["compare=[basic,with_pgr]", "permutations=0", "epochs=1", "outer_folds=2"])
    pd.read_csv(real / "stratos/gbsg.csv").to_csv(tmp_path / "resaved.csv", sep=";", index=False)
    report = chapters.run(path, "14_external", settings=[f"table={tmp_path / 'resaved.csv'}"])
    found = report.results["targets"]["recurrence_5y"]
    expected = {
        "auc": 0.7055,
        "brier": 0.2160,
        "scaled_brier": 0.1359,
        "mean_risk": 0.511533,
        "observed_expected": 0.99379,
        "calibration_slope": 1.1438,
        "harrell_c": 0.674578,
        "uno_c": 0.656984,
    }
    assert {key: found[key]["estimate"] for key in expected} == pytest.approx(expected, abs=6e-5)
    assert found["net_benefit"]["0.23"] == pytest.approx(0.3595, abs=5e-5)
    assert found["models"]["basic"]["auc"]["estimate"] == pytest.approx(0.6807, abs=5e-5)
    assert "1,387 (46.5%)" in report.tables["14_case_mix"].to_numpy() and "names and codes of GBSG" in report.text


def test_a_table_with_its_own_names_units_and_centres_gives_the_same_result(model, tmp_path):
    theirs = cohort(1)
    plain = chapters.run(model, "14_external", settings=[f"table={_saved(theirs, tmp_path / 'plain.csv')}"])
    recoded = theirs.assign(a=theirs["a"] * 10, y=theirs["y"].map({0: "ok", 1: "bad"}), years=theirs["years"] * 12)
    settings = [
        f"table={_saved(recoded.rename(columns={'b': 'B2', 'years': 'months'}), tmp_path / 'own.csv')}",
        *("variables.a.multiply=0.1", "variables.b=B2", "outcome.positive=bad"),
        *("survival.time=months", "survival.unit=months"),
    ]
    own = chapters.run(model, "14_external", settings=settings)
    assert set(own.results["targets"]) == {"outcome", "death_1y", "death_3y"}
    for name, rows in plain.tables.items():
        pd.testing.assert_frame_equal(own.tables[name], rows)
    risks = predict(load_model(model), tmp_path / "plain.csv")["risk"]
    assert own.results["targets"]["outcome"]["auc"]["estimate"] == pytest.approx(auc(theirs["y"], risks.to_numpy()))
    assert "centre: North 1" in own.tables["14_external_1_subgroups"].to_numpy()


def _saved(table, path):
    table.to_csv(path, index=False)
    return path


@pytest.mark.parametrize(
    ("change", "chosen"),
    [
        ({}, "unchanged"),
        ({"shift": -1.2}, "intercept"),
        ({"weights": (0.4, 0.28)}, "slope"),
        ({"weights": (1.0, -0.7)}, "refit"),
    ],
)
def test_the_update_is_as_large_as_the_difference_between_the_hospitals(change, chosen, model, tmp_path):
    here = carried(model, cohort(1, **change), tmp_path, "protocol.repeats=1", "protocol.outer_folds=5")
    updates, _ = updatings(here)
    assert [each.chosen for each in updates] == [chosen, chosen]

    save_model(updated_model(here, updates), tmp_path / "updated.petil")
    later = carried(tmp_path / "updated.petil", cohort(2, patients=5_000, **change), tmp_path)
    for target, scored in later.external_scores(later.name).items():
        risk = scored.predictions[later.final_name(target.outcome)].risk
        assert scored.truth.observed_expected(risk).estimate == pytest.approx(1, abs=0.15)
        assert scored.truth.calibration_slope(risk).estimate == pytest.approx(1, abs=0.35)


def test_an_updated_model_keeps_its_hospitals_units_threshold_and_groups(model, tmp_path):
    theirs = cohort(1, shift=-1.2, patients=300)
    settings = ["variables.a.multiply=0.1", "threshold=0.4", "risk_groups=0.2", "only=outcome", "protocol.repeats=1"]
    here = carried(model, theirs.assign(a=theirs["a"] * 10), tmp_path, *settings)
    save_model(updated_model(here, updatings(here)[0]), tmp_path / "updated.petil")
    updated = load_model(tmp_path / "updated.petil")
    with pytest.warns(UserWarning, match="'a' is multiplied by 0.1"):
        out = predict(updated, _saved(theirs.assign(a=theirs["a"] * 10)[:50], tmp_path / "next.csv"))
    plain = predict(updated, _saved(theirs[:50], tmp_path / "next.csv"), settings=["like=development"])
    np.testing.assert_allclose(out["risk"], plain["risk"])
    assert (
        out["class_death_3y"].tolist() == (out["risk_death_3y"] >= 0.4).tolist() and "0.4 or more" in out["meaning"][0]
    )
    assert (out["group"] == "High").tolist() == (out["risk"] >= 0.2).tolist()


def test_no_update_forgets_a_predictor_or_turns_the_model_round(model, tmp_path):
    here = carried(model, cohort(1, weights=(0.3, 0)).assign(b=np.nan), tmp_path)
    assert [each.original.updates for each in updatings(here)[0]] == [["unchanged", "intercept", "slope"]] * 2
    assert "b is missing in every patient" in here.data.cautions[0]
    updates, obstacles = updatings(carried(model, cohort(1), tmp_path, "outcome.positive=0", "only=outcome"))
    assert not updates and "wrong way round" in obstacles[0]


def test_another_unit_gets_a_caution_and_where_selects(model, tmp_path):
    theirs = cohort(1)
    here = carried(model, theirs.assign(a=theirs["a"] * 12), tmp_path, "where.centre=North 1")
    assert "a is outside the development range" in here.data.cautions[0]
    assert len(here.data.cohort) == (theirs["centre"] == "North 1").sum()


def test_a_model_with_no_predictor_needs_none(model, tmp_path):
    report = chapters.run(
        model,
        "14_external",
        settings=[f"table={_saved(cohort(1)[['y', 'years']], tmp_path / 'y.csv')}", "model=prevalence"],
    )
    assert report.results["targets"]["outcome"]["auc"]["estimate"] == 0.5


def test_the_development_file_is_no_validation(model):
    here = open_models(str(model), [f"table={model.parent / 'cohort.csv'}"])
    assert "learned from this very file" in here.data.cautions[0]


def test_a_format_1_model_is_validated_and_updated_once_its_outcome_is_named(tmp_path):
    old = FIXTURES / "format-1.petil"
    patients = pd.read_csv(FIXTURES / "format-1-patients.csv").dropna()
    rng = np.random.default_rng(0)
    theirs = patients.sample(300, replace=True, random_state=0).assign(age=rng.normal(65, 8, 300))
    theirs = theirs.assign(patient=np.arange(300), grew=rng.integers(2, size=300), t=rng.exponential(2, 300), gone=1)
    with pytest.raises(InputError, match="does not say what its outcome is"):
        carried(old, theirs, tmp_path)

    here = carried(old, theirs, tmp_path, "outcome=grew", "survival={time: t, event: gone, unit: years}")
    before = predict(load_model(old), tmp_path / "theirs.csv")
    for target, scored in here.external_scores(here.name).items():
        np.testing.assert_allclose(
            scored.predictions[here.final_name(target.outcome)].risk, before[f"risk{target.suffix}"]
        )
    save_model(updated_model(here, updatings(here)[0]), tmp_path / "new.petil")
    after = predict(load_model(tmp_path / "new.petil"), tmp_path / "theirs.csv")
    assert after["risk_death_1y"].mean() == pytest.approx((theirs["t"] <= 1).mean(), abs=0.03)


def test_validate_writes_a_report_and_an_update_and_harms_nothing(model, tmp_path, capsys):
    table = _saved(cohort(1, shift=-1.2, patients=300), tmp_path / "theirs.csv")
    original = model.read_bytes()
    out = tmp_path / "out"
    command = ["validate", str(model), str(table), "--out", str(out), "--outcome", "outcome", "--jobs", "1"]
    assert main([*command, "--update"]) == 0
    updated = tmp_path / "out.private/model.petil"
    assert model.read_bytes() == original and load_model(updated).by_outcome["outcome"].default == "updated"
    assert "had an AUC of" in (out / "index.html").read_text() and not (out / "model.petil").exists()
    assert not any(str(tmp_path).encode() in path.read_bytes() for path in out.rglob("*.*"))

    assert main(["validate", str(updated), str(table), "--out", str(out)]) == 2
    assert "would replace" in capsys.readouterr().err and updated.exists()
    assert main(command) == 2 and "holds an updated model" in capsys.readouterr().err and updated.exists()
    _saved(cohort(1).drop(columns=["y", "died"]), table)
    assert main([*command, "--update"]) == 2 and "--set outcome=COLUMN" in capsys.readouterr().err
