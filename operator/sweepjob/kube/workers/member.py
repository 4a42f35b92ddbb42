"""One worker. To `Workloads`, which runs its Job, it is the engine at the other end of an attempt's channel."""

import asyncio
import secrets
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field

from sweepjob.engine import events
from sweepjob.engine.executor import Attempt
from sweepjob.engine.seating import Seats
from sweepjob.kube.reports.intake import METRICS_BLOCKED
from sweepjob.worker.protocol import BELL_SECONDS, Reply, Update


@dataclass(eq=False, kw_only=True)
class Member(Seats):
    life: Attempt
    """Stands for its Job."""
    on_change: Callable[[Member], None]
    on_update: Callable[[Member, Update], Reply]
    is_inherited: bool = False
    """It was there before the operator started and has not been heard since, so it may be running anything."""
    pod_uid: str | None = None
    code_version: str | None = None
    update: Update | None = None
    """The last one, without its accounts."""
    obstacle: events.Blocked | None = None
    silent_since: float | None = None
    log_tail: str | None = None
    outcome: events.Outcome | None = None
    has_exited: bool = False
    is_dismissed: bool = False
    is_gone: bool = False
    _rung: int = field(default_factory=lambda: secrets.randbits(48))
    _bell: asyncio.Event = field(default_factory=asyncio.Event)

    wants_reports = False
    reports_taken = reports_stored = 0

    def hurry(self) -> None:
        pass

    def tell(self, event: events.Event) -> None:
        before = self._standing
        match event:
            case events.Placed():
                self.pod_uid, self.code_version = event.place, event.code_version or self.code_version
            case events.Blocked() | events.Unblocked():
                self.obstacle = event if isinstance(event, events.Blocked) else None
                is_silent = self.obstacle is not None and self.obstacle.reason == METRICS_BLOCKED
                self.silent_since = (self.silent_since or time.time()) if is_silent else None
            case events.Noted():
                self.log_tail = event.log_tail or self.log_tail
            case events.Exited():
                self.has_exited = True
            case events.Completed() | events.Failed() | events.Interrupted():
                self.outcome = event
            case events.Gone():
                self.is_gone = True
        if self._standing != before:
            self.on_change(self)

    @property
    def is_new(self) -> bool:
        return self.update is None

    @property
    def is_leaving(self) -> bool:
        has_said_so = self.update is not None and self.update.is_leaving
        return self.has_exited or self.is_dismissed or self.outcome is not None or has_said_so

    @property
    def is_ready(self) -> bool:
        return self.update is not None and not (self.is_leaving or self.obstacle)

    def runs(self, trial: str) -> bool:
        held = self.update.held if self.update else {}
        return any(is_running and key.rpartition("-")[0] == trial for key, is_running in held.items())

    def receive(self, update: Update) -> Reply | None:
        if self.update and update.serial <= self.update.serial:
            return None
        return self.on_update(self, update)

    def ring(self) -> None:
        self._rung += 1
        self._bell.set()
        self._bell = asyncio.Event()

    async def await_bell(self, last_heard: object) -> int:
        if last_heard == self._rung:
            with suppress(TimeoutError):
                async with asyncio.timeout(BELL_SECONDS):
                    await self._bell.wait()
        return self._rung

    @property
    def _standing(self) -> object:
        return self.obstacle, self.has_exited, self.outcome, self.is_gone
