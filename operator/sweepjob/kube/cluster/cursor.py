"""A place in a container's log. The API resumes a log only by time, and may repeat lines at a rotation."""

import time
from collections import OrderedDict
from datetime import UTC, datetime

ROTATION_BYTES = 10 * 2**20
ROTATION_CHECK_SECONDS = 10
"""These two are the kubelet's defaults."""

_RECENT_LINES = 1000
_STAMP_BYTES = len(b"2000-01-01T00:00:00.000000000Z")


class Cursor:
    """Tells lines apart by their timestamps. Positions sort as the lines do."""

    def __init__(self) -> None:
        self._recent: OrderedDict[bytes, None] = OrderedDict()
        self._forgotten_until = self.last = b""
        self._run = b"", 0

    def resume(self) -> dict[str, str]:
        """The query for a new stream, which begins with some lines that have been read."""
        self._run = b"", 0
        since = {"sinceTime": datetime.fromtimestamp(int(seconds(self.last)), UTC).isoformat()} if self.last else {}
        return {"timestamps": "true"} | since

    def advance(self, stamp: bytes) -> bytes | None:
        """The position of the stream's next line, unless it has been read before or is none of the container's."""
        if not is_timestamp(stamp):
            return None
        # CRI-O gives one timestamp to all the lines that it reads at once, so those are numbered.
        previous, count = self._run
        self._run = stamp, count + 1 if stamp == previous else 0
        position = b"%s#%06d" % self._run
        # Timestamps have a fixed width, but those of stdout and stderr can be slightly out of order.
        if position <= self._forgotten_until or position in self._recent:
            return None
        self._recent[position] = None
        if len(self._recent) > _RECENT_LINES:
            self._forgotten_until = max(self._forgotten_until, self._recent.popitem(last=False)[0])
        self.last = max(self.last, position)
        return position

    def may_have_lost_lines(self, bytes_read: int) -> bool:
        """A follower that falls a whole rotation behind loses lines, and is not told."""
        return bytes_read > ROTATION_BYTES and time.time() > seconds(self.last) + ROTATION_CHECK_SECONDS


def is_timestamp(word: bytes) -> bool:
    """The kubelet writes its own errors into the stream, with no timestamp."""
    return len(word) >= _STAMP_BYTES and word[:4].isdigit() and word[10:11] == b"T"


def seconds(position: bytes) -> float:
    return datetime.fromisoformat(position.partition(b"#")[0].decode()).timestamp()
