"""The memory and processor time of the processes beside a trainer in its container, read from the node's /proc."""

import os
import re
import time
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from benchmarks.trainers.journal import Entry


class Footprint(NamedTuple):
    command: str
    megabytes: float
    """Proportional set size, in which a page that several processes share counts in part."""
    cores: float


def beside(trainer: Entry, seconds: float) -> list[Footprint]:
    before = {process: _processor_seconds(process) for process in _neighbours(trainer)}
    time.sleep(seconds)
    return [
        Footprint(
            (process / "cmdline").read_text().replace("\0", " "),
            _last_number(process / "smaps_rollup", "Pss") * 1024 / 1e6,
            (_processor_seconds(process) - spent) / seconds,
        )
        for process, spent in before.items()
    ]


def _neighbours(trainer: Entry) -> list[Path]:
    found = []
    for process in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):  # It has ended meanwhile.
            is_inside = (process / "ns" / "pid").stat().st_ino == trainer.facts["pid_namespace"]
            if is_inside and _last_number(process / "status", "NSpid") != trainer.facts["pid"]:
                found.append(process)
    return found


def _last_number(path: Path, field: str) -> int:
    (number,) = re.findall(rf"^{field}:.*\b(\d+)", path.read_text(), re.MULTILINE)
    return int(number)


def _processor_seconds(process: Path) -> float:
    """Its own, and that of the children that it has waited for."""
    fields = (process / "stat").read_text().rpartition(")")[2].split()
    return sum(map(int, fields[11:15])) / os.sysconf("SC_CLK_TCK")
