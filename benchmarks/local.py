"""Runs `sweepjob run` on one of the trainers, in a folder of its own."""

import json
import os
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import click

import sweepjob
from benchmarks.trainers import journal
from sweepjob.api.names import API_VERSION

TRAINERS = Path(__file__).parent / "trainers"
_NAME = "bench"
_PATIENCE_SECONDS = 120


class Process:
    """A command whose trainers keep a journal."""

    def __init__(self, process: subprocess.Popen[bytes], folder: Path) -> None:
        self._process, self._folder = process, folder

    def entries(self, event: str) -> list[journal.Entry]:
        return journal.read(self._folder / "journal", event)

    def wait_until(self, is_there: Callable[[], object]) -> None:
        deadline = time.monotonic() + _PATIENCE_SECONDS
        while not is_there():
            self.check()
            if time.monotonic() > deadline:
                self._fail("made no progress")
            time.sleep(0.2)

    def check(self) -> None:
        if self._process.poll() is not None:
            self._fail("ended too soon")

    def sweep(self) -> sweepjob.SweepHandle:
        return sweepjob.get(_NAME, local=True, folder=self._folder)

    def _fail(self, how: str) -> None:
        raise click.ClickException(f"{self._process.args} {how}:\n{(self._folder / 'log').read_text()[-3000:]}")


@contextmanager
def started(command: list[str], given: str = "", **variables: str) -> Iterator[Process]:
    """Interrupts the command afterwards. It finds what is `given` in the file of that name."""
    with tempfile.TemporaryDirectory() as name, Path(name, "log").open("w") as log:
        folder = Path(name)
        (folder / "given").write_text(given)
        (folder / "journal").touch()
        environment = os.environ | variables | {journal.VARIABLE: str(folder / "journal")}
        # Libraries that were installed without bytecode would be compiled anew at every fresh start.
        environment.pop("PYTHONDONTWRITEBYTECODE", None)
        # A shell's background job ignores SIGINT, and would pass that on.
        signal.signal(signal.SIGINT, signal.default_int_handler)
        with subprocess.Popen(command, cwd=folder, env=environment, stdout=log, stderr=log) as process:
            try:
                yield Process(process, folder)
            finally:
                process.send_signal(signal.SIGINT)


@contextmanager
def sweeping(spec: dict[str, Any], command: list[str], gpus: int = 0, **variables: str) -> Iterator[Process]:
    container = {"name": "train", "command": command, "resources": {"limits": {"nvidia.com/gpu": gpus}}}
    manifest = {
        "apiVersion": API_VERSION,
        "kind": "SweepJob",
        "metadata": {"name": _NAME},
        "spec": spec | {"trial": {"template": {"spec": {"containers": [container]}}}},
    }
    with started([sys.executable, "-m", "sweepjob", "run", "given"], json.dumps(manifest), **variables) as process:
        yield process


def warm_up(command: list[str]) -> None:
    """So that no contestant pays for reading the libraries from the disk, or for compiling them."""
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONDONTWRITEBYTECODE"}
    subprocess.run(command, env=environment, stdout=subprocess.DEVNULL, check=True)
