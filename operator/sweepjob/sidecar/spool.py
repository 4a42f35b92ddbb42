"""Keeps reports on disk until the operator has stored them."""

import json
import threading
from collections.abc import Iterator
from pathlib import Path

from sweepjob.metrics.batch import MAX_BATCH_BYTES, decode_report, encode_report
from sweepjob.metrics.report import Report

_MAX_REPORT_BYTES = MAX_BATCH_BYTES // 8


def _encode(report: Report) -> bytes:
    return json.dumps(encode_report(report), separators=(",", ":")).encode() + b"\n"


def only(name: str, report: Report) -> Report:
    """The report without its other metrics. An empty one still holds its place in the numbering."""
    return Report({name: report.values[name]}, report.step) if name in report.values else Report({})


class Spool:
    """Holds the reports numbered from `start` up to `end`, one a line. It is safe to share between threads."""

    def __init__(self, path: Path, primary_metric: str) -> None:
        self.start = self.end = 0
        self._primary_metric = primary_metric
        self._file = path.open("w+b")
        self._start_offset = self._end_offset = 0
        self._cursor = (0, 0)
        """The number and offset at which the last read ended, which is where the next one usually starts."""
        self._lock = threading.Lock()

    def append(self, reports: list[Report]) -> None:
        lines = [line for report in reports for line in self._lines(report)]
        with self._lock:
            self._file.seek(self._end_offset)
            self._end_offset += self._file.write(b"".join(lines))
            self.end += len(lines)

    def _lines(self, report: Report) -> Iterator[bytes]:
        line = _encode(report)
        if len(line) <= _MAX_REPORT_BYTES:
            yield line
        else:  # Escaped, its names might not fit in any batch.
            yield from (_encode(only(name, report)) for name in report.values)

    def read(self, first: int, max_bytes: int) -> list[Report]:
        """As many reports from the number `first` on as fit in `max_bytes` once encoded."""
        with self._lock:
            offset = self._seek(first)
            lines = []
            for line in self._file:
                if len(line) > max_bytes:
                    break
                max_bytes -= len(line)
                offset += len(line)
                lines.append(line)
            self._cursor = (first + len(lines), offset)
        return [decode_report(encoded) for encoded in json.loads(b"[%b]" % b",".join(lines))]

    def bytes_from(self, first: int) -> int:
        with self._lock:
            return self._end_offset - self._seek(first)

    def forget(self, before: int) -> None:
        with self._lock:
            before = min(max(before, self.start), self.end)
            self._start_offset, self.start = self._seek(before), before
            if self.start == self.end:
                self._start_offset = self._end_offset = self._file.truncate(0)
                self._cursor = (self.start, 0)

    def close(self) -> None:
        self._file.close()

    def _seek(self, number: int) -> int:
        known, offset = self._cursor if self.start <= self._cursor[0] <= number else (self.start, self._start_offset)
        self._file.seek(offset)
        for _ in range(number - known):
            self._file.readline()
        return self._file.tell()
