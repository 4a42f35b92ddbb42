"""Serves the live dashboard to one user's browser.

It reads with that user's credentials, so nothing else may reach it. It listens on loopback, and every path starts
with a secret that other web pages and other users of the machine do not know. It changes nothing.
"""

import hashlib
import json
import secrets
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

from sweepjob.api.result import SweepResult
from sweepjob.client import SweepHandle
from sweepjob.dashboard.page import dashboard_html
from sweepjob.dashboard.view import view_json
from sweepjob.errors import ManifestError, NotFoundError, SweepError

_LOOPBACK_NAMES = ("127.0.0.1", "localhost")
_MAX_WATCHES = 4
_HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": "frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
}


class DashboardServer(ThreadingHTTPServer):
    """`find` gives the sweeps to offer, the one to show first at their head. Port 0 is any free one."""

    def __init__(self, find: Callable[[], Sequence[SweepHandle]], port: int = 0) -> None:
        self.sweeps = _Sweeps(find)
        self.page = dashboard_html()
        self.prefix = f"/{secrets.token_urlsafe(24)}/"
        self._invitation = f"/{secrets.token_urlsafe(24)}"
        super().__init__((_LOOPBACK_NAMES[0], port), _Handler)

    @property
    def url(self) -> str:
        return self._url_of(self.prefix)

    @property
    def invitation_url(self) -> str:
        """Leads to `url`, once. It is for a browser's command line, which other users can read."""
        return self._url_of(self._invitation)

    def redeem(self, path: str) -> bool:
        if is_invited := secrets.compare_digest(path.encode(), self._invitation.encode()):
            self._invitation = f"/{secrets.token_urlsafe(24)}"
        return is_invited

    def _url_of(self, path: str) -> str:
        return f"http://{_LOOPBACK_NAMES[0]}:{self.server_port}{path}"


class _Sweeps:
    def __init__(self, find: Callable[[], Sequence[SweepHandle]]) -> None:
        self._find = find
        self._handles: dict[str, SweepHandle] = {}
        self._watches: dict[str, Iterator[SweepResult]] = {}
        self._lock = threading.Lock()

    def listing(self) -> str:
        handles = self._handles = {_key(handle): handle for handle in self._find()}
        return json.dumps([{"key": key, "name": each.name, "location": each.location} for key, each in handles.items()])

    def view(self, key: str, *, follows: bool) -> str:
        """A page that `follows` the sweep has it already, and can wait a second to have only the changes read."""
        if (handle := self._handles.get(key)) is None:
            raise NotFoundError("this sweep is not here any more")
        # A watch is taken out while it is in use, so a second tab starts its own, and a broken one is dropped.
        with self._lock:
            watch = self._watches.pop(key, None)
        if not (follows and watch):
            watch = handle.watch()
        result = next(watch)
        with self._lock:
            self._watches = dict([*self._watches.items(), (key, watch)][-_MAX_WATCHES:])
        return view_json(result, logs=True)


def _key(handle: SweepHandle) -> str:
    """A name alone may stand for a local sweep and for a cluster's."""
    return f"{handle.name}-{hashlib.sha256(repr(handle.location).encode()).hexdigest()[:6]}"


class _Handler(BaseHTTPRequestHandler):
    server: DashboardServer
    timeout = 60

    def do_GET(self) -> None:
        # A page that has pointed its own name at 127.0.0.1 still sends that name. A tunnel may change the port.
        is_local = self.headers.get("Host", "").partition(":")[0] in _LOOPBACK_NAMES
        prefix = self.server.prefix
        if is_local and secrets.compare_digest(self.path[: len(prefix)].encode(), prefix.encode()):
            self._answer()
        elif is_local and self.server.redeem(self.path):
            self._send(HTTPStatus.SEE_OTHER, "", Location=prefix)
        else:
            self._send(HTTPStatus.FORBIDDEN, "open the whole address that `sweepjob dashboard` printed")

    def log_message(self, format: str, *args: Any) -> None:
        """Logs nothing, since every path holds the secret."""

    def _answer(self) -> None:
        path, _, query = self.path.removeprefix(self.server.prefix).partition("?")
        try:
            match path.split("/"):
                case [""]:
                    self._send(HTTPStatus.OK, self.server.page, "text/html")
                case ["sweeps"]:
                    self._send(HTTPStatus.OK, self.server.sweeps.listing(), "application/json")
                case ["sweeps", key]:
                    view = self.server.sweeps.view(key, follows=query == "follow")
                    self._send(HTTPStatus.OK, view, "application/json")
                case _:
                    raise NotFoundError("there is no such page")
        except (SweepError, ManifestError) as error:
            self._send(HTTPStatus.NOT_FOUND if isinstance(error, NotFoundError) else HTTPStatus.BAD_GATEWAY, str(error))

    def _send(self, status: HTTPStatus, text: str, content_type: str = "text/plain", **headers: str) -> None:
        body = text.encode(errors="replace")
        headers |= _HEADERS | {"Content-Type": f"{content_type}; charset=utf-8", "Content-Length": str(len(body))}
        with suppress(ConnectionError):  # The tab was closed meanwhile.
            self.send_response(status)
            for name, value in headers.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(body)
