"""Looks now and then for what a watch cannot show: deletions that it missed, and those of finished trials."""

import time
from collections.abc import Callable

from sweepjob.engine.trial import Trial
from sweepjob.kube.cluster.server import TRIALS
from sweepjob.kube.cluster.worker import Worker
from sweepjob.kube.context import Context

RESYNC_SECONDS = 30
_RECORDS_CHECKED_PER_SECOND = 20


def _next_round(moment: float) -> float:
    """All sweeps look at the same moments, so that they share their lists."""
    return (moment // RESYNC_SECONDS + 1) * RESYNC_SECONDS


class Resync(Worker):
    def __init__(self, context: Context, is_idle: Callable[[Trial], bool], restore: Callable[[Trial], None]) -> None:
        super().__init__({"namespace": context.namespace, "sweep": context.sweep.metadata.name})
        self._context, self._is_idle, self._restore = context, is_idle, restore
        self._records_checked_at = time.time()
        self._given_last_chance: set[int] = set()

    async def reconcile(self) -> None:
        sweep, workloads = self._context.sweep, self._context.workloads
        if workloads.by_trial:
            await workloads.refresh(after=time.time() - RESYNC_SECONDS / 2)
        if time.time() >= _next_round(self._records_checked_at + len(sweep.trials) / _RECORDS_CHECKED_PER_SECOND):
            for trial in await self._unrecorded():
                self._restore(trial)
        if self.has_come(_next_round(time.time())):
            self.wake()

    async def look_for_the_last_time(self) -> None:
        """Nothing looks after a finished sweep, so a Job whose creation was never confirmed must be found now."""
        await self._context.workloads.refresh(after=time.time())
        for trial in await self._unrecorded():
            # A record that cannot be restored must not keep the sweep from ending.
            if trial.index not in self._given_last_chance:
                self._given_last_chance.add(trial.index)
                self._restore(trial)

    async def _unrecorded(self) -> list[Trial]:
        expected = list(filter(self._is_idle, self._context.sweep.trials.values()))
        present = {record.name for record in await self._context.store.identities(TRIALS)}
        self._records_checked_at = time.time()
        return [trial for trial in expected if trial.name not in present]
