"""The `push` source: JSON objects appended to a file or POSTed to a URL."""

import threading
from collections import deque
from collections.abc import Iterator
from http import HTTPStatus

from sweepjob.metrics.report import Report
from sweepjob.metrics.settings import METRICS_FILE
from sweepjob.metrics.source import Source, Surroundings, TrainerSetup
from sweepjob.metrics.sources.push.file import PushFile
from sweepjob.metrics.sources.push.parser import EXAMPLE, MAX_LINE_BYTES, PushParser
lazy from sweepjob.metrics.request import RefusedError, Request

METRICS_ROUTE = "/metrics"

_MAX_WAITING_VALUES = 10_000


class Push(Source):
    advice = (
        'Call sweepjob.log({{"{name}": value}}) or append such a JSON line to $SWEEP_METRICS_FILE. If the script '
        "reports in another way, set spec.metrics.source to mlflow, wandb, tensorboard or stdout."
    )

    @staticmethod
    def variables(scratch: str, url: str, trainer: TrainerSetup) -> dict[str, str]:
        return {"SWEEP_METRICS_FILE": f"{scratch}/{METRICS_FILE}", "SWEEP_METRICS_URL": url + METRICS_ROUTE}

    def __init__(self, surroundings: Surroundings) -> None:
        super().__init__(surroundings)
        self._parser = PushParser(surroundings.settings.primary_metric, surroundings.notes)
        self._file = PushFile(surroundings.scratch / METRICS_FILE, self._parser, surroundings.notes)
        # Each request's reports wait behind the part of the file that was written before it.
        self._requests: deque[tuple[int, list[Report]]] = deque()
        self._waiting_values = 0
        self._lock = threading.Condition()

    def answer(self, request: Request) -> bool:
        if request.path.partition("?")[0].rstrip("/") != METRICS_ROUTE:
            return False
        try:
            if request.command not in ("POST", "PUT"):
                raise RefusedError(HTTPStatus.METHOD_NOT_ALLOWED, f"it is a {request.command}")
            self._enqueue(self._if_chosen(self._parser.parse(request.body(MAX_LINE_BYTES))))
        except (RefusedError, ValueError) as error:
            message = f"A request to $SWEEP_METRICS_URL was refused: {error}. POST {EXAMPLE}."
            self.surroundings.notes.add("request", message)
            status = error.status if isinstance(error, RefusedError) else HTTPStatus.BAD_REQUEST
            raise RefusedError(status, message) from None
        request.reply({})
        return True

    def read(self) -> list[Report] | None:
        with self._lock:
            if (lines := self._file.read(self._requests[0][0] if self._requests else None)) is not None:
                return self._if_chosen(lines)
            if not self._requests:
                return None
            _, reports = self._requests.popleft()
            self._waiting_values -= _count_values(reports)
            self._lock.notify_all()
            return reports

    def drain(self) -> Iterator[list[Report]]:
        yield from super().drain()
        yield self._if_chosen(self._file.finish())

    def _if_chosen(self, reports: list[Report]) -> list[Report]:
        chosen = self.surroundings.settings.source
        if chosen == "push" or not reports:
            return reports
        self.surroundings.notes.wrong_source("pushes metrics", chosen, "push")
        return []

    def _enqueue(self, reports: list[Report]) -> None:
        with self._lock:
            # Slows a flood to the pace of the polls, so memory stays bounded and nothing is refused.
            self._lock.wait_for(lambda: self._waiting_values <= _MAX_WAITING_VALUES)
            self._waiting_values += _count_values(reports)
            self._requests.append((self._file.size(), reports))
        self.surroundings.arrived.set()


def _count_values(reports: list[Report]) -> int:
    return 1 + sum(len(report.values) for report in reports)


SOURCE = Push
