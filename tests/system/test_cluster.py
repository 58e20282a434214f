"""A real Dask scheduler and worker processes on loopback, each worker in a folder of its own."""

import socket
import subprocess
import sys
import threading
import time

import pytest

from benchmarks.cohorts import binary_cohort
from benchmarks.permutations import binary_job
from petil_utils.cli import main
from petil_utils.protocol import Protocol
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
