"""Brings a stored sweep into the engine, and puts it away again when nothing runs it."""

import time
from collections.abc import Sequence

from sweepjob.api.reasons import SweepReason
from sweepjob.api.result import SweepResult
from sweepjob.api.sweep import SweepJob, SweepPhase, SweepStatus
from sweepjob.engine.driver import Driver, Host
from sweepjob.engine.executor import Executor
from sweepjob.engine.journal import Entry, Urgency
from sweepjob.engine.warm_start import choose_parents
from sweepjob.local.store import Store


class Journal:
    """Gathers the trials that have changed, for one write to the disk."""

    most_uncreated = 16

    def __init__(self, store: Store) -> None:
        self._store = store
        self._entries: dict[Entry, None] = {}

    def note(self, entry: Entry) -> None:
        self._entries[entry] = None

    @property
    def is_empty(self) -> bool:
        return not self._entries

    @property
    def is_urgent(self) -> bool:
        return any(entry.urgency is not Urgency.PROGRESS for entry in self._entries)

    def save(self, status: SweepStatus) -> None:
        drafts, self._entries = [entry.draft() for entry in self._entries], {}
        self._store.save(status, [draft.record for draft in drafts], time.time())
        for draft in drafts:
            draft.confirm()


def parents_of(job: SweepJob, store: Store) -> Sequence[SweepResult]:
    """A project's folder plays the part of the namespace."""
    if job.spec.warm_start is None:
        return []
    chosen = choose_parents(job, (other.sweep() for other in Store.all_in(store.project)))
    return [Store(store.project, parent.metadata.name).result() for parent in chosen]


def restore(store: Store, host: Host) -> Driver:
    """If the last run was killed, its trials and its clock stop where it last saved."""
    stored = store.result()
    driver = Driver(host, stored.sweep, stored.trials, parents_of(stored.sweep, store))
    driver.rest(store.saved_at())
    take_stops(driver, store)
    return driver


def take_stops(driver: Driver, store: Store) -> None:
    for index in store.stops():
        driver.request_stop(index)


def at_rest(status: SweepStatus) -> SweepStatus:
    """The status that a sweep keeps until it is run again."""
    message = "No process is running this sweep. Run it again to continue."
    standing = {"phase": SweepPhase.SUSPENDED, "reason": SweepReason.INTERRUPTED, "message": message}
    return status if status.phase.finished else status.model_copy(update=standing)


def as_left(store: Store) -> SweepResult:
    """What a run that was killed would have stored, had it been able to."""
    saved_at = store.saved_at()
    result = restore(store, Host(Executor(), clock=lambda: saved_at)).result()
    return result.model_copy(update={"sweep": result.sweep.model_copy(update={"status": at_rest(result.sweep.status)})})


def settle(store: Store) -> None:
    """Carries out a cancellation or a stop while no process is running the sweep."""
    journal = Journal(store)
    journal.most_uncreated = 0
    driver = restore(store, Host(Executor(), time.time, journal))
    driver.step()
    driver.rest(time.time())
    journal.save(at_rest(driver.status()))
