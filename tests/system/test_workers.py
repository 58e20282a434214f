"""The workers of the real command, which on Linux are copies of it."""

import os
import signal
import subprocess
import sys

import psutil
import pytest


@pytest.mark.skipif(os.name != "posix", reason="needs process groups")
@pytest.mark.parametrize("ending", ["Ctrl-C", "the command is killed", "a worker is killed"])
def test_no_worker_outlives_the_command(ending, tmp_path):
    command = [sys.executable, "-m", "petil_utils", "run", "demo-til", "--jobs", "2", "--out", tmp_path / "out"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, start_new_session=True) as run:
        next(line for line in run.stderr if "01_eda" in line)
        workers = [each for each in psutil.Process(run.pid).children() if "tracker" not in " ".join(each.cmdline())]
        if ending == "Ctrl-C":
            os.killpg(run.pid, signal.SIGINT)
        elif ending == "the command is killed":
            run.kill()
        else:
            workers[0].kill()
        _, said = run.communicate(timeout=60)  # it returns when no process has the pipe open
    expected = {"Ctrl-C": (130, "Stopped."), "the command is killed": (-9, ""), "a worker is killed": (1, "was killed")}
    status, message = expected[ending]
    assert len(workers) == 2 and run.returncode == status and message in said and "Traceback" not in said
