"""What to do when this machine lacks something that a test needs."""

import os
import subprocess

import pytest

from hack.paths import TOOLS


def unavailable(reason):
    """Skips the test, except under CI, where everything must run."""
    if os.environ.get("CI"):
        pytest.fail(reason, pytrace=False)
    pytest.skip(reason)


def tool(name):
    """The path of a program that `make tools` installs."""
    path = TOOLS / "bin" / name
    if not path.exists():
        unavailable(f"{name} is not installed: run `make tools`")
    return str(path)


def run(*command, check=True, **options):
    """Runs a command and captures its output, which a failure then shows."""
    result = subprocess.run([str(word) for word in command], capture_output=True, text=True, check=False, **options)
    assert not check or result.returncode == 0, f"{' '.join(result.args)} failed:\n{result.stdout}{result.stderr}"
    return result
