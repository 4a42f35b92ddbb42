"""What a trainer prints, for a source to read."""

import os
import struct
from collections.abc import Iterator
from contextlib import suppress

from sweepjob.metrics.lines import Lines

_HEADER = struct.Struct("=HH")
"""The stream's number and the length of the text that follows, as `starter.c` writes them."""
_READ_BYTES = 128 * 1024


class Printout:
    """Follows an open log file."""

    def __init__(self, descriptor: int) -> None:
        self._descriptor = descriptor

    def read(self) -> bytes | None:
        """The next piece, or None if there is no more for now."""
        with suppress(BlockingIOError):
            return os.read(self._descriptor, _READ_BYTES) or None
        return None

    def rest(self) -> bytes:
        """What was held back. Call it once the trainer is gone and all is read."""
        return b""


class Capture(Printout):
    """Follows the copy that a pod's starter writes to a named pipe, from which no log rotation can take a line."""

    def __init__(self, pipe: str | os.PathLike[str]) -> None:
        super().__init__(os.open(pipe, os.O_RDONLY | os.O_NONBLOCK))
        self._unread = b""
        # As in a container's log, a progress bar on one stream must not run into a line on the other.
        self._stdout, self._stderr = Lines(), Lines()

    def read(self) -> bytes | None:
        received = super().read()
        return received and b"".join(self._whole_lines(self._unread + received))

    def rest(self) -> bytes:
        return b"".join(lines.feed(b"\n") for lines in (self._stdout, self._stderr) if lines.rest)

    def _whole_lines(self, received: bytes) -> Iterator[bytes]:
        position = 0
        while (start := position + _HEADER.size) <= len(received):
            stream, length = _HEADER.unpack_from(received, position)
            if start + length > len(received):
                break
            position = start + length
            yield (self._stderr if stream else self._stdout).feed(received[start:position])
        self._unread = received[position:]
