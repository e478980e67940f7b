"""The wheel works by itself, away from the checkout."""

import json
import shutil
import site
import subprocess
import sys

from tests.needs import ROOT


def test_an_installed_wheel_runs_a_team_a_simulation_and_a_report(tmp_path):
    def run(*command):
        return subprocess.check_output(list(map(str, command)), cwd=tmp_path, text=True)

    subprocess.run(
        [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path],
        cwd=ROOT,
        check=True,
    )
    shutil.unpack_archive(next(tmp_path.glob("*.whl")), tmp_path / "site", "zip")
    for package in ("hivespace", "hivespace_policies", "hivespace_actors"):
        assert (tmp_path / "site" / package / "py.typed").exists()
    # -S leaves out the .pth file that points at the checkout. The dependencies are borrowed.
    paths = [str(tmp_path / "site"), *site.getsitepackages()]
    code = f"import sys; sys.path += {paths!r}; from hivespace.cli import main; main()"
    examples = ROOT / "docs" / "examples"

    def hivespace(*arguments):
        return json.loads(run(sys.executable, "-ISc", code, *arguments, "--json"))

    assert hivespace("run", examples / "first.py", "-i", "x", "--report", "run.html")["turns"] == 2
    assert "<script" in (tmp_path / "run.html").read_text()
    assert hivespace("simulate", examples / "tasks.csv", "--workers", 2)["reason"] == "idle"
