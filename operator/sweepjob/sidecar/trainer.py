"""Finds the trainer's process in the pod's shared process namespace, and notices its end.

A process's mounts are the one thing that names its container and that any user may read.
"""

import os
import time
from contextlib import suppress
from pathlib import Path

# A container's first process exists for a moment before its mounts do.
_SETTLING_SECONDS = 5


class TrainerProcess:
    def __init__(self, own_mount: str, trainer_mount: str) -> None:
        """Both mounts are of one volume. Its identity tells this pod's trainer from others under `hostPID`."""
        self._volume = _mounts("self").get(own_mount)
        self._trainer_mount = trainer_mount
        self._first_seen: dict[str, float] = {str(os.getpid()): 0}
        self._folder: str | None = None

    @property
    def seen(self) -> bool:
        return self._folder is not None

    def is_running(self) -> bool:
        self._folder = self._folder or self._find()
        return self._folder is not None and os.access(self._folder, os.F_OK)

    def _find(self) -> str | None:
        now = time.monotonic()
        pids = filter(str.isdecimal, os.listdir("/proc"))  # noqa: PTH208 - this runs many times a second
        self._first_seen = {pid: self._first_seen.get(pid, now) for pid in pids}
        members = []
        for pid, first_seen in self._first_seen.items():
            if now - first_seen < _SETTLING_SECONDS:
                with suppress(OSError):
                    if self._volume is not None and _mounts(pid).get(self._trainer_mount) == self._volume:
                        members.append((_start_time(pid), int(pid)))
        # The others are its children, hooks and `kubectl exec`.
        return f"/proc/{min(members)[1]}" if members else None


def _mounts(pid: str) -> dict[str, tuple[str, str]]:
    """The device and the folder within it, by mount point."""
    rows = (line.split(" ") for line in Path("/proc", pid, "mountinfo").read_text(errors="replace").split("\n"))
    return {row[4]: (row[2], row[3]) for row in rows if len(row) > 4}


def _start_time(pid: str) -> int:
    return int(Path("/proc", pid, "stat").read_bytes().rpartition(b")")[2].split()[19])
