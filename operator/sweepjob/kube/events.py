"""Kubernetes Events: ours on a sweep, and the warnings that other controllers leave on Jobs and pods."""

import asyncio
import logging
from datetime import UTC, datetime

from sweepjob.api import names
from sweepjob.api.base import Json
from sweepjob.api.meta import Metadata
from sweepjob.kube.server import EVENTS, ApiError, ApiServer
from sweepjob.kube.views import Cause

logger = logging.getLogger(__name__)

_BACKLOG = 1000
_MESSAGE_LENGTH = 1024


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


async def latest_warning(api: ApiServer, namespace: str, uid: str) -> Cause | None:
    """A refused pod and a missing volume show nowhere else."""
    events = api.items(EVENTS.path(namespace), fieldSelector=f"involvedObject.uid={uid},type=Warning")
    # The scheduler's events outlive the wait that they were about, which the pod's status tells.
    warnings = [event async for event in events if event.get("reason") != "FailedScheduling"]
    latest = max(warnings, key=lambda event: int(event["metadata"]["resourceVersion"]), default=None)
    return Cause(latest.get("reason") or "Warning", latest.get("message", "")) if latest else None
