"""A real Dask scheduler and worker processes on loopback, each worker in a folder of its own."""

import signal
import socket
import subprocess
import sys
import threading
import time

import cloudpickle
import psutil
import pytest

from benchmarks.cohorts import binary_cohort
from benchmarks.permutations import binary_job
from petil_utils.cli import main
from petil_utils.cohort.simulate import simulate_cystectomy
from petil_utils.protocol import Protocol
from petil_utils.runner import run
from petil_utils.runner.remote import can_travel
from petil_utils.validation.folds import repeated_folds
from petil_utils.validation.refit import refit
from petil_utils.validation.targets import Sample, Target
from petil_utils.work import Work, digest

distributed = pytest.importorskip("distributed")


@pytest.fixture
def cluster(tmp_path):
    with distributed.LocalCluster(n_workers=0, host="127.0.0.1", dashboard_address=None, processes=True) as scheduler:
        workers = []

        def add(before=""):
            (folder := tmp_path / f"worker-{len(workers)}").mkdir()
            script = f"{before}\nfrom distributed.cli.dask_worker import main; main()"
            options = [scheduler.scheduler_address, "--nthreads=1", "--no-nanny", "--no-dashboard", "--host=127.0.0.1"]
            options += ["--local-directory", str(folder)]
            workers.append(
                subprocess.Popen([sys.executable, "-c", script, *options], cwd=folder, stderr=subprocess.DEVNULL)
            )
            scheduler.wait_for_workers(len(workers), timeout=60)
            return workers[-1]

        yield scheduler.scheduler_address, add
        for worker in workers:
            worker.kill()
            worker.wait()


def test_results_equal_the_local_run_though_a_worker_is_killed(cluster, tmp_path):
    address, add = cluster
    victim, _ = add(), add()
    sample = Sample(*binary_cohort(80, 6, 0, missing=0.1), None, Protocol(repeats=4, epochs=30, trees=50), 0)
    folds, finished_at_kill = [fold for repeat in repeated_folds(sample) for fold in repeat], []

    def kill_once_under_way():
        for _ in range(6_000):
            if done := len(list((tmp_path / "remote").rglob("*.pkl"))):
                victim.kill()
                return finished_at_kill.append(done)
            time.sleep(0.01)

    threading.Thread(target=kill_once_under_way, daemon=True).start()
    runs = (
        Work(tmp_path / "remote", scheduler=address).map(refit, binary_job(sample), folds),
        Work(tmp_path / "local").map(refit, binary_job(sample), folds),
    )
    assert len({digest([each.held_out[Target()].risks() for each in run]) for run in runs}) == 1
    assert 0 < finished_at_kill[0] < len(folds) and not list(tmp_path.glob("worker-*/**/*.pkl"))


def test_a_batch_runs_on_the_workers_without_ids_and_matches_local(cluster, tmp_path, write_study, monkeypatch):
    address, add = cluster
    add(), add()
    table = simulate_cystectomy(120, 22, 3).assign(patient=[f"ZQX{k:05}" for k in range(120)])
    common = {"id": "patient", "predictors": {"age": "numeric", "positive_nodes": "numeric"}, "horizons": [3]}
    timed = {"survival": {"time": "os_days", "event": "dead", "unit": "days"}, "models": {"own": {"terms": ["age"]}}}
    write_study(tmp_path, table, outcome="recurred", **common).rename(tmp_path / "binary.yml")
    write_study(tmp_path, table, **timed, **common).rename(tmp_path / "timed.yml")
    command = ["run", str(tmp_path / "binary.yml"), str(tmp_path / "timed.yml"), "--jobs", "2", "--out"]
    assert main([*command, str(tmp_path / "local")]) == 0

    sent = []
    submit = distributed.Client.submit

    def recording(client, function, task, **options):
        sent.append(cloudpickle.dumps(task))
        return submit(client, function, task, **options)

    monkeypatch.setattr(distributed.Client, "submit", recording)
    monkeypatch.setattr(run, "write_report", None)  # nothing may be drawn here
    assert main([*command, str(tmp_path / "remote"), "--scheduler", address]) == 0
    assert len(sent) == 2 and b"positive_nodes" in sent[0] and b"ZQX" not in b"".join(sent)

    def contents(folder):
        patterns = ["/*/results.json", "/*/*.html", "/*/figures/*", "/*/tables/*", ".private/*/*.csv"]
        paths = [path for pattern in patterns for path in sorted(tmp_path.glob(folder + pattern))]
        return {path.relative_to(tmp_path).parts[1:]: path.read_bytes() for path in paths}

    local = contents("local")
    assert (
        len(local) > 150 and [name for name, content in contents("remote").items() if content != local.pop(name)] == []
    )
    assert not local and not list(tmp_path.glob("worker-*/**/*.pkl"))
    assert (tmp_path / "remote.private/timed/model.petil").stat().st_mode & 0o077 == 0


def test_a_study_that_names_its_patients_stays_here(load, patients):
    assert can_travel(load(patients).study)
    assert not can_travel(load(patients, where={"Patient": list(patients["patient"][:50])}).study)


def test_an_interrupted_batch_ends_its_studies_on_the_workers(cluster, tmp_path):
    address, add = cluster
    worker = psutil.Process(add().pid)
    command = ["run", "demo-til", "--sweep", "seed=1,2", "--scheduler", address, "--out", tmp_path / "out"]
    with subprocess.Popen([sys.executable, "-m", "petil_utils", *command], stderr=subprocess.PIPE, text=True) as batch:
        assert comes_true(worker.children)
        batch.send_signal(signal.SIGINT)
        _, said = batch.communicate(timeout=60)
    assert batch.returncode == 130 and "Traceback" not in said
    assert comes_true(lambda: not worker.children() and not list(tmp_path.glob("worker-*/**/task")))


def comes_true(condition):
    return any(condition() or time.sleep(0.1) for _ in range(300))


def test_a_worker_with_another_version_is_refused(cluster, tmp_path, capsys):
    address, add = cluster
    add("from petil_utils.cluster import versions; versions()['petil'] = '0.0.1'")
    assert main(["run", "demo-til", "--scheduler", address, "--out", str(tmp_path / "out")]) == 2
    assert "different version of petil 0.0.1" in capsys.readouterr().err


def test_a_wrong_address_is_named(tmp_path, capsys):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{unused.getsockname()[1]}"
        assert main(["run", "demo-til", "--scheduler", address, "--out", str(tmp_path / "out")]) == 2
    assert f"No Dask scheduler answers at {address}" in capsys.readouterr().err
