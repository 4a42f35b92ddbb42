"""The wheel is built from the sdist, and borrows its dependencies from this environment."""

import os
import subprocess
import sys
import zipfile

import pytest

from hack.paths import ROOT
from tests.support.local_sweeps import manifest, write

SOURCE = ROOT / "operator"


def uv(*arguments):
    subprocess.run([sys.executable, "-m", "uv", "--quiet", *arguments, "--python", sys.executable], check=True)


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("dist")
    uv("build", ROOT, "--out-dir", folder, "--build-constraints", ROOT / "requirements" / "build.txt")
    [path] = folder.glob("*.whl")
    return path


def test_it_holds_the_package_and_nothing_else(wheel):
    files = (path for path in SOURCE.rglob("*") if path.is_file() and "__pycache__" not in path.parts)
    with zipfile.ZipFile(wheel) as archive:
        packed = {name for name in archive.namelist() if not name.startswith("sweepjob-")}

    assert packed == {path.relative_to(SOURCE).as_posix() for path in files}


def test_its_programs_run_and_draw_a_sweep(wheel, tmp_path):
    site = tmp_path / "site"
    uv("pip", "install", wheel, "--no-deps", "--target", site)
    environment = os.environ | {"PYTHONPATH": str(site), "XDG_STATE_HOME": str(tmp_path)}

    def output(*command):
        return subprocess.check_output(command, cwd=tmp_path, env=environment, text=True)

    assert output(sys.executable, "-c", "import sweepjob; print(sweepjob.__file__)").startswith(str(site))
    assert "with accuracy 3" in output(site / "bin" / "sweepjob", "run", write(manifest(), tmp_path / "sweep.json"))
    assert "sweep · SweepJob" in output(site / "bin" / "sweepjob", "report", "sweep", "--local", "--output", "-")
    assert output(site / "bin" / "kubectl-sweep", "--help").startswith("Usage: kubectl sweep")
