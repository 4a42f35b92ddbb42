"""Where trainers note what they did and when, so that no figure rests on a tuner's own account.

Everything in this folder runs in the training environment, on Python 3.12 or later.
"""

import json
import os
import time
from pathlib import Path
from typing import NamedTuple

VARIABLE = "BENCHMARK_JOURNAL"


class Entry(NamedTuple):
    event: str
    time: float
    host: str
    trial: str
    facts: dict[str, float]


def note(event: str, **facts: float) -> None:
    host = os.uname().nodename
    _append(VARIABLE, Entry(event, time.time(), host, os.environ.get("SWEEP_TRIAL", host), facts))


def report(**metrics: float) -> None:
    """Katib reads what is printed, and SweepJob the file."""
    print(*(f"{name}={value}" for name, value in metrics.items()), flush=True)
    _append("SWEEP_METRICS_FILE", metrics)


def read(path: Path, event: str | None = None) -> list[Entry]:
    lines = path.read_text().split("\n")[:-1]  # The last one may still be being written.
    entries = (Entry(*json.loads(line)) for line in lines)
    return sorted((entry for entry in entries if event in (None, entry.event)), key=lambda entry: entry.time)


def _append(variable: str, value: object) -> None:
    with Path(os.environ.get(variable, os.devnull)).open("a") as file:
        file.write(json.dumps(value) + "\n")
