"""Takes the metrics out of a trainer's MLflow calls, and has a server or its stand-in answer them."""

import json
import threading
from collections.abc import Callable, Mapping
from http import HTTPStatus
from pathlib import Path
from typing import Any
from urllib.parse import parse_qsl, urlsplit

from sweepjob.metrics.mlflow import can_forward_to
from sweepjob.metrics.mlflow.folders import Folders
from sweepjob.metrics.mlflow.forwarding import Forwarder
from sweepjob.metrics.mlflow.parameters import LoggedParameters, read_parameters
from sweepjob.metrics.mlflow.points import Point, Repeats, read_points
from sweepjob.metrics.mlflow.store import Store
from sweepjob.metrics.mlflow.upstream import Upstream
from sweepjob.metrics.notes import Notes
from sweepjob.metrics.report import Report
from sweepjob.metrics.request import Request
from sweepjob.metrics.server import RefusedError
from sweepjob.metrics.settings import TRACKING_URI, CollectorSettings
from sweepjob.metrics.values import group_by_step

TRIAL_TAG = "sweepjob.trial"
MAX_REQUEST_BYTES = 2 * 1024 * 1024
"""Twice what MLflow allows a batch."""

_API = "/api/2.0/mlflow/"


class MlflowEndpoint:
    def __init__(
        self,
        settings: CollectorSettings,
        output: Path,
        environment: Mapping[str, str],
        deliver: Callable[[list[Report]], None],
        notes: Notes,
    ) -> None:
        self._settings = settings
        self._deliver = deliver
        self._notes = notes
        self._repeats = Repeats()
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

    def poll(self) -> list[Report]:
        """The reports that had to wait for their place in the order, and now have it.

        Call it whenever no delivered report is left to take, without holding a lock that `deliver` needs.
        """
        return []

    def flush(self) -> list[Report]:
        """All reports that still wait. Call it once the server is closed and the delivered reports are taken."""
        return []

    def end_runs(self, *, killed: bool) -> None:
        if self._forwarder:
            self._forwarder.end_runs(killed=killed)

    def answer(self, request: Request) -> None:
        url = urlsplit(request.path)
        if not url.path.startswith(_API):
            self._answer_other(request)
            return
        route, body = url.path.removeprefix(_API), request.body(MAX_REQUEST_BYTES)
        try:
            fields = dict(parse_qsl(url.query)) | (json.loads(body) if body else {})
            if route == "runs/create":
                body = json.dumps(self._label_run(fields)).encode()
            with self._lock:
                points = self._collect(route, fields)
                reply = {} if self._forwarder else self._store.answer(request.command, route, fields, points)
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

    def _collect(self, route: str, fields: dict[str, Any]) -> list[Point]:
        run_id = str(fields.get("run_id") or fields.get("run_uuid"))
        self._parameters.add(read_parameters(route, fields))
        points = self._repeats.remove(run_id, read_points(route, fields))
        if points:
            self._deliver(group_by_step(((point.key, point.step, point.value) for point in points), self._notes))
        if self._forwarder and any(point.key == self._settings.primary_metric for point in points):
            self._forwarder.logged_primary(run_id)
        return points
