"""What the logs of all sweeps share: the operator's connections, memory and time, and the room in etcd."""

import asyncio
from collections import Counter
from weakref import WeakSet

from sweepjob.api.log import PACKED_BYTES
from sweepjob.kube.logs.excerpt import BLOCK_BYTES, Excerpt

_FOLLOWED = 100
_FOLLOWED_ON_A_NODE = 16
"""Each takes one of the kubelet's inotify instances, of which Linux gives a user 128."""
_DYING = 200
_ENDED = 16
_WRITES = 4
_MEMORY_BYTES = 64 * 2**20
_SMALLEST_EXCERPT = 5 * BLOCK_BYTES // 2


class Commons:
    def __init__(self) -> None:
        self.followed = Counter[str | None]()
        """By node."""
        self.dying, self.ended = asyncio.Semaphore(_DYING), asyncio.Semaphore(_ENDED)
        """For the pods that were not followed. One that is being deleted cannot wait, and one that has ended can."""
        self.writes = asyncio.Semaphore(_WRITES)
        self.sweeps: set[str] = set()
        """The uids of those that are running."""
        self.written = asyncio.Queue[int]()
        """The size of each log that has been stored."""
        self._excerpts = WeakSet[Excerpt]()
        self._turn = asyncio.Lock()

    def may_follow(self, node: str | None) -> bool:
        return self.followed.total() < _FOLLOWED and self.followed[node] < _FOLLOWED_ON_A_NODE

    def new_excerpt(self) -> Excerpt:
        self._excerpts.add(excerpt := Excerpt(self._excerpt_limit))
        return excerpt

    async def pay(self, seconds: float) -> None:
        """After working that long. All logs together get at most half of the event loop."""
        async with self._turn:
            await asyncio.sleep(seconds)

    def _excerpt_limit(self) -> int:
        return PACKED_BYTES if sum(each.cost for each in self._excerpts) < _MEMORY_BYTES else _SMALLEST_EXCERPT
