"""Hosts the engine for one unfinished sweep, with attempts as workloads and records as SweepTrials."""

import asyncio
import time
from collections.abc import Callable

from sweepjob.api import names
from sweepjob.api.base import Json, Parameters
from sweepjob.api.sweep import SweepJob, SweepStatus
from sweepjob.engine.driver import Driver, Host
from sweepjob.engine.proposals import Draw
from sweepjob.kube import telemetry
from sweepjob.kube.attempts.context import Operator
from sweepjob.kube.attempts.executor import Workloads
from sweepjob.kube.cluster.server import Resource
from sweepjob.kube.cluster.worker import Worker
from sweepjob.kube.storage.desk import Desk
from sweepjob.kube.sweeps.journal import Records
from sweepjob.kube.sweeps.resync import Resync
from sweepjob.kube.sweeps.shelf import DiskShelf
from sweepjob.kube.sweeps.store import Store, is_trial_of
from sweepjob.kube.workers.executor import Pool

_CALLS_PER_SWEEP = 8
_TRIALS_PER_STEP = 50
# A sidecar that holds reports which are not stored calls at least every 5 s.
_CATCH_UP_SECONDS = 7


class Supervisor(Worker):
    """A step never waits for the network, so a slow call about one trial delays no decision about another."""

    def __init__(self, operator: Operator, job: SweepJob, on_step: Callable[[], None]) -> None:
        super().__init__({"namespace": job.metadata.namespace, "sweep": job.metadata.name})
        api = operator.api.share(_CALLS_PER_SWEEP)
        self._on_step = on_step
        self._store = Store(api, operator.lister, job.metadata)
        self._executor = (Pool if job.spec.workers else Workloads)(operator, api, job, self.wake)
        self._journal = Records(operator, self._store, job, self._executor.note_loss, self.wake)
        self._tasks: set[asyncio.Task[object]] = set()
        self._catch_up_until = 0.0
        self._is_stale = True
        self.job, self.inventory = job, self._executor.inventory
        self.desk = Desk(operator, job, self.inventory, on_step)
        self.host = Host(self._executor, time.time, self._journal, self.wake, self._draw, DiskShelf(), _TRIALS_PER_STEP)

    async def take_up(self, driver: Driver) -> None:
        """Finds out what is running, before anything is decided."""
        self._driver = driver
        self._resync = Resync(self._store, self.inventory, driver, self._journal)
        await self._executor.archive.open(driver)
        await self.inventory.refresh(after=time.time())
        driver.recover(stopped_at=time.time())
        self._executor.open(driver.resume_sources)
        self.desk.open(driver)
        self._catch_up_until = time.time() + _CATCH_UP_SECONDS
        self._tasks |= {asyncio.create_task(worker.work()) for worker in (self._resync, self.desk.vault, self)}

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
        return None if status.phase.finished and self._is_busy else self.desk.complete(status)

    async def confirm_end(self) -> bool:
        """False if the cluster turns out to have something left to clean up or to restore."""
        await self._resync.look_for_the_last_time()
        return not self._is_busy

    def edit(self, job: SweepJob) -> None:
        self.job, self._is_stale = job, True
        self._driver.edit(job)
        self._executor.edit(job)
        self._journal.job = self.desk.vault.job = job
        self.wake()

    def hold(self) -> None:
        """After an edit that cannot be taken up. No trial starts, and running ones can still end and save."""
        if not self.job.spec.suspend:
            self.edit(self.job.model_copy(update={"spec": self.job.spec.model_copy(update={"suspend": True})}))

    def on_change(self, resource: Resource, body: Json, gone: bool) -> None:
        if names.VAULT_LABEL in body["metadata"].get("labels", {}):
            self.desk.vault.wake()
        else:
            self.inventory.apply(resource, body, gone)

    def on_trial(self, body: Json, gone: bool) -> None:
        entry = self._driver.entry(body["spec"]["index"])
        # A trial also leaves the watch by finishing.
        if entry is None or entry.is_finished or not is_trial_of(self.job.metadata, body):
            return
        if gone:
            self._journal.restore(entry, body["metadata"]["name"])
        elif body["spec"].get("stop"):
            self._driver.request_stop(entry.index)
            self.wake()

    def close(self) -> None:
        self.desk.close()
        self._executor.crew.dismiss()
        self._executor.archive.close()
        self._journal.writers.dismiss()
        for task in self._tasks:
            task.cancel()

    @property
    def _is_busy(self) -> bool:
        return bool(self._executor.crew or self._journal.writers)

    def _draw(self, draw: Draw) -> asyncio.Task[Parameters | None]:
        self._tasks.add(task := asyncio.create_task(asyncio.to_thread(draw)))
        task.add_done_callback(self._tasks.discard)
        task.add_done_callback(lambda _: self.wake())
        return task
