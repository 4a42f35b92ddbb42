"""Hosts the engine for one unfinished sweep, with attempts as workloads and records as SweepTrials."""

import asyncio
import time
from collections.abc import Callable

from sweepjob.api.base import Json, Parameters
from sweepjob.api.reasons import TrialReason
from sweepjob.api.sweep import SweepJob, SweepStatus
from sweepjob.engine.driver import Driver, Host
from sweepjob.engine.journal import Draft, Entry
from sweepjob.engine.proposals import Draw
from sweepjob.kube import telemetry
from sweepjob.kube.attempts.context import Operator
from sweepjob.kube.attempts.executor import Workloads
from sweepjob.kube.cluster.worker import Crew, Worker
from sweepjob.kube.sweeps.accounting import Accountant
from sweepjob.kube.sweeps.journal import RecordWriter
from sweepjob.kube.sweeps.resync import Resync
from sweepjob.kube.sweeps.store import Store, is_trial_of

_CALLS_PER_SWEEP = 8
# A sidecar that holds reports which are not stored calls at least every 5 s.
_CATCH_UP_SECONDS = 7


class Supervisor(Worker):
    """A step never waits for the network, so a slow call about one trial delays no decision about another."""

    most_uncreated = 1

    def __init__(self, operator: Operator, job: SweepJob, on_step: Callable[[], None]) -> None:
        super().__init__({"namespace": job.metadata.namespace, "sweep": job.metadata.name})
        api = operator.api.share(_CALLS_PER_SWEEP)
        self._operator, self._on_step = operator, on_step
        self._store = Store(api, operator.lister, job.metadata)
        self._executor = Workloads(operator, api, job, self.wake)
        self._writers = Crew[RecordWriter](lambda _: self.wake())
        self._accountant = Accountant()
        self._tasks: set[asyncio.Task[object]] = set()
        self._catch_up_until = 0.0
        self._is_stale = True
        self.job, self.inventory = job, self._executor.inventory
        self.host = Host(self._executor, time.time, self, self.wake, self._draw)

    async def take_up(self, driver: Driver) -> None:
        """Finds out what is running, before anything is decided."""
        self._driver = driver
        self._resync = Resync(self._store, self.inventory, driver, self._writers, self._restore_record)
        await self.inventory.refresh(after=time.time())
        driver.recover(stopped_at=time.time())
        self._executor.open()
        self._catch_up_until = time.time() + _CATCH_UP_SECONDS
        self._tasks |= {asyncio.create_task(self._resync.work()), asyncio.create_task(self.work())}

    async def reconcile(self) -> None:
        is_catching_up = not self.has_come(self._catch_up_until) and self._executor.awaits_reports
        with telemetry.RECONCILE_SECONDS.time():
            self._driver.step(has_all_reports=not is_catching_up)
        if self._driver.wake_at is not None and self.has_come(self._driver.wake_at):
            self.wake()
        self._is_stale = False
        self._on_step()

    def status(self) -> SweepStatus | None:
        """None while it would get ahead of the decisions, or of the trials' records."""
        if self._is_stale:
            return None
        status = self._driver.status()
        return None if status.phase.finished and self._is_busy else status

    async def confirm_end(self) -> bool:
        """False if the cluster turns out to have something left to clean up or to restore."""
        await self._resync.look_for_the_last_time()
        return not self._is_busy

    def edit(self, job: SweepJob) -> None:
        self.job, self._is_stale = job, True
        self._driver.edit(job)
        self._executor.edit(job)
        self.wake()

    def on_trial(self, body: Json, gone: bool) -> None:
        entry = self._driver.entry(body["spec"]["index"])
        # A trial also leaves the watch by finishing.
        if entry is None or entry.is_finished or not is_trial_of(self.job.metadata, body):
            return
        if gone:
            self._restore_record(entry, body["metadata"]["name"])
        elif body["spec"].get("stop"):
            self._driver.request_stop(entry.index)
            self.wake()

    def note(self, entry: Entry) -> None:
        if not entry.allows_action and entry.reason in (TrialReason.EARLY_TERMINATED, TrialReason.SET_ASIDE):
            self._executor.note_loss(entry.index)
        if entry.index not in self._writers:
            self._writers.hire(entry.index, RecordWriter(self._operator, self._store, entry, self._on_news))
        self._writers[entry.index].wake()

    def close(self) -> None:
        self._executor.crew.dismiss()
        self._writers.dismiss()
        for task in self._tasks:
            task.cancel()

    @property
    def _is_busy(self) -> bool:
        return bool(self._executor.crew or self._writers)

    def _draw(self, draw: Draw) -> asyncio.Task[Parameters | None]:
        self._tasks.add(task := asyncio.create_task(asyncio.to_thread(draw)))
        task.add_done_callback(self._tasks.discard)
        task.add_done_callback(lambda _: self.wake())
        return task

    def _on_news(self, draft: Draft) -> None:
        if draft.record.status.phase.finished:
            self._accountant.count(self.job, draft.record.status)

    def _restore_record(self, entry: Entry, name: str) -> None:
        entry.lose()
        self.note(entry)
        message = f"{name} was deleted, and is being restored. To stop a trial, set its spec.stop."
        self._operator.events.record(self.job.metadata, "TrialRestored", message, warning=True)
