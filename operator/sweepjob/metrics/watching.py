"""For sources that look for files in a folder."""

import time
from pathlib import Path

_MIN_PAUSE = 0.2
_PAUSE_PER_SECOND_SPENT = 300
_MAX_PAUSE = 10


class Pace:
    """A large folder, or a slow disk, is listed less often."""

    def __init__(self) -> None:
        self._next_look = 0.0

    @property
    def is_due(self) -> bool:
        return time.monotonic() >= self._next_look

    def rest_after(self, start: float) -> None:
        """Follows a look that began at that monotonic time."""
        now = time.monotonic()
        self._next_look = now + min(max(_MIN_PAUSE, (now - start) * _PAUSE_PER_SECOND_SPENT), _MAX_PAUSE)


def modified(path: Path) -> float:
    try:
        return path.stat().st_mtime
    except OSError:
        return 0
