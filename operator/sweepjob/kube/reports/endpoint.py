"""The HTTP endpoint that sidecars, workers, couriers and vaults call."""

import asyncio
import hashlib
import json
import math
import time
from collections.abc import Callable, Mapping

from aiohttp import web
from aiohttp.typedefs import Handler
from cachetools import TTLCache

from sweepjob.files.protocol import HOLDINGS_PATH, PERMIT_PATH
from sweepjob.kube import telemetry
from sweepjob.kube.cluster.server import TOKEN_REVIEWS, ApiError, ApiServer
from sweepjob.kube.reports.files import Desks, decode_ask, decode_holdings
from sweepjob.kube.reports.intake import Intake
from sweepjob.kube.reports.workers import WorkerIntake
from sweepjob.metrics.batch import MAX_BATCH_BYTES, REPORTS_PATH, TOKEN_AUDIENCE, Batch
from sweepjob.worker.protocol import BELL_PATH, MAX_UPDATE_BYTES, WORK_PATH, Update

BYTES_PER_SECOND = 256 * 1024
BATCHES_PER_SECOND = 20
_WORKER_ALLOWANCE = 4
"""A worker speaks for several trials, and may send this many times as much."""
_BURST_SECONDS = 2
_REVIEWS_PER_SECOND = 2
_CACHE_SIZE = 50_000
_TOKEN_CACHE_SECONDS = 600
_BODY_TIMEOUT = 10
_BELL_BYTES = 32
_ASK_BYTES, _HOLDINGS_BYTES = 16 * 1024, 2 * 2**20
_POD_UID = "authentication.kubernetes.io/pod-uid"


class _Throttle:
    """A leaky bucket per caller, whose content is measured in seconds."""

    def __init__(self) -> None:
        self._empty_at: TTLCache[str, float] = TTLCache(_CACHE_SIZE, ttl=60)

    def charge(self, caller: str, cost: float) -> None:
        now = time.monotonic()
        empty_at = max(now, self._empty_at.get(caller, now))
        if (excess := empty_at - now - _BURST_SECONDS) > 0:
            raise web.HTTPTooManyRequests(text="Too many requests.", headers={"Retry-After": str(math.ceil(excess))})
        self._empty_at[caller] = empty_at + cost

    def refund(self, caller: str, cost: float) -> None:
        self._empty_at[caller] = self._empty_at.get(caller, 0) - cost


