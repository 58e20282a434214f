from dataclasses import replace

import numpy as np
import pytest

from benchmarks.cohorts import binary_cohort
from petil_utils import work
from petil_utils.models import MCCThreshold, SVMGridSearch
from petil_utils.protocol import Protocol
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
