"""Stores a sweep's trials as SweepTrials, each as soon as it needs to be."""

import time
from collections.abc import Callable

from sweepjob.api.trial import TrialPhase
from sweepjob.engine.journal import Draft, Entry, Urgency
from sweepjob.kube.attempts import diagnosis
from sweepjob.kube.attempts.context import Operator
from sweepjob.kube.cluster.server import ApiError
from sweepjob.kube.cluster.worker import Worker
from sweepjob.kube.sweeps.store import Store

_NEWS_DELAY = 1
_PROGRESS_DELAY = 3


class RecordWriter(Worker):
    """Lives until the trial's record is up to date."""

    def __init__(self, operator: Operator, store: Store, entry: Entry, on_news: Callable[[Draft], None]) -> None:
        super().__init__({"namespace": store.sweep.namespace, "sweep": store.sweep.name, "trial": entry.index})
        self._operator, self._store, self._entry, self._on_news = operator, store, entry, on_news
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
        began_at, name, status = time.time(), draft.record.metadata.name, draft.record.status
        if not await self._store.write_trial_status(name, status):
            self._entry.lose()
            return
        self._changed_at = began_at
        draft.confirm()
        if draft.is_news:
            self._on_news(draft)
        events, sweep, message = self._operator.events, self._store.sweep, f"{name}: {status.message}"
        if draft.is_news and status.phase in (TrialPhase.STOPPED, TrialPhase.FAILED):
            events.record(sweep, f"Trial{status.phase}", message, warning=status.phase is TrialPhase.FAILED)
        elif draft.is_new_attempt and status.phase is TrialPhase.PENDING and status.reason:
            events.record(sweep, "TrialRestarted", message, warning=True)
