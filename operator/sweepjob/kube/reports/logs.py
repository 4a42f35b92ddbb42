"""Reads a container's log: its tail, when it last grew, or the batches that a sidecar left in it."""

import asyncio
import time
from collections.abc import AsyncIterator
from contextlib import suppress
from datetime import datetime

from sweepjob.kube.cluster.server import PODS, ApiError, ApiServer
from sweepjob.metrics.batch import LOG_PREFIX, MAX_BATCH_BYTES

_TAIL_LINES = 1024
_TAIL_TIMEOUT = 5
_MAX_LOG_BYTES = 64 * 2**20
_TAIL_BYTES_READ = 256 * 1024
_TIMESTAMP_BYTES = 64


async def read_tail(api: ApiServer, namespace: str, pod: str, container: str, length: int) -> str | None:
    """The end of the log, as a terminal would show it. None if it cannot be had quickly."""
    with suppress(TimeoutError):
        async with asyncio.timeout(_TAIL_TIMEOUT):
            while True:
                try:
                    return await _read_tail(api, PODS.path(namespace, pod, "log"), container, length)
                except ApiError as error:
                    # A trainer can report, and be stopped, before the kubelet knows that it has started.
                    if "waiting to start" not in str(error):
                        return None
                await asyncio.sleep(0.2)
    return None


async def _read_tail(api: ApiServer, path: str, container: str, length: int) -> str:
    tail = b""
    async for chunk in api.stream(path, container=container, tailLines=str(_TAIL_LINES)):
        tail = (tail + chunk)[-_TAIL_BYTES_READ:]
    lines = tail.decode(errors="replace").split("\n")
    return "\n".join(line.rstrip("\r").rpartition("\r")[2] for line in lines)[-length:]


async def printed_at(api: ApiServer, namespace: str, pod: str, container: str) -> float:
    """When the log last grew: 0 if it is empty, and now if that cannot be told, so that no doubt costs a trial."""
    query = {"container": container, "timestamps": "true", "tailLines": "1", "limitBytes": str(_TIMESTAMP_BYTES)}
    with suppress(TimeoutError, ApiError, ValueError):
        async with asyncio.timeout(_TAIL_TIMEOUT):
            line = b"".join([chunk async for chunk in api.stream(PODS.path(namespace, pod, "log"), **query)])
        return datetime.fromisoformat(line.partition(b" ")[0].decode()).timestamp() if line else 0
    return time.time()


async def read_batches(api: ApiServer, namespace: str, pod: str, container: str) -> AsyncIterator[bytes]:
    """Raises ApiError."""
    prefix, partial = LOG_PREFIX.encode(), b""
    path = PODS.path(namespace, pod, "log")
    async for chunk in api.stream(path, container=container, limitBytes=str(_MAX_LOG_BYTES)):
        *lines, partial = (partial[: 2 * MAX_BATCH_BYTES] + chunk).split(b"\n")
        for line in lines:
            if line.startswith(prefix):
                yield line.removeprefix(prefix)
        await asyncio.sleep(0)
