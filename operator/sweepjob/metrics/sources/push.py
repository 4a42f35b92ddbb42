"""The `push` source: JSON objects appended to a file or POSTed to a URL."""

import json
import os
import re
import stat
import threading
from contextlib import suppress
from pathlib import Path

from sweepjob.metrics.nesting import MAX_DEPTH, is_too_deep
from sweepjob.metrics.notes import Notes, quote
from sweepjob.metrics.ranks import RankZero, rank_among
from sweepjob.metrics.report import Report
from sweepjob.metrics.values import flatten, make_reports, to_number

MAX_LINE_BYTES = 64 * 1024
EXAMPLE = 'one JSON object a line, such as {"accuracy": 0.93}'

_FINGERPRINT_BYTES = 256
_BETWEEN_OBJECTS = re.compile(r"[\s\ufeff]*")
_DECODER = json.JSONDecoder(parse_int=float)


class PushParser:
    def __init__(self, primary_metric: str, notes: Notes) -> None:
        self._primary_metric = primary_metric
        self._notes = notes
        self._rank_zero = RankZero[Report](lambda report: rank_among(report.values, primary_metric), notes)
        self._lock = threading.Lock()

    def parse(self, data: bytes) -> list[Report]:
        """The reports in one or more JSON objects. Raises ValueError, with the cause, for anything else."""
        if b"\0" in data:
            raise ValueError("it is not UTF-8 text")
        text, position = data.decode(errors="replace"), 0
        if is_too_deep(text):
            raise ValueError(f"it is nested too deeply: the limit is {MAX_DEPTH} levels")
        reports = []
        try:
            while (position := _skip_blanks(text, position)) < len(text):
                value, position = _DECODER.raw_decode(text, position)
                for fields in value if isinstance(value, list) else [value]:
                    reports += self._read_object(fields)
        except json.JSONDecodeError as error:
            raise ValueError(f"{quote(text.strip())} is not JSON ({error.msg})") from None
        with self._lock:
            admit, name = self._rank_zero.admit, self._primary_metric
            return [kept for report in reports for kept in admit(report, is_interval=name in report.values)]

    def finish(self) -> list[Report]:
        """The reports that were waiting for a rank 0 that never came."""
        with self._lock:
            return self._rank_zero.finish()

    def _read_object(self, fields: object) -> list[Report]:
        if not isinstance(fields, dict):
            raise ValueError(f"{quote(json.dumps(fields))} is not an object")
        values = {}
        for name, value in flatten(fields):
            if (number := to_number(value)) is not None:
                values[name] = number
            elif name == self._primary_metric and value is not None:
                self._notes.add(
                    "value", f"{quote(name)} was ignored where it is {quote(json.dumps(value))}: report one number."
                )
        step = values.get("step") if self._primary_metric == "step" else values.pop("step", None)
        return make_reports(values, step, self._notes)


def _skip_blanks(text: str, position: int) -> int:
    blanks = _BETWEEN_OBJECTS.match(text, position)
    return blanks.end() if blanks else position


class PushFile:
    """Follows the file that the trainer appends to."""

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
        lines, self._object = bytes(self._object[:-1]), bytearray()
        return self._parse(lines)

    def _parse(self, text: bytes) -> list[Report]:
        try:
            if len(text) > MAX_LINE_BYTES:
                raise ValueError(f"it is longer than {MAX_LINE_BYTES // 1024} KiB")
            return self._parser.parse(text)
        except ValueError as error:
            self._notes.add(
                "line", f"Line {self._first_line} of $SWEEP_METRICS_FILE was ignored: {error}. Write {EXAMPLE}."
            )
            return []
