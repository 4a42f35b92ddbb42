"""Serves the live dashboard to one user's browser.

It reads and steers with that user's credentials, so nothing else may reach it. It listens on loopback, and every path
starts with a secret that other web pages and other users of the machine do not know. An order to change something
must also come from the page itself.
"""

import asyncio
import hashlib
import json
import secrets
import socket
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import Future

from aiohttp import web
from aiohttp.typedefs import Handler

from sweepjob.analysis.comparison import compare_sweeps
from sweepjob.client import SweepHandle
from sweepjob.dashboard.feed import Feed
from sweepjob.dashboard.page import dashboard_html
from sweepjob.dashboard.steering import Order, carry_out
from sweepjob.dashboard.view import as_json
from sweepjob.errors import ManifestError, NotFoundError, SweepError

_LOOPBACK_NAMES = ("127.0.0.1", "localhost")
_MAX_FEEDS = 8
_PROBE_SECONDS = 3
_REFUSALS = {NotFoundError: web.HTTPNotFound, ManifestError: web.HTTPBadRequest, SweepError: web.HTTPBadGateway}
_HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": "frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
}


class DashboardServer:
    """`find` gives the sweeps to offer, the one to show first at their head. Port 0 is any free one."""

    def __init__(self, find: Callable[[], Sequence[SweepHandle]], port: int = 0, *, read_only: bool = False) -> None:
        self._find, self._read_only = find, read_only
        self._handles: dict[str, SweepHandle] = {}
        self._feeds: dict[tuple[str, str], Feed] = {}
        self._html = dashboard_html(read_only=read_only)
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
        app.router.add_get("/{secret}/sweeps/{key}", self._update)
        app.router.add_get("/{secret}/sweeps/{key}/logs/{trial}/{attempt:[0-9]{1,9}}", self._log)
        app.router.add_get("/{secret}/comparison", self._comparison)
        if not self._read_only:
            app.router.add_post("/{secret}/sweeps/{key}/orders", self._order)
        # There is no access log, since every path holds the secret.
        runner = web.AppRunner(app, access_log=None, shutdown_timeout=0.1, handler_cancellation=True)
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
            refusal = next(refusal for kind, refusal in _REFUSALS.items() if isinstance(error, kind))
            raise refusal(text=str(error).encode(errors="replace").decode()) from error

    async def _page(self, _: web.Request) -> web.Response:
        return web.Response(text=self._html, content_type="text/html")

    async def _listing(self, _: web.Request) -> web.Response:
        found = {_key(handle): handle for handle in await _in_thread(self._find)}
        # A sweep also drops out of the list while its cluster is away. Only its handle can tell that from a deletion.
        self._handles |= found
        return web.json_response(
            [{"key": key, "name": each.name, "location": each.location} for key, each in found.items()]
        )

    async def _update(self, request: web.Request) -> web.Response:
        """What has changed `since` an earlier update. A feed serves each of its tokens once, so none is missed."""
        handle = self._handle(key := request.match_info["key"])
        feed = self._feeds.pop((key, request.query.get("since", "")), None) or Feed(handle)
        token = secrets.token_urlsafe(6)
        text = await _while_reachable(handle, lambda: as_json(feed.next_update() | {"token": token}))
        self._feeds = dict([*self._feeds.items(), ((key, token), feed)][-_MAX_FEEDS:])
        return web.json_response(text=text)

    async def _log(self, request: web.Request) -> web.StreamResponse:
        """Goes on until the attempt ends, or the page hangs up."""
        path = request.match_info
        handle = self._handle(path["key"])
        pieces = await _in_thread(lambda: handle.logs(path["trial"], attempt=int(path["attempt"]), follow=True))
        response = web.StreamResponse(headers={"Content-Type": "text/plain; charset=utf-8"})
        piece = await _in_thread(lambda: next(pieces, None))
        await response.prepare(request)
        try:
            while piece is not None:
                await response.write(piece)
                piece = await _in_thread(lambda: next(pieces, None))
        except SweepError as error:
            await response.write(f"\n[The log breaks off here: {error}]\n".encode(errors="replace"))
        return response

    async def _comparison(self, request: web.Request) -> web.Response:
        handles = [self._handle(key) for key in request.query.getall("sweep", ())]
        comparison = await _in_thread(lambda: compare_sweeps([handle.result() for handle in handles]))
        return web.json_response(text=as_json(comparison.to_dict()))

    async def _order(self, request: web.Request) -> web.Response:
        # A browser names the page behind every POST, and lets no other page send JSON without our consent.
        if request.headers.get("Origin") != f"http://{request.host}" or request.content_type != "application/json":
            raise web.HTTPForbidden(text="only the dashboard's own page may steer a sweep")
        try:
            order = Order(**await request.json())
        except (json.JSONDecodeError, UnicodeDecodeError, TypeError) as error:
            raise web.HTTPBadRequest(text="an order is a JSON object") from error
        handle = self._handle(request.match_info["key"])
        await _in_thread(lambda: carry_out(order, handle))
        return web.json_response({})

    def _handle(self, key: str) -> SweepHandle:
        if key not in self._handles:
            raise NotFoundError("this sweep is not here")
        return self._handles[key]


def _key(handle: SweepHandle) -> str:
    """A name alone may stand for a local sweep and for a cluster's."""
    return f"{handle.name}-{hashlib.sha256(repr(handle.location).encode()).hexdigest()[:6]}"


async def _add_headers(_: web.Request, response: web.StreamResponse) -> None:
    response.headers.update(_HEADERS)


async def _while_reachable[T](handle: SweepHandle, read: Callable[[], T]) -> T:
    """A watch sits out an outage for minutes in silence, and the page is to hear of it."""
    reading = _in_thread(read)
    try:
        while not (await asyncio.wait([reading], timeout=_PROBE_SECONDS))[0]:
            await _in_thread(handle.status)
        return reading.result()
    finally:
        reading.cancel()


def _in_thread[T](read: Callable[[], T]) -> asyncio.Future[T]:
    """With `asyncio.to_thread`, Ctrl-C would wait for minutes on a cluster that does not answer."""
    outcome = Future[T]()
    outcome.set_running_or_notify_cancel()

    def run() -> None:
        try:
            outcome.set_result(read())
        except Exception as error:
            outcome.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return asyncio.wrap_future(outcome)
