"""Cuts a log into lines as a terminal would show them, and reads the metrics in each."""

from collections import Counter
from collections.abc import Sequence

from sweepjob.metrics.notes import Notes
from sweepjob.metrics.report import Report
from sweepjob.metrics.sources.stdout.patterns import Patterns
from sweepjob.metrics.sources.stdout.ranks import leading_mark
from sweepjob.metrics.sources.stdout.shapes import Shapes
from sweepjob.metrics.sources.stdout.terminal import MAX_LINE_BYTES

_MAX_START_BYTES = 32
_LINES_READ = 200


class LogReader:
    """The same log gives the same reports, however it is cut into chunks. Time is linear and memory constant."""

    def __init__(self, primary_metric: str, patterns: Sequence[str] | None = None, notes: Notes | None = None) -> None:
        """Raises ValueError, naming the pattern, for one that cannot be used."""
        self._notes = notes = notes or Notes()
        self._parser = Patterns(primary_metric, patterns, notes) if patterns else Shapes(primary_metric, notes)
        self._partial = b""

    @property
    def notes(self) -> tuple[str, ...]:
        """Everything so far that the user should know, each with its fix."""
        return tuple(self._notes)

    def feed(self, chunk: bytes) -> list[Report]:
        lines, newline, partial = (self._partial + chunk).rpartition(b"\n")
        # A progress bar can redraw one line for hours. Its start says whose it is, and whether it continues another.
        redraw = max(0, partial.rstrip(b"\r").rfind(b"\r"))
        reports = self._parser.read(lines + newline, drawn_over=partial[:redraw])
        if redraw:
            partial = (b"\b" if partial.startswith(b"\b") else leading_mark(partial)) + partial[redraw:]
        if len(partial) > 2 * MAX_LINE_BYTES:
            text = partial.rstrip(b"\r")
            partial = text[: MAX_LINE_BYTES + _MAX_START_BYTES] + partial[len(text) :][:1]
        self._partial = partial
        return reports

    def finish(self) -> list[Report]:
        """Call this when the log has ended."""
        return (self.feed(b"\n") if self._partial else []) + self._parser.finish()


def printed_metrics(primary_metric: str, log_tail: str) -> Counter[str]:
    """How many of the last lines show each. A reader keeps little before its first interval, so each line gets one."""
    counts: Counter[str] = Counter()
    for line in log_tail.encode(errors="replace").split(b"\n")[-_LINES_READ:]:
        reader = LogReader(primary_metric)
        counts.update({name for report in reader.feed(line) + reader.finish() for name in report.values})
    return counts
