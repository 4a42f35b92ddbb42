"""Follows the file that the trainer appends to."""

import os
import stat
from contextlib import suppress
from pathlib import Path

from sweepjob.metrics.notes import Notes
from sweepjob.metrics.report import Report
from sweepjob.metrics.sources.push.parser import EXAMPLE, MAX_LINE_BYTES, PushParser

_FINGERPRINT_BYTES = 256


class PushFile:
    def __init__(self, path: Path, parser: PushParser, notes: Notes) -> None:
        self._path = os.fspath(path)
        self._parser = parser
        self._notes = notes
        self._seen: tuple[int, int, int] | None = None
        self._start_over()

    def _start_over(self) -> None:
        self.offset = 0
        self._head = self._tail = self._partial = b""
        self._object = bytearray()
        """The lines of the current object. It has several if it was written with an indent."""
        self._line_number = self._first_line = 1
        self._in_long_line = False

    def size(self) -> int:
        return (self._version() or (0, 0, 0))[0]

    def _version(self) -> tuple[int, int, int] | None:
        try:
            status = os.stat(self._path)  # noqa: PTH116 - this runs many times a second
        except OSError:
            return None
        return (status.st_size, status.st_mtime_ns, status.st_ino) if stat.S_ISREG(status.st_mode) else None

    def read(self, end: int | None = None) -> list[Report] | None:
        """The reports in the next piece of the file before the offset `end`, or None if there is no such piece."""
        version = self._version()
        if version is None or version == self._seen:
            return None
        try:
            data = self._read_piece(end)
        except OSError as error:
            self._notes.add("unreadable", f"$SWEEP_METRICS_FILE cannot be read ({error.strerror}): only append to it.")
            data = b""
        if not data:
            if end is None:
                self._seen = version
            return None
        self.offset += len(data)
        self._head += data[: _FINGERPRINT_BYTES - len(self._head)]
        self._tail = (self._tail + data)[-_FINGERPRINT_BYTES:]
        return self._split(data)

    def finish(self) -> list[Report]:
        """Reads a last line that has no newline."""
        return self._split(b"\n") + self._parse_object() + self._parser.finish()

    def _read_piece(self, end: int | None) -> bytes:
        # The trainer could swap the file for a link to something that only this process may read.
        descriptor = os.open(self._path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK)
        try:
            if os.pread(descriptor, len(self._tail), self.offset - len(self._tail)) != self._tail:
                self._notes.add(
                    "rewritten",
                    '$SWEEP_METRICS_FILE was overwritten, which can lose reports: open it with mode "a", not "w".',
                )
                head = os.pread(descriptor, len(self._head), 0)
                if os.fstat(descriptor).st_size < self.offset and self._head.startswith(head):
                    return b""  # The same lines are being written again.
                self._start_over()
            wanted = MAX_LINE_BYTES if end is None else min(MAX_LINE_BYTES, max(0, end - self.offset))
            return os.pread(descriptor, wanted, self.offset)
        finally:
            os.close(descriptor)

    def _split(self, data: bytes) -> list[Report]:
        *lines, self._partial = (self._partial + data).split(b"\n")
        reports = []
        for line in lines:
            if not self._in_long_line:
                reports += self._take(line)
            self._line_number += 1
            self._in_long_line = False
        if self._in_long_line:
            self._partial = b""
        elif len(self._partial) > MAX_LINE_BYTES:
            reports += self._take(self._partial)
            self._partial, self._in_long_line = b"", True
        elif self._partial.rstrip().endswith(b"}"):
            # json.dump writes no newline, and a policy should not wait for one.
            with suppress(ValueError):
                reports += self._parser.parse(bytes(self._object) + self._partial)
                self._partial, self._object = b"", bytearray()
        return reports

    def _take(self, line: bytes) -> list[Report]:
        continues = self._object and line.startswith((b" ", b"\t", b"}", b"]"))
        reports = [] if continues else self._parse_object()
        if not continues:
            self._first_line = self._line_number
        self._object += line + b"\n"
        is_open = line.rstrip().endswith((b"{", b"[")) or (continues and line[:1].isspace())
        return reports if is_open and len(self._object) <= MAX_LINE_BYTES else reports + self._parse_object()

    def _parse_object(self) -> list[Report]:
        if not self._object:
            return []
        text, self._object = bytes(self._object[:-1]), bytearray()
        try:
            if len(text) > MAX_LINE_BYTES:
                raise ValueError(f"it is longer than {MAX_LINE_BYTES // 1024} KiB")
            return self._parser.parse(text)
        except ValueError as error:
            self._notes.add(
                "line", f"Line {self._first_line} of $SWEEP_METRICS_FILE was ignored: {error}. Write {EXAMPLE}."
            )
            return []
