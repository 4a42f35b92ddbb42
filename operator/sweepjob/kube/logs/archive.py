"""One sweep's SweepLogs."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from functools import partial
from weakref import WeakValueDictionary

from sweepjob.api import names
from sweepjob.api.base import Json
from sweepjob.api.log import LogKey, LogSpec, SweepLog, may_be_cut, owned_log, size_of
from sweepjob.api.sweep import SweepJob
from sweepjob.api.trial import TrialStatus
from sweepjob.engine.driver import Driver
from sweepjob.engine.executor import Attempt
from sweepjob.kube.cluster.events import Recorder
from sweepjob.kube.cluster.listing import Lister
from sweepjob.kube.cluster.server import LOGS, ApiError, ApiServer
from sweepjob.kube.logs.commons import Commons
from sweepjob.kube.logs.excerpt import Excerpt
from sweepjob.kube.logs.ledger import Ledger
from sweepjob.kube.settings import Settings

_PATIENCE_SECONDS = 120
"""How long an API server that fails is tried again. A sweep must be able to end without its logs."""
_OUTCOME_SECONDS, _TAIL_SECONDS = 10, 2


class Archive:
    """It keeps nothing until it is opened."""

    def __init__(
        self, api: ApiServer, lister: Lister, events: Recorder, commons: Commons, settings: Settings, job: SweepJob
    ) -> None:
        self.api, self.commons, self.job, self._lister = api, commons, job, lister
        self._events, self._settings, self._sweep = events, settings, job.metadata
        self._locks = WeakValueDictionary[LogKey, asyncio.Lock]()
        self._tasks: set[asyncio.Task[None]] = set()
        self._announced: set[str] = set()
        self.awaited: set[LogKey] = set()
        """The logs that are being read."""
        self.is_open = False

    async def open(self, driver: Driver) -> None:
        self._driver, self._ledger = driver, Ledger(self.job.spec.objective, driver.standing)
        if not (self._settings.logs_mib_per_sweep and self._settings.logs_mib_in_all):
            return
        if next(driver.summaries(), None):
            try:
                await self._lister.of_sweep(self._path(), self._sweep.uid or "", self._enter, metadata_only=True)
            except ApiError as error:
                if not (error.not_found or error.refused):
                    raise
        self.is_open = True
        self.commons.sweeps.add(self._sweep.uid or "")

    def close(self) -> None:
        self.commons.sweeps.discard(self._sweep.uid or "")
        for task in self._tasks:
            task.cancel()

    def note_start(self, attempt: Attempt) -> None:
        """A trial that had finished may run again, and its record then makes way for the new attempt's log."""
        key = LogKey(attempt.trial, 1)
        if not self.is_open or attempt.number != key.attempt + 1 or key in self._ledger or key in self.awaited:
            return
        if (status := self.status(key)) and status.log_tail:
            excerpt = Excerpt()
            if may_be_cut(status.log_tail):
                excerpt.remark("this is only the end of the log")
            excerpt.write(status.log_tail.encode())
            self._tasks.add(task := asyncio.create_task(self.store(key, excerpt.pack(None, None))))
            task.add_done_callback(self._tasks.discard)

    def status(self, key: LogKey) -> TrialStatus | None:
        """None if the sweep has no such trial."""
        entry = (
            self._driver.entry(names.trial_index(key.trial))
            if key.is_of(self._sweep.name, self._sweep.origin)
            else None
        )
        return entry.draft().record.status if entry else None

    async def is_in_record(self, key: LogKey, text: bytes) -> bool:
        """Whether the record holds just that text. Only a first attempt's tail is surely that attempt's."""
        log, entry = text.decode(errors="replace"), self._driver.entry(names.trial_index(key.trial))
        if entry is None or key.attempt > 1 or self.job.spec.trial.nodes > 1 or may_be_cut(log):
            return False
        await self._await_outcome(key)
        if entry.is_finished and log:  # A stopped trial's tail comes a moment later.
            await _within(_TAIL_SECONDS, lambda: bool(entry.draft().record.status.log_tail))
        status = entry.draft().record.status
        return status.phase.finished and status.attempt == key.attempt and (status.log_tail or "") == log

    async def fetch(self, key: LogKey) -> LogSpec | None:
        if key not in self._ledger:
            return None
        async with self._lock(key):
            body = await self._patiently(partial(self.api.find, self._path(key)))
        return SweepLog.model_validate(body).spec if body else None

    async def store(self, key: LogKey, log: LogSpec) -> None:
        """Others go first, so that the sweep is never above its limit."""
        settings = self._settings
        limit = int(
            2**20 * min(settings.logs_mib_per_sweep, settings.logs_mib_in_all / max(1, len(self.commons.sweeps)))
        )
        if self._ledger.total + log.size > limit and log.position is None:
            await self._await_outcome(key)
        was_stored = key in self._ledger
        losers = self._ledger.admit(key, log.size, limit)
        if losers:
            self._announce(
                "LogsDropped",
                f"The sweep's logs have reached {limit / 2**20:.3g} MiB. Its leading and failed trials keep theirs "
                "longest, and others keep only the end.",
            )
        for loser in (loser for loser in losers if loser != key or was_stored):
            async with self._lock(loser):
                await self._patiently(partial(self._delete, loser))
        async with self._lock(key):
            if not await self._patiently(partial(self._put, key, log, was_stored)) and not was_stored:
                self._ledger.remove(key)

    async def _await_outcome(self, key: LogKey) -> None:
        """A log often ends a moment before its attempt does."""

        def is_known() -> bool:
            entry = self._driver.entry(names.trial_index(key.trial))
            if entry is None or not entry.is_live:
                return entry is None or entry.allows_action
            return entry.draft().record.status.attempt > key.attempt

        await _within(_OUTCOME_SECONDS, is_known)

    def _enter(self, body: Json) -> None:
        if (key := LogKey.parse(body["metadata"]["name"])) and key.is_of(self._sweep.name, self._sweep.origin):
            self._ledger.enter(key, size_of(body["metadata"]))

    def _path(self, key: LogKey | None = None) -> str:
        return LOGS.path(self._sweep.namespace, *([key.name] if key else []))

    def _lock(self, key: LogKey) -> asyncio.Lock:
        return self._locks.setdefault(key, asyncio.Lock())

    async def _put(self, key: LogKey, log: LogSpec, exists: bool) -> bool:
        if key not in self._ledger:
            return False
        body = owned_log(self._sweep.name, self._sweep.uid, key, log)
        patch = {"metadata": body["metadata"], "spec": log.model_dump(by_alias=True)}
        calls = [partial(self.api.create, self._path(), body), partial(self.api.patch, self._path(key), patch)]
        for call in reversed(calls) if exists else calls:
            if await call():
                self.commons.written.put_nowait(log.size)
                return True
        return False

    async def _delete(self, key: LogKey) -> None:
        if key not in self._ledger:
            await self.api.delete(self._path(key), None)

    async def _patiently[T](self, call: Callable[[], Awaitable[T]]) -> T | None:
        give_up_at, delay = time.monotonic() + _PATIENCE_SECONDS, 0.2
        while True:
            try:
                async with self.commons.writes:
                    return await call()
            except ApiError as error:
                if error.refused or error.not_found or time.monotonic() > give_up_at:
                    self._announce("LogsRefused", f"Only the end of a trial's log is kept: {error}")
                    return None
                await asyncio.sleep(max(error.retry_after, delay))
                delay = min(2 * delay, 5)

    def _announce(self, reason: str, message: str) -> None:
        if reason not in self._announced:
            self._announced.add(reason)
            self._events.record(self._sweep, reason, message, warning=True)


async def _within(limit: float, holds: Callable[[], bool]) -> None:
    started = time.monotonic()
    while not holds() and (waited := time.monotonic() - started) < limit:  # noqa: ASYNC110 - the engine has no event
        await asyncio.sleep(0.05 + waited / 4)
