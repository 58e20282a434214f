import json
import os
import subprocess
import sys
import sysconfig
import venv

from petil_utils.study import HOME


def test_the_wheel_runs_the_demo_in_an_empty_folder(tmp_path):
    """The new environment borrows this one's libraries, but not its editable copy of PETIL."""
    subprocess.run([sys.executable, "-m", "build", "--wheel", "--no-isolation", "-o", tmp_path, HOME], check=True)
    venv.create(tmp_path / "env")
    python, (site,) = tmp_path / "env/bin/python", tmp_path.glob("env/lib/*/site-packages")
    subprocess.run(
        [sys.executable, "-m", "pip", "--python", python, "install", "--no-deps", *tmp_path.glob("*.whl")], check=True
    )
    (site / "libraries.pth").write_text(sysconfig.get_path("purelib"))
    (empty := tmp_path / "empty").mkdir()
    options = {"cwd": empty, "check": True, "env": {k: v for k, v in os.environ.items() if not k.startswith("PETIL")}}
    subprocess.run(
        [python, "-c", f"import petil_utils; assert petil_utils.__file__.startswith({str(site)!r})"], **options
    )
    subprocess.run([python.with_name("petil"), "run", "demo-til", "--set", "permutations=3", "--jobs", "1"], **options)
    results = json.loads((empty / "reports/demo-til/results.json").read_text())
    assert (
        "fragments" in results["selection"]["features"] and (empty / "reports/demo-til.private/model.petil").is_file()
    )
