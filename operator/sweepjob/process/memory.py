"""Measures how many trials a worker's memory holds: that of its GPUs, and its own."""

import subprocess
import threading
from collections import defaultdict, deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

_CGROUP = Path("/sys/fs/cgroup")
_FILLED_AT_MOST = 0.9
_FIRST_PAUSE, _LONGEST_PAUSE = 0.5, 5
_READINGS_KEPT = 24


class Usage(NamedTuple):
    used: float
    total: float


class Gauge:
    """`crowd` says how many trials run. `gpus` is None for all that can be seen."""

    def __init__(self, crowd: Callable[[], int], gpus: Sequence[str] | None) -> None:
        self._crowd, self._gpus = crowd, gpus
        self._idle = dict(self._read())
        self._recent: defaultdict[str, deque[float]] = defaultdict(lambda: deque(maxlen=_READINGS_KEPT))
        self._closed = threading.Event()
        self.fits: int | None = None
        threading.Thread(target=self._watch, daemon=True).start()

    def close(self) -> None:
        self._closed.set()

    def _watch(self) -> None:
        pause: float = _FIRST_PAUSE
        while not self._closed.wait(pause):
            before, usages = self._crowd(), dict(self._read())
            if crowd := max(before, self._crowd()):
                self.take(usages, crowd)
                pause = min(1.2 * pause, _LONGEST_PAUSE)

    def take(self, usages: dict[str, Usage], crowd: int) -> None:
        """Judges by the hungriest recent trials. What was in use before the first belongs to others."""
        for name, (used, total) in usages.items():
            idle = self._idle.get(name, Usage(0, total)).used
            if used > idle:
                self._recent[name].append(crowd * (_FILLED_AT_MOST * total - idle) / (used - idle))
        self.fits = min((max(1, int(min(counts))) for counts in self._recent.values()), default=None)

    def _read(self) -> Iterator[tuple[str, Usage]]:
        with suppress(OSError, KeyError, ValueError):
            machine = _table(Path("/proc/meminfo"))
            yield "machine", Usage(machine["MemTotal:"] - machine["MemAvailable:"], machine["MemTotal:"])
        # Version 2 and version 1. Cached files give way, so they do not count.
        for limit, used in (("memory.max", "anon"), ("memory/memory.limit_in_bytes", "total_rss")):
            with suppress(OSError, KeyError, ValueError):
                facts = _table((_CGROUP / limit).with_name("memory.stat"))
                yield "container", Usage(facts[used] + facts.get("shmem", 0), int((_CGROUP / limit).read_text()))
        if self._gpus is None or self._gpus:
            query = ["nvidia-smi", "--query-gpu=uuid,memory.used,memory.total", "--format=csv,noheader,nounits"]
            query += [f"--id={','.join(self._gpus)}"] if self._gpus else []
            with suppress(OSError, ValueError, subprocess.SubprocessError):
                for line in subprocess.check_output(query, text=True, timeout=30).splitlines():
                    name, taken, total = line.split(",")
                    yield name, Usage(float(taken), float(total))


def count_oom_kills() -> int:
    """How many processes of this container the kernel has killed for want of memory."""
    for name in ("memory.events", "memory/memory.oom_control"):
        with suppress(OSError, KeyError):
            return _table(_CGROUP / name)["oom_kill"]
    return 0


def _table(path: Path) -> dict[str, int]:
    return {name: int(value) for name, value, *_ in map(str.split, path.read_text().splitlines())}
