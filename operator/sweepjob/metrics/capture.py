"""The `stdout` source inside the pod, where no rotation of the kubelet's log can take a line away."""

import os
import struct
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from sweepjob.metrics.lines import Lines
from sweepjob.metrics.report import Report
from sweepjob.metrics.sources.stdout import LogReader

_HEADER = struct.Struct("=HH")
"""The stream's number and the length of the text that follows, as `starter.c` writes them."""
_READ_BYTES = 128 * 1024


class Capture:
    """Reads the copy of the trainer's output that its starter writes to a named pipe."""

    def __init__(self, pipe: Path, primary_metric: str, patterns: Sequence[str]) -> None:
        self._reader = LogReader(primary_metric, patterns)
        self._pipe = os.open(pipe, os.O_RDONLY | os.O_NONBLOCK)
        self._unread = b""
        # As in a container's log, a progress bar on one stream must not run into a line on the other.
        self._stdout, self._stderr = Lines(), Lines()

    @property
    def notes(self) -> tuple[str, ...]:
        return self._reader.notes

    def read(self) -> list[Report] | None:
        """The reports in the next piece of output. None if there is no more for now."""
        with suppress(BlockingIOError):
            if received := os.read(self._pipe, _READ_BYTES):
                return self._reader.feed(b"".join(self._whole_lines(self._unread + received)))
        return None

    def drain(self) -> Iterator[list[Report]]:
        """The remaining reports, once the trainer is gone."""
        yield from iter(self.read, None)
        last_lines = b"".join(lines.feed(b"\n") for lines in (self._stdout, self._stderr) if lines.rest)
        yield self._reader.feed(last_lines) + self._reader.finish()

    def _whole_lines(self, received: bytes) -> Iterator[bytes]:
        position = 0
        while (start := position + _HEADER.size) <= len(received):
            stream, length = _HEADER.unpack_from(received, position)
            if start + length > len(received):
                break
            position = start + length
            yield (self._stderr if stream else self._stdout).feed(received[start:position])
        self._unread = received[position:]
