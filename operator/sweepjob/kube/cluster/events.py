"""Kubernetes Events: ours on a sweep, and the warnings that other controllers leave on Jobs and pods."""

import asyncio
import logging
import math
import time
from datetime import UTC, datetime

from sweepjob.api import names
from sweepjob.api.base import Json
from sweepjob.api.meta import Metadata
from sweepjob.kube.cluster.server import EVENTS, ApiError, ApiServer
from sweepjob.kube.cluster.views import Cause

logger = logging.getLogger(__name__)

_BACKLOG = 1000
_MESSAGE_LENGTH = 1024
_SHORTEST_REST, _LONGEST_REST = 2, 60
# The API server has no cache of Events, and reads them all for each list.
_REST_PER_LISTING_SECOND = 20


class Recorder:
    """Logs what happened and posts it in the background. Events are a courtesy: under pressure they are dropped."""

    def __init__(self, api: ApiServer) -> None:
        self._api = api
        self._backlog: asyncio.Queue[Json] = asyncio.Queue(_BACKLOG)

    def record(self, sweep: Metadata, reason: str, message: str, *, warning: bool = False) -> None:
        fields = {"namespace": sweep.namespace, "sweep": sweep.name, "reason": reason}
        logger.log(logging.WARNING if warning else logging.INFO, "%s", message, extra=fields)
        now = datetime.now(UTC).isoformat(timespec="seconds")
        subject = {"name": sweep.name, "namespace": sweep.namespace, "uid": sweep.uid}
        event = {
            "metadata": {"generateName": f"{sweep.name}-", "namespace": sweep.namespace},
            "involvedObject": {"apiVersion": names.API_VERSION, "kind": "SweepJob", **subject},
            "type": "Warning" if warning else "Normal",
            "reason": reason,
            "message": message[:_MESSAGE_LENGTH],
            "source": {"component": "sweepjob"},
            "firstTimestamp": now,
            "lastTimestamp": now,
            "count": 1,
        }
        if not self._backlog.full():
            self._backlog.put_nowait(event)

    async def post(self) -> None:
        while True:
            event = await self._backlog.get()
            try:
                await self._api.create(EVENTS.path(event["metadata"]["namespace"]), event)
            except ApiError as error:
                logger.debug("Dropped an event: %s", error)


class Warnings:
    """A refused pod and a missing volume show only in Events. One list serves a namespace's waiting trials."""

    def __init__(self, api: ApiServer, namespace: str) -> None:
        self._api, self._namespace = api, namespace
        self._fresh_until = -math.inf
        self._latest: dict[str, tuple[int, Cause]] = {}

    async def latest(self, uid: str) -> Cause | None:
        """While one trial waits for a new list, the others make do with the last."""
        if (began := time.monotonic()) > self._fresh_until:
            self._fresh_until = math.inf
            try:
                self._latest = await self._list()
            finally:
                now = time.monotonic()
                rest = _REST_PER_LISTING_SECOND * (now - began)
                self._fresh_until = now + min(max(rest, _SHORTEST_REST), _LONGEST_REST)
        return self._latest[uid][1] if uid in self._latest else None

    async def _list(self) -> dict[str, tuple[int, Cause]]:
        latest: dict[str, tuple[int, Cause]] = {}
        # The scheduler's events outlive the wait that they were about, which the pod's status tells.
        selector = "type=Warning,reason!=FailedScheduling"
        async for event in self._api.items(EVENTS.path(self._namespace), fieldSelector=selector):
            uid = event["involvedObject"].get("uid", "")
            entry = int(event["metadata"]["resourceVersion"]), Cause(event.get("reason", ""), event.get("message", ""))
            latest[uid] = max(entry, latest.get(uid, entry))
        return latest
