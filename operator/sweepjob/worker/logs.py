"""A worker's log holds the lines of all its trials, each behind its attempt's name."""

import os
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path

from sweepjob.process.logs import Trimmer

_READ_BYTES = 1024 * 1024
_LONGEST_LINE = 16 * 1024


class Echo:
    """Copies one attempt's log to the worker's."""

    def __init__(self, attempt: str, log: Path) -> None:
        self._tag, self._file = _tag(attempt), log.open("r+b", buffering=0)
        self._rest, self._trimmer = b"", Trimmer(log)

    def copy(self) -> bool:
        """True if there may be more. Each frame of a progress bar becomes a line."""
        if not (piece := self._file.read(_READ_BYTES)):
            return False
        lines = (self._rest + piece).splitlines(keepends=True)
        self._rest = lines.pop() if not piece.endswith(b"\n") and len(lines[-1]) < _LONGEST_LINE else b""
        self._write(b"".join(self._tag + b" " + line.rstrip(b"\r\n") + b"\n" for line in lines))
        return len(piece) == _READ_BYTES

    def free(self, read_by_others: int) -> None:
        """Gives the disk back what is long past, as the kubelet would by rotating a pod's log."""
        self._trimmer.trim(min(self._file.tell(), read_by_others))

    def close(self) -> None:
        while self.copy():
            pass
        self._write((self._rest and self._tag + b" " + self._rest.rstrip(b"\r") + b"\n") + self._tag + b"\n")
        self._file.close()

    def _write(self, text: bytes) -> None:
        while text:
            text = text[os.write(sys.stdout.fileno(), text) :]


def lines_of(attempt: str, pieces: Iterable[bytes]) -> Iterator[bytes]:
    """Picks an attempt's log out of the worker's. Its name alone on a line marks the end."""
    tag, rest = _tag(attempt), b""
    for piece in pieces:
        *lines, rest = (rest + piece).split(b"\n")
        own = [line for line in lines if line.startswith(tag)]
        if text := b"".join(line[len(tag) + 1 :] + b"\n" for line in own if line != tag):
            yield text
        if tag in own:
            return


def _tag(attempt: str) -> bytes:
    return f"[{attempt}]".encode()
