"""Passes a trainer's MLflow calls on to the user's server, which then names the runs and checks the credentials."""

import http.client
import json
import time
from collections.abc import Iterator
from contextlib import suppress
from http import HTTPStatus
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlsplit

from sweepjob.metrics.notes import Notes
from sweepjob.metrics.request import PIECE_BYTES, RefusedError, Request
from sweepjob.metrics.sources.mlflow.folders import Folders
from sweepjob.metrics.sources.mlflow.upstream import Upstream

_ARTIFACTS = "/api/2.0/mlflow-artifacts/artifacts/"
_OWN_TO_A_CONNECTION = frozenset({"connection", "host", "keep-alive", "transfer-encoding", "expect", "accept-encoding"})
_ROUTES_WITH_NEWS = ("runs/create", "runs/update", "logged-models")
_CLOSING_SECONDS = 3


class Forwarder:
    def __init__(self, upstream: Upstream, folders: Folders, notes: Notes) -> None:
        self.run_id: str | None = None
        """The run that first logged the primary metric or, until one has, the first that the script started."""
        self._upstream = upstream
        self._folders = folders
        self._notes = notes
        self._has_primary_run = False
        self._open_runs: set[str] = set()
        self._artifact_folders: dict[str, Path] = {}
        self._credentials: dict[str, str] = {}

    def logged_primary(self, run_id: str) -> None:
        if not self._has_primary_run:
            self.run_id, self._has_primary_run = run_id, True

    def forward(self, request: Request, route: str | None, body: bytes | None) -> None:
        """`body` is None if it is still to be read."""
        headers = {name.lower(): value for name, value in request.headers.items()}
        headers = {name: value for name, value in headers.items() if name not in _OWN_TO_A_CONNECTION}
        if body is not None:
            headers.pop("content-length", None)
            self._credentials = headers
        try:
            content = self._pieces(request) if body is None else body
            response = self._upstream.request(request.command, request.path, content, headers)
            reply = response.read() if route in _ROUTES_WITH_NEWS else None
        except (OSError, http.client.HTTPException) as error:
            message = f"The MLflow server {self._upstream.name} could not be reached: {error}."
            self._notes.add("mlflow server", message)
            # The client then retries, and in the end raises, just as it would on its own.
            raise RefusedError(HTTPStatus.BAD_GATEWAY, message, "TEMPORARILY_UNAVAILABLE") from None
        if reply is not None and response.status == HTTPStatus.OK:
            with suppress(AttributeError, KeyError, TypeError, ValueError):
                self._learn(route, json.loads(reply))
        _pass_on(response, reply, request)

    def end_runs(self, *, killed: bool) -> None:
        """Ends the runs that the script left open. A killed script may have called its run finished on the way out."""
        deadline = time.monotonic() + _CLOSING_SECONDS
        own = [self.run_id] if self.run_id and (killed or self.run_id in self._open_runs) else []
        for run_id in [*own, *self._open_runs.difference(own)]:
            fields = {"run_id": run_id, "status": "KILLED" if killed else "FAILED", "end_time": int(time.time() * 1000)}
            body, headers = json.dumps(fields).encode(), self._credentials | {"content-type": "application/json"}
            if (timeout := deadline - time.monotonic()) > 0:
                with suppress(OSError):
                    self._upstream.request("POST", "/api/2.0/mlflow/runs/update", body, headers, timeout).close()

    def _learn(self, route: str | None, reply: dict[str, Any]) -> None:
        info = reply.get("run_info") or (reply.get("run") or reply["model"])["info"]
        if route in ("runs/create", "runs/update"):
            self.run_id = self.run_id or info["run_id"]
            (self._open_runs.add if info["status"] == "RUNNING" else self._open_runs.discard)(info["run_id"])
        address = urlsplit(info["artifact_uri"])
        prefix = address.path.strip("/") + "/"
        if address.scheme == "mlflow-artifacts" and prefix not in self._artifact_folders:
            is_model = route == "logged-models"
            self._artifact_folders[prefix] = (
                self._folders.for_model(info["name"]) if is_model else self._folders.for_run()
            )

    def _pieces(self, request: Request) -> Iterator[bytes]:
        """The request's body. An artifact is copied to the output folder as it passes."""
        pieces = request.pieces()
        if request.command == "PUT" and (copy := self._copy_path(request.path)):
            piece = b""
            try:
                copy.parent.mkdir(parents=True, exist_ok=True)
                with copy.open("wb") as file:
                    for piece in pieces:
                        file.write(piece)
                        sent, piece = piece, b""
                        yield sent
            except ConnectionError:
                raise
            except OSError as error:
                self._notes.add(
                    "mlflow copy",
                    f"Artifacts reached the MLflow server but not the output folder ({error.strerror}). Set "
                    "securityContext.runAsUser or fsGroup in the template, so that the sidecar may write there.",
                )
                yield piece
        yield from pieces

    def _copy_path(self, path: str) -> Path | None:
        name = unquote(urlsplit(path).path).removeprefix(_ARTIFACTS)
        for prefix, folder in list(self._artifact_folders.items()):
            parts = name.removeprefix(prefix).split("/")
            if name.startswith(prefix) and ".." not in parts and "\0" not in name:
                return folder.joinpath(*parts)
        return None


def _pass_on(response: http.client.HTTPResponse, reply: bytes | None, request: Request) -> None:
    request.send_response_only(response.status)
    for name, value in response.getheaders():
        if name.lower() not in _OWN_TO_A_CONNECTION:
            request.send_header(name, value)
    if response.getheader("Content-Length") is None:
        request.send_header("Connection", "close")
    request.end_headers()
    try:
        for piece in iter(lambda: response.read(PIECE_BYTES), b"") if reply is None else [reply]:
            request.wfile.write(piece)
    except http.client.HTTPException:
        request.close_connection = True
