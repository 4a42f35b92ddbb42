"""Cuts a log into lines as a terminal would show them, and reads the metrics in each."""

from collections import deque
from collections.abc import Sequence

from sweepjob.metrics.notes import Notes
from sweepjob.metrics.report import Report
from sweepjob.metrics.sources.stdout.patterns import Patterns
from sweepjob.metrics.sources.stdout.ranks import leading_mark
from sweepjob.metrics.sources.stdout.shapes import Shapes
from sweepjob.metrics.sources.stdout.terminal import MAX_LINE_BYTES, last_frame, shown

_MAX_START_BYTES = 32
_EARLY_REPORTS = 20
_EARLY_METRICS = 12


class LogReader:
    """The same log gives the same reports, however it is cut into chunks. Time is linear and memory constant."""

    def __init__(self, primary_metric: str, patterns: Sequence[str] | None = None, notes: Notes | None = None) -> None:
        """Raises ValueError, naming the pattern, for one that cannot be used."""
        self._notes = notes or Notes()
        self._name = primary_metric.encode(errors="replace")
        self._parser = (
            Patterns(primary_metric, patterns, self._notes) if patterns else Shapes(primary_metric, self._notes)
        )
        self._partial = b""
        self._primary_metric = primary_metric
        self._early: deque[Report] | None = None if patterns else deque(maxlen=_EARLY_REPORTS)

    @property
    def notes(self) -> tuple[str, ...]:
        """Everything so far that the user should know, each with its fix."""
        return tuple(self._notes)

    def feed(self, chunk: bytes) -> list[Report]:
        data, parser, reports = self._partial + chunk, self._parser, []
        wants, wants_frames = parser.wants, parser.wants_frames(data)
        *lines, partial = data.split(b"\n")
        for line in lines:
            if wants_frames:
                reports += parser.read_frames(line)
            if wants(line):
                reports += self._read(line)
        # A progress bar can redraw one line for hours. Its start says whose it is, and whether it continues another.
        redraw = partial.rstrip(b"\r").rfind(b"\r")
        if redraw > 0:
            reports += parser.read_frames(partial[:redraw]) if wants_frames else []
            partial = (b"\b" if partial.startswith(b"\b") else leading_mark(partial)) + partial[redraw:]
        if len(partial) > 2 * MAX_LINE_BYTES:
            text = partial.rstrip(b"\r")
            partial = text[: MAX_LINE_BYTES + _MAX_START_BYTES] + partial[len(text) :][:1]
        self._partial = partial
        return self._after_settings(reports)

    def finish(self) -> list[Report]:
        """Call this when the log has ended."""
        reports = (self.feed(b"\n") if self._partial else []) + self._after_settings(self._parser.finish())
        early, self._early = self._early or (), None
        return [*early, *reports]

    def _after_settings(self, reports: list[Report]) -> list[Report]:
        """Scripts start by printing their settings, which would use up the names that a record keeps.

        So of all before the first interval, only the last few metrics are passed on.
        """
        if self._early is None:
            return reports
        for index, report in enumerate(reports):
            if self._primary_metric in report.values:
                early, self._early = self._early, None
                while len({name for earlier in early for name in earlier.values}) > _EARLY_METRICS:
                    early.popleft()
                return [*early, *reports[index:]]
            self._early.append(report)
        return []

    def _read(self, line: bytes) -> list[Report]:
        frame = last_frame(line)
        if len(frame) > MAX_LINE_BYTES:
            if self._name in frame[:MAX_LINE_BYTES]:
                self._notes.add(
                    "length", f"Log lines over {MAX_LINE_BYTES // 1024} KiB were ignored: print the metric by itself."
                )
            return []
        mark = b"" if leading_mark(frame) else leading_mark(line)
        text = mark.decode() + shown(frame)
        return self._parser.read(text, redraws_earlier_line=line.startswith(b"\b"))
