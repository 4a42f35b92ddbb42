"""Lists a sweep's objects. Sweeps that ask at about the same time share one call.

To select by label, the API server reads everything of that kind in the namespace. A call for each sweep would make
the cost of a busy namespace grow with the square of its sweeps.
"""

import asyncio
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, TypeVar

from sweepjob.api.base import Json
from sweepjob.api.names import SWEEP_UID_LABEL
from sweepjob.kube.cluster.server import ApiServer

Item = TypeVar("Item")

# Their uids make a URL of 4 KB, which any proxy accepts.
_SWEEPS_PER_CALL = 100


@dataclass
class _Request:
    sweep_uid: str
    read: Callable[[Json], Any]
    items: list[Any] = field(default_factory=list)
    version: asyncio.Future[int] = field(default_factory=asyncio.Future)

    def take(self, body: Json) -> None:
        """An object that cannot be read fails its own sweep's request, and no other."""
        try:
            if not self.version.done() and (item := self.read(body)) is not None:
                self.items.append(item)
        except Exception as error:
            self.version.set_exception(error)


class Lister:
    def __init__(self, api: ApiServer) -> None:
        self._api = api
        self._queues: dict[tuple[str, bool], list[_Request]] = {}
        self._tasks: set[asyncio.Task[None]] = set()

    async def of_sweep(
        self, path: str, sweep_uid: str, read: Callable[[Json], Item | None], *, metadata_only: bool = False
    ) -> tuple[list[Item], int]:
        """What `read` makes of each object, and the resource version. The list is never older than this call."""
        key, request = (path, metadata_only), _Request(sweep_uid, read)
        if key not in self._queues:
            self._queues[key] = []
            self._tasks.add(task := asyncio.create_task(self._serve(*key)))
            task.add_done_callback(self._tasks.discard)
        self._queues[key].append(request)
        return request.items, await request.version

    async def _serve(self, path: str, metadata_only: bool) -> None:
        queue = self._queues[path, metadata_only]
        while requests := queue[:_SWEEPS_PER_CALL]:
            del queue[:_SWEEPS_PER_CALL]
            try:
                version = await self._list(path, metadata_only, requests)
            except Exception as error:
                for request in _unanswered(requests):
                    request.version.set_exception(error)
            else:
                for request in _unanswered(requests):
                    request.version.set_result(version)
        del self._queues[path, metadata_only]

    async def _list(self, path: str, metadata_only: bool, requests: list[_Request]) -> int:
        by_sweep = defaultdict(list)
        for request in requests:
            by_sweep[request.sweep_uid].append(request)
        selector, version = f"{SWEEP_UID_LABEL} in ({','.join(by_sweep)})", 0
        async for page in self._api.pages(path, metadata_only=metadata_only, labelSelector=selector):
            version = page.version
            for body in page.items:
                for request in by_sweep[body["metadata"]["labels"][SWEEP_UID_LABEL]]:
                    request.take(body)
            page.items.clear()  # Or it would be held while the next is parsed.
        return version


def _unanswered(requests: list[_Request]) -> list[_Request]:
    return [request for request in requests if not request.version.done()]
