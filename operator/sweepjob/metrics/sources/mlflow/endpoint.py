"""Takes the metrics out of a trainer's MLflow calls, and has a server or its stand-in answer them."""

import json
import threading
import time
from collections.abc import Iterator, Mapping
from http import HTTPStatus
from typing import Any
from urllib.parse import parse_qsl, urlsplit

from sweepjob.metrics.report import Report
from sweepjob.metrics.request import RefusedError, Request
from sweepjob.metrics.settings import CollectorSettings
from sweepjob.metrics.source import PodAccess, Source, Surroundings, TrainerSetup
from sweepjob.metrics.sources.mlflow.access import FORWARDING, TRACKING_URI, can_forward_to, check_server
from sweepjob.metrics.sources.mlflow.folders import Folders
from sweepjob.metrics.sources.mlflow.forwarding import Forwarder
from sweepjob.metrics.sources.mlflow.joining import Joiner
from sweepjob.metrics.sources.mlflow.journal import Journal
from sweepjob.metrics.sources.mlflow.parameters import LoggedParameters, read_parameters
from sweepjob.metrics.sources.mlflow.points import Repeats, read_points
from sweepjob.metrics.sources.mlflow.selection import Selection
from sweepjob.metrics.sources.mlflow.store import Store
from sweepjob.metrics.sources.mlflow.upstream import Upstream
from sweepjob.trainer_path.sweepjob_mlflow import JOURNALED

TRIAL_TAG = "sweepjob.trial"
MAX_REQUEST_BYTES = 2 * 1024 * 1024
"""Twice what MLflow allows a batch."""

_API = "/api/2.0/mlflow/"


class MlflowEndpoint(Source):
    advice = (
        'Call mlflow.log_metric("{name}", value), and remove any call of mlflow.set_tracking_uri: name that '
        "server in spec.metrics.forwardTo instead."
    )
    log_sign = ("MLflow", r"\bmlflow\b|\bmlruns\b|View run .{1,100} at: ")

    @staticmethod
    def variables(scratch: str, url: str, trainer: TrainerSetup) -> dict[str, str]:
        # Links to runs would point at this loopback address.
        return {TRACKING_URI: url, "MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT": "true"}

    @staticmethod
    def pod_access(settings: CollectorSettings, trainer: TrainerSetup) -> PodAccess:
        check_server(settings.forward_to, trainer.variables.get(TRACKING_URI))
        may_forward = settings.forward_to or TRACKING_URI in trainer.variables or trainer.has_env_from
        return FORWARDING if may_forward else PodAccess()

    @staticmethod
    def servers(settings: CollectorSettings, environment: Mapping[str, str]) -> list[str]:
        return [(settings.forward_to or environment.get(TRACKING_URI, "")).strip()]

    def __init__(self, surroundings: Surroundings) -> None:
        super().__init__(surroundings)
        settings, environment, notes = surroundings.settings, surroundings.environment, surroundings.notes
        self._settings = settings
        self._journal = Journal(surroundings.scratch, notes)
        self._selection = Selection(settings.primary_metric, notes)
        self._joiner = Joiner(settings.primary_metric, notes)
        self._stored = Repeats()
        self._parameters = LoggedParameters()
        self._lock = threading.Lock()
        folders = Folders(surroundings.output)
        self._store = Store(folders)
        self._forwarder: Forwarder | None = None
        [server] = self.servers(settings, environment)
        if can_forward_to(server):
            self._forwarder = Forwarder(Upstream(server, environment), folders, notes)
        elif server:
            notes.add(
                "mlflow server",
                f"Nothing was logged to {'spec.metrics.forwardTo' if settings.forward_to else TRACKING_URI}, which is "
                "not an http or https URL. Run `mlflow server`, and name it in spec.metrics.forwardTo.",
            )

    @property
    def run_id(self) -> str | None:
        return self._forwarder.run_id if self._forwarder else None

    def read(self) -> list[Report] | None:
        now = time.monotonic()
        if (entries := self._journal.read()) is None:
            return self._joiner.release_if_due(now) or None
        reports = []
        for entry in entries:
            for point, step in self._selection.select(entry):
                reports += self._joiner.add(entry.run_id, point, step, now)
                if self._forwarder and point.key == self._settings.primary_metric:
                    self._forwarder.logged_primary(entry.run_id)
        return reports

    def drain(self) -> Iterator[list[Report]]:
        yield from super().drain()
        self._journal.discard()
        self._selection.finish()
        yield self._joiner.release()

    def end(self, *, killed: bool) -> None:
        if self._forwarder:
            self._forwarder.end_runs(killed=killed)

    def answer(self, request: Request) -> bool:
        is_journaled = request.path.startswith(f"{JOURNALED}/")
        request.path = request.path.removeprefix(JOURNALED) if is_journaled else request.path
        url = urlsplit(request.path)
        if url.path.startswith(_API):
            self._answer_api(request, url.path.removeprefix(_API), url.query, is_journaled=is_journaled)
        else:
            self._answer_other(request)
        return True

    def _answer_api(self, request: Request, route: str, query: str, *, is_journaled: bool) -> None:
        body = request.body(MAX_REQUEST_BYTES)
        try:
            fields = dict(parse_qsl(query)) | (json.loads(body) if body else {})
            if route == "runs/create":
                body = json.dumps(self._label_run(fields)).encode()
            reply = self._take(request.command, route, fields, is_journaled=is_journaled)
        except (AttributeError, KeyError, OverflowError, RecursionError, TypeError, ValueError) as error:
            message = f"The request to {route} is malformed: {error!r:.200}"
            raise RefusedError(HTTPStatus.BAD_REQUEST, message, "INVALID_PARAMETER_VALUE") from None
        if self._forwarder:
            self._forwarder.forward(request, route, body)
        else:
            request.reply(reply)

    def _answer_other(self, request: Request) -> None:
        """Artifacts, traces and the server's description of itself."""
        if self._forwarder:
            has_body = "Transfer-Encoding" in request.headers or request.headers.get("Content-Length", "0") != "0"
            self._forwarder.forward(request, None, None if has_body else b"")
            return
        for _ in request.pieces():
            pass
        request.reply(self._store.answer(request.command, urlsplit(request.path).path, {}, []))

    def _label_run(self, fields: dict[str, Any]) -> dict[str, Any]:
        tags = fields.setdefault("tags", [])
        if not fields.get("run_name") and all(tag["key"] != "mlflow.runName" for tag in tags):
            fields["run_name"] = self._settings.trial_name
        if all(tag["key"] != TRIAL_TAG for tag in tags):
            tags.append({"key": TRIAL_TAG, "value": self._settings.trial_name})
        return fields

    def _take(self, method: str, route: str, fields: dict[str, Any], *, is_journaled: bool) -> dict[str, Any]:
        """Keeps what a call logs, and gives the stand-in's answer unless there is a server."""
        run_id, points = str(fields.get("run_id") or fields.get("run_uuid")), read_points(route, fields)
        with self._lock:
            self._parameters.add(read_parameters(route, fields))
            self.logged_parameters = self._parameters.values
            if points and not is_journaled:
                self._journal.append(run_id, points)
            if self._forwarder:
                return {}
            return self._store.answer(method, route, fields, self._stored.remove(run_id, points))
