"""Serves the live dashboard to one user's browser.

It reads with that user's credentials, so nothing else may reach it. It listens on loopback, and every path starts
with a secret that other web pages and other users of the machine do not know. It changes nothing.
"""

import asyncio
import hashlib
import secrets
import socket
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future

from aiohttp import web
from aiohttp.typedefs import Handler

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


class DashboardServer:
    """`find` gives the sweeps to offer, the one to show first at their head. Port 0 is any free one."""

    def __init__(self, find: Callable[[], Sequence[SweepHandle]], port: int = 0) -> None:
        self._find = find
        self._handles: dict[str, SweepHandle] = {}
        self._watches: dict[str, Iterator[SweepResult]] = {}
        self._html = dashboard_html()
        self.prefix = f"/{secrets.token_urlsafe(24)}/"
        self._invitation = f"/{secrets.token_urlsafe(24)}"
        self.socket = socket.create_server((_LOOPBACK_NAMES[0], port))
        origin = "http://{}:{}".format(*self.socket.getsockname())
        self.url = origin + self.prefix
        self.invitation_url = origin + self._invitation
        """Leads to `url`, once. It is for a browser's command line, which other users can read."""

    async def serve(self) -> None:
        """Answers until it is cancelled."""
        app = web.Application(middlewares=[self._guard])
        app.on_response_prepare.append(_add_headers)
        app.router.add_get("/{secret}/", self._page)
        app.router.add_get("/{secret}/sweeps", self._listing)
        app.router.add_get("/{secret}/sweeps/{key}", self._view)
        # There is no access log, since every path holds the secret.
        runner = web.AppRunner(app, access_log=None, shutdown_timeout=0.1)
        await runner.setup()
        try:
            await web.SockSite(runner, self.socket).start()
            await asyncio.Event().wait()
        finally:
            await runner.cleanup()

    @web.middleware
    async def _guard(self, request: web.Request, handler: Handler) -> web.StreamResponse:
        # A page that has pointed its own name at 127.0.0.1 still sends that name. A tunnel may change the port.
        is_local = request.headers.get("Host", "").partition(":")[0] in _LOOPBACK_NAMES
        path = request.raw_path.encode(errors="replace")
        if is_local and secrets.compare_digest(path, self._invitation.encode()):
            self._invitation = f"/{secrets.token_urlsafe(24)}"
            raise web.HTTPSeeOther(self.prefix)
        if not (is_local and secrets.compare_digest(path[: len(self.prefix)], self.prefix.encode())):
            raise web.HTTPForbidden(text="open the whole address that `sweepjob dashboard` printed")
        try:
            return await handler(request)
        except (SweepError, ManifestError) as error:
            refusal = web.HTTPNotFound if isinstance(error, NotFoundError) else web.HTTPBadGateway
            raise refusal(text=str(error).encode(errors="replace").decode()) from error

    async def _page(self, _: web.Request) -> web.Response:
        return web.Response(text=self._html, content_type="text/html")

    async def _listing(self, _: web.Request) -> web.Response:
        self._handles = {_key(handle): handle for handle in await _in_thread(self._find)}
        return web.json_response(
            [{"key": key, "name": each.name, "location": each.location} for key, each in self._handles.items()]
        )

    async def _view(self, request: web.Request) -> web.Response:
        """A page that asks to `follow` has the sweep already, and can wait a second to have only the changes read."""
        if (handle := self._handles.get(key := request.match_info["key"])) is None:
            raise NotFoundError("this sweep is not here any more")
        # A watch is taken out while it is in use, so a second tab starts its own, and a broken one is dropped.
        watch = self._watches.pop(key, None)
        if watch is None or "follow" not in request.query:
            watch = handle.watch()
        view = await _in_thread(lambda: view_json(next(watch), logs=True))
        self._watches = dict([*self._watches.items(), (key, watch)][-_MAX_WATCHES:])
        return web.json_response(text=view)


def _key(handle: SweepHandle) -> str:
    """A name alone may stand for a local sweep and for a cluster's."""
    return f"{handle.name}-{hashlib.sha256(repr(handle.location).encode()).hexdigest()[:6]}"


async def _add_headers(_: web.Request, response: web.StreamResponse) -> None:
    response.headers.update(_HEADERS)


async def _in_thread[T](read: Callable[[], T]) -> T:
    """With `asyncio.to_thread`, Ctrl-C would wait for minutes on a cluster that does not answer."""
    outcome = Future[T]()
    outcome.set_running_or_notify_cancel()

    def run() -> None:
        try:
            outcome.set_result(read())
        except Exception as error:
            outcome.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return await asyncio.wrap_future(outcome)
