"""Reads a container's log: its tail, or the batches that a sidecar left in it."""

import asyncio
import re
from collections import deque
from collections.abc import AsyncIterator

from sweepjob.engine.records import LOG_TAIL_BYTES
from sweepjob.kube.server import PODS, ApiError, ApiServer
from sweepjob.metrics.batch import LOG_PREFIX, MAX_BATCH_BYTES

_TAIL_LINES = 50
_TAIL_TIMEOUT = 5
_MAX_LOG_BYTES = 64 * 2**20
_REDRAWN = re.compile(r"[^\n]*\r(?=[^\r\n])")


async def read_tail(api: ApiServer, namespace: str, pod: str, container: str) -> str | None:
    """The end of the log, as a terminal would show it. None if it cannot be had quickly."""
    tail: deque[int] = deque(maxlen=2 * LOG_TAIL_BYTES)
    try:
        async with asyncio.timeout(_TAIL_TIMEOUT):
            path = PODS.path(namespace, pod, "log")
            async for chunk in api.stream(path, container=container, tailLines=str(_TAIL_LINES)):
                tail.extend(chunk[-2 * LOG_TAIL_BYTES :])
    except (ApiError, TimeoutError):
        return None
    return _REDRAWN.sub("", bytes(tail).decode(errors="replace"))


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
