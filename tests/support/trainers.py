"""The oldest Python that a trainer may have, with no package installed."""

import fcntl

import pytest

from hack import conda_forge
from hack.paths import TOOLS
from tests.support.prerequisites import run


@pytest.fixture(scope="module")
def oldest_python():
    python = TOOLS / "oldest-trainer/bin/python"
    with (TOOLS / "oldest-trainer.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not python.exists():
            conda_forge.install(["oldest-trainer.txt"], python.parents[1])
    assert run(python, "--version").stdout.startswith("Python 3.10.")
    return str(python)
