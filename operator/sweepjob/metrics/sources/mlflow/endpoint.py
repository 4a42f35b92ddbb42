"""Takes the metrics out of a trainer's MLflow calls, and has a server or its stand-in answer them."""

import json
import threading
import time
from collections.abc import Mapping
from http import HTTPStatus
from pathlib import Path
from typing import Any
from urllib.parse import parse_qsl, urlsplit

from sweepjob.metrics.notes import Notes
from sweepjob.metrics.report import Report
from sweepjob.metrics.request import Request
from sweepjob.metrics.server import RefusedError
from sweepjob.metrics.settings import TRACKING_URI, CollectorSettings
from sweepjob.metrics.sources.mlflow import can_forward_to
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


class MlflowEndpoint:
    def __init__(
        self,
        settings: CollectorSettings,
        scratch: Path,
        output: Path,
        environment: Mapping[str, str],
        notes: Notes,
    ) -> None:
        self._settings = settings
        self._journal = Journal(scratch, notes)
        self._selection = Selection(settings.primary_metric, notes)
        self._joiner = Joiner(settings.primary_metric, notes)
        self._stored = Repeats()
        self._parameters = LoggedParameters()
        self._lock = threading.Lock()
        folders = Folders(output)
        self._store = Store(folders)
        self._forwarder: Forwarder | None = None
        server = (settings.forward_to or environment.get(TRACKING_URI, "")).strip()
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

    @property
    def logged_parameters(self) -> dict[str, str]:
        """What the script logged as parameters, but for long ones and those that it gave several values."""
        return self._parameters.values

    def read(self) -> list[Report] | None:
        """The reports in the next piece of the journal, or None if there is nothing more for now."""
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

    def flush(self) -> list[Report]:
        """The report that still waits for more of its step. Call it once the trainer is gone and all is read."""
        self._journal.discard()
        self._selection.finish()
        return self._joiner.release()

    def end_runs(self, *, killed: bool) -> None:
        if self._forwarder:
            self._forwarder.end_runs(killed=killed)

    def answer(self, request: Request) -> None:
        is_journaled = request.path.startswith(f"{JOURNALED}/")
        request.path = request.path.removeprefix(JOURNALED) if is_journaled else request.path
        url = urlsplit(request.path)
        if not url.path.startswith(_API):
            self._answer_other(request)
            return
        route, body = url.path.removeprefix(_API), request.body(MAX_REQUEST_BYTES)
        try:
            fields = dict(parse_qsl(url.query)) | (json.loads(body) if body else {})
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
            if points and not is_journaled:
                self._journal.append(run_id, points)
            if self._forwarder:
                return {}
            return self._store.answer(method, route, fields, self._stored.remove(run_id, points))
