import shutil

import pytest

from petil_utils.errors import InputError
from petil_utils.runner.publish import Destination


def publish(out, files):
    with (destination := Destination(out)).claimed():
        for name, text in files.items():
            (destination.staged_public / name).write_text(text)
        (destination.staged_private / "model.petil").write_text(files["index.html"])
        destination.publish()


def contents(out):
    return {p.name: p.read_text() for p in [*out.glob("[!.]*"), *out.with_suffix(".private").glob("[!.]*")]}


def test_only_files_that_a_run_wrote_are_replaced_or_removed(tmp_path):
    publish(out := tmp_path / "out", {"index.html": "1", "old.html": "1"})
    (out / "mine.txt").write_text("mine")
    publish(out, {"index.html": "2"})
    assert contents(out) == {"index.html": "2", "model.petil": "2", "mine.txt": "mine"}
    with pytest.raises(InputError, match=r"mine\.txt was not written by PETIL"):
        publish(out, {"index.html": "3", "mine.txt": "3"})
    assert contents(out) == {"index.html": "2", "model.petil": "2", "mine.txt": "mine"}


@pytest.mark.parametrize("failing", range(9))
def test_a_swap_that_fails_at_any_step_leaves_the_previous_run_whole(failing, tmp_path, monkeypatch):
    publish(out := tmp_path / "out", {"index.html": "1", "old.html": "1"})
    before, move, calls = contents(out), shutil.move, iter(range(99))

    def flaky(source, target):
        if next(calls) == failing:
            raise PermissionError
        move(source, target)

    monkeypatch.setattr(shutil, "move", flaky)
    with pytest.raises(PermissionError):
        publish(out, {"index.html": "2", "new.html": "2"})
    assert contents(out) == before


def test_two_runs_cannot_share_a_folder(tmp_path):
    with Destination(tmp_path / "out").claimed(), pytest.raises(InputError, match="Another run"):
        publish(tmp_path / "out", {"index.html": "2"})
