"""A worker's log holds the lines of all its trials, each behind its attempt's name."""

import os
import re
import sys
from collections.abc import Iterable, Iterator
from enum import Enum
from pathlib import Path

from sweepjob.process.logs import Trimmer

_READ_BYTES = 1024 * 1024
_LONGEST_LINE = 16 * 1024
_LINE = re.compile(rb"\[([-a-z0-9]{1,80})\]( |:(?=\n)|(?=\n))")


class Mark(Enum):
    """What follows the name."""

    START = b":"
    TEXT = b" "
    END = b""


class Echo:
    """Copies one attempt's log to the worker's."""

    def __init__(self, attempt: str, log: Path) -> None:
        self._tag, self._file = _tag(attempt), log.open("r+b", buffering=0)
        self._rest, self._trimmer = b"", Trimmer(log)
        self._write(self._tag + Mark.START.value + b"\n")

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


def split(line: bytes) -> tuple[bytes, Mark, bytes]:
    """The attempt's name, which is empty in the agent's own lines, and the rest."""
    match = _LINE.match(line)
    return (match[1], Mark(match[2]), line[match.end() :]) if match else (b"", Mark.TEXT, line)


def lines_of(attempt: str, pieces: Iterable[bytes]) -> Iterator[bytes]:
    """Picks an attempt's log out of the worker's."""
    name, rest = attempt.encode(), b""
    for piece in pieces:
        *lines, rest = (rest + piece).split(b"\n")
        own = [(mark, text) for whose, mark, text in (split(line + b"\n") for line in lines) if whose == name]
        if text := b"".join(text for mark, text in own if mark is Mark.TEXT):
            yield text
        if any(mark is Mark.END for mark, _ in own):
            return


def _tag(attempt: str) -> bytes:
    return f"[{attempt}]".encode()
