"""Runs sweeps as a user does who has activated a framework's environment."""

import os
import shutil
import sys
from pathlib import Path

from hack.paths import ROOT, TOOLS
from sweepjob.api.result import SweepResult
from tests.support.prerequisites import run, unavailable

# Left to themselves, these libraries report usage, look for updates and ask a cloud about the machine.
_OFFLINE = {
    "HF_HUB_DISABLE_TELEMETRY": "1",
    "HF_HUB_OFFLINE": "1",
    "WANDB_ERROR_REPORTING": "false",
    "WANDB_MODE": "offline",
    "WANDB_X_DISABLE_STATS": "true",
    "YOLO_AUTOINSTALL": "false",
    "YOLO_OFFLINE": "true",
}


def environment_of(framework):
    folder = TOOLS / "frameworks" / framework
    if not (folder / ".installed").exists():
        unavailable(f"{framework} is not installed: run `make test-frameworks`")
    return folder


def variables_of(framework):
    environment, home = environment_of(framework), Path("home").resolve()
    home.mkdir(exist_ok=True)
    variables = {name: value for name, value in os.environ.items() if not name.startswith(("XDG_CONFIG", "WANDB_"))}
    variables |= _OFFLINE | {"HOME": str(home), "YOLO_CONFIG_DIR": str(home), "VIRTUAL_ENV": str(environment)}
    return variables | {"PATH": f"{environment / 'bin'}{os.pathsep}{os.environ['PATH']}"}


def run_in(framework, manifest):
    variables = variables_of(framework)
    printed = run(sys.executable, "-m", "sweepjob", "run", manifest, "--output", "json", env=variables).stdout
    return SweepResult.model_validate_json(printed)


def run_example(name, manifest="sweep.yaml", framework=None):
    """Runs an unchanged copy, all of whose trials must succeed."""
    shutil.copytree(ROOT / "examples" / name, name, ignore=shutil.ignore_patterns(".sweepjob"))
    result = run_in(framework or name, Path(name, manifest))
    assert {(trial.status.phase, trial.status.message) for trial in result.trials} == {("Succeeded", None)}
    return result
