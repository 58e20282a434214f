import os
from concurrent.futures import BrokenExecutor
from dataclasses import replace

import numpy as np
import pytest

from benchmarks.cohorts import binary_cohort
from petil_utils import work, workers
from petil_utils.models import FastForest, LassoLogistic, MCCThreshold, RidgeLogistic, SVMGridSearch
from petil_utils.models.memory import remembered
from petil_utils.protocol import Protocol
from petil_utils.stats.coded import CodedTable
from petil_utils.validation.targets import Sample


def test_any_change_to_the_input_changes_its_key():
    X, y = binary_cohort(30, 5, 0)
    sample = Sample(X, y, None, Protocol(), 0)
    variants = [
        sample,
        replace(sample, y=y[::-1]),
        replace(sample, seed=1),
        replace(sample, protocol=Protocol(trees=9)),
        replace(sample, X=X.assign(x0=X["x0"] + 1e-12)),
        replace(sample, X=X.rename(columns={"x0": "age"})),
        replace(sample, X=X.assign(x4=X["x4"].cat.as_ordered())),
        *(MCCThreshold(SVMGridSearch(Cs)) for Cs in (None, np.ones(2), np.ones(3))),
    ]
    assert len(set(map(work.digest, variants))) == len(variants)
    assert work.digest(replace(sample, X=X.copy())) == work.digest(sample)


def test_a_rerun_resumes_unless_the_code_has_changed(tmp_path, monkeypatch):
    calls = []

    def task(_, item):
        calls.append(item)
        if len(calls) == 3:
            raise KeyboardInterrupt
        return item * 2

    task.__module__ = "petil_utils.models"
    with pytest.raises(KeyboardInterrupt):
        work.Work(tmp_path).map(task, None, range(4))
    assert work.Work(tmp_path).map(task, None, range(4)) == [0, 2, 4, 6] and calls == [0, 1, 2, 2, 3]
    monkeypatch.setitem(work.versions(), "petil source", "edited")
    work.Work(tmp_path).map(task, None, range(4))
    assert calls[5:] == [0, 1, 2, 3]


def test_a_notebooks_own_class_is_never_taken_from_the_cache():
    edited = type("Mine", (SVMGridSearch,), {"__module__": "__main__"})
    assert work.digest({"mine": MCCThreshold(edited())}) != work.digest({"mine": MCCThreshold(edited())})
    assert work.digest({"ours": MCCThreshold()}) == work.digest({"ours": MCCThreshold()})


def test_a_damaged_entry_is_computed_again(tmp_path):
    cache = work.Work(tmp_path)
    assert cache.remember("key", lambda: None) is None and cache.remember("key", lambda: 1) is None
    (entry,) = cache.folder.iterdir()
    entry.write_bytes(entry.read_bytes()[:-2])
    assert cache.remember("key", lambda: 2) == 2 and entry.stat().st_mode & 0o077 == 0


def test_past_its_limit_the_cache_loses_what_was_longest_unused(tmp_path, monkeypatch):
    cache = work.Work(tmp_path)
    for key in "abc":
        cache.remember(key, lambda: bytes(1_000))
        os.utime(cache.folder / f"{work.digest(key)}.pkl", (0, ord(key)))
    cache.remember("a", list)
    monkeypatch.setattr(work, "CACHE_LIMIT", 2_500)
    cache.prune()
    assert [len(cache.remember(key, list)) for key in "abc"] == [1_000, 0, 1_000]


def process_and_double(_, item):
    return os.getpid(), item * 2


def test_workers_start_only_for_work_that_repays_them(tmp_path, monkeypatch):
    workers.stop()
    quick = work.Work(tmp_path, jobs=2).map(process_and_double, None, range(5))
    monkeypatch.setattr(work, "WORTH_STARTING", 0)
    slow = work.Work(tmp_path, jobs=2).map(process_and_double, None, range(5))
    workers.stop()
    assert [result for _, result in quick] == [result for _, result in slow] == [0, 2, 4, 6, 8]
    assert [process == os.getpid() for process, _ in quick + slow] == [True] * 6 + [False] * 4


def test_work_on_predictors_is_remembered_by_their_content():
    calls = []

    @remembered(most=4)
    def total(values):
        calls.append(1)
        return values.sum()

    values = np.arange(4.0)
    assert total(values) == total(values.copy()) == 6 and len(calls) == 1
    values[0] = 10
    assert total(values) == 16 and [total(np.full(2, k)) for k in range(9)] == list(range(0, 18, 2))


@pytest.mark.parametrize("estimator", [RidgeLogistic(), LassoLogistic(), FastForest(20, random_state=0)], ids=repr)
def test_a_coded_table_gives_the_fit_of_its_data_frame(estimator):
    X, y = binary_cohort(80, 6, 0)
    rows = np.arange(0, 80, 2)
    coded = CodedTable.of(X)
    expected = estimator.fit(X.iloc[rows], y[rows]).predict_proba(X)
    assert estimator.fit(coded.take(rows), y[rows]).predict_proba(coded) == pytest.approx(expected, abs=1e-12)
    with pytest.raises(ValueError, match="'x1' holds NaN"):
        estimator.fit(CodedTable.of(X.assign(x1=np.nan)), y)


def test_workers_are_replaced_after_one_is_killed_and_outlast_their_folder(tmp_path, monkeypatch):
    with pytest.raises(BrokenExecutor):
        workers.pool(1).submit(os._exit, 1).result()
    (tmp_path / "gone").mkdir()
    with monkeypatch.context() as patch:
        patch.chdir(tmp_path / "gone")
        assert workers.pool(1).submit(abs, -2).result() == 2
    (tmp_path / "gone").rmdir()
    assert os.path.isdir(workers.pool(1).submit(os.getcwd).result())
