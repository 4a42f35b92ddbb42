"""The HTTP endpoint that couriers send files to and fetch them from."""

import asyncio
import errno
import json
import logging
from collections.abc import AsyncIterator, Coroutine, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from typing import Any

import aiohttp
from aiohttp import web
from aiohttp.typedefs import Handler

from sweepjob.files.parcel import ASK_HEADER, FILES_PATH, PIECE_BYTES, Parcel, ParcelError, as_file, write_parcel
from sweepjob.files.protocol import Ask, Permit
from sweepjob.vault.calls import Operator, UnansweredError
from sweepjob.vault.keeper import BusyError, FullError, Keeper
from sweepjob.vault.place import TRIAL_NAME, NotHeldError, Place

_log = logging.getLogger(__name__)

_MOST_TRANSFERS = 8
"""Bounds the memory."""
_MOST_FOR_CHECKPOINTS = 4
"""The other turns are left to trials whose GPU is waiting."""
_SILENT_SECONDS = 120
_LASTING = (errno.ENODATA, errno.EROFS, errno.ENAMETOOLONG, errno.EINVAL, errno.EILSEQ, errno.EOPNOTSUPP)


async def serve(
    place: Place, operator_url: str, credentials: Path, address: tuple[str | None, int], sweep: str, *, prunes: bool
) -> None:
    asyncio.get_running_loop().set_default_executor(ThreadPoolExecutor(4 * _MOST_TRANSFERS))
    async with aiohttp.ClientSession() as session:
        operator = Operator(session, operator_url, credentials, sweep)
        keeper = Keeper(place, operator, prunes=prunes)
        application = _Endpoint(keeper, operator).application()
        runner = web.AppRunner(application, access_log=None, read_bufsize=PIECE_BYTES, shutdown_timeout=1)
        await runner.setup()
        try:
            await web.TCPSite(runner, *address).start()
            await keeper.run()
        finally:
            await runner.cleanup()


class _Endpoint:
    def __init__(self, keeper: Keeper, operator: Operator) -> None:
        self._keeper, self._operator = keeper, operator
        self._transfers = 0

    def application(self) -> web.Application:
        application = web.Application(middlewares=[_explain])
        application.router.add_put(FILES_PATH, self._receive)
        application.router.add_get(FILES_PATH, self._send, allow_head=False)
        return application

    async def _receive(self, request: web.Request) -> web.Response:
        async with self._admitted(request, "checkpoint", "save") as ask:

            async def displaces() -> Sequence[str]:
                return (await self._authorize(request, ask)).displaces

            parcel = await asyncio.to_thread(Parcel, as_file(_body(request, asyncio.get_running_loop())))
            await self._keeper.store(ask.trial, parcel, displaces, is_last=ask.purpose == "save")
        return web.Response(status=204)

    async def _send(self, request: web.Request) -> web.StreamResponse:
        loop, response = asyncio.get_running_loop(), web.StreamResponse()

        def send(trial: str) -> None:
            with self._keeper.place.reading(trial) as stored:
                if stored is None:
                    response.set_status(204)
                    return
                for piece in write_parcel(*stored):
                    _wait(response.prepare(request), loop)  # As late as can be, since only a status can tell a cause.
                    _wait(response.write(piece), loop)

        async with self._admitted(request, "restore") as ask:
            try:
                await asyncio.to_thread(send, ask.trial)
            except OSError as error:
                if not response.prepared:
                    raise
                _log.warning("the files of %s were not all sent: %s", ask.trial, error)
        return response

    @asynccontextmanager
    async def _admitted(self, request: web.Request, *purposes: str) -> AsyncIterator[Ask]:
        arrival, ask = self._keeper.tick(), _read_ask(request, purposes)
        await self._authorize(request, ask)
        if not self._keeper.is_open:
            raise BusyError(self._keeper.trouble.rstrip(".") or "the vault is starting")
        if self._transfers >= (_MOST_FOR_CHECKPOINTS if ask.purpose == "checkpoint" else _MOST_TRANSFERS):
            raise web.HTTPTooManyRequests(text="the vault is busy with other trials")

        def interrupt() -> None:
            if not is_over and request.transport:
                request.transport.abort()

        is_over = False
        self._transfers += 1
        try:
            async with self._keeper.turn(ask.trial, arrival, interrupt):
                yield ask
        finally:
            is_over = True
            self._transfers -= 1

    async def _authorize(self, request: web.Request, ask: Ask) -> Permit:
        if not (authorization := request.headers.get("Authorization")):
            raise web.HTTPUnauthorized(text="a bearer token is required")
        permit = await self._operator.repeat(ask, authorization)
        if permit.verdict != "go":
            raise web.HTTPForbidden(text="the operator does not allow this transfer")
        return permit


def _read_ask(request: web.Request, purposes: Sequence[str]) -> Ask:
    try:
        ask = Ask(**json.loads(request.headers[ASK_HEADER]))
        if TRIAL_NAME.fullmatch(ask.trial) and ask.purpose in purposes:
            return ask
    except KeyError, TypeError, ValueError:
        pass
    raise web.HTTPBadRequest(text=f"{ASK_HEADER} must name a trial, and {' or '.join(purposes)} as its purpose")


@web.middleware
async def _explain(request: web.Request, handler: Handler) -> web.StreamResponse:
    """The status tells the courier whether to try again."""
    try:
        return await handler(request)
    except NotHeldError:
        return web.Response(status=409)
    except (BusyError, UnansweredError, EOFError, ConnectionError, TimeoutError) as error:
        status, cause = 503, str(error)
    except (ParcelError, UnicodeError) as error:
        status, cause = 400, str(error)
    except FullError as error:
        status, cause = 507, str(error)
    except OSError as error:
        _log.warning("a transfer failed: %s", error)
        is_lasting = isinstance(error, PermissionError) or error.errno in _LASTING
        status, cause = 507 if is_lasting else 503, f"the vault failed ({error})"
    return web.Response(status=status, body=cause.encode(errors="backslashreplace"))


def _body(request: web.Request, loop: asyncio.AbstractEventLoop) -> Iterator[bytes]:
    """For another thread to read."""
    with suppress(aiohttp.http.HttpProcessingError, web.RequestPayloadError):
        while piece := _wait(request.content.readany(), loop):
            yield piece


def _wait[T](step: Coroutine[Any, Any, T], loop: asyncio.AbstractEventLoop) -> T:
    return asyncio.run_coroutine_threadsafe(asyncio.wait_for(step, _SILENT_SECONDS), loop).result()
