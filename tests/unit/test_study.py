import hashlib
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import pytest
import yaml

from petil_utils.cohort.load import load_data
from petil_utils.cohort.sources import locate
from petil_utils.errors import InputError
from petil_utils.parsing import parse
from petil_utils.protocol import Protocol
from petil_utils.schema import Source
from petil_utils.study import HOME, Study, load_study

SMALLEST = "data: c.csv\noutcome: y\npredictors: {a: numeric}\n"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (SMALLEST + "sed: 1", "sed: unknown key; did you mean `seed`"),
        (SMALLEST + "protocol: {tres: 5}", "protocol.tres: unknown key"),
        (SMALLEST + "outcome: z", "'outcome' is given twice"),
        (SMALLEST + "subgroups: [b]", "'b' must also be listed"),
        (SMALLEST + "survival: {time: t, event: e}", "its `unit`"),
        ("data: c.csv\npredictors: {a: numeric}", "name an `outcome`"),
        (SMALLEST.replace("a: numeric", ", ".join(f"x{k}: numeric" for k in range(1001))), "1,001 are over the limit"),
        (SMALLEST.replace("outcome: y", "outcome: {column: y, positive: 1, negative: 1}"), "two meanings"),
        ("data: [", "not valid YAML"),
        ("a,b\n1,2", "not a study file"),
    ],
)
def test_mistakes_are_explained(text, message):
    with pytest.raises(InputError, match=message):
        parse(Study, text, [], "s.yml")


def test_yes_and_no_stay_text_and_settings_override():
    study = parse(
        Study, SMALLEST, ["predictors.b={type: ordinal, levels: [No, Yes, 010]}", "trees=9", "outcome.positive=on"], ""
    )
    assert list(study.predictors["b"].levels) == ["No", "Yes", "010"]
    assert (study.protocol.trees, study.outcome.positive) == (9, ["on"])


def test_size_lowers_settings_but_not_those_the_user_chose():
    assert Protocol().resolved(106) == (Protocol(), {})
    protocol, lowered = Protocol(trees=500).resolved(10_000)
    assert (protocol.trees, protocol.repeats, lowered["repeats"]) == (500, 1, (10, 1))


def test_a_format_1_study_file_opens_whole():
    study = load_study(HOME / "tests/fixtures/format-1.yml")
    assert study.model_fields_set == set(yaml.safe_load((HOME / "tests/fixtures/format-1.yml").read_text()))
    assert (study.survival.end, study.recurrence.time, study.recurrence.positive) == (["died", "seen"], ["rfs"], ["2"])
    assert study.predictors["pT"].levels == {"T1": ["1"], "T2": ["2", "3"]}


def test_moffitt_matches_the_papers_table_1(real):
    values = load_data(load_study("moffitt")).cohort.values
    assert values[["Age_at_Surgery", "BMI"]].agg(["mean", "std"]).round(1).to_numpy().tolist() == [
        [69.3, 29.3],
        [11.6, 7.6],
    ]
    assert values["pT"].value_counts(sort=False).tolist() == [5, 8, 3, 5, 20, 29, 15]
    assert values["fragment_band"].value_counts(sort=False).tolist() == [21, 22, 19, 8, 36]
    assert values.isna().sum().sum() == 75


@pytest.fixture
def served(tmp_path, monkeypatch):
    monkeypatch.delenv("PETIL_DATA", raising=False)
    monkeypatch.setattr("pooch.os_cache", lambda _: tmp_path / "cache")
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    (tmp_path / "c.csv").write_bytes(b"a,b\n")
    server = HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path))
    threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()

    def stop():
        server.shutdown()
        server.server_close()

    yield (
        Source(
            path="x/c.csv",
            url=f"http://127.0.0.1:{server.server_port}/c.csv",
            sha256=hashlib.sha256(b"a,b\n").hexdigest(),
        ),
        stop,
    )
    stop()


def test_a_download_is_kept_for_use_offline(served, tmp_path):
    source, stop = served
    assert locate(source, tmp_path).read_bytes() == b"a,b\n"
    stop()
    assert locate(source, tmp_path).read_bytes() == b"a,b\n"


def test_a_wrong_hash_is_refused_and_not_kept(served, tmp_path):
    with pytest.raises(InputError, match="SHA-256"):
        locate(served[0].model_copy(update={"sha256": "0" * 64}), tmp_path)
    assert not list((tmp_path / "cache").rglob("*.csv"))


def test_without_a_connection_the_message_offers_petil_data(served, tmp_path):
    served[1]()
    with pytest.raises(InputError, match=r"Could not download.*PETIL_DATA"):
        locate(served[0], tmp_path)
