"""Stores a sweep's trials as SweepTrials, each as soon as it needs to be."""

import time
from collections.abc import Callable
from functools import partial

from sweepjob.api.reasons import TrialReason
from sweepjob.api.sweep import SweepJob
from sweepjob.api.trial import TrialPhase
from sweepjob.engine.journal import Draft, Entry, Urgency
from sweepjob.kube.attempts import diagnosis
from sweepjob.kube.attempts.context import Operator
from sweepjob.kube.cluster.server import ApiError
from sweepjob.kube.cluster.worker import Crew, Worker
from sweepjob.kube.sweeps.accounting import Accountant
from sweepjob.kube.sweeps.store import Store

_NEWS_DELAY = 1
_PROGRESS_DELAY = 3


class Records:
    """The journal. It keeps a writer on each trial whose record is behind."""

    most_uncreated = 1

    def __init__(
        self, operator: Operator, store: Store, job: SweepJob, on_loss: Callable[[int], None], wake: Callable[[], None]
    ) -> None:
        self._operator, self._store, self._on_loss = operator, store, on_loss
        self._accountant = Accountant()
        self.job, self.writers = job, Crew[RecordWriter](lambda _: wake())

    def note(self, entry: Entry) -> None:
        if _has_just_lost(entry):
            self._on_loss(entry.index)
        if entry.index not in self.writers:
            self.writers.hire(entry.index, RecordWriter(self._operator, self._store, entry, self._announce))
        self.writers[entry.index].wake()

    def restore(self, entry: Entry, name: str) -> None:
        entry.lose()
        self.note(entry)
        message = f"{name} was deleted, and is being restored. To stop a trial, set its spec.stop."
        self._operator.events.record(self.job.metadata, "TrialRestored", message, warning=True)

    def _announce(self, draft: Draft) -> None:
        status, record = draft.record.status, partial(self._operator.events.record, self.job.metadata)
        message = f"{draft.record.metadata.name}: {status.message}"
        if draft.is_news and status.phase.finished:
            self._accountant.count(self.job, status)
        if draft.is_news and status.phase in (TrialPhase.STOPPED, TrialPhase.FAILED):
            record(f"Trial{status.phase}", message, warning=status.phase is TrialPhase.FAILED)
        elif draft.is_new_attempt and status.reason == TrialReason.RETRY_REQUESTED:
            record("TrialRetried", message)
        elif draft.is_new_attempt and status.phase is TrialPhase.PENDING and status.reason:
            record("TrialRestarted", message, warning=True)


class RecordWriter(Worker):
    """Lives until the trial's record is up to date."""

    def __init__(self, operator: Operator, store: Store, entry: Entry, on_stored: Callable[[Draft], None]) -> None:
        super().__init__({"namespace": store.sweep.namespace, "sweep": store.sweep.name, "trial": entry.index})
        self._operator, self._store, self._entry, self._on_stored = operator, store, entry, on_stored
        self._changed_at = time.time()

    async def reconcile(self) -> None:
        entry = self._entry
        if not entry.exists and not await self._create():
            entry.draft().confirm()
        # Curves wait for more reports, the longer the more trials there are.
        delays = {Urgency.AT_ONCE: 0, Urgency.NEWS: _NEWS_DELAY}
        if (urgency := entry.urgency) and self.has_come(
            self._changed_at + delays.get(urgency, _PROGRESS_DELAY * self._operator.slowdown)
        ):
            await self._write(entry.draft())
            self.wake()
        self.done = entry.urgency is None

    async def _create(self) -> bool:
        """False if it is refused for a trial that is over. The sweep must be able to end all the same."""
        try:
            await self._store.create_trial(self._entry.draft().record)
        except ApiError as error:
            if error.refused and not self._entry.is_live:
                self.log.warning("The trial has no record: %s", error)
                return False
            if error.refused:
                self._entry.refuse(*diagnosis.name_refusal(str(error), "RecordRefused"))
            raise
        self._entry.created()
        return True

    async def _write(self, draft: Draft) -> None:
        began_at = time.time()
        store = (
            Store(self._operator.express, self._operator.lister, self._store.sweep)
            if _has_just_lost(self._entry)
            else self._store
        )
        if await store.write_trial_status(draft.record.metadata.name, draft.record.status):
            self._changed_at = began_at
            draft.confirm()
            self._on_stored(draft)
        else:
            self._entry.lose()


def _has_just_lost(entry: Entry) -> bool:
    return not entry.allows_action and entry.reason in (TrialReason.EARLY_TERMINATED, TrialReason.SET_ASIDE)
