"""Looks now and then for what a watch cannot show: deletions that it missed, and those of finished trials."""

import time

from sweepjob.engine.driver import Driver
from sweepjob.kube.attempts.inventory import Inventory
from sweepjob.kube.cluster.server import TRIALS
from sweepjob.kube.cluster.worker import Worker
from sweepjob.kube.sweeps.journal import Records
from sweepjob.kube.sweeps.store import Store

RESYNC_SECONDS = 30
_RECORDS_CHECKED_PER_SECOND = 20


def _next_round(moment: float) -> float:
    """All sweeps look at the same moments, so that they share their lists."""
    return (moment // RESYNC_SECONDS + 1) * RESYNC_SECONDS


class Resync(Worker):
    def __init__(self, store: Store, inventory: Inventory, driver: Driver, journal: Records) -> None:
        super().__init__({"namespace": store.sweep.namespace, "sweep": store.sweep.name})
        self._store, self._inventory, self._driver, self._journal = store, inventory, driver, journal
        self._check_records_at = _next_round(time.time())
        self._given_last_chance: set[int] = set()

    async def reconcile(self) -> None:
        if self._inventory.by_trial:
            await self._inventory.refresh(after=time.time() - RESYNC_SECONDS / 2)
        if time.time() >= self._check_records_at:
            await self._restore_records(except_for=set())
        if self.has_come(_next_round(time.time())):
            self.wake()

    async def look_for_the_last_time(self) -> None:
        """Nothing looks after a finished sweep, so a workload whose creation was never confirmed must be found now."""
        await self._inventory.refresh(after=time.time())
        # A record that cannot be restored must not keep the sweep from ending.
        self._given_last_chance |= await self._restore_records(except_for=self._given_last_chance)

    async def _restore_records(self, except_for: set[int]) -> set[int]:
        trials = list(self._driver.summaries())
        expected = [each for each in trials if each.index not in self._journal.writers and each.index not in except_for]
        present = {record.name for record in await self._store.identities(TRIALS)}
        self._check_records_at = _next_round(time.time() + len(trials) / _RECORDS_CHECKED_PER_SECOND)
        missing = {each.index: each.name for each in expected if each.name not in present}
        for index, name in missing.items():
            if entry := self._driver.entry(index):
                self._journal.restore(entry, name)
        return set(missing)
