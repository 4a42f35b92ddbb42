"""The level-triggered loop in which sweeps and trials are reconciled."""

import asyncio
import logging
import random
import time
from abc import ABC, abstractmethod
from collections.abc import Callable
from contextlib import suppress

from sweepjob.kube.cluster.server import ApiError

logger = logging.getLogger(__name__)

_FIRST_BACKOFF, _LAST_BACKOFF = 0.1, 5.0


class Worker(ABC):
    """Reconciles one thing, once at a time: when it is woken, when a time it asked for comes, and after an error."""

    def __init__(self, log_fields: dict[str, object]) -> None:
        self.log = logging.LoggerAdapter(logger, log_fields)
        self.done = False
        self._woken = asyncio.Event()
        self._due: float | None = None

    @abstractmethod
    async def reconcile(self) -> None:
        """Compares what is with what should be. Safe to repeat, and to abandon at any `await`."""

    def close(self) -> None:  # noqa: B027
        """Is called when its work has ended or was cancelled."""

    def wake(self) -> None:
        self._woken.set()

    def has_come(self, moment: float) -> bool:
        """If the moment is still ahead, also asks to be woken then."""
        if moment <= time.time():
            return True
        if self._due is None or moment < self._due:
            self._due = moment
        return False

    async def work(self) -> None:
        backoff = _FIRST_BACKOFF
        while True:
            self._woken.clear()
            self._due = None
            try:
                await self.reconcile()
            except ApiError as error:
                self.log.warning("Will try again: %s", error)
                delay = max(error.retry_after, backoff)
            except Exception:
                self.log.exception("Will try again after an unexpected error")
                delay = _LAST_BACKOFF
            else:
                if self.done:
                    return
                backoff = _FIRST_BACKOFF
                await self._sleep()
                continue
            await asyncio.sleep(delay * random.uniform(1, 1.5))
            backoff = min(2 * backoff, _LAST_BACKOFF)

    async def _sleep(self) -> None:
        # Others get their turn even if this worker is woken again and again.
        await asyncio.sleep(0)
        with suppress(TimeoutError):
            async with asyncio.timeout(None if self._due is None else self._due - time.time()):
                await self._woken.wait()


class Crew[W: Worker](dict[int, W]):
    """Runs a worker for each key until it is done."""

    def __init__(self, on_done: Callable[[int], None]) -> None:
        self._on_done = on_done
        self._tasks: dict[int, asyncio.Task[None]] = {}

    def hire(self, key: int, worker: W) -> W:
        self[key], self._tasks[key] = worker, asyncio.create_task(self._work(key, worker))
        return worker

    def dismiss(self) -> None:
        for task in self._tasks.values():
            task.cancel()

    async def _work(self, key: int, worker: W) -> None:
        try:
            await worker.work()
        finally:
            worker.close()
        del self[key], self._tasks[key]
        self._on_done(key)
