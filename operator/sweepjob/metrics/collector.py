"""Gathers the reports of one attempt from the source that the manifest names."""

import os
import socket
import threading
from collections.abc import Iterator, Mapping
from pathlib import Path

from sweepjob.metrics.notes import Notes
from sweepjob.metrics.printout import Printout
from sweepjob.metrics.report import Report
from sweepjob.metrics.server import Server
from sweepjob.metrics.settings import CollectorSettings
from sweepjob.metrics.source import Surroundings, TrainerSetup
from sweepjob.metrics.sources import listening_sources, other_sources, trainer_environment


class Collector:
    """Make it before the trainer starts, give the trainer `environment`, `poll` it often, and `close` it after."""

    def __init__(
        self,
        settings: CollectorSettings,
        *,
        scratch: Path,
        output: Path,
        workdir: Path = Path(),
        environment: Mapping[str, str] | None = None,
        listener: socket.socket | None = None,
        prefix: str | None = None,
        since: float | None = None,
        printout: Printout | None = None,
    ) -> None:
        """
        Args:
            scratch: An empty folder for this attempt alone.
            output: The trial's output folder, as the trainer names it.
            workdir: Where the trainer starts.
            environment: The variables that the trainer would have anyway.
            listener: A listening socket, instead of a free port on loopback.
            prefix: The start of every URL's path, instead of a random one.
            since: The earliest time at which the trainer can have started, if it may be running already.
            printout: What the trainer prints, if that can be read here.
        """
        self._has_reports = False
        self._notes = Notes()
        self.arrived = threading.Event()
        """Set when there may be more reports, for a caller that would rather not wait for its next poll."""
        existing, prefix = environment or {}, prefix or f"/{os.urandom(8).hex()}"
        around = Surroundings(
            settings, scratch, output, workdir, existing, prefix, since, printout, self._notes, self.arrived
        )
        self._sources = [source(around) for source in listening_sources(settings.source)]
        self.source = self._sources[-1]

        listener = listener or socket.create_server(("127.0.0.1", 0))
        host, port = listener.getsockname()
        self._server = Server(listener, prefix, lambda request: any(each.answer(request) for each in self._sources))
        trainer = TrainerSetup(existing, str(output), str(workdir), is_here=True)
        self.environment = trainer_environment(
            settings.source, str(scratch), host=host, port=port, prefix=prefix, trainer=trainer
        )

    @property
    def notes(self) -> tuple[str, ...]:
        """Everything so far that the user should know."""
        return tuple(self._notes)

    def poll(self) -> list[Report]:
        """The next reports, a few thousand at most. With none, and `arrived` unset, there are no more for now."""
        return self._count([report for source in self._sources for report in source.poll()])

    def drain(self) -> Iterator[list[Report]]:
        """Stops listening and gives the remaining reports, a few thousand at a time."""
        self._server.close()
        for source in self._sources:
            yield from map(self._count, source.drain())
        # The operator may be the one that reads the printout.
        if not (self._has_reports or self.source.reads_printout):
            self._note_traces()

    def close(self, *, killed: bool) -> list[Report]:
        """Gives the remaining reports. `killed` says that the trainer was told to end, and did not end by itself."""
        reports = [report for some in self.drain() for report in some]
        self.source.end(killed=killed)
        return reports

    def _count(self, reports: list[Report]) -> list[Report]:
        self._has_reports = self._has_reports or bool(reports)
        return reports

    def _note_traces(self) -> None:
        around = self.source.surroundings
        for name, other in other_sources(around.settings.source).items():
            if traces := other.traces(around.output):
                self._notes.wrong_source(f"wrote {traces}", around.settings.source, name)
