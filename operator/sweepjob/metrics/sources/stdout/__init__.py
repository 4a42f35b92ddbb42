"""The `stdout` source: metrics in what a training script prints."""

from collections.abc import Iterator

from sweepjob.metrics.report import Report
from sweepjob.metrics.source import Source, Surroundings
from sweepjob.metrics.sources.stdout.reader import LogReader as LogReader


class Stdout(Source):
    advice = (
        "Print a line such as {name}=0.93, or set spec.metrics.patterns. "
        "`sweepjob validate FILE --log SAMPLE` shows what is read from a log."
    )
    reads_printout = True

    def __init__(self, surroundings: Surroundings) -> None:
        super().__init__(surroundings)
        settings, self._printout = surroundings.settings, surroundings.printout
        if self._printout:
            self._reader = LogReader(settings.primary_metric, settings.patterns, surroundings.notes)

    def read(self) -> list[Report] | None:
        piece = self._printout.read() if self._printout else None
        return None if piece is None else self._reader.feed(piece)

    def poll(self) -> list[Report]:
        """Output may never pause, so it is taken a piece at a time."""
        if (reports := self.read()) is not None:
            self.surroundings.arrived.set()
        return reports or []

    def drain(self) -> Iterator[list[Report]]:
        if self._printout:
            yield from iter(self.read, None)
            yield self._reader.feed(self._printout.rest()) + self._reader.finish()


SOURCE = Stdout
