"""Gathers the reports of one attempt from the source that the manifest names."""

import os
import socket
import threading
from collections import deque
from collections.abc import Iterator, Mapping
from http import HTTPStatus
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING

from sweepjob.metrics.batch import MAX_NOTES
from sweepjob.metrics.notes import Notes
from sweepjob.metrics.report import Report
from sweepjob.metrics.server import RefusedError, Server
from sweepjob.metrics.settings import METRICS_FILE, METRICS_ROUTE, CollectorSettings, trainer_environment
from sweepjob.metrics.sources.push import EXAMPLE, MAX_LINE_BYTES, PushFile, PushParser

if TYPE_CHECKING:
    from sweepjob.metrics.capture import Capture
    from sweepjob.metrics.request import Request
    from sweepjob.metrics.sources.mlflow.endpoint import MlflowEndpoint
    from sweepjob.metrics.sources.tensorboard.folder import EventFolder

_REPORTS_PER_POLL = 500
_MAX_WAITING_VALUES = 10_000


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
        capture: Capture | None = None,
    ) -> None:
        """
        Args:
            scratch: An empty folder for this attempt alone.
            output: The trial's output folder, as the trainer names it.
            workdir: Where the trainer starts.
            environment: The variables that the trainer would have anyway. They may name an MLflow server.
            listener: A listening socket, instead of a free port on loopback.
            prefix: The start of every URL's path, instead of a random one.
            since: The earliest time at which the trainer can have started, if it may be running already.
            capture: The trainer's output, unless the caller reads that itself.
        """
        self._settings = settings
        self._output = output
        self._capture = capture
        self._has_reports = False
        self._notes = Notes()
        self._parser = PushParser(settings.primary_metric, self._notes)
        self._file = PushFile(scratch / METRICS_FILE, self._parser, self._notes)
        # Each request's reports wait behind the part of the file that was written before it.
        self._requests: deque[tuple[int, list[Report]]] = deque()
        self._waiting_values = 0
        self._lock = threading.Condition()
        self.arrived = threading.Event()
        """Set when there may be more reports, for a caller that would rather not wait for its next poll."""

        self._mlflow: MlflowEndpoint | None = None
        self._events: EventFolder | None = None
        self._open_source(scratch, workdir, environment or {}, since)

        listener = listener or socket.create_server(("127.0.0.1", 0))
        host, port = listener.getsockname()
        self._server = Server(listener, prefix or f"/{os.urandom(8).hex()}", self._answer)
        self.environment = trainer_environment(
            settings.source, str(scratch), host=host, port=port, prefix=self._server.prefix, existing=environment or {}
        )

    def _open_source(self, scratch: Path, workdir: Path, environment: Mapping[str, str], since: float | None) -> None:
        # Imported here so that a sidecar loads only what its source needs.
        if self._settings.source == "mlflow":
            from sweepjob.metrics.sources.mlflow.endpoint import MlflowEndpoint

            self._mlflow = MlflowEndpoint(self._settings, scratch, self._output, environment, self._notes)
        elif self._settings.source == "tensorboard":
            from sweepjob.metrics.sources.tensorboard.folder import EventFolder

            folder = workdir / self._settings.events_folder(str(self._output))
            self._events = EventFolder(folder, self._settings, self._notes, since)

    @property
    def notes(self) -> tuple[str, ...]:
        """Everything so far that the user should know."""
        return (*self._notes, *(self._capture.notes if self._capture else ()))[:MAX_NOTES]

    @property
    def mlflow_run_id(self) -> str | None:
        """The trial's run on the server that MLflow calls are forwarded to."""
        return self._mlflow.run_id if self._mlflow else None

    @property
    def logged_parameters(self) -> Mapping[str, str]:
        """What the script has so far logged to MLflow as its parameters."""
        return self._mlflow.logged_parameters if self._mlflow else {}

    def started(self, pid: int) -> None:
        """Names the trainer's process, the leader of its own session, to tell its event files from other trials'."""
        if self._events:
            self._events.started(pid)

    def poll(self) -> list[Report]:
        """The next reports, a few thousand at most. With none, and `arrived` unset, there are no more for now."""
        reports: list[Report] = []
        while len(reports) < _REPORTS_PER_POLL and (more := self._next()) is not None:
            reports += more
        if self._capture and (printed := self._capture.read()) is not None:
            # Output may never pause, so it is taken a piece at a time.
            reports += printed
            self.arrived.set()
        return self._count(reports)

    def interrupt(self) -> None:
        """Marks a forwarded MLflow run as killed now, for a caller that may not live to call `close`."""
        if self._mlflow:
            self._mlflow.end_runs(killed=True)

    def drain(self) -> Iterator[list[Report]]:
        """Stops listening and gives the remaining reports, a few thousand at a time."""
        self._server.close()
        if self._events:
            self._events.look_again()
        yield from iter(self.poll, [])
        yield self._pushed(self._file.finish())
        if self._capture:
            yield from self._capture.drain()
        if self._mlflow:
            yield self._count(self._mlflow.flush())
        if self._events:
            self._events.finish()
        elif not self._has_reports and self._settings.source != "stdout" and _holds_event_files(self._output):
            self._notes.add(
                "source",
                f"The script wrote event files, which do not count because spec.metrics.source is "
                f"{self._settings.source}. To use them, set spec.metrics.source: tensorboard.",
            )

    def close(self, *, killed: bool) -> list[Report]:
        """Gives the remaining reports. `killed` says that the trainer was told to end, and did not end by itself."""
        reports = [report for some in self.drain() for report in some]
        if self._mlflow:
            self._mlflow.end_runs(killed=killed)
        return reports

    def _count(self, reports: list[Report]) -> list[Report]:
        self._has_reports = self._has_reports or bool(reports)
        return reports

    def _next(self) -> list[Report] | None:
        with self._lock:
            lines = self._file.read(self._requests[0][0] if self._requests else None)
            if lines is not None:
                return self._pushed(lines)
            if self._requests:
                _, reports = self._requests.popleft()
                self._waiting_values -= _count_values(reports)
                self._lock.notify_all()
                return reports
        if self._mlflow:
            return self._mlflow.read()
        return self._events.read() if self._events else None

    def _pushed(self, reports: list[Report]) -> list[Report]:
        source = self._settings.source
        if source == "push" or not reports:
            return reports
        self._notes.add(
            "source",
            f"The script pushes metrics, which do not count because spec.metrics.source is {source}. "
            "To use them, set spec.metrics.source: push.",
        )
        return []

    def _enqueue(self, reports: list[Report]) -> None:
        with self._lock:
            # Slows a flood to the pace of the polls, so memory stays bounded and nothing is refused.
            self._lock.wait_for(lambda: self._waiting_values <= _MAX_WAITING_VALUES)
            self._waiting_values += _count_values(reports)
            self._requests.append((self._file.size(), reports))
        self.arrived.set()

    def _answer(self, request: Request) -> None:
        if request.path.partition("?")[0].rstrip("/") == METRICS_ROUTE:
            self._accept_push(request)
        elif self._mlflow:
            self._mlflow.answer(request)
        else:
            raise RefusedError(HTTPStatus.NOT_FOUND, "Use the URL in $SWEEP_METRICS_URL as it is.")

    def _accept_push(self, request: Request) -> None:
        try:
            if request.command not in ("POST", "PUT"):
                raise RefusedError(HTTPStatus.METHOD_NOT_ALLOWED, f"it is a {request.command}")
            self._enqueue(self._pushed(self._parser.parse(request.body(MAX_LINE_BYTES))))
        except (RefusedError, ValueError) as error:
            message = f"A request to $SWEEP_METRICS_URL was refused: {error}. POST {EXAMPLE}."
            self._notes.add("request", message)
            status = error.status if isinstance(error, RefusedError) else HTTPStatus.BAD_REQUEST
            raise RefusedError(status, message) from None
        request.reply({})


def _holds_event_files(folder: Path) -> bool:
    """Looks only a little way, as the pod is waiting to end."""
    return any("tfevents" in name for _, _, names in islice(os.walk(folder), 100) for name in names)


def _count_values(reports: list[Report]) -> int:
    return 1 + sum(len(report.values) for report in reports)
