"""Tells a trial's event files from those that other trials write to the same folder."""

import os
import re
import socket
import time
from contextlib import suppress
from pathlib import Path

_WATCH_SECONDS = 0.1
# events.out.tfevents.TIME.HOST, to which most writers add .PID.COUNTER, and TensorFlow then .v2
_NAME = re.compile(r"tfevents\.\d+\.(?P<host>.*?)(?:\.(?P<pid>\d{1,9})\.\d+(?:\.v2)?)?$")


def writer_of(path: Path) -> tuple[str, int | None]:
    """The host and the process that a file's name gives away."""
    name = _NAME.search(path.name)
    return (name["host"], int(name["pid"]) if name["pid"] else None) if name else ("", None)


def is_this_host(host: str) -> bool:
    return f"{host}.".startswith(f"{socket.gethostname()}.")


class PodOwner:
    """Each pod has a host name of its own."""

    def owns(self, path: Path) -> bool:
        return is_this_host(writer_of(path)[0])


class ProcessOwner:
    """Trials on one machine differ in their processes: a session's leader and its descendants."""

    def __init__(self, leader: int) -> None:
        self._leader = leader
        self._ever_seen: set[int] = set()
        self._next_watch = 0.0

    def watch(self) -> None:
        """Remembers the processes, as one may be gone by the time its file is found."""
        if time.monotonic() >= self._next_watch:
            self._ever_seen.update(_family(self._leader))
            self._next_watch = time.monotonic() + _WATCH_SECONDS

    def owns(self, path: Path) -> bool:
        family, (host, pid) = _family(self._leader), writer_of(path)
        if pid is None:
            return any(_has_open(member, path) for member in family)
        if not is_this_host(host):
            return False  # Workers on a shared volume count their processes alike.
        with suppress(OSError):
            if os.getsid(pid) == self._leader:  # All that there is to go by without /proc.
                return True
        return pid in family or pid in self._ever_seen


def _family(pid: int) -> list[int]:
    children: list[str] = []
    with suppress(OSError):
        for thread in Path(f"/proc/{pid}/task").iterdir():
            children += (thread / "children").read_text().split()
    return [pid, *(member for child in children for member in _family(int(child)))]


def _has_open(pid: int, path: Path) -> bool:
    target = os.path.realpath(path)
    with suppress(OSError):
        for descriptor in Path(f"/proc/{pid}/fd").iterdir():
            with suppress(OSError):
                if str(descriptor.readlink()) == target:
                    return True
    return False