class Endpoint:
    """Takes reports only from a trial's own pod, which a token that is bound to that pod proves."""

    def __init__(
        self, api: ApiServer, intakes: Mapping[str, Intake], desks: Desks, is_leader: Callable[[], bool]
    ) -> None:
        self._api, self._intakes, self._desks, self._is_leader = api, intakes, desks, is_leader
        self._pods: TTLCache[bytes, str] = TTLCache(_CACHE_SIZE, ttl=_TOKEN_CACHE_SECONDS)
        self._reviews, self._batches = _Throttle(), _Throttle()

    def application(self) -> web.Application:
        application = web.Application(middlewares=[_count, self._if_leader])
        handlers = {REPORTS_PATH: self._receive, WORK_PATH: self._work, BELL_PATH: self._bell}
        for path, handler in (handlers | {PERMIT_PATH: self._permit, HOLDINGS_PATH: self._chores}).items():
            application.router.add_post(path, handler)
        return application

    @web.middleware
    async def _if_leader(self, request: web.Request, handler: Handler) -> web.StreamResponse:
        if self._is_leader():
            return await handler(request)
        # On a new connection, the Service may pick the leader.
        standby = web.Response(status=503, text="This replica is not the leader.")
        standby.force_close()
        return standby

    async def _receive(self, request: web.Request) -> web.Response:
        intake, batch = await self._read(request, Intake, Batch.decode, MAX_BATCH_BYTES)
        return web.json_response(intake.receive(batch)._asdict())

    async def _work(self, request: web.Request) -> web.Response:
        intake, update = await self._read(request, WorkerIntake, Update.decode, MAX_UPDATE_BYTES, _WORKER_ALLOWANCE)
        if (reply := intake.take(update)) is None:
            raise web.HTTPConflict(text="A later update has already come.")
        return web.json_response(reply.encode())

    async def _bell(self, request: web.Request) -> web.Response:
        intake, last_heard = await self._read(request, WorkerIntake, json.loads, _BELL_BYTES, _WORKER_ALLOWANCE)
        return web.json_response(await intake.worker.await_bell(last_heard))

    async def _permit(self, request: web.Request) -> web.Response:
        pod = await self._admit(request, _ASK_BYTES, _WORKER_ALLOWANCE)
        return web.json_response(self._desks.permit(pod, await _body(request, decode_ask, _ASK_BYTES))._asdict())

    async def _chores(self, request: web.Request) -> web.Response:
        pod = await self._admit(request, _HOLDINGS_BYTES, _WORKER_ALLOWANCE)
        holdings = await _body(request, decode_holdings, _HOLDINGS_BYTES)
        return web.json_response(self._desks.chores(pod, holdings)._asdict())

    async def _read[I: Intake, Body](
        self, request: web.Request, kind: type[I], decode: Callable[[bytes], Body], most_bytes: int, allowance: int = 1
    ) -> tuple[I, Body]:
        pod = await self._admit(request, most_bytes, allowance)
        self._intake(pod, kind)
        body = await _body(request, decode, most_bytes)
        return self._intake(pod, kind), body

    async def _admit(self, request: web.Request, most_bytes: int, allowance: int) -> str:
        """Returns the calling pod's uid."""
        pod = await self._authenticate(request)
        size = request.content_length or most_bytes
        if size > most_bytes:
            raise web.HTTPRequestEntityTooLarge(most_bytes, size)
        self._batches.charge(pod, max(1 / BATCHES_PER_SECOND, size / BYTES_PER_SECOND) / allowance)
        return pod

    def _intake[I: Intake](self, pod: str, kind: type[I]) -> I:
        intake = self._intakes.get(pod)
        if type(intake) is not kind:
            raise web.HTTPNotFound(text="This pod is not the one that runs a trial.")
        return intake

    async def _authenticate(self, request: web.Request) -> str:
        """Returns the calling pod's uid."""
        scheme, _, token = request.headers.get("Authorization", "").partition(" ")
        if scheme != "Bearer" or not token or not token.isascii():
            raise web.HTTPUnauthorized(text="A bearer token is required.")
        key = hashlib.sha256(token.encode()).digest()
        if (pod := self._pods.get(key)) is None:
            # Bad tokens must not be a way to flood the API server. Good ones are cached, and cost nothing.
            self._reviews.charge(request.remote or "", 1 / _REVIEWS_PER_SECOND)
            self._pods[key] = pod = await self._review(token)
            self._reviews.refund(request.remote or "", 1 / _REVIEWS_PER_SECOND)
        return pod

    async def _review(self, token: str) -> str:
        try:
            review = await self._api.create(
                TOKEN_REVIEWS.path(None), {"spec": {"token": token, "audiences": [TOKEN_AUDIENCE]}}
            )
        except ApiError:
            raise web.HTTPBadGateway(text="The token cannot be checked at the moment.") from None
        status = review["status"] if review else {}
        pods: list[str] = status.get("user", {}).get("extra", {}).get(_POD_UID, [])
        if not (status.get("authenticated") and TOKEN_AUDIENCE in status.get("audiences", ()) and pods):
            raise web.HTTPUnauthorized(text=f"The token must be bound to a pod, with the audience {TOKEN_AUDIENCE}.")
        return pods[0]


async def _body[Body](request: web.Request, decode: Callable[[bytes], Body], most_bytes: int) -> Body:
    try:
        async with asyncio.timeout(_BODY_TIMEOUT):
            return decode(await request.clone(client_max_size=most_bytes + 1).read())
    except TimeoutError:
        raise web.HTTPRequestTimeout from None
    except ValueError as error:
        raise web.HTTPBadRequest(text=str(error)) from None


@web.middleware
async def _count(request: web.Request, handler: Handler) -> web.StreamResponse:
    try:
        response = await handler(request)
    except web.HTTPException as refusal:
        telemetry.BATCHES.labels(refusal.status).inc()
        raise
    telemetry.BATCHES.labels(response.status).inc()
    return response
