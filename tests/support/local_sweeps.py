"""Sweeps whose trials are small shell scripts, and ways to run them on this machine."""

import json
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from pathlib import Path

from click.testing import CliRunner

import sweepjob
from sweepjob.cli import main
from sweepjob.local.running import run_locally
from sweepjob.manifest.parsing import parse_sweep
from tests.support import manifests

REPORT = 'report() { echo "{\\"accuracy\\": $1}" >> "$SWEEP_METRICS_FILE"; }; X=$SWEEP_PARAM_X; '
UNTIL_RELEASED = "until [ -e $PROJECT/release ]; do sleep 0.05; done; "


def manifest(script="report $X", values=(1, 2, 3), *, name="sweep", trial=None, container=None, pod=None, **spec):
    """A grid over `x`. The script has it as $X, and can call `report VALUE`."""
    trainer = {"name": "train", "image": "train", "command": ["sh", "-c", REPORT + script]} | (container or {})
    defaults = {
        "searchSpace": {"x": {"type": "choice", "values": list(values)}},
        "sampling": {"algorithm": "grid", "initialParameters": [{"x": value} for value in values]},
        "limits": {"maxConcurrentTrials": 2},
        "trial": {"template": {"spec": {"containers": [trainer]} | (pod or {})}} | (trial or {}),
    }
    return manifests.sweep(name, **defaults | spec)


def run(sweep, folder=".", **options):
    return run_locally(parse_sweep(sweep), Path(folder), **options)


def write(sweep, path="sweep.json"):
    Path(path).write_text(json.dumps(sweep))
    return str(path)


def cli(*arguments, **options):
    return CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False, **options)


@contextmanager
def running(sweep, *arguments, **options):
    """`sweepjob run` in a process of its own."""
    command = [sys.executable, "-m", "sweepjob", "run", write(sweep), *arguments]
    streams = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, **streams | options) as process:
        try:
            yield process
        finally:
            process.kill()


def killed(module, function, call, *arguments):
    """Runs the command, which gets SIGKILL at that call of that function."""
    script = f"""
import itertools, os, {module} as module
from sweepjob.cli import main
calls, real = itertools.count(1), module.{function}
module.{function} = lambda *given: os.kill(os.getpid(), 9) if next(calls) == {call} else real(*given)
main()
"""
    assert subprocess.run([sys.executable, "-c", script, *map(str, arguments)]).returncode == -9


def phases(result):
    return [trial.status.phase for trial in result.trials]


def files_in(folder):
    """Each file's text by its relative name, but for the sweeps' own."""
    names = (path.relative_to(folder) for path in Path(folder).rglob("*") if path.is_file())
    return {str(name): Path(folder, name).read_text() for name in names if name.parts[0] != ".sweepjob"}


def downloaded(trial=None, name="sweep", **scope):
    with tempfile.TemporaryDirectory() as folder:
        return files_in(sweepjob.get(name, **scope).download(folder, trial))


def is_alive(pid):
    state = subprocess.run(["ps", "-o", "stat=", "-p", str(pid)], capture_output=True, text=True).stdout.strip()
    return bool(state) and not state.startswith("Z")
